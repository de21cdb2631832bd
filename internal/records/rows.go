package records

import (
	"errors"
	"io"
	"slices"
	"strings"
)

type cell struct {
	text                    string
	quoted                  bool
	spaceBefore, spaceAfter bool // next to the delimiters, outside any quotes
}

func (c cell) blank() bool { return strings.TrimSpace(c.text) == "" }

type row struct {
	line  int
	cells []cell
}

// width is the number of cells up to the last that holds something.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].blank() {
		n--
	}
	return n
}

// maxColumns is as many as a spreadsheet has. It bounds the memory of a row.
const maxColumns = 16384

// rowReader splits CSV into cells. encoding/csv does not serve: it has no size
// limit, and takes an inch mark (5" disk) only in the mode that also lets an
// unclosed quote swallow the rows below it.
type rowReader struct {
	lines     *lineReader
	delimiter string
}

// next returns the next row that holds something.
func (r *rowReader) next() (row, error) {
	for {
		line, err := r.lines.next()
		if err != nil {
			return row{}, err
		}
		found, err := r.split(string(line))
		if err != nil || found.width() > 0 {
			return found, err
		}
	}
}

func (r *rowReader) split(rest string) (row, error) {
	found := row{line: r.lines.number, cells: make([]cell, 0, min(strings.Count(rest, r.delimiter)+1, maxColumns))}
	room := r.lines.maxSize - len(rest)
	for more := true; more; {
		c := cell{spaceBefore: strings.HasPrefix(rest, " ")}
		opened := r.lines.number
		inside, quoted := strings.CutPrefix(r.skipPadding(rest), `"`)
		if quoted {
			var err error
			if c.text, rest, err = r.unquote(inside, &room); err != nil {
				return row{}, err
			}
			c.quoted, c.spaceAfter = true, strings.HasPrefix(rest, " ")
			if rest, more = strings.CutPrefix(r.skipPadding(rest), r.delimiter); !more && rest != "" {
				return row{}, errorAt(opened, `column %d has text after its closing quote: close the quote, and write a quote inside it twice ("")`, len(found.cells)+1)
			}
		} else {
			c.text, rest, more = strings.Cut(rest, r.delimiter)
			c.spaceAfter = strings.HasSuffix(c.text, " ")
		}
		if len(found.cells) == maxColumns {
			return row{}, errorAt(found.line, "the row has more cells than the limit of %d", maxColumns)
		}
		found.cells = append(found.cells, c)
	}
	return found, nil
}

func (r *rowReader) skipPadding(text string) string {
	if r.delimiter == " " {
		return text
	}
	return strings.TrimLeft(text, " ")
}

// unquote reads from just inside a quote to its end, over further lines while the row has room.
func (r *rowReader) unquote(rest string, room *int) (text, after string, err error) {
	var b strings.Builder
	opened := r.lines.number
	for {
		part, after, closed := strings.Cut(rest, `"`)
		b.WriteString(part)
		if closed {
			if !strings.HasPrefix(after, `"`) {
				return b.String(), after, nil
			}
			b.WriteByte('"')
			rest = after[1:]
			continue
		}
		line, err := r.lines.read()
		if errors.Is(err, io.EOF) {
			return "", "", errorAt(opened, "the quote that opens on this line is never closed")
		}
		if err != nil {
			return "", "", err
		}
		if *room -= len(line) + 1; *room < 0 {
			return "", "", tooLarge(opened, "a quote on this line is never closed, or its row", r.lines.maxSize)
		}
		b.WriteString(r.lines.before)
		rest = string(line)
	}
}

// sameText reports whether two rows differ at most in padding and quotes.
func sameText(a, b row) bool {
	return slices.EqualFunc(a.cells[:a.width()], b.cells[:b.width()], func(x, y cell) bool {
		return strings.TrimSpace(x.text) == strings.TrimSpace(y.text)
	})
}
