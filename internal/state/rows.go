package state

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"
)

// Rows keeps tables in a database, through one session.
type Rows interface {
	// Get returns the records that the keys have.
	Get(ctx context.Context, keys []Key) (map[Key]Record, error)
	// Replace deletes old rows and inserts fresh ones, in the open transaction.
	// It returns ErrStale if an old one is no longer there, or a fresh one's key is taken.
	Replace(ctx context.Context, table string, old, fresh []Row) error
	// List returns some of a table's rows with higher stamps than after, lowest first.
	List(ctx context.Context, table string, after int64) ([]Row, error)
	// Prune deletes the oldest of a table's rows with stamps up to a horizon.
	Prune(ctx context.Context, table string, horizon int64) error
}

// readRows returns what the database has for some of the unit's keys, unless that is not what the unit has seen.
func (t *tableChanges) readRows(ctx context.Context, rows Rows, changes []*change) (map[Key]Record, error) {
	keys := make([]Key, len(changes))
	for i, c := range changes {
		keys[i] = c.key
	}
	stored, err := rows.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range changes {
		record := stored[c.key]
		if record == c.before || slices.Contains(c.saved, record) {
			continue
		}
		t.surprised.Store(carefulUnits)
		if !t.cache.same(record, c.before, now) {
			t.cache.put(Row{c.key, record}, 0)
			err = ErrStale
		}
	}
	return stored, err
}

// carefulUnits is for how many units all keys are read before they are written, after one was not as expected.
const carefulUnits = 32

// saveRows seldom needs to read a key that it writes, since the write fails if the row is not as expected.
// It does read what it has saved before, which a rollback to a savepoint may have undone.
func (t *tableChanges) saveRows(ctx context.Context, rows Rows) error {
	careful := t.surprised.Load() > 0
	if careful {
		t.surprised.Add(-1)
	}
	var read, assumed []*change
	for _, c := range t.changes {
		if careful || !c.writes() || len(c.saved) > 0 {
			read = append(read, c)
		} else {
			assumed = append(assumed, c)
		}
	}
	stored, err := t.readRows(ctx, rows, read)
	if err != nil {
		return err
	}
	for _, c := range assumed {
		stored[c.key] = c.before
	}
	err = t.replaceRows(ctx, rows, stored)
	if errors.Is(err, ErrStale) {
		t.surprised.Store(carefulUnits)
	}
	return err
}

func (t *tableChanges) replaceRows(ctx context.Context, rows Rows, stored map[Key]Record) error {
	var old, fresh []Row
	for _, c := range t.changes {
		record := stored[c.key]
		if record == c.after || !c.writes() && len(c.saved) == 0 {
			continue
		}
		if record != (Record{}) {
			old = append(old, Row{c.key, record})
		}
		if c.after != (Record{}) {
			fresh = append(fresh, Row{c.key, c.after})
		}
		c.saved = append(c.saved, c.after)
	}
	slices.SortFunc(old, byKey)
	slices.SortFunc(fresh, byKey)
	return rows.Replace(ctx, t.Name, old, fresh)
}

func byKey(a, b Row) int { return bytes.Compare(a.Key[:], b.Key[:]) }

// Rows are pruned once so many are forgotten, or any are and so much time has passed.
const pruneCount, pruneInterval = 20_000, time.Second

// PruneDue returns the horizon to give Rows.Prune, to one caller and only when that is worth a statement.
func (t *Table) PruneDue() (horizon int64, due bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	evicted := t.cache.evicted
	if t.log != nil || evicted == 0 || evicted < pruneCount && time.Since(t.prunedAt) < pruneInterval {
		return 0, false
	}
	t.cache.evicted, t.prunedAt = 0, time.Now()
	return t.cache.horizon, true
}

// eachPage reads all of a table's rows.
func eachPage(ctx context.Context, rows Rows, table string, take func([]Row)) error {
	for after := int64(0); ; {
		page, err := rows.List(ctx, table, after)
		if err != nil || len(page) == 0 {
			return err
		}
		take(page)
		after = page[len(page)-1].Stamp
	}
}
