package nodes

import (
	"cmp"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// sandboxPoll is every pollInterval in a flow.Sandbox.
const sandboxPoll = time.Millisecond

func inputTerminals() []string { return []string{flow.Out, flow.Catch, flow.Expired} }

// inputNode is what every input does with a message.
type inputNode struct{}

func (inputNode) NewNode() flow.Node { return inputNode{} }

func (inputNode) Process(c *flow.Context, m *message.Message) error {
	if c.Wired(flow.Failure) && !m.IsEmpty() {
		if _, err := c.Memory().Body(m); err != nil {
			return err
		}
	}
	return c.Try(flow.Out, m)
}

// backout is the properties of an input that has no queue of its own to name its backout queue after.
type backout struct {
	Broker       string `key:"broker" default:"default" help:"The entry under Brokers that has the backout queue"`
	BackoutQueue string `key:"backoutQueue" help:"Where failed messages go; APP.FLOW.BACKOUT if not set"`
}

func (b backout) declare(s *flow.Setup, input flow.Input) {
	input.Broker, input.BackoutQueue = b.Broker, cmp.Or(b.BackoutQueue, flow.QueuePrefix(s.FlowName())+".BACKOUT")
	checkQueueName(s, "backoutQueue", input.BackoutQueue)
	s.Relays(flow.Traits{Stateless: true})
	s.Supplies()
	s.Input(input)
}
