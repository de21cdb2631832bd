package workload_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/flowtest"
)

const output = "- {name: out, type: queueOutput, queue: OUT}"

// choosyBroker refuses some messages for the queue OUT, without Check having said so.
type choosyBroker struct {
	transport.Broker
	refuses func(body string) bool
}

func (b choosyBroker) Send(ctx context.Context, batch []transport.Outgoing) error {
	for i, out := range batch {
		if out.Queue == "OUT" && b.refuses(string(out.Data)) {
			return failure.Errorf(failure.Environment, "refused")
		}
		if err := b.Broker.Send(ctx, batch[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func choosyRig(t *testing.T, refuses func(body string) bool) *flowtest.Rig {
	rig := flowtest.NewRig(t)
	rig.Brokers["default"] = choosyBroker{rig.Broker, refuses}
	return rig
}

func TestAnOutputThatIsRefusedAloneHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	rig := choosyRig(t, func(body string) bool { return body == "-1" })
	rig.Put("IN", slices.Concat([]string{"-1"}, numbers(50), []string{"-1", "-1"}, numbers(50))...)
	f := start(t, rig, "{}", input+output)
	statusWhen(t, f, "the refused outputs are set aside", func(workload.Status) bool {
		rig.Put("IN", "1")
		undelivered, _ := rig.Broker.Browse(t.Context(), "app.test.UNDELIVERED", 0, everything) // it may not exist yet
		return len(undelivered) == 3 && undelivered[0].Headers.Get(transport.BackoutQueue) == "OUT"
	})
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); rig.Queue("OUT").Depth != uint64(status.Processed-3) || status.State != workload.Running {
		t.Errorf("%d outputs; %+v", rig.Queue("OUT").Depth, status)
	}
}

func TestAFullQueuePausesTheFlowAndDivertsNothing(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"{}", "{order: queue}"} {
		var room, refusals atomic.Int32
		rig := choosyRig(t, func(string) bool {
			if room.Load() > 0 {
				room.Add(-1)
				return false
			}
			refusals.Add(1)
			return true
		})
		rig.Put("IN", numbers(30)...)
		f := start(t, rig, settings, input+output)
		for range 3 {
			seen := refusals.Load()
			statusWhen(t, f, "the flow is paused", func(s workload.Status) bool {
				return s.State == workload.Paused && refusals.Load() > seen+3
			})
			room.Store(1)
		}
		if cause := f.Status().Cause; settings != "{}" && !strings.Contains(cause, "of IN") {
			t.Errorf("the cause names no message: %s", cause)
		}
		room.Store(1000)
		awaitEmpty(t, rig, "IN")
		if depth := rig.Queue("OUT").Depth; depth != 30 {
			t.Errorf("%s: %d of 30 outputs", settings, depth)
		}
	}
}
