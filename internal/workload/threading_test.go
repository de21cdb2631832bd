package workload_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// counting is a node with unguarded state, for the race detector to watch. It numbers the messages that commit.
type counting struct{ count int }

func (n *counting) Prepare(s *flow.Setup) { s.Relays(flow.Traits{SetsVariables: true}) }
func (n *counting) NewNode() flow.Node    { return &counting{} }

func (n *counting) Process(c *flow.Context, m *message.Message) error {
	n.count++
	c.OnEnd(func(committed bool) {
		if !committed {
			n.count--
		}
	})
	c.SetVar("count", int64(n.count))
	return c.Send(flow.Out, m)
}

func TestAllModelsGiveTheSameRowsAndOutputsInTheSameOrder(t *testing.T) {
	// It keeps the processors busy, which would starve the tests that wait on a database, so it runs alone.
	const text = input + `- {name: number, type: counting}
- {name: once, type: deduplicate, key: body.key}
- {name: think, type: work, wait: 100us, threadedPort: %v}
- {name: lines, type: split, items: body.lines, wires: {out: price, done: confirm}}
- {name: confirm, type: queueOutput, queue: OUT, wires: {}}
- {name: price, type: transform, body: {id: vars.parent.id * 10 + vars.index, share: 60 / body}}
- {name: tell, type: queueOutput, queue: OUT}
- {name: save, type: insert, dataSource: DB, table: t, columns: {id: body.id, share: body.share, number: vars.count}}`
	var bodies []string
	for id := range 200 {
		// Every 29th fails in an early stage, every 37th is refused by the database, and every 7th has a copy.
		last := map[bool]int{true: 0, false: map[bool]int{true: -1, false: 3}[id%37 == 36]}[id%29 == 28]
		bodies = append(bodies, fmt.Sprintf(`{"id":%d,"key":%d,"lines":[1,2,%d]}`, id, id-id%7/6, last))
	}
	countingType := flow.Type{Name: "counting", Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &counting{} }}

	var want []string
	for _, c := range []struct {
		settings string
		port     bool
		stages   int
	}{
		{"threadingModel: manual", false, 1}, {"threadingModel: manual", true, 3}, {"threadingModel: automatic", false, 9},
		{"threadingModel: dedicated", false, 9}, {"threadingModel: dedicated, commitCount: 1", false, 9},
		{"threadingModel: dynamic, threads: 2, commitCount: 7", false, 9}, {"threadingModel: manual, parallelism: 3, parallelThreshold: 4", false, 6},
	} {
		rig, db := flowtest.NewRig(t), testserver.SQLite(t)
		db.Exec(t, "CREATE TABLE t (n INTEGER PRIMARY KEY, id INTEGER, share INTEGER CHECK (share > 0), number INTEGER)")
		rig.AddSource("DB", db.URL)
		rig.Put("IN", bodies...)
		f := start(t, rig, "{order: queue, "+c.settings+"}", fmt.Sprintf(text, c.port), countingType)
		awaitEmpty(t, rig, "IN")

		var got []string
		if err := db.Admin.Select(&got, "SELECT id || ' ' || share || ' ' || number FROM t ORDER BY n"); err != nil {
			t.Fatal(err)
		}
		rows := len(got)
		for _, queue := range []string{"OUT", "IN.BACKOUT"} {
			messages, err := rig.Broker.Browse(t.Context(), queue, 0, everything)
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range messages {
				got = append(got, queue+string(m.Data))
			}
		}
		if want == nil {
			want = got
		}
		if diff := cmp.Diff(want, got); diff != "" || rows < 450 {
			t.Errorf("%s gives %d rows (-manual +got):\n%s", c.settings, rows, diff)
		}
		if status := f.Status(); status.Stages != c.stages || int(status.Records+status.BackedOut) != len(got) {
			t.Errorf("%s: %d stages, and %d records", c.settings, status.Stages, status.Records)
		}
	}
}

// Each of three nodes holds up one message, a later one the further upstream it is. One thread could never get there.
func TestStagesWorkOnDifferentUnitsAtOnce(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]int{
		"threadingModel: dedicated": 3, "threadingModel: dynamic": 3, "threadingModel: automatic": 3, "threadingModel: dynamic, threads: 1": 1,
	} {
		var inside flowtest.Gauge
		open := make(chan struct{})
		holding := func(name, body string) flow.Type {
			return flowtest.Relay(name, flow.Traits{Slow: true}, func(_ *flow.Context, m *message.Message) error {
				if data, _ := m.Bytes(); string(data) == body {
					defer inside.Enter()()
					<-open
				}
				return nil
			})
		}
		rig := flowtest.NewRig(t)
		plan := rig.Plan(input+"- {name: a, type: a}\n- {name: b, type: b}\n- {name: c, type: c}", holding("a", "5"), holding("b", "3"), holding("c", "1"))
		// The first unit waits to fill, so that all ten messages go in one task.
		f := (&workload.Host{}).NewFlow(plan, settingsOf(t, plan.Graph, "{order: queue, commitCount: 99, commitInterval: 1h}"))
		f.Start(t.Context())
		rig.Put("IN", numbers(10)...)
		awaitStatus(t, f, "all are read", func(s workload.Status) bool { return s.ReadAhead == 10 })
		f.Apply(settingsOf(t, plan.Graph, "{order: queue, commitCount: 1, "+settings+"}"))

		testserver.Eventually(t, settings+" holds them", func() bool { now, _ := inside.Read(); return now == want })
		if want == 3 {
			awaitStatus(t, f, "the first has committed meanwhile", func(s workload.Status) bool { return s.Processed == 1 })
		}
		close(open)
		awaitEmpty(t, rig, "IN")
		if _, peak := inside.Read(); peak != want {
			t.Errorf("%s: %d at once", settings, peak)
		}
		f.Stop(t.Context())
	}
}

func TestOnlyAUnitOverTheThresholdIsSpread(t *testing.T) {
	t.Parallel()
	for records, want := range map[int]int{499: 1, 500: 4} {
		var inside flowtest.Gauge
		var passed atomic.Int32
		meet := flowtest.Relay("meet", flow.Traits{Stateless: true}, func(*flow.Context, *message.Message) error {
			defer inside.Enter()()
			testserver.Eventually(t, "all threads are here", func() bool { _, peak := inside.Read(); return peak >= want })
			passed.Add(1)
			return nil
		})
		rig := flowtest.NewRig(t)
		start(t, rig, "{parallelism: 4}", input+"- {name: each, type: split}\n- {name: meet, type: meet}\n- {name: out, type: queueOutput, queue: OUT}", meet)
		rig.Put("IN", "["+strings.Join(numbers(records), ",")+"]")
		awaitEmpty(t, rig, "IN")

		outputs, err := rig.Broker.Browse(t.Context(), "OUT", 0, everything)
		var got []string
		for _, m := range outputs {
			got = append(got, string(m.Data))
		}
		if _, peak := inside.Read(); err != nil || peak != want || !slices.Equal(got, numbers(records)) {
			t.Errorf("%d records: %d threads, %v; the outputs are %v", records, peak, err, got)
		}
	}
}

func TestAMessageThatHangsInAnEarlyStageIsBackedOut(t *testing.T) {
	t.Parallel()
	hang := flowtest.Relay("hang", flow.Traits{}, func(c *flow.Context, m *message.Message) error {
		if data, _ := m.Bytes(); string(data) == "3" {
			<-c.Context().Done()
		}
		return nil
	})
	rig := flowtest.NewRig(t)
	rig.Put("IN", numbers(20)...)
	f := start(t, rig, "{order: queue, threadingModel: dedicated, processingTimeoutSec: 200ms, processingTimeoutAction: cancel}", input+"- {name: hang, type: hang}", hang)
	awaitStatus(t, f, "it alone is backed out", func(s workload.Status) bool { return s.BackedOut == 1 && s.Processed == 19 })
}

func TestSettingsOfConcurrencyResolve(t *testing.T) {
	t.Parallel()
	const readers = "nodes:\n- {name: read, type: queueInput, queue: IN, readers: 4}\n"
	for _, c := range []struct{ flow, file, outside, want string }{
		{input, "{gate: {limit: 5}}", "{}", "5 instances, units of 1 []"},
		{input, "{gate: {limit: 5, expiration: 1m}}", "{gate: {limit: 2}}", "3 instances, units of 1 []"},
		{input, "{gate: {limit: 5}, additionalInstances: 0, commitCount: 9}", "{}", "1 instances, units of 9 []"},
		{input, "{gate: {limit: 5, name: g}}", "{gate.limit: 0}", "1 instances, units of auto []"},
		{input, "{gate: {limit: 5, key: body}}", "{}", "all keys of the gate share 5 instances"},
		{input, "{gate: {name: g}}", "{}", "the gate needs a limit"},
		{input, "{gate: {limt: 5}}", "{}", `did you mean "gate.limit"`},
		{input, "{gate: 5}", "{}", "as in gate: {limit: 5}"},
		{readers, "{}", "{}", "4 instances"},
		{readers, "{}", "{additionalInstances: 1}", "2 instances"},
		{readers, "{order: queue}", "{}", "order holds only with readers: 1"},
		{input + save, "{threadingModel: dedicated}", "{}", "threadingModel has no effect"},
		{input + save, "{parallelism: 2}", "{}", "parallelism has no effect"},
		{input + "- {name: save, type: insert, dataSource: DB, table: t, columns: {id: body}, threadedPort: true}", "{}", "{}", "threadedPort has no effect"},
		{input, "{threads: 2}", "{}", "threads has no effect"},
		{input, "{tickInterval: 1s}", "{}", "tickInterval has no effect"},
	} {
		graph, _ := flowtest.Build(t, c.flow)
		r, problems := workload.Resolve(graph,
			workload.Layer{Origin: "file", Values: flowtest.YAML(t, c.file), InFlowFile: true}, workload.Layer{Origin: "outside", Values: flowtest.YAML(t, c.outside)})
		if got := fmt.Sprintf("%d instances, units of %s %v %s", r.Instances(), r.CommitCount, r.Notes, problems.Error()); !strings.Contains(got, c.want) {
			t.Errorf("%s under %s gives %s", c.file, c.outside, got)
		}
	}
}

func TestAModelFromOutsideTheFlowFileWinsOverSubflows(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + "- {name: use, type: subflow, subflow: s, threadingModel: dedicated}\n=== s\nnodes: [{name: a, type: log}]")
	for inFile, want := range map[bool]int{true: 3, false: 1} {
		r, _ := workload.Resolve(plan.Graph, workload.Layer{Values: flowtest.YAML(t, "{threadingModel: manual}"), InFlowFile: inFile})
		f := (&workload.Host{}).NewFlow(plan, r.Settings)
		if f.Stop(t.Context()); f.Status().Stages != want {
			t.Errorf("in the flow file: %v; %d stages", inFile, f.Status().Stages)
		}
	}
}
