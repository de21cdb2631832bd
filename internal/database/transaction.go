package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Transactions are plain statements here. The drivers' own Begin and Commit do
// not watch a context, and pq's overrides a database's read-only default.

type transactionState int

const (
	txNone transactionState = iota
	txOpen
	txFailed // PostgreSQL after an error: only RollbackTo or Rollback will do
	txEnded  // the database has undone it all, but the caller has yet to roll back
)

// InTransaction reports whether Begin has succeeded and neither Commit nor
// Rollback has been called since.
func (s *Session) InTransaction() bool { return s.state != txNone }

// Begin starts a transaction. One that does not write is read-only. On SQLite, one that does waits here for its turn.
func (s *Session) Begin(ctx context.Context, writes bool) error { return s.begin(ctx, writes, nil) }

// BeginGuarded starts a transaction that writes, and whose writes must all share its fate.
func (s *Session) BeginGuarded(ctx context.Context, g *Guard) error { return s.begin(ctx, true, g) }

func (s *Session) begin(ctx context.Context, writes bool, g *Guard) error {
	if s.InTransaction() {
		return s.source.mark(failure.Environment, errors.New("a transaction is already open"))
	}
	if err := s.check(ctx); err != nil {
		return err
	}
	if g != nil {
		if err := g.admit(s.backend); err != nil {
			return err
		}
	}
	begin := s.backend.beginRead
	if writes {
		begin = s.backend.beginWrite
		if err := s.takeTurn(ctx); err != nil {
			return err
		}
	}
	s.state, s.readOnly, s.sealed = txOpen, !writes, g != nil && g.callsProcedures && s.backend.xid != ""
	if s.sealed {
		begin = "XA START " + s.backend.xid
	}
	if err := s.command(ctx, begin); err != nil {
		s.cleanUp(ctx) // behind a pooler, begin is several statements
		return err
	}
	s.guard = g
	return nil
}

// Commit ends the transaction, whether or not it succeeds. After an error of
// kind Transient, Doubtful or Shutdown the work may still have been committed.
func (s *Session) Commit(ctx context.Context) error {
	if !s.InTransaction() {
		return s.noTransaction()
	}
	err := s.check(ctx)
	if err == nil {
		err = s.auditCommit(ctx)
	}
	if err == nil {
		err = s.commit(ctx)
	}
	if err == nil {
		s.forgetTransaction()
		return nil
	}
	s.cleanUp(ctx)
	if failure.KindOf(err) == failure.Timeout {
		return failure.Mark(failure.Transient, err) // the outcome is unknown, and no one message is slow
	}
	return err
}

// CheckDeferred runs now the constraints and triggers that the transaction has put off until its commit,
// where the database has a way to.
func (s *Session) CheckDeferred(ctx context.Context) error {
	if s.source.Product() != PostgreSQL {
		return nil
	}
	if err := s.check(ctx); err != nil {
		return err
	}
	return s.command(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
}

func (s *Session) commit(ctx context.Context) error {
	s.guard = nil // it has seen all that there is to see
	if !s.sealed {
		return s.command(ctx, "COMMIT")
	}
	if err := s.command(ctx, "XA END "+s.backend.xid); err != nil {
		return err
	}
	return s.command(ctx, "XA COMMIT "+s.backend.xid+" ONE PHASE")
}

// Rollback undoes the transaction, if there is one, even if ctx has ended. If it
// fails, the connection is given up, which undoes the transaction too.
func (s *Session) Rollback(ctx context.Context) error {
	if !s.InTransaction() {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), networkGrace)
		defer cancel()
	}
	err := s.rollback(ctx)
	if err != nil && s.conn != nil {
		s.lose(err, s.backend.identity != nil)
	}
	s.forgetTransaction()
	return err
}

func (s *Session) rollback(ctx context.Context) error {
	s.auditRollback(ctx)
	command := "ROLLBACK"
	if s.sealed && s.conn != nil {
		_ = s.command(ctx, "XA END "+s.backend.xid) // fails if a deadlock or a failed commit has ended it
		command = "XA ROLLBACK " + s.backend.xid
	}
	if s.conn == nil {
		return nil
	}
	return s.command(ctx, command)
}

// cleanUp rolls back where there is no one to tell of a failure.
func (s *Session) cleanUp(ctx context.Context) { _ = s.Rollback(ctx) }

func (s *Session) forgetTransaction() {
	s.state, s.cause, s.savepoints = txNone, nil, s.savepoints[:0]
	s.readOnly, s.sealed, s.guard, s.auditDue = false, false, nil, false
	s.endTurn()
}

// Savepoint marks a point to which the transaction can return. Savepoints that
// exist together need different depths.
func (s *Session) Savepoint(ctx context.Context, depth int) error {
	if !s.InTransaction() {
		return s.noTransaction()
	}
	if err := s.check(ctx); err != nil {
		return err
	}
	if err := s.command(ctx, savepoint(depth)); err != nil {
		return err
	}
	s.savepoints = append(s.savepoints, depth)
	return nil
}

// RollbackTo undoes what followed a savepoint, and drops it. If an error has
// ended the whole transaction, it fails with that error's kind.
func (s *Session) RollbackTo(ctx context.Context, depth int) error {
	if !s.InTransaction() {
		return s.noTransaction()
	}
	if err := s.checkAlive(ctx); err != nil {
		return err
	}
	if s.guard != nil && s.backend.mayOutlastRollback {
		s.auditDue = true
	}
	if err := s.command(ctx, "ROLLBACK TO "+savepoint(depth)); err != nil {
		return err
	}
	s.state, s.cause = txOpen, nil
	return s.ReleaseSavepoint(ctx, depth)
}

// ReleaseSavepoint drops a savepoint and those after it, and keeps their work.
func (s *Session) ReleaseSavepoint(ctx context.Context, depth int) error {
	if !s.InTransaction() {
		return s.noTransaction()
	}
	if err := s.check(ctx); err != nil {
		return err
	}
	if err := s.command(ctx, "RELEASE "+savepoint(depth)); err != nil {
		return err
	}
	if i := slices.Index(s.savepoints, depth); i >= 0 {
		s.savepoints = s.savepoints[:i]
	}
	return nil
}

func savepoint(depth int) string { return "SAVEPOINT integrationserver_" + strconv.Itoa(depth) }

// confirmTransaction fails if a procedure has committed or rolled back.
func (s *Session) confirmTransaction(ctx context.Context) error {
	var state transactionState
	err := s.call(ctx, request{}, func(ctx context.Context) (err error) {
		state, err = s.source.dialect.transaction(ctx, s.conn)
		return err
	})
	if err != nil || state == txOpen {
		return err
	}
	s.state = txEnded
	s.cause = s.source.mark(failure.Environment, errors.New("the procedure committed or rolled back the transaction that called it"))
	return s.cause
}

// spoiled is the error for using a transaction that an earlier error has ruined.
// It has that error's kind, but does not pass for it in IsDuplicate.
func (s *Session) spoiled() error {
	return failure.Mark(failure.KindOf(s.cause), fmt.Errorf("the transaction cannot go on after an earlier error: %s", s.cause.Error()))
}

func (s *Session) noTransaction() error {
	return s.source.mark(failure.Environment, errors.New("no transaction is open"))
}
