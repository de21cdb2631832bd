package state

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// lease is how long a pending record of another server, or of one that has crashed, counts as in progress.
	// That is ample for a broker to deliver its message again.
	lease = 30 * time.Second
	// settleWait is how long a unit waits for a record of this server to be confirmed.
	settleWait = 250 * time.Millisecond
)

// Spec describes a table.
type Spec struct {
	// Name is what it is stored under.
	Name string
	// Count is the most keys to keep, of which the oldest gives way. Lifetime is zero for no limit.
	Count    int
	Lifetime time.Duration
	// Shared is set if other flows use the name too. It then stays where it is when a flow's home changes.
	Shared bool
}

// Table is one server's copy of a table, safe for concurrent use. It must be opened before it is used.
type Table struct {
	Spec
	// surprised is positive for a while after the database had a row that the cache did not.
	surprised atomic.Int32

	// mu guards what follows. It is never held for I/O.
	mu    sync.Mutex
	cache *cache
	// log is nil if the home is a database.
	log *tableLog
	// open has the writes of units that have not ended, oldest first. Those of one key have one owner.
	open map[Key][]*Use
	// unsettled has this server's writes to the log that have committed, and are yet to be confirmed.
	unsettled map[Key]*settling
	// prunedAt is when the home's rows were last pruned.
	prunedAt time.Time
}

type settling struct {
	record Record
	by     *Work
	since  time.Time
	// done is closed when the record is confirmed or replaced.
	done chan struct{}
}

// NewTable does no I/O.
func NewTable(spec Spec) *Table {
	t := &Table{Spec: spec}
	t.Close()
	return t
}

// Close frees the table's memory, once no unit uses it. It can be opened again.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache, t.log = newCache(t.Spec), nil
	t.open, t.unsettled = map[Key][]*Use{}, map[Key]*settling{}
}

// Key makes a key of any bytes.
func (t *Table) Key(data []byte) Key {
	return sha256.Sum256(append(appendText(make([]byte, 0, 256), t.Name), data...))
}

// Status says how far a key's last write has got.
type Status int

const (
	// Absent is a key that was never written, or is forgotten.
	Absent Status = iota
	// Present is a write that has taken effect, or will before the reader's unit does.
	Present
	// InProgress is a write that another server may be about to confirm, or whose message may be about to come again.
	InProgress
	// Abandoned is a write that was in progress for too long. Whether its message had any effect is unknown.
	Abandoned
)

// Entry is what a reader finds under a key.
type Entry struct {
	Value  string
	Status Status
	// Time is when it was written, in Unix nanoseconds.
	Time int64
	// Mine is set if it was written for an earlier delivery of the reader's own input message.
	Mine bool
}

// Decide returns the value to write, if any, given what a key has. It must be quick, since it runs under a lock.
type Decide func(Entry) (value string, write bool)

// Use is one reading of a key, and perhaps a write.
type Use struct {
	table *Table
	owner any
	key   Key
	// written is the zero record if nothing was written.
	read, written Record
	undone        bool
}

// ErrBusy says that a key cannot be read until another unit has ended.
var ErrBusy = failure.Mark(failure.Transient, errors.New("another unit is writing the key"))

// Update reads a key for an input message, and writes what decide says. The use must be added to the unit's Work.
// Until that ends only the same owner sees the write, so if it is undone, all the owner's later uses must be too.
func (t *Table) Update(owner any, key Key, message transport.Identity, decide Decide) (*Use, error) {
	by, now := digestOf(message), time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	use := &Use{table: t, owner: owner, key: key}
	var entry Entry
	switch open, local := t.open[key], t.unsettled[key]; {
	case len(open) > 0 && open[0].owner != owner:
		return nil, ErrBusy
	case len(open) > 0:
		use.read = open[len(open)-1].written
		entry = Entry{Value: use.read.Value, Status: Present, Time: use.read.Time}
	case local != nil && now.Sub(local.since) >= settleWait:
		return nil, ErrBusy
	case local != nil && t.cache.get(key) == local.record.asPending():
		use.read = local.record
		entry = Entry{Value: use.read.Value, Status: Present, Time: use.read.Time, Mine: use.read.By == by}
	default:
		use.read, entry = t.stored(key, by, now)
	}
	if value, write := decide(entry); write {
		use.written = Record{Value: value, Stamp: t.cache.nextStamp(now), Time: now.UnixNano(), By: by}
		t.open[key] = append(t.open[key], use)
	}
	return use, nil
}

func (t *Table) stored(key Key, reader messageDigest, now time.Time) (Record, Entry) {
	it := t.cache.items[key]
	if it == nil || t.cache.forgotten(it.Record, now) {
		return Record{}, Entry{}
	}
	entry := Entry{Value: it.Value, Status: Present, Time: it.Time, Mine: it.By == reader}
	if it.Pending {
		if it.awaitedSince.IsZero() {
			it.awaitedSince = now
		}
		entry.Status = InProgress
		if now.Sub(it.awaitedSince) >= lease {
			entry.Status = Abandoned
		}
	}
	return it.Record, entry
}

// Peek returns what is stored under a key, as far as this server knows. It is no use of the key, so nothing checks it.
func (t *Table) Peek(key Key, message transport.Identity) Entry {
	by := digestOf(message)
	t.mu.Lock()
	defer t.mu.Unlock()
	_, entry := t.stored(key, by, time.Now())
	return entry
}

// Refresh reads what other servers have added to the table's log, if it has one.
func (t *Table) Refresh(ctx context.Context) error {
	if log := t.currentLog(); log != nil {
		return log.refresh(ctx)
	}
	return nil
}

// Len counts the keys in memory.
func (t *Table) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.cache.items)
}

// Transactional reports whether writes commit in the unit's database transaction.
func (t *Table) Transactional() bool { return t.currentLog() == nil }

func (t *Table) currentLog() *tableLog {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.log
}

// Sweep frees the memory of expired keys.
func (t *Table) Sweep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache.sweep(time.Now())
}

// Writes reports whether the use wrote, and that has not been undone.
func (u *Use) Writes() bool { return u.written != Record{} && !u.undone }

// End must be called once for a use that writes, when that is committed or undone. What was read still counts.
func (u *Use) End(committed bool) {
	t := u.table
	t.mu.Lock()
	defer t.mu.Unlock()
	u.undone = !committed
	open := t.open[u.key]
	// Commits come oldest first, and undoing newest first.
	if last := len(open) - 1; last >= 0 && open[last] == u {
		open = open[:last]
	} else if i := slices.Index(open, u); i == 0 {
		open = open[1:]
	} else if i > 0 {
		open = slices.Delete(open, i, i+1)
	}
	if len(open) == 0 {
		delete(t.open, u.key)
	} else {
		t.open[u.key] = open
	}
}
