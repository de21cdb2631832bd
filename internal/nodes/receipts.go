package nodes

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// A receipt has to outlast its message, which leaves its queue within moments unless a server has crashed.
const receiptCount, receiptLifetime = 100_000, 24 * time.Hour

// Receipts records the messages that units have taken from a queue in mid-flow. Such a message cannot leave its queue
// in the same step as the unit commits. Its receipt keeps every other unit from having it meanwhile, on any server.
type Receipts struct{ table *state.Table }

// NewReceipts declares that a node takes messages from a queue.
func NewReceipts(s *flow.Setup, broker, queue string) Receipts {
	name := "queue " + queue + " of broker " + broker
	return Receipts{s.KeepsState(state.Spec{Name: name, Count: receiptCount, Lifetime: receiptLifetime, Shared: true})}
}

// Subject is a message as its receipt knows it.
type Subject struct {
	id transport.Identity
	// firstSeen is set if no reader has had the message before. An older receipt is then that of another
	// message, whose sender gave it the same id and body.
	firstSeen int64
}

// SubjectOf is for a delivery that has just arrived.
func SubjectOf(d *transport.Delivery) Subject {
	if d.FirstDelivery != nil && d.FirstDelivery() {
		return Subject{d.ID, time.Now().UnixNano()}
	}
	return Subject{id: d.ID}
}

// own returns the entry if it is about this message.
func (m Subject) own(entry state.Entry) state.Entry {
	if entry.Time < m.firstSeen {
		return state.Entry{}
	}
	return entry
}

// Standing is what the receipts say of a message that is still on its queue.
type Standing int

const (
	// Free is a message that any unit may take.
	Free Standing = iota
	// Reserved is one that a unit has taken, which may not have had its effects.
	Reserved
	// Spent is one that has been used, and is only to be removed.
	Spent
)

func (r Receipts) key(kind string, id transport.Identity) state.Key {
	return r.table.Key(state.AppendIdentity(append(make([]byte, 0, 256), kind...), id))
}

func (r Receipts) messageKey(m Subject) state.Key { return r.key("message ", m.id) }

func (r Receipts) peek(m Subject, reader transport.Identity) state.Entry {
	return m.own(r.table.Peek(r.messageKey(m), reader))
}

func (r Receipts) takerKey(c *flow.Context) state.Key { return r.key("taker ", c.Identity()) }

func standingOf(entry state.Entry) Standing {
	switch entry.Status {
	case state.Present:
		return Spent
	case state.InProgress:
		return Reserved
	}
	return Free
}

// Standing goes by what this server knows, and does no I/O.
func (r Receipts) Standing(m Subject) Standing {
	return standingOf(r.peek(m, transport.Identity{}))
}

// Refresh learns what other servers have done, where that can be had without a unit of work.
func (r Receipts) Refresh(ctx context.Context) error { return r.table.Refresh(ctx) }

// Empty reports whether there is no receipt.
func (r Receipts) Empty() bool { return r.table.Len() == 0 }

// Had reports whether an earlier delivery of the input message took a message.
func (r Receipts) Had(c *flow.Context, m Subject) bool {
	return r.peek(m, c.Identity()).Mine
}

// Open reports whether the input message may take a message.
func (r Receipts) Open(c *flow.Context, m Subject) bool {
	entry := r.peek(m, c.Identity())
	return entry.Mine || standingOf(entry) == Free
}

// Resume reports whether an earlier delivery of the input message has taken any. It should then take the same again,
// since its outputs may have left. If that delivery had all its effects, the error is flow.ErrRepeated.
func (r Receipts) Resume(c *flow.Context) (again bool, err error) {
	entry := r.table.Peek(r.takerKey(c), c.Identity())
	if entry.Mine && entry.Status == state.Present && !senderNamed(c.Transit()) {
		return false, flow.ErrRepeated
	}
	return entry.Mine, nil
}

// Take writes a message's receipt, in the unit of work.
func (r Receipts) Take(c *flow.Context, m Subject) error {
	standing, err := r.write(c, m)
	switch {
	case err != nil:
		return err
	case standing != Free:
		return flow.ErrLater
	case r.table.Transactional():
		return nil // the ledger knows whether the input message has committed
	}
	return c.UpdateState(r.table, r.takerKey(c), func(state.Entry) (string, bool) { return "", true })
}

// TakeInput is Take for the input message itself, when its queue is also read in mid-flow.
func (r Receipts) TakeInput(c *flow.Context) error {
	standing, err := r.write(c, Subject{id: c.Identity()})
	switch {
	case err != nil:
		return err
	case standing == Reserved:
		return flow.ErrLater
	case standing == Spent:
		return flow.ErrRepeated
	}
	return nil
}

// write returns Free if it has written the receipt.
func (r Receipts) write(c *flow.Context, m Subject) (standing Standing, err error) {
	err = c.UpdateState(r.table, r.messageKey(m), func(entry state.Entry) (string, bool) {
		if !entry.Mine {
			standing = standingOf(m.own(entry))
		}
		return "", standing == Free
	})
	return standing, err
}
