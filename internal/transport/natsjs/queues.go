package natsjs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// backoutMemory is how long a backout queue remembers message ids.
	backoutMemory = 24 * time.Hour
	// deletionTime is left to a broker to finish deleting a stream. It reports the
	// stream gone before it removes the files, and would remove a new namesake's instead.
	deletionTime = 500 * time.Millisecond
)

// catalogue remembers the queues in use, so that sending needs no look-up.
type catalogue struct {
	mu       sync.RWMutex
	known    map[string]*queue // nil for one that must be looked up again
	sizes    map[string]int    // each stream's max_msg_size as last seen, which forget leaves
	backout  map[string]bool
	internal map[string]bool
}

func (c *catalogue) get(name string) *queue {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.known[name]
}

func (c *catalogue) names() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.known))
}

func (c *catalogue) put(q *queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known, c.sizes = map[string]*queue{}, map[string]int{}
	}
	c.known[q.name], c.sizes[q.name] = q, int(q.stream.Config.MaxMsgSize)
}

// maxSize is the most bytes that a queue takes in one message, if it is positive.
func (c *catalogue) maxSize(name string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.sizes[name]
}

// remove records that a queue which was found before has no stream now.
func (c *catalogue) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.known[name]; ok {
		c.known[name], c.sizes[name] = nil, 0
	}
}

func (c *catalogue) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known[name] != nil {
		c.known[name] = nil
	}
}

// existed reports whether the queue was ever found.
func (c *catalogue) existed(name string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	_, ok := c.known[name]
	return ok
}

// markBackout lasts, so that a backout queue that is deleted comes back as one.
func (c *catalogue) markBackout(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backout == nil {
		c.backout = map[string]bool{}
	}
	c.backout[name] = true
}

// markInternal lasts in the same way.
func (c *catalogue) markInternal(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.internal == nil {
		c.internal = map[string]bool{}
	}
	c.internal[name] = true
}

// isKept reports whether the server itself answers for a queue's messages until they are taken.
func (c *catalogue) isKept(name string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.backout[name] || c.internal[name]
}

func (c *catalogue) isBackout(name string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.backout[name]
}

// Declare makes sure that a queue exists, creating it if that is allowed, and that it would keep what is sent to it.
func (b *Broker) Declare(ctx context.Context, queue transport.Queue) error {
	if err := transport.CheckQueueName(queue.Name); err != nil {
		return err
	}
	if queue.Backout {
		b.queues.markBackout(queue.Name)
	}
	if queue.Internal {
		b.queues.markInternal(queue.Name)
	}
	l, err := b.link()
	if err == nil {
		_, err = b.ensureDestination(ctx, l, queue.Name)
	}
	return b.named(err)
}

// ensureDestination is ensureQueue for a queue that is to be sent to.
func (b *Broker) ensureDestination(ctx context.Context, l *link, name string) (*queue, error) {
	approval := l.approvalNow()
	q, err := b.ensureQueue(ctx, l, name)
	if err != nil {
		return nil, err
	}
	if err := q.checkDestination(ctx, l, b.queues.isKept(name)); err != nil {
		return nil, aboutQueue(name, err)
	}
	approved := *q
	approved.approval = approval
	b.queues.put(&approved)
	b.watchDestination(q)
	return &approved, nil
}

// ensureQueue looks a queue up afresh, and creates it if it must and may.
func (b *Broker) ensureQueue(ctx context.Context, l *link, name string) (*queue, error) {
	q, err := l.onceCreated(ctx, func() (*queue, error) {
		q, err := l.findQueue(ctx, name)
		if errors.Is(err, transport.ErrNoQueue) && b.cfg.CreateQueues {
			q, err = b.createQueue(ctx, l, name)
		}
		if err == nil && q.ours() {
			err = q.recordGeneration(ctx, l)
		}
		if err == nil && b.queues.isBackout(name) {
			err = b.lengthenMemory(ctx, l, q)
		}
		return q, err
	})
	if err != nil {
		return nil, aboutQueue(name, err)
	}
	b.checkReplicas(l, q)
	b.queues.put(q)
	return q, nil
}

// refresh looks again at a queue whose limits may have changed. If it cannot,
// the next Send does, and reports why not.
func (b *Broker) refresh(ctx context.Context, l *link, name string) {
	switch q, err := l.findQueue(ctx, name); {
	case err == nil:
		b.queues.put(q)
	case errors.Is(err, transport.ErrNoQueue):
		b.queues.remove(name)
	}
}

// refreshSoon refreshes a queue without waiting, unless that is under way.
func (b *Broker) refreshSoon(name string) {
	if l, err := b.link(); err == nil {
		b.refreshes.DoChan(name, func() (any, error) {
			b.refresh(b.ctx, l, name)
			return struct{}{}, nil
		})
	}
}

// findQueue looks for the stream that stores a subject: first ours, then any.
func (l *link) findQueue(ctx context.Context, name string) (*queue, error) {
	info, err := l.streamInfo(ctx, streamName(name))
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) || err == nil && !covers(info.Config.Subjects, name) {
		info, err = l.streamBySubject(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	if format, ok := info.Config.Metadata[formatKey]; ok && format != formatVersion {
		return nil, failure.Errorf(failure.Environment, "stream %s has format %q, which needs a newer integrationserver", info.Config.Name, format)
	}
	return &queue{name: name, stream: info}, nil
}

func (l *link) streamBySubject(ctx context.Context, subject string) (*jetstream.StreamInfo, error) {
	found, err := request[struct{ Streams []string }](ctx, l, "STREAM.NAMES", fields{"subject": subject})
	if err != nil {
		return nil, err
	}
	if len(found.Streams) == 0 {
		return nil, failure.Mark(failure.Environment, transport.ErrNoQueue)
	}
	return l.streamInfo(ctx, found.Streams[0])
}

func (b *Broker) createQueue(ctx context.Context, l *link, name string) (*queue, error) {
	if b.queues.existed(name) {
		if err := pause(ctx, deletionTime); err != nil {
			return nil, err
		}
	}
	cfg := streamConfig(name)
	info, err := b.createStream(ctx, l, cfg)
	if hasCode(err, jetstream.JSErrCodeStreamNameInUse, codeSubjectsOverlap) {
		if q, findErr := l.findQueue(ctx, name); findErr == nil {
			return q, nil // someone else was quicker
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create stream %s: %w", cfg.Name, l.withStoreFull(err))
	}
	if b.embedded != nil {
		b.embedded.store.CopySettings(cfg.Name)
	}
	b.cfg.Logger.Debug().Str("queue", name).Str("stream", cfg.Name).Msg("queue created")
	return &queue{name: name, stream: info}, nil
}

// lengthenMemory gives a backout queue of ours its long duplicate window. A
// broker whose limits forbid that still gets to store the copies.
func (b *Broker) lengthenMemory(ctx context.Context, l *link, q *queue) error {
	cfg := q.stream.Config
	want := backoutMemory
	if cfg.MaxAge > 0 {
		want = min(want, cfg.MaxAge)
	}
	if !q.ours() || cfg.Duplicates >= want {
		return nil
	}
	err := l.updateStream(ctx, q, func(cfg *jetstream.StreamConfig) { cfg.Duplicates = want })
	if failure.KindOf(err) == failure.Environment && !isMissing(err) {
		b.cfg.Logger.Warn().Err(err).Str("queue", q.name).Msg("cannot lengthen the backout queue's duplicate window")
		return nil
	}
	return err
}

// aboutQueue says which queue an error is about.
func aboutQueue(name string, err error) error {
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
		err = failure.Mark(failure.Environment, transport.ErrNoQueue)
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("queue %s: %w", name, err)
}
