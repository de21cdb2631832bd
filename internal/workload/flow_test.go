package workload_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const (
	input = "nodes:\n- {name: read, type: queueInput, queue: IN}\n"
	save  = "\n- {name: save, type: insert, dataSource: DB, table: t, columns: {id: body}}"
	hold  = "\n- {name: hold, type: hold}"
)

var everything = transport.Window{Count: 1000, Bytes: 1 << 20}

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func start(t *testing.T, rig *flowtest.Rig, settings, text string, types ...flow.Type) *workload.Flow {
	t.Helper()
	return startOn(t, &workload.Host{}, rig, settings, text, types...)
}

func startOn(t *testing.T, host *workload.Host, rig *flowtest.Rig, settings, text string, types ...flow.Type) *workload.Flow {
	t.Helper()
	plan := rig.Plan(text, types...)
	f := host.NewFlow(plan, settingsOf(t, plan.Graph, settings))
	t.Cleanup(func() { f.Stop(t.Context()) })
	f.Start(t.Context())
	return f
}

func numbers(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprint(i))
	}
	return bodies
}

func awaitEmpty(t *testing.T, rig *flowtest.Rig, queue string) {
	t.Helper()
	testserver.Eventually(t, queue+" is empty", func() bool { return rig.Queue(queue).Depth == 0 })
}

// barrier is a node that holds every message until it is opened.
type barrier struct {
	inside atomic.Int32
	opened chan struct{}
	open   func()
}

func newBarrier() *barrier {
	b := &barrier{opened: make(chan struct{})}
	b.open = sync.OnceFunc(func() { close(b.opened) })
	return b
}

func (b *barrier) node() flow.Type {
	return flowtest.Func("hold", nil, func(c *flow.Context, _ *message.Message) error {
		b.inside.Add(1)
		defer b.inside.Add(-1)
		select {
		case <-b.opened:
			return nil
		case <-c.Context().Done():
			return c.Context().Err()
		}
	})
}

func (b *barrier) await(t *testing.T, n int32) {
	t.Helper()
	testserver.Eventually(t, fmt.Sprint(n, " messages are held"), func() bool { return b.inside.Load() == n })
}

func poolOfOne(c *database.Config) { c.Pool.MaxSize = 1 }

func TestInstancesGrowWhileMessagesWaitAndRetireWhenIdle(t *testing.T) {
	t.Parallel()
	rig, b := flowtest.NewRig(t), newBarrier()
	f := start(t, rig, "{additionalInstances: 3, instanceIdleTimeout: 50ms}", input+hold, b.node())
	if n := f.Status().Instances; n != 1 {
		t.Fatalf("%d instances before any message", n)
	}
	rig.Put("IN", numbers(5000)...)
	b.await(t, 4)
	if held := rig.Queue("IN").Held; held > 50 {
		t.Errorf("a slow flow took %d messages off the broker", held)
	}
	b.open()
	awaitEmpty(t, rig, "IN")
	testserver.Eventually(t, "the instances retire", func() bool { return f.Status().Instances == 1 })
	if status := f.Status(); status.PeakInstances != 4 || status.Processed != 5000 {
		t.Errorf("%+v", status)
	}
}

func TestAUnitWaitsToFillForCommitInterval(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	f := start(t, rig, "{commitCount: 10, commitInterval: 1h}", input)
	for i := range 25 {
		rig.Put("IN", fmt.Sprint(i))
	}
	testserver.Eventually(t, "two units commit and the rest waits", func() bool {
		status := f.Status()
		return status.Processed == 20 && status.ReadAhead == 5
	})
	if f.Stop(t.Context()); f.Status().Units != 2 {
		t.Errorf("%+v", f.Status())
	}
	start(t, rig, "{commitCount: 10, commitInterval: 20ms}", input)
	awaitEmpty(t, rig, "IN")
}

func TestAPoolOfOneServesEightInstances(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "CREATE TABLE t (id INTEGER)")
		rig := flowtest.NewRig(t)
		source := rig.AddSource("DB", db.URL, poolOfOne)
		f := start(t, rig, "{additionalInstances: 7, startInstancesWhenFlowStarts: true, commitCount: 3}",
			input+save+"\n- {name: look, type: sql, dataSource: DB, statement: SELECT count(*) FROM t}")
		rig.Put("IN", numbers(200)...)
		awaitEmpty(t, rig, "IN")
		if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 200 || f.Status().Retries > 0 || source.Pool().Stats().Peak != 1 {
			t.Errorf("%d rows, %+v", rows, f.Status())
		}
	})
}

func TestFlowsThatUseTwoPoolsInOppositeOrderDoNotDeadlock(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	dbs := map[string]*testserver.Database{"A": testserver.SQLite(t), "B": testserver.SQLite(t)}
	for name, db := range dbs {
		db.Exec(t, "CREATE TABLE t (id INTEGER)")
		rig.AddSource(name, db.URL, poolOfOne)
	}
	var flows []*workload.Flow
	for first, second := range map[string]string{"A": "B", "B": "A"} {
		rig.Put(first, numbers(100)...)
		flows = append(flows, start(t, rig, "{additionalInstances: 3, startInstancesWhenFlowStarts: true, commitCount: 1}", fmt.Sprintf(`nodes:
- {name: read, type: queueInput, queue: %[1]s}
- {name: one, type: sql, dataSource: %[1]s, statement: INSERT INTO t VALUES (1)}
- {name: two, type: sql, dataSource: %[2]s, statement: INSERT INTO t VALUES (2)}`, first, second)))
	}
	awaitEmpty(t, rig, "A")
	awaitEmpty(t, rig, "B")
	for name, db := range dbs {
		if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 200 || flows[0].Status().Retries+flows[1].Status().Retries > 0 {
			t.Errorf("%s has %d rows", name, rows)
		}
	}
}

func TestGrowthStopsWhileInstancesWaitForAConnection(t *testing.T) {
	t.Parallel()
	db := testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	rig, b := flowtest.NewRig(t), newBarrier()
	rig.AddSource("DB", db.URL, poolOfOne)
	starved := start(t, rig, "additionalInstances: 63", input+"- {name: use, type: sql, dataSource: DB, statement: SELECT id FROM t}"+hold, b.node())
	rig.Put("IN", numbers(200)...)
	testserver.Eventually(t, "an instance waits", func() bool { return starved.Status().WaitingForConnection > 0 })
	before := starved.Status().Instances

	// A flow that is free to grow serves as the clock.
	clock := newBarrier()
	start(t, rig, "additionalInstances: 15", "nodes:\n- {name: read, type: queueInput, queue: CLOCK}"+hold, clock.node())
	rig.Put("CLOCK", numbers(100)...)
	clock.await(t, 16)
	if after := starved.Status().Instances; after > before+1 {
		t.Errorf("it grew from %d to %d instances", before, after)
	}
}

func TestKeysRunInParallelAndAFullKeyHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	rig, b := flowtest.NewRig(t), newBarrier()
	f := start(t, rig, "{additionalInstances: 7, startInstancesWhenFlowStarts: true, order: key, orderKey: body, commitCount: 1}", input+hold, b.node())
	for range 300 {
		rig.Put("IN", `"hot"`)
	}
	rig.Put("IN", `"a"`, "{", `"b"`)
	b.await(t, 3)
	testserver.Eventually(t, "the message with no key is backed out", func() bool { return rig.Queue("IN.BACKOUT").Depth == 1 })
	if n := b.inside.Load(); n != 3 {
		t.Errorf("%d messages of 3 keys are in progress", n)
	}
	b.open()
	awaitEmpty(t, rig, "IN")
	if n := f.Status().Processed; n != 302 {
		t.Errorf("%d were processed", n)
	}
}

func TestAnEnvironmentFaultPausesTheFlowUntilItPasses(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	broken.Store(true)
	rig := flowtest.NewRig(t)
	f := start(t, rig, "{additionalInstances: 3, startInstancesWhenFlowStarts: true}", input+hold, flowtest.Func("hold", nil, func(*flow.Context, *message.Message) error {
		if broken.Load() {
			return failure.Errorf(failure.Environment, "the disk is full")
		}
		return nil
	}))
	rig.Put("IN", numbers(100)...)
	testserver.Eventually(t, "it has probed a few times", func() bool { return f.Status().Retries > 6 })
	if status := f.Status(); status.State != workload.Paused || status.Cause != "node hold: the disk is full" || status.BackedOut > 0 {
		t.Errorf("%+v", status)
	}
	broken.Store(false)
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.State != workload.Running || status.Processed != 100 {
		t.Errorf("%+v", status)
	}
}

func TestStopLetsUnitsFinishUntilItsGraceEnds(t *testing.T) {
	t.Parallel()
	for name, wantProcessed := range map[string]int64{"finished": 1, "cut short": 0} {
		t.Run(name, func(t *testing.T) {
			rig, b := flowtest.NewRig(t), newBarrier()
			f := start(t, rig, "commitCount: 1", input+hold, b.node())
			rig.Put("IN", numbers(10)...)
			b.await(t, 1)

			grace, endGrace := context.WithCancel(t.Context())
			defer endGrace()
			var stops sync.WaitGroup
			stops.Go(func() { f.Stop(grace) })
			stops.Go(func() { f.Stop(grace) })
			testserver.Eventually(t, "intake stops", func() bool { return f.Status().State == workload.Stopped })
			if wantProcessed == 1 {
				b.open()
			} else {
				endGrace()
			}
			stops.Wait()
			if status := f.Status(); status.Processed != wantProcessed || status.BackedOut > 0 || rig.Queue("IN").Depth != uint64(10-wantProcessed) {
				t.Errorf("%+v, %+v", status, rig.Queue("IN"))
			}
		})
	}
}

func TestSeveralInputsShareUnitsAndTheLedgerEmpties(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "CREATE TABLE t (id INTEGER)")
		rig := flowtest.NewRig(t)
		rig.AddSource("DB", db.URL)
		rig.Put("IN", numbers(300)...)
		rig.Put("MORE", numbers(300)...)
		start(t, rig, "{}", input+save+"\n- {name: out, type: queueOutput, queue: OUT}\n- {name: more, type: queueInput, queue: MORE, wires: {out: save}}")
		awaitEmpty(t, rig, "IN")
		awaitEmpty(t, rig, "MORE")
		if rows, outputs := db.Int(t, "SELECT count(*) FROM t"), rig.Queue("OUT").Depth; rows != 600 || outputs != 600 {
			t.Errorf("%d rows, %d outputs", rows, outputs)
		}
		testserver.Eventually(t, "the ledger is pruned", func() bool {
			return db.Int(t, "SELECT count(*) FROM integrationserver_claims") <= 2 && db.Int(t, "SELECT count(*) FROM integrationserver_outputs") == 0
		})
	})
}
