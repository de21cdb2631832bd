package mq

import (
	"cmp"
	"errors"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func producerKind() kit.Kind {
	return kit.Kind{
		Type: flow.Type{
			Name: "KafkaProducer", Help: "Publishes the body, with the topicName, key and KafkaHeader under Destination.Kafka.Output in the local environment.",
			Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &producerAttributes{} },
		},
		Stored: []string{"com/ibm/connector/kafka/ComIbmOutput", "ComIbmKafkaMsgProducer", "ComIbmKafkaConnectorProducer"},
		// A record is always confirmed by all replicas.
		Inert: []string{"acks", "timeout", "schemaId"},
		Only:  map[string][]string{"dataLocation": {"$Body"}},
	}
}

type producerAttributes struct {
	Topic string `key:"topicName" help:"The topic, unless the local environment names one. On another broker it is a queue"`
	cluster
	Transaction mode `key:"transactionMode" default:"no" help:"yes publishes when the unit of work commits, and no at once. automatic follows the flow's input"`

	inputs inputModes
}

func (n *producerAttributes) Prepare(s *flow.Setup) {
	n.connect(s)
	if n.Topic != "" {
		n.Topic = checkQueue(s, "topicName", n.Topic)
		s.UseQueue(n.broker, n.Topic)
	}
	if n.Transaction != no {
		nodes.UseAnyQueue(s, n.broker)
	}
	if n.inputs = inputModesOf(kit.FlowOf(s)); !n.Transaction.holds(n.inputs.alwaysTransactional()) {
		s.Irreversible()
	}
}

func (n *producerAttributes) NewNode() flow.Node { return &producer{producerAttributes: n} }

type producer struct {
	*producerAttributes
	topics nodes.QueueFinder
}

var (
	overridesLocation = kit.MustLocation("InputLocalEnvironment.Destination.Kafka.Output")
	publishedLocation = kit.MustLocation("OutputLocalEnvironment.WrittenDestination.Kafka")
)

func isEmpty(m *message.Message) bool {
	data, err := m.Bytes()
	return err == nil && len(data) == 0
}

func (n *producer) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	overrides, err := overridesLocation.Find(trees)
	if err != nil {
		return err
	}
	topic, key, headers := cmp.Or(textOf(valueOf(overrides, "topicName")), n.Topic), valueOf(overrides, "key"), message.Headers{}
	if topic == "" {
		return errors.New("neither the node nor Destination.Kafka.Output in the local environment has a topicName")
	}
	if topic != n.Topic {
		if err := n.topics.Find(c, n.broker, topic); err != nil {
			return err
		}
	}
	for _, field := range childrenOf(child(overrides, "KafkaHeader")) {
		headers[field.Name()] = append(headers[field.Name()], textOf(field.Value()))
	}
	if !key.IsNull() {
		headers[kafka.Key] = []string{textOf(key)}
	}
	if tombstone := c.Transit().Headers[kafka.Tombstone]; tombstone != nil && isEmpty(m) {
		headers[kafka.Tombstone] = tombstone
	}
	put := c.PutNow
	if n.Transaction.holds(n.inputs.transactional(c)) {
		put = c.Put
	}
	if err := put(n.broker, topic, m.WithHeaders(headers)); err != nil || !c.Wired(flow.Out) {
		return err
	}
	published, err := publishedLocation.Make(trees)
	if err != nil {
		return err
	}
	if setField(published, "topicName", value.Text(topic)); !key.IsNull() {
		setField(published, "key", key)
	}
	return sendOn(c, flow.Out, trees)
}
