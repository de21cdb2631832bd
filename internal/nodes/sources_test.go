package nodes_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestTablesAreReadToTheirEnd(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		rig := flowtest.NewRig(t)
		rig.AddSource("DB", db.URL)
		db.Exec(t, `CREATE TABLE a (id INTEGER PRIMARY KEY, done TIMESTAMP NULL); CREATE TABLE b (id INTEGER PRIMARY KEY, done TIMESTAMP NULL);
			CREATE TABLE c (code VARCHAR(9) PRIMARY KEY, id INTEGER); CREATE TABLE seen (origin VARCHAR(9), id INTEGER CHECK (id <> 13));
			INSERT INTO a (id) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600) SELECT i FROM n;
			INSERT INTO b (id) VALUES (1); INSERT INTO c VALUES ('x', 1), ('y', 2)`)
		f := run(t, rig, "{additionalInstances: 1}", `nodes:
- {name: marks, type: databaseInput, dataSource: DB, tables: [a, b], doneColumn: done, pollInterval: 5ms, stopWhenDone: true, wires: {out: save}}
- {name: deletes, type: databaseInput, dataSource: DB, tables: c, key: code, delete: true, pollInterval: 5ms, stopWhenDone: true}
- {name: save, type: insert, dataSource: DB, table: seen, columns: {origin: headers.Table, id: body.id}}`)
		testserver.Eventually(t, "the inputs end", f.Done)
		left := db.Int(t, "SELECT count(*) FROM a WHERE done IS NULL") + db.Int(t, "SELECT count(*) FROM c")
		if seen, fromA := db.Int(t, "SELECT count(*) FROM seen"), db.Int(t, "SELECT count(DISTINCT id) FROM seen WHERE origin = 'a'"); seen != 602 || fromA != 599 || left != 0 {
			t.Errorf("%d seen, %d of them from a, and %d left", seen, fromA, left)
		}
		expect(t, bodiesOf(awaitMessages(t, rig, "app.test.BACKOUT", 1)), `{"id":13,"done":null}`)
	})
}

func TestARowThatCommitsLateIsNotMissed(t *testing.T) {
	t.Parallel()
	for _, open := range []func(testing.TB) *testserver.Database{testserver.Postgres, testserver.MariaDB} {
		rig, db := flowtest.NewRig(t), open(t)
		rig.AddSource("DB", db.URL)
		db.Exec(t, "CREATE TABLE events (id INTEGER PRIMARY KEY, done TIMESTAMP NULL)")
		run(t, rig, "{}", "nodes:\n- {name: read, type: databaseInput, dataSource: DB, tables: events, doneColumn: done, pollInterval: 5ms}\n- {name: id, type: transform, body: body.id}"+out)
		late, err := db.Admin.Begin()
		must(t, err)
		_, err = late.Exec("INSERT INTO events (id) VALUES (1)")
		must(t, err)
		db.Exec(t, "INSERT INTO events (id) VALUES (2)")
		awaitMessages(t, rig, "OUT", 1)
		must(t, late.Commit())
		expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 2)), "2", "1")
	}
}

func TestRowsThatCannotBeMessages(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	rig.AddSource("DB", db.URL)
	db.Exec(t, "CREATE TABLE events (id INTEGER, text TEXT); INSERT INTO events VALUES (1, hex(zeroblob(3000000))), (2, '')")
	const read = "nodes:\n- {name: read, type: databaseInput, dataSource: DB, tables: events, delete: true, stopWhenDone: true, pollInterval: 5ms, key: %s}"
	testserver.Eventually(t, "the input ends", run(t, rig, "{}", fmt.Sprintf(read, "id")+out).Done)
	if left := db.Int(t, "SELECT sum(id) FROM events"); left != 1 {
		t.Errorf("the ids that are left add up to %d", left)
	}
	notice := bodiesOf(awaitMessages(t, rig, "app.test.BACKOUT", 1))[0]
	if !strings.Contains(notice, "the row with id 1 takes 6000018 bytes") {
		t.Errorf("the backout queue has %q", notice)
	}
	f := run(t, rig, "{}", fmt.Sprintf(read, "rowid")+out)
	testserver.Eventually(t, "a hidden key is refused", func() bool { return strings.Contains(f.Status().Cause, "gives no column rowid") })
}

func TestKeysExpireInShortRunsAndIdleFlows(t *testing.T) {
	t.Parallel()
	for _, ends := range []bool{true, false} {
		rig, db := flowtest.NewRig(t), testserver.SQLite(t)
		rig.AddSource("DB", db.URL)
		db.Exec(t, "CREATE TABLE events (id INTEGER); CREATE TABLE seen (id INTEGER); INSERT INTO events VALUES (1)")
		f := run(t, rig, "{idRetention: 1s}", fmt.Sprintf(`nodes:
- {name: read, type: databaseInput, dataSource: DB, tables: events, delete: true, stopWhenDone: %t, pollInterval: 1100ms}
- {name: save, type: insert, dataSource: DB, table: seen, columns: {id: body.id}}`, ends))
		testserver.Eventually(t, "the key goes", func() bool {
			return f.Status().Processed == 1 && db.Int(t, "SELECT count(*) FROM integrationserver_keys") == 0
		})
	}
}

func TestATimerMakesMessagesOnTheMultiplesOfItsInterval(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	run(t, rig, "{}", "nodes:\n- {name: tick, type: timer, interval: 20ms}\n- {name: time, type: transform, body: body.time}"+out)
	var last time.Time
	for _, body := range bodiesOf(awaitMessages(t, rig, "OUT", 3)) {
		at, err := time.Parse(time.RFC3339Nano, strings.Trim(body, `"`))
		if err != nil || !at.After(last) || at.Nanosecond()%20e6 != 0 || at.After(time.Now()) {
			t.Errorf("%s follows %v: %v", body, last, err)
		}
		last = at
	}
}

func TestMistakesInInputsAndCalls(t *testing.T) {
	t.Parallel()
	for node, want := range map[string]string{
		"type: timer":                                                                              "give interval or cron",
		"type: timer, cron: '61 * * * *'":                                                          "node a: ",
		"type: timer, cron: '0 0 30 2 *'":                                                          "no date fits",
		"type: timer, cron: '0 6 * * MON-FRI'":                                                     "",
		"type: timer, cron: '@daily', timeZone: Europe/Amsterdam":                                  "",
		"type: timer, cron: '0 6 * * *', timeZone: Mars/Olympus":                                   "unknown time zone",
		"type: httpInput, path: orders":                                                            "must look like /orders",
		"type: httpInput, path: '/a/{x}/{x}'":                                                      "must look like /orders",
		"type: fileInput, directory: in, archive: in/":                                             "must be other folders",
		"type: fileInput, directory: in, pattern: 'sub/*'":                                         "in the folder itself",
		"type: databaseInput, dataSource: DB, tables: t":                                           "give doneColumn",
		"type: databaseInput, dataSource: DB, tables: 't; DROP TABLE t', delete: true":             "must be a plain name",
		"type: httpRequest, url: 'http://{host}/a', params: {host: body}":                          "in its path only",
		"type: httpRequest, url: 'http://h/{a}'":                                                   "no value for {a}",
		"type: httpRequest, url: 'http://h/My Files/{a}', params: {a: body}":                       `write " " in the URL as %20`,
		"type: httpRequest, url: 'http://h/', headers: {host: body}":                               "the server's to set",
		"type: fileInput, directory: in, stopWhenDone: true}, {name: b, type: timer, interval: 1s": "all or none",
		"type: httpReply, headers: {'a b': 1}":                                                     "cannot be the name of a header",
	} {
		_, problems := flowtest.Build(t, "nodes: [{name: a, "+node+"}]")
		if got := problems.Error(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q", node, got)
		}
	}
}

func TestAFlowThatUpdatesItsPolledTableMustFinishTheRow(t *testing.T) {
	t.Parallel()
	const refusal = "the flow updates jobs, and a row that changes is read again: set done in that statement too"
	for node, refused := range map[string]bool{
		`type: sql, statement: "UPDATE jobs SET tries = 1 WHERE done IS NULL"`:           true,
		`type: sql, statement: "update app.JOBS set note = 'done = 1'"`:                  true,
		`type: insert, table: jobs, columns: {id: 1, n: 2}, onConflict: update, key: id`: true,
		`type: sql, statement: "UPDATE jobs SET tries = 1, done = now()"`:                false,
		`type: sql, statement: "UPDATE others SET tries = 1"`:                            false,
		`type: insert, table: jobs, columns: {id: 1}`:                                    false,
	} {
		_, problems := flowtest.Build(t, `nodes:
- {name: read, type: databaseInput, dataSource: DB, tables: jobs, doneColumn: done}
- {name: write, dataSource: DB, `+node+"}")
		if got := fmt.Sprint(problems); strings.Contains(got, refusal) != refused || !refused && len(problems) > 0 {
			t.Errorf("%s: %s", node, got)
		}
	}
}
