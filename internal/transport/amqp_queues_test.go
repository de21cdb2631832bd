package transport_test

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/amqp10"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testbroker"
)

func expectRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || failure.KindOf(err) != failure.Environment || !strings.Contains(err.Error(), cause) {
		t.Errorf("want a refusal with %q, got %v", cause, err)
	}
}

func TestAQuorumQueueOfOursKeepsAMessageHoweverOftenItIsHandedBack(t *testing.T) {
	t.Parallel()
	b := testbroker.RabbitMQ(t)
	b.URL += "/quorum"
	r := newRig(t, b)(amqp10.Open(amqpConfig(b, true)))
	r.send("kept")
	for range 25 {
		receiver := r.open()
		same(t, texts(r.receive(receiver, 1)), []string{"kept"})
		r.close(receiver)
	}

	manage(t, r, "PUT", r.Prefix+"THEIRS", map[string]any{"durable": true})
	_, err := r.broker.Open(t.Context(), transport.Input{Queue: r.Prefix + "THEIRS"})
	expectRefusal(t, err, "noDeliveryLimit")
}

func TestRabbitMQQueuesThatWouldLoseMessagesAreRefused(t *testing.T) {
	t.Parallel()
	b := testbroker.RabbitMQ(t)
	r := newRig(t, b)(amqp10.Open(amqp10.Config{URL: b.URL, CreateQueues: true, NoDeliveryLimit: true}))
	type arguments = map[string]any
	define := func(name string, given arguments) string {
		manage(t, r, "PUT", r.Prefix+name, arguments{"durable": true, "auto_delete": name == "AUTO", "arguments": given})
		return r.Prefix + name
	}
	read := func(queue string) error {
		_, err := r.broker.Open(t.Context(), transport.Input{Queue: queue})
		return err
	}
	ok(t, read(define("POLICY", arguments{"x-queue-type": "quorum"})))
	expectRefusal(t, read(define("LIMIT", arguments{"x-queue-type": "quorum", "x-delivery-limit": 5})), "in place of 5")
	expectRefusal(t, read(define("STREAM", arguments{"x-queue-type": "stream"})), "is a stream")
	expectRefusal(t, read(define("AUTO", arguments{"x-queue-type": "classic"})), "auto-delete")

	backOutTo := func(queue string) error {
		return r.broker.Declare(t.Context(), transport.Queue{Name: queue, Backout: true})
	}
	for _, name := range []string{"x-message-ttl", "x-expires", "x-max-length", "x-max-length-bytes"} {
		expectRefusal(t, backOutTo(define(name, arguments{name: 600_000})), "has "+name)
	}
	ok(t, backOutTo(define("FULL", arguments{"x-max-length": 5, "x-overflow": "reject-publish"})))
}

func TestAnOrderedAMQPReaderWaitsForTheOneBeforeIt(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, true)
	r.send("first")
	before := r.open()
	r.receive(before, 1)
	ordered, err := r.broker.Open(t.Context(), transport.Input{Queue: r.queue, Ordered: true})
	ok(t, err)
	if _, err := ordered.Receive(t.Context(), window); err == nil || !strings.Contains(err.Error(), "another reader") {
		t.Errorf("got %v", err)
	}
	r.send("second")
	r.close(before)
	same(t, texts(r.receive(ordered, 2)), []string{"first", "second"})
}

func TestAMQPKeepsApartMessagesThatShareAnIDAndABody(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, true)
	theirs := transport.Outgoing{Queue: r.queue, Data: []byte("theirs"), Headers: message.Headers{transport.MessageID: {"1"}}}
	ours := transport.Outgoing{Queue: r.queue, Data: []byte("ours"), ID: "1"}
	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{ours, ours, theirs, theirs}))
	for range 2 { // and again as redeliveries
		receiver := r.open()
		same(t, texts(r.receive(receiver, 3)), []string{"ours", "theirs", "theirs"})
		r.close(receiver)
	}

	receiver := r.open()
	got := r.receive(receiver, 3)
	r.ack(receiver, got)
	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{theirs}))
	third := r.receive(receiver, 1)[0]
	if got[1].FirstDelivery != nil || !third.FirstDelivery() || third.ID == got[1].ID || third.ID.Key != got[1].ID.Key {
		t.Errorf("after %+v comes %+v", got[1], third)
	}
}

func TestAMQPFieldsSurviveInABackoutCopy(t *testing.T) {
	t.Parallel()
	b := testbroker.RabbitMQ(t)
	r := newRig(t, b)(amqp10.Open(amqp10.Config{URL: b.URL, CreateQueues: true, MessageIDs: amqp10.IDsRequired}))
	sender, err := stranger(t, r.URL).NewSender(t.Context(), "/queues/"+r.queue, nil)
	ok(t, err)
	ok(t, sender.Send(t.Context(), &amqp.Message{
		Data: [][]byte{{1}}, Header: &amqp.MessageHeader{Priority: 7, TTL: time.Hour},
		Properties: &amqp.MessageProperties{ContentEncoding: new("gzip"), Subject: new("s")},
	}, nil))
	receiver := r.open()
	got := r.receive(receiver, 1)[0]
	if got.Fault == nil {
		t.Error("it passes without an id")
	}
	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Headers: got.Headers, ID: "copy"}}))
	same(t, r.receive(receiver, 1)[0].Headers, message.Headers{
		transport.MessageID: {"copy"}, "Amqp-Priority": {"7"}, "Amqp-Ttl": {"3600000"},
		"Amqp-Content-Encoding": {"gzip"}, "Amqp-Subject": {"s"},
	})
}

func TestAMessageAtRabbitMQsLimitIsBackedOutAndReplayed(t *testing.T) {
	t.Parallel()
	const limit = 16 << 20
	r := rabbitRig(t, true)
	largest := &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: 4}, Data: [][]byte{make([]byte, 1000)}}
	encoded, err := largest.MarshalBinary()
	ok(t, err)
	body := bytes.Repeat([]byte("0123456"), limit/7+1)[:limit-(len(encoded)-1000)]
	send := func(data []byte, notes message.Headers) error {
		return r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: data, ID: "copy", Notes: notes}})
	}
	for _, notes := range []message.Headers{{transport.BackoutError: {"why"}}, {transport.ReplayID: {"1"}}} {
		ok(t, send(body, notes))
		receiver := r.open()
		got := r.receive(receiver, 1)
		if !bytes.Equal(got[0].Data, body) || got[0].Headers.Get(transport.BackoutError) != notes.Get(transport.BackoutError) {
			t.Errorf("%d bytes came, with %v", len(got[0].Data), got[0].Headers)
		}
		r.ack(receiver, got)
		r.close(receiver)
	}
	expectRefusal(t, send(append(body, 0), message.Headers{}), "raise the broker's limit")
	r.expectOnly("later")
}

func TestAMQPPartsOfAnAttemptThatWasCutShortGoWithTheWholeCopy(t *testing.T) {
	t.Parallel()
	r := rabbitRig(t, true)
	sender, err := stranger(t, r.URL).NewSender(t.Context(), "/queues/"+r.queue, nil)
	ok(t, err)
	whole, err := (&amqp.Message{Data: [][]byte{[]byte("whole")}}).MarshalBinary()
	ok(t, err)
	send := func(series string, number int32, slice []byte) {
		ok(t, sender.Send(t.Context(), &amqp.Message{
			Data: [][]byte{slice}, Properties: &amqp.MessageProperties{MessageID: "copy"},
			ApplicationProperties: map[string]any{"Backout-Part": number, "Backout-Parts": int32(2), "Backout-Series": series},
		}, nil))
	}
	send("cut short", 1, []byte("stale"))
	send("again", 1, whole[:4])
	receiver := r.open()
	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	early, _ := receiver.Receive(brief, window)
	same(t, texts(early), nil)

	send("again", 2, whole[4:])
	got := r.receive(receiver, 1)
	same(t, texts(got), []string{"whole"})
	r.ack(receiver, got)
	r.close(receiver)
	state, err := r.broker.(transport.Inspector).Inspect(t.Context(), r.queue)
	ok(t, err)
	same(t, state.Depth, uint64(0))
}
