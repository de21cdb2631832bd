package natsjs

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// sessionTries is how many sessions one Receive goes through before it reports why they end.
	sessionTries = 4
	sessionPause = 25 * time.Millisecond
)

type receiverState uint8

const (
	open receiverState = iota
	closing
	closed
)

func receiverClosed() error {
	return failure.Errorf(failure.Shutdown, "the receiver has been closed")
}

// receiver reads one consumer with pulls of its own: the jetstream package's
// iterators neither follow a changing window nor give back what they prefetched.
type receiver struct {
	broker *Broker
	input  transport.Input

	ctx        context.Context // ends when Close begins
	cancel     context.CancelFunc
	connecting chan struct{}  // held while a session is begun; taken before mu
	wake       chan struct{}  // tells Receive that something has arrived
	overdue    *time.Timer    // Receive's own
	acks       sync.WaitGroup // calls of Ack under way
	losses     *lossWatch

	mu        sync.Mutex // never held while waiting for the network
	state     receiverState
	binding   *binding // the latest
	session   *session // the latest; nil before the first Receive
	reviewed  approval // when its stream and consumer were last looked at
	window    transport.Window
	held      holdings
	reclaimed chan struct{} // if not nil, is closed once no message is orphaned
	ackWait   time.Duration
	extender  *time.Timer // nil while nothing is held
}

var (
	_ transport.Receiver = (*receiver)(nil)
	_ transport.Progress = (*receiver)(nil)
)

// Open starts reading a queue, which it creates if it must and may. The receiver
// is also a transport.Progress.
func (b *Broker) Open(ctx context.Context, input transport.Input) (transport.Receiver, error) {
	if err := checkInput(input); err != nil {
		return nil, err
	}
	l, err := b.link()
	if err != nil {
		return nil, b.named(err)
	}
	opened := l.approvalNow()
	bound, err := b.bind(ctx, l, input)
	if err != nil {
		return nil, b.named(err)
	}
	r := &receiver{
		broker:     b,
		input:      input,
		binding:    bound,
		losses:     &lossWatch{broker: b},
		reviewed:   opened,
		connecting: make(chan struct{}, 1),
		wake:       make(chan struct{}, 1),
		overdue:    time.NewTimer(pullExpiry),
	}
	if err := r.checkLosses(ctx, l, bound); err != nil {
		return nil, b.named(err)
	}
	r.ctx, r.cancel = context.WithCancel(b.ctx)
	b.receivers.Store(r, nil)
	return r, nil
}

// checkLosses reports what was removed while nothing read. A command that reads once has missed nothing.
func (r *receiver) checkLosses(ctx context.Context, l *link, b *binding) error {
	if r.input.Visiting {
		return nil
	}
	return r.losses.check(ctx, l, b.queue, b.consumer)
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) ([]transport.Delivery, error) {
	window = normalise(window)
	for try := 1; ; try++ {
		if ctx.Err() != nil {
			return nil, wire.Interrupted(ctx)
		}
		if r.ctx.Err() != nil {
			return nil, receiverClosed()
		}
		s, err := r.connect(ctx)
		if err != nil {
			return nil, r.broker.named(err)
		}
		batch, err := r.receive(ctx, s, window)
		if err != nil {
			err = cmp.Or(s.link.fault(), err)
		}
		if err == nil || s.ctx.Err() == nil || failure.KindOf(err) != failure.Transient || try == sessionTries {
			return batch, r.broker.named(err)
		}
		if err := pause(ctx, time.Duration(try-1)*sessionPause); err != nil {
			return nil, err
		}
	}
}

// receive waits for messages for as long as one session lasts.
func (r *receiver) receive(ctx context.Context, s *session, window transport.Window) ([]transport.Delivery, error) {
	for {
		r.mu.Lock()
		if err := r.usable(s); err != nil {
			r.mu.Unlock()
			return nil, err
		}
		r.window = window
		batch := r.held.take(window, s.verified)
		r.topUp(s)
		if len(batch) > 0 {
			r.mu.Unlock()
			return batch, nil
		}
		unverified, due := r.held.newest(), s.due
		r.mu.Unlock()

		var err error
		if unverified > 0 {
			err = r.vouch(ctx, s, unverified)
		} else {
			err = r.await(ctx, s, due)
		}
		if err != nil {
			return nil, err
		}
	}
}

// usable says why a session can return no more messages. The caller holds the lock.
func (r *receiver) usable(s *session) error {
	switch {
	case r.state != open:
		return receiverClosed()
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	}
	return nil
}

// vouch verifies that the messages that have arrived, the newest stored at the
// given time, are from the session's generation of the stream.
func (r *receiver) vouch(ctx context.Context, s *session, newest int64) error {
	at, err := s.binding.verify(ctx, s.link)
	if err != nil {
		return s.failed(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s.verified = max(newest, at.UnixNano())
	return nil
}

// failed ends the session if err shows that its binding is stale, and returns err.
func (s *session) failed(err error) error {
	if isMissing(err) {
		s.end(err)
	}
	return err
}

func (r *receiver) await(ctx context.Context, s *session, due time.Time) error {
	r.overdue.Reset(time.Until(due))
	select {
	case <-r.wake:
	case <-s.ctx.Done():
	case <-r.ctx.Done():
		return receiverClosed()
	case <-ctx.Done():
		return wire.Interrupted(ctx)
	case <-r.overdue.C:
		s.end(failure.Errorf(failure.Transient, "the consumer does not answer pulls"))
	}
	return nil
}

// Acknowledged returns the consumer's acknowledgement floor, and the broker's time of reading it.
func (r *receiver) Acknowledged(ctx context.Context) ([]transport.Identity, error) {
	l, err := r.broker.link()
	if err != nil {
		return nil, r.broker.named(err)
	}
	r.mu.Lock()
	b := r.binding
	r.mu.Unlock()

	floor, err := r.floor(ctx, l, b)
	if isMissing(err) {
		if b, err = r.broker.bind(ctx, l, r.input); err == nil {
			floor, err = r.floor(ctx, l, b)
		}
	}
	if err != nil {
		return nil, r.broker.named(err)
	}
	return []transport.Identity{floor}, nil
}

func (r *receiver) floor(ctx context.Context, l *link, b *binding) (transport.Identity, error) {
	info, err := l.consumerInfo(ctx, b.streamName(), b.consumer.Name)
	if err == nil {
		err = b.guard(ctx, l)
	}
	if err != nil {
		return transport.Identity{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ackWait = ackWait(&info.Config) // another server may have changed it
	source := b.queue.source(info.Name, filtersOf(&info.Config))
	return transport.Identity{Source: source, Position: info.AckFloor.Stream, Stored: info.TimeStamp.UnixNano()}, nil
}
