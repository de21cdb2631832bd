package pool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/jmoiron/sqlx"
)

// driverConn is what the pool requires of a driver's connection.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
}

// A link is one connection to the database. Every call to the driver passes through it,
// so it knows what is open on the connection and whether the connection can still be trusted.
type link struct {
	raw       driverConn
	db        *sqlx.DB // converts arguments and scans rows; see adapter
	session   any
	severHook func(driver.Conn)
	severed   atomic.Bool
	unhook    func() bool // from the context given to newLink

	// mu is held during each call to the driver, and guards what follows.
	// Even a lone borrower needs it, because database/sql closes cancelled rows from a goroutine of its own.
	mu          sync.Mutex
	broken      error // why the connection must not be used again
	interrupted bool  // a call's context ended while it ran, so the database may still be working on it
	tx          *transaction
	rows        *rows
	statements  statementCache
}

// newLink takes charge of raw, and severs it if ctx ends before it is closed.
func newLink(ctx context.Context, raw driverConn, driverName string, sever func(driver.Conn)) *link {
	l := &link{raw: raw, severHook: sever}
	l.db = sqlx.NewDb(sql.OpenDB(adapter{link: l}), driverName)
	l.unhook = context.AfterFunc(ctx, l.sever)
	return l
}

// call makes one call to the driver, within the deadline of ctx.
func (l *link) call(ctx context.Context, f func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.admit(ctx); err != nil {
		return err
	}
	defer l.watch(ctx).stop()
	return l.run(ctx, f)
}

// admit says why a call cannot start.
func (l *link) admit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.rows != nil {
		if l.rows.ctx.Err() == nil {
			return errRowsOpen
		}
		l.closeRows(l.rows.ctx.Err())
	}
	return l.fault()
}

// run calls f and learns from its result.
func (l *link) run(ctx context.Context, f func() error) error {
	returned := false
	defer func() {
		if !returned { // a panic
			l.broken = driver.ErrBadConn
		}
	}()
	err := f()
	returned = true
	return l.learn(ctx, err)
}

func (l *link) learn(ctx context.Context, err error) error {
	ended := ctx.Err()
	l.interrupted = l.interrupted || ended != nil
	switch {
	case err == nil:
	case l.severed.Load() && ended != nil:
		return fmt.Errorf("%w: %w", ended, errSevered)
	case l.severed.Load():
		return errSevered
	case errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone):
		l.broken = err
	}
	return err
}

// spoil marks the connection unusable because of err.
func (l *link) spoil(err error) {
	if l.broken == nil {
		l.broken = fmt.Errorf("%w: %s", driver.ErrBadConn, err.Error())
	}
}

func (l *link) fault() error {
	if l.severed.Load() {
		return errSevered
	}
	return l.broken
}

// sever closes the socket, if there is a way to. It may be called at any time, from any goroutine.
func (l *link) sever() {
	if l.severHook != nil && l.severed.CompareAndSwap(false, true) {
		l.severHook(l.raw)
	}
}

func (l *link) ping(ctx context.Context) error {
	return l.call(ctx, func() error { return l.raw.Ping(ctx) })
}

// reset undoes what a borrower left open, and judges the connection.
func (l *link) reset() fate {
	if l.mu.TryLock() {
		if l.rows == nil && l.tx == nil {
			defer l.mu.Unlock()
			return l.judge()
		}
		l.mu.Unlock()
	}

	var f fate
	if !l.tidy(func() { f = l.judge() }) {
		return abandon
	}
	return f
}

func (l *link) judge() fate {
	interrupted := l.interrupted
	l.interrupted = false
	validator, canValidate := l.raw.(driver.Validator)
	switch {
	case l.severed.Load():
		return abandon
	case l.broken == nil && (!canValidate || validator.IsValid()):
		return reuse
	case interrupted:
		return abandon // the MySQL driver, for one, cancels by hanging up while the statement runs on
	}
	return lost
}

// close closes the connection, and reports whether the database can be expected to notice.
func (l *link) close(f fate) (clean bool) {
	defer l.unhook()
	defer l.db.Close()
	if f == abandon {
		l.sever()
	}
	returned := l.tidy(func() {
		l.statements.close()
		_ = l.raw.Close()
		l.broken = driver.ErrBadConn
	})
	if !returned {
		l.sever()
	}
	return returned && f != abandon && !l.severed.Load()
}

// tidy closes open rows, rolls back, and calls then, all under the lock. It reports whether that finished in time.
func (l *link) tidy(then func()) bool {
	ctx, cancel := context.WithTimeout(context.Background(), choreTimeout)
	defer cancel()
	defer l.watch(ctx).stop()

	return inTime(ctx, background(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.closeRows(ErrReleased)
		if l.tx != nil {
			_ = l.undo(ctx)
		}
		then()
	}))
}
