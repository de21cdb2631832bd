package amqp10

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// receiver reads a queue on a connection of its own. The broker keeps a message for
// us as long as that lasts, and gives it out again when it ends.
type receiver struct {
	broker *Broker
	queue  string
	// With IDsIgnored, messages are numbered within a source of this receiver's own.
	source  string
	ordered bool

	// These belong to Receive. largest is the size to expect, from the messages lately seen.
	numbered        uint64
	credit, largest int
	parts           *joiner
	// inOrder is set once no other reader can hold messages that come before those of this link.
	inOrder bool

	mu     sync.Mutex
	closed bool
	conn   *connection
	link   *amqp.Receiver
	// held has the deliveries of each message that has been returned. They are none after a lost connection, until it comes again.
	held map[transport.Identity][]*amqp.Message
	// owed has the messages that were acknowledged in that state.
	owed map[transport.Identity]bool
}

// Open implements transport.Broker.
func (b *Broker) Open(ctx context.Context, input transport.Input) (transport.Receiver, error) {
	if err := transport.CheckQueueName(input.Queue); err != nil {
		return nil, err
	}
	r := &receiver{broker: b, queue: input.Queue, source: rand.Text(), held: map[transport.Identity][]*amqp.Message{}, owed: map[transport.Identity]bool{}}
	r.ordered = input.Ordered
	if b.cfg.MessageIDs != IDsIgnored {
		r.source = "amqp " + b.cfg.Name + " " + r.queue
	}
	if _, _, err := r.connect(ctx); err != nil {
		return nil, err
	}
	b.note(r.queue, 0)
	b.receivers.Add(r)
	return r, nil
}

// Source implements transport.Keyed.
func (r *receiver) Source() string { return r.source }

func (r *receiver) connect(ctx context.Context) (*connection, *amqp.Receiver, error) {
	r.mu.Lock()
	c, link, closed := r.conn, r.link, r.closed
	r.mu.Unlock()
	if closed {
		return nil, nil, wire.ErrClosed
	}
	if c.alive() {
		return c, link, nil
	}
	b := r.broker
	if err := r.checkQueue(ctx, b.checkReadable); err != nil {
		return nil, nil, err
	}
	c, err := b.dial(ctx, true)
	if err != nil {
		return nil, nil, b.named(err)
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	link, err = c.session.NewReceiver(bounded, c.address(r.queue), &amqp.ReceiverOptions{
		SourceCapabilities: queueCapability, Credit: -1, RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(),
	})
	if err != nil {
		return nil, nil, b.named(c.explain(ctx, r.queue, err))
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		c.close()
		return nil, nil, wire.ErrClosed
	}
	r.conn, r.link, r.credit = c, link, 0
	r.parts, r.inOrder = &joiner{link: link, copies: map[string]*partialCopy{}}, false
	for id := range r.held {
		r.held[id] = nil
	}
	return c, link, nil
}

func (r *receiver) checkQueue(ctx context.Context, check func(queue string, d description) error) error {
	return r.broker.inTurn(ctx, func(shared *sharedConnection) error {
		d, err := r.broker.ensure(ctx, shared, r.queue)
		if err != nil {
			return err
		}
		return check(r.queue, d)
	})
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) (batch []transport.Delivery, err error) {
	for len(batch) == 0 {
		c, link, err := r.connect(ctx)
		if err != nil {
			return nil, err
		}
		if r.ordered && !r.inOrder {
			if err := r.checkQueue(ctx, checkOnlyReader); err != nil {
				return nil, err
			}
			r.inOrder = true
		}
		r.topUp(link, window)
		m, err := link.Receive(ctx, nil)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, wire.Interrupted(ctx)
		case err != nil:
			return nil, r.broker.named(c.explain(ctx, r.queue, err))
		}
		r.largest /= 2
		for bytes := 0; m != nil; m = link.Prefetched() {
			if d, isNew := r.take(ctx, c, m); isNew {
				batch, bytes = append(batch, d), bytes+len(d.Data)
			}
			if len(batch) >= window.Count || bytes >= window.Bytes {
				break
			}
		}
	}
	return batch, nil
}

// topUp gives credit, which counts messages and not bytes. Until it has seen one, it asks for one.
func (r *receiver) topUp(link *amqp.Receiver, window transport.Window) {
	wanted := 1
	if r.largest > 0 {
		wanted = max(1, min(window.Count, window.Bytes/r.largest))
	}
	if r.credit <= wanted/2 && link.IssueCredit(uint32(wanted-r.credit)) == nil {
		r.credit = wanted
	}
}

// take reads a delivery, and reports whether it makes a message that is new to the caller.
func (r *receiver) take(ctx context.Context, on *connection, m *amqp.Message) (transport.Delivery, bool) {
	a, deliveries := decode(joinData(m), on.rabbit), []*amqp.Message{m}
	m.Data = nil // it is held only to be settled
	r.credit, r.largest = r.credit-1, max(r.largest, len(a.Data), 1)
	if a.part.count > 0 {
		var whole []byte
		whole, deliveries = r.parts.add(a, m)
		if whole == nil {
			return transport.Delivery{}, false
		}
		a = decode(whole, on.rabbit)
	}

	r.mu.Lock()
	r.identify(&a, on)
	earlier, known := r.held[a.ID]
	link, owed := r.link, r.owed[a.ID]
	delete(r.owed, a.ID)
	if !owed {
		r.held[a.ID] = append(earlier, deliveries...)
	}
	r.mu.Unlock()
	if owed {
		for _, m := range deliveries {
			// Failing this, it comes yet again, and the ledger knows it.
			_ = link.AcceptMessage(context.WithoutCancel(ctx), m)
		}
	}
	return a.Delivery, !known && !owed
}

// Ack does not fail for a lost connection: the messages then come again, which no call could prevent.
func (r *receiver) Ack(ctx context.Context, ids []transport.Identity) error {
	for _, id := range ids {
		r.mu.Lock()
		deliveries, known := r.held[id]
		link, closed, lost := r.link, r.closed, len(deliveries) == 0 || !r.conn.alive()
		if delete(r.held, id); known && lost && id.Key != "" {
			r.owe(id)
		}
		r.mu.Unlock()
		if closed {
			return wire.ErrClosed
		}
		for _, m := range deliveries {
			_ = link.AcceptMessage(ctx, m)
		}
	}
	return nil
}

// owe keeps a bounded list, since a message may come again to another reader and never to this one.
func (r *receiver) owe(id transport.Identity) {
	const mostOwed = 1 << 16
	if len(r.owed) >= mostOwed {
		clear(r.owed)
	}
	r.owed[id] = true
}

func (r *receiver) holding() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return uint64(len(r.held))
}

// Close waits for the broker to end the link, by when it has taken in every acknowledgement.
func (r *receiver) Close(ctx context.Context) error {
	defer r.abort()
	r.mu.Lock()
	r.closed = true
	c, link := r.conn, r.link
	r.mu.Unlock()
	if !c.alive() {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return r.broker.named(c.explain(ctx, r.queue, link.Close(bounded)))
}

func (r *receiver) abort() {
	r.mu.Lock()
	r.closed = true
	c := r.conn
	r.mu.Unlock()
	c.close()
	r.broker.receivers.Remove(r)
}
