package workload_test

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// The data source that is written first has the later name, so the order of commits is not that of names.
const twoWriters = input + `- {name: count, type: sql, dataSource: SHOP, statement: "SELECT count(*) AS n FROM orders", result: row, into: before}
- {name: order, type: insert, dataSource: SHOP, table: orders, columns: {n: body}, returning: [id], into: order}
- {name: audit, type: insert, dataSource: SHOP, table: audit, columns: {n: body}}
- {name: book, type: insert, dataSource: BOOKS, table: books, columns: {n: body, id: vars.order.id, earlier: vars.before.n}}
- {name: out, type: queueOutput, queue: OUT}`

type twoDatabases struct {
	*flowtest.Rig
	shop, books           *testserver.Database
	shopProxy, booksProxy *faultproxy.Proxy
}

func newTwoDatabases(t *testing.T, oneDatabase bool) *twoDatabases {
	d := &twoDatabases{Rig: flowtest.NewRig(t), shop: testserver.Postgres(t)}
	if d.books = d.shop; !oneDatabase {
		d.books = testserver.Postgres(t)
	}
	d.shop.Exec(t, "CREATE TABLE orders (id serial, n integer UNIQUE)")
	d.shop.Exec(t, "CREATE TABLE audit (n integer)")
	d.books.Exec(t, "CREATE TABLE books (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED, id integer, earlier integer)")
	var shopURL, booksURL string
	d.shopProxy, shopURL = d.shop.Proxy(t)
	d.booksProxy, booksURL = d.books.Proxy(t)
	d.AddSource("SHOP", shopURL)
	d.AddSource("BOOKS", booksURL)
	return d
}

// stopBetweenCommits leaves some messages written to the shop, and not to the books.
func (d *twoDatabases) stopBetweenCommits(t *testing.T, settings string, bodies ...string) {
	f := start(t, d.Rig, settings, twoWriters)
	reached, _ := d.booksProxy.HoldAt([]byte("COMMIT\x00"))
	d.Put("IN", bodies...)
	<-reached
	f.Stop(cancelled())
	d.booksProxy.Cut()
	if d.shop.Int(t, "SELECT count(*) FROM orders") == 0 || d.books.Int(t, "SELECT count(*) FROM books") > 0 {
		t.Fatal("the stop did not come between the commits")
	}
}

func TestEachOfTwoDataSourcesGetsAMessageOnce(t *testing.T) {
	t.Parallel()
	for name, oneDatabase := range map[string]bool{"two databases": false, "one database": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newTwoDatabases(t, oneDatabase)
			const settings = "{commitCount: 10}"
			d.stopBetweenCommits(t, settings, numbers(50)...)
			d.shopProxy.LoseReply([]byte("COMMIT\x00"))
			d.booksProxy.LoseReply([]byte("COMMIT\x00"))
			f := start(t, d.Rig, settings, twoWriters)
			awaitEmpty(t, d.Rig, "IN")

			// The books must have the keys and the counts that the shop gave when it committed.
			ids, booked := d.shop.Int(t, "SELECT sum(id * n) FROM orders"), d.books.Int(t, "SELECT sum(id * n) FROM books")
			counts := d.books.Int(t, "SELECT count(DISTINCT earlier) FROM books WHERE earlier < 50")
			audited, outputs := d.shop.Int(t, "SELECT count(*) FROM audit"), d.Queue("OUT").Depth
			if ids != booked || counts != 50 || audited != 50 || outputs != 50 || f.Status().BackedOut > 0 {
				t.Errorf("ids %d and %d, %d counts, %d audited, %d outputs; %+v", ids, booked, counts, audited, outputs, f.Status())
			}
			testserver.Eventually(t, "both ledgers are pruned", func() bool {
				const left = "SELECT count(*) FROM integrationserver_outputs"
				return d.shop.Int(t, left)+d.books.Int(t, left) == 0
			})
		})
	}
}

func TestAConstraintThatTheSecondDefersKeepsAMessageFromBoth(t *testing.T) {
	t.Parallel()
	d := newTwoDatabases(t, false)
	d.books.Exec(t, "INSERT INTO books (n) VALUES (3)")
	d.Put("IN", numbers(10)...)
	f := start(t, d.Rig, "{}", twoWriters)
	awaitEmpty(t, d.Rig, "IN")
	if orders := d.shop.Int(t, "SELECT count(*) FROM orders"); orders != 9 || f.Status().BackedOut != 1 {
		t.Errorf("%d orders; %+v", orders, f.Status())
	}
}

func TestAMessageThatTheSecondRefusesAfterACrashSaysWhoHasIt(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"{}", "{retryDelays: [50ms]}"} {
		d := newTwoDatabases(t, false)
		d.stopBetweenCommits(t, settings, "1")
		d.books.Exec(t, "INSERT INTO books (n) VALUES (1)")
		f := start(t, d.Rig, settings, twoWriters)
		statusWhen(t, f, "it is backed out", func(s workload.Status) bool { return s.BackedOut == 1 })
		awaitEmpty(t, d.Rig, "IN")
		copies, err := d.Broker.Browse(t.Context(), "IN.BACKOUT", 0, everything)
		if err != nil || !strings.Contains(copies[0].Headers.Get(transport.BackoutError), "written to SHOP already, but data source BOOKS") {
			t.Errorf("%s: %v, %v", settings, copies, err)
		}
	}
}
