package nodes_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// till is a service that notes the Idempotency-Key of each call, and answers with the call's number.
type till struct {
	url string
	mu  sync.Mutex
	// keys has one for each call, and drop is how many more get no answer.
	keys []string
	drop int
}

func newTill(t *testing.T) *till {
	s := &till{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.keys = append(s.keys, r.Header.Get("Idempotency-Key"))
		if s.drop > 0 {
			s.drop--
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, len(s.keys))
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *till) calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.keys)
}

func (s *till) node(name, more string) string {
	return fmt.Sprintf("\n- {name: %s, type: httpRequest, method: POST, url: '%s', into: receipt, %s}", name, s.url, more)
}

const saveReceipt = "\n- {name: save, type: insert, dataSource: DB, table: receipts, columns: {n: vars.receipt}}"

func TestACallThatHasSucceededIsNotRepeatedByARetry(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, before, remedy string }{
		"an outage": {"{}", "", "CREATE TABLE receipts (n INTEGER)"},
		"attempts":  {"{backoutThreshold: 1000}", "CREATE TABLE receipts (n INTEGER REFERENCES t (n))", "INSERT INTO t VALUES (1), (2)"},
		"delays": {
			"{backoutThreshold: 1000, retryDelays: [100ms]}", "CREATE TABLE receipts (n INTEGER REFERENCES t (n))", "INSERT INTO t VALUES (1), (2)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig, db, service := flowtest.NewRig(t), testserver.Postgres(t), newTill(t)
			db.Exec(t, "CREATE TABLE t (n INTEGER PRIMARY KEY)")
			if c.before != "" {
				db.Exec(t, c.before)
			}
			rig.AddSource("DB", db.URL)
			plan := input + "- {name: each, type: split}" + service.node("charge", "") + saveReceipt
			f := run(t, rig, c.settings, plan)
			rig.Put("IN", "[5, 5]")
			began := time.Now()
			testserver.Eventually(t, "it has been tried for a while", func() bool {
				return len(service.calls()) > 0 && time.Since(began) > time.Second
			})
			db.Exec(t, c.remedy)
			testserver.Eventually(t, "it is applied", func() bool { return f.Status().Processed == 1 })
			keys, sum := service.calls(), db.Int(t, "SELECT sum(n) FROM receipts")
			if len(keys) != 2 || keys[0] == keys[1] || sum != 1+2 {
				t.Errorf("the calls had the keys %q, and the receipts add up to %d", keys, sum)
			}
		})
	}
}

func TestARetryGetsAFreshToken(t *testing.T) {
	t.Parallel()
	var granted atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"access_token":"t%d","token_type":"Bearer"}`, granted.Add(1))
	}))
	defer issuer.Close()
	rig, service := flowtest.NewRig(t), newTill(t)
	service.drop = 1
	rig.Put("IN", "1")
	run(t, rig, "{}", input+fmt.Sprintf("- {name: login, type: httpRequest, method: POST, url: '%s'}", issuer.URL)+
		service.node("charge", "")+out)
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 1)), `{"access_token":"t2","token_type":"Bearer"}`)
}

func TestACallHasTheSameKeyWheneverItsMessageIsRun(t *testing.T) {
	t.Parallel()
	rig, service := flowtest.NewRig(t), newTill(t)
	plan := rig.Plan(input + service.node("a", "") + service.node("b", "") + service.node("own", `headers: {Idempotency-Key: "'mine'"}`))
	runAfresh := func(source string) {
		flowinstance.New(plan).Run(t.Context(), flowtest.Jobs(plan, source, "1"), flowinstance.Policy{BackoutThreshold: 1})
	}
	service.drop = 1
	runAfresh("first") // the answer to a is lost
	runAfresh("first")
	runAfresh("second")
	keys := service.calls()
	if len(keys) != 7 || keys[0] != keys[1] || len(keys[0]) != 36 || keys[3] != "mine" {
		t.Fatalf("keys: %q", keys)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(keys))); len(distinct) != 5 {
		t.Errorf("two nodes, or two messages, share a key: %q", keys)
	}
}

// An answer from an earlier attempt, or a refusal that the flow handles, does not show that the service works.
func TestOnlyACallThatWorksSpeaksAgainstASuspect(t *testing.T) {
	t.Parallel()
	rig, service := flowtest.NewRig(t), newStatusService(t, "")
	plan := rig.Plan(input+service.node("method: POST, wires: {out: later, error: later}")+"\n- {name: later, type: later}",
		flowtest.Func("later", nil, func(c *flow.Context, _ *message.Message) error {
			if c.Transit().Identity.Position == 1 && c.Transit().Failures == 0 {
				return errors.New("not yet")
			}
			return nil
		}))
	instance, jobs := flowinstance.New(plan), flowtest.Jobs(plan, "source", "200", "504", "500", "200")
	runAlone := func(i int) { instance.Run(t.Context(), jobs[i:i+1], flowinstance.Policy{BackoutThreshold: 2}) }
	runAlone(0)
	runAlone(1)
	for i, what := range map[int]string{0: "a stored answer", 2: "a 500"} {
		runAlone(1)
		runAlone(i)
		if jobs[i].Outcome != flowinstance.Applied || jobs[1].Suspect.Ready() {
			t.Errorf("%s has the outcome %d, or counts as evidence", what, jobs[i].Outcome)
		}
	}
	if runAlone(3); !jobs[1].Suspect.Ready() {
		t.Error("a call that works is no evidence")
	}
}

func TestStoredAnswersCountAsMemory(t *testing.T) {
	t.Parallel()
	const answerSize = 1 << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, answerSize))
	}))
	defer server.Close()
	rig := flowtest.NewRig(t)
	rig.Memory = memory.New(8 * answerSize)
	plan := rig.Plan(input + "- {name: each, type: split}\n" +
		"- {name: post, type: httpRequest, method: POST, format: blob, url: '" + server.URL + "'}")
	jobs := flowtest.Jobs(plan, "source", "["+strings.Repeat("0,", 20)+"0]")
	instance, policy := flowinstance.New(plan), flowinstance.Policy{BackoutThreshold: 3}
	for range 2 {
		instance.Run(t.Context(), jobs, policy)
		if size := jobs[0].Size(); jobs[0].Outcome != flowinstance.Pending || size < 4*answerSize || size > 9*answerSize {
			t.Fatalf("its outcome is %d, and it is said to take %d bytes", jobs[0].Outcome, size)
		}
	}
	instance.Run(t.Context(), jobs, policy)
	if jobs[0].Outcome != flowinstance.BackedOut || jobs[0].Size() > answerSize {
		t.Errorf("its outcome is %d, and it still takes %d bytes", jobs[0].Outcome, jobs[0].Size())
	}
}

// A list that is read from a database can have changed by the next attempt.
func TestEachItemIsCalledForOnceThoughItsPlaceChanges(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"{backoutThreshold: 2}", "{backoutThreshold: 2, threadingModel: dedicated}"} {
		rig, service := flowtest.NewRig(t), newTill(t)
		var attempts atomic.Int32
		list := flowtest.Relay("list", flow.Traits{SetsVariables: true}, func(c *flow.Context, _ *message.Message) error {
			c.SetVar("due", [][]any{{"A", "B"}, {"B", "C"}}[attempts.Add(1)-1])
			return nil
		})
		book := flowtest.Func("book", nil, func(c *flow.Context, m *message.Message) error {
			if item, _ := m.Body(); item == "B" && c.Transit().Failures == 0 {
				return errors.New("not yet")
			}
			return nil
		})
		run(t, rig, settings, input+"- {name: list, type: list}\n- {name: each, type: split, items: vars.due}"+
			service.node("charge", "")+"\n- {name: book, type: book}"+
			"\n- {name: receipt, type: transform, body: vars.receipt}\n- {name: out, type: queueOutput, queue: OUT}", list, book)
		rig.Put("IN", "1")
		if receipts := bodiesOf(awaitMessages(t, rig, "OUT", 2)); !slices.Equal(receipts, []string{"2", "3"}) {
			t.Errorf("%s: B and C have the receipts %q, after %d calls", settings, receipts, len(service.calls()))
		}
	}
}
