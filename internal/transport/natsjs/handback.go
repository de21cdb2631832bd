package natsjs

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// Close stops reading, and hands back every message not acknowledged. If the
// broker cannot be told, they come again when their deadline passes.
func (r *receiver) Close(ctx context.Context) error {
	r.mu.Lock()
	if r.state != open {
		r.mu.Unlock()
		return nil
	}
	r.state = closing
	r.mu.Unlock()
	r.cancel()
	defer r.finish()
	r.broker.receivers.Delete(r)

	r.awaitAcks(ctx)
	r.broker.noteUpkeep(r.reportRemoved(ctx))
	if err := r.handBack(ctx); !isMissing(err) {
		return r.broker.named(err)
	}
	return nil
}

func (r *receiver) awaitAcks(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		r.acks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// reportRemoved makes a last check for losses, among which are now the held messages that have left the stream.
func (r *receiver) reportRemoved(ctx context.Context) error {
	s := r.live()
	if s == nil || !r.losses.atRisk() {
		return nil
	}
	now, err := s.binding.reread(ctx, s.link)
	if err != nil {
		return err
	}
	var gone []transport.PositionRange
	r.mu.Lock()
	for _, id := range r.held.identities() {
		if id.Position < now.stream.State.FirstSeq {
			gone = append(gone, transport.PositionRange{First: id.Position, Last: id.Position})
		}
	}
	r.mu.Unlock()
	if len(gone) > 0 && now.removalCause() != "" {
		r.losses.report(now.queue, now.consumer.Name, unfinished, gone, false) // some may have been committed
	}
	return r.checkLosses(ctx, s.link, now)
}

func (r *receiver) handBack(ctx context.Context) error {
	r.mu.Lock()
	empty := len(r.held.all) == 0
	r.mu.Unlock()
	if empty && r.live() == nil {
		return nil
	}
	s, err := r.connect(ctx)
	if err != nil {
		return err
	}
	// Open pulls must end first, or they would be given what we hand back.
	s.drain(ctx)

	r.mu.Lock()
	subjects := r.held.subjects(func(holding) bool { return true })
	r.mu.Unlock()
	if len(subjects) == 0 {
		return nil
	}
	if err := s.binding.guard(ctx, s.link); err != nil {
		return err
	}
	// Asking after the consumer makes it forget our ended pulls. Otherwise it tries
	// the first message on one of them, and moves that to the back of the line.
	_, _ = s.link.consumerInfo(ctx, s.binding.streamName(), s.binding.consumer.Name)
	return s.link.replies.settle(ctx, verbNak, subjects)
}

func (r *receiver) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state, r.held = closed, holdings{}
	if r.extender != nil {
		r.extender.Stop()
	}
	if r.session != nil {
		r.session.end(receiverClosed())
	}
}

// reclaimAll hands back what was held when an embedded broker last ended. Its
// readers ended with it, and a broker forgets over a restart what they handed
// back. Only our consumers on our work queues are reset: there nothing that was
// acknowledged can return. They go back to the oldest stored message, not to their
// floors: the broker records an acknowledgement before it removes the message, and
// after a crash between the two it would neither remove nor deliver that one.
// The floor of an empty queue moves to its end, and so past any messages that were lost there.
func (l *link) reclaimAll(ctx context.Context) error {
	streams, err := list[jetstream.StreamInfo](ctx, l, "STREAM.LIST")
	if err != nil {
		return err
	}
	for _, stream := range streams {
		q := &queue{name: stream.Config.Metadata[queueKey], stream: stream}
		if !q.ours() || !q.isWorkQueue() || stream.State.LastSeq == 0 || stream.State.Consumers == 0 {
			continue
		}
		consumers, err := q.consumers(ctx, l)
		if err != nil {
			return err
		}
		for _, consumer := range consumers {
			if consumer.Config.Metadata[queueKey] != q.name {
				continue
			}
			reset := "CONSUMER.RESET." + newBinding(q, consumer, true).path()
			if _, err := request[jetstream.ConsumerInfo](ctx, l, reset, map[string]uint64{"seq": stream.State.FirstSeq}); err != nil {
				return err
			}
		}
	}
	return nil
}
