package transport

import (
	"context"
	"time"
)

// Inspector is a Broker that can say how many messages wait.
type Inspector interface {
	// Queues describes every queue, or on a broker that others share those that it has used, sorted by name.
	Queues(ctx context.Context) ([]QueueState, error)
	// Inspect describes one queue. The error for a missing one wraps ErrNoQueue.
	Inspect(ctx context.Context, queue string) (QueueState, error)
}

// Browser is a Broker whose messages can be looked at, and removed, by position.
type Browser interface {
	Inspector
	// Browse returns the messages after a position, in order, as many as fit the
	// window and at least one if there is any.
	Browse(ctx context.Context, queue string, after uint64, window Window) ([]Delivery, error)
	// Remove deletes messages by position. One that is already gone is no error.
	Remove(ctx context.Context, queue string, positions []uint64) error
}

// Store is a Broker that messages can wait on for days, since its queues can be found again and read by position.
type Store interface {
	Broker
	Browser
	// QueuesUnder lists the queues whose names start with a prefix and a dot, sorted.
	QueuesUnder(ctx context.Context, prefix string) ([]string, error)
}

// SeesAllReaders reports whether a broker's depths count the messages that readers in other processes hold.
func SeesAllReaders(b Broker) bool {
	_, hasPositions := b.(Browser)
	return hasPositions || b.Guarantees().Offsets
}

// QueueState is a queue at one moment.
type QueueState struct {
	Name string
	// Depth counts messages not yet acknowledged; Held, those of them that have been delivered.
	Depth, Held uint64
	// First is the position of the oldest of them, or Last+1 when there is none.
	// Last is the newest position used so far. Both are zero unless the broker is a Browser.
	First, Last uint64
	// Oldest is when the first message was stored; zero for an empty queue.
	Oldest time.Time
}
