package nodes_test

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const (
	fromQueue = "nodes:\n- {name: read, type: queueInput, queue: IN}\n"
	saveBody  = fromQueue + "- {name: save, type: insert, dataSource: DB, table: t, columns: {id: body}}"
	booking   = `CREATE TABLE t (id int); CREATE TABLE one AS SELECT 1 AS k;
		CREATE FUNCTION book(i int) RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (i) RETURNING id';
		CREATE VIEW booked AS SELECT book(1)`
)

func awaitCause(t *testing.T, f *workload.Flow, want string) {
	t.Helper()
	testserver.Eventually(t, "the flow reports "+want, func() bool {
		status := f.Status()
		return strings.Contains(status.Cause+status.LastError, want)
	})
}

func wantCount(t *testing.T, db *testserver.Database, table string, want int64) {
	t.Helper()
	if got := db.Int(t, "SELECT count(*) FROM "+table); got != want {
		t.Errorf("%s has %d rows, want %d", table, got, want)
	}
}

func TestASelectThatCallsAFunctionIsAppliedOnce(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.Postgres(t)
	db.Exec(t, booking)
	proxy, url := db.Proxy(t)
	rig.AddSource("DB", url)
	run(t, rig, "{}", fromQueue+"- {name: book, type: sql, dataSource: DB, statement: 'SELECT book(:id) FROM one', params: {id: body}}")
	lost := proxy.LoseReply([]byte("COMMIT\x00"))
	rig.Put("IN", "1", "2", "3")
	<-lost
	testserver.Eventually(t, "the queue is empty", func() bool { return rig.Queue("IN").Depth == 0 })
	wantCount(t, db, "t", 3)
}

func TestAWriteThatIsTakenForAReadFails(t *testing.T) {
	t.Parallel()
	for _, node := range []string{
		"type: sql, statement: 'SELECT * FROM booked'",
		"type: sql, statement: 'SELECT book(1)', writes: false",
		"type: lookup, statement: 'SELECT book(k) FROM one', into: row",
	} {
		rig, db := flowtest.NewRig(t), testserver.Postgres(t)
		db.Exec(t, booking)
		rig.AddSource("DB", db.URL)
		f := run(t, rig, "{}", fromQueue+"- {name: book, dataSource: DB, "+node+"}")
		rig.Put("IN", "1")
		awaitCause(t, f, "writes: true")
		wantCount(t, db, "t", 0)
	}
	_, problems := flowtest.Build(t, fromQueue+"- {name: a, type: sql, dataSource: DB, statement: DELETE FROM t, writes: false}")
	if !strings.Contains(problems.Error(), "writes cannot be false") {
		t.Errorf("got %v", problems)
	}
}

func TestATableOutsideTransactionsNeedsAtLeastOnce(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.MariaDB(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER) ENGINE = MyISAM")
	rig.AddSource("DB", db.URL)
	refused := run(t, rig, "{}", saveBody)
	awaitCause(t, refused, "has the engine MyISAM")
	refused.Stop(t.Context())
	f := run(t, rig, "{delivery: atLeastOnce}", saveBody)
	rig.Put("IN", "1")
	testserver.Eventually(t, "the row is in", func() bool { return db.Int(t, "SELECT count(*) FROM t") == 1 })
	if risks := f.Status().Risks; len(risks) != 1 || !strings.Contains(risks[0], "innodb_flush_log_at_trx_commit") {
		t.Errorf("the risks are %q", risks)
	}
}

func TestALedgerOutsideTransactionsIsRefused(t *testing.T) {
	t.Parallel()
	for change, db := range map[string]*testserver.Database{"SET UNLOGGED": testserver.Postgres(t), "ENGINE = MyISAM": testserver.MariaDB(t)} {
		rig := flowtest.NewRig(t)
		db.Exec(t, "CREATE TABLE t (id INTEGER)")
		rig.AddSource("DB", db.URL)
		run(t, rig, "{}", saveBody).Stop(t.Context())
		db.Exec(t, "ALTER TABLE integrationserver_outputs "+change)
		awaitCause(t, run(t, rig, "{}", saveBody), "integrationserver_outputs")
	}
}

func TestEqualRowsUnderOneKeyAreEachAMessage(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"FROM", "TO"} {
		rig, from, to := flowtest.NewRig(t), testserver.SQLite(t), testserver.SQLite(t)
		dbs := map[string]*testserver.Database{"FROM": from, "TO": to}
		from.Exec(t, "CREATE TABLE src (id INTEGER PRIMARY KEY, sku TEXT)")
		dbs[target].Exec(t, "CREATE TABLE t (sku TEXT)")
		rig.AddSource("FROM", from.URL)
		rig.AddSource("TO", to.URL)
		run(t, rig, "{}", `nodes:
- {name: read, type: databaseInput, dataSource: FROM, tables: src, delete: true, pollInterval: 5ms}
- {name: save, type: insert, dataSource: `+target+`, table: t, columns: {sku: body.sku}}`+out)
		for range 3 {
			from.Exec(t, "INSERT INTO src (sku) VALUES ('tea')")
			testserver.Eventually(t, "the row goes", func() bool { return from.Int(t, "SELECT count(*) FROM src") == 0 })
		}
		wantCount(t, dbs[target], "t", 3)
		awaitMessages(t, rig, "OUT", 3)
	}
}
