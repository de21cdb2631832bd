package workload_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const sixSingles = "{additionalInstances: 5, startInstancesWhenFlowStarts: true, commitCount: 1}"

func TestConcurrentTasksCapsANodeOrASubflow(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"node":       "- {name: hold, type: hold, concurrentTasks: 2}",
		"use":        "- {name: use, type: subflow, subflow: s, concurrentTasks: 2}\n=== s\nconcurrentTasks: 4\nnodes:\n- {name: first, type: log}" + hold,
		"definition": "- {name: use, type: subflow, subflow: s}\n=== s\nconcurrentTasks: 2\nnodes:\n- {name: first, type: log}" + hold,
	} {
		t.Run(name, func(t *testing.T) {
			rig, s := flowtest.NewRig(t), newDoorway()
			f := start(t, rig, sixSingles, input+text, s.node())
			rig.Put("IN", times(10, sales)...)
			awaitStatus(t, f, "four instances wait", func(s workload.Status) bool { return s.WaitingAtCap == 4 })
			s.drain(t, sales, 10, 2)
		})
	}
}

func TestWhatFollowsACappedNodeIsNotCapped(t *testing.T) {
	t.Parallel()
	rig, s := flowtest.NewRig(t), newDoorway()
	start(t, rig, sixSingles, input+"- {name: one, type: log, concurrentTasks: 1}"+hold, s.node())
	rig.Put("IN", times(10, sales)...)
	s.drain(t, sales, 10, 6)
}

// A unit keeps the row's lock from its first message on, so another that came in between would stall both.
func TestUnitsOnAHotRowDoNotStallAtItsCap(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.Postgres(t)
	db.Exec(t, "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (0)")
	rig.AddSource("DB", db.URL)
	rig.Put("IN", numbers(200)...)
	f := start(t, rig, "{additionalInstances: 3, startInstancesWhenFlowStarts: true, commitCount: 10}",
		input+`- {name: add, type: sql, dataSource: DB, statement: "UPDATE t SET n = n + 1", concurrentTasks: 1}`)
	awaitEmpty(t, rig, "IN")
	if n, status := db.Int(t, "SELECT n FROM t"), f.Status(); n != 200 || status.Retries > 0 {
		t.Errorf("the row counts %d; %+v", n, status)
	}
}

// No unit may need a retry: a wait that only its time-out ends is a deadlock too.
func TestNoMixOfGatesCapsTheServerLimitAndPoolsDeadlocks(t *testing.T) {
	t.Parallel()
	rig, trial := flowtest.NewRig(t), 0
	databases := map[string]*testserver.Database{"A": testserver.SQLite(t), "B": testserver.SQLite(t)}
	for _, db := range databases {
		db.Exec(t, "CREATE TABLE t (id INTEGER)")
	}
	yield := flowtest.Relay("yield", flow.Traits{Stateless: true}, func(*flow.Context, *message.Message) error {
		runtime.Gosched()
		return nil
	})
	rapid.Check(t, func(r *rapid.T) {
		host := &workload.Host{MaxBusy: rapid.IntRange(0, 3).Draw(r, "maxBusy")}
		for _, name := range []string{"A", "B"} {
			size := rapid.IntRange(1, 3).Draw(r, "pool")
			defer rig.AddSource(name, databases[name].URL, func(c *database.Config) { c.Pool.MaxSize = size }).Close(t.Context()) // the test's clean-up closes it again, and checks
		}
		const messages = 12
		var flows []*workload.Flow
		for i := range rapid.IntRange(1, 3).Draw(r, "flows") {
			queue := fmt.Sprint("IN", i)
			plan := rig.Plan(strings.Replace(input, "IN", queue, 1)+drawNodes(r), yield)
			f := host.NewFlow(plan, settingsOf(t, plan.Graph, drawSettings(r)))
			defer f.Stop(cancelled())
			f.Start(t.Context())
			flows = append(flows, f)
		}
		trial++
		for i := range flows {
			rig.Put(fmt.Sprint("IN", i), numbers(messages)...)
		}
		for i, f := range flows {
			awaitEmpty(t, rig, fmt.Sprint("IN", i))
			if status := f.Status(); status.Processed != messages || status.Retries > 0 {
				r.Fatalf("trial %d: %+v", trial, status)
			}
		}
	})
}

func drawSettings(r *rapid.T) string {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(r, label) }
	return "{startInstancesWhenFlowStarts: true, additionalInstances: " + pick("instances", "0", "1", "3") + ", commitCount: " + pick("unit", "1", "3", "auto") +
		pick("gate", "", ", gate: {name: g, limit: 1}", ", gate: {name: g, limit: 2, key: body % 2}", ", gate: {name: h, limit: 5, key: body % 3}") +
		pick("order", "", ", order: queue", ", order: key, orderKey: body % 4") +
		pick("threads", "", ", threadingModel: dedicated", ", threadingModel: dynamic, threads: 1", ", parallelism: 2, parallelThreshold: 1") + "}"
}

// drawNodes makes two branches that pass capped nodes, capped subflows and data sources in any order.
func drawNodes(r *rapid.T) string {
	kinds := []string{
		"type: yield", "type: subflow, subflow: plain", "type: subflow, subflow: stores",
		"type: insert, dataSource: A, table: t, columns: {id: body}", `type: sql, dataSource: B, statement: "SELECT count(*) FROM t"`,
		"type: queueOutput, queue: NOW, immediate: true",
	}
	text := "- {name: fork, type: filter, when: body % 2 == 0, wires: {out: a0, else: [b0, a0]}}\n"
	for _, branch := range []string{"a", "b"} {
		for i := range rapid.IntRange(1, 3).Draw(r, "length") {
			text += fmt.Sprintf("- {name: %s%d, %s, concurrentTasks: %d}\n", branch, i, rapid.SampledFrom(kinds).Draw(r, "node"), rapid.IntRange(0, 2).Draw(r, "cap"))
		}
		text += "- {name: " + branch + ", type: yield, wires: {}}\n"
	}
	return text + `=== plain
nodes: [{name: x, type: yield, concurrentTasks: 1}, {name: y, type: yield}]
=== stores
nodes: [{name: x, type: yield}, {name: y, type: insert, dataSource: A, table: t, columns: {id: body}, concurrentTasks: 1}]`
}

// Here a lock from outside the cap meets one from inside, which no order can prevent.
func TestAWaitAtACapInsideATransactionEnds(t *testing.T) {
	t.Parallel()
	rig, db, s := flowtest.NewRig(t), testserver.Postgres(t), newDoorway()
	rig.AddSource("DB", db.URL, func(c *database.Config) { c.IdleTransactionTimeout = time.Second })
	f := start(t, rig, sixSingles, input+`- {name: ask, type: sql, dataSource: DB, statement: "SELECT 1"}
- {name: hold, type: hold, concurrentTasks: 1}`, s.node())
	rig.Put("IN", sales, sales)
	awaitStatus(t, f, "the second gives up its transaction", func(s workload.Status) bool { return strings.Contains(s.LastError, "no place came free in hold") })
	close(s.passes[sales])
	awaitStatus(t, f, "both are done", func(s workload.Status) bool { return s.Processed == 2 })
}
