package workload_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// Each database answers these values with a code that usually means a fault of the environment, or with none.
func TestAValueThatDrawsAnUnlistedErrorCostsOnlyItsMessage(t *testing.T) {
	t.Parallel()
	statement := func(text string) string {
		return "- {name: run, type: sql, dataSource: DB, params: {v: body}, statement: \"" + text + "\"}"
	}
	const insert = "- {name: run, type: insert, dataSource: DB, table: t, columns: {v: body}}"
	for name, c := range map[string]struct {
		database                func(testing.TB) *testserver.Database
		column, node, good, bad string
	}{
		"a tsvector":     {testserver.Postgres, "tsvector", insert, "tea", "'open"},
		"a tsquery":      {testserver.Postgres, "text", statement("INSERT INTO t VALUES (to_tsquery(:v)::text)"), "tea", "green tea"},
		"a table's name": {testserver.Postgres, "regclass", insert, "t", "nowhere"},
		"a long text":    {testserver.Postgres, "integer", insert, "1", strings.Repeat("x", 40_000)},
		"an ended session": {
			testserver.Postgres, "boolean",
			statement("INSERT INTO t VALUES (CASE WHEN :v = 'end' THEN pg_terminate_backend(pg_backend_pid()) END)"), "stay", "end",
		},
		"a deferred trigger": {
			testserver.Postgres, `text); CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM NEW.v::regclass; RETURN NEW; END';
				CREATE CONSTRAINT TRIGGER c AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION f(`, insert, "t", "nowhere",
		},
		"an emoji": {
			testserver.MariaDB, "varchar(20) charset utf8mb3",
			statement("INSERT INTO t SELECT max(v) FROM t WHERE v = :v"), "ann", "ann \U0001F600",
		},
		"malformed JSON": {testserver.MariaDB, "text", statement("INSERT INTO t VALUES (JSON_EXTRACT(:v, '$.a'))"), `{"a":1}`, "{oops"},
	} {
		for _, settings := range []string{"{}", "{order: queue}"} {
			t.Run(name+" "+settings, func(t *testing.T) {
				t.Parallel()
				rig, db := flowtest.NewRig(t), c.database(t)
				db.Exec(t, "CREATE TABLE t (v "+c.column+")")
				rig.AddSource("DB", db.URL)
				good, _ := json.Marshal(c.good)
				bad, _ := json.Marshal(c.bad)
				bodies := slices.Repeat([]string{string(good)}, 200)
				bodies[0], bodies[120] = string(bad), string(bad)
				rig.Put("IN", bodies...)
				start(t, rig, settings, input+c.node)
				awaitEmpty(t, rig, "IN")
				if rows, backedOut := db.Int(t, "SELECT count(*) FROM t"), rig.Queue("IN.BACKOUT").Depth; rows != 198 || backedOut != 2 {
					t.Errorf("%d rows, %d backed out", rows, backedOut)
				}
			})
		}
	}
}
