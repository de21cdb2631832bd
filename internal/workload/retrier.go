package workload

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
)

// rediscovery is how soon a flow finds the waiting queues that a server with other settings has made.
const rediscovery = time.Minute

// retrier brings back the messages of one input that wait for another attempt. It does so whatever retryDelays
// is now, since messages may be left from other settings.
type retrier struct {
	*waiting.Retries
	// reader reads the copies, as if they were a further input.
	reader *reader
	// order is nil unless the input keeps one.
	order *holdback
}

// addRetrier returns nil if the input's messages have nowhere to wait, and in a test of flows.
func (f *Flow) addRetrier(feed *feed, input *flow.Input) *retrier {
	resources := &f.plan.Resources
	retries := waiting.NewRetries(resources.Brokers, input.Broker, f.plan.Graph.RetryPrefix(input))
	if retries == nil || !input.RetriesLater() || resources.Sandbox != nil {
		return nil
	}
	t := &retrier{Retries: retries}
	t.reader = &reader{flow: f, feed: feed, input: input, retrier: t, trouble: trouble{log: f.log}}
	settings := f.scheduler.currentSettings()
	t.reader.chooseKeys(settings)
	if settings.Ordered(input) {
		t.order = newHoldback(t, settings)
		t.reader.receiver = t.order.copies
	} else {
		t.reader.receiver = retries.Receiver()
	}
	f.readers, f.retriers = append(f.readers, t.reader), append(f.retriers, t)
	return t
}

// prepareWaiting makes sure of the queues that messages will wait on.
func (f *Flow) prepareWaiting(ctx context.Context, settings Settings) error {
	resources := &f.plan.Resources
	if resources.Sandbox != nil {
		return nil
	}
	for _, r := range f.readers {
		if r.retrier == nil && r.input.RetriesLater() && len(settings.RetryDelays) > 0 {
			return waiting.ErrNoStore
		}
	}
	for _, t := range f.retriers {
		if err := t.declare(ctx, settings.RetryDelays); err != nil {
			return err
		}
	}
	for _, use := range f.plan.Graph.Queues {
		if use.Delay == 0 {
			continue
		}
		name, store := waiting.Home(resources.Brokers, use.Broker)
		if store == nil {
			return waiting.ErrNoStore
		}
		queue := use.Delayed().On(name)
		if err := store.Declare(ctx, transport.Queue{Name: queue, Internal: true}); err != nil {
			return err
		}
		if f.host.Relay != nil {
			f.host.Relay.Watch(name, queue)
		}
	}
	return nil
}

func (t *retrier) declare(ctx context.Context, delays Delays) error {
	for _, delay := range delays {
		if err := t.Declare(ctx, delay); err != nil {
			return err
		}
	}
	if len(delays) == 0 || t.order == nil {
		return nil
	}
	return t.Declare(ctx, 0)
}

// load must succeed before an ordered input is read, or a new message could overtake one that waits.
func (t *retrier) load(ctx context.Context) error {
	if t.order == nil {
		return nil
	}
	return t.order.copies.Load(ctx)
}

// discover finds the queues of an input without an order. It is silent about a broker that is down, since the flow
// may have no use for it.
func (t *retrier) discover(ctx context.Context) {
	for t.order == nil {
		pause := rediscovery
		if t.Discover(ctx) != nil {
			pause = lastBackoff
		} else if !t.inUse() {
			return
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

func (t *retrier) inUse() bool { return len(t.Queues()) > 0 }

// waitingSince is when the oldest waiting message was stored, or else the present.
func (t *retrier) waitingSince(ctx context.Context) (time.Time, error) {
	since := time.Now()
	occupied, err := t.Occupied(ctx)
	for _, queue := range occupied {
		if queue.Oldest.Before(since) {
			since = queue.Oldest
		}
	}
	return since, err
}

// awaitsRetries reports whether any message waits for another attempt. It is true in case of doubt.
func (f *Flow) awaitsRetries() bool {
	for _, t := range f.retriers {
		occupied, err := t.Occupied(f.intake)
		if len(occupied) > 0 || err != nil && t.inUse() {
			return true
		}
	}
	return false
}
