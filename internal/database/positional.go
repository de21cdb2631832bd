package database

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// A Positional is one SQL statement with a ? for each value, as ODBC takes it.
// It is immutable.
type Positional struct{ forms map[Product]positionalForm }

type positionalForm struct {
	err   error        // why the product cannot run the statement
	parts []string     // the text around the markers
	call  *routineName // of a {call}, whose parts start at the name
	// changes is set if the main clause changes rows, and returns if it has RETURNING.
	changes, returns bool
	traits
}

// ParsePositional reads a statement without knowing which database will run it.
func ParsePositional(text string) (*Positional, error) {
	p := &Positional{forms: make(map[Product]positionalForm, 3)}
	var firstErr error
	readable := false
	for _, product := range []Product{PostgreSQL, MySQL, SQLite} {
		f, err := readPositional(&lexer{text: text, product: product, delimiter: ";"})
		f.err, firstErr, readable = err, cmp.Or(firstErr, err), readable || err == nil
		p.forms[product] = f
	}
	if !readable {
		return nil, refusal{firstErr, "42000"}
	}
	return p, nil
}

// Writes reports whether the statement may change anything. It is false only
// for one that plainly reads.
func (p *Positional) Writes() bool {
	for _, f := range p.forms {
		if f.err == nil && !f.readsOnly {
			return true
		}
	}
	return false
}

// Markers returns the number of values that the statement takes, or -1 if that
// depends on the database, as when a ? follows a #.
func (p *Positional) Markers() int {
	n := -1
	for _, f := range p.forms {
		if f.err != nil {
			continue
		}
		if n >= 0 && n != len(f.parts)-1 {
			return -1
		}
		n = len(f.parts) - 1
	}
	return n
}

func readPositional(l *lexer) (f positionalForm, err error) {
	ts, err := l.soleStatement()
	if err != nil {
		return f, err
	}
	var suffix string
	if ts[0].is("{") {
		if f.call, ts, err = readCall(l, ts); err != nil {
			return f, err
		}
		f.targets = []target{{*f.call, calls}}
		if f.verb = "CALL"; !ts[len(ts)-1].is(")") {
			suffix = "()"
		}
	} else {
		f.traits = traitsOf(l.text, ts)
		f.changes, f.returns = mainClause(ts)
	}

	from := ts[0].start
	for i, t := range ts {
		if err := checkToken(l, t, ts.at(i+1)); err != nil {
			return f, err
		}
		if t.is("?") {
			f.parts, from = append(f.parts, l.text[from:t.start]), t.end
		}
	}
	switch {
	case len(f.parts) > maxParams:
		return f, fmt.Errorf("the statement has more than %d parameters", maxParams)
	case len(f.parts) > 0 && l.product == PostgreSQL && !f.changesRows && !takesValues(f.verb):
		return f, fmt.Errorf("%s takes no parameters on PostgreSQL", f.verb)
	}
	f.parts = append(f.parts, l.text[from:ts[len(ts)-1].end]+suffix)
	return f, nil
}

func takesValues(verb string) bool {
	return token{kind: tokenWord, text: verb}.isAny("SELECT", "WITH", "VALUES", "TABLE", "CALL", "EXPLAIN", "DECLARE")
}

// checkToken refuses what would make the database count other parameters than we do.
func checkToken(l *lexer, t, next token) error {
	dollar := t.kind == tokenWord && t.text[0] == '$'
	switch {
	case t.is("?") && next.start == t.end && next.kind == tokenWord && isDigit(next.text[0]),
		dollar && len(t.text) > 1 && isDigit(t.text[1]),
		l.product == SQLite && (dollar || t.kind == tokenParam || t.isAny(":", "@", "#")):
		return l.errorAt(t.start, "a parameter cannot have a name or a number; write ? alone")
	case t.kind == tokenQuoted && l.startsLiveComment(t.text):
		return l.errorAt(t.start, "a comment that MySQL runs is not allowed; write its SQL plainly")
	}
	return nil
}

// readCall returns the name in {call name(...)}, and the tokens from there to the brace.
func readCall(l *lexer, ts tokens) (*routineName, tokens, error) {
	if ts.at(1).is("?") {
		return nil, nil, errors.New("a ? cannot receive a value; write SELECT name(...) to get the result of a function")
	}
	malformed := errors.New("a statement in braces must have the form {call name(...)}")
	if len(ts) < 4 || !ts[1].is("CALL") || !ts[len(ts)-1].is("}") {
		return nil, nil, malformed
	}
	ts = ts[2 : len(ts)-1]
	var written strings.Builder
	for _, t := range ts {
		if t.is("(") {
			break
		}
		written.WriteString(l.text[t.start:t.end])
	}
	parts, err := parseName(written.String(), true)
	if err != nil {
		return nil, nil, malformed
	}
	name := &routineName{name: parts[len(parts)-1]}
	if len(parts) > 1 {
		name.schema = parts[len(parts)-2]
	}
	return name, ts, nil
}

// mainClause looks at what is outside all parentheses, and so past a WITH.
func mainClause(ts tokens) (changes, returns bool) {
	depth, decided := 0, false
	for i, t := range ts {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case depth > 0:
		case t.is("RETURNING"):
			returns = true
		case decided:
		case t.isAny("INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"):
			changes, decided = true, true
		case t.isAny("SELECT", "VALUES"), i == 0 && !t.is("WITH"):
			decided = true
		}
	}
	return changes, returns
}
