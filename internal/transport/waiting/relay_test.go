package waiting_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// narrow is a broker that drops no repeat, and takes the messages of a batch until it has no more room.
type narrow struct {
	transport.Broker
	mu             sync.Mutex
	got            []string
	room, refusals int
}

func (n *narrow) Send(_ context.Context, batch []transport.Outgoing) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, out := range batch {
		if n.room == 0 {
			n.room, n.refusals = 3, n.refusals+1 // someone reads a few before the next try
			return errors.New("the queue is full")
		}
		n.room, n.got = n.room-1, append(n.got, string(out.Data))
	}
	return nil
}

func TestDelayedOutputsGetThroughAQueueWithLittleRoom(t *testing.T) {
	t.Parallel()
	rig, target := flowtest.NewRig(t), &narrow{room: 3}
	queue := waiting.Delayed{Broker: "other", Queue: "OUT", Delay: time.Millisecond}.On("default")
	rig.Put(queue, "1", "2", "3", "4", "5", "6")
	relay := waiting.StartRelay(map[string]transport.Broker{"default": rig.Broker, "other": target}, nil, zerolog.Nop())
	testserver.Eventually(t, "they are sent on, or keep being refused", func() bool {
		target.mu.Lock()
		defer target.mu.Unlock()
		return target.refusals > 3 || rig.Queue(queue).Depth == 0
	})
	relay.Stop()
	// No broker tells how much of a batch it has taken, so the first refusal repeats that much.
	if got := fmt.Sprint(target.got); got != "[1 2 3 1 2 3 4 5 6]" {
		t.Errorf("the queue got %s", got)
	}
}
