package database

import (
	"fmt"
	"slices"
	"strings"
)

// tokens is one statement, without its delimiter.
type tokens []token

// at returns the zero token for an index out of range.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (t token) isAny(words ...string) bool { return slices.ContainsFunc(words, t.is) }

// statement returns the next statement's tokens, or none at the end of the text.
func (l *lexer) statement() (tokens, error) {
	var ts tokens
	var body nesting
	for {
		t, err := l.next()
		switch {
		case err != nil:
			return nil, err
		case t.kind == tokenEOF:
			return ts, nil
		case len(ts) == 0 && t.kind == tokenDelimiter:
			continue
		case len(ts) == 0 && t.is("DELIMITER") && l.product == MySQL:
			words := strings.Fields(l.restOfLine())
			if len(words) == 0 {
				return nil, l.errorAt(t.start, "DELIMITER needs the new delimiter after it")
			}
			l.delimiter = words[0]
			continue
		}
		body.see(ts, t)
		if t.kind == tokenDelimiter && (l.delimiter != ";" || !body.inside()) {
			return ts, nil
		}
		ts = append(ts, t)
	}
}

// nesting tracks the places where a semicolon does not end a statement: within
// parentheses, and between BEGIN and END in a trigger or routine.
type nesting struct {
	decided, routine bool // whether the statement creates one
	parens, blocks   int
}

func (n *nesting) inside() bool { return n.parens > 0 || n.blocks > 0 }

// see takes the next token t, given those before it.
func (n *nesting) see(before tokens, t token) {
	last := before.at(len(before) - 1)
	afterEnd := last.is("END") && !before.at(len(before)-2).is(".")
	switch {
	case t.is("("):
		n.parens++
	case t.is(")"):
		n.parens--
	case !n.decided && before.at(0).is("CREATE"):
		n.routine = t.isAny("TRIGGER", "FUNCTION", "PROCEDURE", "EVENT")
		n.decided = n.routine || t.isAny("TABLE", "VIEW", "INDEX")
	case !n.routine || last.is(".") || n.parens > 0:
	case afterEnd && t.isAny("IF", "LOOP", "WHILE", "REPEAT", "FOR"):
		n.blocks++ // that END closed something whose start was not counted
	case t.is("BEGIN"), t.is("CASE") && !afterEnd:
		n.blocks++
	case t.is("END"):
		n.blocks--
	}
}

type scriptStatement struct {
	text string
	line int
	// changesSession says that the connection may not be fit to lend afterwards.
	changesSession bool
}

// splitScript cuts a script into statements. They are sent one by one on every
// product, so that an error can name its line.
func splitScript(script string, product Product) ([]scriptStatement, error) {
	l := &lexer{text: script, product: product, delimiter: ";"}
	var statements []scriptStatement
	line, counted, begunAt := 1, 0, 0
	for {
		ts, err := l.statement()
		if err != nil {
			return nil, err
		}
		if len(ts) == 0 {
			break
		}
		first := ts[0]
		line += strings.Count(script[counted:first.start], "\n")
		counted = first.start
		switch {
		case first.isAny("BEGIN", "START") && !ts.at(1).is("NOT"): // BEGIN NOT ATOMIC is a block
			begunAt = line
		case first.isAny("COMMIT", "END", "ROLLBACK") && !ts.at(1).is("TO"):
			begunAt = 0
		}
		statements = append(statements, scriptStatement{
			text:           script[first.start:ts[len(ts)-1].end],
			line:           line,
			changesSession: !first.isAny("CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "COMMENT", "GRANT") || ts.at(1).isAny("TEMP", "TEMPORARY"),
		})
	}
	if begunAt > 0 {
		return nil, fmt.Errorf("line %d: this transaction is never committed", begunAt)
	}
	return statements, nil
}
