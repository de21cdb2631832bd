// Package records splits a file into messages: JSON Lines, JSON, CSV or plain
// lines. It streams, so its memory follows the size limit and not the file.
package records

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/textfile"
)

const defaultMaxSize = 4 << 20

// Reader returns the messages of one file.
type Reader struct {
	name   string
	source source
	err    error
}

// source is one format. It returns io.EOF after its last message.
type source interface {
	next() ([]byte, error)
}

// NewReader reads as much of r as it needs to settle the format.
func NewReader(r io.Reader, o Options) (*Reader, error) {
	if o.Name == "" || o.Name == "-" {
		o.Name = "standard input"
	}
	o.Format = cmp.Or(strings.ToLower(o.Format), "auto")
	o.MaxSize = cmp.Or(o.MaxSize, defaultMaxSize)
	if err := o.Check(); err != nil {
		return nil, err
	}
	reader := &Reader{name: o.Name}
	textOptions := textfile.Options{Encoding: o.Encoding, Setting: o.Spelling.option("encoding")}
	if o.XML && o.Format == "auto" {
		raw := newPreview(r, o.MaxSize)
		o.Format = "whole"
		if isLinesOfXML(textfile.NewReader(raw.look(), textOptions), o.MaxSize) {
			o.Format = "lines"
		}
		r = raw.all()
	}
	if o.Format == "whole" {
		reader.source = &wholeFile{r: r, maxSize: o.MaxSize}
		return reader, nil
	}
	text := textfile.NewReader(r, textOptions)
	source, err := open(newPreview(text, o.MaxSize), o)
	if err != nil {
		return nil, reader.locate(err)
	}
	reader.source = source
	return reader, nil
}

// IsWhole reports whether the file is one message, byte for byte.
func (r *Reader) IsWhole() bool {
	_, whole := r.source.(*wholeFile)
	return whole
}

// Next returns the next message, which the caller owns, or io.EOF after the
// last. Any other error names the file and the line, and is final.
func (r *Reader) Next() ([]byte, error) {
	if r.err != nil {
		return nil, r.err
	}
	message, err := r.source.next()
	if err != nil {
		r.err = r.locate(err)
		return nil, r.err
	}
	return message, nil
}

func (r *Reader) locate(err error) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	if bad, ok := errors.AsType[*textfile.Error](err); ok {
		return fmt.Errorf("%s: %s", document.Position{File: r.name, Line: bad.Line}, bad.Cause)
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

// errorAt blames a line. The Reader adds the file's name.
func errorAt(line int, format string, args ...any) error {
	return &textfile.Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

func tooLarge(line int, what string, maxSize int) error {
	return errorAt(line, "%s is larger than the limit of %v for a message", what, document.Size(maxSize))
}

// wholeFile gives the file's exact bytes as one message.
type wholeFile struct {
	r       io.Reader
	maxSize int
	done    bool
}

func (w *wholeFile) next() ([]byte, error) {
	if w.done {
		return nil, io.EOF
	}
	w.done = true
	data, err := io.ReadAll(io.LimitReader(w.r, int64(w.maxSize)+1))
	if len(data) > w.maxSize {
		return nil, tooLarge(0, "the file", w.maxSize)
	}
	return data, err
}
