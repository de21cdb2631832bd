package nodes_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// A message is [key, content, n]. The database refuses n = 0, and node check fails on a negative n.
func deduplicateFlow(properties, between string) string {
	return input + `- {name: once, type: deduplicate, key: "body[0]", ` + properties + `}` + between + `
- {name: check, type: filter, when: "body[2] < 0", wires: {out: stop, else: save}}
- {name: stop, type: throw}
- {name: save, type: insert, dataSource: DB, table: t, columns: {n: "body[2]"}}
- {name: name, type: transform, body: "body[2]"}` + out
}

func rigWithTable(t *testing.T) *flowtest.Rig {
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (n INTEGER CHECK (n <> 0))")
	rig.AddSource("DB", db.URL)
	return rig
}

func TestDeduplicate(t *testing.T) {
	t.Parallel()
	const changed, last = `keep: changed, content: "body[1]"`, "keep: last"
	for name, c := range map[string]struct {
		properties   string
		bodies, want []string
	}{
		"the first":               {"", []string{`["a",0,1]`, `["b",0,2]`, `["a",9,3]`}, []string{"OUT 1", "OUT 2"}},
		"text is not a number":    {"", []string{`[1,0,1]`, `["1",0,2]`}, []string{"OUT 1", "OUT 2"}},
		"a null key":              {"", []string{`[null,0,1]`}, []string{"backout once: the key is null*"}},
		"the first fails":         {"", []string{`["a",0,-1]`, `["a",0,2]`, `["a",0,3]`}, []string{"backout stop: *", "OUT 2"}},
		"the first is refused":    {"", []string{`["a",0,0]`, `["a",0,2]`, `["a",0,3]`}, []string{"backout save: *", "OUT 2"}},
		"changes":                 {changed, []string{`["a",1,1]`, `["a",1,2]`, `["a",2,3]`, `["b",2,4]`, `["a",1,5]`}, []string{"OUT 1", "OUT 3", "OUT 4", "OUT 5"}},
		"a change that fails":     {changed, []string{`["a",1,1]`, `["a",2,0]`, `["a",1,3]`, `["a",2,4]`}, []string{"OUT 1", "backout save: *", "OUT 4"}},
		"the last":                {last, []string{`["a",0,1]`, `["b",0,2]`, `["a",0,3]`}, []string{"OUT 2", "OUT 3"}},
		"the last fails":          {last, []string{`["a",0,1]`, `["a",0,2]`, `["a",0,-3]`}, []string{"OUT 2", "backout stop: *"}},
		"the last one is refused": {last, []string{`["a",0,1]`, `["a",0,0]`}, []string{"OUT 1", "backout save: *"}},
	} {
		for _, model := range []flow.Model{flow.Manual, flow.Dedicated} {
			t.Run(name+"/"+string(model), func(t *testing.T) {
				plan := rigWithTable(t).Plan(deduplicateFlow(c.properties, ""))
				jobs := flowtest.Jobs(plan, t.Name(), c.bodies...)
				policy := flowinstance.Policy{BackoutThreshold: 1, ExactlyOnce: true}
				policy.Staging.Layout = plan.Graph.Layout(flow.Threading{Model: model})
				if err := flowinstance.New(plan).Run(t.Context(), jobs, policy).Err; err != nil {
					t.Fatal(err)
				}
				expect(t, linesOf(jobs), c.want...)
			})
		}
	}
}

func TestDeduplicateRemembersAcrossInstancesForACountOrATime(t *testing.T) {
	t.Parallel()
	rig := rigWithTable(t)
	plan := rig.Plan(deduplicateFlow("count: 2", ""))
	expect(t, outputs(t, plan, `["a",0,1]`, `["b",0,2]`), "OUT 1", "OUT 2")
	expect(t, outputs(t, plan, `["a",0,3]`, `["c",0,4]`), "OUT 4")
	expect(t, outputs(t, plan, `["a",0,5]`, `["c",0,6]`), "OUT 5")

	plan = rigWithTable(t).Plan(deduplicateFlow("time: 20ms", ""))
	expect(t, outputs(t, plan, `["a",0,1]`, `["a",0,2]`), "OUT 1")
	testserver.Eventually(t, "the key is forgotten", func() bool { return len(outputs(t, plan, `["a",0,3]`)) == 1 })
}

func TestARedeliveredMessageIsNoCopyOfItself(t *testing.T) {
	t.Parallel()
	plan := rigWithTable(t).Plan(deduplicateFlow("", ""))
	for range 2 {
		jobs := flowtest.Jobs(plan, "the same queue", `["a",0,1]`, `["a",0,2]`)
		flowinstance.New(plan).Run(t.Context(), jobs, flowinstance.Policy{BackoutThreshold: 1})
		settle(t, jobs)
		expect(t, linesOf(jobs), "OUT 1")
	}
}

func TestAChangeBackIsKeptAfterACommitWhoseReplyWasLost(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.Postgres(t)
	db.Exec(t, "CREATE TABLE t (n INTEGER)")
	proxy, url := db.Proxy(t)
	rig.AddSource("DB", url)
	plan := rig.Plan(deduplicateFlow(`keep: changed, content: "body[1]"`, ""))
	if err := plan.EnsureLedger(t.Context()); err != nil {
		t.Fatal(err)
	}
	instance, policy := flowinstance.New(plan), flowinstance.Policy{BackoutThreshold: 1, ExactlyOnce: true}
	jobs := flowtest.Jobs(plan, "queue", `["a","open",1]`, `["a","frozen",2]`, `["a","open",3]`)
	for i, job := range jobs {
		if i == 1 {
			proxy.LoseReply([]byte("COMMIT\x00"))
		}
		testserver.Eventually(t, "it is done", func() bool {
			instance.Run(t.Context(), jobs[i:i+1], policy)
			return job.Outcome != flowinstance.Pending
		})
	}
	if expect(t, linesOf(jobs), "OUT 1", "OUT 2", "OUT 3"); jobs[1].Outcome != flowinstance.Repeated {
		t.Error("no reply was lost")
	}
}

func TestACopyWaitsForTheUnitThatHasTheFirst(t *testing.T) {
	t.Parallel()
	for n, want := range map[int][]string{1: {"OUT 3"}, -1: {"OUT 2", "OUT 3"}} {
		inside, goOn := make(chan struct{}), make(chan struct{})
		pause := flowtest.Func("pause", nil, func(_ *flow.Context, m *message.Message) error {
			if data, _ := m.Bytes(); string(data) == fmt.Sprintf(`["a",0,%d]`, n) {
				close(inside)
				<-goOn
			}
			return nil
		})
		plan := rigWithTable(t).Plan(deduplicateFlow("", "\n- {name: pause, type: pause}"), pause)
		policy := flowinstance.Policy{BackoutThreshold: 1}
		firstEnded := make(chan flowinstance.Result)
		go func() {
			jobs := flowtest.Jobs(plan, "first", fmt.Sprintf(`["a",0,%d]`, n))
			result := flowinstance.New(plan).Run(t.Context(), jobs, policy)
			settle(t, jobs)
			firstEnded <- result
		}()
		<-inside

		other, jobs := flowinstance.New(plan), flowtest.Jobs(plan, "others", `["a",0,2]`, `["b",0,3]`)
		if result := other.Run(t.Context(), jobs, policy); result.Err != nil || jobs[0].Outcome != flowinstance.Pending || jobs[1].Outcome != flowinstance.Applied {
			t.Errorf("beside the first: %+v, outcomes %v and %v", result, jobs[0].Outcome, jobs[1].Outcome)
		}
		settle(t, jobs)
		close(goOn)
		<-firstEnded
		other.Run(t.Context(), slices.Clip(jobs[:1]), policy)
		expect(t, linesOf(jobs), want...)
	}
}
