package browser

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/integrationserver/integrationserver/internal/admin"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

var screenshots = flag.String("screenshots", "", "the folder for pictures of every view under load")

// TestScreenshots takes the manual's pictures, and others to judge a change of style by.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("needs -screenshots=FOLDER")
	}
	ok(t, os.MkdirAll(*screenshots, 0o755))
	s := busyServer(t)
	p := launch(t).open(t, s.URL, "")
	time.Sleep(32 * time.Second) // the charts fill
	p.shoot("overview", 1440, 900)
	p.shoot("overview-narrow", 420, 1500)

	p.visit("flows", "orders", "store")
	p.awaitRefresh("/latency")
	p.shoot("flow", 1440, 932)
	p.click(".node", "receipt")
	p.sees(".tap li:nth-child(6)", "")
	p.click(".tap summary", "")
	p.fill("commitCount", "50")
	p.shoot("flow-whole", 1440, 1750)
	p.shoot("flow-narrow", 420, 2900)
	p.click("button", "Trial message")
	p.fill("body", order(1))
	p.click("dialog button", "Send")
	p.sees("dialog", "Put on")
	p.shoot("trial", 1440, 900)

	p.visit("flows", "billing", "invoice")
	p.awaitRefresh("/latency")
	p.shoot("flow-paused", 1440, 1100)
	p.visit("queues", "default", "ORDERS.IN.BACKOUT")
	p.click("[aria-label$=' 2']", "")
	p.click("li:nth-child(3) summary", "")
	p.shoot("queue", 1440, 900)
	p.visit("pools", "ORDERS")
	p.sees("main", "maxSize")
	p.shoot("pool", 1440, 900)
	p.visit("applications")
	p.sees("h1", "Applications")
	p.shoot("applications", 1440, 500)
	p.click("button", "Deploy")
	p.shoot("deploy", 1440, 600)
	p.press(kb.Escape)
	p.visit("flows")
	s.Kill()
	p.sees("[role=alert]", "does not answer")
	p.shoot("no-answer", 1440, 600)
	s.Secure("users: {ann: {password: a-long-password-0123}}", admin.Login{})
	s.Start()
	p.sees("h1", "Sign in")
	p.shoot("sign-in", 1440, 600)
}

// shoot takes a picture in each theme.
func (p *page) shoot(name string, width, height int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
	for _, theme := range []string{"light", "dark"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		ok(p.t, err)
		eval[int](p, "new Promise(done => requestAnimationFrame(() => done(scrollY)), scrollTo(0, 0))")
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		ok(p.t, err)
		ok(p.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture, 0o644))
	}
	p.do(chromedp.EmulateViewport(1440, 900))
}

// illustrate takes pictures of what only a test brings about, if pictures are wanted.
func (p *page) illustrate(name string, height int64) {
	p.t.Helper()
	if *screenshots != "" {
		ok(p.t, os.MkdirAll(*screenshots, 0o755))
		p.shoot(name, 1440, height)
	}
}

// busyServer runs the samples under load, beside a flow whose database is down.
func busyServer(t *testing.T) *harness.Server {
	orders, billing := testserver.Postgres(t), testserver.Postgres(t)
	billing.Exec(t, "CREATE TABLE invoices (id INTEGER)")
	far, farURL := orders.Proxy(t)
	far.SetDelay(2 * time.Millisecond)
	broken, brokenURL := billing.Proxy(t)
	bars := filepath.Join(testserver.Root(), "bars")
	s := newServer(t, fmt.Sprintf(`
DataSources:
  ORDERS: {url: %q, maxSize: 6, setupScript: %q}
  BILLING: {url: %q, maxSize: 4}
Workload: {orders/store: {additionalInstances: 7, commitCount: 20}}
Deploy: [%q, %q, billing]
`, farURL, filepath.Join(bars, "orders", "schema", "postgres.sql"), brokenURL, filepath.Join(bars, "orders"), filepath.Join(bars, "controls")))
	s.Write("billing/invoice.flow.yaml", `
nodes:
  - {name: read, type: queueInput, queue: ORDERS.STORED, wires: {out: size, catch: report}}
  - {name: size, type: route, routes: {large: body.lines > 2}, wires: {large: discount, default: save}}
  - {name: discount, type: transform, set: {discount: "5"}, wires: {out: save, failure: report}}
  - {name: save, type: insert, dataSource: BILLING, table: invoices, columns: {id: body.orderId}, wires: {out: [send, audit]}}
  - {name: send, type: queueOutput, queue: INVOICES.OUT, wires: {}}
  - {name: audit, type: queueOutput, queue: INVOICES.AUDIT, wires: {}}
  - {name: report, type: queueOutput, queue: INVOICES.FAILED}
`)
	s.Start()
	outage := time.AfterFunc(20*time.Second, func() { broken.Refuse(); broken.Cut() })
	t.Cleanup(func() { outage.Stop() })
	feed(t, s, "ORDERS.IN", 640, order)
	payments, err := os.ReadFile(filepath.Join(bars, "controls", "payments.jsonl"))
	ok(t, err)
	payment, _, _ := strings.Cut(string(payments), "\n")
	feed(t, s, "PAYMENTS.IN", 20, func(int) string { return payment })
	return s
}

// order is good, but for one in 400.
func order(n int) string {
	customer := 1 + n%3
	if n%400 == 399 {
		customer = 9
	}
	return fmt.Sprintf(`{"reference": "A-%d", "customer": "C%d", "lines": [{"sku": "LANTERN", "qty": %d, "price": 3.39}, {"sku": "VASE", "qty": 1, "price": 7.65}]}`, 1000+n, customer, 1+n%7)
}

// feed sends messages at a rate that swells and ebbs, until the test or the server ends.
func feed(t *testing.T, s *harness.Server, name string, perSecond float64, body func(n int) string) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	t.Cleanup(func() { cancel(); group.Wait() })
	queue := s.API.Queue("", name)
	group.Go(func() {
		for tick, n := 0.0, 0; ctx.Err() == nil; tick++ {
			batch := make([]server.Message, int(perSecond/5*(1+math.Sin(tick/18)/2)))
			for i := range batch {
				batch[i].Data = []byte(body(n))
				n++
			}
			if queue.Put(ctx, batch) != nil {
				return
			}
			time.Sleep(200 * time.Millisecond)
		}
	})
}
