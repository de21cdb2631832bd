package selector

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	mostHeld, mostHeldBytes = 10_000, 64 << 20
	// Messages take a while to reach a holder, and longer while it is new.
	leastWait, startTime = 250 * time.Millisecond, 5 * time.Second
)

// holder is a store for a broker that has no positions. It receives all that the queue has, up
// to a bound, and acknowledges only what is removed. So it must be the queue's only reader.
type holder struct {
	broker        transport.Broker
	queue, source string
	made          time.Time
	stop          context.CancelFunc
	stopped       chan struct{}

	mu       sync.Mutex
	receiver transport.Receiver
	failure  error
	held     []holding // by position
	bytes    int
	last     uint64
}

// holding is a delivery under an identity of the holder's own, with the one that it came with.
type holding struct {
	transport.Delivery
	original transport.Identity
}

func newHolder(broker transport.Broker, queue string) *holder {
	ctx, stop := context.WithCancel(context.Background())
	h := &holder{broker: broker, queue: queue, source: rand.Text(), made: time.Now(), stop: stop, stopped: make(chan struct{})}
	go h.run(ctx)
	return h
}

func (h *holder) run(ctx context.Context) {
	defer close(h.stopped)
	var receiver transport.Receiver
	for ctx.Err() == nil {
		var deliveries []transport.Delivery
		var err error
		switch {
		case receiver == nil:
			receiver, err = h.broker.Open(ctx, transport.Input{Queue: h.queue})
		case h.blindness() == nil:
			deliveries, err = receiver.Receive(ctx, transport.Window{Count: pageCount, Bytes: pageBytes})
		default:
			sleep(ctx, longestPause)
		}
		if h.add(receiver, deliveries, err); err != nil {
			sleep(ctx, retryPause)
			h.add(receiver, nil, nil) // the next Receive may have nothing to return for long
		}
	}
}

func (h *holder) add(receiver transport.Receiver, deliveries []transport.Delivery, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.receiver, h.failure = receiver, err
	for _, d := range deliveries {
		original := d.ID
		h.last, h.bytes, d.Headers = h.last+1, h.bytes+len(d.Data), envelope.Identified(&d)
		d.ID = transport.Identity{Source: h.source, Position: h.last}
		h.held = append(h.held, holding{d, original})
	}
}

// patience lengthens a wait that could end before a message that is on the queue has come.
func (h *holder) patience(wait time.Duration) time.Duration {
	return max(wait, leastWait, startTime-time.Since(h.made))
}

// blindness is why a message that was not found could yet be on the queue. It is nil for a nil holder.
func (h *holder) blindness() error {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.held) < mostHeld && h.bytes < mostHeldBytes {
		return nil
	}
	return fmt.Errorf("queue %s is deeper than can be searched on its broker: the limit is %d messages or %d MiB", h.queue, mostHeld, mostHeldBytes>>20)
}

func (h *holder) search(position uint64) (int, bool) {
	return slices.BinarySearchFunc(h.held, position, func(m holding, p uint64) int { return cmp.Compare(m.ID.Position, p) })
}

// subject goes by the identity that a message came with.
func (h *holder) subject(position uint64) nodes.Subject {
	h.mu.Lock()
	defer h.mu.Unlock()
	i, found := h.search(position)
	if !found {
		return nodes.Subject{}
	}
	d := h.held[i].Delivery
	d.ID = h.held[i].original
	return nodes.SubjectOf(&d)
}

func (h *holder) Inspect(context.Context, string) (transport.QueueState, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return transport.QueueState{Depth: uint64(len(h.held)), Last: h.last, Oldest: time.Unix(0, 0)}, cmp.Or(h.failure, h.broker.Health())
}

func (h *holder) Browse(_ context.Context, _ string, after uint64, window transport.Window) (page []transport.Delivery, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i, _ := h.search(after + 1)
	for _, m := range h.held[i:min(i+window.Count, len(h.held))] {
		page = append(page, m.Delivery)
	}
	return page, nil
}

func (h *holder) Remove(ctx context.Context, _ string, positions []uint64) error {
	var ids []transport.Identity
	h.mu.Lock()
	receiver := h.receiver
	for _, position := range positions {
		if i, found := h.search(position); found {
			ids = append(ids, h.held[i].original)
		}
	}
	h.mu.Unlock()
	if err := receiver.Ack(ctx, ids); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, position := range positions {
		if i, found := h.search(position); found {
			h.bytes -= len(h.held[i].Data)
			h.held = slices.Delete(h.held, i, i+1)
		}
	}
	return nil
}

// close hands back what is held.
func (h *holder) close() {
	h.stop()
	if <-h.stopped; h.receiver != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closeTime)
		defer cancel()
		_ = h.receiver.Close(ctx) // failing that, the broker takes them back by itself
	}
}
