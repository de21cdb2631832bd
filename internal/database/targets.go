package database

import (
	"slices"
	"strings"
)

// An action is what a statement does with a table or a routine. Those on tables are named as triggers' events are.
type action string

const (
	inserts action = "INSERT"
	updates action = "UPDATE"
	deletes action = "DELETE"
	invokes action = "FUNCTION"
	calls   action = "PROCEDURE"
)

// A target is a table that some SQL writes, or a routine that it runs.
type target struct {
	routineName
	action action
}

func (t target) isTable() bool { return t.action != invokes && t.action != calls }

func (t target) String() string { return strings.TrimPrefix(t.schema.text+"."+t.name.text, ".") }

// targetOf takes the last two parts of a name for the schema and the name proper.
func targetOf(parts []identifier, a action) target {
	t := target{routineName{name: parts[len(parts)-1]}, a}
	if len(parts) > 1 {
		t.schema = parts[len(parts)-2]
	}
	return t
}

// SQL is what a node will run, as far as it knows ahead: a *Statement, a *Positional, an *Insert or a TableName.
type SQL interface {
	traitsOn(Product) traits
}

func (s *Statement) traitsOn(p Product) traits { return s.forms[p].traits }

func (s *Positional) traitsOn(p Product) traits { return s.forms[p].traits }

func (i *Insert) traitsOn(p Product) traits {
	t := TableName(i.Table).traitsOn(p)
	if len(t.targets) > 0 {
		t.targets = []target{{t.targets[0].routineName, inserts}}
	}
	if len(t.targets) > 0 && (i.OnConflict == Ignore || i.OnConflict == Update) {
		t.targets = append(t.targets, target{t.targets[0].routineName, updates})
	}
	return t
}

// A TableName stands for some write to a table, which is named as in an Insert.
type TableName string

func (n TableName) traitsOn(Product) traits {
	parts, err := parseName(string(n), true)
	if err != nil {
		return traits{} // whatever uses the name reports that
	}
	return traits{targets: []target{targetOf(parts, "")}}
}

// sqlText is some SQL with its tokens: a statement, or the body of a trigger, a routine or a view.
type sqlText struct {
	text string
	tokens
}

// readBody returns what it can read of a definition in the catalogue.
func readBody(text string, product Product) sqlText {
	l, body := &lexer{text: text, product: product, delimiter: ";"}, sqlText{text: text}
	for t, err := l.next(); err == nil && t.kind != tokenEOF; t, err = l.next() {
		body.tokens = append(body.tokens, t)
	}
	return body
}

// nameAt reads the dotted name that starts at token i, and returns the index after it. It has no parts if none does.
func (s sqlText) nameAt(i int) (parts []identifier, end int) {
	for end = i; ; end++ {
		t := s.at(end)
		isName := t.kind == tokenWord || t.kind == tokenQuoted && strings.ContainsRune("\"`", rune(t.text[0]))
		if !isName {
			return nil, end
		}
		part, _ := cutIdentifier(s.text[t.start:t.end], false)
		parts = append(parts, part)
		end++
		if !s.at(end).is(".") {
			return parts, end
		}
	}
}

// targets lists the tables that the SQL plainly writes, and the routines that it runs and that are not built in.
// Of a statement that joins the tables that it may write, it lists none.
func (s sqlText) targets() (found []target) {
	seen := map[target]bool{}
	add := func(name []identifier, actions ...action) {
		for _, a := range actions {
			if t := targetOf(name, a); !seen[t] {
				found, seen[t] = append(found, t), true
			}
		}
	}
	var inserted []identifier // the table of the latest INSERT
	for i := 0; i < len(s.tokens); {
		t, before := s.tokens[i], s.at(i-1)
		name, end := s.nameAt(i)
		var actions []action
		switch {
		case name == nil:
			end++
		case s.at(end).is("("):
			if s.callsRoutine(i, end) {
				actions = []action{invokes}
			}
		case len(name) > 1:
		case t.is("UPDATE") && before.isAny("KEY", "DO"):
			name, actions = inserted, []action{updates}
		case t.is("UPDATE") && before.is("FOR"):
		case t.isAny("INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "CALL"):
			name, end = s.objectOf(i)
			actions = actionsOf(t.text)
			if t.is("INSERT") {
				inserted = name
			}
		}
		if name != nil {
			add(name, actions...)
		}
		i = end
	}
	return found
}

func actionsOf(verb string) []action {
	switch verb {
	case "CALL":
		return []action{calls}
	case "REPLACE":
		return []action{inserts, deletes}
	case "MERGE":
		return []action{inserts, updates, deletes}
	}
	return []action{action(verb)}
}

// objectOf returns the one table or procedure that the verb at token i acts on, and the index after it.
func (s sqlText) objectOf(i int) (name []identifier, end int) {
	verb := s.at(i)
	i++
	for s.at(i).isAny("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO", "FROM", "ONLY") {
		i++
	}
	name, end = s.nameAt(i)
	switch {
	case verb.is("DELETE") && !s.at(i-1).isAny("FROM", "ONLY"):
		return nil, end
	case s.at(end).isAny(",", "JOIN", "USING"):
		return nil, end
	case verb.is("UPDATE") && !s.at(end).is("SET") && !s.at(end+1).is("SET") && !s.at(end+2).is("SET"):
		return nil, end // more than an alias follows the table
	}
	return name, end
}

// callsRoutine reports whether the name from token i up to a parenthesis may be a function that is not built in.
func (s sqlText) callsRoutine(i, parenthesis int) bool {
	if parenthesis == i+1 && s.at(i).kind == tokenWord && harmlessNames[s.at(i).text] {
		return false
	}
	return !s.at(i-1).isAny("AS", "WITH", "RECURSIVE", "::") // it names columns, or is a type
}

// soleSource returns the table or view that a view selects from, unless it has several.
func (s sqlText) soleSource() (name []identifier) {
	for i, t := range s.tokens {
		if t.is("JOIN") {
			return nil
		}
		if t.is("FROM") && name == nil {
			name, _ = s.nameAt(i + 1)
		}
	}
	return name
}

func invokesRoutine(targets []target) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return t.action == invokes })
}
