package table

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// queries are the statements on the user's table. Each concerns only rows that are not done.
type queries struct {
	Config
	firstPage, nextPage, byKeys, lock, finish *database.Statement
}

func newQueries(cfg Config, product database.Product) (queries, error) {
	waiting, finish := "1 = 1", "DELETE FROM "+cfg.Table
	if cfg.DoneColumn != "" {
		waiting = cfg.DoneColumn + " IS NULL"
		finish = fmt.Sprintf("UPDATE %s SET %s = CURRENT_TIMESTAMP", cfg.Table, cfg.DoneColumn)
	}
	keys := make([]string, pageRows)
	for i := range keys {
		keys[i] = fmt.Sprint(":k", i)
	}
	ofKeys := fmt.Sprintf("WHERE %s AND %s IN (%s)", waiting, cfg.Key, strings.Join(keys, ", "))
	forUpdate := "FOR UPDATE"
	if product == database.SQLite { // where a transaction that writes has the whole database
		forUpdate = ""
	}
	var errs []error
	parse := func(format string, args ...any) *database.Statement {
		statement, err := database.ParseStatement(fmt.Sprintf(format, args...))
		errs = append(errs, err)
		return statement
	}
	const page = "SELECT * FROM %[1]s WHERE %[2]s AND %[3]s %[4]s ORDER BY %[3]s LIMIT %[5]d"
	q := queries{
		Config:    cfg,
		firstPage: parse(page, cfg.Table, waiting, cfg.Key, "IS NOT NULL", pageRows),
		nextPage:  parse(page, cfg.Table, waiting, cfg.Key, "> :after", pageRows),
		byKeys:    parse("SELECT * FROM %s %s", cfg.Table, ofKeys),
		lock:      parse("SELECT * FROM %s %s %s", cfg.Table, ofKeys, forUpdate),
		finish:    parse("%s %s", finish, ofKeys),
	}
	return q, errors.Join(errs...)
}

// rehearse uses every right that the queries need, on no row.
func (q queries) rehearse(ctx context.Context, s *database.Session) error {
	if _, err := q.read(ctx, s, q.nextPage, []any{nil}); err != nil {
		return err
	}
	if _, err := s.Exec(ctx, q.finish, keysOf(nil)); err != nil {
		return err
	}
	if _, err := q.read(ctx, s, q.lock, keysOf(nil)); err != nil {
		return fmt.Errorf("locking its rows, for which PostgreSQL asks for the UPDATE right on one column: %w", err)
	}
	return nil
}

// keysOf returns the values for a statement on up to a page of rows. Null matches no row.
func keysOf(rows []*row) []any {
	keys := make([]any, pageRows)
	for i, row := range rows {
		keys[i] = row.keyValue
	}
	return keys
}

// page reads the rows that follow a key, or the first if that is nil.
func (q queries) page(ctx context.Context, s *database.Session, after any) ([]*row, error) {
	if after == nil {
		return q.read(ctx, s, q.firstPage, nil)
	}
	return q.read(ctx, s, q.nextPage, []any{after})
}

func (q queries) read(ctx context.Context, s *database.Session, query *database.Statement, args []any) ([]*row, error) {
	results, err := s.Query(ctx, query, args, pageRows)
	if errors.Is(err, database.ErrTooManyRows) {
		return nil, q.notUnique()
	}
	rows := make([]*row, len(results))
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i], err = q.newRow(results[i].(*message.Object))
	}
	return rows, err
}

func (q queries) notUnique() error {
	return failure.Errorf(failure.Environment, "several rows have the same %s; key must name a unique column", q.Key)
}

// checkKeys makes sure that rows can be found by keys that were converted when they were read, such as times.
// A row that cannot would never be finished, and be read again for ever.
func (q queries) checkKeys(ctx context.Context, s *database.Session, rows []*row) error {
	var converted []*row
	for _, row := range rows {
		switch row.keyValue.(type) {
		case int64, string:
		default:
			converted = append(converted, row)
		}
	}
	if len(converted) == 0 {
		return nil
	}
	found, err := q.read(ctx, s, q.byKeys, keysOf(converted))
	if err == nil && len(found) < len(converted) {
		return failure.Errorf(failure.Environment,
			"a row cannot be found again by its %s; use an integer or text as key", q.Key)
	}
	return err
}

// finishUnchanged marks or deletes those of up to a page of rows that are still as they were read.
func (q queries) finishUnchanged(ctx context.Context, s *database.Session, rows []*row) error {
	current, err := q.read(ctx, s, q.lock, keysOf(rows))
	if err != nil {
		return err
	}
	byKey := make(map[digest]*row, len(current))
	for _, row := range current {
		q.encode(row)
		byKey[row.key] = row
	}
	if len(byKey) < len(current) {
		return q.notUnique()
	}
	var unchanged []*row
	for _, row := range rows {
		if now := byKey[row.key]; now != nil && row.sameAs(now) {
			unchanged = append(unchanged, row)
		}
	}
	matched, err := s.Exec(ctx, q.finish, keysOf(unchanged))
	switch {
	case err != nil || matched == int64(len(unchanged)):
		return err
	case matched > int64(len(unchanged)):
		return q.notUnique()
	}
	// A view's triggers may not count their rows. A row that really stays would be read again for ever.
	left, err := q.read(ctx, s, q.byKeys, keysOf(unchanged))
	if err == nil && len(left) > 0 {
		return failure.Errorf(failure.Environment,
			"a trigger, rule or policy keeps a row that is done from being marked or deleted")
	}
	return err
}
