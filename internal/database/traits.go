package database

import "slices"

// traits is what can be told of a statement from its keywords.
type traits struct {
	verb          string
	query         bool // a SELECT or the like, with no clause that writes
	selects       bool // a query of tables, and not just a way to call a function
	readsOnly     bool // such a query that calls only built-in functions
	changesRows   bool // its count of affected rows means something
	returning     bool // it has a RETURNING clause
	definesSchema bool // MySQL commits before it
	targets       []target
}

func traitsOf(text string, ts tokens) traits {
	verb := ts.at(slices.IndexFunc(ts, func(t token) bool { return !t.is("(") }))
	t := traits{verb: verb.text, returning: slices.ContainsFunc(ts, func(t token) bool { return t.is("RETURNING") })}
	switch {
	case verb.is("SHOW"):
		t.query, t.selects = true, true
	case verb.isAny("SELECT", "WITH", "VALUES"):
		t.changesRows = verb.is("WITH") && hasChange(ts)
		t.query = !hasChange(ts) && !slices.ContainsFunc(ts, func(t token) bool { return t.is("INTO") })
		t.selects = t.query && selectsFromTables(ts)
	case verb.isAny("INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"):
		t.changesRows = true
	case verb.isAny("CREATE", "ALTER", "DROP", "TRUNCATE", "RENAME", "GRANT", "REVOKE", "LOCK", "ANALYZE", "OPTIMIZE", "REPAIR", "CHECK", "FLUSH"):
		t.definesSchema = !ts.at(1).is("TEMPORARY")
	}
	if !t.definesSchema {
		t.targets = sqlText{text, ts}.targets()
	}
	t.readsOnly = t.selects && !invokesRoutine(t.targets)
	return t
}

// hasChange finds a data-changing keyword, FOR UPDATE included. Before a
// parenthesis such a word is a function, and after a dot it is a column.
func hasChange(ts tokens) bool {
	for i, t := range ts {
		if t.isAny("INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE") && !ts.at(i+1).is("(") && !ts.at(i-1).is(".") {
			return true
		}
	}
	return false
}

// selectsFromTables reports whether every SELECT has a FROM that names no function.
func selectsFromTables(ts tokens) bool {
	type clause int
	const (
		other clause = iota
		selectList
		fromList
	)
	current, outer := other, []clause(nil) // outer: the clauses around open parentheses
	for i, t := range ts {
		startsSource := false
		switch {
		case t.is("("):
			current, outer = other, append(outer, current)
		case current == selectList && t.isAny(")", "SELECT"):
			return false
		case t.is(")") && len(outer) > 0:
			current, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case t.is("SELECT"):
			current = selectList
		case current == selectList && t.is("FROM") && !ts.at(i-1).is("DISTINCT"):
			current, startsSource = fromList, true
		case t.isAny("JOIN", "LATERAL"), current == fromList && t.is(","):
			startsSource = true
		case current == fromList && t.isAny("WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"):
			current = other
		}
		if startsSource && callsFunction(ts[i+1:]) {
			return false
		}
	}
	return current != selectList
}

// callsFunction reports whether a source of rows is a function, or MySQL's
// stand-in for no table.
func callsFunction(source tokens) bool {
	if source.at(0).isAny("(", "LATERAL") {
		return false
	}
	last := 0
	for source.at(last + 1).is(".") {
		last += 2
	}
	return source.at(last+1).is("(") || source.at(0).isAny("DUAL", "ROWS")
}
