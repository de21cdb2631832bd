package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// besideStream starts a server on a NATS where someone else has made a stream for ORDERS.>.
func besideStream(t *testing.T, cfg jetstream.StreamConfig) *harness.Server {
	t.Helper()
	broker := testserver.NATS(t)
	conn, err := nats.Connect(broker.URL)
	ok(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	ok(t, err)
	cfg.Name, cfg.Subjects = "ORDERS", []string{"ORDERS.>"}
	_, err = js.CreateStream(t.Context(), cfg)
	ok(t, err)
	return start(t, fmt.Sprintf("Brokers: {default: {url: %q}}\n", broker.URL))
}

func copyingFlow(input, output string) string {
	return fmt.Sprintf("nodes:\n  - {name: read, type: queueInput, %s}\n"+
		"  - {name: write, type: queueOutput, queue: %s}\n", input, output)
}

func TestAnInterestStreamSwallowsNothing(t *testing.T) {
	t.Parallel()
	s := besideStream(t, jetstream.StreamConfig{Retention: jetstream.InterestPolicy})
	s.Write("app/first.flow.yaml", copyingFlow("queue: ORDERS.IN", "OUT"))
	fails(t, s.Try("", "deploy", "app"), 1, "no durable consumer for ORDERS.IN.BACKOUT", "use a queue outside this stream")
	s.Write("app/first.flow.yaml", copyingFlow("queue: IN", "ORDERS.MIDDLE"))
	fails(t, s.Try("", "deploy", "app"), 1, "no durable consumer for ORDERS.MIDDLE")
	fails(t, s.Try("{}", "put", "ORDERS.MIDDLE"), 1, "interest retention")

	t.Log("a flow of the same application reads the queue")
	s.Write("app/second.flow.yaml", copyingFlow("queue: ORDERS.MIDDLE, backoutQueue: FAILED", "OUT"))
	s.Run("", "deploy", "app")
	s.Run(numbers(1, 3), "put", "IN")
	testserver.Eventually(t, "all pass", func() bool { return strings.Count(s.Run("", "browse", "OUT"), "\n") == 3 })
}

func TestStatusTellsOfMessagesRemovedUnread(t *testing.T) {
	t.Parallel()
	s := besideStream(t, jetstream.StreamConfig{MaxMsgs: 2})
	s.Write("app/relay.flow.yaml", copyingFlow("queue: ORDERS.IN, backoutQueue: FAILED", "OUT"))
	s.Run("", "deploy", "app")
	s.Run("", "stop", "app")
	s.Run(numbers(1, 7), "put", "ORDERS.IN")
	s.Run("", "start", "app")
	const report = "in queue ORDERS.IN, up to 5 messages were lost"
	contains(t, s.Run("", "status"), report)
	contains(t, s.Log(), report)
}
