package mq_test

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/test/testbroker"
)

const (
	kafkaConsumer = "com/ibm/connector/kafka/ComIbmEventInput"
	kafkaProducer = "com/ibm/connector/kafka/ComIbmOutput"
)

func TestKafka(t *testing.T) {
	for _, cluster := range []bool{true, false} {
		t.Run(map[bool]string{true: "on a cluster", false: "on the default broker"}[cluster], func(t *testing.T) {
			r := newRig(t)
			servers, offset := "127.0.0.1:1", "0"
			if cluster {
				url := testbroker.Kafka(t, 1).URL
				broker, err := kafka.Open(kafka.Config{Name: "events", URL: url, Folder: t.TempDir(), CreateQueues: true, MaxMessageSize: 1 << 20})
				must(t, err)
				t.Cleanup(func() { broker.Close() })
				r.conf = "Brokers: {default: {}, other: {url: 'kafka://127.0.0.1:1'}, events: {url: '" + url + "'}}"
				r.Brokers["events"], servers, offset = broker, strings.TrimPrefix(url, "kafka://"), "1"
				must(t, broker.Send(t.Context(), []transport.Outgoing{{Queue: "orders", Data: []byte("before the group's time")}}))
			}
			r.run("in: MQInput queueName=IN", "put: "+kafkaProducer+" acks=1 bootstrapServers="+servers, "in -> c", "c -> put",
				"c = SET OutputLocalEnvironment.Destination.Kafka.Output.topicName = 'orders'; DECLARE o REFERENCE TO OutputLocalEnvironment.Destination.Kafka.Output; "+
					"SET o.key = 'k1'; SET o.KafkaHeader.Colour = 'red'")
			consumer := []string{
				"in: " + kafkaConsumer + " topicName=orders groupId=g messageDomainProperty=JSON bootstrapServers=" + servers, "put: MQOutput queueName=OUT", "in -> c", "c -> put",
				"c = DECLARE k REFERENCE TO InputLocalEnvironment.Kafka.Input; " +
					say("InputRoot.JSON.Data.n", "k.topicName", "k.partition", "k.offset", "k.key", "k.KafkaHeader.Colour", "k.KafkaHeader.Private", "InputRoot.MQMD.Priority"),
			}
			same(t, strings.Contains(r.compile(consumer...).Notes.Error(), "is a queue on broker default"), !cluster)
			r.run(consumer...)
			r.put("IN", `{"n": 7}`, "Private", "x")
			r.expect("OUT", "7 orders 0 "+offset+" k1 red NULL NULL")
		})
	}
}

func TestATransactionalKafkaConsumerHoldsItsOutputs(t *testing.T) {
	for commit, sent := range map[string]int{"Transactionally": 0, "'On propagate'": 1} {
		t.Run(commit, func(t *testing.T) {
			r := newRig(t)
			r.run("in: KafkaMsgConsumer topicName=IN commitMsgOffset="+commit, "put: KafkaMsgProducer topicName=SENT transactionMode=automatic",
				"lost: KafkaMsgProducer", "in -> put", "put -> lost")
			r.put("IN", "x")
			contains(t, r.expect("IN.BACKOUT", "x")[0].Headers.Get(transport.BackoutError), "has a topicName")
			first, _ := r.Broker.Browse(t.Context(), "SENT", 0, transport.Window{Count: 1, Bytes: 100})
			same(t, len(first), sent)
		})
	}
}

func TestAKafkaProducerForwardsATombstone(t *testing.T) {
	r := newRig(t)
	r.run("in: KafkaMsgConsumer topicName=IN", "put: KafkaMsgProducer topicName=OUT", "in -> put")
	r.put("IN", "", kafka.Tombstone, "true")
	r.put("IN", "")
	got := r.await("OUT", 2)
	same(t, got[0].Headers.Get(kafka.Tombstone)+","+got[1].Headers.Get(kafka.Tombstone), "true,")
}
