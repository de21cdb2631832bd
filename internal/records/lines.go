package records

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// lineReader splits text at LF, CRLF or a lone CR.
type lineReader struct {
	r       *bufio.Reader
	maxSize int
	number  int // of the line last read
	afterCR bool
	// before is the ending that came before the line last read.
	before string
}

func newLineReader(r io.Reader, maxSize int) *lineReader {
	return &lineReader{r: bufio.NewReader(r), maxSize: maxSize}
}

// next returns the next line that is not blank.
func (l *lineReader) next() ([]byte, error) {
	for {
		line, err := l.read()
		if err != nil || len(bytes.TrimSpace(line)) > 0 {
			return line, err
		}
	}
}

// read returns a copy of the next line, without its ending.
func (l *lineReader) read() ([]byte, error) {
	var line []byte
	l.number++
	l.before = "\n"
	if l.afterCR {
		l.before = "\r"
	}
	for {
		if _, err := l.r.Peek(1); err != nil {
			if errors.Is(err, io.EOF) && len(line) > 0 {
				return line, nil
			}
			return nil, err
		}
		// Neither Peek nor Discard can fail on bytes that are buffered.
		chunk, _ := l.r.Peek(l.r.Buffered())
		skip := l.afterCR && chunk[0] == '\n'
		l.afterCR = false
		if skip {
			l.before = "\r\n"
			_, _ = l.r.Discard(1)
			continue
		}
		end := bytes.IndexAny(chunk, "\r\n")
		if end < 0 {
			end = len(chunk)
		}
		if len(line)+end > l.maxSize {
			return nil, tooLarge(l.number, "the line", l.maxSize)
		}
		line = append(line, chunk[:end]...)
		if end < len(chunk) {
			l.afterCR = chunk[end] == '\r'
			_, _ = l.r.Discard(end + 1)
			return line, nil
		}
		_, _ = l.r.Discard(end)
	}
}

// skip passes over the first n lines.
func (l *lineReader) skip(n int) error {
	for l.number < n {
		if _, err := l.read(); err != nil {
			return err
		}
	}
	return nil
}
