package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// waitingFor counts the messages that the status shows to wait for one reason.
func waitingFor(s *harness.Server, flow, reason string) (count uint64) {
	for _, w := range s.Flow(flow).Waiting {
		if w.For == reason {
			count += w.Messages
		}
	}
	return count
}

func awaitWaiting(t *testing.T, s *harness.Server, flow, reason string, count uint64) {
	t.Helper()
	testserver.Eventually(t, fmt.Sprint(count, " messages wait for ", reason), func() bool { return waitingFor(s, flow, reason) == count })
}

// pickyTable takes numbers only while the table allowed has a row.
func pickyTable(t *testing.T) (db *testserver.Database, allow func()) {
	db = testserver.SQLite(t)
	db.Exec(t, numbersTable)
	db.Exec(t, "CREATE TABLE allowed (yes INTEGER)")
	db.Exec(t, `CREATE TRIGGER picky BEFORE INSERT ON numbers WHEN NOT EXISTS (SELECT 1 FROM allowed)
		BEGIN SELECT RAISE(ABORT, 'not yet'); END`)
	return db, func() { db.Exec(t, "INSERT INTO allowed VALUES (1)") }
}

func awaitRows(t *testing.T, db *testserver.Database, count int) {
	t.Helper()
	testserver.Eventually(t, "the rows are stored", func() bool { return int(db.Int(t, "SELECT count(*) FROM numbers")) >= count })
	storedOnce(t, db, count)
}

func TestWaitingMessagesAreShownAndNeverStranded(t *testing.T) {
	t.Parallel()
	db, allow := pickyTable(t)
	s := start(t, embedded+dataSource(db.URL, "")+"Deploy: [app]", "app/store.flow.yaml", storeFlow("IN", 1, ""))
	s.Run("", "workload", "app/store", "retryDelays=[48h, 1h]")
	contains(t, strings.Join(strings.Fields(s.Run("", "workload", "app/store")), " "), "backoutThreshold 3 default, from retryDelays")
	contains(t, s.Run(numbers(0, 3), "put", "IN", "--wait"), "0 backed out, and 3 wait to be tried again")
	awaitWaiting(t, s, "app/store", "retry", 3)
	const queue = "app.store.RETRY.IN.48h"
	contains(t, s.Run("", "status"), "WAITING FOR", queue, "limited")
	contains(t, s.Flow("app/store").Diagnosis.Text, "Messages wait to be tried again: 3, the next in 4")

	s.Write("app/store.flow.yaml", storeFlow("OTHER", 2, ""))
	fails(t, s.Try("", "deploy", "app"), 1, "no input for the messages that wait on "+queue, "replay")
	undeployed := s.Try("", "undeploy", "app")
	contains(t, undeployed.Stdout+undeployed.Stderr, queue+", whose depth is 3")

	contains(t, s.Run("", "replay", queue), "moved 3 messages")
	if browsed := s.Run("", "browse", "IN", "--json"); strings.Contains(browsed, "Waiting-") {
		t.Errorf("the replayed messages are %s", browsed)
	}
	allow()
	s.Write("app/store.flow.yaml", storeFlow("IN", 2, ""))
	s.Run("", "deploy", "app")
	awaitRows(t, db, 3)
}

func TestFilesAndTablesAreRetriedBeforeTheirFlowIsDone(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"files":  "type: fileInput, directory: in, quietFor: 0, pollInterval: 10ms, stopWhenDone: true",
		"tables": "type: databaseInput, dataSource: DB, tables: events, key: n, delete: true, pollInterval: 10ms, stopWhenDone: true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, allow := pickyTable(t)
			db.Exec(t, "CREATE TABLE events (n INTEGER PRIMARY KEY)")
			db.Exec(t, "INSERT INTO events VALUES (0), (1), (2)")
			config := embedded + dataSource(db.URL, "") + "Deploy: [app]\nWorkload: {app/store: {retryDelays: [200ms], backoutThreshold: 1000}}"
			s := start(t, config, "app/store.flow.yaml", slowStore(input), "in/numbers.jsonl", numbers(0, 3))
			testserver.Eventually(t, "each has failed twice", func() bool { return s.Flow("app/store").Deferred >= 6 })
			s.Kill()
			s.Start()
			allow()
			awaitRows(t, db, 3)
			testserver.Eventually(t, "the flow is done", func() bool { return s.Flow("app/store").State == "stopped" })
		})
	}
}

func TestAnHTTPCallerIsNotRetriedLater(t *testing.T) {
	t.Parallel()
	port := testserver.FreePort(t)
	s := start(t, embedded+fmt.Sprintf("ResourceManagers: {HTTPConnector: {ListenerPort: %d}}\nDeploy: [app]", port), "app/ask.flow.yaml", `
workload: {retryDelays: [1h, 1h]}
nodes:
  - {name: post, type: httpInput, path: /ask}
  - {name: refuse, type: throw}
`)
	reply, err := http.Post(fmt.Sprintf("http://127.0.0.1:%d/ask", port), "application/json", strings.NewReader("{}"))
	ok(t, err)
	defer reply.Body.Close()
	same(t, "the status", reply.StatusCode, http.StatusUnprocessableEntity)
	contains(t, s.Log(), "retryDelays does not apply to node post")
}

func TestADelayedOutputArrivesWhateverBecomesOfItsFlow(t *testing.T) {
	t.Parallel()
	const delay = 3 * time.Second
	s := start(t, embedded, "app/later.flow.yaml", `
workload: {order: queue}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: write, type: queueOutput, queue: OUT, delay: 3s}
`)
	s.Run("", "deploy", "app")
	began := time.Now()
	s.Run(numbers(0, 600), "put", "IN", "--header", "Waiting-Until=never", "--wait")
	if waiting := waitingFor(s, "app/later", "delay"); waiting != 600 && time.Since(began) < delay {
		t.Errorf("%d outputs wait", waiting)
	}
	s.Run("", "undeploy", "app")
	s.Kill()
	s.Start()

	out := s.API.Queue("default", "OUT")
	testserver.Eventually(t, "all have arrived", func() bool {
		last, err := out.Browse(t.Context(), 599, 1)
		return err == nil && len(last) == 1
	})
	first, err := out.Browse(t.Context(), 0, 1)
	ok(t, err)
	same(t, "the sender's header", first[0].Headers.Get("Waiting-Until"), "never")
	for _, q := range status(t, s).Queues {
		if q.Name == "OUT" && q.Oldest.Sub(began) < delay {
			t.Errorf("the first arrived after %v", q.Oldest.Sub(began))
		}
	}
	same(t, "the outputs", s.Run("", "get", "OUT"), numbers(0, 600))
}

func TestFlowTestsDoNotWait(t *testing.T) {
	t.Parallel()
	s := harness.NewServer(t, embedded) // it is never started
	s.Write("app/later.flow.yaml", `
workload: {retryDelays: [1h, 1h]}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: write, type: queueOutput, queue: OUT, delay: 1h}
  - {name: check, type: filter, when: body.n > 0}
  - {name: refuse, type: throw}
`)
	s.Write("app/later.test.yaml", `
cases:
  - name: passes one and backs one out
    input: [{body: {n: 0}}, {body: {n: 1}}]
    expect:
      queues: {OUT: [{body: {n: 0}}]}
      backouts: [{node: refuse}]
`)
	s.Run("", "test", "app")
}
