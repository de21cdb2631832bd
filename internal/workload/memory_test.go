package workload_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/custom"
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/pkg/node"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const (
	mib         = 1 << 20
	smallBudget = 16 * mib
	putOut      = "\n- {name: write, type: queueOutput, queue: OUT}"
	largeRows   = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < :n)
		SELECT zeroblob(100000) FROM n`
	splitItems = "\n- {name: split, type: split}"
)

func tightRig(t *testing.T) *flowtest.Rig {
	rig := flowtest.NewRig(t)
	rig.Memory = memory.New(smallBudget)
	return rig
}

func zeros(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }

// taking is a node that needs so many MiB.
func taking(size int) flow.Type {
	return flowtest.Func("take", nil, func(c *flow.Context, _ *message.Message) error { return c.Memory().Charge(size * mib) })
}

const take = "\n- {name: take, type: take}"

// awaitSettled waits for a flow to finish its queue, and to give all its memory back.
func awaitSettled(t *testing.T, rig *flowtest.Rig, f *workload.Flow, applied, backedOut int) {
	t.Helper()
	awaitEmpty(t, rig, "IN")
	if s := f.Status(); s.Processed != int64(applied) || s.BackedOut != int64(backedOut) {
		t.Errorf("%d applied and %d backed out, want %d and %d", s.Processed, s.BackedOut, applied, backedOut)
	}
	testserver.Eventually(t, "the memory is given back", func() bool {
		use := rig.Memory.Status()
		return use.Units+use.Inputs == 0
	})
}

func TestOnlyAMessageThatCannotFitIsBackedOut(t *testing.T) {
	t.Parallel()
	query := fmt.Sprintf("\n- {name: q, type: sql, dataSource: DB, statement: %q, params: {n: body}, into: r}", largeRows)
	for name, c := range map[string]struct{ nodes, fits, tooLarge string }{
		"outputs":       {splitItems + putOut, zeros(5000), zeros(20_000)},
		"headers":       {`- {name: h, type: transform, headers: {X: "repeat('x', 50000)"}}` + splitItems + putOut, zeros(100), zeros(400)},
		"a parsed body": {"- {name: v, type: transform, vars: {n: len(body)}}", zeros(200_000), zeros(1_000_000)},
		"a result":      {query, "100", "200"},
		"a value":       {`- {name: v, type: transform, vars: {v: "repeat('x', body)"}}`, "10000000", "20000000"},
		"variables that grow": {
			splitItems + `
- {name: v, type: transform, vars: {all: "[vars.all, repeat('x', 100000)]"}}`, zeros(100), zeros(200),
		},
		"one part named many times": {
			`- {name: v, type: transform, vars: {v: "repeat('x', 100000)"}, body: "map(body, vars.v)"}` + putOut, zeros(10), zeros(100_000),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := tightRig(t)
			rig.AddSource("DB", testserver.SQLite(t).URL)
			rig.Put("IN", c.fits, c.fits, c.tooLarge, c.fits, c.fits)
			f := start(t, rig, "{commitCount: 5, backoutThreshold: 1}", input+c.nodes)
			awaitSettled(t, rig, f, 4, 1)
			page, err := rig.Broker.Browse(t.Context(), "IN.BACKOUT", 0, everything)
			if err != nil || len(page) != 1 || !strings.Contains(page[0].Headers.Get("Backout-Error"), "maxMessageMemory of 16MiB") {
				t.Errorf("the backout copy does not name the limit: %v", err)
			}
		})
	}
}

func TestWhatIsGarbageOrWrittenDoesNotAddUp(t *testing.T) {
	t.Parallel()
	const large = `"repeat('x', 100000)"`
	for name, nodes := range map[string]string{
		"values":    "\n- {name: v, type: transform, body: " + large + "}",
		"variables": "\n- {name: v, type: transform, vars: {v: " + large + "}}",
		"results":   "\n- {name: q, type: sql, dataSource: DB, statement: SELECT zeroblob(100000), into: r}",
		"rows":      "\n- {name: save, type: insert, dataSource: DB, table: t, columns: {id: " + large + "}}",
		"outputs that a catch undoes": `
- {name: try, type: tryCatch, wires: {try: v, catch: caught}}
- {name: v, type: transform, body: ` + large + `}` + putOut + `
- {name: refuse, type: throw}
- {name: caught, type: filter, when: "false"}`,
	} {
		for _, settings := range []string{"{}", "{threadingModel: dedicated}"} {
			t.Run(name+settings, func(t *testing.T) {
				t.Parallel()
				rig, db := tightRig(t), testserver.SQLite(t)
				db.Exec(t, "CREATE TABLE t (id TEXT)")
				rig.AddSource("DB", db.URL)
				rig.Put("IN", zeros(200), zeros(1), zeros(1))
				awaitSettled(t, rig, start(t, rig, settings, input+splitItems+nodes), 3, 0)
			})
		}
	}
}

func TestAUnitWhoseMessagesDoNotFitTogetherIsCut(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "threadingModel: dedicated", "order: queue"} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			rig, db := tightRig(t), testserver.SQLite(t)
			db.Exec(t, "CREATE TABLE t (id INTEGER)")
			rig.AddSource("DB", db.URL)
			rig.Put("IN", numbers(200)...)
			watch := flowtest.Func("watch", nil, func(*flow.Context, *message.Message) error {
				if used := rig.Memory.Status().Used; used > smallBudget {
					t.Errorf("%d MiB are in use", used/mib)
				}
				return nil
			})
			f := start(t, rig, "{commitCount: 1024, backoutThreshold: 1, "+settings+"}", input+`
- {name: save, type: sql, dataSource: DB, statement: "INSERT INTO t VALUES (:n)", params: {n: body}}
- {name: grow, type: transform, body: "repeat('x', 100000)"}
- {name: watch, type: watch}`+putOut, watch)
			awaitSettled(t, rig, f, 200, 0)
			if rows, outputs := db.Int(t, "SELECT count(*) FROM t"), rig.Queue("OUT").Depth; rows != 200 || outputs != 200 {
				t.Errorf("%d rows and %d outputs", rows, outputs)
			}
		})
	}
}

func TestWorkWaitsForRoomAndSaysSo(t *testing.T) {
	t.Parallel()
	rig, b := tightRig(t), newBarrier()
	defer b.open()
	rig.Put("IN", numbers(8)...)
	f := start(t, rig, "{additionalInstances: 3, startInstancesWhenFlowStarts: true, commitCount: 1}", input+take+hold, taking(15), b.node())
	testserver.Eventually(t, "three wait", func() bool { return f.Status().WaitingForMemory == 3 })
	if text := f.Status().Diagnosis.Text; !strings.Contains(text, "3 of 4 instances wait for memory") || b.inside.Load() != 1 {
		t.Errorf("%d have room: %s", b.inside.Load(), text)
	}

	rig.Put("OTHER", numbers(100)...)
	start(t, rig, "{}", strings.Replace(input, "IN", "OTHER", 1)+take, taking(2))
	awaitEmpty(t, rig, "OTHER")
	b.open()
	awaitSettled(t, rig, f, 8, 0)
}

// The first message has the memory and wants the only connection. The second has the connection and wants the memory.
func TestAUnitThatWaitsGivesUpItsConnection(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"", "processingTimeoutSec: 3s, processingTimeoutAction: cancel"} {
		rig, db := tightRig(t), testserver.SQLite(t)
		rig.AddSource("DB", db.URL, func(c *database.Config) { c.Pool.MaxSize = 1 })
		hasMemory, hasConnection := newBarrier(), newBarrier()
		crossed := flowtest.Func("take", func(s *flow.Setup) { s.UseDataSource("DB", false) }, func(c *flow.Context, m *message.Message) error {
			connect := func() error { return c.Database("DB", func(*database.Session) error { return nil }) }
			charge := func() error { return c.Memory().Charge(15 * mib) }
			first, second, mine, theirs := charge, connect, hasMemory, hasConnection
			if data, _ := m.Bytes(); string(data) == "1" {
				first, second, mine, theirs = connect, charge, hasConnection, hasMemory
			}
			if err := first(); err != nil {
				return err
			}
			mine.open()
			<-theirs.opened
			return second()
		})
		rig.Put("IN", "0", "1")
		all := "{additionalInstances: 1, startInstancesWhenFlowStarts: true, commitCount: 1, backoutThreshold: 1, " + settings + "}"
		awaitSettled(t, rig, start(t, rig, all, input+take, crossed), 2, 0)
	}
}

func TestReadAheadAndCachesKeepToTheirParts(t *testing.T) {
	t.Parallel()
	rig, b, db := tightRig(t), newBarrier(), testserver.SQLite(t)
	defer b.open()
	db.Exec(t, "CREATE TABLE t AS SELECT zeroblob(20000) AS text")
	rig.AddSource("DB", db.URL)
	const flows, messages = 10, 100
	var bodies []string
	for n := range messages {
		bodies = append(bodies, fmt.Sprintf("%-20000d", n))
	}
	for i := range flows {
		rig.Put(fmt.Sprint("IN", i), bodies...)
		start(t, rig, "{commitCount: 50}", strings.Replace(input, "IN", fmt.Sprint("IN", i), 1)+hold+`
- {name: find, type: lookup, dataSource: DB, statement: "SELECT text FROM t WHERE :n >= 0", params: {n: body}, into: r}`, b.node())
	}
	testserver.Eventually(t, "all have begun", func() bool { return b.inside.Load() == flows })
	var most memory.BudgetStatus
	for i := range flows {
		testserver.Eventually(t, "the queue is empty", func() bool {
			use := rig.Memory.Status()
			most.Inputs, most.Caches = max(most.Inputs, use.Inputs), max(most.Caches, use.Caches)
			b.open()
			return rig.Queue(fmt.Sprint("IN", i)).Depth == 0
		})
	}
	if most.Inputs == 0 || most.Inputs > smallBudget/3 || most.Caches == 0 || most.Caches > smallBudget/8 {
		t.Errorf("at most %+v", most)
	}
}

func TestAResponseCountsAsItIsParsed(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Query().Get("n"))
		fmt.Fprint(w, zeros(n))
	}))
	defer service.Close()
	rig := tightRig(t)
	rig.Put("IN", "200000", "1000000", "200000")
	call := fmt.Sprintf("- {name: call, type: httpRequest, url: %q, query: {n: body}, into: r}", service.URL)
	awaitSettled(t, rig, start(t, rig, "{backoutThreshold: 1}", input+call), 2, 1)
}

// querier is a program's own node. It reads as many large rows as its message says, three times over.
type querier struct{}

func (*querier) Prepare(s node.Setup) { s.UseDataSource("DB", false) }
func (q *querier) NewNode() node.Node { return q }

func (*querier) Process(c node.Context, m *message.Message) error {
	n, err := m.Body()
	for i := 0; i < 3 && err == nil; i++ {
		_, err = c.Query("DB", largeRows, map[string]any{"n": n}, 1000)
	}
	return err
}

func TestAProgramsNodeIsChargedForItsLatestResult(t *testing.T) {
	t.Parallel()
	rig := tightRig(t)
	rig.AddSource("DB", testserver.SQLite(t).URL)
	rig.Put("IN", "100", "200", "100")
	own := custom.Type(node.Type{Name: "take", Properties: func() node.Properties { return &querier{} }})
	awaitSettled(t, rig, start(t, rig, "{backoutThreshold: 1}", input+take, own), 2, 1)
}
