package brokers

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publisher sends as another program would. An id may be nil.
func publisher(t *testing.T, b broker, queue string) func(id any, body string) {
	conn, err := amqp.Dial(t.Context(), b.Direct, nil)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	session, err := conn.NewSession(t.Context(), nil)
	must(t, err)
	sender, err := session.NewSender(t.Context(), "/queues/"+queue, nil)
	must(t, err)
	return func(id any, body string) {
		m := &amqp.Message{Data: [][]byte{[]byte(body)}, Properties: &amqp.MessageProperties{MessageID: id}}
		must(t, sender.Send(t.Context(), m, nil))
	}
}

func awaitCounts(t *testing.T, s *harness.Server, processed, backedOut int64) {
	t.Helper()
	testserver.Eventually(t, fmt.Sprint(processed, " are processed, and ", backedOut, " backed out"), func() bool {
		f := s.Flow("app/store")
		return f.Processed == processed && f.BackedOut == backedOut
	})
}

func TestAMQPMessagesWithAKnownIDOrWithNone(t *testing.T) {
	t.Parallel()
	b, db := broker{Broker: testbroker.RabbitMQ(t)}, testserver.SQLite(t)
	s := store(t, b, db, "")
	publish := publisher(t, b, b.Prefix+"A")
	publish("1", "7")
	publish("1", "7")
	awaitCounts(t, s, 1, 1)
	s.Stop()
	s.Start()
	publish("1", "7")
	awaitCounts(t, s, 0, 1)
	testserver.Eventually(t, "both are on the backout queue", func() bool {
		return strings.Count(s.Try("", "browse", b.Prefix+"BAD").Stderr, "same id and body") == 2
	})
	contains(t, s.Run("", "replay", b.Prefix+"BAD"), "moved 2 messages")
	awaitCounts(t, s, 2, 1)
	if f := s.Flow("app/store"); f.Delivery != workload.ExactlyOnce || db.Int(t, "SELECT count(*) FROM numbers") != 3 {
		t.Errorf("got %+v", f)
	}

	publish(nil, "8")
	awaitCounts(t, s, 3, 1)
	contains(t, s.Run("", "status"), "atLeastOnce", "messages without an id (1 so far)")
}

func TestTombstonesAndRemovedRecordsOnKafka(t *testing.T) {
	t.Parallel()
	b := broker{Broker: testbroker.Kafka(t, 1)}
	s := harness.NewServer(t, b.config()+"Deploy: [app]")
	s.Write("app/store.flow.yaml", "nodes: [{name: read, type: queueInput, queue: IN}, "+
		"{name: odd, type: filter, when: body.n > 0}, {name: tell, type: queueOutput, queue: OUT}]")
	s.Start()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Proxy.Addr()), kgo.DefaultProduceTopic("IN"), kgo.ConsumeTopics("OUT"))
	must(t, err)
	defer client.Close()
	tombstone, empty := &kgo.Record{Key: []byte("k")}, &kgo.Record{Key: []byte("k"), Value: []byte{}}
	must(t, client.ProduceSync(t.Context(), tombstone, empty).FirstErr())
	awaitCounts(t, s, 0, 2) // neither is JSON
	s.Stop()

	must(t, client.ProduceSync(t.Context(), kgo.StringRecord("gone"), kgo.StringRecord("gone")).FirstErr())
	var before kadm.Offsets
	before.AddOffset("IN", 0, 4, -1)
	answers, err := kadm.NewClient(client).DeleteRecords(t.Context(), before)
	must(t, cmp.Or(err, answers.Error()))
	s.Write("app/store.flow.yaml", "nodes: [{name: read, type: queueInput, queue: IN}, {name: tell, type: queueOutput, queue: OUT}]")
	s.Start()
	const report = "in partition 0 of topic IN, 2 messages were lost, at positions 2-3"
	testserver.Eventually(t, "status reports the loss", func() bool { return strings.Contains(s.Run("", "status"), report) })
	contains(t, s.Log(), report)

	contains(t, s.Run("", "replay", "IN"), "moved 2 messages")
	awaitCounts(t, s, 2, 0)
	var out []*kgo.Record
	for len(out) < 2 {
		fetches := client.PollFetches(t.Context())
		must(t, fetches.Err())
		out = append(out, fetches.Records()...)
	}
	if out[0].Value != nil || out[1].Value == nil {
		t.Errorf("the values are %#v and %#v", out[0].Value, out[1].Value)
	}
}

// The flow then finds its own claim, which is no sign of a second message.
func TestAnAMQPMessageIsWrittenOnceThoughTheAnswerToItsCommitIsLost(t *testing.T) {
	t.Parallel()
	b, db := broker{Broker: testbroker.RabbitMQ(t)}, testserver.Postgres(t)
	proxy, url := db.Proxy(t)
	db.URL = url
	s := store(t, b, db, "")
	publish := publisher(t, b, b.Prefix+"A")
	publish("1", "1")
	awaitCounts(t, s, 1, 0)
	for i, id := range []any{"2", nil} {
		proxy.LoseReply([]byte("COMMIT\x00"))
		publish(id, "2")
		testserver.Eventually(t, "the ledger stops the repeat", func() bool { return s.Flow("app/store").Repeats == int64(i+1) })
	}
	if rows := db.Int(t, "SELECT count(*) FROM numbers"); rows != 3 || s.Flow("app/store").BackedOut > 0 {
		t.Errorf("%d rows, and %+v", rows, s.Flow("app/store"))
	}
}
