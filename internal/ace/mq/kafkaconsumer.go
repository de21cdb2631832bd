package mq

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func consumerKind() kit.Kind {
	return kit.Kind{
		Type: flow.Type{
			Name: "KafkaConsumer", Help: "Reads a topic. The record's key and headers are under Kafka.Input in the local environment. One that fails goes to TOPIC.BACKOUT.",
			Terminals: []string{flow.Out, flow.Catch}, Properties: func() flow.Properties { return &consumer{} },
		},
		Stored: []string{"com/ibm/connector/kafka/ComIbmEventInput", "ComIbmKafkaMsgConsumer", "ComIbmKafkaConnectorConsumer"},
		Input:  true,
		// An offset is always committed once its record is finished.
		Inert: []string{
			"enableAutoCommit", "useSyncCommit", "isolationLevel", "connectionTimeout", "sessionTimeout", "receiveBatchSize", "kafkaConnections",
			"retryThreshold", "shortRetryInterval", "longRetryInterval", // without a retryMechanism
		},
		Only: map[string][]string{"headerScheme": {"String"}, "retryMechanism": {"failure"}},
	}
}

// transactionally is the commitMsgOffset that puts a record under syncpoint.
const transactionally = "Transactionally"

type consumer struct {
	Topic string `key:"topicName" required:"true" help:"The topic, which on another broker is a queue"`
	cluster
	Group  string `key:"groupId" help:"The consumer group, on Kafka"`
	Start  string `key:"initialOffset" default:"latest" oneOf:"latest,earliest" help:"Where a new group starts, on Kafka"`
	Commit string `key:"commitMsgOffset" default:"None" oneOf:"None,On propagate,On propagate async,Transactionally" help:"With Transactionally, outputs that follow the input wait for the commit. An offset is always committed once its record is finished"`
	parsing
	kit.Instances
}

func (n *consumer) Prepare(s *flow.Setup) {
	n.connect(s)
	n.Topic = checkQueue(s, "topicName", n.Topic)
	source := transport.Input{Queue: n.Topic}
	if n.isKafka {
		source.Consumer, source.Newest = n.Group, n.Start == "latest"
	}
	s.Input(flow.Input{
		Broker: n.broker, Source: source, BackoutQueue: n.Topic + ".BACKOUT", Format: n.Domain.Format(),
		Transactional: func(message.Headers) bool { return n.Commit == transactionally },
	})
	n.Declare(s)
	s.Supplies(nodes.SenderHeaders()...)
}

func (n *consumer) NewNode() flow.Node { return n }

var recordLocation = kit.MustLocation("OutputLocalEnvironment.Kafka.Input")

func (n *consumer) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m.WithHeaders(nil))
	if err := n.describe(c, trees, m.Headers()); err != nil {
		return err
	}
	root, err := trees.Output(kit.Root)
	if err != nil {
		return err
	}
	child(root, "MQMD").Delete()
	if err := n.check(trees); err != nil {
		return err
	}
	if m, err = trees.Message(); err != nil {
		return err
	}
	if n.Commit == transactionally {
		return c.Rescue(flow.Out, m)
	}
	return sendOnce(c, m)
}

func (n *consumer) describe(c *flow.Context, trees *kit.Trees, headers message.Headers) error {
	record, err := recordLocation.Make(trees)
	if err != nil {
		return err
	}
	partition, offset, isRecord := kafka.Place(c.Identity())
	if !isRecord {
		partition, offset = 0, max(offset, 0)
	}
	record.AddField("topicName", value.Text(n.Topic))
	record.AddField("partition", value.Int(int64(partition)))
	record.AddField("offset", value.Int(offset))
	if key := headers[kafka.Key]; len(key) > 0 {
		record.AddField("key", textOrBlob(key[0]))
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if name == kafka.Key || name == kafka.Tombstone || strings.HasPrefix(name, "Nats-") {
			continue
		}
		folder := child(record, "KafkaHeader")
		if folder == nil {
			folder = record.AddField("KafkaHeader", value.Value{})
		}
		for _, text := range headers[name] {
			folder.AddField(name, textOrBlob(text))
		}
	}
	return nil
}

// textOrBlob keeps bytes that are no UTF-8 as they are.
func textOrBlob(data string) value.Value {
	if utf8.ValidString(data) {
		return value.Text(data)
	}
	return value.Bytes(data)
}
