package natsjs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

// What can be said to a consumer about a delivery.
const (
	verbAck        = ""
	verbNak        = "-NAK"
	verbInProgress = "+WPI"
)

const (
	// confirmEvery asks for replies along the way, so that a slow disk is not taken for silence.
	confirmEvery = 256
	// reclaimWait is how long Ack waits for orphaned messages to be delivered again.
	reclaimWait = 2 * time.Second
)

// tell says the same about many deliveries, without confirmation. An error
// ends the link, which the next call notices.
func (m *mailbox) tell(verb string, subjects []string) {
	data := []byte(verb)
	for _, subject := range subjects {
		if m.link.explain(m.link.conn.Publish(subject, data)) != nil {
			return
		}
	}
}

// settle says the same about many deliveries, and waits until the consumer has
// acted. It works in order, so a reply covers everything before it.
func (m *mailbox) settle(ctx context.Context, verb string, subjects []string) error {
	c := m.begin(func(subject string) bool { return slices.Contains(subjects, subject) })
	defer c.end()
	awaited := 0
	for group := range slices.Chunk(subjects, confirmEvery) {
		last := len(group) - 1
		m.tell(verb, group[:last])
		if err := c.ask(awaited, nats.Msg{Subject: group[last], Data: []byte(verb)}); err != nil {
			return err
		}
		awaited++
	}
	for awaited > 0 {
		replies, err := c.await(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(replies, func(r reply) bool { return r.status() == statusNoResponders }) {
			return stale()
		}
		awaited -= len(replies)
	}
	return nil
}

// Ack removes messages from the queue. Those of a stream that has since been
// deleted are gone already, which is no error.
func (r *receiver) Ack(ctx context.Context, ids []transport.Identity) error {
	if len(ids) == 0 {
		return nil
	}
	r.mu.Lock()
	if r.state != open {
		r.mu.Unlock()
		return receiverClosed()
	}
	started := r.session != nil
	r.acks.Add(1)
	r.mu.Unlock()
	defer r.acks.Done()
	if !started {
		return r.broker.named(notHeld(len(ids)))
	}

	err := r.ack(ctx, ids)
	if errors.Is(err, errStale) {
		err = r.ack(ctx, ids)
	}
	r.release(ids, err)
	return r.broker.named(err)
}

func notHeld(n int) error {
	return failure.Errorf(failure.Transient, "cannot acknowledge %d messages that the consumer no longer counts as ours", n)
}

func (r *receiver) ack(ctx context.Context, ids []transport.Identity) error {
	s, err := r.connect(ctx)
	if err != nil {
		return err
	}
	subjects, missing, reclaimed := r.ackSubjects(ids)
	if reclaimed != nil {
		select {
		case <-reclaimed:
		case <-s.ctx.Done():
		case <-ctx.Done():
		case <-time.After(reclaimWait):
		}
		subjects, missing, _ = r.ackSubjects(ids)
	}
	if len(subjects) > 0 {
		if err := s.binding.guard(ctx, s.link); err != nil {
			return s.failed(err)
		}
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		// The replies come through the session's mailbox, so that they cannot
		// overtake a redelivery, which would then look like a new message.
		if err := s.settle(ctx, verbAck, subjects); err != nil {
			return s.failed(err)
		}
	}
	if missing > 0 {
		return notHeld(missing)
	}
	return nil
}

// ackSubjects returns where to acknowledge messages, and how many cannot be.
// If some of those are orphans, it also returns a channel to wait on.
func (r *receiver) ackSubjects(ids []transport.Identity) (subjects []string, missing int, reclaimed <-chan struct{}) {
	subjects = make([]string, 0, len(ids))
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		switch m, ok := r.held.all[id.Position]; {
		case id.Source != r.held.source:
		case !ok:
			missing++
		case m.stored != id.Stored || m.standing == gone:
		case m.standing == orphaned:
			missing++
			if r.reclaimed == nil {
				r.reclaimed = make(chan struct{})
			}
			reclaimed = r.reclaimed
		default:
			subjects = append(subjects, m.subject)
		}
	}
	return subjects, missing, reclaimed
}

// release stops holding messages, after an acknowledgement that may have failed.
func (r *receiver) release(ids []transport.Identity, ackErr error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	passed := false // the consumer has moved past one of them
	for _, id := range ids {
		if m, ok := r.held.find(id); ok {
			passed = passed || m.standing == pending
			r.held.drop(id.Position)
		}
	}
	if ackErr != nil && passed && r.input.Ordered {
		r.session.end(failure.Errorf(failure.Transient, "an acknowledgement failed, so its messages must come again first"))
	}
}

// keepAlive sees to it that deadlines are extended. The caller holds the lock.
// A message is due a third of the way to its deadline, and is seen by half way.
func (r *receiver) keepAlive() {
	if r.extender == nil && len(r.held.all) > 0 && r.state != closed && r.broker.ctx.Err() == nil {
		r.extender = time.AfterFunc(max(r.ackWait/6, time.Millisecond), r.extend)
	}
}

func (r *receiver) extend() {
	r.mu.Lock()
	idle := len(r.held.all) == 0 || r.state == closed
	r.mu.Unlock()
	if !idle {
		if err := r.renew(); err != nil {
			r.broker.cfg.Logger.Debug().Err(err).Str("queue", r.input.Queue).Msg("cannot extend deadlines")
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.extender = nil
	r.keepAlive()
}

func (r *receiver) renew() error {
	s, err := r.connect(r.ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	r.mu.Lock()
	subjects := r.held.renew(now.Add(-r.ackWait/3), now)
	r.mu.Unlock()
	if len(subjects) == 0 {
		return nil
	}
	if err := s.binding.guard(s.ctx, s.link); err != nil {
		return s.failed(err)
	}
	s.tell(verbInProgress, subjects)
	return nil
}
