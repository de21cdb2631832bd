package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// ErrTooManyRows is wrapped by the error of a query that passes its row limit.
var ErrTooManyRows = errors.New("the query returned too many rows")

var errUndeclaredWrite = errors.New("the flow is taken only to read this data source, but the statement writes, " +
	"perhaps through a view or a function; use an sql node with writes: true, " +
	"or declare the write in your own node type")

// IsDuplicate reports whether err is a unique or exclusion violation.
func IsDuplicate(err error) bool { return tagOf(err) == tagDuplicate }

// IsMissingTable reports whether err says that a table does not exist.
func IsMissingTable(err error) bool { return tagOf(err) == tagMissingTable }

// ErrorCode returns the SQLSTATE of an error from the session, and the database's
// own number for it, or 0. Where the database gave no state, it is the nearest of ODBC's.
func (s *Session) ErrorCode(err error) (state string, native int) {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.state, 0
	}
	switch c, kind := s.source.dialect.code(err), failure.KindOf(err); {
	case c.state != "":
		return c.state, c.native
	case kind == failure.Timeout:
		return "HYT00", 0
	case (kind == failure.Transient || kind == failure.Doubtful) && s.conn == nil:
		return "08S01", 0
	}
	return "HY000", 0
}

// ErrorCode is that of a Session for any error. The state is empty unless this kind of database raised it.
func (s *Source) ErrorCode(err error) (state string, native int) {
	c := s.dialect.code(err)
	return c.state, c.native
}

// An errorCode is what a database says of an error.
type errorCode struct {
	state   string
	native  int
	ofText  bool // the statement's text can be its only cause
	ofTypes bool // so can the type of a value
}

// A refusal is an error of ours, with the SQLSTATE that a driver would give it.
type refusal struct {
	error
	state string
}

func (r refusal) Unwrap() error { return r.error }

// refuseText is the error for a statement or a name that cannot be used.
func (s *Session) refuseText(o Options, state string, err error) error {
	if o.Dynamic {
		return s.source.mark(failure.Own, refusal{err, state})
	}
	return s.source.mark(failure.Environment, refusal{err, state})
}

// A verdict is what an error means.
type verdict struct {
	kind failure.Kind
	fate fate
	tag  tag
}

// A fate is what must become of a connection after an error.
type fate int

const (
	keep    fate = iota
	abandon      // it is lost, and its session may live on
	replace      // it works but is out of date, and so are the pool's others
)

// A tag singles out errors that need more than their kind.
type tag int

const (
	tagNone tag = iota
	tagDuplicate
	tagMissingTable
	tagLogin
	tagReadOnly
	tagSealed   // a procedure has tried to end a transaction that it cannot
	tagDenied   // a right is missing: see Session.reloadRights
	tagDoubtful // the code does not settle the kind: see judging.review
)

type taggedError struct {
	error
	tag tag
}

func (e taggedError) Unwrap() error { return e.error }

func tagOf(err error) tag {
	tagged, _ := errors.AsType[taggedError](err)
	return tagged.tag
}

// A valueError is a value that could not be bound or read. It says nothing
// about the connection.
type valueError struct{ error }

func (e valueError) Unwrap() error { return e.error }

// lostSession is doubtful, since a value can crash a session or draw an answer that the driver cannot read.
var lostSession = verdict{kind: failure.Doubtful, fate: abandon}

// kindOfClass judges an unlisted error by the class of its SQLSTATE. Where that points to the environment,
// the engine may yet find that one message is the cause.
func kindOfClass(state string) verdict {
	switch state[:min(2, len(state))] {
	case "02", "21", "22", "23", "27", "44", "45", "54", "P0":
		return verdict{kind: failure.Own}
	case "08":
		return lostSession
	case "40":
		return verdict{kind: failure.Doubtful}
	}
	return verdict{kind: failure.Environment}
}

// failed judges the error of a call, deals with the connection and the
// transaction accordingly, and returns the error to report. The call ran under
// bounded, which is ctx with the client's deadline.
func (s *Session) failed(ctx, bounded context.Context, r request, err error) error {
	v, err := s.judge(ctx, bounded, r, err)
	switch {
	case v.tag == tagReadOnly && s.readOnly: // the database is no demoted primary
		v.fate, err = keep, fmt.Errorf("%w: %w", errUndeclaredWrite, err)
	case v.tag == tagSealed && r.user:
		err = fmt.Errorf("a procedure may not commit or roll back the transaction that calls it, "+
			"or messages could be lost; take that out of it: %w", err)
	}
	if v.fate == keep {
		v = s.aftermath(ctx, r, v, err)
	}
	if v.kind == failure.Environment && v.fate == keep {
		if c := s.source.dialect.code(err); r.dynamic && c.ofText || r.cast && c.ofTypes {
			v.kind = failure.Own
		}
	}
	if v.tag == tagDenied {
		s.source.denials.Add(1)
	}
	err = s.source.mark(v.kind, taggedError{err, v.tag})
	switch v.fate {
	case keep:
		if s.state == txFailed || s.state == txEnded {
			s.cause = err
		}
	case abandon:
		s.lose(err, s.backend.identity != nil)
	case replace:
		s.source.pool.Refresh()
		s.lose(err, false)
	}
	return err
}

func (s *Session) judge(ctx, bounded context.Context, r request, err error) (verdict, error) {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return verdict{kind: failure.Shutdown, fate: abandon}, ctx.Err()
	case ctx.Err() != nil:
		return verdict{kind: failure.Transient, fate: abandon}, ctx.Err()
	case bounded.Err() != nil && s.source.Product() == SQLite:
		// With no server, the client's deadline is the statement time-out.
		return verdict{kind: failure.Timeout, fate: abandon}, fmt.Errorf("statement interrupted after %v", s.backend.deadline)
	case bounded.Err() != nil && s.backend.unlimitedWrites && r.user && s.InTransaction():
		// Otherwise a message that is always too slow would be tried for ever. Outside a
		// transaction the write may yet be committed, so its message must not be blamed.
		return verdict{kind: failure.Timeout, fate: abandon}, fmt.Errorf("statement timed out: no answer from the database within %v", s.backend.deadline)
	case bounded.Err() != nil:
		return lostSession, fmt.Errorf("no answer from the database within %v", s.backend.deadline)
	}
	if v, ok := s.source.dialect.classify(err); ok {
		return v, err
	}
	if errors.As(err, new(valueError)) {
		return verdict{kind: failure.Own}, err
	}
	return lostSession, fmt.Errorf("connection lost: %w", err)
}

// aftermath asks a connection that survived an error what the error did.
func (s *Session) aftermath(ctx context.Context, r request, v verdict, err error) verdict {
	ctx, cancel := context.WithTimeout(ctx, s.backend.deadline)
	defer cancel()
	if v.tag == tagDoubtful && r.user {
		if v = s.source.dialect.review(ctx, s, r, v); v.fate != keep {
			return v
		}
	}
	if s.state == txNone || s.state == txEnded || errors.As(err, new(valueError)) {
		return v
	}
	state, err := s.source.dialect.transaction(ctx, s.conn)
	if err != nil {
		return lostSession
	}
	s.state = state
	return v
}

// unmarked returns the database's own error from one that failed has reported,
// or nil.
func unmarked(err error) error {
	if tagged, ok := errors.AsType[taggedError](err); ok {
		return tagged
	}
	return nil
}
