package records

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// jsonReader gives each top-level value, or each element of top-level arrays,
// compacted. It only finds where a value ends, which lets it count lines and
// stop at the size limit; encoding/json judges the value.
type jsonReader struct {
	r        *bufio.Reader
	maxSize  int
	unwrap   bool // arrays at the top level hold the messages
	line     int
	previous byte
	arrayAt  int // the line on which the open array began, or 0
	raw      []byte
}

func openJSON(p *preview, o Options) *jsonReader {
	unwrap := firstByte(p) == '[' && !isLinesOfValues(p, o.MaxSize)
	return &jsonReader{r: bufio.NewReader(p.all()), maxSize: o.MaxSize, unwrap: unwrap, line: 1}
}

func (j *jsonReader) next() ([]byte, error) {
	opened := false // by this call, so no comma is due
	for {
		b, err := j.peekInArray()
		switch {
		case err != nil:
			return nil, err
		case j.arrayAt == 0 && j.unwrap && b == '[':
			j.arrayAt, opened = j.line, true
			j.take(b)
		case j.arrayAt != 0 && b == ']':
			j.arrayAt = 0
			j.take(b)
		case j.arrayAt == 0, opened:
			return j.value()
		case b != ',':
			return nil, errorAt(j.line, `not valid JSON: expected "," or "]" after an element of the array`)
		default:
			comma := j.line
			j.take(b)
			if b, err = j.peekInArray(); err != nil {
				return nil, err
			}
			if b == ']' {
				return nil, errorAt(comma, "not valid JSON: remove the comma after the last element")
			}
			return j.value()
		}
	}
}

// peek skips white space and returns the next byte without taking it.
func (j *jsonReader) peek() (byte, error) {
	for {
		next, err := j.r.Peek(1)
		if err != nil {
			return 0, err
		}
		if !isSpace(next[0]) {
			return next[0], nil
		}
		j.take(next[0])
	}
}

func (j *jsonReader) peekInArray() (byte, error) {
	b, err := j.peek()
	if errors.Is(err, io.EOF) && j.arrayAt != 0 {
		return 0, errorAt(j.arrayAt, "the array that begins here is never closed: the file may be cut short")
	}
	return b, err
}

// take consumes b, which has been peeked, and reports whether it began a new line.
func (j *jsonReader) take(b byte) (newLine bool) {
	_, _ = j.r.Discard(1) // cannot fail: the byte is buffered
	if newLine = b == '\r' || (b == '\n' && j.previous != '\r'); newLine {
		j.line++
	}
	j.previous = b
	return newLine
}

// value reads the value that begins at the next byte.
func (j *jsonReader) value() ([]byte, error) {
	start, size := j.line, 0
	var shape valueShape
	j.raw = j.raw[:0]
	for !shape.closed {
		next, err := j.r.Peek(1)
		if errors.Is(err, io.EOF) || (err == nil && size > 0 && shape.endsBefore(next[0])) {
			break
		}
		if err != nil {
			return nil, err
		}
		b, previous := next[0], j.previous
		switch newLine := j.take(b); {
		case newLine:
			j.raw = append(j.raw, '\n')
		case shape.inString || !isSpace(b):
			j.raw = append(j.raw, b)
			size++
			shape.add(b)
		case !isSpace(previous):
			j.raw = append(j.raw, ' ')
		}
		// The second test bounds what blank lines can add.
		if size > j.maxSize || len(j.raw)/4 > j.maxSize {
			if err := j.syntaxError(start); err != nil {
				return nil, err
			}
			return nil, tooLarge(start, "the value that begins here", j.maxSize)
		}
	}
	message := bytes.NewBuffer(make([]byte, 0, len(j.raw)))
	if json.Compact(message, j.raw) == nil {
		return message.Bytes(), nil
	}
	if err := j.syntaxError(start); err != nil {
		return nil, err
	}
	return nil, errorAt(start, "not valid JSON: the value that begins here is incomplete; the file may be cut short")
}

// syntaxError returns the first mistake in what has been read of a value. To be incomplete is not one.
func (j *jsonReader) syntaxError(start int) error {
	decoder := json.NewDecoder(bytes.NewReader(j.raw))
	syntax, ok := errors.AsType[*json.SyntaxError](decoder.Decode(new(json.RawMessage)))
	if !ok {
		if decoder.InputOffset() > 0 && decoder.More() {
			return errorAt(start, "not valid JSON: text follows a number or a word; put quotes round a string")
		}
		return nil
	}
	at := min(max(int(syntax.Offset)-1, 0), len(j.raw)-1)
	before, rest := j.raw[:at], string(j.raw[at:])
	line, cause := start+bytes.Count(before, []byte("\n")), syntax.Error()
	switch trimmed := bytes.TrimSpace(before); {
	case rest[0] == '/', rest[0] == '#':
		cause = "comments are not allowed"
	case rest[0] == '\'', strings.HasPrefix(rest, "“"), strings.HasPrefix(rest, "”"):
		cause = `strings need straight double quotes (")`
	case strings.HasPrefix(rest, "\u00A0"):
		cause = "a non-breaking space stands outside a string"
	case (rest[0] == '}' || rest[0] == ']') && bytes.HasSuffix(trimmed, []byte(",")):
		line, cause = start+bytes.Count(trimmed, []byte("\n")), "remove the comma before the closing bracket"
	}
	return errorAt(line, "not valid JSON: %s (--format lines sends each line as it is)", cause)
}

// valueShape follows strings and brackets to the end of a value.
type valueShape struct {
	depth                     int
	inString, escaped, closed bool
}

func (s *valueShape) add(b byte) {
	switch {
	case s.escaped:
		s.escaped = false
	case s.inString && b == '\\':
		s.escaped = true
	case b == '"':
		s.inString = !s.inString
		s.closed = !s.inString && s.depth == 0
	case s.inString:
	case b == '{', b == '[':
		s.depth++
	case b == '}', b == ']':
		s.depth--
		s.closed = s.depth <= 0
	}
}

// endsBefore reports whether b ends a number or a word at the top level.
func (s *valueShape) endsBefore(b byte) bool {
	return s.depth == 0 && !s.inString && (isSpace(b) || b == ',' || b == ']')
}

func isSpace(b byte) bool {
	return b == ' ' || b == '\t' || b == '\n' || b == '\r'
}
