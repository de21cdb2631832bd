package natsjs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// What can be said to a consumer about a delivery.
const (
	verbAck        = ""
	verbNak        = "-NAK"
	verbInProgress = "+WPI"
)

// confirmEvery asks for replies along the way, so that a slow disk is not taken for silence.
const confirmEvery = 256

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

// Ack removes messages from the queue. After an error it still holds them all.
// Those that it does not hold are settled or gone already, which is no error.
func (r *receiver) Ack(ctx context.Context, ids []transport.Identity) error {
	if len(ids) == 0 {
		return nil
	}
	r.mu.Lock()
	if r.state != open {
		r.mu.Unlock()
		return receiverClosed()
	}
	held := slices.ContainsFunc(ids, r.held.has)
	r.acks.Add(1)
	r.mu.Unlock()
	defer r.acks.Done()
	if !held {
		return nil
	}

	err := r.ack(ctx, ids)
	if errors.Is(err, errStale) {
		err = r.ack(ctx, ids)
	}
	if err == nil {
		r.release(ids)
	}
	return r.broker.named(err)
}

func (r *receiver) ack(ctx context.Context, ids []transport.Identity) error {
	s, err := r.connect(ctx)
	if err != nil {
		return err
	}
	subjects, orphans := r.ackSubjects(ids)
	if len(orphans) > 0 {
		if err := r.resolveOrphans(ctx, s, orphans); err != nil {
			return s.failed(err)
		}
		subjects, orphans = r.ackSubjects(ids)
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
		err := s.settle(ctx, verbAck, subjects)
		// The server confirms an acknowledgement even if it has failed to store it.
		if err := cmp.Or(s.link.fault(), err); err != nil {
			return s.failed(err)
		}
	}
	if len(orphans) > 0 {
		return failure.Errorf(failure.Transient, "cannot acknowledge %d messages until the consumer has delivered them again", len(orphans))
	}
	return nil
}

// ackSubjects returns where to acknowledge messages, and those that cannot be yet.
func (r *receiver) ackSubjects(ids []transport.Identity) (subjects []string, orphans []transport.Identity) {
	subjects = make([]string, 0, len(ids))
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		switch m, ok := r.held.find(id); {
		case !ok || m.standing == gone:
		case m.standing == orphaned:
			orphans = append(orphans, id)
		default:
			subjects = append(subjects, m.subject)
		}
	}
	return subjects, orphans
}

// release stops holding messages that have been acknowledged.
func (r *receiver) release(ids []transport.Identity) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		if r.held.has(id) {
			r.held.drop(id.Position)
		}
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
