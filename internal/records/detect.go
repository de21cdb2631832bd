package records

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"
)

// open picks the format: the one asked for, else by extension, else by content.
func open(p *preview, o Options) (source, error) {
	extension := strings.ToLower(filepath.Ext(o.Name))
	auto := o.Format == "auto"
	csvExpected := auto && (extension == ".csv" || extension == ".tsv")
	switch {
	case auto && isFenced(p, o.MaxSize):
		return nil, errorAt(0, "the file begins with a Markdown fence (```): delete the fence lines, or use %s",
			o.Spelling.format("lines"))
	case (csvExpected || auto && o.impliesCSV()) && firstByte(p) == '{':
		return nil, errorAt(0, "this looks like JSON, not CSV: use %s or %s",
			o.Spelling.format("jsonl"), o.Spelling.format("json"))
	case o.Format == "csv", o.impliesCSV(), csvExpected:
		return openCSV(p, o, findTable(p, o))
	case o.Format == "json", auto && extension == ".json":
		return openJSON(p, o), nil
	case !auto:
		return newLineReader(p.all(), o.MaxSize), nil
	}

	linesExpected := extension == ".jsonl" || extension == ".ndjson"
	switch first := firstByte(p); {
	case first == '{', first == '[':
		if spansLines(p, o.MaxSize) || (first == '[' && !linesExpected && isLoneArray(p, o.MaxSize)) {
			return openJSON(p, o), nil
		}
	case linesExpected:
	case first == '/' && isCommentedJSON(p, o.MaxSize):
		return openJSON(p, o), nil // which names the comment
	case first == '<':
		if isXMLDocument(p, o.MaxSize) {
			return nil, errorAt(0, "this looks like one XML document on several lines: "+
				"use %s to send it as one message, or %s for a message a line",
				o.Spelling.format("whole"), o.Spelling.format("lines"))
		}
	default:
		if t := findTable(p, o); t.plain {
			return openCSV(p, o, t)
		}
	}
	if err := p.failure(); err != nil {
		return nil, err
	}
	return newLineReader(p.all(), o.MaxSize), nil
}

// firstByte returns the first byte that is not white space, or 0.
func firstByte(p *preview) byte {
	b, _ := (&jsonReader{r: bufio.NewReader(p.look())}).peek()
	return b
}

func isFenced(p *preview, maxSize int) bool {
	first, _ := newLineReader(p.look(), maxSize).next() // no line, no fence
	return bytes.HasPrefix(first, []byte("```"))
}

// isCommentedJSON reports whether comments stand above a bracket that has a line to itself.
func isCommentedJSON(p *preview, maxSize int) bool {
	lines := newLineReader(p.look(), maxSize)
	for {
		line, _ := lines.next() // an error ends the loop, with no line
		if text := string(bytes.TrimSpace(line)); !strings.HasPrefix(text, "//") {
			return text == "[" || text == "{"
		}
	}
}

// spansLines reports whether the first JSON value goes on past its line. A
// message that is malformed on purpose also stops short, but what follows it
// neither completes it nor is laid out as the inside of a value.
func spansLines(p *preview, maxSize int) bool {
	lines := newLineReader(p.look(), maxSize)
	first, err := lines.next()
	if err != nil {
		return false
	}
	var value json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(first)).Decode(&value); !errors.Is(err, io.ErrUnexpectedEOF) {
		// Either the value is complete or it is broken already, perhaps by a comment.
		if err == nil || !bytes.ContainsAny(first, "/") {
			return false
		}
	}
	second, err := lines.next()
	if err != nil {
		return false
	}
	indented := second[0] == ' ' || second[0] == '\t'
	if !json.Valid(second) && (indented || second[0] == '"' || bytes.HasSuffix(bytes.TrimSpace(second), []byte(","))) {
		return true
	}
	err = json.NewDecoder(p.look()).Decode(&value)
	return err == nil || errors.Is(err, errEndOfPreview)
}

// isLoneArray reports whether the file is a single line that holds an array. A
// line too long to be a message can only be that.
func isLoneArray(p *preview, maxSize int) bool {
	lines := newLineReader(p.look(), maxSize)
	first, err := lines.next()
	if err != nil {
		return true
	}
	_, err = lines.next()
	return errors.Is(err, io.EOF) && json.Valid(first)
}

// isLinesOfValues reports whether the first line is a whole JSON value, with more lines after it.
func isLinesOfValues(p *preview, maxSize int) bool {
	lines := newLineReader(p.look(), maxSize)
	first, err := lines.next()
	if err != nil || !json.Valid(first) {
		return false
	}
	_, err = lines.next()
	return !errors.Is(err, io.EOF)
}

func isXMLDocument(p *preview, maxSize int) bool {
	lines := newLineReader(p.look(), maxSize)
	first, err := lines.next()
	if err != nil || bytes.Contains(first, []byte("</")) || bytes.Contains(first, []byte("/>")) {
		return false
	}
	second, err := lines.next()
	return err == nil && (bytes.HasSuffix(bytes.TrimSpace(first), []byte("?>")) || second[0] == ' ' || second[0] == '\t')
}
