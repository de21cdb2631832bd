package workload_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

var blameSeeds = flag.Int("blame.seeds", 10, "how many seeds TestOnlyBadMessagesAreBackedOut tries")

const call = "\n- {name: call, type: call}"

var doubtfulKinds = []failure.Kind{
	failure.Doubtful, failure.Environment, failure.Unreachable, failure.Timeout, failure.Overload,
}

// service is a node type that fails a message, whose body is a number, as answer says.
func service(irreversible bool, answer func(id int) error) flow.Type {
	prepare := func(s *flow.Setup) {
		s.Relays(flow.Traits{Stateless: true})
		if irreversible {
			s.Irreversible()
		}
	}
	return flowtest.Func("call", prepare, func(_ *flow.Context, m *message.Message) error {
		data, _ := m.Bytes()
		id, _ := strconv.Atoi(string(data))
		return answer(id)
	})
}

func failsNegative(kind failure.Kind) func(int) error {
	return func(id int) error {
		if id < 0 {
			return failure.Errorf(kind, "no good")
		}
		return nil
	}
}

func statusWhen(t *testing.T, f *workload.Flow, what string, holds func(workload.Status) bool) (status workload.Status) {
	t.Helper()
	testserver.Eventually(t, what, func() bool {
		status = f.Status()
		return holds(status)
	})
	return status
}

// Messages that always fail, each with an error of any kind, are mixed with good ones and with outages of any kind.
func TestOnlyBadMessagesAreBackedOut(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	for seed := range *blameSeeds {
		// They mostly wait, so they need not take turns as parallel tests do.
		cases.Go(func() { t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { mixFailures(t, uint64(seed)) }) })
	}
}

func mixFailures(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	anyKind := func(more ...failure.Kind) failure.Kind {
		kinds := slices.Concat(doubtfulKinds, more)
		return kinds[random.IntN(len(kinds))]
	}
	shapes := []string{
		"{}", "{additionalInstances: 3}", "{threadingModel: dedicated}", "{order: queue}",
		"{order: key, orderKey: body % 7, additionalInstances: 2}",
	}
	settings := shapes[seed%uint64(len(shapes))]
	irreversible := settings != "{order: queue}" && random.IntN(2) == 0

	const messages = 300
	bad := map[int]error{}
	for range 1 + random.IntN(3) {
		first := random.IntN(messages)
		for id := first; id < min(first+1+random.IntN(2), messages); id++ {
			bad[id] = failure.Errorf(anyKind(failure.Own), "bad")
		}
	}
	outages := map[int64]error{} // by the number of the call
	for range 1 + random.IntN(4) {
		first, err := random.Int64N(messages), failure.Errorf(anyKind(failure.Transient, failure.Deadlock), "outage")
		for i := range 1 + random.Int64N(7) {
			outages[first+i] = err
		}
	}
	var calls atomic.Int64
	node := service(irreversible, func(id int) error {
		if err := outages[calls.Add(1)]; err != nil {
			return err
		}
		return bad[id]
	})

	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	rig.AddSource("DB", db.URL)
	rig.Put("IN", numbers(messages)...)
	f := start(t, rig, settings, input+call+save, node)
	sent := messages
	statusWhen(t, f, "the bad messages are backed out", func(s workload.Status) bool {
		if s.BackedOut < int64(len(bad)) && sent-int(s.Processed) < messages {
			rig.Put("IN", fmt.Sprint(sent)) // one that is alone never is
			sent++
		}
		return s.BackedOut >= int64(len(bad))
	})
	awaitEmpty(t, rig, "IN")

	backouts, err := rig.Broker.Browse(t.Context(), "IN.BACKOUT", 0, everything)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range backouts {
		if id, _ := strconv.Atoi(string(d.Data)); bad[id] == nil {
			t.Errorf("good message %d was backed out under %s: %v", id, settings, d.Headers)
		}
	}
	rows, distinct := db.Int(t, "SELECT count(*) FROM t"), db.Int(t, "SELECT count(DISTINCT id) FROM t")
	if good := sent - len(bad); int(rows) != good || rows != distinct || len(backouts) != len(bad) {
		t.Errorf("%d rows (%d distinct) of %d good messages; %d backouts of %d bad", rows, distinct, good, len(backouts), len(bad))
	}
}

func TestALoneSuspectWaitsUntilAnotherPasses(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	f := start(t, rig, "{}", input+call, service(true, failsNegative(failure.Doubtful)))
	rig.Put("IN", "-1")
	status := statusWhen(t, f, "it has failed for longer than it takes to blame one", func(s workload.Status) bool {
		return s.BackedOut > 0 || s.SuspectCount == 1 && s.Suspects[0].Failures >= 6
	})
	if status.BackedOut > 0 || status.State != workload.Running || !strings.Contains(status.Diagnosis.Text, "position 1 of IN") {
		t.Fatalf("%+v", status)
	}
	rig.Put("IN", "1")
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.BackedOut != 1 || status.Processed != 1 || status.SuspectCount != 0 {
		t.Errorf("%+v", status)
	}
}

func TestAFlowReadsPastManyBadMessages(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Put("IN", slices.Repeat([]string{"-1"}, 25)...)
	rig.Put("IN", numbers(100)...)
	f := start(t, rig, "{}", input+call, service(true, failsNegative(failure.Doubtful)))
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.BackedOut != 25 || status.Processed != 100 {
		t.Errorf("%+v", status)
	}
}

func TestOrderWithAnIrreversibleNodePausesAndNamesTheMessage(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Put("IN", "1", "-1", "2", "3")
	f := start(t, rig, "{order: queue}", input+call, service(true, failsNegative(failure.Doubtful)))
	status := statusWhen(t, f, "the flow pauses", func(s workload.Status) bool { return s.State == workload.Paused })
	if status.Processed != 1 || status.BackedOut != 0 || !strings.Contains(status.Cause, "position 2 of IN") {
		t.Errorf("%+v", status)
	}
}

func TestABlamedFailureReachesTheFlowsHandlers(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Put("IN", "-1", "1", "2", "3")
	f := start(t, rig, "{}", input+`- {name: call, type: call, wires: {failure: report}}
- {name: report, type: queueOutput, queue: FAILED}`, service(false, failsNegative(failure.Doubtful)))
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.BackedOut != 0 || rig.Queue("FAILED").Depth != 1 {
		t.Errorf("%+v", status)
	}
}

// A row that someone else keeps locked, or an account that is over its rate, is no fault of the message.
func TestAMessageThatMustWaitHoldsUpNoOtherAndIsNeverBlamed(t *testing.T) {
	t.Parallel()
	for name, err := range map[string]error{
		"lock": failure.Errorf(failure.Transient, "lock wait"),
		"rate": failure.WithRetryAfter(0, errors.New("429")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := flowtest.NewRig(t)
			var freed atomic.Bool
			f := start(t, rig, "{}", input+call, service(false, func(id int) error {
				if id < 0 && !freed.Load() {
					return err
				}
				return nil
			}))
			rig.Put("IN", "-1")
			status := statusWhen(t, f, "others pass for longer than it takes to blame one", func(s workload.Status) bool {
				rig.Put("IN", "1")
				return s.BackedOut > 0 || s.SuspectCount == 1 && time.Since(s.Suspects[0].Since) > 4*time.Second
			})
			freed.Store(true)
			awaitEmpty(t, rig, "IN")
			if status.Processed == 0 || f.Status().BackedOut != 0 {
				t.Errorf("%+v", status)
			}
		})
	}
}

// With a cache, good messages pass the node while its table is away. That shows nothing about those that need the table.
func TestACacheHitIsNoEvidence(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	db.Exec(t, "INSERT INTO t VALUES (1), (2)")
	rig.AddSource("DB", db.URL)
	f := start(t, rig, "{}", input+
		"- {name: find, type: lookup, dataSource: DB, statement: 'SELECT id FROM t WHERE id = :id', params: {id: body}, into: row}")
	rig.Put("IN", "1")
	awaitEmpty(t, rig, "IN")
	db.Exec(t, "ALTER TABLE t RENAME TO away")
	rig.Put("IN", "2")
	statusWhen(t, f, "it has failed for longer than it takes to blame one", func(s workload.Status) bool {
		rig.Put("IN", "1")
		return s.BackedOut > 0 || s.SuspectCount == 1 && s.Suspects[0].Failures >= 6
	})
	db.Exec(t, "ALTER TABLE away RENAME TO t")
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.BackedOut != 0 {
		t.Errorf("%+v", status)
	}
}

// The service passes good messages only now and then, in patterns that could fall in step with the attempts.
func TestAnUnreliableServiceBacksNothingOut(t *testing.T) {
	t.Parallel()
	began := time.Now()
	var lastToken atomic.Int64
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, passes := range map[string]func(call int64) bool{
		"at random":        func(int64) bool { return rand.N(10) < 5 },
		"every third call": func(call int64) bool { return call%3 == 0 },
		"in spells":        func(int64) bool { return time.Since(began)/(150*time.Millisecond)%4 == 0 },
		"at a fixed rate": func(int64) bool {
			token := int64(time.Since(began) / (40 * time.Millisecond))
			return lastToken.Swap(token) != token
		},
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				rig := flowtest.NewRig(t)
				var calls atomic.Int64
				rig.Put("IN", numbers(60)...)
				f := start(t, rig, "{}", input+call, service(true, func(int) error {
					if passes(calls.Add(1)) {
						return nil
					}
					return failure.Errorf(failure.Doubtful, "500")
				}))
				awaitEmpty(t, rig, "IN")
				if status := f.Status(); status.BackedOut != 0 {
					t.Errorf("%d of 60 were backed out", status.BackedOut)
				}
				t.Log(calls.Load(), "calls")
			})
		})
	}
}

// The message that a service or a database chokes on is often a large one.
func TestAFlowReadsPastLargeBadMessages(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Put("IN", slices.Repeat([]string{strings.Repeat(" ", 3*mib)}, 6)...)
	failsBlank := func(id int) error { return failsNegative(failure.Doubtful)(id - 1) }
	f := start(t, rig, "{}", input+call, service(true, failsBlank))
	statusWhen(t, f, "all are suspects", func(s workload.Status) bool { return s.SuspectCount == 6 })
	for good := range int64(8) {
		rig.Put("IN", "1")
		statusWhen(t, f, "a good one passes", func(s workload.Status) bool { return s.Processed > good })
	}
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.BackedOut != 6 {
		t.Errorf("%+v", status)
	}
}
