package amqp10

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
	// Without MessageIDs, messages are numbered within a source of this receiver's own.
	source string

	// These belong to Receive. largest is the size to expect, from the messages lately seen.
	numbered        uint64
	credit, largest int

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
	if b.cfg.MessageIDs {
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
	if err := b.inTurn(ctx, func(shared *sharedConnection) error { return b.ensure(ctx, shared, r.queue) }); err != nil {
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
	for id := range r.held {
		r.held[id] = nil
	}
	return c, link, nil
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) (batch []transport.Delivery, err error) {
	for len(batch) == 0 {
		c, link, err := r.connect(ctx)
		if err != nil {
			return nil, err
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
			d, content := decode(joinData(m), c.rabbit)
			r.credit, r.largest, bytes = r.credit-1, max(r.largest, len(d.Data), 1), bytes+len(d.Data)
			m.Data = nil // it is held only to be settled
			r.identify(&d, content)
			if r.hold(ctx, link, d.ID, m) {
				batch = append(batch, d)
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

var errNoID = errors.New("the message has no message id, which the broker's setting messageIds relies on")

// identify counts the content in, so that a sender who uses an id twice loses nothing by it.
func (r *receiver) identify(d *transport.Delivery, content []byte) {
	id := d.Headers.Get(transport.MessageID)
	if r.broker.cfg.MessageIDs && id != "" {
		body := sha256.Sum256(content)
		key := sha256.Sum256(append(body[:], id...))
		d.ID = transport.Identity{Source: r.source, Key: hex.EncodeToString(key[:16])}
		return
	}
	r.numbered++
	if d.ID = (transport.Identity{Source: r.source, Position: r.numbered}); r.broker.cfg.MessageIDs {
		d.ID, d.Fault = transport.Identity{Source: r.source, Key: rand.Text()}, cmp.Or(d.Fault, errNoID)
	}
}

// hold reports whether the message is new to the caller.
func (r *receiver) hold(ctx context.Context, link *amqp.Receiver, id transport.Identity, m *amqp.Message) bool {
	r.mu.Lock()
	deliveries, known := r.held[id]
	owed := r.owed[id]
	if delete(r.owed, id); !owed {
		r.held[id] = append(deliveries, m)
	}
	r.mu.Unlock()
	if owed {
		_ = link.AcceptMessage(context.WithoutCancel(ctx), m) // failing that, it comes yet again, and the ledger knows it
	}
	return !known && !owed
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
