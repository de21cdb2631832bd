// Package textfile reads text as editors, shells and spreadsheets save it, and
// gives it back as UTF-8 without a byte order mark. What it cannot read with
// certainty it refuses, naming the likely cause.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// Error says why a file cannot be read as text.
type Error struct {
	Line  int // 0 if the cause concerns the whole file
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

// Decode converts a whole file. Its error is an [*Error].
func Decode(data []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	return text, nil
}

// NewReader converts UTF-8, UTF-16 or UTF-32 as it is read. At the first thing
// that is not text it fails with an [*Error], having delivered all that came before.
func NewReader(r io.Reader) io.Reader {
	return &reader{source: bufio.NewReader(r)}
}

type reader struct {
	source *bufio.Reader
	text   io.Reader // nil until the encoding is known
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.text == nil && r.err == nil {
		r.err = r.start()
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.text.Read(p)
}

func (r *reader) start() error {
	// Wait for one character only, so that a slow pipe is not held up.
	_, err := r.source.Peek(utf8.UTFMax)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head, _ := r.source.Peek(r.source.Buffered()) // cannot fail: the bytes are there
	if what := binaryKind(head); what != "" {
		return &Error{Cause: "this is not text but " + what}
	}
	var rest io.Reader = r.source
	if err != nil {
		rest = bytes.NewReader(head) // a terminal reports its end only once
	}
	c := &converter{encoding: detect(head)}
	c.Reset()
	r.text = transform.NewReader(rest, c)
	return nil
}

// converter is a transformer that, unlike those of x/text, refuses bad input
// instead of replacing it.
type converter struct {
	encoding encoding
	line     int
	previous rune
}

func (c *converter) Reset() { c.line, c.previous = 1, '\n' }

func (c *converter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		if b := src[read]; c.encoding.width == 1 && b >= ' ' && b < utf8.RuneSelf {
			dst[written], c.previous = b, rune(b)
			written++
			read++
			continue
		}
		r, size := c.encoding.next(src[read:])
		switch {
		case size == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case size == 0:
			return written, read, &Error{Line: c.line, Cause: c.encoding.cutShort()}
		case r < 0:
			return written, read, &Error{Line: c.line, Cause: c.encoding.invalid()}
		case r == 0:
			return written, read, &Error{Line: c.line, Cause: "a NUL byte: the file is binary, or mixes UTF-16 with another encoding; save it as UTF-8"}
		case r == '\r', r == '\n' && c.previous != '\r':
			c.line++
		}
		read += size
		// Files joined end to end have a byte order mark at the start of each.
		if r != '\uFEFF' || (c.previous != '\n' && c.previous != '\r') {
			written += utf8.EncodeRune(dst[written:], r)
			c.previous = r
		}
	}
	return written, read, nil
}
