package nodes

import (
	"cmp"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func queueInputType() flow.Type {
	return flow.Type{
		Name: "queueInput",
		Help: "Reads a queue. A message that fails downstream goes to catch if that is wired, and otherwise to the " +
			"backout queue. With failure wired, the body is parsed at once and a malformed one goes there. " +
			"One that waits past gate.expiration goes to expired.",
		Terminals:  inputTerminals(),
		Properties: func() flow.Properties { return &queueInput{} },
	}
}

type queueInput struct {
	inputNode
	Queue        string         `key:"queue" required:"true" help:"The queue to read"`
	Broker       string         `key:"broker" default:"default" help:"An entry under Brokers"`
	Format       message.Format `key:"format" default:"json" oneOf:"json,xml,blob" help:"How the body is parsed"`
	BackoutQueue string         `key:"backoutQueue" help:"Where failed messages go; QUEUE.BACKOUT if not set"`
	Readers      int            `key:"readers" default:"1" min:"1" max:"256" help:"How many read the queue side by side. The flow has as many instances, unless additionalInstances is set"`
	Stream       string         `key:"stream" help:"An existing JetStream stream to read"`
	Consumer     string         `key:"consumer" help:"An existing JetStream pull consumer to read through; on Kafka, the consumer group"`
	textEncoding
}

func (n *queueInput) Prepare(s *flow.Setup) {
	checkQueueName(s, "queue", n.Queue)
	if n.BackoutQueue != "" {
		checkQueueName(s, "backoutQueue", n.BackoutQueue)
	}
	if n.BackoutQueue == n.Queue {
		s.Problem("backoutQueue", "the backout queue is the queue itself, so a bad message would circle for ever")
	}
	s.Relays(flow.Traits{Stateless: true})
	s.Supplies(SenderHeaders()...)
	s.Input(flow.Input{
		Broker:       n.Broker,
		Source:       transport.Input{Queue: n.Queue, Stream: n.Stream, Consumer: n.Consumer},
		Format:       n.Format,
		Decode:       n.decoder(s, n.Format, false),
		Readers:      n.Readers,
		BackoutQueue: cmp.Or(n.BackoutQueue, n.Queue+".BACKOUT"),
	})
}
