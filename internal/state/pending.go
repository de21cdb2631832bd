package state

import (
	"context"
	"slices"
	"time"
)

// savePending stores the unit's writes in the log, as pending.
func (t *tableChanges) savePending(ctx context.Context, w *Work) error {
	err := t.awaitConfirmations(ctx, w)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(t.changes, func(c *change) bool { return c.writes() || len(c.saved) > 0 }) {
		return t.checkLog(ctx, w)
	}
	return t.currentLog().write(ctx, func(current func(Key) Record) (rows []Row, _ error) {
		if !t.holds(current, w) {
			return nil, ErrStale
		}
		for _, c := range t.changes {
			switch record, pending := current(c.key), c.after.asPending(); {
			case c.writes() && record != pending:
				if !slices.Contains(c.saved, record) {
					c.replaced = record
				}
				rows, c.saved = append(rows, Row{c.key, pending}), append(c.saved, pending)
			case !c.writes() && slices.Contains(c.saved, record):
				rows = append(rows, Row{c.key, c.replaced})
			}
		}
		return rows, nil
	})
}

// awaitConfirmations keeps the unit from resting on others whose outputs could still be lost.
func (t *tableChanges) awaitConfirmations(ctx context.Context, w *Work) error {
	var awaited []*settling
	t.mu.Lock()
	for _, c := range t.changes {
		if s := t.unsettled[c.key]; s != nil && s.by != w && s.record == c.before {
			awaited = append(awaited, s)
		}
	}
	t.mu.Unlock()
	for _, s := range awaited {
		select {
		case <-s.done:
		case <-time.After(settleWait - time.Since(s.since)):
			return ErrStale
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// holds reports whether the log has what the unit has read. The table must be locked.
func (t *tableChanges) holds(current func(Key) Record, w *Work) bool {
	now := time.Now()
	for _, c := range t.changes {
		record := current(c.key)
		if s := t.unsettled[c.key]; s != nil && s.by == w && record == s.record.asPending() {
			record = s.record // its outputs leave together with this unit's
		}
		if !t.cache.same(record, c.before, now) && !slices.Contains(c.saved, record) {
			return false
		}
	}
	return true
}

func (t *tableChanges) checkLog(ctx context.Context, w *Work) error {
	err := t.Refresh(ctx)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.holds(t.cache.get, w) {
		return ErrStale
	}
	return nil
}

func (t *tableChanges) withdraw(ctx context.Context) {
	log := t.currentLog()
	if log == nil || !slices.ContainsFunc(t.changes, func(c *change) bool { return len(c.saved) > 0 }) {
		return
	}
	_ = log.refresh(ctx) // an append whose answer was lost is not known here yet
	_ = log.write(ctx, func(current func(Key) Record) (rows []Row, _ error) {
		for _, c := range t.changes {
			if slices.Contains(c.saved, current(c.key)) {
				rows = append(rows, Row{c.key, c.replaced})
			}
		}
		return rows, nil
	})
}

// Confirm is for uses whose units have committed, and whose outputs are stored. It must succeed before their input
// messages are acknowledged. It has nothing to do for a table in a database.
func Confirm(ctx context.Context, uses []*Use) error {
	byTable := map[*Table][]*Use{}
	for _, use := range uses {
		if use.Writes() {
			byTable[use.table] = append(byTable[use.table], use)
		}
	}
	for t, uses := range byTable {
		err := t.confirm(ctx, uses)
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) confirm(ctx context.Context, uses []*Use) error {
	log := t.currentLog()
	if log == nil {
		return nil
	}
	err := log.write(ctx, func(current func(Key) Record) (rows []Row, _ error) {
		for _, use := range uses {
			if current(use.key) == use.written.asPending() {
				rows = append(rows, Row{use.key, use.written})
			}
		}
		return rows, nil
	})
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, use := range uses {
		if s := t.unsettled[use.key]; s != nil && s.record == use.written {
			t.settle(use.key)
		}
	}
	return nil
}

// settle ends the wait for a key's confirmation. The table must be locked.
func (t *Table) settle(key Key) {
	if s := t.unsettled[key]; s != nil {
		close(s.done)
		delete(t.unsettled, key)
	}
}
