package natsjs

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// After a crash or a lost connection, JetStream delivers new messages ahead of
// those that were never acknowledged. An ordered receiver therefore begins each
// session by rewinding the consumer to its acknowledgement floor. From there on,
// consumer sequence numbers without a gap prove that no delivery went astray.

// resetSince is the minor version of the first server known to reset consumers.
const resetSince = 15

// oneAtATime reports whether the consumer keeps order by itself.
func (b *binding) oneAtATime() bool { return b.consumer.Config.MaxAckPending == 1 }

// canRewind reports whether order can be kept. Without a reset the consumer has
// to be replaced, which loses nothing only on a work queue.
func (b *binding) canRewind(l *link) bool {
	return l.minor >= resetSince || b.oneAtATime() || b.ownName && b.isWorkQueue()
}

// rewind makes the oldest unacknowledged message the next to be delivered.
func (b *binding) rewind(ctx context.Context, l *link) (*binding, error) {
	switch {
	case b.consumer.NumAckPending == 0 || b.oneAtATime():
		return b, nil
	case l.minor < resetSince:
		if b.generation() != b.creationTime() { // the consumer may hold the only record of it
			if err := b.recordGeneration(ctx, l); err != nil {
				return nil, err
			}
		}
		if err := l.deleteConsumer(ctx, b.streamName(), b.consumer.Name); err != nil {
			return nil, err
		}
		return putOwnConsumer(ctx, l, b.queue, b.consumer.Config)
	}
	info, err := request[jetstream.ConsumerInfo](ctx, l, "CONSUMER.RESET."+b.path(), nil)
	if err != nil {
		return nil, err
	}
	return newBinding(b.queue, info, b.ownName), nil
}
