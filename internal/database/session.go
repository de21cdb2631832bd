package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

// A Session is a borrowed connection, for one goroutine at a time.
//
// A session that loses its connection gives it up at once, and from then on
// every call fails but Rollback, Release and Close.
type Session struct {
	// Memory, if set, is charged for the rows that statements return.
	Memory *memory.Account
	// Journal, if set, records what statements return, or answers in their place.
	Journal *Journal

	source  *Source
	conn    *pool.Conn // nil once lost or given back
	backend *backend   // belongs to the connection: not to be changed once conn is nil

	state      transactionState
	cause      error // what spoiled the transaction
	savepoints []int
	hasTurn    bool // at the source's writer turnstile

	// These describe the open transaction.
	readOnly bool
	sealed   bool // no procedure can end it
	guard    *Guard
	auditDue bool // before it commits, however recent the last audit is
}

// A request is one statement on its way to the driver.
type request struct {
	text string
	args []any
	user bool // a flow's statement: worth preparing, and its errors worth a review

	dynamic bool // a message chose its text, so it is not kept prepared
	cast    bool // its text names the types of a message's values
}

// Exec runs a statement with the values of its Params, and returns the number
// of rows that it inserted, deleted or matched for an update.
func (s *Session) Exec(ctx context.Context, st *Statement, args []any) (matched int64, err error) {
	if s.Journal != nil {
		return journaled(s, st.Writes(), plainForm[int64](), func() (int64, error) { return s.Exec(ctx, st, args) })
	}
	err = s.statement(ctx, st, args, func(r request) error {
		result, err := s.exec(ctx, r)
		if err == nil && st.forms[s.source.Product()].changesRows {
			matched, _ = result.RowsAffected() // no driver fails here after such a statement
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return matched, nil
}

// Query runs a statement with the values of its Params, and returns its rows,
// each a *message.Object. More than maxRows is an error that wraps
// [ErrTooManyRows].
func (s *Session) Query(ctx context.Context, st *Statement, args []any, maxRows int) (rows []any, err error) {
	if s.Journal != nil {
		return journaled(s, st.Writes(), plainForm[[]any](), func() ([]any, error) { return s.Query(ctx, st, args, maxRows) })
	}
	err = s.statement(ctx, st, args, func(r request) (err error) {
		rows, err = s.query(ctx, r, nil, maxRows)
		return err
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// statement binds args and calls run with the result.
func (s *Session) statement(ctx context.Context, st *Statement, args []any, run func(request) error) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	f := st.forms[s.source.Product()]
	if err := s.wouldCommit(f.traits); err != nil {
		return s.source.mark(failure.Environment, err)
	}
	if err := s.checkTargets(ctx, f.targets); err != nil {
		return err
	}
	r, err := s.bindStatement(st, args)
	defer s.clearArgs()
	if err != nil {
		return err
	}
	return s.perform(ctx, !f.query, false, func() error {
		if err := run(r); err != nil {
			return err
		}
		return s.afterStatement(ctx, f.verb)
	})
}

// wouldCommit refuses a statement before which the database ends the transaction.
func (s *Session) wouldCommit(t traits) error {
	if s.source.Product() == MySQL && t.definesSchema && s.InTransaction() {
		return fmt.Errorf("%s cannot run in a transaction on MySQL, which would commit it", t.verb)
	}
	return nil
}

// afterStatement fails if the statement was a call that ended the transaction.
func (s *Session) afterStatement(ctx context.Context, verb string) error {
	if s.source.Product() == MySQL && verb == "CALL" && s.InTransaction() && !s.sealed {
		return s.confirmTransaction(ctx)
	}
	return nil
}

// perform runs work with what it needs around it: the writer's turn, and a
// transaction if it takes several statements or passes through a pooler.
func (s *Session) perform(ctx context.Context, writes, several bool, work func() error) error {
	if !s.InTransaction() && (several || s.backend.pooler) {
		if err := s.Begin(ctx, true); err != nil {
			return err
		}
		if err := work(); err != nil {
			s.cleanUp(ctx)
			return err
		}
		return s.Commit(ctx)
	}
	if writes && s.readOnly && s.source.Product() == SQLite { // which has no read-only transactions
		return s.source.mark(failure.Environment, errUndeclaredWrite)
	}
	if writes {
		if err := s.takeTurn(ctx); err != nil {
			return err
		}
		if !s.InTransaction() {
			defer s.endTurn()
		}
	}
	return work()
}

// call makes one call to the driver under the client's deadline.
func (s *Session) call(ctx context.Context, r request, do func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, s.backend.deadline)
	defer cancel()
	if err := do(bounded); err != nil {
		return s.failed(ctx, bounded, r, err)
	}
	return nil
}

// prepares reports whether r should use the connection's statement cache. pq
// names its statements 1, 2, 3..., so behind a pooler a name could stand for
// another client's statement.
func (s *Session) prepares(r request) bool { return r.user && !r.dynamic && !s.backend.pooler }

func (s *Session) exec(ctx context.Context, r request) (result sql.Result, err error) {
	err = s.call(ctx, r, func(ctx context.Context) (err error) {
		if s.prepares(r) {
			result, err = s.conn.ExecPrepared(ctx, r.text, r.args...)
		} else {
			result, err = s.conn.ExecContext(ctx, r.text, r.args...)
		}
		return err
	})
	return result, err
}

// command runs SQL that has no values and no result.
func (s *Session) command(ctx context.Context, text string) error {
	_, err := s.exec(ctx, request{text: text})
	return err
}

// check returns why the session cannot run a statement, if there is a reason.
func (s *Session) check(ctx context.Context) error {
	if s.state == txFailed {
		return s.spoiled()
	}
	if err := s.checkAlive(ctx); err != nil {
		return err
	}
	return s.reloadRights(ctx)
}

// reloadRights lets a session see grants made since the source was last denied
// something. MySQL reads the rights on a database only when a session enters it,
// so a flow would otherwise stay paused for as long as its connections last.
func (s *Session) reloadRights(ctx context.Context) error {
	denials := s.source.denials.Load()
	if denials == s.backend.denials || s.backend.reloadRights == "" || s.InTransaction() {
		return nil
	}
	if err := s.command(ctx, s.backend.reloadRights); err != nil {
		return err
	}
	s.backend.denials = denials
	return nil
}

// checkAlive is check for a call that can mend a failed transaction.
func (s *Session) checkAlive(ctx context.Context) error {
	switch {
	case s.state == txEnded:
		return s.spoiled()
	case s.conn == nil:
		return s.source.mark(failure.Transient, errors.New("the session has no connection any more"))
	case ctx.Err() != nil:
		return s.interrupted(ctx)
	}
	return nil
}

// interrupted is the error for a context that ended outside a driver's call.
func (s *Session) interrupted(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return s.source.mark(failure.Shutdown, ctx.Err())
	}
	return s.source.mark(failure.Transient, ctx.Err())
}

// takeTurn queues behind the source's other writers, where there can be only
// one. SQLite's own wait is a poll, in which a busy writer starves the rest.
func (s *Session) takeTurn(ctx context.Context) error {
	if s.source.writer == nil || s.hasTurn {
		return nil
	}
	patience := s.source.cfg.lockTimeout()
	switch err := s.source.writer.enter(ctx, patience); {
	case errors.Is(err, errTurnTimeout):
		return s.source.mark(failure.Transient, fmt.Errorf("other writers held the database for over %v", patience))
	case err != nil:
		return s.interrupted(ctx)
	}
	s.hasTurn = true
	return nil
}

func (s *Session) endTurn() {
	if s.hasTurn {
		s.hasTurn = false
		s.source.writer.leave()
	}
}

// Ping checks that the database answers.
func (s *Session) Ping(ctx context.Context) error {
	if err := s.checkAlive(ctx); err != nil {
		return err
	}
	return s.call(ctx, request{}, s.conn.PingContext)
}

// Keep says that the session is held on purpose, so that it is not reported as
// a leak.
func (s *Session) Keep() {
	if s.conn != nil {
		s.conn.Keep()
	}
}

// Usable reports whether the session is neither broken nor due for replacement.
func (s *Session) Usable() bool { return s.conn != nil && !s.conn.Stale() }

// Release rolls back any transaction and returns the connection to the pool.
// A second call does nothing.
func (s *Session) Release() { s.giveBack((*pool.Conn).Release) }

// Close is Release, but closes the connection.
func (s *Session) Close() { s.giveBack((*pool.Conn).Discard) }

func (s *Session) giveBack(how func(*pool.Conn)) {
	s.cleanUp(context.Background())
	if s.conn != nil {
		how(s.conn)
		s.conn = nil
	}
	s.endTurn()
}

// lose gives up the connection without waiting for Release, so that its locks
// and its place in the pool come free as soon as they can.
func (s *Session) lose(cause error, mayLiveOn bool) {
	if mayLiveOn {
		s.conn.Abandon()
	} else {
		s.conn.Discard()
	}
	s.conn = nil
	s.endTurn()
	if s.InTransaction() {
		s.state, s.cause = txEnded, cause
	}
}
