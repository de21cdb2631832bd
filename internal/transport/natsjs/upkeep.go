package natsjs

import (
	"context"
	"errors"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// upkeepInterval is how often streams whose limits remove messages are looked at.
	upkeepInterval = time.Second
	// reviewInterval is how often all else is: the consumers in use, and the queues' replicas.
	reviewInterval = 30 * time.Second
)

// keepUp follows what others do to the streams and consumers in use, until ctx ends.
func (b *Broker) keepUp(ctx context.Context, l *link) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	var raised time.Time
	for {
		if b.raiseDue.Swap(false) || time.Since(raised) > reviewInterval {
			raised = time.Now()
			b.noteUpkeep(b.raiseReplicas(ctx, l))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for r := range b.receivers.Range {
			b.noteUpkeep(r.(*receiver).review(ctx, l))
		}
		for _, name := range b.queues.names() {
			b.noteUpkeep(b.reviewDestination(ctx, l, name))
		}
	}
}

// noteUpkeep only logs an error. The next round tries again, and flows that meet the same fault report it.
func (b *Broker) noteUpkeep(err error) {
	if err != nil {
		b.cfg.Logger.Debug().Err(err).Msg("cannot look after a stream")
	}
}

// review looks for messages removed unread, and ends the session if its consumer has become unfit.
// The next session then refuses that consumer, and the flow pauses with the cause.
func (r *receiver) review(ctx context.Context, l *link) error {
	r.mu.Lock()
	bound, s := r.binding, r.session
	due := !bound.ownName || r.losses.atRisk() || !r.reviewed.holds(l, reviewInterval)
	if due {
		r.reviewed = l.approvalNow()
	}
	r.mu.Unlock()
	if !due {
		return nil
	}
	now, err := bound.reread(ctx, l)
	if errors.Is(err, errStale) {
		r.losses.streamGone(bound.queue)
	}
	if err != nil {
		return err
	}
	if s != nil && s.binding == bound && now.fault(l, r.input) != "" {
		s.end(failure.Errorf(failure.Transient, "the consumer's settings were changed"))
	}
	return r.checkLosses(ctx, l, now)
}

// reread returns the binding with the present settings and state of its stream and consumer, read in that order.
func (b *binding) reread(ctx context.Context, l *link) (*binding, error) {
	stream, err := b.sameStream(ctx, l)
	if err != nil {
		return nil, err
	}
	consumer, err := l.consumerInfo(ctx, b.streamName(), b.consumer.Name)
	if err != nil {
		return nil, err
	}
	q := *b.queue
	q.stream = stream
	return newBinding(&q, consumer, b.ownName), nil
}
