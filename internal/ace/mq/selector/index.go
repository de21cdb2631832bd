package selector

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// store is the part of a transport.Browser that an index needs.
type store interface {
	Inspect(ctx context.Context, queue string) (transport.QueueState, error)
	Browse(ctx context.Context, queue string, after uint64, window transport.Window) ([]transport.Delivery, error)
	Remove(ctx context.Context, queue string, positions []uint64) error
}

// index knows the ids of the messages on one queue, and which of them a unit of this server has.
// It can be behind the queue, so a message is read again before it is handed out.
type index struct {
	Queue
	broker transport.Broker
	store  store
	// holder is the store, on a broker that has no positions.
	holder *holder
	// users is guarded by the lock of the indexes.
	users int

	// turn is held for a scan, and guards the two fields below it. It is taken before mu.
	turn chan struct{}
	// last is the newest message scanned, and current the start of the last scan that reached the end.
	last    transport.Identity
	current time.Time

	mu sync.Mutex
	// lines has all entries under the zero key, and each under the keys of its ids, oldest first.
	lines map[key][]*entry
}

// key stands for an id of any length. That of no id is zero.
type key [sha256.Size]byte

func keysOf(m Match) (msgID, correlID key) {
	of := func(field, id string) key {
		if id = strings.TrimRight(id, "\x00"); id == "" {
			return key{}
		}
		return sha256.Sum256([]byte(field + id))
	}
	return of("M", m.MsgID), of("C", m.CorrelID)
}

type entry struct {
	id              transport.Identity
	subject         nodes.Subject
	msgID, correlID key
	claimed, gone   bool
}

// keys are those of the lines that it stands in.
func (e *entry) keys() []key {
	return append(slices.DeleteFunc([]key{e.msgID, e.correlID}, func(k key) bool { return k == key{} }), key{})
}

// search returns the place in a line of the first entry at or past a position.
func search(line []*entry, position uint64) int {
	i, _ := slices.BinarySearchFunc(line, position, func(e *entry, p uint64) int { return cmp.Compare(e.id.Position, p) })
	return i
}

// pick returns the oldest entry that fits and that no unit has, and claims it unless the request browses.
func (x *index) pick(r *Request) *entry {
	msgID, correlID := keysOf(r.Match)
	x.mu.Lock()
	defer x.mu.Unlock()
	line := x.lines[cmp.Or(msgID, correlID)]
	if r.Cursor != nil && len(line) > 0 && line[0].id.Source == r.Cursor.Source {
		line = line[search(line, r.Cursor.Position+1):]
	}
	for _, e := range line {
		switch {
		case e.claimed, correlID != key{} && correlID != e.correlID:
		case r.Fits != nil && !r.Fits(e.subject):
			r.passOver(e)
		default:
			e.claimed = r.Cursor == nil
			return e
		}
	}
	return nil
}

func (x *index) release(e *entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	e.claimed = false
}

func (x *index) forget(e *entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.drop(e)
}

func (x *index) drop(e *entry) {
	if e.gone {
		return
	}
	e.gone = true
	for _, k := range e.keys() {
		switch line := x.lines[k]; {
		case len(line) == 1:
			delete(x.lines, k)
		case line[0] == e:
			x.lines[k] = line[1:]
		default:
			i := search(line, e.id.Position)
			x.lines[k] = slices.Delete(line, i, i+1)
		}
	}
}

func (x *index) forgetBefore(position uint64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for line := x.lines[key{}]; len(line) > 0 && line[0].id.Position < position; line = x.lines[key{}] {
		x.drop(line[0])
	}
}

// read returns nil if someone outside the server has taken the message.
func (x *index) read(ctx context.Context, e *entry) (*transport.Delivery, error) {
	page, err := x.store.Browse(ctx, x.Name, e.id.Position-1, transport.Window{Count: 1, Bytes: pageBytes})
	if err != nil && !errors.Is(err, transport.ErrNoQueue) {
		return nil, err
	}
	if len(page) == 0 || page[0].ID != e.id {
		x.forget(e)
		return nil, nil
	}
	return &page[0], nil
}

// remove takes claimed messages off the queue.
func (x *index) remove(ctx context.Context, entries []*entry) error {
	var positions []uint64
	x.mu.Lock()
	for _, e := range entries {
		if !e.gone { // or its position may be another message's by now
			positions = append(positions, e.id.Position)
		}
	}
	x.mu.Unlock()
	if err := x.store.Remove(ctx, x.Name, positions); err != nil && !errors.Is(err, transport.ErrNoQueue) {
		return err
	}
	for _, e := range entries {
		x.forget(e)
	}
	return nil
}

const pageCount, pageBytes = 256, 8 << 20

// scan reads a page of what is new, and reports whether the index then has all that was on the queue at a time.
func (x *index) scan(ctx context.Context, at time.Time) (complete bool, err error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if x.current.After(at) {
		return true, nil
	}
	start := time.Now()
	state, err := x.store.Inspect(ctx, x.Name)
	if errors.Is(err, transport.ErrNoQueue) {
		return true, x.broker.Declare(ctx, transport.Queue{Name: x.Name})
	} else if err != nil {
		return false, err
	}
	if state.Depth > 0 && state.First <= x.last.Position && state.Oldest.UnixNano() > x.last.Stored {
		// The queue has been made anew, and counts from the start again.
		x.forgetBefore(x.last.Position + 1)
		x.last = transport.Identity{}
	}
	x.forgetBefore(state.First)
	var page []transport.Delivery
	if state.Depth > 0 && state.Last > x.last.Position {
		if page, err = x.store.Browse(ctx, x.Name, x.last.Position, transport.Window{Count: pageCount, Bytes: pageBytes}); err != nil {
			return false, err
		}
		x.add(page)
	}
	if complete = len(page) == 0 || x.last.Position >= state.Last; complete {
		x.current = start
	}
	return complete, nil
}

func (x *index) add(page []transport.Delivery) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range page {
		e := &entry{id: page[i].ID, subject: nodes.SubjectOf(&page[i])}
		if x.holder != nil {
			e.subject = x.holder.subject(e.id.Position)
		}
		msgID, correlID := envelope.IDs(&page[i])
		e.msgID, e.correlID = keysOf(Match{msgID, correlID})
		for _, k := range e.keys() {
			x.lines[k] = append(x.lines[k], e)
		}
		x.last = e.id
	}
}
