package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// query returns the rows of r as objects. Their fields have the given names, or
// those of the columns if there are none.
func (s *Session) query(ctx context.Context, r request, names []string, maxRows int) ([]any, error) {
	reader := rowReader{dialect: s.source.dialect, memory: s.Memory, names: names, maxRows: maxRows, rows: []any{}}
	if err := s.withRows(ctx, r, reader.read); err != nil {
		return nil, err
	}
	if reader.refusal != nil {
		return nil, s.source.mark(failure.KindOf(reader.refusal), reader.refusal)
	}
	return reader.rows, nil
}

// withRows runs r and has read go through its rows, all under one deadline.
func (s *Session) withRows(ctx context.Context, r request, read func(*sql.Rows) error) error {
	return s.call(ctx, r, func(ctx context.Context) (err error) {
		var rows *sqlx.Rows
		if s.prepares(r) {
			rows, err = s.conn.QueryPrepared(ctx, r.text, r.args...)
		} else {
			rows, err = s.conn.QueryxContext(ctx, r.text, r.args...)
		}
		if err != nil {
			return err
		}
		err = cmp.Or(read(rows.Rows), rows.Err())
		if closeErr := rows.Close(); err == nil {
			return closeErr
		}
		// A driver's failure to decode a value has no code, like a lost connection.
		if _, coded := s.source.dialect.classify(err); !coded && ctx.Err() == nil && s.conn.PingContext(ctx) == nil {
			return valueError{err}
		}
		return err
	})
}

type rowReader struct {
	dialect converting
	memory  *memory.Account
	names   []string
	maxRows int

	rows    []any
	refusal error // the statement ran, but its result cannot be used
}

func (r *rowReader) read(rows *sql.Rows) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	if r.names == nil {
		r.names, r.refusal = fieldNames(columns)
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for r.refusal == nil && rows.Next() {
		if len(r.rows) >= r.maxRows {
			r.refusal = fmt.Errorf("%w: the limit is %d", ErrTooManyRows, r.maxRows)
			return nil
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		fields := make([]message.Field, len(columns))
		for i, value := range values {
			if value != nil {
				value = r.dialect.decode(columns[i].DatabaseTypeName(), value)
			}
			fields[i] = message.Field{Name: r.names[i], Value: value}
		}
		r.refusal = r.memory.Charge(rowBytes(values))
		r.rows = append(r.rows, message.NewObject(fields...))
	}
	return nil
}

func fieldNames(columns []*sql.ColumnType) ([]string, error) {
	names, seen := make([]string, len(columns)), make(map[string]bool, len(columns))
	for i, column := range columns {
		name := column.Name()
		if seen[name] {
			return nil, failure.Errorf(failure.Environment, "the query returns two columns named %q; rename one with AS", name)
		}
		names[i], seen[name] = name, true
	}
	return names, nil
}

// decimal returns text as a Number if it is a plain decimal, and otherwise, as
// for PostgreSQL's NaN, as it is.
func decimal(text string) any {
	unsigned := strings.TrimPrefix(text, "-")
	whole, fraction, pointed := strings.Cut(unsigned, ".")
	if !allDigits(whole) || pointed && !allDigits(fraction) {
		return text
	}
	if zeros := len(whole) - 1 - len(strings.TrimLeft(whole[:len(whole)-1], "0")); zeros > 0 { // MySQL's ZEROFILL
		text = text[:len(text)-len(unsigned)] + unsigned[zeros:]
	}
	return message.Number(text)
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
