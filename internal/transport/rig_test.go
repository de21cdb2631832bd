package transport_test

import (
	"context"
	"flag"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/amqp10"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) {
	// The cases mostly wait, so more can run than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testserver.Main(m)
}

const (
	maxMessageSize = 1<<20 - 4096
	// patienceOfBroker is how long a broker waits for a sign of life.
	patienceOfBroker = 2 * time.Second
)

var window = transport.Window{Count: 100, Bytes: 8 << 20}

var transports = map[string]func(*testing.T) *rig{
	"NATS": func(t *testing.T) *rig {
		b := testbroker.NATS(t)
		return newRig(t, b)(natsjs.Open(natsjs.Config{URL: b.URL, AckWait: patienceOfBroker, CreateQueues: true, MaxMessageSize: maxMessageSize}))
	},
	"RabbitMQ":          func(t *testing.T) *rig { return rabbitRig(t, false) },
	"RabbitMQ with ids": func(t *testing.T) *rig { return rabbitRig(t, true) },
	"IBM MQ's limits":   mqRig,
	"Kafka":             func(t *testing.T) *rig { return kafkaRig(t, testbroker.Kafka(t, 1)) },
}

func amqpConfig(b testbroker.Broker, ids bool) amqp10.Config {
	use := map[bool]amqp10.IDUse{true: amqp10.IDsUsed, false: amqp10.IDsIgnored}[ids]
	return amqp10.Config{URL: b.URL, MessageIDs: use, IdleTimeout: patienceOfBroker, CreateQueues: true, MaxMessageSize: maxMessageSize}
}

func rabbitRig(t *testing.T, ids bool) *rig {
	b := testbroker.RabbitMQ(t)
	return newRig(t, b)(amqp10.Open(amqpConfig(b, ids)))
}

// mqRig has its queues defined from outside, as a queue manager's are.
func mqRig(t *testing.T) *rig {
	administrator, b := rabbitRig(t, false), testbroker.MQ(t)
	b.Prefix = administrator.Prefix
	r := newRig(t, b)(amqp10.Open(amqpConfig(b, true)))
	r.administrator, r.uncounted = administrator.broker, true
	return r
}

func kafkaRig(t *testing.T, b testbroker.Broker) *rig {
	return newRig(t, b)(kafka.Open(kafka.Config{URL: b.URL, SessionTimeout: patienceOfBroker, Folder: t.TempDir(), CreateQueues: true, MaxMessageSize: maxMessageSize}))
}

// rig is a transport with one queue.
type rig struct {
	testbroker.Broker
	t                     *testing.T
	broker, administrator transport.Broker
	queue                 string
	uncounted             bool
}

func newRig(t *testing.T, b testbroker.Broker) func(transport.Broker, error) *rig {
	return func(broker transport.Broker, err error) *rig {
		ok(t, err)
		t.Cleanup(func() { broker.Close() })
		testserver.Eventually(t, "the broker is up", func() bool { return broker.Health() == nil })
		r := &rig{Broker: b, t: t, broker: broker, administrator: broker, queue: b.Prefix + "IN"}
		r.define(transport.Queue{Name: r.queue})
		return r
	}
}

func (r *rig) password() string {
	u, _ := url.Parse(r.URL)
	password, _ := u.User.Password()
	return password
}

func (r *rig) define(queue transport.Queue) {
	r.t.Helper()
	ok(r.t, r.administrator.Declare(r.t.Context(), queue))
}

func (r *rig) send(bodies ...string) {
	r.t.Helper()
	var batch []transport.Outgoing
	for _, body := range bodies {
		batch = append(batch, transport.Outgoing{Queue: r.queue, Data: []byte(body)})
	}
	ok(r.t, r.broker.Send(r.t.Context(), batch))
}

func (r *rig) open() transport.Receiver {
	r.t.Helper()
	receiver, err := r.broker.Open(r.t.Context(), transport.Input{Queue: r.queue, Reader: "test"})
	ok(r.t, err)
	r.t.Cleanup(func() { receiver.Close(context.Background()) })
	return receiver
}

// gather calls again after an outage, as the engine does.
func (r *rig) gather(receiver transport.Receiver, enough func([]transport.Delivery) bool) (got []transport.Delivery) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	for !enough(got) {
		batch, err := receiver.Receive(ctx, window)
		if kind := failure.KindOf(err); err != nil && (ctx.Err() != nil || kind != failure.Unreachable && kind != failure.Transient) || len(batch) > window.Count {
			r.t.Fatalf("after %d messages come %d, and %v", len(got), len(batch), err)
		}
		got = append(got, batch...)
	}
	return got
}

func (r *rig) receive(receiver transport.Receiver, count int) []transport.Delivery {
	r.t.Helper()
	return r.gather(receiver, func(got []transport.Delivery) bool { return len(got) >= count })
}

func (r *rig) receiveUntil(receiver transport.Receiver, last string) []transport.Delivery {
	r.t.Helper()
	return r.gather(receiver, func(got []transport.Delivery) bool { return slices.Contains(texts(got), last) })
}

func (r *rig) ack(receiver transport.Receiver, deliveries []transport.Delivery) {
	r.t.Helper()
	ok(r.t, receiver.Ack(r.t.Context(), identities(deliveries)))
}

// readOnUntilConfirmed keeps reading, as the engine does. A reader that the broker
// dropped during an outage gets its place back that way, and only then can it acknowledge.
func (r *rig) readOnUntilConfirmed(receiver transport.Receiver, last transport.Delivery) {
	r.t.Helper()
	progress, confirms := receiver.(transport.Progress)
	if !confirms {
		return
	}
	testserver.Eventually(r.t, "the broker confirms the acknowledgement", func() bool {
		ctx, cancel := context.WithTimeout(r.t.Context(), 20*time.Millisecond)
		defer cancel()
		again, _ := receiver.Receive(ctx, window)
		same(r.t, texts(again), nil)
		floors, _ := progress.Acknowledged(r.t.Context())
		return len(floors) == 1 && floors[0].Position >= last.ID.Position
	})
}

func (r *rig) close(receiver transport.Receiver) {
	r.t.Helper()
	ok(r.t, receiver.Close(r.t.Context()))
}

// expectOnly shows that the queue was empty: a new message is the first to come.
func (r *rig) expectOnly(text string) {
	r.t.Helper()
	r.send(text)
	same(r.t, texts(r.receiveUntil(r.open(), text)), []string{text})
}
