package ledger

import (
	"encoding/binary"
	"errors"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Held outputs are stored in this form. Numbers are unsigned varints, and every
// string or list starts with its length.
//
//	entry   = position stored [output]
//	output  = broker queue id data headers notes
//	headers = [name [value]]

func encode(entries []Entry) []byte {
	size := 0
	for _, entry := range entries {
		for _, out := range entry.Outputs {
			size += len(out.Data) + memory.OfHeaders(out.Headers) + 128
		}
	}
	b := make([]byte, 0, size)
	for _, entry := range entries {
		b = binary.AppendUvarint(b, entry.ID.Position)
		b = binary.AppendUvarint(b, uint64(entry.ID.Stored))
		b = appendLength(b, len(entry.Outputs))
		for _, out := range entry.Outputs {
			b = appendText(appendText(appendText(b, out.Broker), out.Queue), out.ID)
			b = appendHeaders(appendHeaders(appendText(b, out.Data), out.Headers), out.Notes)
		}
	}
	return b
}

func appendLength(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(appendLength(b, len(text)), text...)
}

func appendHeaders(b []byte, headers message.Headers) []byte {
	b = appendLength(b, len(headers))
	for name, values := range headers {
		b = appendLength(appendText(b, name), len(values))
		for _, value := range values {
			b = appendText(b, value)
		}
	}
	return b
}

func decode(source string, encoded []byte) ([]Entry, error) {
	d := decoder{rest: encoded}
	var entries []Entry
	for len(d.rest) > 0 {
		var entry Entry
		entry.ID.Source, entry.ID.Position, entry.ID.Stored = source, d.number(), int64(d.number())
		for range d.length() {
			var out flow.Output
			out.Broker, out.Queue, out.ID = string(d.bytes()), string(d.bytes()), string(d.bytes())
			out.Data, out.Headers, out.Notes = d.bytes(), d.headers(), d.headers()
			entry.Outputs = append(entry.Outputs, out)
		}
		entries = append(entries, entry)
	}
	if d.damaged {
		return nil, errors.New("the stored outputs are damaged")
	}
	return entries, nil
}

// decoder gives zeros once the input has proved damaged.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.rest, d.damaged = nil, true
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) length() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.rest, d.damaged = nil, true
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.length()
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) headers() message.Headers {
	count := d.length()
	if count == 0 {
		return nil
	}
	headers := message.Headers{}
	for range count {
		name := string(d.bytes())
		for range d.length() {
			headers[name] = append(headers[name], string(d.bytes()))
		}
	}
	return headers
}
