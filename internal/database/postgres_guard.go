package database

import (
	"context"
	"fmt"
)

const (
	// postgresUnsafe picks the unlogged tables and the foreign ones from pg_class, as c.
	postgresUnsafe = "(c.relkind = 'r' AND c.relpersistence = 'u' OR c.relkind = 'f')"

	// postgresFamily finds those among a table and its partitions. Unlike to_regclass, it needs no right on the schema.
	postgresFamily = `WITH RECURSIVE family (oid) AS (
			SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relname = $1::name AND (n.nspname = $2::text OR $2::text = '' AND pg_table_is_visible(c.oid))
			UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
		SELECT c.oid::regclass::text, c.relkind FROM family JOIN pg_class c USING (oid) WHERE ` + postgresUnsafe

	// postgresWritten finds those that the transaction has written, by whatever way: each has left it a lock.
	postgresWritten = `SELECT c.oid::regclass::text, c.relkind FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
		WHERE l.pid = pg_backend_pid() AND l.mode = 'RowExclusiveLock' AND ` + postgresUnsafe
)

// inspect leaves views, triggers and routines to the audit, since a rollback undoes what that finds.
func (*postgres) inspect(ctx context.Context, s *Session, targets []target) (string, error) {
	for _, t := range targets {
		if !t.isTable() {
			continue
		}
		rows, err := s.texts(ctx, postgresFamily, t.name.folded(), t.schema.folded())
		if err != nil || len(rows) > 0 {
			return describeRelation(rows), err
		}
	}
	return "", nil
}

func (*postgres) audit(ctx context.Context, s *Session) (finding, error) {
	rows, err := s.texts(ctx, postgresWritten)
	return finding{text: describeRelation(rows)}, err
}

func describeRelation(rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	name, kind := rows[0][0], rows[0][1]
	if kind == "f" {
		return fmt.Sprintf("table %s is foreign, so it commits apart from the ledger, "+
			"and messages could be written twice: write it through a data source of its own", name)
	}
	return fmt.Sprintf("table %[1]s is unlogged, so a crash of the database empties it: "+
		"run ALTER TABLE %[1]s SET LOGGED", name)
}
