package pool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
)

// A Conn is one borrower's handle on a connection, for one goroutine at a time. After Release, Discard or Abandon its
// calls return ErrReleased, so it can never touch the next borrower's work. It runs one statement at a time: close a
// query's rows before starting the next.
type Conn struct {
	pool     *Pool
	member   *member
	released atomic.Bool
	borrowed time.Time
	callers  [8]uintptr // of Acquire, for a leak warning
	hookFate *fate      // set in a hook's handle, whose connection stays with the pool

	// Guarded by pool.mu.
	kept     bool
	reported bool // as a possible leak
}

var _ sqlx.ExtContext = (*Conn)(nil)

// Release gives the connection back, after closing open rows and rolling back an open transaction. A connection that
// has broken is closed instead, and one that stopped answering is abandoned. A second release of any kind does nothing.
func (c *Conn) Release() { c.release(reuse) }

// Discard is Release for a connection that must not be used again: it is closed.
func (c *Conn) Discard() { c.release(discard) }

// Abandon closes a connection without waiting for the database. Its session may live on there,
// so it counts against the cap until Hooks.End says that it is gone.
func (c *Conn) Abandon() { c.release(abandon) }

func (c *Conn) release(f fate) {
	if c.released.Swap(true) {
		return
	}
	if f != abandon {
		f = max(f, c.member.reset())
	}
	if c.hookFate != nil {
		*c.hookFate = f
		return
	}
	c.pool.giveBack(c, f)
}

// runHook lets a hook use a connection that is not lent.
func (p *Pool) runHook(m *member, hook func(*Conn)) (f fate) {
	c := &Conn{pool: p, member: m, hookFate: &f}
	hook(c)
	c.Release()
	return f
}

// Keep says that the connection is held on purpose: it is no leak, and the pool should not count on its return.
func (c *Conn) Keep() {
	p := c.pool
	p.update(func(time.Time) {
		if p.lent[c.member] == c && !c.kept {
			c.kept = true
			p.kept++
		}
	})
}

// Stale reports whether a long-term holder should give the connection back: it has passed its lifetime, Refresh has
// retired it, more are borrowed than a lowered cap allows, or the pool is closing.
func (c *Conn) Stale() bool {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	return c.released.Load() || p.closed || len(p.lent) > p.maxSize || p.outdated(c.member, time.Now())
}

// Session returns what Hooks.Opened returned for this connection.
func (c *Conn) Session() any { return c.member.session }

// Begin starts a transaction, in which the Conn's statements then run. The context bounds only BEGIN itself.
func (c *Conn) Begin(ctx context.Context, opts *sql.TxOptions) error {
	if c.released.Load() {
		return ErrReleased
	}
	return c.member.begin(ctx, opts)
}

// Commit commits, or rolls back if ctx has already ended. Either way the transaction is over. If the connection fails
// meanwhile, the outcome is unknown. With no transaction open it returns sql.ErrTxDone.
func (c *Conn) Commit(ctx context.Context) error {
	if c.released.Load() {
		return ErrReleased
	}
	return c.member.commit(ctx)
}

// Rollback rolls back, even if ctx has already ended. With no transaction open it returns sql.ErrTxDone.
func (c *Conn) Rollback(ctx context.Context) error {
	if c.released.Load() {
		return ErrReleased
	}
	return c.member.rollback(ctx)
}

// InTransaction reports whether a transaction started by Begin is open.
func (c *Conn) InTransaction() bool { return !c.released.Load() && c.member.inTransaction() }

// ExecContext runs a statement that returns no rows. Like every call on a Conn, it is never retried.
func (c *Conn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if c.released.Load() {
		return nil, ErrReleased
	}
	return c.member.db.ExecContext(ctx, query, args...)
}

// QueryContext runs a query. The context also bounds reading and closing the rows.
func (c *Conn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if c.released.Load() {
		return nil, ErrReleased
	}
	return c.member.db.QueryContext(ctx, query, args...)
}

// QueryxContext is QueryContext with sqlx's rows.
func (c *Conn) QueryxContext(ctx context.Context, query string, args ...any) (*sqlx.Rows, error) {
	if c.released.Load() {
		return nil, ErrReleased
	}
	return c.member.db.QueryxContext(ctx, query, args...)
}

// QueryRowxContext runs a query for one row. Any error is returned when the row is scanned.
func (c *Conn) QueryRowxContext(ctx context.Context, query string, args ...any) *sqlx.Row {
	if c.released.Load() {
		return failedRow(ctx, ErrReleased)
	}
	return c.member.db.QueryRowxContext(ctx, query, args...)
}

// ExecPrepared is ExecContext with a prepared statement. Each connection keeps the 64 it used last.
func (c *Conn) ExecPrepared(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return c.ExecContext(context.WithValue(ctx, cacheKey{}, true), query, args...)
}

// QueryPrepared is QueryxContext with a prepared statement, kept as by ExecPrepared.
func (c *Conn) QueryPrepared(ctx context.Context, query string, args ...any) (*sqlx.Rows, error) {
	return c.QueryxContext(context.WithValue(ctx, cacheKey{}, true), query, args...)
}

// PingContext checks that the database answers.
func (c *Conn) PingContext(ctx context.Context) error {
	if c.released.Load() {
		return ErrReleased
	}
	return c.member.ping(ctx)
}

// Raw calls f with the driver's own connection. f must not keep it, nor call methods of c.
// If f returns driver.ErrBadConn, or panics, the connection is not used again.
func (c *Conn) Raw(f func(driver.Conn) error) error {
	if c.released.Load() {
		return ErrReleased
	}
	return c.member.call(context.Background(), func() error { return f(c.member.raw) })
}

// DriverName returns the name given to New.
func (c *Conn) DriverName() string { return c.pool.driverName }

// Rebind rewrites a query's ? placeholders in the driver's style.
func (c *Conn) Rebind(query string) string { return c.member.db.Rebind(query) }

// BindNamed rewrites a query's :name placeholders in the driver's style, and takes their values from a struct or a map.
func (c *Conn) BindNamed(query string, arg any) (string, []any, error) {
	return c.member.db.BindNamed(query, arg)
}
