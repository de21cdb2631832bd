package state

import (
	"bytes"
	"context"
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

// readRows returns what the database has for the unit's keys, unless that is not what the unit has seen.
func (t *tableChanges) readRows(ctx context.Context, rows Rows) (map[Key]Record, error) {
	keys := make([]Key, len(t.changes))
	for i, c := range t.changes {
		keys[i] = c.key
	}
	stored, err := rows.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.changes {
		if record := stored[c.key]; !t.cache.same(record, c.before, now) && !slices.Contains(c.saved, record) {
			t.cache.put(Row{c.key, record}, 0)
			err = ErrStale
		}
	}
	return stored, err
}

// saveRows reads even what it has saved before, since a rollback to a savepoint may have undone that.
func (t *tableChanges) saveRows(ctx context.Context, rows Rows) error {
	stored, err := t.readRows(ctx, rows)
	if err != nil {
		return err
	}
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
