// Package brokers runs the real binary on each kind of outside broker.
package brokers

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { harness.Main(m) }

type broker struct {
	testbroker.Broker
	settings string
}

func (b broker) config() string {
	return fmt.Sprintf("Brokers: {default: {url: %q, ackWait: 2s, %s}}\n", b.URL, b.settings)
}

func onEach(t *testing.T, test func(*testing.T, broker)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) broker{
		"NATS":     func(t *testing.T) broker { return broker{Broker: testbroker.NATS(t)} },
		"RabbitMQ": func(t *testing.T) broker { return broker{Broker: testbroker.RabbitMQ(t)} },
		"Kafka":    func(t *testing.T) broker { return broker{Broker: testbroker.Kafka(t, 3)} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func expectLines(t *testing.T, what, text string, want int) {
	t.Helper()
	if got := strings.Count(text, "\n"); got != want {
		t.Errorf("%d %s, want %d:\n%s", got, what, want, text)
	}
}

// This is the only test that uses the sample's own queue names, which a shared broker has once.
func TestTheOrdersSampleRunsUnchanged(t *testing.T) {
	onEach(t, func(t *testing.T, b broker) {
		db, sample := testserver.SQLite(t), filepath.Join(testserver.Root(), "bars", "orders")
		s := harness.NewServer(t, b.config()+fmt.Sprintf("DataSources: {ORDERS: {url: %q, setupScript: %q}}\nDeploy: [%q]", db.URL, filepath.Join(sample, "schema", "sqlite.sql"), sample))
		s.Start()
		contains(t, s.Run("", "put", "ORDERS.IN", filepath.Join(sample, "orders.jsonl"), "--wait"), "sent 5 messages", "2 backed out")
		contains(t, s.Run("", "status"), "orders/store  running  exactlyOnce", "ORDERS.IN.BACKOUT")
		expectLines(t, "confirmations", s.Run("", "get", "ORDERS.STORED"), 3)
		expectLines(t, "confirmations left", s.Run("", "get", "ORDERS.STORED"), 0)
		backouts := s.Try("", "browse", "ORDERS.IN.BACKOUT")
		expectLines(t, "backouts", backouts.Stdout, 2)
		contains(t, backouts.Stderr, "unknown customer: C9")

		if taken := s.Try("", "get", "ORDERS.IN"); (taken.Status != 0) != strings.HasPrefix(b.URL, "kafka") {
			t.Errorf("get beside the flow gives %+v", taken)
		}

		db.Exec(t, "INSERT INTO customers (code, name) VALUES ('C9', 'Newcomer')")
		contains(t, s.Run("", "replay", "ORDERS.IN"), "moved 2 messages")
		testserver.Eventually(t, "one is stored, and the other fails again", func() bool {
			f := s.Flow("orders/store")
			return f.Processed == 4 && f.BackedOut == 3
		})
		if s.Stop(); strings.Contains(s.Log(), "@") {
			t.Errorf("the log has credentials:\n%s", s.Log())
		}
	})
}

// store is a flow from two queues to one table, with no key that would hide a repeat.
func store(t *testing.T, b broker, db *testserver.Database, workload string) *harness.Server {
	db.Exec(t, "CREATE TABLE numbers (n INTEGER CHECK (n % 100 <> 99))")
	s := harness.NewServer(t, b.config()+fmt.Sprintf("DataSources: {DB: {url: %q}}\nDeploy: [app]", db.URL))
	s.Write("app/store.flow.yaml", fmt.Sprintf(`workload: {%[2]s}
nodes:
- {name: a, type: queueInput, queue: %[1]sA, backoutQueue: %[1]sBAD, wires: {out: slow}}
- {name: b, type: queueInput, queue: %[1]sB, backoutQueue: %[1]sBAD}
- {name: slow, type: work, wait: 2ms}
- {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body}}
- {name: tell, type: queueOutput, queue: %[1]sOUT}`, b.Prefix, workload))
	s.Start()
	return s
}

func numbers(from, to int) (text string) {
	for n := from; n < to; n++ {
		text += fmt.Sprintln(n)
	}
	return text
}

func distinctLines(text string) int {
	lines := map[string]bool{}
	for line := range strings.Lines(text) {
		lines[line] = true
	}
	return len(lines)
}

func TestTheBooksBalanceThroughKillsAndOutages(t *testing.T) {
	onEach(t, func(t *testing.T, b broker) {
		const round = 400
		db := testserver.Postgres(t)
		s := store(t, b, db, "additionalInstances: 1, commitCount: 10")
		kill := func() { s.Kill(); s.Start() }
		outage := func() {
			b.Proxy.Refuse()
			testserver.Eventually(t, "the flow pauses", func() bool { return s.Flow("app/store").State == workload.Paused })
			b.Proxy.Restore()
		}
		faults := []func(){kill, outage, kill, b.Proxy.Cut}
		for i, strike := range faults {
			testserver.Eventually(t, "the flow runs", func() bool { f := s.Flow("app/store"); return f.State == workload.Running && f.Cause == "" })
			s.Run(numbers(i*round, (i+1)*round), "put", b.Prefix+"AB"[i%2:][:1], "--format", "lines")
			testserver.Eventually(t, "it is in the middle of them", func() bool { return db.Int(t, "SELECT count(*) FROM numbers WHERE n >= ?", i*round) > 20 })
			strike()
		}
		sent := len(faults) * round
		testserver.Eventually(t, "both queues are empty", func() bool {
			status, err := s.API.Status(t.Context())
			empty := 0
			for _, q := range status.Queues {
				if (q.Name == b.Prefix+"A" || q.Name == b.Prefix+"B") && q.Depth == 0 {
					empty++
				}
			}
			return err == nil && empty == 2 && int(db.Int(t, "SELECT count(*) FROM numbers")) >= sent-sent/100
		})
		s.Run("", "stop", "app")
		got := fmt.Sprint(db.Int(t, "SELECT count(*) FROM numbers"), db.Int(t, "SELECT count(DISTINCT n) FROM numbers"),
			distinctLines(s.Run("", "get", b.Prefix+"OUT")), distinctLines(s.Run("", "get", b.Prefix+"BAD")))
		if good := sent - sent/100; got != fmt.Sprint(good, good, good, sent/100) {
			t.Errorf("of %d sent, the rows, different rows, confirmations and backouts are %s", sent, got)
		}
	})
}

func TestLoadTest(t *testing.T) {
	onEach(t, func(t *testing.T, b broker) {
		s := harness.NewServer(t, b.config())
		s.Write("app/move.flow.yaml", "nodes: [{name: read, type: queueInput, queue: "+b.Prefix+"IN}, {name: work, type: work, wait: 1ms}]")
		s.Write("try.yaml", "application: app\nmessage: {template: '{{seq}}'}\nphases: [{rate: 100, for: 500ms}, {drain: 1m}]")
		s.Start()
		contains(t, s.Run("", "loadtest", "try.yaml", "--server", s.URL), "the books balance")
	})
}

func TestAFlowIsToldWhatItsBrokerCannotGive(t *testing.T) {
	t.Parallel()
	const nodes = "nodes:\n- {name: read, type: queueInput, queue: IN%s}\n- {name: save, type: insert, dataSource: DB, table: t, columns: {n: body}}\n"
	for _, c := range []struct {
		broker, input, workload, want string
		status                        int
	}{
		{"url: amqp://127.0.0.1:1", "", "workload: {delivery: exactlyOnce}", "at least once for an AMQP message that has no id", 0},
		{"url: amqp://127.0.0.1:1, messageIds: false", "", "", "delivery is at least once: broker default cannot tell", 0},
		{"url: amqp://127.0.0.1:1, messageIds: false", "", "workload: {delivery: exactlyOnce}", "cannot have delivery: exactlyOnce", 1},
		{"url: ibmmq://127.0.0.1:1", "", "workload: {delivery: exactlyOnce}", "app/f: ok", 0},
		{"url: ibmmq://127.0.0.1:1, createQueues: true", "", "", "define them with runmqsc", 1},
		{"url: amqp://127.0.0.1:1", ", consumer: c", "", "is AMQP, which has no consumer", 1},
		{"url: kafka://127.0.0.1:1", ", stream: s", "", "is Kafka, which has no stream", 1},
		{"url: kafka://127.0.0.1:1, token: t", "", "", "token is for NATS", 1},
		{"url: kafka://u:hunter2/@127.0.0.1:1", "", "", "percent-encode", 1},
	} {
		s := harness.NewServer(t, "Brokers: {default: {"+c.broker+"}}\nDataSources: {DB: {url: 'sqlite:x.db'}}\nDeploy: [app]")
		s.Write("app/f.flow.yaml", fmt.Sprintf(nodes, c.input)+c.workload)
		if r := s.Try("", "validate", "server.conf.yaml"); r.Status != c.status || !strings.Contains(r.Stdout+r.Stderr, c.want) || strings.Contains(r.Stderr, "hunter2") {
			t.Errorf("%+v gives %+v", c, r)
		}
	}
}
