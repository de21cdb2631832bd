package pool_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

var (
	errRefused = errors.New("connection refused")
	errSyntax  = errors.New("syntax error")
)

type sqlState string

func (s sqlState) Error() string    { return string(s) }
func (s sqlState) SQLState() string { return string(s) }

// linger is how long a session outlives its socket, as a PostgreSQL backend does.
const linger = 20 * time.Millisecond

// fakeDB is a driver.Connector that also plays the database, and counts sessions on the database's side.
// Like a real network driver, it ignores contexts once a connection has gone silent.
type fakeDB struct {
	mu sync.Mutex

	connectTime time.Duration
	refuse      bool
	hangLogin   chan struct{} // if set, Connect waits for it and ignores its context
	unkillable  bool          // End does nothing

	conns          []*fakeConn // by id
	attempts       []time.Time
	connecting     int
	peakConnecting int
	peak           int    // sessions, counted from the start of a connect
	onConnect      func() // runs under mu, as a connect starts
	ends           int
}

// locked runs f under the lock that guards the database and all its connections.
func (db *fakeDB) locked(f func()) {
	db.mu.Lock()
	defer db.mu.Unlock()
	f()
}

func read[T any](db *fakeDB, field *T) (value T) {
	db.locked(func() { value = *field })
	return value
}

func set[T any](db *fakeDB, field *T, value T) { db.locked(func() { *field = value }) }

func (db *fakeDB) Driver() driver.Driver { return nil }

func (db *fakeDB) Connect(ctx context.Context) (driver.Conn, error) {
	db.mu.Lock()
	db.attempts = append(db.attempts, time.Now())
	db.connecting++
	db.peakConnecting = max(db.peakConnecting, db.connecting)
	db.peak = max(db.peak, db.countSessions())
	if db.onConnect != nil {
		db.onConnect()
	}
	delay, hang := db.connectTime, db.hangLogin
	db.mu.Unlock()

	var err error
	if hang != nil {
		<-hang
	} else {
		err = sleep(ctx, delay)
	}

	db.mu.Lock()
	defer db.mu.Unlock()
	db.connecting--
	if db.refuse {
		err = errRefused
	}
	if err != nil {
		return nil, err
	}
	c := &fakeConn{db: db, id: len(db.conns), socket: make(chan struct{})}
	db.conns = append(db.conns, c)
	return c, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (db *fakeDB) countSessions() int {
	n := db.connecting
	for _, c := range db.conns {
		if c.hasSession() {
			n++
		}
	}
	return n
}

func (db *fakeDB) sessions() (n int) {
	db.locked(func() { n = db.countSessions() })
	return n
}

func (db *fakeDB) conn(id int) *fakeConn { return read(db, &db.conns)[id] }

// each changes every connection made so far.
func (db *fakeDB) each(f func(*fakeConn)) {
	db.locked(func() {
		for _, c := range db.conns {
			f(c)
		}
	})
}

func (db *fakeDB) hooks() pool.Hooks {
	return pool.Hooks{
		Opened: func(_ context.Context, c *pool.Conn) (session any, err error) {
			err = c.Raw(func(raw driver.Conn) error {
				session = raw
				return nil
			})
			return session, err
		},
		Sever: func(raw driver.Conn) { raw.(*fakeConn).hangUp() },
		End: func(ctx context.Context, via *pool.Conn, session any) (gone bool, err error) {
			if _, err := via.ExecContext(ctx, "kill"); err != nil {
				return false, err
			}
			db.locked(func() {
				c := session.(*fakeConn)
				db.ends++
				c.killed = c.killed || !db.unkillable
				gone = !c.hasSession()
			})
			return gone, nil
		},
	}
}

// fake returns the driver's side of a borrowed connection.
func fake(c *pool.Conn) *fakeConn { return c.Session().(*fakeConn) }

type fakeConn struct {
	db     *fakeDB
	id     int
	socket chan struct{} // closed when the client hangs up

	silent     bool // nothing gets through, not even a hang-up
	killed     bool // the database has ended the session
	invalid    bool
	hungUp     time.Time
	closes     int
	statements int // prepared and not closed
	log        []string
}

func (c *fakeConn) hasSession() bool {
	return !c.killed && (c.hungUp.IsZero() || c.silent || time.Since(c.hungUp) < linger)
}

func (c *fakeConn) hangUp() {
	c.db.locked(func() {
		if c.hungUp.IsZero() {
			c.hungUp = time.Now()
			close(c.socket)
		}
	})
}

func (c *fakeConn) silence()        { set(c.db, &c.silent, true) }
func (c *fakeConn) closed() bool    { return read(c.db, &c.closes) > 0 }
func (c *fakeConn) calls() []string { return slices.Clone(read(c.db, &c.log)) }

func (c *fakeConn) count(call string) int {
	return len(slices.DeleteFunc(c.calls(), func(s string) bool { return s != call }))
}

// roundTrip logs a call and answers it.
func (c *fakeConn) roundTrip(call string) error {
	var silent, dead bool
	c.db.locked(func() {
		c.log = append(c.log, call)
		silent, dead = c.silent, c.killed || !c.hungUp.IsZero()
	})
	switch {
	case silent:
		<-c.socket
		return io.ErrClosedPipe
	case dead:
		return driver.ErrBadConn
	case call == "nonsense":
		return errSyntax
	case call == "duplicate":
		return sqlState("23505")
	}
	return nil
}

func (c *fakeConn) Close() error {
	_ = c.roundTrip("close")
	c.hangUp()
	c.db.locked(func() { c.closes++ })
	return nil
}

func (c *fakeConn) IsValid() bool                       { return !read(c.db, &c.invalid) }
func (c *fakeConn) Ping(context.Context) error          { return c.roundTrip("ping") }
func (c *fakeConn) Commit() error                       { return c.roundTrip("commit") }
func (c *fakeConn) Rollback() error                     { return c.roundTrip("rollback") }
func (c *fakeConn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (c *fakeConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (c *fakeConn) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) {
	return c, c.roundTrip("begin")
}

// ExecContext behaves like the MySQL driver: it leaves arguments to a prepared statement, and cancels by hanging up.
func (c *fakeConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) > 0 {
		return nil, driver.ErrSkip
	}
	if query == "slow" {
		<-ctx.Done()
		c.db.locked(func() { c.silent, c.invalid = true, true })
		return nil, ctx.Err()
	}
	return driver.RowsAffected(1), c.roundTrip(query)
}

func (c *fakeConn) QueryContext(_ context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	return &fakeRows{conn: c, left: 3, more: query == "two results"}, c.roundTrip(query)
}

func (c *fakeConn) PrepareContext(_ context.Context, query string) (driver.Stmt, error) {
	if err := c.roundTrip("prepare"); err != nil {
		return nil, err
	}
	c.db.locked(func() { c.statements++ })
	return &fakeStmt{conn: c, query: query}, nil
}

type fakeStmt struct {
	driver.Stmt
	conn  *fakeConn
	query string
}

func (s *fakeStmt) NumInput() int { return 1 }

func (s *fakeStmt) Close() error {
	s.conn.db.locked(func() { s.conn.statements-- })
	return nil
}

func (s *fakeStmt) ExecContext(ctx context.Context, _ []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, nil)
}

func (s *fakeStmt) QueryContext(ctx context.Context, _ []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, nil)
}

type fakeRows struct {
	conn *fakeConn
	left int64
	more bool
}

func (r *fakeRows) HasNextResultSet() bool { return r.more }

func (r *fakeRows) NextResultSet() error {
	if !r.more {
		return io.EOF
	}
	r.left, r.more = 2, false
	return nil
}

func (r *fakeRows) Columns() []string { return []string{"n"} }
func (r *fakeRows) Close() error      { return r.conn.roundTrip("close rows") }

func (r *fakeRows) Next(dest []driver.Value) error {
	if r.left == 0 {
		return io.EOF
	}
	dest[0] = r.left
	r.left--
	return r.conn.roundTrip("next")
}
