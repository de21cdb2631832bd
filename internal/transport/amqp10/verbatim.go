package amqp10

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
)

const (
	// frameHeaderSize is also the size of the header that opens each protocol.
	frameHeaderSize = 8
	// maxFrameSize is what the client tells brokers that it takes.
	maxFrameSize = 64 << 10
)

// verbatimConn keeps the client from decoding the messages that arrive. The client would end
// the link at one that it cannot decode, and tell neither which it was nor what it held.
//
// The payload of each transfer frame is made the content of a data section. The client
// then gives every message as data sections which, joined, are the bytes that the broker sent.
type verbatimConn struct {
	net.Conn
	in     *bufio.Reader
	opened bool
	// The client is next to read rewritten, and then as many bytes of the socket as unchanged says.
	rewritten []byte
	unchanged int64
}

func newVerbatimConn(conn net.Conn) *verbatimConn {
	return &verbatimConn{Conn: conn, in: bufio.NewReaderSize(conn, maxFrameSize)}
}

func (c *verbatimConn) Read(p []byte) (int, error) {
	if len(c.rewritten) == 0 && c.unchanged == 0 {
		err := c.startFrame()
		if err != nil {
			return 0, err
		}
	}
	if len(c.rewritten) > 0 {
		n := copy(p, c.rewritten)
		c.rewritten = c.rewritten[n:]
		return n, nil
	}
	n, err := c.in.Read(p[:min(int64(len(p)), c.unchanged)])
	c.unchanged -= int64(n)
	return n, err
}

// startFrame leaves whatever is malformed for the client to report.
func (c *verbatimConn) startFrame() error {
	header, err := c.in.Peek(frameHeaderSize)
	if err != nil {
		return err
	}
	if !c.opened || string(header[:4]) == "AMQP" {
		c.opened, c.unchanged = true, frameHeaderSize
		return nil
	}
	size, bodyStart := max(int64(binary.BigEndian.Uint32(header)), frameHeaderSize), 4*int(header[4])
	frame, err := c.in.Peek(int(min(size, maxFrameSize)))
	if err != nil {
		return err
	}
	if bodyStart > len(frame) || descriptorOf(frame[bodyStart:]) != transferFrame {
		c.unchanged = size
		return nil
	}
	payload, err := skipValue(frame[bodyStart:], 0)
	if err != nil {
		return fmt.Errorf("a transfer frame is malformed: %w", err)
	}
	head := frame[:len(frame)-len(payload)]
	c.unchanged = size - int64(len(head))
	c.rewritten = openDataSection(head, uint32(c.unchanged))
	_, err = c.in.Discard(len(head))
	return err
}

// openDataSection returns a copy of the part of a frame before its payload, followed by the start of a data section.
func openDataSection(head []byte, payloadSize uint32) []byte {
	const sectionStart = 8
	opened := append(make([]byte, 0, len(head)+sectionStart), head...)
	opened = append(opened, describedType, smallUlong, dataSection, longBinary)
	opened = binary.BigEndian.AppendUint32(opened, payloadSize)
	binary.BigEndian.PutUint32(opened, uint32(len(opened))+payloadSize)
	return opened
}
