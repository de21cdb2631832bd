package pool

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxStatements keeps 250 connections within MySQL's default limit on prepared statements, which is for the whole server.
const maxStatements = 64

// driverStmt is what the pool requires of a driver's prepared statement.
type driverStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type statement struct {
	driverStmt
	query string
}

// A statementCache holds a connection's prepared statements, the most recently used last.
// A statement is out of the cache while it runs.
type statementCache []*statement

func (c *statementCache) take(query string) *statement {
	for i, s := range slices.Backward(*c) {
		if s.query == query {
			*c = slices.Delete(*c, i, i+1)
			return s
		}
	}
	return nil
}

func (c *statementCache) put(s *statement) (evicted *statement) {
	if len(*c) == maxStatements {
		evicted = (*c)[0]
		*c = slices.Delete(*c, 0, 1)
	}
	*c = append(*c, s)
	return evicted
}

func (c *statementCache) close() {
	for _, s := range *c {
		_ = s.Close()
	}
	*c = nil
}

func (l *link) exec(ctx context.Context, query string, args []driver.NamedValue, cached bool) (driver.Result, error) {
	if execer, ok := l.raw.(driver.ExecerContext); ok && !cached {
		if result, err := execer.ExecContext(ctx, query, args); !errors.Is(err, driver.ErrSkip) {
			return result, err
		}
	}
	s, err := l.prepare(ctx, query, len(args), cached)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(ctx, args)
	l.putAway(s, cached && (err == nil || brokeConstraint(err)))
	return result, err
}

func (l *link) query(ctx context.Context, query string, args []driver.NamedValue, cached bool) (*rows, error) {
	if queryer, ok := l.raw.(driver.QueryerContext); ok && !cached {
		raw, err := queryer.QueryContext(ctx, query, args)
		if err == nil {
			return l.openRows(ctx, raw, nil, false), nil
		}
		if !errors.Is(err, driver.ErrSkip) {
			return nil, err
		}
	}
	s, err := l.prepare(ctx, query, len(args), cached)
	if err != nil {
		return nil, err
	}
	raw, err := s.QueryContext(ctx, args)
	if err != nil {
		l.putAway(s, false)
		return nil, err
	}
	return l.openRows(ctx, raw, s, cached), nil
}

// prepare returns a statement that takes that many arguments. The caller passes it to putAway afterwards.
func (l *link) prepare(ctx context.Context, query string, args int, cached bool) (*statement, error) {
	var s *statement
	if cached {
		s = l.statements.take(query)
	}
	if s == nil {
		raw, err := l.raw.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		stmt, ok := raw.(driverStmt)
		if !ok {
			_ = raw.Close()
			return nil, errOldDriver
		}
		s = &statement{driverStmt: stmt, query: query}
	}
	if want := s.NumInput(); want >= 0 && want != args {
		l.putAway(s, cached)
		return nil, fmt.Errorf("the statement takes %d arguments, but got %d", want, args)
	}
	return s, nil
}

// brokeConstraint reports an error that says nothing against the statement itself.
func brokeConstraint(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && strings.HasPrefix(coded.SQLState(), "23")
}

// putAway caches or closes a statement. One that failed is not worth keeping:
// after a change to its table it might fail for as long as the connection lives.
func (l *link) putAway(s *statement, keep bool) {
	if keep {
		s = l.statements.put(s)
	}
	if s == nil {
		return
	}
	if err := s.Close(); errors.Is(err, driver.ErrBadConn) {
		l.spoil(err)
	}
}
