package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// mysqlIncompleteRollback is the warning that a rollback has left changes behind.
const mysqlIncompleteRollback = "1196"

// inspect follows the targets through views, triggers and routines, as far as the account may read their definitions.
func (*mysql) inspect(ctx context.Context, s *Session, targets []target) (string, error) {
	type step struct {
		target
		via string // the first view, trigger or routine on the way
	}
	var steps []step
	seen := map[target]bool{}
	reach := func(targets []target, schema, via string) {
		for _, t := range targets {
			t.schema = identifier{cmp.Or(t.schema.text, schema), true}
			if !seen[t] {
				steps, seen[t] = append(steps, step{t, via}), true
			}
		}
	}
	reach(targets, s.backend.schema, "")
	for i := 0; i < len(steps); i++ { // steps grows on the way
		at := steps[i]
		engine, definitions, err := mysqlLookUp(ctx, s, at.target)
		if err != nil {
			return "", err
		}
		if engine != "" {
			return fmt.Sprintf("table %[1]s%[2]s has the engine %[3]s, which no rollback undoes, so messages could be "+
				"written twice: run ALTER TABLE %[1]s ENGINE = InnoDB", at.target, at.via, engine), nil
		}
		for _, d := range definitions {
			reach(d.targets, at.schema.text, cmp.Or(at.via, ", which "+d.name+" writes,"))
		}
	}
	return "", nil
}

// A definition is a view, a trigger or a routine, with what it writes and runs.
type definition struct {
	name    string
	targets []target
}

// mysqlLookUp returns a target's engine if that has no transactions, and otherwise the definitions that it sets off.
func mysqlLookUp(ctx context.Context, s *Session, t target) (engine string, _ []definition, _ error) {
	lookUp := func(query string, more ...any) ([][]string, error) {
		return s.texts(ctx, query, append([]any{t.schema.text, t.name.text}, more...)...)
	}
	if !t.isTable() {
		rows, err := lookUp(`SELECT ROUTINE_NAME, ROUTINE_DEFINITION FROM information_schema.ROUTINES
			WHERE ROUTINE_SCHEMA = ? AND ROUTINE_NAME = ? AND ROUTINE_TYPE = ?`, string(t.action))
		return "", readDefinitions(strings.ToLower(string(t.action)), rows), err
	}

	rows, err := lookUp(`SELECT t.TABLE_TYPE, t.ENGINE, e.TRANSACTIONS FROM information_schema.TABLES t
		LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE WHERE t.TABLE_SCHEMA = ? AND t.TABLE_NAME = ?`)
	if err != nil || len(rows) == 0 {
		return "", nil, err
	}
	kind, engine, transactions := rows[0][0], rows[0][1], rows[0][2]
	if transactions == "NO" {
		return engine, nil, nil
	}
	if kind != "VIEW" {
		rows, err = lookUp(`SELECT TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS
			WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? AND EVENT_MANIPULATION = ?`, string(t.action))
		return "", readDefinitions("trigger", rows), err
	}

	rows, err = lookUp(`SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?`)
	if err != nil || len(rows) == 0 {
		return "", nil, err
	}
	source := readBody(rows[0][0], MySQL).soleSource()
	if source == nil {
		return "", nil, nil
	}
	return "", []definition{{"view " + t.name.text, []target{targetOf(source, t.action)}}}, nil
}

// readDefinitions takes rows of a name and a body.
func readDefinitions(kind string, rows [][]string) (definitions []definition) {
	for _, row := range rows {
		definitions = append(definitions, definition{kind + " " + row[0], readBody(row[1], MySQL).targets()})
	}
	return definitions
}

// audit rolls back to a new savepoint. That undoes nothing, but warns if any write of the transaction is permanent.
func (*mysql) audit(ctx context.Context, s *Session) (finding, error) {
	const mark = "SAVEPOINT integrationserver_audit"
	for _, command := range []string{mark, "ROLLBACK TO " + mark} {
		if err := s.command(ctx, command); err != nil {
			return finding{}, err
		}
	}
	warnings, err := s.texts(ctx, "SHOW WARNINGS")
	if !slices.ContainsFunc(warnings, func(row []string) bool { return row[1] == mysqlIncompleteRollback }) {
		return finding{}, err
	}
	// MariaDB gives the same warning for making or dropping a temporary table, so then it proves nothing.
	counts, err := s.texts(ctx, "SHOW SESSION STATUS LIKE 'Com%temporary_table'")
	if err != nil || slices.ContainsFunc(counts, func(row []string) bool { return row[1] != "0" }) {
		return finding{}, err
	}
	return finding{permanent: true, text: "a transaction has written a table that no rollback undoes, such as one of " +
		"MyISAM, Aria or MEMORY, perhaps through a view, trigger or routine, so messages could be written twice: " +
		"give that table ENGINE = InnoDB, and stop and start the flow"}, nil
}

// mysqlRisk names the server's settings under which a crash of its machine loses commits. No session can change them.
func mysqlRisk(variables map[string]string) string {
	var settings []string
	if flush := variables["innodb_flush_log_at_trx_commit"]; flush == "0" || flush == "2" {
		settings = append(settings, "innodb_flush_log_at_trx_commit")
	}
	// With a binary log, recovery undoes the commits that are not in it.
	if variables["log_bin"] == "ON" && variables["sync_binlog"] != "1" {
		settings = append(settings, "sync_binlog")
	}
	if settings == nil {
		return ""
	}
	return "set " + strings.Join(settings, " and ") + " to 1"
}
