package nodes

import (
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// UseAnyQueue declares that messages choose a node's queue. An output whose queue has gone by the time of the commit goes to APP.FLOW.UNDELIVERED.
func UseAnyQueue(s *flow.Setup, broker string) {
	s.UseAnyQueue(broker, flow.UndeliveredQueue(s.FlowName()))
}

// QueueFinder checks the queues that messages choose, for one instance of a node. Its zero value is ready.
type QueueFinder struct {
	found *recent[bool] // the queues that were there a moment ago
}

// Find blames a queue that cannot be had on the message. After the commit that is too late.
func (f *QueueFinder) Find(c *flow.Context, broker, queue string) error {
	if f.found == nil {
		f.found = newRecent[bool](1000, time.Minute)
	}
	key, _ := digestOf([]any{broker, queue}) // text always has one
	if _, known := f.found.get(key, time.Now()); known {
		return nil
	}
	err := c.Resources().Brokers[broker].Declare(c.Context(), transport.Queue{Name: queue})
	if err == nil {
		f.found.put(key, true, time.Now())
	} else if failure.KindOf(err) == failure.Environment {
		return failure.Mark(failure.Own, err)
	}
	return err
}
