package nodes_test

import (
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// site is a broker and a database that outlast the servers which use them.
type site struct {
	*flowtest.Rig
	t           *testing.T
	db          *testserver.Database
	exactlyOnce bool
}

func newSite(t *testing.T, db *testserver.Database, exactlyOnce bool) site {
	db.Exec(t, "CREATE TABLE t (n INTEGER UNIQUE CHECK (n <> 0))")
	s := site{flowtest.NewRig(t), t, db, exactlyOnce}
	s.AddSource("DB", db.URL)
	return s
}

// inEachHome runs a test with the state in a log, and in each kind of database.
func inEachHome(t *testing.T, test func(*testing.T, site)) {
	t.Parallel()
	t.Run("log", func(t *testing.T) { test(t, newSite(t, testserver.Postgres(t), false)) })
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) { test(t, newSite(t, db, true)) })
}

// member is one server's copy of a flow. Making another is a restart.
type member struct {
	t      *testing.T
	plan   *flowinstance.Plan
	policy flowinstance.Policy
}

func (s site) start(text string, types ...flow.Type) member {
	m := member{s.t, s.Plan(text, types...), flowinstance.Policy{BackoutThreshold: 1, ExactlyOnce: s.exactlyOnce}}
	must(s.t, m.plan.OpenState(s.t.Context(), s.exactlyOnce))
	return m
}

// commit is a crash away from run: the outputs have not been sent.
func (m member) commit(source string, bodies ...string) []*flowinstance.Job {
	jobs := flowtest.Jobs(m.plan, source, bodies...)
	must(m.t, flowinstance.New(m.plan).Run(m.t.Context(), jobs, m.policy).Err)
	return jobs
}

func (m member) run(bodies ...string) []string {
	jobs := m.commit(rand.Text(), bodies...)
	settle(m.t, jobs)
	return linesOf(jobs)
}

const byContent = `keep: changed, content: "body[1]"`

func TestDeduplicateRemembersOverARestart(t *testing.T) {
	inEachHome(t, func(t *testing.T, s site) {
		first := deduplicateFlow("count: 2", "")
		expect(t, s.start(first).run(`["a",0,1]`, `["b",0,2]`), "OUT 1", "OUT 2")
		expect(t, s.start(first).run(`["a",0,3]`, `["c",0,4]`), "OUT 4")
		expect(t, s.start(first).run(`["a",0,5]`, `["b",0,6]`, `["c",0,7]`), "OUT 5")

		changed := deduplicateFlow(byContent, "")
		expect(t, s.start(changed).run(`["a",1,11]`, `["a",2,12]`), "OUT 11", "OUT 12")
		expect(t, s.start(changed).run(`["a",2,13]`, `["a",1,14]`), "OUT 14")

		brief := deduplicateFlow("time: 1ms", "")
		expect(t, s.start(brief).run(`["z",0,21]`), "OUT 21")
		testserver.Eventually(t, "the key is forgotten", func() bool {
			return len(s.start(brief).run(`["z",0,22]`)) == 1
		})
	})
}

func TestMembersShareWhatDeduplicateRemembers(t *testing.T) {
	inEachHome(t, func(t *testing.T, s site) {
		a, b := s.start(deduplicateFlow("", "")), s.start(deduplicateFlow("", ""))
		expect(t, a.run(`["a",0,1]`, `["b",0,2]`, `["c",0,3]`, `["d",0,4]`), "OUT 1", "OUT 2", "OUT 3", "OUT 4")
		expect(t, b.run(`["a",0,5]`, `["e",0,6]`), "OUT 6")
		// A copy is dropped, and not backed out, even if it would fail on the way that it never should have taken.
		expect(t, b.run(`["b",0,2]`, `["f",0,7]`), "OUT 7")
		expect(t, b.run(`["c",0,-1]`, `["g",0,8]`), "OUT 8")

		a, b = s.start(deduplicateFlow(byContent, "")), s.start(deduplicateFlow(byContent, ""))
		expect(t, a.run(`["a","open",11]`), "OUT 11")
		expect(t, b.run(`["a","frozen",12]`), "OUT 12")
		expect(t, a.run(`["a","open",13]`), "OUT 13")
	})
}

func TestMembersThatRaceKeepEachKeyOnce(t *testing.T) {
	inEachHome(t, func(t *testing.T, s site) {
		const members, keys, unit = 4, 120, 6
		var group sync.WaitGroup
		for i := range members {
			m := s.start(deduplicateFlow("", "\n- {name: think, type: work, wait: 10us}"))
			if i%2 == 1 {
				m.policy.Staging.Layout = m.plan.Graph.Layout(flow.Threading{Model: flow.Dedicated})
			}
			var bodies []string
			for key := range keys {
				bodies = append(bodies, fmt.Sprintf(`[%d,0,%d]`, key, (i+1)*1000+key))
			}
			group.Go(func() {
				instance, left := flowinstance.New(m.plan), flowtest.Jobs(m.plan, rand.Text(), bodies...)
				for len(left) > 0 && t.Context().Err() == nil {
					jobs := left[:min(unit, len(left))]
					left = left[len(jobs):]
					instance.Run(t.Context(), jobs, m.policy) // a conflict leaves its jobs pending
					settle(t, jobs)
					for _, job := range jobs {
						if job.Outcome == flowinstance.Pending {
							left = append(left, job)
						}
					}
				}
			})
		}
		group.Wait()
		rows, distinct := s.db.Int(t, "SELECT count(*) FROM t"), s.db.Int(t, "SELECT count(DISTINCT n % 1000) FROM t")
		if rows != keys || distinct != keys {
			t.Errorf("%d rows for %d of %d keys", rows, distinct, keys)
		}
	})
}

func TestACopyCausesNoIrreversibleEffectOnAnotherMember(t *testing.T) {
	inEachHome(t, func(t *testing.T, s site) {
		var charges atomic.Int32
		charge := flowtest.Func("charge", (*flow.Setup).Irreversible, func(*flow.Context, *message.Message) error {
			charges.Add(1)
			return nil
		})
		text := deduplicateFlow("", "\n- {name: charge, type: charge}")
		a, b := s.start(text, charge), s.start(text, charge)
		expect(t, a.run(`["a",0,1]`), "OUT 1")
		expect(t, b.run(`["a",0,2]`))
		// The key was saved before the call, and goes again with its message.
		expect(t, a.run(`["b",0,-1]`), "backout stop: *")
		expect(t, b.run(`["b",0,3]`), "OUT 3")
		if charges.Load() != 3 {
			t.Errorf("%d charges", charges.Load())
		}
	})
}

func TestNothingIsDroppedForAMessageWhoseOutputsWereLost(t *testing.T) {
	t.Parallel()
	s := newSite(t, testserver.SQLite(t), false)
	const text = input + `- {name: once, type: deduplicate, key: "body[0]", %s}` + out
	first, changed := fmt.Sprintf(text, ""), fmt.Sprintf(text, byContent)

	s.start(first).commit("queue", `["a",1]`)
	m := s.start(first)
	if copies := m.commit("other", `["a",2]`); copies[0].Outcome != flowinstance.Pending {
		t.Error("a copy did not wait for the message that was kept")
	}
	again := m.commit("queue", `["a",1]`)
	expect(t, linesOf(again), `OUT ["a",1]`)
	settle(t, again)
	expect(t, m.run(`["a",2]`))

	expect(t, s.start(changed).run(`["a","open"]`), `OUT ["a","open"]`)
	s.start(changed).commit("queue", `["a","frozen"]`, `["b","open"]`)
	expect(t, s.start(changed).run(`["a","open"]`, `["b","open"]`), `OUT ["a","open"]`, `OUT ["b","open"]`)
}

func TestACopyUnderTheSameSendersIDIsDropped(t *testing.T) {
	t.Parallel()
	m := newSite(t, testserver.SQLite(t), false).start(input + `- {name: once, type: deduplicate, key: body}` + out)
	for _, want := range [][]string{{"OUT 1"}, nil} {
		delivery := transport.Delivery{ID: transport.Identity{Source: "queue", Key: "id"}, Data: []byte("1")}
		jobs := []*flowinstance.Job{flowinstance.NewJob(m.plan.Graph.Inputs[0], delivery)}
		flowinstance.New(m.plan).Run(t.Context(), jobs, m.policy)
		settle(t, jobs)
		expect(t, linesOf(jobs), want...)
	}
}

func TestStateMovesWithItsFlow(t *testing.T) {
	t.Parallel()
	inDatabase := newSite(t, testserver.SQLite(t), true)
	inLog, text := inDatabase, deduplicateFlow(byContent, "")
	inLog.exactlyOnce = false
	expect(t, inDatabase.start(text).run(`["a",1,1]`, `["b",1,2]`), "OUT 1", "OUT 2")
	expect(t, inLog.start(text).run(`["a",1,3]`, `["b",2,4]`), "OUT 4")
	expect(t, inDatabase.start(text).run(`["a",1,5]`, `["b",1,6]`), "OUT 6")

	// With the database gone, the log's older content must not drop a change.
	delete(inLog.DataSources, "DB")
	text = input + `- {name: once, type: deduplicate, key: "body[0]", ` + byContent + `}` + out
	inLog.start(text)
	expect(t, inLog.start(text).run(`["b",2]`), `OUT ["b",2]`)
}

func TestForgottenKeysLeaveTheDatabase(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		m := newSite(t, db, true).start(deduplicateFlow("count: 3", ""))
		var bodies []string
		for n := 1; n <= 50; n++ {
			bodies = append(bodies, fmt.Sprintf(`[%d,0,%[1]d]`, n))
		}
		m.run(bodies...)
		expect(t, m.run(`[50,0,51]`))
		if rows := db.Int(t, "SELECT count(*) FROM integrationserver_keys"); rows != 3 {
			t.Errorf("%d rows for 3 keys", rows)
		}
	})
}
