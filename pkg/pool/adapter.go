package pool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/jmoiron/sqlx"
)

// An adapter presents a link to database/sql as a driver, because only database/sql can convert arguments and make
// sql.Rows. It gives database/sql no say over the connection: "connecting" yields the same link again, and closing does
// nothing. So when database/sql retries after driver.ErrBadConn, it meets a link that is marked broken and sends nothing.
type adapter struct {
	link *link
	err  error // instead of a link
}

// cacheKey marks the context of a statement that should come from the connection's cache.
type cacheKey struct{}

func (a adapter) Connect(context.Context) (driver.Conn, error) { return a.Open("") }
func (a adapter) Driver() driver.Driver                        { return a }
func (adapter) Close() error                                   { return nil }
func (adapter) Prepare(string) (driver.Stmt, error)            { return nil, errors.ErrUnsupported }
func (adapter) Begin() (driver.Tx, error)                      { return nil, errors.ErrUnsupported }

func (a adapter) Open(string) (driver.Conn, error) {
	if a.err != nil {
		return nil, a.err
	}
	return a, nil
}

func (a adapter) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := a.link.raw.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

func (a adapter) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	var result driver.Result
	err := a.link.call(ctx, func() (err error) {
		result, err = a.link.exec(ctx, query, args, ctx.Value(cacheKey{}) != nil)
		return err
	})
	return result, err
}

func (a adapter) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	var r *rows
	err := a.link.call(ctx, func() (err error) {
		r, err = a.link.query(ctx, query, args, ctx.Value(cacheKey{}) != nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// failedRow returns a row that holds err. sqlx has no way to make one but by a query that fails.
func failedRow(ctx context.Context, err error) *sqlx.Row {
	db := sqlx.NewDb(sql.OpenDB(adapter{err: err}), "")
	defer db.Close()
	return db.QueryRowxContext(context.WithoutCancel(ctx), "")
}
