package transport

import (
	"context"
	"sync"
)

// WithKeys makes a receiver know each message by a key that its repeats share, in place of the broker's identity.
// It is for queues that the server fills itself: a send can be repeated later than any broker remembers its id.
// The result is a Keyed.
func WithKeys(r Receiver, source string, keyOf func(Delivery) string) Receiver {
	return &keyedReceiver{Receiver: r, source: source, keyOf: keyOf, held: map[string][]Identity{}}
}

type keyedReceiver struct {
	Receiver
	source string
	keyOf  func(Delivery) string

	mu sync.Mutex
	// held has the broker's identities by key. Only the first is passed on. The others are repeats, and are
	// settled with it.
	held map[string][]Identity
}

func (r *keyedReceiver) Source() string { return r.source }

func (r *keyedReceiver) Receive(ctx context.Context, window Window) ([]Delivery, error) {
	for {
		deliveries, err := r.Receiver.Receive(ctx, window)
		deliveries = r.hold(deliveries)
		if len(deliveries) > 0 || err != nil {
			return deliveries, err
		}
	}
}

// hold returns the deliveries that are no repeats of a message in progress.
func (r *keyedReceiver) hold(deliveries []Delivery) (fresh []Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range deliveries {
		key := r.keyOf(d)
		r.held[key] = append(r.held[key], d.ID)
		if len(r.held[key]) == 1 {
			d.ID = Identity{Source: r.source, Key: key}
			fresh = append(fresh, d)
		}
	}
	return fresh
}

// Ack lets go of the keys first, so that a repeat which comes meanwhile is passed on, and not left unsettled.
func (r *keyedReceiver) Ack(ctx context.Context, ids []Identity) error {
	taken, own := make([][]Identity, len(ids)), make([]Identity, 0, len(ids))
	r.mu.Lock()
	for i, id := range ids {
		taken[i], own = r.held[id.Key], append(own, r.held[id.Key]...)
		delete(r.held, id.Key)
	}
	r.mu.Unlock()
	err := r.Receiver.Ack(ctx, own)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		for i, id := range ids {
			r.held[id.Key] = append(r.held[id.Key], taken[i]...)
		}
	}
	return err
}
