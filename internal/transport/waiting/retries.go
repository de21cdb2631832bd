package waiting

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// behind ends the name of the queue for copies that wait behind another of their order key.
	behind = "behind"
	// A copy's headers may take fewHeaders whatever its body takes, and mostHeaders if the body leaves the room.
	fewHeaders  = 1 << 10
	mostHeaders = 60 << 10
)

// Retries is the queues that the messages of one input wait on. It is safe for concurrent use.
type Retries struct {
	// Broker names the store. Each queue's name is Prefix, a dot, and its delay.
	Broker, Prefix string
	store          transport.Store

	mu     sync.Mutex
	queues map[string]Queue
	// changed tells the one receiver that there are more queues.
	changed chan struct{}
}

// NewRetries knows of no queue yet, and does no I/O. It returns nil if no broker is a store.
func NewRetries(brokers map[string]transport.Broker, inputBroker, prefix string) *Retries {
	name, store := Home(brokers, inputBroker)
	if store == nil {
		return nil
	}
	return &Retries{
		Broker: name, Prefix: prefix, store: store, queues: map[string]Queue{}, changed: make(chan struct{}, 1),
	}
}

// IsRetryQueue reports whether a name is like that of a queue of some Retries.
func IsRetryQueue(name string) bool {
	prefix := name[:max(0, strings.LastIndexByte(name, '.'))]
	_, isRetry := RetryDelay(prefix, name)
	return isRetry && strings.Contains(name, ".RETRY.")
}

// RetryDelay gives the delay of a queue, if it is one of the Retries with a prefix.
func RetryDelay(prefix, queue string) (delay time.Duration, isRetry bool) {
	last, hasPrefix := strings.CutPrefix(queue, prefix+".")
	delay, isDelay := parseDelay(last)
	return delay, hasPrefix && (isDelay || last == behind)
}

// Source is that of the identities of its copies.
func (r *Retries) Source() string { return "retry " + r.Prefix }

// Add makes the queue for a delay known, and returns its name. A delay of zero stands for waiting behind.
func (r *Retries) Add(delay time.Duration) string {
	name := r.Prefix + "." + behind
	if delay > 0 {
		name = r.Prefix + "." + DelayText(delay)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.queues[name]; !known {
		r.queues[name] = Queue{Name: name, Delay: delay}
		signal(r.changed)
	}
	return name
}

// Declare is Add that also makes sure of the queue.
func (r *Retries) Declare(ctx context.Context, delay time.Duration) error {
	return r.store.Declare(ctx, transport.Queue{Name: r.Add(delay), Internal: true})
}

// Discover adds the queues that the store has, such as those of earlier settings.
func (r *Retries) Discover(ctx context.Context) error {
	names, err := r.store.QueuesUnder(ctx, r.Prefix)
	for _, name := range names {
		if delay, isRetry := RetryDelay(r.Prefix, name); isRetry {
			r.Add(delay)
		}
	}
	return err
}

// Queues lists those that are known, the shortest delay first.
func (r *Retries) Queues() []Queue {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.queues), func(a, b Queue) int { return cmp.Compare(a.Delay, b.Delay) })
}

// Occupied describes the queues that hold messages. It misses none that moves from one queue to another meanwhile.
func (r *Retries) Occupied(ctx context.Context) ([]transport.QueueState, error) {
	var before []transport.QueueState
	for {
		if err := r.Discover(ctx); err != nil {
			return nil, err
		}
		var states, occupied []transport.QueueState
		for _, queue := range r.Queues() {
			state, err := Inspect(ctx, r.store, queue.Name)
			if err != nil {
				return nil, err
			}
			states = append(states, state)
			if state.Depth > 0 {
				occupied = append(occupied, state)
			}
		}
		if len(occupied) > 0 || slices.Equal(states, before) {
			return occupied, nil
		}
		before = states
	}
}

// Check says why the store could not keep a message whole. That takes one from another broker with wider limits,
// or one with very large headers.
func (r *Retries) Check(data []byte, headers message.Headers, effects map[string][]byte) error {
	probe := transport.Outgoing{Queue: r.Prefix, Data: data, Notes: message.Headers{}}
	switch size := headerBytes(storedHeaders(headers, effects)); {
	case size > mostHeaders:
		return fmt.Errorf("its headers take %d bytes; the limit for a waiting message is %d", size, mostHeaders)
	case size > fewHeaders:
		probe.Data = make([]byte, len(data)+size)
	}
	return r.store.Check(probe)
}

// Outgoing addresses a copy to the queue for a delay. With a delay of zero it waits behind.
func (r *Retries) Outgoing(c Copy, delay time.Duration, id string) transport.Outgoing {
	if delay > 0 {
		c.Due = time.Now().Add(delay)
	}
	return c.outgoing(r.Add(delay), id)
}
