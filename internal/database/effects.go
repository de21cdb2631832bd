package database

import (
	"slices"
	"strings"
)

// Updates reports whether the SQL plainly updates rows of a table, which is named as in an Insert.
func Updates(sql SQL, table string) bool { return actsOn(sql, updates, table) }

// Deletes reports whether the SQL plainly deletes rows of a table.
func Deletes(sql SQL, table string) bool { return actsOn(sql, deletes, table) }

// actsOn ignores letter case, and a schema that only one of the two names has.
func actsOn(sql SQL, a action, table string) bool {
	parts, err := parseName(table, true)
	if err != nil || sql == nil {
		return false
	}
	want := targetOf(parts, a)
	matches := func(t target) bool {
		sameSchema := t.schema.text == "" || want.schema.text == "" || strings.EqualFold(t.schema.text, want.schema.text)
		return t.action == a && sameSchema && strings.EqualFold(t.name.text, want.name.text)
	}
	return slices.ContainsFunc([]Product{PostgreSQL, MySQL, SQLite}, func(p Product) bool {
		return slices.ContainsFunc(sql.traitsOn(p).targets, matches)
	})
}

// Assigns reports whether the SQL gives a column a value. It takes any "column =" for that.
func Assigns(sql SQL, column string) bool {
	var parts []string
	switch sql := sql.(type) {
	case *Insert:
		return slices.ContainsFunc(sql.Columns, func(name string) bool { return strings.EqualFold(name, column) })
	case *Statement:
		parts = slices.Concat(sql.forms[SQLite].parts, sql.forms[PostgreSQL].parts, sql.forms[MySQL].parts)
	case *Positional:
		parts = slices.Concat(sql.forms[SQLite].parts, sql.forms[PostgreSQL].parts, sql.forms[MySQL].parts)
	}
	ts := readBody(strings.Join(parts, " ? "), SQLite).tokens
	for i, t := range ts {
		if ts.at(i+1).is("=") && strings.EqualFold(strings.Trim(t.text, "\"`"), column) {
			return true
		}
	}
	return false
}
