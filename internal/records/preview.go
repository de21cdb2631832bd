package records

import (
	"bytes"
	"errors"
	"io"
)

var errEndOfPreview = errors.New("end of the preview")

// preview lets the start of a stream be read many times. It takes from the
// stream only what is asked for, so a slow pipe is not held up.
type preview struct {
	stream io.Reader
	seen   []byte
	limit  int
	err    error // what ended the stream
}

// newPreview reaches past the largest message, to see what follows it.
func newPreview(stream io.Reader, maxSize int) *preview {
	return &preview{stream: stream, limit: maxSize + 1<<20}
}

// look reads from the start, and fails with errEndOfPreview at the limit.
func (p *preview) look() io.Reader {
	offset := 0
	return readerFunc(func(buf []byte) (int, error) {
		if offset == len(p.seen) {
			if len(p.seen) >= p.limit {
				return 0, errEndOfPreview
			}
			n, err := p.read(buf)
			if n == 0 {
				return 0, err
			}
			p.seen = append(p.seen, buf[:n]...)
		}
		n := copy(buf, p.seen[offset:])
		offset += n
		return n, nil
	})
}

// all reads from the start to the end. It is the preview's last use.
func (p *preview) all() io.Reader {
	seen := p.seen
	p.seen = nil
	return io.MultiReader(bytes.NewReader(seen), readerFunc(p.read))
}

func (p *preview) read(buf []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.stream.Read(buf)
	}
	return n, p.err
}

// failure returns the error, if any, that the stream has given so far.
func (p *preview) failure() error {
	if errors.Is(p.err, io.EOF) {
		return nil
	}
	return p.err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buf []byte) (int, error) { return f(buf) }
