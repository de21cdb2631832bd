package state

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// ErrStale says that a unit has decided on a record which had been replaced. It must be undone, and run again.
var ErrStale = failure.Mark(failure.Transient, errors.New("another unit has changed what a node remembers"))

// Work is what a unit has done to tables. It can serve several units in turn, if their outputs are sent together.
type Work struct {
	uses []*Use
	// tables has the net effect of the uses, as of the last Save or Check.
	tables []*tableChanges
}

type tableChanges struct {
	*Table
	changes []*change
	byKey   map[Key]*change
}

// change is the net effect of a unit on one key.
type change struct {
	key Key
	// before is what the unit first read, and after what it leaves.
	before, after Record
	// saved has what the unit has written to the home so far. replaced is what the log had before that.
	saved    []Record
	replaced Record
}

func (c *change) writes() bool { return c.after != c.before }

// Add notes a use.
func (w *Work) Add(use *Use) { w.uses = append(w.uses, use) }

// Empty reports whether the unit has used no table.
func (w *Work) Empty() bool { return len(w.uses) == 0 }

// sum brings the changes up to date with the uses.
func (w *Work) sum() {
	for _, t := range w.tables {
		for _, c := range t.changes {
			c.after = c.before
		}
	}
	for _, use := range w.uses {
		t := w.changesOf(use.table)
		c := t.byKey[use.key]
		if c == nil {
			c = &change{key: use.key, before: use.read, after: use.read}
			t.changes, t.byKey[use.key] = append(t.changes, c), c
		}
		if use.Writes() {
			c.after = use.written
		}
	}
	// Units that lock in one order cannot deadlock.
	slices.SortFunc(w.tables, func(a, b *tableChanges) int { return strings.Compare(a.Name, b.Name) })
}

func (w *Work) changesOf(table *Table) *tableChanges {
	for _, t := range w.tables {
		if t.Table == table {
			return t
		}
	}
	t := &tableChanges{Table: table, byKey: make(map[Key]*change, len(w.uses))}
	w.tables = append(w.tables, t)
	return t
}

// Save checks what the unit has read, and stores what it has written. It may be called again after further uses.
// rows must be in the unit's transaction, and is nil if the tables are kept in logs.
func (w *Work) Save(ctx context.Context, rows Rows) (err error) {
	w.sum()
	for _, t := range w.tables {
		if rows != nil {
			err = t.saveRows(ctx, rows)
		} else {
			err = t.savePending(ctx, w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Check is Save without the storing, and needs no transaction. It tells whether a unit that failed was misled.
func (w *Work) Check(ctx context.Context, rows Rows) (err error) {
	w.sum()
	for _, t := range w.tables {
		if rows != nil {
			_, err = t.readRows(ctx, rows, t.changes)
		} else {
			err = t.checkLog(ctx, w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Commit follows a commit of the unit, and comes before the End of its uses.
func (w *Work) Commit() {
	now := time.Now()
	for _, t := range w.tables {
		t.mu.Lock()
		for _, c := range t.changes {
			switch {
			case !c.writes():
			case t.log == nil:
				t.cache.put(Row{c.key, c.after}, 0)
			default:
				t.settle(c.key)
				t.unsettled[c.key] = &settling{record: c.after, by: w, since: now, done: make(chan struct{})}
			}
		}
		t.cache.sweep(now)
		t.mu.Unlock()
	}
}

// Withdraw takes back the pending records of a unit that is known not to have committed.
// If that fails they stay pending, which is safe.
func (w *Work) Withdraw(ctx context.Context) {
	for _, t := range w.tables {
		t.withdraw(ctx)
	}
}

// Reset readies the work for another unit.
func (w *Work) Reset() {
	clear(w.uses)
	w.uses, w.tables = w.uses[:0], nil
}
