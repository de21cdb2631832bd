package transport_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/amqp10"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// stranger is another program's session on RabbitMQ.
func stranger(t *testing.T, url string) *amqp.Session {
	options := &amqp.ConnOptions{ContainerID: rand.Text()}
	if strings.HasSuffix(url, "/quorum") {
		options.HostName = "vhost:quorum"
	}
	conn, err := amqp.Dial(t.Context(), url, options)
	ok(t, err)
	t.Cleanup(func() { conn.Close() })
	session, err := conn.NewSession(t.Context(), nil)
	ok(t, err)
	return session
}

func TestAMQPMessagesOfOtherPrograms(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, true)
	sender, err := stranger(t, r.URL).NewSender(t.Context(), "/queues/"+r.queue, nil)
	ok(t, err)
	withID := func(id any) *amqp.MessageProperties { return &amqp.MessageProperties{MessageID: id} }
	for _, m := range []*amqp.Message{
		{Value: "text", Properties: &amqp.MessageProperties{MessageID: []byte("AMQ \x01"), CorrelationID: uint64(7), ReplyTo: new("/queues/REPLY%2EQ")}, ApplicationProperties: map[string]any{"n": int32(5), "ok": true}},
		{Value: map[string]any{"a": []any{int64(1), "b"}}, Properties: withID("same")},
		{Data: [][]byte{[]byte("two "), []byte("parts")}, Properties: withID("same")},
		{Data: [][]byte{[]byte("two parts")}, Properties: withID("same")},
		{Data: [][]byte{[]byte("no id")}},
	} {
		ok(t, sender.Send(t.Context(), m, nil))
	}
	receiver := r.open()
	got := r.receiveUntil(receiver, "no id")
	same(t, texts(got), []string{"text", `{"a":[1,"b"]}`, "two parts", "two parts", "no id"})
	same(t, got[0].Headers, message.Headers{
		transport.MessageID: {"ID:414d512001"}, transport.CorrelationID: {"7"}, transport.ReplyTo: {"REPLY.Q"}, "n": {"5"}, "ok": {"true"},
	})
	if got[2].ID == got[3].ID || got[3].Unidentified || !got[4].Unidentified || got[4].Fault != nil {
		t.Errorf("the last three are %+v", got[2:])
	}
	r.ack(receiver, got)
	r.close(receiver)
	r.expectOnly("later")
}

func TestWhatIBMMQGets(t *testing.T) {
	t.Parallel()
	r := mqRig(t)
	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: []byte("text"), ID: "id", Headers: message.Headers{
		transport.CorrelationID: {"ID:414d5120"}, transport.ReplyTo: {"REPLY.Q"}, transport.DeliveryCount: {"3"},
	}}}))
	receiver, err := stranger(t, testbroker.RabbitMQ(t).URL).NewReceiver(t.Context(), "/queues/"+r.queue, nil)
	ok(t, err)
	m, err := receiver.Receive(t.Context(), nil)
	ok(t, err)
	same(t, []any{m.Value, m.Properties.MessageID, m.Properties.CorrelationID, *m.Properties.ReplyTo, m.ApplicationProperties},
		[]any{"text", "id", []byte("AMQ "), "REPLY.Q", map[string]any{"IntegrationServerId": true}})
}

// serveOne runs serve on the first connection to a new listener.
func serveOne(t *testing.T, wrap func(net.Conn) net.Conn, serve func(net.Conn) error) (addr string, outcome <-chan error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	done := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if listener.Close(); err == nil {
			err = serve(wrap(conn))
		}
		done <- err
	}()
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String(), done
}

func TestTheStandInForIBMMQNoticesBreaches(t *testing.T) {
	t.Parallel()
	rabbit := testserver.RabbitMQ(t)
	addr, breach := serveOne(t, func(c net.Conn) net.Conn { return c }, func(c net.Conn) error { return testbroker.Relay(c, rabbit.Addr) })
	_, _ = stranger(t, "amqp://"+rabbit.User+":"+rabbit.Password+"@"+addr).NewSender(t.Context(), "Q", nil)
	if err := <-breach; err == nil || !strings.Contains(err.Error(), "queue capability") {
		t.Errorf("got %v", err)
	}
}

func TestAMQPOverTLSAndWithBadSettings(t *testing.T) {
	t.Parallel()
	rabbit := testserver.RabbitMQ(t)
	serving, trusting := testserver.Certificates(t)
	open := func(cfg amqp10.Config) *amqp10.Broker {
		cfg.User = rabbit.User
		b, err := amqp10.Open(cfg)
		ok(t, err)
		t.Cleanup(func() { b.Close() })
		return b
	}
	secured := func() string {
		addr, _ := serveOne(t, func(c net.Conn) net.Conn { return tls.Server(c, serving) }, func(c net.Conn) error { return testbroker.Relay(c, rabbit.Addr) })
		return "amqps://" + addr
	}
	ok(t, open(amqp10.Config{URL: secured(), TLS: trusting, Password: rabbit.Password}).Health())
	for want, cfg := range map[string]amqp10.Config{
		"certificate":          {URL: secured(), Password: rabbit.Password},
		"auth failed":          {URL: "amqp://" + rabbit.Addr, Password: "hunter2"},
		"virtual host nowhere": {URL: "amqp://" + rabbit.Addr + "/nowhere", Password: rabbit.Password},
	} {
		if err := open(cfg).Health(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), cfg.Password) {
			t.Errorf("want %q in: %v", want, err)
		}
	}
	err := open(amqp10.Config{URL: "amqp://" + rabbit.Addr, Password: rabbit.Password}).Declare(t.Context(), transport.Queue{Name: "MISSING"})
	if !errors.Is(err, transport.ErrNoQueue) || failure.KindOf(err) != failure.Environment {
		t.Errorf("a missing queue gives %v", err)
	}
}

// Otherwise each try would store the first message again.
func TestAMQPSendsNothingOfABatchWithAMissingQueue(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, false)
	strict, err := amqp10.Open(amqp10.Config{URL: r.URL})
	ok(t, err)
	defer strict.Close()
	err = strict.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: []byte("first")}, {Queue: r.Prefix + "MISSING"}})
	if !errors.Is(err, transport.ErrNoQueue) {
		t.Errorf("got %v", err)
	}
	r.expectOnly("later")
}

// manage asks about a queue as another program would. RabbitMQ refuses a request that overtakes the credit for its answer.
func manage(t *testing.T, r *rig, method, queue string, body any) {
	const address = "/management"
	paired, settled := map[string]any{"paired": true}, amqp.SenderSettleModeSettled.Ptr()
	testserver.Eventually(t, "RabbitMQ carries out "+method, func() bool {
		session := stranger(t, r.URL)
		replies, err := session.NewReceiver(t.Context(), address, &amqp.ReceiverOptions{Name: "m", Properties: paired, RequestedSenderSettleMode: settled, TargetAddress: address})
		ok(t, err)
		requests, err := session.NewSender(t.Context(), address, &amqp.SenderOptions{Name: "m", Properties: paired, SettlementMode: settled, SourceAddress: address})
		ok(t, err)
		ok(t, requests.Send(t.Context(), &amqp.Message{Value: body, Properties: &amqp.MessageProperties{
			MessageID: "1", To: new("/queues/" + queue), Subject: &method, ReplyTo: new("$me"),
		}}, nil))
		reply, err := replies.Receive(t.Context(), nil)
		return err == nil && strings.HasPrefix(*reply.Properties.Subject, "2")
	})
}

func TestAMQPDeclareNoticesThatAQueueInUseWasDeleted(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, false)
	strict, err := amqp10.Open(amqp10.Config{URL: r.URL})
	ok(t, err)
	defer strict.Close()
	ok(t, strict.Send(t.Context(), []transport.Outgoing{{Queue: r.queue}}))
	manage(t, r, "DELETE", r.queue, amqp.Null{})
	if err := strict.Declare(t.Context(), transport.Queue{Name: r.queue}); !errors.Is(err, transport.ErrNoQueue) {
		t.Errorf("got %v", err)
	}
}

// RabbitMQ allows a session 256 links, and each requester may name a queue of its own.
func TestAMQPSendsToMoreQueuesThanASessionHasLinks(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, false)
	var batch []transport.Outgoing
	for i := range 260 {
		batch = append(batch, transport.Outgoing{Queue: r.Prefix + strconv.Itoa(i)})
	}
	batch[0], batch[259] = transport.Outgoing{Queue: r.queue, Data: []byte("first")}, transport.Outgoing{Queue: r.queue, Data: []byte("last")}
	ok(t, r.broker.Send(t.Context(), batch))
	same(t, texts(r.receiveUntil(r.open(), "last")), []string{"first", "last"})
}

// Two brokers can have queues of one name, and the same message on each is two to the ledger.
func TestAMQPIdentitiesNameTheBroker(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, true)
	r.send("one")
	identityOn := func(name string) transport.Identity {
		broker, err := amqp10.Open(amqp10.Config{Name: name, URL: r.URL})
		ok(t, err)
		defer broker.Close()
		receiver, err := broker.Open(t.Context(), transport.Input{Queue: r.queue})
		ok(t, err)
		return r.receive(receiver, 1)[0].ID
	}
	east, west := identityOn("east"), identityOn("west")
	if same(t, identityOn("east"), east); east.Source == west.Source {
		t.Errorf("both are %v", east)
	}
}

// RabbitMQ times its heartbeats in whole seconds.
func TestAMQPKeepsAQuietConnectionUnderAShortTimeOut(t *testing.T) {
	t.Parallel()
	b := testbroker.RabbitMQ(t)
	r := newRig(t, b)(amqp10.Open(amqp10.Config{URL: b.URL, IdleTimeout: 500 * time.Millisecond, CreateQueues: true}))
	receiver := r.open()
	ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
	defer cancel()
	if _, err := receiver.Receive(ctx, window); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
