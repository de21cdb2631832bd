package records

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// sampleRows is how many rows are looked at to find the delimiter and the header.
const sampleRows = 20

var (
	// separatorLine is how Excel is told the delimiter, on the first line.
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=(.)"?[,;\t| ]*$`)
	numberOrDate  = regexp.MustCompile(`^[-+]?\d[\d.,:/ TZ-]*$`)
	year          = regexp.MustCompile(`^(19|20)\d\d$`)
)

// table is where the rows of a CSV file begin and how they are split.
type table struct {
	delimiter string
	skip      int    // lines above the header
	rival     string // a delimiter that fits as well
	plain     bool   // the content can hardly be anything but CSV
}

// reading is a sample of rows under one delimiter.
type reading struct {
	delimiter string
	titles    []row // rows of one cell, above the first that has more
	rows      []row // that row and those below it
	agreeing  int   // how many of rows are as wide as the first
}

func findTable(p *preview, o Options) table {
	candidates := []string{",", ";", "\t", "|"}
	if strings.EqualFold(filepath.Ext(o.Name), ".tsv") {
		candidates = []string{"\t", ",", ";", "|"}
	}
	var t table
	lines := newLineReader(p.look(), o.MaxSize)
	if first, err := lines.next(); err == nil {
		if match := separatorLine.FindSubmatch(first); match != nil {
			candidates, t.skip, t.plain = []string{string(match[1])}, lines.number, true
		}
	}
	if o.Delimiter != 0 {
		candidates = []string{string(o.Delimiter)}
	}

	readings := make([]reading, len(candidates))
	for i, delimiter := range candidates {
		readings[i] = sample(p, delimiter, t.skip, o.MaxSize)
	}
	slices.SortStableFunc(readings, compareReadings)
	best := readings[0]
	if len(best.rows) == 0 || (len(best.titles) > 0 && best.agreeing < 2) {
		t.delimiter = candidates[0] // one column, whatever its cells contain
		return t
	}
	t.delimiter = best.delimiter
	if len(readings) > 1 && compareReadings(best, readings[1]) == 0 && best.delimiter != "\t" {
		t.rival = readings[1].delimiter
	}
	if len(o.Header) == 0 && best.hasTitles() {
		t.skip = best.rows[0].line - 1
	}
	t.plain = t.plain || best.isPlain()
	return t
}

func sample(p *preview, delimiter string, skip, maxSize int) reading {
	r := reading{delimiter: delimiter}
	rows := &rowReader{lines: newLineReader(p.look(), maxSize), delimiter: delimiter}
	if rows.lines.skip(skip) != nil {
		return r
	}
	for range sampleRows {
		next, err := rows.next()
		if err != nil {
			break // the delimiter is wrong, or the real reading will report it
		}
		if len(r.rows) == 0 && next.width() == 1 {
			r.titles = append(r.titles, next)
			continue
		}
		r.rows = append(r.rows, next)
		if width := r.rows[0].width(); len(next.cells) == len(r.rows[0].cells) || (next.width() <= width && len(next.cells) >= width) {
			r.agreeing++
		}
	}
	return r
}

// compareReadings puts the likelier reading first.
func compareReadings(a, b reading) int {
	if len(a.rows) == 0 || len(b.rows) == 0 {
		return cmp.Compare(len(b.rows), len(a.rows))
	}
	return cmp.Or(
		cmp.Compare(b.agreeing, a.agreeing),
		cmp.Compare(len(a.titles), len(b.titles)),
		cmp.Compare(b.rows[0].width(), a.rows[0].width()),
	)
}

// hasTitles tells lines above a header from the first rows of a file of one column.
func (r reading) hasTitles() bool {
	if len(r.titles) == 0 || !r.isTabular() {
		return false
	}
	title, header := r.titles[len(r.titles)-1], r.rows[0]
	return header.width() > 2 || header.line > title.line+1 || len(title.cells) > 1 || strings.Contains(title.cells[0].text, " ")
}

// isTabular reports whether a row of names is followed by rows of its width,
// and the delimiter is more than the punctuation of a sentence.
func (r reading) isTabular() bool {
	header := r.rows[0]
	if r.agreeing < 2 || 2*r.agreeing <= len(r.rows) || !isHeader(header) {
		return false
	}
	prose := header.cells[1].spaceBefore
	return !prose || slices.ContainsFunc(r.rows[1:], func(data row) bool { return slices.ContainsFunc(data.cells, isNumberOrDate) })
}

// isPlain also rules out messages a line, of which the first may be malformed.
func (r reading) isPlain() bool {
	notName := func(c cell) bool { return len(c.text) > 100 || strings.ContainsAny(c.text, `{}<>="`) }
	isMessage := func(data row) bool {
		first := data.cells[0]
		return !first.quoted && (strings.HasPrefix(first.text, `{"`) || strings.HasPrefix(first.text, "<") || (len(data.cells) == 1 && json.Valid([]byte(first.text))))
	}
	return r.isTabular() && !slices.ContainsFunc(r.rows[0].cells, notName) &&
		!slices.ContainsFunc(r.rows, isMessage) && !slices.ContainsFunc(r.titles, isMessage)
}

// isHeader reports whether the cells can be names. Years can, except in the first column.
func isHeader(r row) bool {
	for i, c := range r.cells {
		if isNumberOrDate(c) && (i == 0 || !year.MatchString(strings.TrimSpace(c.text))) {
			return false
		}
	}
	return slices.ContainsFunc(r.cells, func(c cell) bool { return strings.ContainsFunc(c.text, unicode.IsLetter) })
}

func isNumberOrDate(c cell) bool {
	return numberOrDate.MatchString(strings.TrimSpace(c.text))
}
