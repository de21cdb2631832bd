package pool_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

// A call is one way to reach the database through a Conn.
type call struct {
	inTransaction bool
	do            func(context.Context, *pool.Conn) error
}

func everyCall() map[string]call {
	readAll := func(ctx context.Context, query func(context.Context, string, ...any) (*sqlx.Rows, error)) error {
		rows, err := query(ctx, "x", 1)
		if err != nil {
			return err
		}
		for rows.Next() {
			continue
		}
		return rows.Err()
	}
	failure := func(_ sql.Result, err error) error { return err }
	return map[string]call{
		"exec":           {do: func(ctx context.Context, c *pool.Conn) error { return failure(c.ExecContext(ctx, "x")) }},
		"exec prepared":  {do: func(ctx context.Context, c *pool.Conn) error { return failure(c.ExecPrepared(ctx, "x", 1)) }},
		"query":          {do: func(ctx context.Context, c *pool.Conn) error { return readAll(ctx, c.QueryxContext) }},
		"query prepared": {do: func(ctx context.Context, c *pool.Conn) error { return readAll(ctx, c.QueryPrepared) }},
		"get":            {do: func(ctx context.Context, c *pool.Conn) error { return sqlx.GetContext(ctx, c, new(int), "x") }},
		"ping":           {do: func(ctx context.Context, c *pool.Conn) error { return c.PingContext(ctx) }},
		"begin":          {do: func(ctx context.Context, c *pool.Conn) error { return c.Begin(ctx, nil) }},
		"commit":         {inTransaction: true, do: func(ctx context.Context, c *pool.Conn) error { return c.Commit(ctx) }},
		"rollback":       {inTransaction: true, do: func(ctx context.Context, c *pool.Conn) error { return c.Rollback(ctx) }},
	}
}

func forEveryCall(t *testing.T, test func(*testing.T, *rig, *pool.Conn, call)) {
	for name, call := range everyCall() {
		t.Run(name, func(t *testing.T) {
			simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
				c := r.borrow()
				if call.inTransaction {
					wantErr(t, c.Begin(t.Context(), nil), nil)
				}
				test(t, r, c, call)
			})
		})
	}
}

func TestNoCallOutlivesItsContext(t *testing.T) {
	forEveryCall(t, func(t *testing.T, r *rig, c *pool.Conn, call call) {
		fake(c).silence()
		start := time.Now()
		wantErr(t, call.do(within(t, time.Minute), c), context.DeadlineExceeded)
		want(t, "simulated time", time.Since(start), time.Minute+time.Second)
		c.Release()
		pass(time.Second)
		want(t, "killed", read(r.db, &fake(c).killed), true)
	})
}

func TestContextThatEndsAfterACallDoesNoHarm(t *testing.T) {
	forEveryCall(t, func(t *testing.T, r *rig, c *pool.Conn, call call) {
		wantErr(t, call.do(within(t, time.Second), c), nil)
		pass(time.Minute)
		wantErr(t, c.PingContext(t.Context()), nil)
		c.Release()
		want(t, "connection", fake(r.borrow()), fake(c))
	})
}

func TestBadConnectionIsNeitherRetriedNorReused(t *testing.T) {
	forEveryCall(t, func(t *testing.T, r *rig, c *pool.Conn, call call) {
		set(r.db, &fake(c).killed, true)
		before := len(fake(c).calls())
		wantErr(t, call.do(t.Context(), c), driver.ErrBadConn)
		wantErr(t, c.PingContext(t.Context()), driver.ErrBadConn)
		want(t, "round trips", len(fake(c).calls())-before, 1)
		c.Release()
		want(t, "next connection", fake(r.borrow()).id, 1)
	})
}

func TestReleasedHandleIsDead(t *testing.T) {
	forEveryCall(t, func(t *testing.T, r *rig, c *pool.Conn, call call) {
		c.Release()
		next := r.borrow()
		wantErr(t, next.Begin(t.Context(), nil), nil)
		wantErr(t, call.do(t.Context(), c), pool.ErrReleased)
		wantErr(t, c.Raw(nil), pool.ErrReleased)
		want(t, "in a transaction", c.InTransaction(), false)
		c.Release()
		c.Discard()
		c.Abandon()
		want(t, "active", r.Stats().Active, 1)
		wantErr(t, next.Commit(t.Context()), nil)
	})
}

// This one runs in real time: database/sql waits on a mutex meanwhile, which would stop a simulated clock.
func TestReadingRowsDoesNotOutliveItsContext(t *testing.T) {
	r := newRig(t, pool.Config{})
	c := r.borrow()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := c.QueryContext(ctx, "x")
	wantErr(t, err, nil)
	defer rows.Close()

	fake(c).silence()
	time.AfterFunc(10*time.Millisecond, cancel)
	want(t, "next", rows.Next(), false)
	wantErr(t, rows.Err(), context.Canceled)
	c.Release()
	want(t, "hung up", read(r.db, &fake(c).hungUp).IsZero(), false)
}

func TestConnectionThatFailsBetweenRowsIsNotReused(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		rows, err := c.QueryContext(t.Context(), "x")
		wantErr(t, err, nil)
		set(r.db, &fake(c).killed, true)
		want(t, "next", rows.Next(), false)
		wantErr(t, rows.Err(), driver.ErrBadConn)
		c.Release()
		want(t, "next connection", fake(r.borrow()).id, 1)
	})
}

func TestSeveralResultSets(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		rows, err := r.borrow().QueryContext(t.Context(), "two results")
		wantErr(t, err, nil)
		n := 0
		for more := true; more; more = rows.NextResultSet() {
			for rows.Next() {
				n++
			}
		}
		wantErr(t, rows.Err(), nil)
		want(t, "rows", n, 5)
	})
}

func TestPlaceholdersFollowTheDriverName(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		want(t, "rebound", c.Rebind("a = ?"), "a = $1")
		query, args, err := c.BindNamed("a = :a", map[string]any{"a": 7})
		wantErr(t, err, nil)
		want(t, "bound", fmt.Sprint(query, args), "a = $1[7]")
	})
}

func TestOpenWorkIsUndoneOnReturn(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		wantErr(t, c.Begin(t.Context(), nil), nil)
		rows, err := c.QueryContext(t.Context(), "select")
		wantErr(t, err, nil)
		_, err = c.ExecContext(t.Context(), "x")
		wantErrText(t, err, "still open")

		c.Release()
		want(t, "next", rows.Next(), false)
		wantErr(t, rows.Err(), pool.ErrReleased)
		want(t, "calls", strings.Join(fake(c).calls(), ", "), "begin, select, close rows, rollback")
		want(t, "connection", fake(r.borrow()), fake(c))
	})
}

func TestUndoingOnReturnIsBounded(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		wantErr(t, c.Begin(t.Context(), nil), nil)
		fake(c).silence()
		start := time.Now()
		c.Release()
		want(t, "simulated time", time.Since(start), 6*time.Second)
		pass(time.Second)
		want(t, "killed", read(r.db, &fake(c).killed), true)
	})
}

func TestTransactionRules(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		wantErr(t, c.Commit(t.Context()), sql.ErrTxDone)
		wantErr(t, c.Rollback(t.Context()), sql.ErrTxDone)

		ended, cancel := context.WithCancel(t.Context())
		wantErr(t, c.Begin(ended, nil), nil)
		cancel()
		pass(time.Minute)
		want(t, "in a transaction", c.InTransaction(), true)
		wantErrText(t, c.Begin(t.Context(), nil), "already open")
		wantErr(t, c.Commit(ended), context.Canceled)

		wantErr(t, c.Begin(t.Context(), nil), nil)
		wantErr(t, c.Rollback(ended), nil)
		pass(time.Minute)
		wantErr(t, c.PingContext(t.Context()), nil)
		want(t, "calls", strings.Join(fake(c).calls(), ", "), "begin, rollback, begin, rollback, ping")
	})
}

func TestStatementCache(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		for i := range 100 {
			for _, query := range []string{"common", fmt.Sprint("rare ", i)} {
				_, err := c.ExecPrepared(t.Context(), query, 1)
				wantErr(t, err, nil)
			}
		}
		want(t, "prepares", fake(c).count("prepare"), 101)
		want(t, "statements kept", read(r.db, &fake(c).statements), 64)

		_, err := c.ExecPrepared(t.Context(), "common")
		wantErrText(t, err, "takes 1 arguments, but got 0")
		for range 2 {
			_, err = c.ExecPrepared(t.Context(), "nonsense", 1)
			wantErr(t, err, errSyntax)
			_, err = c.ExecContext(t.Context(), "once", 1)
			wantErr(t, err, nil)
		}
		want(t, "prepares, with those that are not kept", fake(c).count("prepare"), 105)
		for range 2 {
			_, err = c.ExecPrepared(t.Context(), "duplicate", 1)
			wantErr(t, err, sqlState("23505"))
		}
		want(t, "prepares, with one that broke a constraint", fake(c).count("prepare"), 106)
		want(t, "statements kept", read(r.db, &fake(c).statements), 64)
	})
}

func TestPanicInRawSpoilsTheConnection(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		func() {
			defer func() { want[any](t, "panic", recover(), "oops") }()
			_ = c.Raw(func(driver.Conn) error { panic("oops") })
		}()
		c.Release()
		want(t, "next connection", fake(r.borrow()).id, 1)
	})
}
