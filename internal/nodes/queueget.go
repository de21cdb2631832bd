package nodes

import (
	"context"
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const timeoutTerminal = "timeout"

func queueGetType() flow.Type {
	return flow.Type{
		Name: "queueGet",
		Help: "Waits for the message with a given Correlation-Id, which leaves its queue once the input message has. " +
			"If none comes, the message goes to timeout if that is wired, and otherwise fails. The node must be its queue's only reader.",
		Terminals:  []string{flow.Out, timeoutTerminal},
		Properties: func() flow.Properties { return &queueGet{} },
	}
}

type queueGet struct {
	Queue         string                 `key:"queue" required:"true" help:"The queue of replies"`
	Broker        string                 `key:"broker" default:"default" help:"An entry under Brokers"`
	CorrelationID *expression.Expression `key:"correlationId" default:"headers['Correlation-Id']" help:"The id to wait for"`
	Timeout       time.Duration          `key:"timeout" default:"10s" min:"1ms" help:"How long to wait"`
	Into          string                 `key:"into" default:"body" help:"The variable that gets the reply's body, or body to replace the message's with it"`
	Format        message.Format         `key:"format" default:"json" oneOf:"json,xml,blob" help:"How the reply is parsed"`
	Keep          time.Duration          `key:"keep" default:"10m" min:"1ms" help:"How long a reply that no one asks for is held, before it goes to QUEUE.BACKOUT"`

	mailbox *mailbox
}

func (n *queueGet) Prepare(s *flow.Setup) {
	checkQueueName(s, "queue", n.Queue)
	n.mailbox = newMailbox(n.Broker, transport.Input{Queue: n.Queue, Reader: s.FlowName()}, n.Keep)
	n.mailbox.receipts = NewReceipts(s, n.Broker, n.Queue)
	s.UseQueueToGet(n.Broker, n.Queue)
	s.UseBackoutQueue(n.Broker, n.Queue+".BACKOUT")
	s.Claims("queue", "the replies on queue "+n.Queue+" of broker "+n.Broker)
	s.Service(n.mailbox.run)
	s.Relays(flow.Traits{Slow: true, SetsVariables: n.Into != "body"})
	s.Supplies()
	if n.CorrelationID.String() == "headers['Correlation-Id']" {
		s.Needs(Header(transport.CorrelationID))
	}
}

func (n *queueGet) NewNode() flow.Node { return n }

func (n *queueGet) Process(c *flow.Context, m *message.Message) error {
	id, err := evalText(n.CorrelationID, c.Scope(m))
	if err != nil {
		return fmt.Errorf("correlationId: %w", err)
	}
	receipts := n.mailbox.receipts
	again, err := receipts.Resume(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Context(), n.Timeout)
	defer cancel()
	c.Memory().Calling(true)
	reply, found := n.mailbox.take(ctx, id, func(reply Subject) bool { return receipts.Open(c, reply) },
		func(reply Subject) bool { return again && receipts.Had(c, reply) })
	c.Memory().Calling(false)
	if !found {
		return n.missed(c, m, id)
	}
	c.OnEnd(func(committed bool) {
		if !committed {
			n.mailbox.giveBack(reply)
		}
	})
	// Until then a crash brings the input message back, and it must find the reply again.
	c.OnAcknowledged(func() { n.mailbox.retire(reply) })
	if err := receipts.Take(c, reply.subject); err != nil {
		return err
	}
	if err := c.Memory().Charge(len(reply.Data)); err != nil {
		return err
	}
	got := m.WithBytes(reply.Data, n.Format)
	if n.Into == "body" {
		return c.Send(flow.Out, got)
	}
	body, err := c.Memory().Body(got)
	if err != nil {
		return fmt.Errorf("the reply: %w", err)
	}
	c.SetVar(n.Into, body)
	return c.Send(flow.Out, m)
}

func (n *queueGet) missed(c *flow.Context, m *message.Message, id string) error {
	// A reply that could not have reached us is no fault of the message.
	for _, err := range []error{c.Context().Err(), c.Resources().Brokers[n.Broker].Health(), n.mailbox.fault()} {
		if err != nil {
			return err
		}
	}
	if c.Wired(timeoutTerminal) {
		return c.Send(timeoutTerminal, m)
	}
	return fmt.Errorf("no reply with the correlation id %.100q came within %s", id, n.Timeout)
}
