package workload_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

type countingBroker struct {
	transport.Broker
	opened atomic.Int32
}

func (b *countingBroker) Open(ctx context.Context, input transport.Input) (transport.Receiver, error) {
	b.opened.Add(1)
	return b.Broker.Open(ctx, input)
}

func TestSeveralReadersFeedAsManyInstances(t *testing.T) {
	t.Parallel()
	rig, db, b := flowtest.NewRig(t), testserver.SQLite(t), newBarrier()
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	rig.AddSource("DB", db.URL)
	broker := &countingBroker{Broker: rig.Broker}
	rig.Brokers["default"] = broker
	start(t, rig, "{}", "nodes:\n- {name: read, type: queueInput, queue: IN, readers: 4}"+hold+save, b.node())
	rig.Put("IN", numbers(3000)...)
	b.await(t, 4)
	b.open()
	awaitEmpty(t, rig, "IN")
	if rows, ids := db.Int(t, "SELECT count(*) FROM t"), db.Int(t, "SELECT count(DISTINCT id) FROM t"); rows != 3000 || ids != 3000 || broker.opened.Load() != 4 {
		t.Errorf("%d readers wrote %d rows with %d ids", broker.opened.Load(), rows, ids)
	}
}

// tally counts messages, and sends the count on at a tick.
type tally struct{ count int64 }

func (n *tally) Prepare(s *flow.Setup) { s.Ticks() }
func (n *tally) NewNode() flow.Node    { return &tally{} }

func (n *tally) add(c *flow.Context, count int64) {
	n.count += count
	c.OnEnd(func(committed bool) {
		if !committed {
			n.count -= count
		}
	})
}

func (n *tally) Process(c *flow.Context, _ *message.Message) error {
	n.add(c, 1)
	return nil
}

func (n *tally) Tick(c *flow.Context) error {
	count := n.count
	if count == 0 {
		return nil
	}
	n.add(c, -count)
	return c.Send(flow.Out, message.New(nil, nil, message.JSON).WithBody(count, message.JSON))
}

var tallyType = flow.Type{Name: "tally", Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &tally{} }}

func TestTicksFlushEveryIdleInstanceInAUnitOfWork(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	rig.AddSource("DB", db.URL)
	start(t, rig, "{tickInterval: 5ms, additionalInstances: 2, startInstancesWhenFlowStarts: true, commitCount: 1}",
		input+"- {name: tally, type: tally}"+save+"\n- {name: tell, type: queueOutput, queue: OUT}", tallyType)
	rig.Put("IN", numbers(50)...)
	awaitEmpty(t, rig, "IN")
	db.Exec(t, "CREATE TABLE t (id INTEGER)") // the ticks so far have failed, and must have kept their counts
	flushed := func(total int) func() bool {
		return func() bool {
			return int(db.Int(t, "SELECT coalesce(sum(id), 0) FROM t")) == total && int(db.Int(t, "SELECT count(*) FROM t")) == int(rig.Queue("OUT").Depth)
		}
	}
	testserver.Eventually(t, "all are flushed", flushed(50))
	rig.Put("IN", "1")
	testserver.Eventually(t, "a later tick's output is no repeat of an earlier one's", flushed(51))
}

func TestTicksKeepNoInstanceFromRetiring(t *testing.T) {
	t.Parallel()
	rig, b := flowtest.NewRig(t), newBarrier()
	f := start(t, rig, "{tickInterval: 1ms, additionalInstances: 2, instanceIdleTimeout: 50ms}", input+hold+"\n- {name: tally, type: tally}", b.node(), tallyType)
	rig.Put("IN", numbers(9)...)
	b.await(t, 3)
	b.open()
	awaitStatus(t, f, "they retire", func(s workload.Status) bool { return s.Instances == 1 && s.Processed == 9 })
}

// Messages that were not settled come again after a stop, and may be older than what the node remembers.
func TestKeepChangedRemembersOverAStop(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + "- {name: once, type: deduplicate, key: body, keep: changed}\n- {name: out, type: queueOutput, queue: OUT}")
	for range 2 {
		f := (&workload.Host{}).NewFlow(plan, settingsOf(t, plan.Graph, "{}"))
		f.Start(t.Context())
		rig.Put("IN", "1", "1")
		awaitEmpty(t, rig, "IN")
		f.Stop(t.Context())
	}
	if depth := rig.Queue("OUT").Depth; depth != 1 {
		t.Errorf("%d outputs", depth)
	}
}
