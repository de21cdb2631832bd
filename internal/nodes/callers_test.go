package nodes_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// statusService answers with the status that is its path, or with down while that is set.
type statusService struct {
	url         string
	down, calls atomic.Int32
}

func newStatusService(t *testing.T, retryAfter string) *statusService {
	s := &statusService{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.calls.Add(1)
		status, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		if down := s.down.Load(); down != 0 {
			status = int(down)
		}
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *statusService) node(more string) string {
	return fmt.Sprintf("\n- {name: call, type: httpRequest, url: '%s/{status}', params: {status: body}, into: r, %s}", s.url, more)
}

const (
	httpIn  = "nodes:\n- {name: in, type: httpInput, path: /in}"
	saveRow = "\n- {name: save, type: insert, dataSource: DB, table: t, columns: {n: body}}"
)

func rigWithAudit(t *testing.T) (*flowtest.Rig, *testserver.Database) {
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (n INTEGER)")
	db.Exec(t, "CREATE TABLE audit (n INTEGER)")
	rig.AddSource("DB", db.URL)
	return rig, db
}

func TestOneCallersFailureIsOnlyItsAnswer(t *testing.T) {
	t.Parallel()
	rig, service := flowtest.NewRig(t), newStatusService(t, "")
	call := caller(t, rig)
	f := run(t, rig, "{}", httpIn+service.node("method: POST"))
	for _, status := range []string{"401", "403", "408", "429", "500", "502", "503", "504", "504", "504"} {
		answer, headers := call("POST /in", status)
		expect(t, []string{answer, headers.Get("Retry-After")}, "503 *", "1")
	}
	refused, _ := call("POST /in", "404")
	served, _ := call("POST /in", "200")
	expect(t, []string{refused, served}, "422 *", "204 ")
	// The 429 and the 503 were tried twice.
	if state := f.Status().State; state != workload.Running || service.calls.Load() != 14 {
		t.Errorf("the flow is %s after %d calls", state, service.calls.Load())
	}
}

func TestACallersFailureReachesAWiredTerminal(t *testing.T) {
	t.Parallel()
	const sorry = "\n- {name: sorry, type: httpReply, status: 502}"
	service := newStatusService(t, "")
	for _, nodes := range []string{
		service.node("wires: {error: sorry}"),
		service.node("wires: {failure: sorry}"),
		"\n- {name: guard, type: tryCatch, wires: {try: call, catch: sorry}}" + service.node("wires: {}"),
		"\n- {name: save, type: insert, dataSource: DB, table: missing, columns: {n: body}, wires: {failure: sorry}}",
	} {
		rig, _ := rigWithAudit(t)
		run(t, rig, "{}", httpIn+nodes+sorry)
		answer, _ := caller(t, rig)("POST /in", "504")
		expect(t, []string{answer}, "502 504")
	}
}

func TestAFailureThatMayPassIsNotRemembered(t *testing.T) {
	t.Parallel()
	const handler = `
- {name: done, type: httpReply, wires: {}}
- {name: note, type: insert, dataSource: DB, table: audit, columns: {n: body}}
- {name: sorry, type: httpReply, status: 502}`
	service := newStatusService(t, "")
	for name, c := range map[string]struct {
		nodes, first string
		audited      int64
	}{
		"not handled":         {service.node("") + saveRow + "\n- {name: done, type: httpReply}", "503 *", 0},
		"handled":             {service.node("wires: {out: save, error: note}") + saveRow + handler, "502 200", 1},
		"handled after a row": {saveRow + service.node("wires: {out: done, failure: note}") + handler, "502 200", 0},
		"caught after a row": {
			"\n- {name: guard, type: tryCatch, wires: {try: save, catch: note}}" + saveRow + service.node("") + handler, "502 200", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig, db := rigWithAudit(t)
			call := caller(t, rig)
			run(t, rig, "{}", httpIn+c.nodes)
			var answers []string
			for _, down := range []int32{500, 0, 500} {
				service.down.Store(down)
				answer, _ := call("POST /in", "200", "Idempotency-Key", "k")
				answers = append(answers, answer)
			}
			expect(t, answers, c.first, "200 200", "200 200")
			if rows, audited := db.Int(t, "SELECT count(*) FROM t"), db.Int(t, "SELECT count(*) FROM audit"); rows != 1 || audited != c.audited {
				t.Errorf("%d rows, and %d from the handler", rows, audited)
			}
		})
	}
}

func TestWorkForACallerWhoHasLeftIsDropped(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"{}", "{threadingModel: dedicated}"} {
		rig, db := rigWithAudit(t)
		call, open := caller(t, rig), make(chan struct{})
		hold := flowtest.Relay("hold", flow.Traits{}, func(*flow.Context, *message.Message) error { <-open; return nil })
		run(t, rig, settings, "nodes:\n- {name: in, type: httpInput, path: /in, timeout: 300ms}\n- {name: hold, type: hold}"+saveRow, hold)
		begun, _ := call("POST /in", "1")
		waiting, _ := call("POST /in", "10")
		close(open)
		testserver.Eventually(t, "another is served", func() bool { answer, _ := call("POST /in", "0"); return answer == "204 " })
		expect(t, []string{begun, waiting}, "504 *", "504 *")
		if sum := db.Int(t, "SELECT sum(n) FROM t"); sum != 1 {
			t.Errorf("%s: the rows add up to %d", settings, sum)
		}
	}
}

// Dropping such a request would leave a row without its output, or a charge without its row.
func TestWorkThatMayHaveHadAnEffectOutlastsItsCaller(t *testing.T) {
	t.Parallel()
	for _, effect := range []string{"commit", "call"} {
		t.Run(effect, func(t *testing.T) {
			t.Parallel()
			rig, db := flowtest.NewRig(t), testserver.Postgres(t)
			db.Exec(t, "CREATE TABLE t (n INTEGER)")
			proxy, url := db.Proxy(t)
			rig.AddSource("DB", url)
			call, left := caller(t, rig), make(chan struct{})
			nodes := "nodes:\n- {name: in, type: httpInput, path: /in, timeout: 1s}"
			lostAfter := "COMMIT\x00"
			if effect == "call" {
				nodes, lostAfter = nodes+newTill(t).node("charge", ""), `INSERT INTO "t"`
			}
			run(t, rig, "{}", nodes+saveRow+"\n- {name: out, type: queueOutput, queue: OUT}")
			reached, release := proxy.HoldAt([]byte(lostAfter))
			lost := proxy.LoseReply([]byte(lostAfter))
			go func() {
				defer close(left)
				call("POST /in", "1")
			}()
			<-reached
			<-left
			release()
			<-lost
			awaitMessages(t, rig, "OUT", 1)
			if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 1 {
				t.Errorf("%d rows", rows)
			}
		})
	}
}

func TestAFlowObeysRetryAfter(t *testing.T) {
	t.Parallel()
	for name, header := range map[string]string{"seconds": "2", "date": time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		rig, service := flowtest.NewRig(t), newStatusService(t, header)
		service.down.Store(http.StatusTooManyRequests)
		rig.Put("IN", "200", "200", "200")
		began := time.Now()
		f := run(t, rig, "{}", input+service.node(""))
		testserver.Eventually(t, "it is refused", func() bool { return f.Status().Retries > 0 })
		service.down.Store(0)
		testserver.Eventually(t, "the wait is over", func() bool { return f.Status().Processed == 3 || time.Since(began) > 3*time.Second })
		if calls := service.calls.Load(); calls > 1 && (name == "date" || time.Since(began) < 2*time.Second) {
			t.Errorf("%s: %d calls in %s", name, calls, time.Since(began))
		}
	}
}

func TestCallersAreToldAServicesRetryAfter(t *testing.T) {
	t.Parallel()
	rig, service := flowtest.NewRig(t), newStatusService(t, "600")
	call := caller(t, rig)
	run(t, rig, "{}", httpIn+service.node(""))
	_, headers := call("POST /in", "429")
	afterOne, _ := call("POST /in", "200")
	call("POST /in", "429")
	call("POST /in", "429")
	afterTwo, _ := call("POST /in", "200")
	expect(t, []string{headers.Get("Retry-After"), afterOne, afterTwo, fmt.Sprint(service.calls.Load())}, "600", "204 ", "503 *", "4")
}

func TestAServiceThatRefusesEverythingBacksNothingOut(t *testing.T) {
	t.Parallel()
	for _, status := range []int32{400, 403, 404, 408, 500} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			rig, service := flowtest.NewRig(t), newStatusService(t, "")
			service.down.Store(status)
			rig.Put("IN", strings.Fields(strings.Repeat("200 ", 50))...)
			f := run(t, rig, "{}", input+service.node("method: POST"))
			testserver.Eventually(t, "the flow pauses", func() bool { return f.Status().State == workload.Paused && service.calls.Load() > 15 })
			service.down.Store(0)
			testserver.Eventually(t, "the queue is empty", func() bool { return rig.Queue("IN").Depth == 0 })
			if status := f.Status(); status.Processed != 50 {
				t.Errorf("%+v", status)
			}
		})
	}
}
