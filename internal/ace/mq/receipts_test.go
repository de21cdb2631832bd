package mq_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

var getOldest = []string{
	"in: MQInput queueName=IN", "get: MQGet queueName=STORE waitInterval=60000", "put: MQOutput queueName=OUT",
	"in -> get", "get -> put",
}

func numbered(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

func (r *rig) expectDifferent(queue string, count int) {
	r.t.Helper()
	different := map[string]bool{}
	for _, d := range r.await(queue, count) {
		different[string(d.Data)] = true
	}
	same(r.t, len(different), count)
}

// unsettling stands for a server that dies before it can remove a message, and perhaps before it acknowledges one.
type unsettling struct {
	transport.Broker
	transport.Browser
	acknowledges bool
}

func (unsettling) Remove(context.Context, string, []uint64) error {
	return failure.Errorf(failure.Unreachable, "down")
}

func (b unsettling) Open(ctx context.Context, in transport.Input) (transport.Receiver, error) {
	receiver, err := b.Broker.Open(ctx, in)
	if b.acknowledges {
		return receiver, err
	}
	return deaf{receiver}, err
}

type deaf struct{ transport.Receiver }

func (deaf) Ack(context.Context, []transport.Identity) error { return nil }

func TestAGotMessageThatStaysOnItsQueueIsNotGotAgain(t *testing.T) {
	for _, acknowledges := range []bool{true, false} {
		t.Run("input acknowledged "+strconv.FormatBool(acknowledges), func(t *testing.T) {
			r := newRig(t)
			r.Brokers["default"] = unsettling{r.Broker, r.Broker, acknowledges}
			r.Put("STORE", "first")
			r.put("IN", "")
			f := r.run(getOldest...)
			r.expect("OUT", "first")
			stop(f)

			r.Brokers["default"] = r.Broker
			r.run(getOldest...)
			r.await("STORE", 0)
			r.await("IN", 0)
			r.Put("STORE", "second")
			r.put("IN", "")
			r.expect("OUT", "first", "second")
		})
	}
}

func TestTwoServersNeverGetTheSameMessage(t *testing.T) {
	r := newRig(t)
	r.conf = "Workload: {app/f: {additionalInstances: 1, commitCount: 3}}"
	const count = 200
	r.Put("STORE", numbered(count)...)
	for range 2 {
		r.Common = &sync.Map{} // so that they share no index
		r.run(getOldest...)
	}
	r.Put("IN", numbered(count)...)
	r.expectDifferent("OUT", count)
	r.await("STORE", 0)
}

func TestAnInputAndAGetShareAQueue(t *testing.T) {
	r := newRig(t)
	const count = 300
	r.Put("IN", numbered(count)...)
	r.run("in: MQInput queueName=IN", "first: MQOutput queueName=OUT", "get: MQGet queueName=IN waitInterval=0",
		"second: MQOutput queueName=OUT", "in -> first", "first -> get", "get -> second")
	r.await("IN", 0)
	r.expectDifferent("OUT", count)
}

func TestAGetBesideAnotherFlowsInputIsRefused(t *testing.T) {
	r := newRig(t)
	getting := []*application.Flow{r.compile(getOldest...)}
	reading := []*application.Flow{r.compile("in: MQInput queueName=STORE")}
	contains(t, application.CheckTogether(nil, getting, reading), "give each a queue of its own")
	contains(t, application.CheckTogether(nil, reading, getting), "give each a queue of its own")
}
