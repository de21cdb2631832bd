package pool

import (
	"context"
	"database/sql/driver"
	"io"
	"reflect"
)

// rows wraps a driver's rows, to keep the query's deadline in force until they close,
// and to cut them off from the connection when it passes to someone else.
type rows struct {
	link  *link
	ctx   context.Context
	watch *watch

	// Guarded by link.mu.
	raw     driver.Rows // nil once closed
	columns []string
	stmt    *statement // to put away afterwards, if any
	keep    bool       // whether stmt goes to the cache
	cutOff  error      // what the reader is told once raw is closed
}

func (l *link) openRows(ctx context.Context, raw driver.Rows, stmt *statement, keep bool) *rows {
	l.rows = &rows{link: l, ctx: ctx, watch: l.watch(ctx), raw: raw, columns: raw.Columns(), stmt: stmt, keep: keep}
	return l.rows
}

// closeRows closes any open rows behind their reader's back.
func (l *link) closeRows(reason error) {
	if l.rows != nil {
		_ = l.rows.close(reason)
	}
}

func (r *rows) Close() error {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	return r.close(io.EOF)
}

func (r *rows) close(reason error) error {
	if r.raw == nil {
		return nil
	}
	defer r.watch.stop()
	raw := r.raw
	r.link.rows, r.raw, r.cutOff = nil, nil, reason
	return r.link.run(r.ctx, func() error {
		err := raw.Close()
		if r.stmt != nil {
			r.link.putAway(r.stmt, r.keep && err == nil)
		}
		return err
	})
}

func (r *rows) Columns() []string {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	return r.columns
}

func (r *rows) Next(dest []driver.Value) error {
	return r.advance(func() error { return r.raw.Next(dest) })
}

func (r *rows) NextResultSet() error {
	return r.advance(func() error {
		sets, ok := r.raw.(driver.RowsNextResultSet)
		if !ok {
			return io.EOF
		}
		if err := sets.NextResultSet(); err != nil {
			return err
		}
		r.columns = r.raw.Columns()
		return nil
	})
}

func (r *rows) advance(step func() error) error {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	if r.raw == nil {
		return r.cutOff
	}
	err := step()
	if err == nil || err == io.EOF { //nolint:errorlint // as in database/sql, only a bare io.EOF is the end of the rows
		return err
	}
	r.keep = false
	return r.link.learn(r.ctx, err)
}

// ask calls f if the driver's rows are open and implement the optional interface T.
func ask[T any](r *rows, f func(T)) {
	r.link.mu.Lock()
	defer r.link.mu.Unlock()
	if raw, ok := r.raw.(T); ok {
		f(raw)
	}
}

func (r *rows) HasNextResultSet() (has bool) {
	ask(r, func(raw driver.RowsNextResultSet) { has = raw.HasNextResultSet() })
	return has
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	t := reflect.TypeFor[any]()
	ask(r, func(raw driver.RowsColumnTypeScanType) { t = raw.ColumnTypeScanType(i) })
	return t
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) (name string) {
	ask(r, func(raw driver.RowsColumnTypeDatabaseTypeName) { name = raw.ColumnTypeDatabaseTypeName(i) })
	return name
}

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	ask(r, func(raw driver.RowsColumnTypeLength) { length, ok = raw.ColumnTypeLength(i) })
	return length, ok
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	ask(r, func(raw driver.RowsColumnTypeNullable) { nullable, ok = raw.ColumnTypeNullable(i) })
	return nullable, ok
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	ask(r, func(raw driver.RowsColumnTypePrecisionScale) { precision, scale, ok = raw.ColumnTypePrecisionScale(i) })
	return precision, scale, ok
}
