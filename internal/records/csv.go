package records

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// csvReader gives each row as a JSON object, with the header's names as its keys.
type csvReader struct {
	rows     *rowReader
	header   row
	keys     [][]byte // each name as JSON, with the punctuation before and after it
	first    *row     // the first row of data, which shows how the others are laid out
	padded   bool     // spaces next to a delimiter are layout, as in "1, 2, 3"
	trusting bool     // the user has named the format, so rows are what they seem
	spelling Spelling
}

func openCSV(p *preview, o Options, t table) (source, error) {
	if err := p.failure(); err != nil {
		return nil, err
	}
	c := &csvReader{
		rows:     &rowReader{lines: newLineReader(p.all(), o.MaxSize), delimiter: t.delimiter},
		trusting: o.Format == "csv", spelling: o.Spelling,
	}
	for _, name := range o.Header {
		c.header.cells = append(c.header.cells, cell{text: name})
	}
	err := c.rows.lines.skip(t.skip)
	if err == nil && len(o.Header) == 0 {
		c.header, err = c.rows.next()
	}
	switch {
	case errors.Is(err, io.EOF):
		return c.rows.lines, nil // at its end too
	case err != nil:
		return nil, err
	case t.rival != "":
		return nil, errorAt(c.header.line, "the cells may be separated by %q or by %q: say which with %s",
			t.delimiter, t.rival, o.Spelling.option("delimiter"))
	case !c.trusting && len(o.Header) == 0 && !isHeader(c.header):
		return nil, errorAt(c.header.line, "this looks like data or a title, not a header: "+
			"put a row of column names first, name them with %s, or use %s if these are the names",
			o.Spelling.option("header"), o.Spelling.format("csv"))
	}
	return c, c.readNames()
}

// hasGivenHeader reports whether the names come from the options, and not from a line of the file.
func (c *csvReader) hasGivenHeader() bool { return c.header.line == 0 }

func (c *csvReader) readNames() error {
	columns := map[string]int{}
	opener := byte('{')
	for i, cell := range c.header.cells[:c.header.width()] {
		name := strings.TrimSpace(cell.text)
		// pandas and R leave the first column, which numbers the rows, without a name.
		if name == "" && i > 0 {
			return errorAt(c.header.line, "column %d has no name in the header: name it or delete it", i+1)
		}
		if other, taken := columns[name]; taken {
			return errorAt(c.header.line, "columns %d and %d are both named %.60q: rename one", other, i+1, name)
		}
		columns[name] = i + 1
		c.keys = append(c.keys, append(appendString([]byte{opener}, name), ':'))
		opener = ','
	}
	return nil
}

func (c *csvReader) next() ([]byte, error) {
	r, err := c.rows.next()
	// Files joined end to end repeat their header.
	for err == nil && len(c.keys) > 1 && sameText(r, c.header) {
		r, err = c.rows.next()
	}
	if err != nil {
		return nil, err
	}
	if c.first == nil {
		first := r
		c.first, c.padded = &first, (c.hasGivenHeader() || isPadded(c.header)) && isPadded(r)
	}
	if err := c.checkWidth(r); err != nil {
		return nil, err
	}
	if !c.trusting && isTotal(r) {
		return nil, errorAt(r.line, "this looks like a row of totals, not a record: delete it, or use %s to send it too",
			c.spelling.format("csv"))
	}
	return c.encode(r)
}

// checkWidth lets a row end in spare delimiters only where the header or the
// first row does. Elsewhere they are the sign of an unquoted delimiter in a cell.
func (c *csvReader) checkWidth(r row) error {
	want, have := len(c.keys), len(r.cells)
	if have == want || (have > want && r.width() <= want && (have == len(c.header.cells) || have == len(c.first.cells))) {
		return nil
	}
	if c.hasGivenHeader() {
		return errorAt(r.line, "the row has %s, but %s has %s",
			count(have, "cell"), c.spelling.option("header"), count(want, "name"))
	}
	hint := "give every row all its cells, and delete notes and totals"
	if have > want {
		hint = fmt.Sprintf("put quotes round a cell that contains %q, and name every column", c.rows.delimiter)
		if r.line == c.first.line {
			hint += fmt.Sprintf("; if line %d is a title, delete it", c.header.line)
		}
	}
	return errorAt(r.line, "the row has %s, but the header on line %d has %s: %s", count(have, "cell"), c.header.line, count(want, "name"), hint)
}

func (c *csvReader) encode(r row) ([]byte, error) {
	size := 1
	for i, key := range c.keys {
		size += len(key) + len(r.cells[i].text) + len("null")
	}
	object := make([]byte, 0, size)
	for i, key := range c.keys {
		text := r.cells[i].text
		if c.padded && !r.cells[i].quoted {
			text = strings.Trim(text, " ")
		}
		object = append(object, key...)
		if text == "" && !r.cells[i].quoted {
			object = append(object, "null"...)
		} else {
			object = appendString(object, text)
		}
	}
	if object = append(object, '}'); len(object) > c.rows.lines.maxSize {
		return nil, tooLarge(r.line, "as JSON, the row", c.rows.lines.maxSize)
	}
	return object, nil
}

// isPadded reports whether every delimiter in the row has a space beside it.
// Careful writers leave it out before a quote.
func isPadded(r row) bool {
	padded := false
	for i := 1; i < r.width(); i++ {
		if r.cells[i-1].spaceAfter || r.cells[i].spaceBefore {
			padded = true
		} else if !r.cells[i].quoted {
			return false
		}
	}
	return padded
}

// isTotal reports whether a row is a spreadsheet's sum: a label, then only numbers and gaps.
func isTotal(r row) bool {
	label := strings.ToLower(strings.Trim(r.cells[0].text, " :"))
	return slices.Contains([]string{"total", "totals", "subtotal", "grand total"}, label) &&
		slices.ContainsFunc(r.cells, cell.blank) &&
		!slices.ContainsFunc(r.cells[1:], func(c cell) bool { return !c.blank() && !isNumberOrDate(c) })
}

// appendString writes valid UTF-8 as a JSON string. Unlike json.Marshal it leaves <, > and & readable.
func appendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"', b == '\\':
			dst = append(dst, '\\', b)
		case b == '\n':
			dst = append(dst, `\n`...)
		case b == '\r':
			dst = append(dst, `\r`...)
		case b == '\t':
			dst = append(dst, `\t`...)
		case b < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, b)
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
