package nodes

import (
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func queueOutputType() flow.Type {
	return flow.Type{
		Name:       "queueOutput",
		Help:       "Sends the message, with its headers, to a queue once the unit of work has committed.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &queueOutput{} },
	}
}

type queueOutput struct {
	Queue     string `key:"queue" required:"true" help:"The queue to send to"`
	Broker    string `key:"broker" default:"default" help:"An entry under Brokers"`
	Immediate bool   `key:"immediate" default:"false" help:"Send at once, whether or not the unit commits. The flow then has units of one message"`

	Delay time.Duration `key:"delay" default:"0" max:"2160h" help:"The message appears on the queue no earlier than this after it is sent. It waits on the broker, whatever becomes of the flow"`
}

func (n *queueOutput) Prepare(s *flow.Setup) {
	checkQueueName(s, "queue", n.Queue)
	s.UseQueueLater(n.Broker, n.Queue, n.Delay)
	if n.Delay > 0 && transport.CheckQueueName(n.Queue) == nil && transport.CheckQueueName(n.target().On("")) != nil {
		s.Problem("queue", "the name is too long for a delay, since the messages wait on a queue with a longer one")
	}
	s.Relays(flow.Traits{Stateless: true})
	if n.Immediate {
		s.Irreversible()
	}
}

func (n *queueOutput) target() waiting.Delayed {
	return waiting.Delayed{Broker: n.Broker, Queue: n.Queue, Delay: n.Delay}
}

func (n *queueOutput) NewNode() flow.Node { return n }

func (n *queueOutput) Process(c *flow.Context, m *message.Message) error {
	if err := c.PutLater(n.target(), m, n.Immediate); err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}
