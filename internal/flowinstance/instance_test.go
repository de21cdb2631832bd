package flowinstance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const (
	input = "nodes:\n- {name: read, type: queueInput, queue: IN}\n"
	save  = "\n- {name: save, type: insert, dataSource: DB, table: t, columns: {id: body.id}}"
)

var once = flowinstance.Policy{ExactlyOnce: true, BackoutThreshold: 1}

func rigOn(t *testing.T, db *testserver.Database) *flowtest.Rig {
	db.Exec(t, "CREATE TABLE t (id INTEGER CHECK (id >= 0))")
	rig := flowtest.NewRig(t)
	rig.AddSource("DB", db.URL)
	return rig
}

func numbered(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprintf(`{"id":%d}`, i))
	}
	return bodies
}

func mustRun(t *testing.T, plan *flowinstance.Plan, jobs []*flowinstance.Job) flowinstance.Result {
	t.Helper()
	result := flowinstance.New(plan).Run(t.Context(), jobs, once)
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result
}

func TestWhatABadMessageCosts(t *testing.T) {
	t.Parallel()
	const update = "\n- {name: touch, type: sql, dataSource: DB, statement: 'INSERT INTO t VALUES (:id)', params: {id: body.id}}"
	for name, c := range map[string]struct {
		nodes, bad       string
		mostTransactions int
	}{
		"one that never reached the database needs no rollback": {save, "{", 1},
		"one that is known is tried alone":                      {update, `{"id":-1}`, 6},
		"one among gathered rows is sifted out":                 {save, `{"id":-1}`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
				plan := rigOn(t, db).Plan(input + c.nodes)
				bodies := numbered(500)
				bodies[333] = c.bad
				jobs := flowtest.Jobs(plan, "s", bodies...)
				result := mustRun(t, plan, jobs)
				if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 499 || jobs[333].Outcome != flowinstance.BackedOut || result.Transactions > c.mostTransactions {
					t.Errorf("%d rows, outcome %v, %d transactions", rows, jobs[333].Outcome, result.Transactions)
				}
			})
		})
	}
}

func TestRowsAreGatheredAndParentsGoFirst(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	rig := rigOn(t, db)
	db.Exec(t, `CREATE TABLE parent (id INTEGER PRIMARY KEY);
		CREATE TABLE child (parent INTEGER REFERENCES parent);
		CREATE TABLE statements (n SERIAL, name TEXT);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO statements (name) VALUES (TG_TABLE_NAME); RETURN NULL; END';
		CREATE TRIGGER note AFTER INSERT ON parent EXECUTE FUNCTION note();
		CREATE TRIGGER note AFTER INSERT ON child EXECUTE FUNCTION note()`)
	plan := rig.Plan(input + `
- {name: parent, type: insert, dataSource: DB, table: parent, columns: {id: body.id}}
- {name: twice, type: split, items: "[1, 2]"}
- {name: child, type: insert, dataSource: DB, table: child, columns: {parent: vars.parent.id}}`)
	mustRun(t, plan, flowtest.Jobs(plan, "s", numbered(64)...))
	var statements []string
	if err := db.Admin.Select(&statements, "SELECT name FROM statements ORDER BY n"); err != nil || !slices.Equal(statements, []string{"parent", "child"}) {
		t.Errorf("statements: %v, %v", statements, err)
	}
}

func TestARowNeverOvertakesOneFromAnotherBranch(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		rig := rigOn(t, db)
		db.Exec(t, "CREATE TABLE parent (id INTEGER PRIMARY KEY); CREATE TABLE child (id INTEGER, FOREIGN KEY (id) REFERENCES parent (id))")
		plan := rig.Plan(input + `
- {name: kind, type: filter, when: body.parent, wires: {out: parent, else: child}}
- {name: parent, type: insert, dataSource: DB, table: parent, columns: {id: body.id}, wires: {}}
- {name: child, type: insert, dataSource: DB, table: child, columns: {id: body.id}}`)
		result := mustRun(t, plan, flowtest.Jobs(plan, "s", `{}`, `{"parent":true,"id":1}`, `{"id":1}`))
		if result.Transactions != 1 || db.Int(t, "SELECT count(*) FROM child") != 2 {
			t.Errorf("it took %d transactions", result.Transactions)
		}
	})
}

func TestAnErrorAtCommitIsTracedToItsMessage(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	plan := rigOn(t, db).Plan(input + save)
	db.Exec(t, "ALTER TABLE t ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED")
	jobs := flowtest.Jobs(plan, "s", append(numbered(5), `{"id":2}`)...)
	mustRun(t, plan, jobs)
	if jobs[5].Outcome != flowinstance.BackedOut || db.Int(t, "SELECT count(*) FROM t") != 5 {
		t.Errorf("outcome %v", jobs[5].Outcome)
	}
}

func TestAPanicCostsOnlyItsMessage(t *testing.T) {
	t.Parallel()
	for name, process := range map[string]flowtest.Process{
		"in the node": func(_ *flow.Context, m *message.Message) error {
			if data, _ := m.Bytes(); string(data) == `{"id":1}` {
				panic("boom")
			}
			return nil
		},
		"in a database call": func(c *flow.Context, m *message.Message) error {
			return c.Database("DB", func(*database.Session) error {
				if data, _ := m.Bytes(); string(data) == `{"id":1}` {
					panic("boom")
				}
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := testserver.SQLite(t)
			plan := rigOn(t, db).Plan(input+save+"\n- {name: p, type: panics, wires: {failure: stop}}\n- {name: stop, type: throw, detail: vars.error.message}",
				flowtest.Func("panics", nil, process))
			jobs := flowtest.Jobs(plan, "s", numbered(3)...)
			mustRun(t, plan, jobs)
			if reason := jobs[1].Outputs[0].Notes.Get(transport.BackoutError); !strings.Contains(reason, "panic") || db.Int(t, "SELECT sum(id) FROM t") != 2 {
				t.Errorf("backed out with %q", reason)
			}
		})
	}
}

func TestOnlyAMessagesOwnFailureIsHandledOrCounted(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		plan := rigOn(t, db).Plan(input + `
- {name: guard, type: tryCatch, wires: {try: save, catch: report}}
- {name: save, type: insert, dataSource: DB, table: missing, columns: {id: 1}, wires: {failure: report}}
- {name: report, type: queueOutput, queue: ERRORS}`)
		jobs := flowtest.Jobs(plan, "s", "1")
		result := flowinstance.New(plan).Run(t.Context(), jobs, once)
		if failure.KindOf(result.Err) != failure.Environment || jobs[0].Outcome != flowinstance.Pending || jobs[0].Outputs != nil {
			t.Errorf("error %v, outcome %v, outputs %v", result.Err, jobs[0].Outcome, jobs[0].Outputs)
		}
	})
}

func TestANodeCannotSwallowAnErrorThatEndsTheTransaction(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	statement, _ := database.ParseStatement("INSERT INTO t VALUES (-1)")
	swallow := flowtest.Func("swallow", nil, func(c *flow.Context, _ *message.Message) error {
		_ = c.Database("DB", func(s *database.Session) error { _, err := s.Exec(c.Context(), statement, nil); return err })
		return nil
	})
	plan := rigOn(t, db).Plan(input+save+"\n- {name: s, type: swallow}", swallow)
	jobs := flowtest.Jobs(plan, "s", numbered(1)...)
	mustRun(t, plan, jobs)
	if jobs[0].Outcome != flowinstance.BackedOut || db.Int(t, "SELECT count(*) FROM t") != 0 {
		t.Errorf("outcome %v", jobs[0].Outcome)
	}
}

func TestHooksFollowTheFateOfTheirWork(t *testing.T) {
	t.Parallel()
	kept := map[string]int{}
	remember := flowtest.Func("remember", nil, func(c *flow.Context, m *message.Message) error {
		data, _ := m.Bytes()
		kept[string(data)]++
		c.OnEnd(func(committed bool) {
			if !committed {
				kept[string(data)]--
			}
		})
		return nil
	})
	plan := rigOn(t, testserver.SQLite(t)).Plan(input+"- {name: r, type: remember}"+save, remember)
	mustRun(t, plan, flowtest.Jobs(plan, "s", `{"id":1}`, "{", `{"id":-1}`, `{"id":2}`))
	if kept[`{"id":1}`] != 1 || kept["{"] != 0 || kept[`{"id":-1}`] != 0 || kept[`{"id":2}`] != 1 {
		t.Errorf("the node's state is %v", kept)
	}
}

func TestARepeatOrABadRowStopsBeforeAnIrreversibleEffect(t *testing.T) {
	t.Parallel()
	rig := rigOn(t, testserver.SQLite(t))
	calls := 0
	call := flowtest.Func("call", (*flow.Setup).Irreversible, func(*flow.Context, *message.Message) error { calls++; return nil })
	plan := rig.Plan(input+save+"\n- {name: c, type: call}", call)
	mustRun(t, plan, flowtest.Jobs(plan, "a", `{"id":1}`))
	mustRun(t, plan, flowtest.Jobs(plan, "a", `{"id":1}`))
	mustRun(t, plan, flowtest.Jobs(plan, "b", `{"id":-1}`))
	if calls != 1 {
		t.Errorf("the effect happened %d times", calls)
	}
}

func TestAnImmediateOutputOutlivesAFailure(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + `
- {name: now, type: queueOutput, queue: NOW, immediate: true}
- {name: later, type: queueOutput, queue: LATER}
- {name: stop, type: throw}`)
	jobs := flowtest.Jobs(plan, "s", "1")
	flowinstance.New(plan).Run(t.Context(), jobs, flowinstance.Policy{BackoutThreshold: 1})
	if outputs := jobs[0].Outputs; rig.Queue("NOW").Depth != 1 || len(outputs) != 1 || outputs[0].Queue != "IN.BACKOUT" {
		t.Errorf("outputs: %v", outputs)
	}
}

func TestAMessageThatNeverReachesTheSlowNodeIsNoEvidence(t *testing.T) {
	t.Parallel()
	slow := flowtest.Func("slow", nil, func(*flow.Context, *message.Message) error { return failure.Errorf(failure.Timeout, "too slow") })
	plan := flowtest.NewRig(t).Plan(input+"- {name: f, type: filter, when: body}\n- {name: s, type: slow}", slow)
	instance, suspect := flowinstance.New(plan), flowtest.Jobs(plan, "s", "true")
	policy := flowinstance.Policy{BackoutThreshold: 1, Waiting: func() []*flowinstance.Job { return flowtest.Jobs(plan, "t", "false", "true") }}
	for range 20 {
		instance.Run(t.Context(), suspect, policy)
		instance.Run(t.Context(), flowtest.Jobs(plan, "u", "false"), policy)
	}
	if suspect[0].Outcome != flowinstance.Pending {
		t.Errorf("outcome %v", suspect[0].Outcome)
	}
}

func TestAMessageIsNotBlamedForARowThatNeverCommits(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	rig := rigOn(t, db)
	db.Exec(t, "CREATE TABLE tree (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES tree DEFERRABLE INITIALLY DEFERRED)")
	plan := rig.Plan(input + "- {name: s, type: sql, dataSource: DB, statement: 'INSERT INTO tree VALUES (7, :parent)', params: {parent: body}}")
	jobs := flowtest.Jobs(plan, "s", "99", "7")
	if mustRun(t, plan, jobs); jobs[0].Outcome != flowinstance.BackedOut || jobs[1].Outcome != flowinstance.Applied {
		t.Errorf("outcomes %v and %v", jobs[0].Outcome, jobs[1].Outcome)
	}
}

func TestAUnitPastItsCutOffCommitsWhatItHasDone(t *testing.T) {
	t.Parallel()
	const statement = "- {name: s, type: sql, dataSource: DB, statement: 'INSERT INTO t VALUES (:id)', params: {id: body.id}}"
	for _, nodes := range []string{save, statement} {
		db := testserver.SQLite(t)
		plan := rigOn(t, db).Plan(input + nodes)
		jobs, policy := flowtest.Jobs(plan, "s", numbered(10)...), once
		policy.CutOff = 1
		result := flowinstance.New(plan).Run(t.Context(), jobs, policy)
		if !result.Cut || result.Err != nil || jobs[0].Outcome != flowinstance.Applied || jobs[1].Outcome != flowinstance.Pending {
			t.Errorf("%+v", result)
		}
		if mustRun(t, plan, jobs[1:]); db.Int(t, "SELECT count(*) FROM t") != 10 {
			t.Error("the messages that were cut stayed claimed")
		}
	}
}

func TestAnImmediateOutputIsSentAgainWhenItsUnitIsRetried(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + "- {name: now, type: queueOutput, queue: NOW, immediate: true}")
	for range 2 {
		flowinstance.New(plan).Run(t.Context(), flowtest.Jobs(plan, "s", "1"), flowinstance.Policy{})
	}
	if depth := rig.Queue("NOW").Depth; depth != 2 {
		t.Errorf("the queue holds %d", depth)
	}
}
