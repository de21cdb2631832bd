package workload_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func settingsOf(t *testing.T, graph *flow.Graph, text string) workload.Settings {
	t.Helper()
	resolution, problems := workload.Resolve(graph, workload.Layer{Values: flowtest.YAML(t, text)})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return resolution.Settings
}

func listeningHost() (*workload.Host, <-chan workload.Event) {
	events := make(chan workload.Event, 1000)
	return &workload.Host{Publish: func(e workload.Event) { events <- e }}, events
}

func TestSettingsChangeUnderLoad(t *testing.T) {
	t.Parallel()
	db := testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	rig, b := flowtest.NewRig(t), newBarrier()
	source := rig.AddSource("DB", db.URL)
	graph := rig.Plan(input+hold+save, b.node()).Graph
	f := start(t, rig, "commitCount: 1", input+hold+save, b.node())
	rig.Put("IN", numbers(500)...)
	b.await(t, 1)

	f.Apply(settingsOf(t, graph, "{commitCount: 1, additionalInstances: 5, startInstancesWhenFlowStarts: true}"))
	b.await(t, 6)
	testserver.Eventually(t, "each has a connection", func() bool { return source.Pool().Stats().Idle == 6 })
	if f.Apply(settingsOf(t, graph, "order: queue")) {
		t.Error("order was changed without a new reader")
	}
	f.Apply(settingsOf(t, graph, "{additionalInstances: 1, maximumRateMsgsPerSec: 0.001}"))
	b.open()
	testserver.Eventually(t, "it shrinks, and the rate holds it", func() bool { s := f.Status(); return s.Instances == 2 && s.Busy == 0 && s.Processed == 7 })
	f.Apply(settingsOf(t, graph, "additionalInstances: auto"))
	awaitEmpty(t, rig, "IN")
	if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 500 {
		t.Errorf("%d rows", rows)
	}
}

func TestAutoGrowsAFlowThatWaits(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	f := start(t, rig, "{additionalInstances: auto, maxInstances: 3, commitCount: 1}", input+"- {name: call, type: work, wait: 50ms}")
	rig.Put("IN", numbers(5000)...)
	testserver.Eventually(t, "it reaches maxInstances", func() bool { return f.Status().PeakInstances == 3 })
}

func TestThresholdEvents(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	host, events := listeningHost()
	startOn(t, host, rig, "notificationThresholdMsgsPerSec: 5", input)
	rig.Put("IN", numbers(1000)...)
	if above, below := <-events, <-events; above.Kind != workload.AboveThreshold || above.Rate <= 5 || below.Kind != workload.BelowThreshold || below.Flow != "app/test" {
		t.Errorf("%+v, then %+v", above, below)
	}
}

func TestAProcessingTimeOutThatOnlyNotifiesLetsTheMessageFinish(t *testing.T) {
	t.Parallel()
	rig, b := flowtest.NewRig(t), newBarrier()
	host, events := listeningHost()
	f := startOn(t, host, rig, "processingTimeoutSec: 20ms", input+hold, b.node())
	rig.Put("IN", "1")
	overdue := <-events
	b.open()
	awaitEmpty(t, rig, "IN")
	if finished := <-events; overdue.Kind != workload.ProcessingTimeout || overdue.Position != 1 || finished.Kind != workload.ProcessingFinished || f.Status().Processed != 1 {
		t.Errorf("%+v, then %+v", overdue, finished)
	}
}

// counted is a node that hangs on one message, and counts how often it is made.
type counted struct{ made *atomic.Int32 }

func (counted) Prepare(*flow.Setup) {}

func (n counted) NewNode() flow.Node { n.made.Add(1); return n }

func (counted) Process(c *flow.Context, m *message.Message) error {
	if data, _ := m.Bytes(); string(data) == "13" {
		<-c.Context().Done()
	}
	return c.Send(flow.Out, m)
}

func TestAMessageThatHangsCostsOnlyItself(t *testing.T) {
	t.Parallel()
	for action, wantNew := range map[string]bool{"cancel": false, "restart": true, "restartExecutionGroup": true} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			db := testserver.SQLite(t)
			db.Exec(t, "CREATE TABLE t (id INTEGER)")
			rig := flowtest.NewRig(t)
			rig.AddSource("DB", db.URL)
			rig.Put("IN", numbers(30)...)
			var made atomic.Int32
			hangs := flow.Type{Name: "hold", Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &counted{&made} }}
			startOn(t, &workload.Host{}, rig, "{order: queue, processingTimeoutSec: 300ms, processingTimeoutAction: "+action+"}", input+hold+save, hangs)
			awaitEmpty(t, rig, "IN")

			backouts, err := rig.Broker.Browse(t.Context(), "IN.BACKOUT", 0, everything)
			if err != nil || len(backouts) != 1 || !strings.Contains(backouts[0].Headers.Get(transport.BackoutError), "processing time-out") {
				t.Errorf("%v, %v", backouts, err)
			}
			if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 29 || (made.Load() > 1) != wantNew {
				t.Errorf("%d rows; the node was made %d times", rows, made.Load())
			}
		})
	}
}

// turnstile is a node that lets a message through for each token.
func turnstile(inside *atomic.Int32, tokens <-chan struct{}) flow.Type {
	return flowtest.Func("hold", nil, func(c *flow.Context, _ *message.Message) error {
		inside.Add(1)
		defer inside.Add(-1)
		select {
		case <-tokens:
		case <-c.Context().Done():
		}
		return nil
	})
}

func TestTheServerWideLimitIsSharedEvenly(t *testing.T) {
	t.Parallel()
	rig, host := flowtest.NewRig(t), &workload.Host{MaxBusy: 6}
	var inside [3]atomic.Int32
	tokens := make(chan struct{})
	var flows []*workload.Flow
	for i, additional := range []int{15, 7, 0} {
		queue := fmt.Sprint("IN", i)
		rig.Put(queue, numbers(5000)...)
		flows = append(flows, startOn(t, host, rig, fmt.Sprintf("{commitCount: 1, additionalInstances: %d, startInstancesWhenFlowStarts: true}", additional),
			"nodes:\n- {name: read, type: queueInput, queue: "+queue+"}"+hold, turnstile(&inside[i], tokens)))
		testserver.Eventually(t, "it has read ahead", func() bool { return flows[i].Status().ReadAhead > 0 && inside[0].Load() == 6 })
	}
	testserver.Eventually(t, "the shares even out", func() bool {
		shares := []int32{inside[0].Load(), inside[1].Load(), inside[2].Load()}
		if slices.Equal(shares, []int32{3, 2, 1}) || slices.Equal(shares, []int32{2, 3, 1}) {
			return true
		}
		tokens <- struct{}{}
		return false
	})
	flows[0].Stop(cancelled())
	testserver.Eventually(t, "a stopped flow's share passes on", func() bool { return inside[1].Load() == 5 && inside[2].Load() == 1 })
}

func TestAQuietFlowWaitsOneTurnForAConnection(t *testing.T) {
	t.Parallel()
	db := testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	rig := flowtest.NewRig(t)
	source := rig.AddSource("DB", db.URL, poolOfOne)
	const use = "\n- {name: use, type: sql, dataSource: DB, statement: SELECT id FROM t}"
	var inside atomic.Int32
	tokens := make(chan struct{})
	busy := start(t, rig, "{commitCount: 1, additionalInstances: 31, startInstancesWhenFlowStarts: true}", input+use+hold, turnstile(&inside, tokens))
	quiet := start(t, rig, "{}", "nodes:\n- {name: read, type: queueInput, queue: QUIET}"+use)
	rig.Put("IN", numbers(100)...)
	testserver.Eventually(t, "the busy flow queues", func() bool { return busy.Status().WaitingForConnection == 31 && source.Pool().Stats().Waiting == 1 })
	rig.Put("QUIET", "1")
	testserver.Eventually(t, "the quiet flow queues", func() bool { return source.Pool().Stats().Waiting == 2 })
	tokens <- struct{}{}
	tokens <- struct{}{}
	testserver.Eventually(t, "it is served ahead of the other 30", func() bool { return quiet.Status().Processed == 1 })
}
