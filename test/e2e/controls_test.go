package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestTheControlsSample(t *testing.T) {
	t.Parallel()
	db := testserver.SQLite(t)
	s := start(t, embedded+fmt.Sprintf("DataSources: {ORDERS: {url: %q, setupScript: %q}}\nDeploy: [%q]\n%s",
		db.URL, sample("orders", "schema", "sqlite.sql"), sample("controls"), `Overrides: {"controls/stages#screen.fraud.wait": 1ms}`))
	put := func(queue, file string) { s.Run("", "put", queue, sample("controls", file), "--wait") }

	put("TABLES.IN", "tables.jsonl")
	same(t, "cleansed tables", strings.Count(s.Run("", "get", "TABLES.DONE"), "\n"), 20)
	contains(t, s.Run("", "workload", "controls/gates", "gate.limit=2"), "live change, over 5 from flow file", "default, from gate")
	same(t, "the gate's limit", s.Flow("controls/gates").Gate.Limit, 2)

	put("VISITS.IN", "visits.jsonl")
	same(t, "named visits", strings.Count(s.Run("", "get", "VISITS.NAMED"), `"name":`), 3)
	same(t, "instances for four readers", s.Flow("controls/runners").MaxInstances, 4)

	for range 2 {
		put("CUSTOMERS.IN", "customers.jsonl")
	}
	same(t, "latest name", db.Int(t, "SELECT count(*) FROM customers WHERE code = 'C7' AND name = 'Bakery and café'"), 1)
	batches := s.Flow("controls/batches")
	same(t, "messages in and records out", []int64{batches.Processed, batches.Records}, []int64{6, 2})

	for _, model := range []string{"", "manual", "dynamic"} {
		s.Run("", "workload", "controls/stages", "threadingModel="+model)
		put("PAYMENTS.IN", "payments.jsonl")
		same(t, "cleared payments", s.Run("", "get", "PAYMENTS.CLEARED"), `{"id": 1, "amount": 120}
{"id": 3, "amount": 4500}
{"id": 4, "amount": 15}
`)
		same(t, "stages under "+model, s.Flow("controls/stages").Stages, map[string]int{"": 6, "manual": 3, "dynamic": 8}[model])
	}
	contains(t, s.Run("", "status"), "RECORDS OUT", "AVAILABLE INSTANCES", "cleansing  controls/gates  2")
	contains(t, s.Log(), "threadingModel: automatic is manual, since instances can work side by side")
}

func TestAnArchiveOverridesPartOfAGate(t *testing.T) {
	t.Parallel()
	s := start(t, embedded, "app/relay.flow.yaml", "workload: {gate: {name: g, limit: 5}}"+relayFlow)
	s.Run("", "package", "app", "-o", "app.bar")
	s.Run("", "override", "app.bar", "app/relay#gate.limit=3", "app/relay#write.concurrentTasks=1")
	s.Run("", "deploy", "app.bar")
	f := s.Flow("app/relay")
	same(t, "the gate and the instances", fmt.Sprintln(f.Gate.Name, f.Gate.Limit, f.MaxInstances), "g 3 3\n")
}
