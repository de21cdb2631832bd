package kafka

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	// maxUnpacked is the most that a batch is unpacked to: twice the highest maxMessageSize.
	// A megabyte in a topic can unpack to more than the machine's memory.
	maxUnpacked = 128 << 20
	// smallRecord is the size up to which a record takes no more room than its stand-in would.
	smallRecord = 128
	// packedMark starts the headers of a stand-in.
	packedMark = "Backout-Packed"
)

var errTooLargeToUnpack = fmt.Errorf("the record would unpack its batch past the limit of %d MiB", maxUnpacked>>20)

// unpacker decompresses batches. The client's own would stop reading a partition at a batch that is too
// large. This one gives a stand-in for each record that does not fit, whose value is that record, packed.
type unpacker struct {
	// bounded gives up at maxUnpacked.
	bounded kgo.Decompressor
}

func (u unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	records, err := u.bounded.Decompress(packed, codec)
	if !errors.Is(err, kgo.ErrMaxDecompress) {
		return records, err
	}
	stream, err := openStream(packed, codec)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return unpackWhatFits(bufio.NewReader(stream))
}

func openStream(packed []byte, codec kgo.CompressionCodecType) (io.ReadCloser, error) {
	switch codec {
	case kgo.CodecGzip:
		return gzip.NewReader(bytes.NewReader(packed))
	case kgo.CodecLz4:
		return io.NopCloser(lz4.NewReader(bytes.NewReader(packed))), nil
	case kgo.CodecZstd:
		decoder, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		// Snappy cannot be read as a stream, but neither can it shrink anything to less than a 22nd.
		records, err := kgo.DefaultDecompressor().Decompress(packed, codec)
		return io.NopCloser(bytes.NewReader(records)), err
	}
}

func unpackWhatFits(stream *bufio.Reader) ([]byte, error) {
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	var records bytes.Buffer
	for {
		size, err := binary.ReadVarint(stream)
		switch {
		case errors.Is(err, io.EOF):
			return records.Bytes(), nil
		case err != nil:
			return nil, err
		case size <= 0:
			return nil, fmt.Errorf("a batch in the format before Kafka 0.11 unpacks to over %d MiB", maxUnpacked>>20)
		case size <= int64(max(maxUnpacked-records.Len(), smallRecord)):
			records.Write(binary.AppendVarint(nil, size))
			_, err = io.CopyN(&records, stream, size)
		default:
			err = writeStandIn(&records, stream, size, packer)
		}
		if err != nil {
			return nil, err
		}
	}
}

// writeStandIn reads a record whose size has been read, and writes one with the same offset and time.
func writeStandIn(records *bytes.Buffer, stream *bufio.Reader, size int64, packer *zstd.Encoder) error {
	// A record starts with a byte of attributes, its time and its offset.
	start, err := stream.Peek(1 + 2*binary.MaxVarintLen64)
	if err != nil {
		return err
	}
	fields := bytes.NewReader(start[1:])
	time, timeErr := binary.ReadVarint(fields)
	offset, offsetErr := binary.ReadVarint(fields)

	var packed bytes.Buffer
	packer.Reset(&packed)
	_, err = io.CopyN(packer, stream, size)
	err = errors.Join(timeErr, offsetErr, err, packer.Close())
	if err != nil {
		return err
	}
	standIn := kmsg.Record{
		TimestampDelta64: time, OffsetDelta: int32(offset), Value: packed.Bytes(),
		Headers: []kmsg.Header{{Key: packedMark}, {Key: transport.Undecoded, Value: []byte("kafka-record+zstd")}},
	}
	content := standIn.AppendTo(nil)[1:] // without its size, which is still zero
	records.Write(binary.AppendVarint(nil, int64(len(content))))
	records.Write(content)
	return nil
}
