package natsjs

import (
	"context"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// Queues describes every subject that a stream stores by name, and those under
// a wildcard that this process has used.
func (b *Broker) Queues(ctx context.Context) ([]transport.QueueState, error) {
	l, err := b.link()
	if err != nil {
		return nil, b.named(err)
	}
	streams, err := list[jetstream.StreamInfo](ctx, l, "STREAM.LIST")
	if err != nil {
		return nil, b.named(err)
	}
	queues, used := map[string]*queue{}, b.queues.names()
	for _, stream := range streams {
		for _, subject := range stream.Config.Subjects {
			if transport.CheckQueueName(subject) == nil {
				queues[subject] = &queue{name: subject, stream: stream}
				continue
			}
			for _, name := range used {
				if covers([]string{subject}, name) {
					queues[name] = &queue{name: name, stream: stream}
				}
			}
		}
	}
	states := make([]transport.QueueState, 0, len(queues))
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		state, err := queues[name].state(ctx, l)
		if err == nil {
			states = append(states, state)
		} else if !isMissing(err) {
			return nil, b.named(aboutQueue(name, err))
		}
	}
	return states, nil
}

// Inspect describes one queue.
func (b *Broker) Inspect(ctx context.Context, name string) (state transport.QueueState, err error) {
	err = b.withQueue(ctx, name, func(l *link, q *queue) (err error) {
		state, err = q.state(ctx, l)
		return err
	})
	return state, err
}

// withQueue looks a queue up afresh, without creating it, and does something with it.
func (b *Broker) withQueue(ctx context.Context, name string, do func(*link, *queue) error) error {
	if err := transport.CheckQueueName(name); err != nil {
		return err
	}
	l, err := b.link()
	if err != nil {
		return b.named(err)
	}
	q, err := l.findQueue(ctx, name)
	if err == nil {
		err = do(l, q)
	}
	return b.named(aboutQueue(name, err))
}

func (q *queue) state(ctx context.Context, l *link) (transport.QueueState, error) {
	stream := &q.stream.State
	empty := transport.QueueState{Name: q.name, First: stream.LastSeq + 1, Last: stream.LastSeq}
	if stream.Msgs == 0 {
		return empty, nil
	}
	state := transport.QueueState{Name: q.name, Depth: stream.Msgs, First: stream.FirstSeq, Last: stream.LastSeq, Oldest: stream.FirstTime}
	reader, err := q.slowestReader(ctx, l)
	if err != nil {
		return empty, err
	}
	if !q.ours() {
		if state.Depth, err = l.countMessages(ctx, q.streamName(), q.name); err != nil {
			return empty, err
		}
	}
	if !q.ours() || !q.isWorkQueue() {
		from := stream.FirstSeq
		if reader != nil && !q.isWorkQueue() {
			state.Depth, from = min(state.Depth, backlog(reader)), reader.AckFloor.Stream+1
		}
		first, err := l.nextMessage(ctx, q.streamName(), q.pattern(), from)
		if err != nil || first == nil || state.Depth == 0 {
			return empty, err
		}
		state.First, state.Last, state.Oldest = first.Sequence, max(state.Last, first.Sequence), first.Time
	}
	if reader != nil {
		state.Held = min(state.Depth, held(reader))
	}
	return state, nil
}

// slowestReader returns the consumer that is furthest behind on the queue, or
// nil. If any of its consumers are ours, those of other programs do not count.
func (q *queue) slowestReader(ctx context.Context, l *link) (slowest *jetstream.ConsumerInfo, err error) {
	consumers, err := q.consumers(ctx, l)
	isOurs := func(c *jetstream.ConsumerInfo) bool { return c.Config.Metadata[formatKey] != "" }
	anyOurs := slices.ContainsFunc(consumers, isOurs)
	for _, c := range consumers {
		if isOurs(c) == anyOurs && (slowest == nil || backlog(c) > backlog(slowest)) {
			slowest = c
		}
	}
	return slowest, err
}

func held(c *jetstream.ConsumerInfo) uint64    { return uint64(max(c.NumAckPending, 0)) }
func backlog(c *jetstream.ConsumerInfo) uint64 { return c.NumPending + held(c) }
