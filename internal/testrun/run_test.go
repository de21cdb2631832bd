package testrun

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestQueues(t *testing.T) {
	check(t, relay, `
cases:
  - name: right
    input: [{body: {n: 1.50}, headers: {A: 7, B: [x, y]}}, {body: {skip: true}}, {text: "{"}]
    expect:
      queues: {OUT: [{text: '{"n":1.50}', broker: default, headers: {A: 7, B: [x, y], C: null}}]}
      backouts: [{node: wanted, queue: IN.BACKOUT, text: "{"}]
  - name: wrong
    input: [{body: {n: 1, m: 2}, headers: {A: a}}]
    expect:
      queues:
        OUT:
          - body: {n: 2, k: 3}
            headers: {A: b}
  - name: unexpected
    input: [{body: {n: 1}}, {text: "{"}]
    expect: {backouts: []}
  - name: missing
    input: [{body: {skip: true}}]
    expect: {queues: {OUT: [{}]}, backouts: [{error: oops}]}
  - name: order
    input: [{body: {n: 1}}, {body: {n: 2}}]
    expect: {queues: {OUT: [{body: {n: 2}}, {body: {n: 1}}]}}
  - name: other error
    input: [{text: "{"}]
    expect: {backouts: [{node: write, error: oops}]}
`, map[string][]string{
		"wrong": {
			"f.test.yaml:13:23: queue OUT, message 1: body.n differs\n  - 2\n  + 1", "body.k is missing\n  - 3", "body.m is not expected\n  + 2",
			"f.test.yaml:14:26: queue OUT, message 1: headers.A differs",
		},
		"unexpected":  {"backout 1 is not expected", "+ node wanted: ", "queue OUT, message 1 is not expected (expected 0, got 1)\n  + {\"n\":1}"},
		"missing":     {"queue OUT, message 1 is missing", "backout 1 is missing"},
		"order":       {"queue OUT, message 1 is out of order"},
		"other error": {"backout 1: node differs", "backout 1: error differs"},
	})
}

func TestRows(t *testing.T) {
	check(t, store, `
cases:
  - name: right
    setup: &table [{sql: "CREATE TABLE t (n NUMERIC, at TIMESTAMP DEFAULT '2026-03-02 08:00:00')"}, {table: t, rows: [{n: 9}]}]
    input: [{body: {n: 0.1}}]
    expect:
      tables: {DB/t: [{n: 0.10, at: "2026-03-02T09:00:00+01:00"}, {n: 9}]}
      queries: [{sql: SELECT n FROM t ORDER BY n, rows: [{n: 0.1}, {n: 9}]}]
  - name: wrong, and alone in its database
    setup: *table
    input: [{body: {n: 2}}]
    expect:
      tables: {t: [{n: 9, m: null}, {n: 2}, {n: 0.1}], u: []}
      queries: [{sql: SELECT n FROM t ORDER BY n, rows: [{n: 9}, {n: 2}]}]
  - name: no table
    timeout: 1h
    input: [{body: {n: 2}}]
    expect: {backouts: []}
  - name: bad setup
    setup: [{sql: "SELECT 1;\nCREATE TABEL t (n)"}]
    input: [{body: {n: 2}}]
    expect: {backouts: []}
`, map[string][]string{
		"wrong, and alone in its database": {"table t, row 1: m is missing", "table t, row 3 is missing (expected 3, got 2)", "no such table: u", "the query, row 1 is out of order"},
		"no table":                         {"flow app/f is paused", "no such table: t", "setup"},
		"bad setup":                        {"f.test.yaml:20:13", "line 2", "TABEL"},
	})
}

func TestHTTP(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a real call was made") }))
	t.Cleanup(service.Close)
	check(t, fmt.Sprintf(`
nodes:
  - {name: post, type: httpInput, path: "/shops/{shop}"}
  - {name: ask, type: httpRequest, method: POST, url: "%s/prices?key=secret", query: {shop: "headers['Http-Param-shop']"}, headers: {X-Kind: "'test'"}}
  - {name: reply, type: httpReply, status: 201}
`, service.URL), fmt.Sprintf(`
cases:
  - name: right
    http:
      - {url: /prices, query: {shop: other}, status: 404}
      - {url: /prices, status: 503, times: 1}
      - {url: "%s/prices", method: post, body: {price: 2.5}}
    input: [{path: /shops/a, body: {sku: X}}, {path: /shops/other}]
    expect:
      replies: [{status: 201, body: {price: 2.50}, headers: {content-type: application/json}}, {status: 422, bodyHas: {detail: {$contains: "404"}}}]
      calls: [{}, {method: POST, url: /prices, query: {shop: a}, headers: {x-kind: test}, body: {sku: X}}, {}]
  - name: no stand-in
    input: &input [{path: /shops/a, body: {sku: X}}]
    expect: {replies: [{}]}
  - name: wrong
    http: [{url: /prices, status: 400}, {url: /other}]
    input: *input
    expect: {replies: [{}], calls: []}
  - name: unmentioned reply
    http: [{url: /prices}]
    input: *input
    expect: {calls: [{}]}
  - name: never served
    http: [{url: /prices, status: 503}]
    input: *input
    expect: {replies: [{}]}
`, service.URL), map[string][]string{
		"no stand-in":       {"no stand-in under http answers this call\n  + POST " + service.URL + `/prices?key=...&shop=... {"sku":"X"}`},
		"wrong":             {"reply 1: status differs\n  - 2xx\n  + 422", "HTTP call 1 is not expected", "no call was answered by this stand-in"},
		"unmentioned reply": {"reply 1 is not expected", "+ 201"},
		"never served":      {"reply 1: status differs\n  - 2xx\n  + 503"},
	})
}

func TestACaseThatNeverEndsSaysHowFarItGot(t *testing.T) {
	check(t, `
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: ask, type: httpRequest, url: "http://127.0.0.1/prices"}
`, `
cases:
  - name: never done
    timeout: 500ms
    http: [{url: /prices, status: 503}]
    input: [{body: 1}]
    expect: {backouts: []}
`, map[string][]string{"never done": {"within the timeout of 500ms", "flow app/f has processed 0"}})
}

func TestFilesStayInTheTestsFolder(t *testing.T) {
	outside := t.TempDir()
	waiting := filepath.Join(outside, "real.csv")
	if err := os.WriteFile(waiting, []byte("n\n9\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	check(t, fmt.Sprintf(`
nodes:
  - {name: read, type: fileInput, directory: %[1]q, pattern: "*.csv", quietFor: 1h, pollInterval: 1h}
  - {name: write, type: fileOutput, directory: %[2]q, fileName: "body.n + '.json'"}
`, outside, "../../../../../../../.."+outside+"/out"), fmt.Sprintf(`
cases:
  - name: right
    input: [{file: data/a.csv}, {name: b.csv, text: "n,m\n3,z\n\"4"}]
    expect:
      files: {%[1]s/out/1.json: {body: {n: "1", m: x}}, %[1]s/out/2.json: {}, %[1]s/out/3.json: {}}
      quarantined: {b.csv: b.csv}
  - name: wrong
    input: [{file: data/a.csv}, {name: a.txt, text: x}, {name: b.csv, text: "n,m\n\"4"}]
    expect: {files: {%[1]s/out/1.json: {text: x}, other: {}}}
`, outside), map[string][]string{
		"wrong": {"did not take a.txt", "1.json: text differs", "2.json is not expected", "file other is missing", "quarantined file b.csv is not expected"},
	}, "data/a.csv", "n,m\n1,x\n2,y\n")
	if entries, err := os.ReadDir(outside); err != nil || len(entries) != 1 || entries[0].Name() != "real.csv" {
		t.Errorf("the real folder has %v, %v", entries, err)
	}
}

func TestTablesAndTimersFeedEachOther(t *testing.T) {
	check(t, `
workload: {startMode: manual, wlmPolicy: fast, commitCount: 10, commitInterval: 1h}
nodes:
  - {name: poll, type: databaseInput, dataSource: DB, tables: [a, b], delete: true, pollInterval: 1h, stopWhenDone: true}
  - {name: write, type: queueOutput, queue: OUT, broker: kafka}
`, `
with: [clock]
setup: [{sql: "CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, v TEXT); CREATE TABLE b (id INTEGER PRIMARY KEY, v TEXT)"}]
cases:
  - name: right
    setup: [{table: a, rows: [{v: early}]}]
    input: [{table: b, body: {id: 7, v: given}}, {node: "clock#tick", time: "2026-03-02T07:30:00+01:00"}]
    expect:
      queues: {OUT: [{bodyHas: {v: early}}, {body: {id: 7, v: given}, headers: {Table: b}}, {bodyHas: {v: "2026-03-02T06:30:00Z"}, broker: kafka}]}
      tables: {a: [], b: []}
  - name: which table
    input: [{body: {v: x}}]
    expect: {queues: {OUT: []}}
`, map[string][]string{"which table": {"set table to one that the node polls: a, b"}}, "clock.flow.yaml", `
nodes:
  - {name: tick, type: timer, interval: 1ms}
  - {name: save, type: insert, dataSource: DB, table: a, columns: {v: body.time}}
`)
}

const asks = `
nodes:
  - {name: read, type: queueInput, queue: IN, stream: THEIRS, consumer: theirs}
  - {name: address, type: transform, headers: {Reply-To: "'REPLY'", Correlation-Id: body.id}}
  - {name: ask, type: queueOutput, queue: REQUEST, immediate: true}
  - {name: await, type: queueGet, queue: REPLY}
  - {name: done, type: queueOutput, queue: OUT}
`

func TestRequestAndAResponder(t *testing.T) {
	check(t, asks, `
cases:
  - name: right
    responders: [{queue: REQUEST, body: {price: 2}}]
    input: [{body: {id: q1}}]
    expect: {queues: {REQUEST: [{body: {id: q1}}], OUT: [{body: {price: 2}}]}}
  - name: no reply
    overrides: {await.timeout: 1ms}
    input: [{body: {id: q1}}]
    expect: {queues: {REQUEST: [{}]}, backouts: [{node: await, error: no reply}]}
`, nil)
}

func TestRequestAndAFlowThatAnswers(t *testing.T) {
	check(t, asks, `
with: answer
cases:
  - name: right
    overrides: {"answer#price.body.price": 3}
    input: [{body: {id: q1}}]
    expect: {queues: {OUT: [{body: {price: 3}}]}}
`, nil, "answer.flow.yaml", `
nodes:
  - {name: read, type: queueInput, queue: REQUEST}
  - {name: price, type: transform, body: {price: 2}}
  - {name: reply, type: queueReply}
`)
}

func TestXML(t *testing.T) {
	check(t, relay, `
overrides: {read.format: xml}
cases:
  - name: right
    input: [{body: {order: {id: 1}}}, {text: "<order><id>2</id></order>"}]
    expect: {queues: {OUT: [{body: {order: {id: "1"}}}, {body: {order: {id: "2"}}}]}}
`, nil)
}

func TestSQLStaysInTheTestsFolder(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.db")
	check(t, "nodes: [{name: read, type: queueInput, queue: IN}, {name: ask, type: sql, dataSource: DB, statement: SELECT 1}]", fmt.Sprintf(`
cases:
  - {name: attach, setup: [{sql: "ATTACH '%[1]s' AS o; CREATE TABLE o.t (x)"}], input: [{body: 1}], expect: {backouts: []}}
  - {name: vacuum, setup: [{sql: "VACUUM INTO '%[1]s'"}], input: [{body: 1}], expect: {backouts: []}}
`, outside), map[string][]string{"attach": {"attached databases"}, "vacuum": {}})
	if _, err := os.Stat(outside); err == nil {
		t.Error("a file was made outside")
	}
}

func TestAStandInSeesWhatAServiceWould(t *testing.T) {
	check(t, "nodes: [{name: read, type: queueInput, queue: IN}, {name: call, type: httpRequest, url: 'http://u:p@svc.invalid/p'}]", `
http: [{url: /p, body: {}}]
cases: [{name: a, input: [{body: 1}], expect: {calls: [{headers: {Authorization: "Basic dTpw"}}]}}]
`, nil)
}

func TestAnAbsentHeaderIsAbsentInEverySpelling(t *testing.T) {
	check(t, relay, "cases: [{name: a, input: [{body: 1, headers: {X-Secret: s}}], expect: {queues: {OUT: [{headers: {x-secret: null}}]}}}]",
		map[string][]string{"a": {"x-secret"}})
}
