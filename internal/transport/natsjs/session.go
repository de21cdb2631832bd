package natsjs

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// session is a spell of reading one consumer over one link. It ends with its
// mailbox, whenever deliveries may have been lost.
type session struct {
	*mailbox
	binding *binding

	// The receiver's lock guards the rest.
	credit   credit
	due      time.Time // by when the open pulls must have ended
	expected uint64    // the next consumer sequence number; 0 if gaps do not matter
	// position and sequence are those of the furthest delivery so far, in the stream and among the consumer's.
	position, sequence uint64
	// verified is a time, by the broker's clock, when the stream was still the
	// same. A message stored by then cannot be from a later generation.
	verified int64
}

// live returns the current session, or nil if it has ended.
func (r *receiver) live() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session == nil || r.session.ctx.Err() != nil {
		return nil
	}
	return r.session
}

// connect returns the current session, beginning one if need be.
func (r *receiver) connect(ctx context.Context) (*session, error) {
	if s := r.live(); s != nil {
		return s, nil
	}
	select {
	case r.connecting <- struct{}{}:
		defer func() { <-r.connecting }()
	case <-ctx.Done():
		return nil, wire.Interrupted(ctx)
	}
	if s := r.live(); s != nil {
		return s, nil
	}
	l, err := r.broker.link()
	if err != nil {
		return nil, err
	}
	b, err := r.prepare(ctx, l)
	if err != nil {
		return nil, err
	}
	lost, err := r.findLost(ctx, l, b)
	if err != nil {
		return nil, err
	}

	s := &session{mailbox: l.newMailbox(apiPrefix + "CONSUMER.MSG.NEXT." + b.path()), binding: b, verified: math.MaxInt64}
	s.position, s.sequence = b.consumer.Delivered.Stream, b.consumer.Delivered.Consumer
	if !b.ownName {
		s.verified = b.stream.TimeStamp.UnixNano()
	}
	if r.input.Ordered && !b.oneAtATime() {
		s.expected = b.consumer.Delivered.Consumer + 1
	}
	if err := s.listen(func(m reply) { r.handle(s, m) }); err != nil {
		return nil, err
	}
	return s, r.install(s, lost)
}

// prepare returns the binding for a new session.
func (r *receiver) prepare(ctx context.Context, l *link) (*binding, error) {
	r.mu.Lock()
	b, first := r.binding, r.session == nil
	r.mu.Unlock()
	if first && !r.input.Ordered {
		return b, nil // from Open; if it is out of date, the first pull shows that
	}
	if r.losses.atRisk() {
		if _, err := b.sameStream(ctx, l); errors.Is(err, errStale) {
			r.losses.streamGone(b.queue)
		}
	}
	b, err := r.broker.bind(ctx, l, r.input)
	if err == nil {
		err = r.checkLosses(ctx, l, b)
	}
	if err != nil || !r.input.Ordered {
		return b, err
	}
	return b.rewind(ctx, l)
}

// findLost returns the held messages that have left the stream. A broker that
// loses its newest writes uses their positions again, and an acknowledgement
// would then settle a stranger. One message that survived vouches for all before it.
func (r *receiver) findLost(ctx context.Context, l *link, b *binding) ([]transport.Identity, error) {
	r.mu.Lock()
	ids := r.held.identities()
	r.mu.Unlock()
	if len(ids) == 0 || ids[0].Source != b.source {
		return nil, nil
	}
	for i, id := range slices.Backward(ids) {
		m, err := l.messageAt(ctx, b.streamName(), id.Position)
		if err != nil {
			return nil, err
		}
		if m != nil && m.Time.UnixNano() == id.Stored {
			return ids[i+1:], nil
		}
	}
	return ids, nil
}

// install makes a session the current one, and carries the held messages over to it.
func (r *receiver) install(s *session, lost []transport.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state == closed {
		s.end(receiverClosed())
		return receiverClosed()
	}
	b := s.binding
	if r.held.source != b.source {
		// What the old session pulled from the new stream would otherwise wait out its deadline.
		created := b.stream.Created.UnixNano()
		s.tell(verbNak, r.held.subjects(func(m holding) bool { return m.stored >= created }))
		r.held = holdings{source: b.source, all: map[uint64]holding{}}
	}
	for _, id := range lost {
		if m, ok := r.held.find(id); ok {
			r.held.set(id.Position, m, gone)
		}
	}
	for position, m := range r.held.all {
		m.renewed = time.Time{} // an extension may have been lost with the old session
		switch {
		case m.standing == gone:
		case position > b.consumer.Delivered.Stream || r.session.binding.path() != b.path():
			r.held.set(position, m, orphaned)
		default:
			r.held.set(position, m, m.standing)
		}
	}
	r.held.dropWaiting(func(m holding) bool { return r.input.Ordered || m.standing != pending })

	r.session, r.binding, r.ackWait = s, b, ackWait(&b.consumer.Config)
	r.reclaim(s)
	return nil
}
