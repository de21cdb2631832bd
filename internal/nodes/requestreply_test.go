package nodes_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestRequestAndReply(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	run(t, rig, "{additionalInstances: 3}", input+`- {name: address, type: transform, headers: {Reply-To: "'REPLIES'", Correlation-Id: body}}
- {name: ask, type: queueOutput, queue: REQUESTS, immediate: true}
- {name: await, type: queueGet, queue: REPLIES, into: answer}
- {name: say, type: transform, body: "[body, vars.answer]"}`+out)
	run(t, rig, "{additionalInstances: 3}", `nodes:
- {name: read, type: queueInput, queue: REQUESTS}
- {name: double, type: transform, body: body * 2}
- {name: reply, type: queueReply, prefix: REPL}`)

	var want []string
	for n := range 20 {
		rig.Put("IN", fmt.Sprint(n))
		want = append(want, fmt.Sprintf("[%d,%d]", n, 2*n))
	}
	expect(t, slices.Sorted(slices.Values(bodiesOf(awaitMessages(t, rig, "OUT", 20)))), slices.Sorted(slices.Values(want))...)
	testserver.Eventually(t, "the replies have left their queue", func() bool { return rig.Queue("REPLIES").Depth == 0 })

	for _, headers := range []message.Headers{nil, {transport.ReplyTo: {"PAYMENTS"}}, {transport.ReplyTo: {"REPL IES"}}} {
		must(t, rig.Broker.Send(t.Context(), []transport.Outgoing{{Queue: "REQUESTS", Data: []byte("1"), Headers: headers}}))
	}
	awaitMessages(t, rig, "REQUESTS.BACKOUT", 3)
}

func TestAReplySettlesWithItsUnit(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	const get = `- {name: await, type: queueGet, queue: REPLIES, correlationId: body.id, into: answer, timeout: %s, keep: %s, wires: {out: check, timeout: other}}
- {name: check, type: transform, body: "vars.answer / body.by"}`
	must(t, rig.Broker.Send(t.Context(), []transport.Outgoing{
		{Queue: "REPLIES", Data: []byte("6"), Headers: message.Headers{transport.CorrelationID: {"a"}}},
		{Queue: "REPLIES", Data: []byte("7"), Headers: message.Headers{transport.CorrelationID: {"late"}}},
	}))
	f := run(t, rig, "{}", input+fmt.Sprintf(get, "1m", "1h")+out+other)
	rig.Put("IN", `{"id":"a","by":0}`, `{"id":"a","by":2}`)
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 1)), "3")
	f.Stop(t.Context())
	expect(t, bodiesOf(awaitMessages(t, rig, "REPLIES", 1)), "7")

	run(t, rig, "{}", input+fmt.Sprintf(get, "10ms", "10ms")+out+other)
	rig.Put("IN", `{"id":"never"}`)
	expect(t, bodiesOf(awaitMessages(t, rig, "OTHER", 1)), `{"id":"never"}`)
	expect(t, bodiesOf(awaitMessages(t, rig, "REPLIES.BACKOUT", 1)), "7")
}

// forgetful is a broker on which one queue can be declared once, and is then gone.
type forgetful struct {
	transport.Broker
	declared atomic.Bool
}

var errGone = failure.Mark(failure.Environment, transport.ErrNoQueue)

func (b *forgetful) Declare(ctx context.Context, queue transport.Queue) error {
	if queue.Name == "GONE" && b.declared.Swap(true) {
		return errGone
	}
	return b.Broker.Declare(ctx, queue)
}

func (b *forgetful) Send(ctx context.Context, batch []transport.Outgoing) error {
	if slices.ContainsFunc(batch, func(out transport.Outgoing) bool { return out.Queue == "GONE" }) {
		return errGone
	}
	return b.Broker.Send(ctx, batch)
}

func TestARequesterWhoHasGoneHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Brokers["default"] = &forgetful{Broker: rig.Broker}
	run(t, rig, "{}", input+"- {name: reply, type: queueReply}")
	for _, queue := range []string{"GONE", "THERE"} {
		must(t, rig.Broker.Send(t.Context(), []transport.Outgoing{{Queue: "IN", Data: []byte("1"), Headers: message.Headers{transport.ReplyTo: {queue}}}}))
	}
	awaitMessages(t, rig, "THERE", 1)
	expect(t, awaitMessages(t, rig, "app.test.UNDELIVERED", 1)[0].Headers[transport.BackoutQueue], "GONE")
}

// A reader that goes by Message-Id would take them for one.
func TestImmediateOutputsHaveIDsOfTheirOwn(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	sent := &recording{Broker: rig.Broker}
	rig.Brokers["default"] = sent
	const now = "\n- {name: %s, type: queueOutput, queue: NOW, immediate: true}"
	outputs(t, rig.Plan(input+fmt.Sprintf(now+now, "first", "second")), "1")
	if len(sent.ids) != 2 || sent.ids[0] == sent.ids[1] {
		t.Errorf("the ids are %q", sent.ids)
	}
}

type recording struct {
	transport.Broker
	ids []string
}

func (b *recording) Send(_ context.Context, batch []transport.Outgoing) error {
	b.ids = append(b.ids, batch[0].ID)
	return nil
}

// failing is a broker that cannot send, or whose queue of replies takes no acknowledgement.
type failing struct {
	transport.Broker
	sends bool
	tried chan struct{}
}

var errDown = failure.Errorf(failure.Unreachable, "down")

func (b failing) Send(ctx context.Context, batch []transport.Outgoing) error {
	if b.sends {
		return b.Broker.Send(ctx, batch)
	}
	select {
	case b.tried <- struct{}{}:
	default:
	}
	return errDown
}

func (b failing) Open(ctx context.Context, in transport.Input) (transport.Receiver, error) {
	receiver, err := b.Broker.Open(ctx, in)
	if b.sends && in.Queue == "REPLIES" {
		return forgetsAcks{receiver}, err
	}
	return receiver, err
}

type forgetsAcks struct{ transport.Receiver }

func (forgetsAcks) Ack(context.Context, []transport.Identity) error { return nil }

const getReply = input + `- {name: await, type: queueGet, queue: REPLIES, correlationId: body, timeout: 1m}` + out

func putReply(t *testing.T, rig *flowtest.Rig, body string) {
	headers := message.Headers{transport.CorrelationID: {"a"}}
	must(t, rig.Broker.Send(t.Context(), []transport.Outgoing{{Queue: "REPLIES", Data: []byte(body), Headers: headers}}))
}

func TestAReplyStaysUntilItsInputIsSettled(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	down := failing{Broker: rig.Broker, tried: make(chan struct{}, 1)}
	rig.Brokers["default"] = down
	putReply(t, rig, "1")
	rig.Put("IN", `"a"`)
	f := run(t, rig, "{}", getReply)
	<-down.tried
	f.Stop(t.Context())

	rig.Brokers["default"] = rig.Broker
	run(t, rig, "{}", getReply)
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 1)), "1")
}

func TestAReplyThatStaysOnItsQueueIsNotUsedTwice(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Brokers["default"] = failing{Broker: rig.Broker, sends: true}
	putReply(t, rig, "1")
	rig.Put("IN", `"a"`)
	f := run(t, rig, "{}", getReply)
	awaitMessages(t, rig, "OUT", 1)
	f.Stop(t.Context())

	rig.Brokers["default"] = rig.Broker
	putReply(t, rig, "2")
	rig.Put("IN", `"a"`)
	run(t, rig, "{}", getReply)
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 2)), "1", "2")
	testserver.Eventually(t, "both replies have left", func() bool { return rig.Queue("REPLIES").Depth == 0 })
}

// sameIDs is a broker that knows replies by an id which their sender uses again and again.
type sameIDs struct{ transport.Broker }

func (b sameIDs) Open(ctx context.Context, in transport.Input) (transport.Receiver, error) {
	receiver, err := b.Broker.Open(ctx, in)
	if in.Queue == "REPLIES" {
		return sameIDReceiver{forgetsAcks{receiver}}, err
	}
	return receiver, err
}

type sameIDReceiver struct{ transport.Receiver }

func (r sameIDReceiver) Receive(ctx context.Context, window transport.Window) ([]transport.Delivery, error) {
	deliveries, err := r.Receiver.Receive(ctx, window)
	for i := range deliveries {
		deliveries[i].ID = transport.Identity{Source: "replies", Key: "the same"}
		deliveries[i].FirstDelivery = func() bool { return true }
	}
	return deliveries, err
}

func TestANewReplyWithAKnownIDIsUsed(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Brokers["default"] = sameIDs{rig.Broker}
	run(t, rig, "{}", getReply)
	for count := 1; count <= 2; count++ {
		putReply(t, rig, "1")
		rig.Put("IN", `"a"`)
		awaitMessages(t, rig, "OUT", count)
	}
}
