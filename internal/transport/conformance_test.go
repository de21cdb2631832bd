package transport_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// conformance is what the engine relies on. Every transport must pass each case.
var conformance = map[string]func(*testing.T, *rig){
	"messages arrive in order, and leave when acknowledged": func(t *testing.T, r *rig) {
		r.send(numbered(300)...)
		first := r.open()
		got := r.receive(first, 300)
		same(t, texts(got), numbered(300))
		r.ack(first, got)
		r.close(first)
		r.expectOnly("later")
	},

	"what is not acknowledged comes again, in order": func(t *testing.T, r *rig) {
		r.send(numbered(10)...)
		first := r.open()
		before := r.receive(first, 10)
		r.ack(first, before[:4])
		r.close(first)

		again := r.receive(r.open(), 6)
		same(t, texts(again), numbered(10)[4:])
		if r.broker.Guarantees().StableIdentities {
			same(t, identities(again), identities(before[4:]))
		}
	},

	"an acknowledgement out of order loses nothing before it": func(t *testing.T, r *rig) {
		r.send("a", "b")
		first := r.open()
		r.ack(first, r.receive(first, 2)[1:])
		r.close(first)
		same(t, texts(r.receive(r.open(), 1)[:1]), []string{"a"})
	},

	"equal messages have different identities": func(t *testing.T, r *rig) {
		r.send("a", "a")
		if got := r.receive(r.open(), 2); got[0].ID == got[1].ID {
			t.Errorf("both are %v", got[0].ID)
		}
	},

	"a held message is not delivered again": func(t *testing.T, r *rig) {
		r.send("held")
		receiver := r.open()
		held := r.receive(receiver, 1)
		ctx, cancel := context.WithTimeout(t.Context(), 2*patienceOfBroker)
		defer cancel()
		if got, err := receiver.Receive(ctx, window); ctx.Err() == nil {
			t.Fatalf("got %v, %v", texts(got), err)
		}
		r.ack(receiver, held)
		r.close(receiver)
		r.expectOnly("later")
	},

	"headers and bodies arrive as they were sent": func(t *testing.T, r *rig) {
		headers := message.Headers{
			"Colour": {"grün"}, "several": {"one", "two", "three"}, "Empty": {""},
			transport.CorrelationID: {"ID:00ff10"}, transport.ReplyTo: {"REPLIES"}, transport.ContentType: {"text/plain"},
		}
		everyByte := make([]byte, 256)
		for i := range everyByte {
			everyByte[i] = byte(i)
		}
		bodies := [][]byte{{}, []byte("héllo\r\n"), everyByte, bytes.Repeat(everyByte, (maxMessageSize-4096)/256)}
		for _, body := range bodies {
			ok(t, r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: body, Headers: headers}}))
		}
		for i, d := range r.receive(r.open(), len(bodies)) {
			delete(d.Headers, transport.MessageID)
			same(t, d.Headers, headers)
			if !bytes.Equal(d.Data, bodies[i]) || time.Since(time.Unix(0, d.Sent)).Abs() > time.Minute {
				t.Errorf("body %d has %d bytes of %d, and was sent at %d", i, len(d.Data), len(bodies[i]), d.Sent)
			}
		}
	},

	"what could never be sent is refused beforehand": func(t *testing.T, r *rig) {
		for _, out := range []transport.Outgoing{{Queue: r.queue, Data: make([]byte, maxMessageSize+1)}, {Queue: "two words"}} {
			if err := r.broker.Check(out); err == nil || failure.KindOf(err) != failure.Own {
				t.Errorf("%d bytes for %q: %v", len(out.Data), out.Queue, err)
			}
		}
	},

	"a backout copy keeps its bytes and headers, and gains its notes": func(t *testing.T, r *rig) {
		r.queue += ".BACKOUT"
		r.define(transport.Queue{Name: r.queue, Backout: true})
		out := transport.Outgoing{
			Queue: r.queue, Data: bytes.Repeat([]byte{0xfe}, maxMessageSize), ID: "copy",
			Headers: message.Headers{"Colour": {"red"}}, Notes: message.Headers{"Backout-Error": {"no good"}},
		}
		ok(t, r.broker.Check(out))
		ok(t, r.broker.Send(t.Context(), []transport.Outgoing{out}))
		if d := r.receive(r.open(), 1)[0]; !bytes.Equal(d.Data, out.Data) || d.Headers.Get("Colour") != "red" || d.Headers.Get("Backout-Error") != "no good" {
			t.Errorf("%d bytes, with %v", len(d.Data), d.Headers)
		}
	},

	"a message that is sent again can be told by its id": func(t *testing.T, r *rig) {
		for _, id := range []string{"one", "one", "two"} {
			ok(t, r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: []byte(id), ID: id, Headers: message.Headers{transport.MessageID: {"the input's"}}}}))
		}
		got := r.receiveUntil(r.open(), "two")
		if r.broker.Guarantees().DropsRepeats {
			same(t, texts(got), []string{"one", "two"})
			return
		}
		for _, d := range got {
			same(t, d.Headers.Get(transport.MessageID), string(d.Data))
		}
	},

	"closing under load loses nothing": func(t *testing.T, r *rig) {
		const count = 1500
		r.send(numbered(count)...)
		done := map[string]bool{}
		for round := 0; len(done) < count; round++ {
			receiver := r.open()
			got := r.receive(receiver, min(count-len(done), 500))
			if round < 3 {
				got = got[:len(got)/2]
			}
			reading := make(chan struct{})
			go func() {
				defer close(reading)
				for _, err := receiver.Receive(t.Context(), window); err == nil; {
					_, err = receiver.Receive(t.Context(), window)
				}
			}()
			r.ack(receiver, got)
			r.close(receiver)
			<-reading
			for _, text := range texts(got) {
				if done[text] {
					t.Fatalf("%s came again after its acknowledgement", text)
				}
				done[text] = true
			}
		}
		r.expectOnly("later")
	},

	"an outage is reported, and ends by itself": func(t *testing.T, r *rig) {
		r.send("before")
		receiver := r.open()
		held := r.receive(receiver, 1)

		r.Proxy.Refuse()
		testserver.Eventually(t, "the outage shows", func() bool { return r.broker.Health() != nil })
		err := r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: []byte("during")}})
		if failure.KindOf(err) != failure.Unreachable || r.password() != "" && strings.Contains(fmt.Sprint(err, r.broker.Health()), r.password()) {
			t.Errorf("sending gives %v", err)
		}
		r.Proxy.Restore()
		testserver.Eventually(t, "the broker is back", func() bool { return r.broker.Health() == nil })

		r.send("after")
		got := r.receiveUntil(receiver, "after")
		if r.broker.Guarantees().StableIdentities {
			same(t, texts(got), []string{"after"})
		}
		r.ack(receiver, append(held, got...))
		r.readOnUntilConfirmed(receiver, got[len(got)-1])
		r.close(receiver)
		r.expectOnly("later")
	},

	"the depth counts what is not acknowledged": func(t *testing.T, r *rig) {
		depthIs := func(depth uint64) {
			testserver.Eventually(t, fmt.Sprint("the depth is ", depth), func() bool {
				state, err := r.broker.(transport.Inspector).Inspect(t.Context(), r.queue)
				return errors.Is(err, errors.ErrUnsupported) && r.uncounted || err == nil && state.Depth == depth
			})
		}
		r.send(numbered(5)...)
		depthIs(5)
		receiver := r.open()
		got := r.receive(receiver, 5)
		r.ack(receiver, got[:2])
		depthIs(3)
		r.ack(receiver, got)
		depthIs(0)
	},
}

func TestConformance(t *testing.T) {
	for kind, newRig := range transports {
		for name, test := range conformance {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(t, newRig(t))
			})
		}
	}
}

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

func texts(deliveries []transport.Delivery) (all []string) {
	for _, d := range deliveries {
		all = append(all, string(d.Data))
	}
	return all
}

func identities(deliveries []transport.Delivery) (all []transport.Identity) {
	for d := range slices.Values(deliveries) {
		all = append(all, d.ID)
	}
	return all
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
