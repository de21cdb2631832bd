package database

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// cellBytes is what a value, or a row, counts for besides its text.
const cellBytes = 64

// A Table is a result by position, so its columns need not have distinct names.
// A value is nil, a bool, an int64, a float64, a message.Number, a string, a
// []byte or a Moment.
type Table struct {
	Columns []string
	Rows    [][]any

	types []string // as the driver names them
}

// A tableReader reads the results of one statement or call, within its limits.
type tableReader struct {
	session *Session
	maxRows int   // of each table; 0 is any number
	refusal error // the statement ran, but its result is too large
}

// tables runs r and returns up to n of its results. The rest are discarded.
func (tr *tableReader) tables(ctx context.Context, r request, n int) (tables []Table, err error) {
	err = tr.session.withRows(ctx, r, func(rows *sql.Rows) error {
		for more := true; more && len(tables) < n && tr.refusal == nil; more = rows.NextResultSet() {
			t, err := tr.read(rows)
			if err != nil {
				return err
			}
			if len(t.Columns) > 0 {
				tables = append(tables, t)
			}
		}
		return nil
	})
	if err == nil && tr.refusal != nil {
		err = tr.session.source.mark(failure.KindOf(tr.refusal), refusal{tr.refusal, "54000"})
	}
	return tables, err
}

// table is tables for the first result, which is empty if there is none.
func (tr *tableReader) table(ctx context.Context, r request) (Table, error) {
	tables, err := tr.tables(ctx, r, 1)
	if err != nil || len(tables) == 0 {
		return Table{}, err
	}
	return tables[0], nil
}

func (tr *tableReader) read(rows *sql.Rows) (t Table, err error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return t, err
	}
	d := tr.session.source.dialect
	moments, targets := make([]MomentKind, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		t.Columns, t.types = append(t.Columns, column.Name()), append(t.types, column.DatabaseTypeName())
		moments[i] = d.moment(t.types[i])
	}
	for rows.Next() {
		if tr.maxRows > 0 && len(t.Rows) == tr.maxRows {
			tr.refusal = fmt.Errorf("%w: the limit is %d", ErrTooManyRows, tr.maxRows)
			break
		}
		row := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return t, err
		}
		for i, value := range row {
			switch {
			case value == nil:
			case moments[i] != 0:
				row[i] = readMoment(moments[i], value)
			default:
				row[i] = d.decode(t.types[i], value)
			}
		}
		tr.refusal = tr.session.Memory.Charge(rowBytes(row))
		if tr.refusal != nil {
			break
		}
		t.Rows = append(t.Rows, row)
	}
	return t, rows.Err()
}

func rowBytes(row []any) int {
	bytes := cellBytes
	for _, value := range row {
		bytes += cellBytes + textBytes(value)
	}
	return bytes
}

func textBytes(value any) int {
	switch v := value.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	case message.Number:
		return len(v)
	}
	return 0
}
