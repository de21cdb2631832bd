package waiting

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// Ordered is the receiver of copies for an input that keeps an order, and is a transport.Keyed. It returns a
// failed message when that is due, and the followers of an order key once no failed message has that key.
//
// It must be the only reader of the queues. It reads them by position, and indexes what it finds there, so a
// restart needs no other record. That takes about 150 bytes for each waiting key, and 8 for each follower.
type Ordered struct {
	retries *Retries
	keyOf   func(Copy) string
	changed func(keys []string)
	wake    chan struct{}

	// cursors has how far each queue is indexed, by name. It and followers belong to Load and Receive.
	cursors   map[string]*cursor
	followers *Queue

	mu    sync.Mutex
	index index
	// stored has the expected copies that are now on the store, and may not be indexed yet.
	stored []expected
	// taken has the places of the copies that were returned. Repeats of one copy share an identity.
	taken map[transport.Identity][]place
}

type cursor struct {
	Queue
	after uint64
}

// expected is a copy on its way to the store.
type expected struct {
	sequence *sequence
	blocks   bool
}

// Ordered makes the receiver. keyOf gives a message's order key. changed is told of keys that have stopped
// being Changing or Blocked, and may call the receiver.
func (r *Retries) Ordered(keyOf func(Copy) string, changed func(keys []string)) *Ordered {
	return &Ordered{
		retries: r, keyOf: keyOf, changed: changed, wake: make(chan struct{}, 1), cursors: map[string]*cursor{},
		index: index{sequences: map[string]*sequence{}}, taken: map[transport.Identity][]place{},
	}
}

// Source implements transport.Keyed.
func (o *Ordered) Source() string { return o.retries.Source() }

// Load indexes all that waits. It must succeed before the input is read, and before Receive is called.
func (o *Ordered) Load(ctx context.Context) error {
	if err := o.retries.Discover(ctx); err != nil {
		return err
	}
	return o.catchUp(ctx)
}

// Standing is what a new message must do about the waiting messages of its key.
type Standing int

const (
	// Clear is a key that has none.
	Clear Standing = iota
	// Changing is a key whose standing is about to change, so the message waits for that in memory. Either only
	// a few followers are left, or a failed message is not stored yet. A follower that was stored ahead of it
	// would, after a crash, seem free to start.
	Changing
	// Blocked is a key whose new messages must become followers.
	Blocked
)

// Standing describes a key.
func (o *Ordered) Standing(key string) Standing {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch s := o.index.sequences[key]; {
	case s == nil:
		return Clear
	case s.unstored > 0, s.failed == 0 && len(s.followers)+s.arriving <= batchCount:
		return Changing
	}
	return Blocked
}

// Expect announces a copy that is on its way to the store. If it blocks, no follower of its key starts until it
// is there. The caller calls stored once it is, or once it is certain that no copy will be sent.
func (o *Ordered) Expect(key string, blocks bool) (stored func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := expected{sequence: o.index.sequenceOf(key), blocks: blocks}
	if blocks {
		e.sequence.addFailed()
		e.sequence.unstored++
	} else {
		e.sequence.arriving++
	}
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.stored = append(o.stored, e)
		signal(o.wake)
	}
}

// Key is the order key of a message that Receive has returned.
func (o *Ordered) Key(id transport.Identity) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.taken[id][0].sequence.key
}

// Recall takes back a message that Receive has returned, if it is a follower and one before it has failed since.
// It reports whether it did. The message then comes again in its turn.
func (o *Ordered) Recall(id transport.Identity) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	places := o.taken[id]
	last := len(places) - 1
	if !places[last].isFollower() || !places[last].sequence.recalled {
		return false
	}
	o.index.giveBack(places[last])
	o.setTaken(id, places[:last])
	signal(o.wake)
	return true
}

func (o *Ordered) setTaken(id transport.Identity, places []place) {
	if len(places) == 0 {
		delete(o.taken, id)
		return
	}
	o.taken[id] = places
}

// Receive returns up to one batch, whatever the window.
func (o *Ordered) Receive(ctx context.Context, _ transport.Window) ([]transport.Delivery, error) {
	for {
		if err := o.indexStored(ctx); err != nil {
			return nil, err
		}
		places, wait := o.take()
		if len(places) == 0 && !sleep(ctx, wait, o.wake) {
			return nil, wire.Interrupted(ctx)
		}
		deliveries, err := o.fetch(ctx, places)
		if len(deliveries) > 0 {
			return deliveries, nil // an error that lasts comes again
		}
		if err != nil {
			return nil, err
		}
	}
}

// take returns the copies that may start, and how long it is until the next comes due.
func (o *Ordered) take() (places []place, wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	places = o.index.take(time.Now(), o.followers)
	if len(o.index.retries) == 0 {
		return places, math.MaxInt64
	}
	return places, time.Until(time.Unix(0, o.index.retries[0].due))
}

// indexStored finds the expected copies on the store. Only then do they stop being expected, so that their keys
// are never clear in between.
func (o *Ordered) indexStored(ctx context.Context) error {
	o.mu.Lock()
	count := len(o.stored)
	o.mu.Unlock()
	if count == 0 {
		return nil
	}
	if err := o.catchUp(ctx); err != nil {
		return err
	}
	o.change(func() (changed []string) {
		for _, e := range o.stored[:count] {
			if e.blocks {
				e.sequence.failed--
				e.sequence.unstored--
			} else {
				e.sequence.arriving--
			}
			if o.index.review(e.sequence) || e.blocks {
				changed = append(changed, e.sequence.key)
			}
		}
		o.stored = append([]expected(nil), o.stored[count:]...)
		return changed
	})
	return nil
}

// change edits the index under the lock, and reports the keys that the edit returns outside it.
func (o *Ordered) change(edit func() (changed []string)) {
	o.mu.Lock()
	changed := edit()
	o.mu.Unlock()
	if len(changed) > 0 {
		o.changed(changed)
	}
}

// catchUp indexes what the queues have gained.
func (o *Ordered) catchUp(ctx context.Context) error {
	for _, queue := range o.retries.Queues() {
		c := o.cursors[queue.Name]
		if c == nil {
			c = &cursor{Queue: queue}
			o.cursors[queue.Name] = c
		}
		if queue.Delay == 0 {
			o.followers = &c.Queue
		}
		if err := o.indexQueue(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// indexQueue stops at what was the end when it began, or a queue that keeps growing would hold up the retries.
func (o *Ordered) indexQueue(ctx context.Context, c *cursor) error {
	state, err := Inspect(ctx, o.retries.store, c.Name)
	if err != nil {
		return err
	}
	if state.Last < c.after { // someone has deleted the queue
		c.after = 0
	}
	for c.after < state.Last {
		page, err := browse(ctx, o.retries.store, c.Name, c.after)
		if len(page) == 0 {
			return err
		}
		for _, d := range page {
			copied := Read(d)
			key := o.keyOf(copied)
			o.mu.Lock()
			o.index.add(&c.Queue, d.ID.Position, key, copied.Due)
			o.mu.Unlock()
			c.after = d.ID.Position
		}
	}
	return nil
}

// fetch reads copies in the order given, up to batchBytes, and gives back the places that it does not get to.
func (o *Ordered) fetch(ctx context.Context, places []place) (deliveries []transport.Delivery, err error) {
	pages := pageCache{store: o.retries.store}
	for bytes := 0; len(places) > 0 && bytes < batchBytes; places = places[1:] {
		var d *transport.Delivery
		d, err = pages.read(ctx, places)
		if err != nil {
			break
		}
		if d == nil { // someone has taken it off the queue
			o.forget(places[:1])
			continue
		}
		d.ID = transport.Identity{Source: o.Source(), Key: claimKey(*d)}
		o.mu.Lock()
		o.taken[d.ID] = append(o.taken[d.ID], places[0])
		o.mu.Unlock()
		deliveries, bytes = append(deliveries, *d), bytes+len(d.Data)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range places {
		o.index.giveBack(p)
	}
	return deliveries, err
}

func (o *Ordered) forget(places []place) {
	o.change(func() (changed []string) {
		for _, p := range places {
			if o.index.remove(p) {
				changed = append(changed, p.sequence.key)
			}
		}
		return changed
	})
	signal(o.wake)
}

// Ack removes copies from the store.
func (o *Ordered) Ack(ctx context.Context, ids []transport.Identity) error {
	places := o.placesOf(ids)
	positions := map[*Queue][]uint64{}
	for _, p := range places {
		positions[p.queue] = append(positions[p.queue], p.position)
	}
	for queue, list := range positions {
		err := o.retries.store.Remove(ctx, queue.Name, list)
		if err != nil && !errors.Is(err, transport.ErrNoQueue) {
			return err
		}
	}
	o.mu.Lock()
	for _, id := range ids {
		o.setTaken(id, o.taken[id][1:])
	}
	o.mu.Unlock()
	o.forget(places)
	return nil
}

func (o *Ordered) placesOf(ids []transport.Identity) []place {
	o.mu.Lock()
	defer o.mu.Unlock()
	places := make([]place, len(ids))
	seen := make(map[transport.Identity]int, len(ids))
	for i, id := range ids {
		places[i] = o.taken[id][seen[id]]
		seen[id]++
	}
	return places
}

// Close has nothing to hand back, since reading by position takes nothing.
func (*Ordered) Close(context.Context) error { return nil }
