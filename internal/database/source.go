// Package database runs SQL on PostgreSQL, MySQL, MariaDB and SQLite with one
// behaviour. Values go in and come out as message values, no call outlives its
// deadline, and every error carries a [failure.Kind], names its data source and
// holds no password.
package database

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

// Product is a family of databases that share a driver.
type Product string

// The products. MySQL includes MariaDB.
const (
	PostgreSQL Product = "postgres"
	MySQL      Product = "mysql"
	SQLite     Product = "sqlite"
)

const (
	defaultTimeout = 30 * time.Second
	// longestTimeout fits PostgreSQL's 32 bits of milliseconds.
	longestTimeout = 24 * 24 * time.Hour
)

// Config describes a data source.
type Config struct {
	Name string
	URL  string
	// Dir is where relative SQLite paths start.
	Dir string
	// Pool sizes the pool. Open sets its Name, FailFast, Hooks and Logger.
	Pool pool.Config
	// PerInstance says that the caller keeps a session for each flow instance,
	// so the source opens none ahead unless Pool asks for it.
	PerInstance bool
	// Disposable says that the database is thrown away after use, so its commits need not outlast a crash.
	Disposable bool
	// StatementTimeout bounds each statement, and two thirds of it bounds each
	// wait for a lock. The default is 30 seconds.
	StatementTimeout time.Duration
	// IdleTransactionTimeout is how long the database lets a transaction stand
	// idle before it ends the session. The default is 30 seconds.
	IdleTransactionTimeout time.Duration
	// Owner, if set, gives a name for each new session to carry, by which EndSessions finds it: up to 40 letters, digits,
	// dashes and underscores. While it returns an error, none is opened.
	Owner func() (string, error)
	// SetupScript is SQL that must succeed once before any session is lent.
	SetupScript string
	// SetupScriptName stands for the script in errors.
	SetupScriptName string
	Logger          zerolog.Logger

	loopback func(host string) bool // lets a test pass its own server off as another machine
}

// owner is "" if sessions carry no name.
func (c Config) owner() (string, error) {
	if c.Owner == nil {
		return "", nil
	}
	return c.Owner()
}

func (c Config) lockTimeout() time.Duration { return c.StatementTimeout * 2 / 3 }

// A Source is a database and the pool of connections to it. It is safe for
// concurrent use.
type Source struct {
	cfg     Config
	address address
	dialect dialect
	pool    *pool.Pool

	writer turnstile // nil where the database takes many writers at once

	denials atomic.Uint64 // counts the statements refused for want of a right
	risk    atomic.Value  // that of the latest backend

	script    []scriptStatement
	setupTurn turnstile
	setupDone atomic.Bool
}

// Open checks cfg and starts the pool. It does not wait for the database.
func Open(cfg Config) (*Source, error) {
	cfg.StatementTimeout = cmp.Or(cfg.StatementTimeout, defaultTimeout)
	cfg.IdleTransactionTimeout = cmp.Or(cfg.IdleTransactionTimeout, defaultTimeout)
	s := &Source{cfg: cfg, setupTurn: newTurnstile()}
	if err := s.open(); err != nil {
		return nil, s.mark(failure.Environment, err)
	}
	return s, nil
}

func (s *Source) open() (err error) {
	for _, d := range []time.Duration{s.cfg.StatementTimeout, s.cfg.IdleTransactionTimeout} {
		if d < 10*time.Millisecond || d > longestTimeout {
			return fmt.Errorf("a time-out of %v is not between 10ms and %v", d, longestTimeout)
		}
	}
	if s.address, err = parseURL(s.cfg.URL); err != nil {
		return err
	}
	if s.dialect, err = newDialect(s.address, s.cfg); err != nil {
		return err
	}
	if s.Product() == SQLite {
		s.writer = newTurnstile()
	}
	if s.script, err = splitScript(s.cfg.SetupScript, s.Product()); err != nil {
		return fmt.Errorf("%s: %w", s.scriptName(), err)
	}
	s.setupDone.Store(len(s.script) == 0)
	s.pool, err = pool.New(connector{s.dialect}, string(s.Product()), s.poolConfig())
	return err
}

func (s *Source) poolConfig() pool.Config {
	cfg := s.cfg.Pool
	cfg.Name, cfg.Logger, cfg.FailFast = s.cfg.Name, s.cfg.Logger, true
	cfg.Hooks = pool.Hooks{
		Opened: s.greet,
		Sever:  func(raw driver.Conn) { raw.(*link).sever() },
	}
	if ender, ok := s.dialect.(sessionEnder); ok {
		cfg.Hooks.End = func(ctx context.Context, via *pool.Conn, session any) (bool, error) {
			return ender.end(ctx, via, session.(*backend))
		}
	}
	return cfg
}

func (s *Source) greet(ctx context.Context, c *pool.Conn) (any, error) {
	b, err := s.dialect.greet(ctx, c)
	if err != nil {
		return nil, err
	}
	s.risk.Store(b.risk)
	return b, nil
}

// Risk says how the database's own settings can lose what it has committed, as the latest connection found them.
// It is empty if they cannot, and does no I/O.
func (s *Source) Risk() string {
	remedy, _ := s.risk.Load().(string)
	if remedy == "" {
		return ""
	}
	return fmt.Sprintf("data source %s confirms commits before they are on disk, so a crash there loses messages: %s",
		s.cfg.Name, remedy)
}

// Name returns the data source's name.
func (s *Source) Name() string { return s.cfg.Name }

// Product returns the kind of database behind the source.
func (s *Source) Product() Product { return s.address.product }

// Quote writes a name so that the database reads it exactly, whatever it holds.
func (s *Source) Quote(name string) string { return s.dialect.quote(identifier{name, true}) }

// Concat returns the SQL that joins two expressions as text.
func (s *Source) Concat(a, b string) string { return s.dialect.concat(a, b) }

// PerInstance reports whether flow instances should each keep a session.
func (s *Source) PerInstance() bool { return s.cfg.PerInstance }

// Pool returns the source's pool, for its statistics, reservations and size.
func (s *Source) Pool() *pool.Pool { return s.pool }

// Config returns the configuration with its time-outs filled in. The URL is as
// it was given: pass it through [Redact] before showing it.
func (s *Source) Config() Config { return s.cfg }

// Ready waits until the pool has its initial connections and the setup script
// has succeeded. If that takes no connection it tries one, unless the source is
// PerInstance.
func (s *Source) Ready(ctx context.Context) error {
	if err := s.pool.Ready(ctx); err != nil {
		return s.poolError(err)
	}
	if !s.setupDone.Load() {
		return s.setUp(ctx)
	}
	if stats := s.pool.Stats(); s.cfg.PerInstance || stats.Active+stats.Idle > 0 {
		return nil
	}
	session, err := s.borrow(ctx)
	if err == nil {
		session.Release()
	}
	return err
}

// Health returns nil, or why the database cannot be reached. It does no I/O.
func (s *Source) Health() error {
	stats := s.pool.Stats()
	if stats.LastConnectError == nil || stats.Active+stats.Idle > 0 {
		return nil
	}
	return s.connectError(stats.LastConnectError)
}

// Acquire borrows a session, first running the setup script if that has not
// yet succeeded. The caller must Release or Close the session.
func (s *Source) Acquire(ctx context.Context) (*Session, error) {
	if !s.setupDone.Load() {
		if err := s.setUp(ctx); err != nil {
			return nil, err
		}
	}
	return s.borrow(ctx)
}

func (s *Source) borrow(ctx context.Context) (*Session, error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, s.poolError(err)
	}
	return &Session{source: s, conn: conn, backend: conn.Session().(*backend)}, nil
}

// EndSessions ends the sessions that carry an owner's name, and reports whether the database lists none any more.
// They must belong to the same account.
func (s *Source) EndSessions(ctx context.Context, owner string) (gone bool, err error) {
	ender, ok := s.dialect.(sessionEnder)
	if !ok {
		return true, nil
	}
	via, err := s.pool.Acquire(ctx)
	if err != nil {
		return false, s.poolError(err)
	}
	defer via.Release()
	if gone, err = ender.endAll(ctx, via, owner); err != nil {
		return false, s.mark(failure.Environment, err)
	}
	return gone, nil
}

// Close closes the pool, waiting for borrowed sessions until ctx ends.
func (s *Source) Close(ctx context.Context) error {
	s.awaitAbandoned(ctx)
	if err := s.pool.Close(ctx); err != nil {
		return s.mark(failure.Shutdown, err)
	}
	return nil
}

// awaitAbandoned gives the pool a moment to end the sessions that a shutdown has
// cut short. That may take a new connection, which a closed pool will not open.
func (s *Source) awaitAbandoned(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, networkGrace)
	defer cancel()
	for stats := s.pool.Stats(); stats.Abandoned > 0 && stats.LastConnectError == nil; stats = s.pool.Stats() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// poolError gives a kind to the pool's failure to lend a connection.
func (s *Source) poolError(err error) error {
	if timeout, ok := errors.AsType[*pool.TimeoutError](err); ok {
		if timeout.LastConnectError != nil && timeout.Stats.Active+timeout.Stats.Idle == 0 {
			return s.connectError(timeout.LastConnectError)
		}
		return s.mark(failure.Overload, err)
	}
	if refused, ok := errors.AsType[*pool.ConnectError](err); ok {
		return s.connectError(refused.Unwrap())
	}
	if errors.Is(err, pool.ErrClosed) || errors.Is(err, context.Canceled) {
		return s.mark(failure.Shutdown, err)
	}
	return s.mark(failure.Overload, fmt.Errorf("waiting for a connection: %w", err))
}

func (s *Source) connectError(err error) error {
	v, _ := s.dialect.classify(err)
	kind := failure.Unreachable
	if v.kind == failure.Overload {
		kind = failure.Overload
	}
	if v.tag == tagLogin && strings.Contains(s.address.typedPassword, "%") {
		err = fmt.Errorf("%w (if the password holds a percent sign, write it as %%25)", err)
	}
	return s.mark(kind, fmt.Errorf("cannot connect: %w", err))
}

// mark gives err its kind and the source's name.
func (s *Source) mark(kind failure.Kind, err error) error {
	marked := failure.Errorf(kind, "data source %s: %w", s.cfg.Name, err)
	return failure.WithSummary("data source "+s.cfg.Name+summaryOf(kind, err), marked)
}
