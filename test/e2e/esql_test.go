package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func esqlApp(name string) string {
	return filepath.Join(testserver.Root(), "test", "e2e", "testdata", "esql", name)
}

func startESQL(t *testing.T, app, config string) *harness.Server {
	t.Helper()
	return start(t, embedded+config+fmt.Sprintf("\nDeploy: [%q]", esqlApp(app)))
}

func startSQL(t *testing.T, db *testserver.Database, url string) *harness.Server {
	t.Helper()
	schema := `CREATE TABLE parts (id INTEGER PRIMARY KEY, name VARCHAR(80), qty INTEGER);
		CREATE TABLE bins (part INTEGER, place VARCHAR(20));
		CREATE TABLE "order" ("desc" TEXT, "user" TEXT, "Odd ?%s'name" TEXT);
		CREATE TABLE kept (n INTEGER PRIMARY KEY);
		INSERT INTO kept VALUES (0);`
	switch db.Product {
	case "postgres":
		schema += "CREATE PROCEDURE doubled(given integer, OUT result integer) LANGUAGE sql AS 'SELECT given * 2'"
	case "mysql":
		schema = strings.ReplaceAll(schema, `"`, "`") + "CREATE PROCEDURE doubled(given integer, OUT result integer) SET result = given * 2"
	}
	db.Exec(t, schema)
	return startESQL(t, "sql", dataSource(url, "")+fmt.Sprintf("Overrides: {sql/statements#hasProcedures: %t}", db.Server != nil))
}

func kept(t *testing.T, db *testserver.Database) (numbers []int) {
	t.Helper()
	ok(t, db.Admin.Select(&numbers, "SELECT n FROM kept WHERE n > 0 ORDER BY n"))
	return numbers
}

func waitForState(t *testing.T, s *harness.Server, flow, state string) {
	t.Helper()
	testserver.Eventually(t, flow+" is "+state, func() bool { return string(s.Flow(flow).State) == state })
}

func TestESQLWorksOnEachDatabase(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		t.Parallel()
		s := startSQL(t, db, db.URL)
		s.Run("{}", "put", "STATEMENTS", "--wait")
		same(t, "statements", s.Try("", "browse", "STATEMENTS.BACKOUT").Stderr+s.Run("", "get", "RESULT"), "passed\n")

		var work strings.Builder
		for i, action := range []string{"none", "throw", "handle", "clash", "propagate", "lenient", "none"} {
			fmt.Fprintf(&work, "{\"n\":%d,\"action\":%q}\n", i+1, action)
		}
		contains(t, s.Run(work.String(), "put", "WORK", "--wait"), "2 backed out")
		same(t, "rows", kept(t, db), []int{1, 3, 5, 6, 7, 103, 105, 106, 203, 205, 206})
		reasons := s.Try("", "browse", "WORK.BACKOUT").Stderr
		contains(t, reasons, "work.esql:10:7: message 2951: no good", "work.esql:12:7: ")
		same(t, "places in "+reasons, strings.Count(reasons, ".esql:"), 2)
		same(t, "a writer's delivery", string(s.Flow("sql/work").Delivery), "exactlyOnce")
		same(t, "a reader's delivery", string(s.Flow("sql/reader").Delivery), "atLeastOnce")

		s.Run(`{"n":8,"action":"late"}`, "put", "WORK")
		waitForState(t, s, "sql/work", "paused")
		contains(t, s.Run("", "status"), "work.esql:32:9: ")
		db.Exec(t, "CREATE TABLE late (n INTEGER)")
		testserver.Eventually(t, "the row is stored", func() bool { return db.Int(t, "SELECT count(*) FROM late") == 1 })
	})
}

func TestESQLHandlersDoNotSeeAnOutage(t *testing.T) {
	t.Parallel()
	db := testserver.OwnPostgres(t)
	s := startSQL(t, db, db.URL)
	db.Server.Kill(t)
	s.Run(`{"n":1,"action":"handle"}`, "put", "WORK")
	waitForState(t, s, "sql/work", "paused")
	db.Server.Start(t)
	s.Run(`{"n":2}`, "put", "WORK", "--wait")
	same(t, "rows", kept(t, db), []int{1, 2, 101, 201})
}

func TestEndlessESQLCostsOnlyItsMessage(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"none", "cancel", "restart"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			s := startESQL(t, "limits", "Workload: {limits/endless: {commitCount: 10, processingTimeoutSec: 200ms, processingTimeoutAction: "+action+"}}")
			contains(t, s.Run(`[["a"],["loop"],["b"],["propagate"],["c"],["recurse"],["sleep"],["d"]]`, "put", "ENDLESS", "--format", "json", "--wait"), "4 backed out")
			out := strings.Fields(s.Run("", "get", "OUT"))
			slices.Sort(out)
			same(t, "neighbours", out, []string{`["a"]`, `["b"]`, `["c"]`, `["d"]`})
			reasons := s.Try("", "browse", "ENDLESS.BACKOUT").Stderr
			same(t, "places in "+reasons, strings.Count(reasons, "limits.esql:"), 4)
		})
	}
}

func TestStoppingInterruptsESQL(t *testing.T) {
	t.Parallel()
	s := startESQL(t, "limits", "shutdownGrace: 200ms")
	looping := func(times int) {
		testserver.Eventually(t, "it loops", func() bool { return strings.Count(s.Log(), "looping") == times })
	}
	s.Run(`["loop"]`, "put", "ENDLESS", "--whole")
	looping(1)
	s.Run("", "stop", "limits/endless")
	s.Run("", "start", "limits/endless")
	looping(2)
	ok(t, s.Process().Signal(syscall.SIGTERM))
	s.Wait()
	if strings.Contains(s.Log(), "stopped after") {
		t.Error("the loop ran to its limit")
	}
}

func TestSharedVariablesLastUntilTheFlowStops(t *testing.T) {
	t.Parallel()
	s := startESQL(t, "limits", "")
	s.Run(numbers(0, 60), "put", "COUNTER", "--wait")
	counts := strings.Fields(s.Run("", "get", "COUNTS"))
	slices.Sort(counts)
	same(t, "different counts", len(slices.Compact(counts)), 60)

	// This one is still at work when the stop begins.
	s.Run(`{"pause":400}`, "put", "COUNTER")
	s.Run("", "stop", "limits/counter")
	same(t, "the last count", s.Run("", "get", "COUNTS"), numbers(61, 1))
	s.Run("", "start", "limits/counter")
	s.Run("{}", "put", "COUNTER", "--wait")
	same(t, "the count after a start", s.Run("", "get", "COUNTS"), numbers(1, 1))
}

func TestComputeNodeInFlows(t *testing.T) {
	t.Parallel()
	if result := harness.NewServer(t, embedded).Try("", "test", esqlApp("node")); result.Status != 0 {
		t.Error(result.Stdout, result.Stderr)
	}
}

func TestESQLIsPackagedOverriddenAndWatched(t *testing.T) {
	t.Parallel()
	module := func(version int) string {
		return fmt.Sprintf(`DECLARE a, b, c, d EXTERNAL CHARACTER 'default';
			CREATE COMPUTE MODULE M CREATE FUNCTION Main() RETURNS BOOLEAN BEGIN
				SET OutputRoot.XMLNSC.v = '%d ' || a || ' ' || b || ' ' || c || ' ' || d;
				RETURN TRUE;
			END; END MODULE;`, version)
	}
	a := watching(t, "Deploy: [app]\nOverrides: {app/f#d: server}", "app/m.esql", module(1),
		"app/META-INF/broker.xml", `<Broker><CompiledMessageFlow name="f">
			<ConfigurableProperty uri="f#c" override="archive"/><ConfigurableProperty uri="f#d" override="archive"/>
		</CompiledMessageFlow></Broker>`,
		"app/f.flow.yaml", `properties: {b: flow, c: flow, d: flow}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: run, type: compute, module: M}
  - {name: write, type: queueOutput, queue: OUT}`)
	answer := func() string {
		a.Run("{}", "put", "IN", "--wait")
		return a.Run("", "get", "OUT")
	}
	const first = "<v>1 default flow archive server</v>\n"
	same(t, "from the folder", answer(), first)
	a.Run("", "package", "app", "-o", "app.bar")
	a.Write("app/m.esql", module(2))
	testserver.Eventually(t, "the change runs", func() bool { return strings.HasPrefix(answer(), "<v>2 ") })
	a.Run("", "deploy", "app.bar")
	same(t, "from the archive", answer(), first)
}

func TestAnInvoiceIsBookedOnce(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		t.Parallel()
		s := startSample(t, db, "invoices", "INVOICES")
		for range 2 {
			contains(t, s.Run("", "put", "INVOICES.IN", sample("invoices", "invoice.xml"), "--whole", "--wait"), "0 backed out")
		}
		contains(t, s.Run("", "get", "INVOICES.BOOKED"), `"due":"2026-03-16"`, `"needsApproval":false`)
		contains(t, s.Run("", "get", "INVOICES.REPEATED"), `reference="2026-041"`)
		same(t, "suppliers owed the total", db.Int(t, "SELECT count(*) FROM suppliers WHERE owed = 75.5"), 1)
	})
}
