package e2e

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func startSample(t *testing.T, db *testserver.Database, app string, dataSource string) *harness.Server {
	t.Helper()
	return start(t, embedded+fmt.Sprintf("DataSources: {%s: {url: %q, setupScript: %q}}\nDeploy: [%q]",
		dataSource, db.URL, sample(app, "schema", db.Product+".sql"), sample(app)))
}

// salesDay is a shop's export: returns, empty cells, quotes, and real sales that repeat each other exactly.
func salesDay(t *testing.T, lines int) (text string, pence, anonymous int64) {
	random := rand.New(rand.NewPCG(1, 2))
	descriptions := []string{"LANTERN", `FRAME 7" SQUARE`, "HOOK, 1 HANGER", "CRÈME JUG ", "BAKER'S BOX", ""}
	rows := [][]string{{"InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID", "Country"}}
	for n := 0; len(rows) <= lines; n++ {
		quantity, price, customer := random.Int64N(60)-5, random.Int64N(2000), ""
		if n%3 > 0 {
			customer = fmt.Sprintf("%d.0", 12000+n%400)
		}
		for copies := 1 + n%70/69; copies > 0 && len(rows) <= lines; copies-- {
			rows = append(rows, []string{
				strconv.Itoa(900000 + n/20), fmt.Sprintf("%dA", n), descriptions[n%len(descriptions)], fmt.Sprint(quantity),
				"2026-03-02 08:26:00", fmt.Sprint(float64(price) / 100), customer, "Ireland",
			})
			if pence += quantity * price; customer == "" {
				anonymous++
			}
		}
	}
	var b strings.Builder
	ok(t, csv.NewWriter(&b).WriteAll(rows))
	return b.String(), pence, anonymous
}

func TestSalesLinesArriveExactly(t *testing.T) {
	t.Parallel()
	const lines = 3108
	text, pence, anonymous := salesDay(t, lines)
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		t.Parallel()
		s := startSample(t, db, "retail", "SALES")
		contains(t, s.Run("", "put", "SALES.IN", s.Write("day.csv", text), "--wait"), "sent 3108 messages", "0 backed out")

		same(t, "rows", db.Int(t, "SELECT count(*) FROM sales"), lines)
		same(t, "pence", db.Int(t, "SELECT CAST(round(sum(quantity * unit_price) * 100) AS INTEGER) FROM sales"), pence)
		same(t, "rows with no customer", db.Int(t, "SELECT count(*) FROM sales WHERE customer_id IS NULL"), anonymous)
		same(t, "repeated lines", db.Int(t, "SELECT count(*) - count(DISTINCT stock_code) FROM sales"), 43)
		same(t, "quoted descriptions", db.Int(t, "SELECT count(*) FROM sales WHERE description = ?", `FRAME 7" SQUARE`),
			int64(strings.Count(text, "SQUARE")))
		same(t, "times", db.Int(t, "SELECT count(*) FROM sales WHERE sold_at >= '2026-03-02 08:26:00' AND sold_at < '2026-03-02 08:26:01'"), lines)

		header, _, _ := strings.Cut(text, "\n")
		const ambiguous = `
1,A,,1,02/03/2026 08:26,1.50,,Ireland
1,A,,1,2026-03-02 08:26:00,"1,50",,Ireland
1,A,,1.5,2026-03-02 08:26:00,1.50,,Ireland`
		contains(t, s.Run(header+ambiguous, "put", "SALES.IN", "--format", "csv", "--wait"), "3 backed out")
	})
}

func TestOrdersAreStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile(sample("orders", "orders.jsonl"))
	ok(t, err)
	orders := strings.SplitAfter(string(file), "\n")
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		t.Parallel()
		s := startSample(t, db, "orders", "ORDERS")
		contains(t, s.Run("", "put", "ORDERS.IN", sample("orders", "orders.jsonl"), "--wait"), "2 backed out")

		type receipt struct {
			Reference      string
			OrderID, Lines int64
		}
		confirmed := map[string]int{}
		for line := range strings.Lines(s.Run("", "get", "ORDERS.STORED")) {
			r := decode[receipt](t, line)
			confirmed[r.Reference]++
			same(t, "generated key", r.OrderID, db.Int(t, "SELECT id FROM orders WHERE reference = ?", r.Reference))
			same(t, "lines under that key", db.Int(t, "SELECT count(*) FROM order_lines WHERE order_id = ?", r.OrderID), r.Lines)
		}
		same(t, "confirmations", confirmed, map[string]int{"A-1001": 1, "A-1002": 1, "A-1005": 1})
		same(t, "orders", db.Int(t, "SELECT count(*) FROM orders"), 3)
		same(t, "lines", db.Int(t, "SELECT count(*) FROM order_lines"), 4)

		backouts := s.Try("", "browse", "ORDERS.IN.BACKOUT")
		contains(t, backouts.Stdout, orders[2], orders[3])
		contains(t, backouts.Stderr, "node line: ", "qty_is_positive", "unknown customer: C9")

		db.Exec(t, "INSERT INTO customers (code, name) VALUES ('C9', 'Newcomer')")
		contains(t, s.Run("", "replay", "ORDERS.IN", "--error", "unknown customer"), "moved 1 message")
		testserver.Eventually(t, "the replayed order is confirmed", func() bool {
			return strings.Contains(s.Run("", "browse", "ORDERS.STORED"), "Newcomer")
		})
		same(t, "what stays backed out", s.Run("", "browse", "ORDERS.IN.BACKOUT"), orders[2])
	})
}

func TestInitMakesAFolderThatRuns(t *testing.T) {
	t.Parallel()
	s := harness.NewServer(t, "")
	s.Run("", "init", "made")
	file, err := os.ReadFile(s.Dir + "/made/server.conf.yaml")
	ok(t, err)
	// The usual ports may belong to something else on this machine.
	s.Write("made/server.conf.yaml", strings.NewReplacer(
		"port: 7600", "port: "+s.URL[strings.LastIndex(s.URL, ":")+1:], "listen: 127.0.0.1:4222", "listen: none").Replace(string(file)))
	s.Dir += "/made"
	s.Start()
	contains(t, s.Run("", "put", "ORDERS.IN", "bars/orders/orders.jsonl", "--wait"), "sent 5 messages", "2 backed out")
	contains(t, s.Run("", "status"), "orders/store  running  exactlyOnce", "ORDERS.STORED", "sqlite:orders.db")
}
