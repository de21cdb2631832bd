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

	"github.com/integrationserver/integrationserver/internal/charset"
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
	text, err := io.ReadAll(NewReader(bytes.NewReader(data), Options{}))
	if err != nil {
		return nil, err
	}
	return text, nil
}

// Options says how to read a file that has no byte order mark.
type Options struct {
	Encoding charset.Charset
	// Setting, if users can choose the encoding, is what they do that with.
	Setting string
}

// NewReader converts a file as it is read. At the first thing that is not
// text it fails with an [*Error], having delivered all that came before.
func NewReader(r io.Reader, o Options) io.Reader {
	return &reader{source: bufio.NewReader(r), options: o}
}

type reader struct {
	source  *bufio.Reader
	options Options
	text    io.Reader // nil until the encoding is known
	lines   lineChecker
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.text == nil && r.err == nil {
		r.err = r.start()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.text.Read(p)
	if errors.Is(err, charset.ErrInvalid) {
		err = r.fault(err.Error())
	} else if errors.Is(err, errNUL) {
		err = r.fault("a NUL byte")
	}
	return n, err
}

// fault says what to do about a line that is no text in the encoding that the file was read in.
func (r *reader) fault(what string) error {
	advice := "the file is damaged, or was saved in another encoding, such as Windows-1252 (ANSI) or UTF-16; save it as UTF-8"
	if r.options.Setting != "" {
		advice += ", or name its encoding with " + r.options.Setting
	}
	return &Error{Line: r.lines.line, Cause: what + ": " + advice}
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
	encoding := r.options.Encoding
	if marked, length := charset.OfMark(head); length > 0 {
		encoding = marked
	}
	r.lines.Reset()
	r.text = transform.NewReader(transform.NewReader(rest, encoding.Decoder()), &r.lines)
	return nil
}

var errNUL = errors.New("a NUL byte")

// lineChecker passes UTF-8 on, and counts its lines. It refuses a NUL, and drops two marks that are no text:
// a byte order mark at the start of a line, as in files that were joined, and the Ctrl-Z that ends a file from DOS.
type lineChecker struct {
	line     int
	previous byte
}

func (c *lineChecker) Reset() { c.line, c.previous = 1, '\n' }

func (c *lineChecker) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const byteOrderMark, ctrlZ = "\uFEFF", 0x1A
	for ; read < len(src); read++ {
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		switch b, rest := src[read], src[read:]; {
		case b >= ' ' && b != byteOrderMark[0]:
		case b == 0:
			return written, read, errNUL
		case b == '\r', b == '\n' && c.previous != '\r':
			c.line++
		case !atEOF && (!utf8.FullRune(rest) || b == ctrlZ && len(rest) == 1):
			return written, read, transform.ErrShortSrc
		case b == ctrlZ && len(rest) == 1:
			continue
		case bytes.HasPrefix(rest, []byte(byteOrderMark)) && (c.previous == '\n' || c.previous == '\r'):
			read += len(byteOrderMark) - 1
			continue
		}
		dst[written], c.previous = src[read], src[read]
		written++
	}
	return written, read, nil
}
