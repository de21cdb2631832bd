package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// moveBatch is how many records move to a new home at once.
const moveBatch = 4096

// Homes is where a server can keep tables.
type Homes struct {
	Logs transport.Logs
	// Database calls use in a transaction on a data source, and commits that. It returns ErrNoHome for an unknown one.
	Database func(ctx context.Context, dataSource string, use func(Rows) error) error
}

// ErrNoHome is about a data source that the server no longer has.
var ErrNoHome = errors.New("there is no such data source")

// address says where a table was last kept. It is the last entry of a log of its own.
type address struct {
	// DataSource is empty for the table's log.
	DataSource string `json:"dataSource"`
	// Horizon is the stamp up to which records are forgotten, since a home with newer ones was lost.
	Horizon int64 `json:"horizon"`

	position uint64
}

func (t *Table) addressLog() string { return t.Name + "\x00address" }

// Open reads the table from its home, which is a data source or, if that is empty, a log.
// If it was last kept elsewhere, its records move.
func (t *Table) Open(ctx context.Context, homes Homes, dataSource string) error {
	t.Close()
	err := t.openAndMove(ctx, homes, dataSource)
	if err != nil {
		return fmt.Errorf("the state of %s: %w", t.Name, err)
	}
	return nil
}

func (t *Table) openAndMove(ctx context.Context, homes Homes, dataSource string) error {
	if t.Shared {
		return t.load(ctx, homes, dataSource, 0)
	}
	_, err := homes.Logs.DeclareLogs(ctx)
	if dataSource != "" && failure.KindOf(err) == failure.Environment {
		return t.load(ctx, homes, dataSource, 0) // a broker that keeps no logs has no earlier home to tell of
	}
	if err != nil {
		return err
	}
	last, err := t.readAddress(ctx, homes.Logs)
	if err != nil {
		return err
	}
	err = t.load(ctx, homes, dataSource, last.Horizon)
	if err != nil || last.position > 0 && last.DataSource == dataSource {
		return err
	}
	if last.position > 0 {
		err = t.moveFrom(ctx, homes, last.DataSource, dataSource)
	}
	if errors.Is(err, ErrNoHome) {
		last.Horizon, err = t.forgetAll(), nil
	}
	if err != nil {
		return err
	}
	last.DataSource = dataSource
	err = t.writeAddress(ctx, homes.Logs, last)
	if dataSource != "" && last.position == 0 && failure.KindOf(err) == failure.Environment {
		return nil // nor has one that does not let this account write them
	}
	return err
}

func (t *Table) readAddress(ctx context.Context, logs transport.Logs) (last address, _ error) {
	for {
		entries, err := logs.ReadLog(ctx, t.addressLog(), last.position)
		if err != nil || len(entries) == 0 {
			return last, err
		}
		entry := entries[len(entries)-1]
		if json.Unmarshal(entry.Data, &last) != nil {
			return last, errUnreadable
		}
		last.position = entry.Position
	}
}

func (t *Table) writeAddress(ctx context.Context, logs transport.Logs, next address) error {
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	position, err := logs.AppendLog(ctx, t.addressLog(), next.position, data)
	if errors.Is(err, transport.ErrLogMoved) {
		return nil // another server that runs the flow has done the same
	}
	if err != nil || next.position == 0 {
		return err
	}
	return logs.TrimLog(ctx, t.addressLog(), position)
}

// load fills the cache, without the records up to a horizon.
func (t *Table) load(ctx context.Context, homes Homes, dataSource string, horizon int64) error {
	t.mu.Lock()
	t.cache.horizon = horizon
	t.mu.Unlock()
	defer t.Sweep()
	if dataSource != "" {
		return homes.Database(ctx, dataSource, func(rows Rows) error { return eachPage(ctx, rows, t.Name, t.remember) })
	}
	maxSize, err := homes.Logs.DeclareLogs(ctx)
	if err != nil {
		return err
	}
	log := newTableLog(t, homes.Logs, maxSize)
	t.mu.Lock()
	t.log = log
	t.mu.Unlock()
	return log.refresh(ctx)
}

func (t *Table) remember(rows []Row) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, row := range rows {
		t.cache.put(row, 0)
	}
}

// forgetAll returns the horizon that does it.
func (t *Table) forgetAll() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.cache.horizon = t.cache.nextStamp(now)
	t.cache.sweep(now)
	return t.cache.horizon
}

// moveFrom copies the records of an earlier home that are newer than those here. That is safe to repeat.
func (t *Table) moveFrom(ctx context.Context, homes Homes, from, to string) error {
	earlier := NewTable(t.Spec)
	err := earlier.load(ctx, homes, from, 0)
	if err != nil {
		return err
	}
	for items := range slices.Chunk(slices.Collect(maps.Values(earlier.cache.items)), moveBatch) {
		if to == "" {
			err = t.currentLog().write(ctx, func(current func(Key) Record) ([]Row, error) {
				return newer(items, current), nil
			})
		} else {
			err = homes.Database(ctx, to, func(rows Rows) error { return t.moveToRows(ctx, rows, items) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func newer(items []*item, current func(Key) Record) (rows []Row) {
	for _, it := range items {
		record := current(it.Key)
		if it.Stamp > record.Stamp || it.Stamp == record.Stamp && record.Pending && !it.Pending {
			rows = append(rows, it.Row)
		}
	}
	return rows
}

func (t *Table) moveToRows(ctx context.Context, rows Rows, items []*item) error {
	keys := make([]Key, len(items))
	for i, it := range items {
		keys[i] = it.Key
	}
	stored, err := rows.Get(ctx, keys)
	if err != nil {
		return err
	}
	var old []Row
	fresh := newer(items, func(key Key) Record { return stored[key] })
	slices.SortFunc(fresh, byKey)
	for _, row := range fresh {
		if record, found := stored[row.Key]; found {
			old = append(old, Row{row.Key, record})
		}
	}
	t.remember(fresh)
	return rows.Replace(ctx, t.Name, old, fresh)
}
