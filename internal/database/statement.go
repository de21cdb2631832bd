package database

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// maxParams is the most values in one statement. It is SQLite's limit, and
// below the others'.
const maxParams = 32766

// A Statement is one SQL statement with :name parameters. It is immutable.
type Statement struct {
	params []string
	forms  map[Product]form
	writes bool
}

// A form is a statement as one product reads it. They differ over backslashes
// in strings, # comments and the like.
type form struct {
	err   error    // why the product cannot run the statement
	text  string   // with the product's placeholders
	parts []string // the text around the placeholders
	slots []int    // for each placeholder, its index in params
	// lists has, by their number, the placeholders that are items of an IN list.
	lists map[int]*inList
	traits
}

// ParseStatement reads a statement without knowing which database will run it.
func ParseStatement(text string) (*Statement, error) {
	s := &Statement{forms: make(map[Product]form, 3)}
	var indexes map[string]int // of the first reading that succeeds
	var firstErr error
	for _, product := range []Product{PostgreSQL, MySQL, SQLite} {
		ts, err := readStatement(text, product)
		if err != nil {
			s.forms[product], firstErr = form{err: err}, cmp.Or(firstErr, err)
			continue
		}
		if indexes == nil {
			s.params, indexes = paramsOf(ts)
		}
		s.forms[product] = newForm(text, ts, product, indexes)
		s.writes = s.writes || !s.forms[product].readsOnly
	}
	if indexes == nil {
		return nil, failure.Mark(failure.Environment, firstErr)
	}
	return s, nil
}

// Params returns the distinct names of the parameters, in the order in which
// Exec and Query take their values.
func (s *Statement) Params() []string { return slices.Clone(s.params) }

// Writes reports whether the statement may change anything. It is false only
// for one that plainly reads.
func (s *Statement) Writes() bool { return s.writes }

// Selects reports whether the statement is a query of tables. It may still call a function that writes.
func (s *Statement) Selects() bool {
	for _, f := range s.forms {
		if f.err == nil && !f.selects {
			return false
		}
	}
	return true
}

// OnlyChangesRows reports whether the statement is an INSERT, UPDATE or the
// like with no RETURNING clause, whose only result is a count.
func (s *Statement) OnlyChangesRows() bool {
	for _, f := range s.forms {
		if f.err == nil && (!f.changesRows || f.returning || strings.EqualFold(f.verb, "WITH")) {
			return false
		}
	}
	return true
}

// soleStatement returns the tokens of a text that holds one statement, which a flow may run.
func (l *lexer) soleStatement() (tokens, error) {
	if strings.ContainsRune(l.text, 0) {
		return nil, errors.New("the statement holds a NUL byte")
	}
	ts, err := l.statement()
	if err != nil {
		return nil, err
	}
	if len(ts) == 0 {
		return nil, errors.New("the statement is empty")
	}
	more, err := l.statement()
	if err != nil {
		return nil, err
	}
	if len(more) > 0 {
		return nil, l.errorAt(more[0].start, "a second statement starts here; only one can run at a time")
	}
	if controlsTransaction(ts) {
		return nil, fmt.Errorf("%s cannot be used to control transactions: the server begins and ends them", ts[0].text)
	}
	if ts[0].is("COPY") && slices.ContainsFunc(ts, func(t token) bool { return t.isAny("STDIN", "STDOUT") }) {
		return nil, errors.New("COPY cannot read from or write to the client")
	}
	return ts, nil
}

func readStatement(text string, product Product) (tokens, error) {
	l := &lexer{text: text, product: product, delimiter: ";"}
	ts, err := l.soleStatement()
	if err != nil {
		return nil, err
	}
	params := 0
	for i, t := range ts {
		if isPositional(ts, i, product) {
			return nil, l.errorAt(t.start, "%s is a positional parameter; write :name and give the value under that name", t.text)
		}
		if t.kind == tokenParam {
			params++
		}
	}
	if params > maxParams {
		return nil, fmt.Errorf("the statement has more than %d parameters", maxParams)
	}
	return ts, nil
}

func controlsTransaction(ts tokens) bool {
	if ts[0].is("SET") {
		return slices.ContainsFunc(ts[:min(len(ts), 6)], func(t token) bool { return t.isAny("TRANSACTION", "AUTOCOMMIT") })
	}
	return ts[0].isAny("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "XA") ||
		ts[0].is("PREPARE") && ts.at(1).is("TRANSACTION")
}

// isPositional reports whether token i is $1 or a ? that stands for a value. On
// PostgreSQL a ? after an operand is an operator, and so is @?.
func isPositional(ts tokens, i int, product Product) bool {
	t, before := ts[i], ts.at(i-1)
	switch {
	case t.kind == tokenWord:
		return t.text[0] == '$' && (product != PostgreSQL || len(t.text) > 1 && isDigit(t.text[1]))
	case !t.is("?"):
		return false
	case product != PostgreSQL || i == len(ts)-1 || ts[i+1].isAny(",", ")"):
		return true
	case before.kind == tokenSymbol:
		return !before.isAny(")", "]", "@")
	}
	return before.isAny("SELECT", "DISTINCT", "FROM", "WHERE", "HAVING", "ON", "BY", "AND", "OR", "NOT", "IS", "IN", "BETWEEN",
		"LIKE", "ILIKE", "ESCAPE", "REGEXP", "GLOB", "MATCH", "CASE", "WHEN", "THEN", "ELSE", "LIMIT", "OFFSET", "INTERVAL", "RETURNING")
}

func paramsOf(ts tokens) (names []string, indexes map[string]int) {
	indexes = map[string]int{}
	for _, t := range ts {
		if t.kind != tokenParam {
			continue
		}
		if _, seen := indexes[t.text[1:]]; !seen {
			indexes[t.text[1:]] = len(names)
			names = append(names, t.text[1:])
		}
	}
	return names, indexes
}

// newForm gives each use of a parameter a placeholder of its own, so that
// PostgreSQL can infer a different type for each.
func newForm(text string, ts tokens, product Product, indexes map[string]int) form {
	f := form{traits: traitsOf(text, ts), lists: map[int]*inList{}}
	var b strings.Builder
	from := ts[0].start
	for i, t := range ts {
		if t.kind != tokenParam {
			continue
		}
		index, ok := indexes[t.text[1:]]
		if !ok {
			return form{err: fmt.Errorf("it is unclear whether %s is inside a string or a comment; write a quote in a string as ''", t.text)}
		}
		if list := inListOf(ts, i); list != nil {
			f.lists[len(f.slots)] = list
		}
		f.parts, f.slots = append(f.parts, text[from:t.start]), append(f.slots, index)
		b.WriteString(text[from:t.start])
		b.WriteString(placeholder(product, len(f.slots)))
		from = t.end
	}
	tail := text[from:ts[len(ts)-1].end]
	f.parts, f.text = append(f.parts, tail), b.String()+tail
	return f
}

// placeholder stands for the nth value of a statement, counting from 1.
func placeholder(product Product, n int) string {
	if product == PostgreSQL {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}
