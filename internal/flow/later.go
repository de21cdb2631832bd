package flow

import (
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// RetriesLater reports whether the input's failed messages can wait on a queue. Those of an input that answers
// for its failures, as to an HTTP caller, cannot.
func (in *Input) RetriesLater() bool { return in.Broker != "" }

// RetryPrefix starts the names of the queues that an input's messages wait on. It goes by the queue that the
// input reads where that tells it apart, so renaming the node leaves nothing behind.
func (g *Graph) RetryPrefix(in *Input) string {
	if in.Cut != nil {
		return CutRetryPrefix(in.Source.Queue)
	}
	sharesQueue := slices.ContainsFunc(g.Inputs, func(other *Input) bool {
		return other != in && other.Source.Queue == in.Source.Queue
	})
	source := in.Source.Queue
	if source == "" || sharesQueue {
		source = in.Step.Name
	}
	app, name, _ := strings.Cut(g.Name, "/")
	return transport.NamePart(app, "") + "." + transport.NamePart(name, ".") + ".RETRY." + transport.NamePart(source, ".")
}

// CutRetryPrefix is RetryPrefix for whichever element reads the queue of a cut.
func CutRetryPrefix(queue string) string { return queue + ".RETRY" }

// UseQueueLater declares a queue that the node sends to with Context.PutLater.
func (s *Setup) UseQueueLater(broker, queue string, delay time.Duration) {
	s.UseQueue(broker, queue)
	s.graph.Queues[len(s.graph.Queues)-1].Delay = delay
}

// Delayed describes the outputs of a use that has a Delay.
func (u QueueUse) Delayed() waiting.Delayed {
	return waiting.Delayed{Broker: u.Broker, Queue: u.Queue, Delay: u.Delay}
}

// PutLater is Put, or with immediate PutNow, for a message that is to appear on its queue only after a delay.
// A test of flows does not wait for it.
func (c *Context) PutLater(to waiting.Delayed, m *message.Message, immediate bool) error {
	resources := c.Resources()
	if to.Delay == 0 || resources.Sandbox != nil {
		return c.put(to.Broker, to.Queue, m, immediate)
	}
	data, err := m.Bytes()
	if err != nil {
		return err
	}
	storeName, store := waiting.Home(resources.Brokers, to.Broker)
	target, declared := resources.Brokers[to.Broker]
	if store == nil || !declared {
		return failure.Errorf(failure.Environment, "the node delays outputs to broker %q without declaring it", to.Broker)
	}
	// What its own queue would refuse must fail now, since nothing can fail once it has waited.
	headers := c.Traced(m.Headers())
	final := transport.Outgoing{Queue: to.Queue, Data: data, Headers: headers, ID: longestID}
	if err := target.Check(final); err != nil {
		return err
	}
	stored := transport.Outgoing{Queue: to.On(storeName), Data: data, Headers: waiting.DelayedHeaders(headers)}
	return c.walker.unit.Put(c.Context(), Output{Broker: storeName, Outgoing: stored}, immediate)
}

// longestID takes as much room as the id of any output.
var longestID = strings.Repeat("0", 256)
