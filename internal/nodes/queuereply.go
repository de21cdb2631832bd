package nodes

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func queueReplyType() flow.Type {
	return flow.Type{
		Name: "queueReply",
		Help: "Sends the message to the queue in its header Reply-To, once the unit of work has committed. " +
			"Its Correlation-Id is that of the request, or else the request's Message-Id. If the queue has gone by then, the reply goes to APP.FLOW.UNDELIVERED.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &queueReply{} },
	}
}

type queueReply struct {
	Broker string `key:"broker" default:"default" help:"An entry under Brokers"`
	Prefix string `key:"prefix" help:"What the name of a reply queue must start with. Without it a requester can have any queue written"`
}

func (n *queueReply) Prepare(s *flow.Setup) {
	UseAnyQueue(s, n.Broker)
	s.Relays(flow.Traits{Stateless: true})
	s.Needs(Header(transport.ReplyTo))
	s.Supplies()
}

func (n *queueReply) NewNode() flow.Node { return &queueReplyNode{queueReply: n} }

type queueReplyNode struct {
	*queueReply
	queues QueueFinder
}

func (n *queueReplyNode) Process(c *flow.Context, m *message.Message) error {
	queue := m.Headers().Get(transport.ReplyTo)
	switch {
	case queue == "":
		return errors.New("the message has no header Reply-To")
	case !strings.HasPrefix(queue, n.Prefix):
		return fmt.Errorf("the reply queue %.100q does not start with %s", queue, n.Prefix)
	}
	if err := n.queues.Find(c, n.Broker, queue); err != nil {
		return err
	}
	correlation := cmp.Or(m.Headers().Get(transport.CorrelationID), m.Headers().Get(transport.MessageID))
	headers := withHeader(m.Headers(), transport.CorrelationID, correlation)
	if delete(headers, transport.ReplyTo); correlation == "" {
		delete(headers, transport.CorrelationID)
	}
	if err := c.Put(n.Broker, queue, m.WithHeaders(headers)); err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}
