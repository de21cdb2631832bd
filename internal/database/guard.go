package database

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// A check that has passed is trusted for trustFactor times as long as it took, which bounds its share of the time.
	trustFactor  = 100
	longestTrust = 5 * time.Second
	// maxTrusted bounds the names that a guard keeps, since messages can choose them.
	maxTrusted = 1024
)

// A Guard keeps the transactions of an exactly-once flow from writes that do not share their fate: those that no
// rollback undoes, and those that a commit does not make permanent. It asks the catalogue about each table before a
// statement writes it, and the database about the transaction as a whole, which covers what no text shows.
// It is safe for concurrent use.
type Guard struct {
	source *Source
	// expected and callsProcedures are what Expect has learnt.
	expected        []target
	callsProcedures bool

	mu      sync.Mutex
	trusted map[target]time.Time // until when; wholeTransaction stands for the audit
	// alarmed has every transaction audited, since one has failed.
	alarmed bool
	// barred is why no transaction may begin: one has made a write that cannot be undone.
	barred error
}

var wholeTransaction = target{}

// A finding is a write that a guard must refuse.
type finding struct {
	// text has the cause and the remedy. It is empty if all is well.
	text string
	// permanent is set if the write has been made, and no rollback will undo it.
	permanent bool
}

// NewGuard returns a guard for one flow's transactions.
func (s *Source) NewGuard() *Guard { return &Guard{source: s, trusted: map[target]time.Time{}} }

// Expect tells the guard what a node that writes will run, before any transaction. Nil stands for anything.
func (g *Guard) Expect(statements []SQL) {
	g.callsProcedures = g.callsProcedures || statements == nil
	for _, statement := range statements {
		if statement == nil {
			g.callsProcedures = true
			continue
		}
		t := statement.traitsOn(g.source.Product())
		g.expected = append(g.expected, t.targets...)
		g.callsProcedures = g.callsProcedures || !t.query && !t.changesRows && t.verb != ""
	}
}

// Check is for the start of a flow. It refuses what is expected and unsafe, and forgets what it has found before.
func (g *Guard) Check(ctx context.Context, s *Session) error {
	g.mu.Lock()
	g.barred = nil
	clear(g.trusted)
	g.mu.Unlock()
	if s.backend.unsafe != "" {
		return g.refuse(s.backend.unsafe)
	}
	text, err := s.inspect(ctx, g.expected)
	if err == nil && text != "" {
		return g.refuse(text)
	}
	return err
}

func (g *Guard) refuse(text string) error {
	return g.source.mark(failure.Environment, fmt.Errorf("%s; or give the flow delivery: atLeastOnce", text))
}

// Inspect says why what is written to a table may not share the fate of its transaction, and what to do about that.
// It returns "" for a table that is safe, or does not exist.
func (s *Session) Inspect(ctx context.Context, table TableName) (string, error) {
	return s.inspect(ctx, table.traitsOn(s.source.Product()).targets)
}

func (s *Session) inspect(ctx context.Context, targets []target) (text string, err error) {
	inspector, inspects := s.source.dialect.(inspector)
	if !inspects || len(targets) == 0 {
		return "", nil
	}
	if err := s.check(ctx); err != nil {
		return "", err
	}
	err = s.perform(ctx, false, false, func() (err error) {
		text, err = inspector.inspect(ctx, s, targets)
		return err
	})
	return text, err
}

// admit is called before a transaction begins.
func (g *Guard) admit(b *backend) error {
	if b.unsafe != "" {
		return g.refuse(b.unsafe)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.barred
}

func (g *Guard) trusts(t target) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Now().Before(g.trusted[t]) && (t != wholeTransaction || !g.alarmed)
}

// trust notes that a check which began at a time has passed.
func (g *Guard) trust(t target, began time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.trusted) >= maxTrusted {
		clear(g.trusted)
	}
	g.trusted[t] = time.Now().Add(min(trustFactor*time.Since(began), longestTrust))
}

// checkTargets refuses a statement of a guarded transaction before it has any effect.
func (s *Session) checkTargets(ctx context.Context, targets []target) error {
	if s.guard == nil {
		return nil
	}
	for _, t := range targets {
		if s.guard.trusts(t) {
			continue
		}
		began := time.Now()
		text, err := s.inspect(ctx, []target{t})
		if err != nil {
			return err
		}
		if text != "" {
			return s.guard.refuse(text)
		}
		s.guard.trust(t, began)
		s.auditDue = true
	}
	return nil
}

// auditCommit fails if a guarded transaction must not commit. One whose write is permanent anyway had better commit,
// or its messages would make that write again.
func (s *Session) auditCommit(ctx context.Context) error {
	if s.guard == nil || !s.auditDue && s.guard.trusts(wholeTransaction) {
		return nil
	}
	found, err := s.audit(ctx, "")
	if err != nil || found.text == "" || found.permanent {
		return err
	}
	return s.guard.refuse(found.text)
}

// auditRollback finds out whether a guarded transaction is about to leave writes behind.
func (s *Session) auditRollback(ctx context.Context) {
	if s.guard != nil && s.conn != nil && s.state == txOpen && s.backend.mayOutlastRollback {
		// The rollback must go ahead whatever this finds, and reports a broken connection itself.
		_, _ = s.audit(ctx, "; that transaction failed, so first remove the rows that it has left there")
	}
}

func (s *Session) audit(ctx context.Context, addition string) (finding, error) {
	inspector, inspects := s.source.dialect.(inspector)
	if !inspects {
		return finding{}, nil
	}
	g, began := s.guard, time.Now()
	found, err := inspector.audit(ctx, s)
	if err != nil {
		return found, err
	}
	if found.text == "" {
		g.trust(wholeTransaction, began)
		return found, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.alarmed = true
	if found.permanent && (g.barred == nil || addition != "") {
		g.barred = fmt.Errorf("%w%s", g.refuse(found.text), addition)
	}
	return found, nil
}

// texts runs a query of ours, and returns each value as text. Null is empty.
func (s *Session) texts(ctx context.Context, query string, args ...any) (table [][]string, err error) {
	err = s.withRows(ctx, request{text: query, args: args}, func(rows *sql.Rows) error {
		columns, err := rows.Columns()
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		for err == nil && rows.Next() {
			err = rows.Scan(targets...)
			row := make([]string, len(values))
			for i, value := range values {
				row[i] = value.String
			}
			table = append(table, row)
		}
		return err
	})
	return table, err
}
