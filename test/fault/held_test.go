package fault

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// heldAckWait leaves a server on a busy machine time to extend its deadlines.
const heldAckWait = 1500 * time.Millisecond

func TestNoRedeliveryWhileHeld(t *testing.T) {
	onBothBrokers(t, everyDatabase, func(t *testing.T, db *testserver.Database, broker brokerKind) {
		r := start(t, db, setup{
			broker: broker, ackWait: heldAckWait, source: "maxSize: 1",
			workload: "additionalInstances: 2, startInstancesWhenFlowStarts: true, commitCount: 2",
		})
		unlock := r.lockTable()
		r.send(10, good) // few enough for the server to take them all
		r.awaitFlow("messages wait on a lock, for a connection and in the read-ahead", func(f server.FlowStatus) bool {
			return f.Busy == 3 && f.WaitingForConnection >= 2 && f.ReadAhead > 0
		})
		r.await("every message is held", func() bool { return r.consumer().NumAckPending == r.sent })
		r.outlastAckWait()
		unlock()
		r.balance()
		r.expectNoRedelivery()
	})
}

// outlastAckWait waits for two deadlines to pass. All the while it stands by as
// another reader would, since a broker delivers again only to one that asks.
func (r *rig) outlastAckWait() {
	r.t.Helper()
	info := r.consumer()
	consumer, err := r.stream(inputQueue).Consumer(r.t.Context(), info.Name)
	must(r.t, err)
	batch, err := consumer.Fetch(2*r.sent, jetstream.FetchMaxWait(2*heldAckWait))
	must(r.t, err)
	for m := range batch.Messages() {
		r.t.Errorf("another reader was given %s", m.Data())
	}
	must(r.t, batch.Error())
}
