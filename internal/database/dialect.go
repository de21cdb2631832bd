package database

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

const (
	applicationName = "integrationserver"

	// networkGrace is how long after the database's own time-out its reply is
	// still awaited.
	networkGrace = 2 * time.Second
)

// A dialect is all that differs between the products.
type dialect interface {
	connecting
	writing
	converting
	judging
	calling
}

type connecting interface {
	// connect opens a connection, giving up when ctx ends.
	connect(ctx context.Context) (*link, error)
	// greet sets a new connection's limits and learns what is behind it.
	greet(ctx context.Context, c *pool.Conn) (*backend, error)
}

type writing interface {
	quote(name identifier) string
	concat(a, b string) string
	// onConflict is the clause for Ignore or Update. The names are quoted, and
	// overwrite lists the columns that Update changes.
	onConflict(action Conflict, key, overwrite []string) string
}

type converting interface {
	// fraction is what to bind for a decimal number that no int64 can hold.
	fraction(digits string) any
	// timestamp is what to bind for a time in UTC.
	timestamp(t time.Time) any
	// decode makes a message value of a driver's value, which is not nil.
	decode(columnType string, value any) any
	// moment is the kind of Moment in a column, or 0.
	moment(columnType string) MomentKind
	// typed is what to bind for a Moment or a Number that is written as text, and
	// the type to cast that to, if any.
	typed(value any, text string) (arg any, cast string)
}

type judging interface {
	// classify judges an error by its code. It reports false if there is none.
	classify(err error) (verdict, bool)
	// code is zero for an error that is not the database's.
	code(err error) errorCode
	// review looks again at a verdict on a user's statement, where the code
	// alone does not settle it. The connection still works.
	review(ctx context.Context, s *Session, r request, v verdict) verdict
	// transaction asks what is left of a transaction after an error.
	transaction(ctx context.Context, c *pool.Conn) (transactionState, error)
}

type calling interface {
	// call runs a routine. The session is in a transaction.
	call(ctx context.Context, c *routineCall) (Outcome, error)
	// callVerb is what goes before the name and arguments of ODBC's {call}.
	callVerb(ctx context.Context, s *Session, name routineName, o Options) (string, error)
}

// A sessionEnder is a dialect whose sessions can outlive their connections.
type sessionEnder interface {
	end(ctx context.Context, via *pool.Conn, session *backend) (gone bool, err error)
	// endAll is end for all sessions that carry an owner's name.
	endAll(ctx context.Context, via *pool.Conn, owner string) (gone bool, err error)
}

// An inspector is a dialect with tables that do not share the fate of a transaction. See Guard.
type inspector interface {
	// inspect returns the cause and the remedy if the catalogue shows that a target leads to one.
	inspect(ctx context.Context, s *Session, targets []target) (string, error)
	// audit asks whether the open transaction has written one.
	audit(ctx context.Context, s *Session) (finding, error)
}

func newDialect(a address, cfg Config) (dialect, error) {
	switch a.product {
	case PostgreSQL:
		return newPostgres(a, cfg)
	case MySQL:
		return newMySQL(a, cfg)
	default:
		return newSQLite(a, cfg)
	}
}

// A backend is the database's end of one connection. It stays with the
// connection from one borrower to the next.
type backend struct {
	identity any // what a sessionEnder needs; nil if the session cannot be ended

	beginRead, beginWrite string
	deadline              time.Duration // the client's limit on each call
	maxBytes              int           // of the values in one statement
	pooler                bool          // only a transaction keeps to one server session
	noReturning           bool
	unlimitedWrites       bool // the database itself times out only queries

	// xid, if set, names the session's XA transactions. They are for flows that call procedures, which could
	// otherwise commit the claims of messages that have not run yet.
	xid                string
	mayOutlastRollback bool // some tables keep what a transaction wrote
	// unsafe is why, by the URL's own choice, a commit is not permanent. risk is the remedy where the server's
	// settings are the cause.
	unsafe, risk string

	schema       string // MySQL's current database
	reloadRights string // a statement, where a session does not see all grants without one
	denials      uint64 // the source's count when it last ran

	plans map[*Insert]*insertPlan
	args  []any // reused by each statement
}
