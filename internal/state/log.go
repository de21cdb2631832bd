package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	maxEntrySize = 512 << 10
	// A log is compacted while it has more than growth rows for each key, and compactionStep besides.
	// Each write makes two rows, the pending one and the confirmed one.
	growth, compactionStep = 3, 4096
	// movedPause follows an append that has lost to one which cannot be read yet.
	movedPause = 2 * time.Millisecond
	// mostBlindMoves is how many of those in a row show that the log is not the one that was read.
	mostBlindMoves = 50
)

// tableLog keeps a table in a log, and the table's cache equal to what the log says. An append succeeds only if
// its writer has read all before it, so servers need no lock, and one that freezes holds up no other.
type tableLog struct {
	table     *Table
	logs      transport.Logs
	entrySize int

	// waiting, which the table's lock guards, has the writes that the next append is to take.
	waiting []*logWrite

	// turn is held for I/O, and guards what follows. It is taken before the table's lock.
	turn chan struct{}
	last uint64
	// entries lists those that have not been trimmed, and rows counts their keys.
	entries []logEntry
	rows    int
}

type logEntry struct {
	position uint64
	keys     []Key
}

// prepare returns the rows to append, given what the log has. It runs with the table locked, perhaps several times.
type prepare func(current func(Key) Record) ([]Row, error)

type logWrite struct {
	prepare prepare
	done    bool
	err     error
}

func newTableLog(t *Table, logs transport.Logs, maxSize int) *tableLog {
	return &tableLog{table: t, logs: logs, entrySize: min(maxSize, maxEntrySize), turn: make(chan struct{}, 1)}
}

// write appends rows. Writes that arrive during an append share the next one.
func (l *tableLog) write(ctx context.Context, prepare prepare) error {
	t, own := l.table, &logWrite{prepare: prepare}
	t.mu.Lock()
	l.waiting = append(l.waiting, own)
	t.mu.Unlock()

	// The wait is not cut short, since another writer may be using prepare. The broker's calls have time limits.
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if own.done {
		return own.err
	}
	t.mu.Lock()
	group := l.waiting
	l.waiting = nil
	t.mu.Unlock()

	// One writer's cancellation must not fail the others.
	ctx = context.WithoutCancel(ctx)
	err := l.append(ctx, func() []Row { return l.prepareAll(group) })
	for _, w := range group {
		w.done = true
		if w.err == nil {
			w.err = err
		}
	}
	if err == nil {
		_ = l.compact(ctx) // the next write tries again
	}
	return own.err
}

// prepareAll lets each write see the rows of those before it.
func (l *tableLog) prepareAll(group []*logWrite) (rows []Row) {
	earlier := map[Key]Record{}
	current := func(key Key) Record {
		if record, written := earlier[key]; written {
			return record
		}
		return l.table.cache.get(key)
	}
	for i, w := range group {
		var more []Row
		more, w.err = w.prepare(current)
		rows = append(rows, more...)
		for j := 0; j < len(more) && i < len(group)-1; j++ {
			earlier[more[j].Key] = more[j].Record
		}
	}
	return rows
}

// append stores the rows that choose returns. If another server appends first, it reads that and chooses again.
func (l *tableLog) append(ctx context.Context, choose func() []Row) error {
	for blindMoves := 0; ; {
		l.table.mu.Lock()
		rows := choose()
		l.table.mu.Unlock()
		err := l.appendRows(ctx, rows)
		if !errors.Is(err, transport.ErrLogMoved) {
			return err
		}
		known := l.last
		err = l.catchUp(ctx)
		switch {
		case err != nil:
			return err
		case l.last != known:
			blindMoves = 0
		case blindMoves < mostBlindMoves:
			blindMoves++
			time.Sleep(movedPause)
		case l.last == 0:
			return transport.ErrLogMoved
		default:
			l.startAgain()
		}
	}
}

func (l *tableLog) appendRows(ctx context.Context, rows []Row) error {
	for len(rows) > 0 {
		data, count := encodeRows(rows, l.entrySize)
		position, err := l.logs.AppendLog(ctx, l.table.Name, l.last, data)
		if err != nil {
			return err
		}
		l.apply(position, rows[:count])
		rows = rows[count:]
	}
	return nil
}

// startAgain is for a log that has been purged or made anew.
func (l *tableLog) startAgain() {
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	l.last, l.entries, l.rows, l.table.cache = 0, nil, 0, newCache(l.table.Spec)
}

func (l *tableLog) apply(position uint64, rows []Row) {
	keys := make([]Key, len(rows))
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	for i, row := range rows {
		keys[i] = row.Key
		l.table.cache.put(row, position)
	}
	l.last, l.entries, l.rows = position, append(l.entries, logEntry{position, keys}), l.rows+len(rows)
}

// refresh reads what other servers have appended.
func (l *tableLog) refresh(ctx context.Context) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	return l.catchUp(ctx)
}

func (l *tableLog) catchUp(ctx context.Context) error {
	for {
		entries, err := l.logs.ReadLog(ctx, l.table.Name, l.last)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			rows, err := decodeRows(entry.Data)
			if err != nil {
				return err
			}
			l.apply(entry.Position, rows)
		}
	}
}

// compact trims the oldest entries, once it has appended again the records in them that still count.
func (l *tableLog) compact(ctx context.Context) error {
	for l.overgrown() {
		count, rows := 0, 0
		for ; count < len(l.entries)-1 && rows < compactionStep; count++ {
			rows += len(l.entries[count].keys)
		}
		old, kept := slices.Clone(l.entries[:count]), l.entries[count].position
		err := l.append(ctx, func() []Row { return l.liveRows(old) })
		if err != nil || len(l.entries) <= count || l.entries[count].position != kept {
			return err
		}
		err = l.logs.TrimLog(ctx, l.table.Name, kept)
		if err != nil {
			return err
		}
		l.entries, l.rows = slices.Delete(l.entries, 0, count), l.rows-rows
	}
	return nil
}

func (l *tableLog) overgrown() bool {
	l.table.mu.Lock()
	defer l.table.mu.Unlock()
	return len(l.entries) > 1 && l.rows > growth*len(l.table.cache.items)+compactionStep
}

// liveRows returns the records whose latest row is in one of the entries. The table must be locked.
func (l *tableLog) liveRows(entries []logEntry) (rows []Row) {
	for _, entry := range entries {
		for _, key := range entry.keys {
			if it := l.table.cache.items[key]; it != nil && it.position == entry.position {
				rows = append(rows, it.Row)
			}
		}
	}
	return rows
}
