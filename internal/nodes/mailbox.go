package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// A mailbox that holds this much that no one has asked for backs the oldest out early.
	mostLetters     = 10_000
	mostLetterBytes = 64 << 20
	// settleInterval is how soon a reply leaves its queue after its use.
	settleInterval = 100 * time.Millisecond
	// sweepInterval is how soon one leaves that was used before a crash, or by a commit whose answer was lost.
	sweepInterval = time.Second
)

// mailbox reads a queue of replies for all instances, since brokers cannot select by correlation id alike.
type mailbox struct {
	broker   string
	input    transport.Input
	keep     time.Duration
	receipts Receipts

	mu sync.Mutex
	// letters has the replies that no unit has, oldest first; used, those that are to leave the queue.
	letters []letter
	used    []transport.Identity
	arrival chan struct{} // closed and replaced when letters grows
	failure error
}

type letter struct {
	transport.Delivery
	subject     Subject
	correlation string
	arrived     time.Time
}

func newMailbox(broker string, input transport.Input, keep time.Duration) *mailbox {
	return &mailbox{broker: broker, input: input, keep: keep, arrival: make(chan struct{})}
}

func (b *mailbox) locked(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *mailbox) add(letters ...letter) {
	b.letters = append(b.letters, letters...)
	close(b.arrival)
	b.arrival = make(chan struct{})
}

func (b *mailbox) fault() (err error) {
	b.locked(func() { err = b.failure })
	return err
}

// take waits until ctx ends for a reply that is open to the caller. It must then be given back or retired.
func (b *mailbox) take(ctx context.Context, correlation string, open, preferred replyTest) (letter, bool) {
	for {
		b.mu.Lock()
		i, arrival := b.find(correlation, preferred), b.arrival
		if i < 0 {
			i = b.find(correlation, open)
		}
		if i >= 0 {
			found := b.letters[i]
			b.letters = slices.Delete(b.letters, i, i+1)
			b.mu.Unlock()
			return found, true
		}
		b.mu.Unlock()
		select {
		case <-arrival:
		case <-ctx.Done():
			return letter{}, false
		}
	}
}

type replyTest func(Subject) bool

func (b *mailbox) find(correlation string, fits replyTest) int {
	return slices.IndexFunc(b.letters, func(l letter) bool { return l.correlation == correlation && fits(l.subject) })
}

func (b *mailbox) giveBack(l letter) { b.locked(func() { b.add(l) }) }

func (b *mailbox) retire(l letter) { b.locked(func() { b.used = append(b.used, l.ID) }) }

// retireSpent finds the replies that have been used already. It also wakes those who wait, since a reservation can end.
func (b *mailbox) retireSpent() {
	b.locked(func() {
		b.letters = slices.DeleteFunc(b.letters, func(l letter) bool {
			spent := b.receipts.Standing(l.subject) == Spent
			if spent {
				b.used = append(b.used, l.ID)
			}
			return spent
		})
		b.add()
	})
}

// run is the node's service. What it holds when it ends goes back on the queue.
func (b *mailbox) run(ctx context.Context, f flow.Running) (err error) {
	defer b.locked(func() { b.letters, b.failure = nil, err })
	broker := f.Brokers[b.broker]
	receiver, err := broker.Open(ctx, b.input)
	if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = errors.Join(b.acknowledge(closing, receiver), receiver.Close(closing)) // they come again, and no one asks for them
	}()
	b.locked(func() { b.failure = nil })
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error { return b.receive(working, receiver) })
	group.Go(func() error {
		sweeps := time.NewTicker(sweepInterval)
		defer sweeps.Stop()
		for {
			select {
			case <-time.After(settleInterval):
			case <-sweeps.C:
				b.retireSpent()
			case <-working.Done():
				return nil
			}
			// A stop must not come between taking the list of what is used and acknowledging it.
			if err := errors.Join(b.backOutUnwanted(working, broker), b.acknowledge(context.WithoutCancel(working), receiver)); err != nil {
				return err
			}
		}
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (b *mailbox) receive(ctx context.Context, receiver transport.Receiver) error {
	for {
		deliveries, err := receiver.Receive(ctx, transport.Window{Count: 256, Bytes: 8 << 20})
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			b.locked(func() { b.add(letter{d, SubjectOf(&d), d.Headers.Get(transport.CorrelationID), time.Now()}) })
		}
	}
}

func (b *mailbox) acknowledge(ctx context.Context, receiver transport.Receiver) error {
	var used []transport.Identity
	b.locked(func() { used, b.used = b.used, nil })
	return receiver.Ack(ctx, used)
}

func (b *mailbox) backOutUnwanted(ctx context.Context, broker transport.Broker) error {
	var copies []transport.Outgoing
	var ids []transport.Identity
	b.locked(func() {
		bytes := 0
		for _, l := range b.letters {
			bytes += len(l.Data)
		}
		for len(b.letters) > 0 && (time.Since(b.letters[0].arrived) > b.keep || len(b.letters) > mostLetters || bytes > mostLetterBytes) {
			l := b.letters[0]
			b.letters, bytes, ids = b.letters[1:], bytes-len(l.Data), append(ids, l.ID)
			if b.receipts.Standing(l.subject) == Spent {
				continue
			}
			copies = append(copies, transport.Outgoing{
				Queue: b.input.Queue + ".BACKOUT", Data: l.Data, Headers: l.Headers, ID: fmt.Sprintf("unwanted-%s%d-%d", l.ID.Key, l.ID.Position, l.Sent),
				Notes: message.Headers{transport.BackoutFlow: {b.input.Reader}, transport.BackoutQueue: {b.input.Queue}, transport.BackoutError: {"no one asked for this reply"}},
			})
		}
	})
	var err error
	if len(copies) > 0 {
		err = broker.Send(ctx, copies)
	}
	if err == nil {
		b.locked(func() { b.used = append(b.used, ids...) })
	}
	return err
}
