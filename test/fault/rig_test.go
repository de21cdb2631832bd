package fault

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const (
	flowName     = "books/store"
	inputQueue   = "IN"
	outputQueue  = "OUT"
	backoutQueue = "IN.BACKOUT"

	// shortAckWait brings back the messages of a dead server soon.
	shortAckWait = 500 * time.Millisecond
	// endless is a limit that a case must not depend on running out.
	endless = time.Hour
)

// setup is what a case changes about the usual server and flow.
type setup struct {
	broker  brokerKind    // outside if not set
	ackWait time.Duration // shortAckWait if not set
	// workload and source are entries for the flow's workload and for its data source, in YAML's flow style.
	workload, source string
	// config is further lines of server.conf.yaml.
	config string
	// url replaces the way to the database.
	url string
	// mended stores a quantity of 1, whatever the message says.
	mended bool
	// noOutput leaves out the node that confirms each stored message.
	noOutput bool
	// under names an entry of controls to run under; that of the -under flag if not set.
	under string
	// undeployed leaves deployment to the case.
	undeployed bool
}

// A rig is a server with one flow, its database and its broker, and the record of what was sent.
type rig struct {
	t *testing.T
	setup
	server *harness.Server

	db      *testserver.Database
	dbProxy *faultproxy.Proxy // nil for SQLite

	brokerAddr  string
	nats        *testserver.NATSServer // nil when embedded, like the next two
	natsStore   string
	brokerProxy *faultproxy.Proxy
	client      jetstream.JetStream // nil until it is needed

	// recut is set once a case has changed the flow's cuts.
	recut bool

	// sent is the highest id so far, and bad holds the bodies that belong on the backout queue.
	sent int
	bad  map[int][]byte
}

// start makes a rig and waits until its flow runs.
func start(t *testing.T, db *testserver.Database, s setup) *rig {
	t.Helper()
	r := newRig(t, db, s)
	r.server.Start()
	r.awaitRunning()
	return r
}

// newRig makes everything ready for the server to start.
func newRig(t *testing.T, db *testserver.Database, s setup) *rig {
	t.Helper()
	r := &rig{t: t, setup: s, db: db, bad: map[int][]byte{}}
	r.createTable()
	url := db.URL
	if db.Server != nil {
		r.dbProxy, url = db.Proxy(t)
	}
	r.url = cmp.Or(r.url, url)
	if s.broker == embedded {
		r.brokerAddr = fmt.Sprint("127.0.0.1:", testserver.FreePort(t))
	} else {
		r.nats = testserver.NATS(t, func(o *natsserver.Options) { r.natsStore = o.StoreDir })
		r.brokerAddr = r.nats.Addr
		r.brokerProxy = startProxy(t, r.brokerAddr)
	}
	r.server = harness.NewServer(t, "")
	r.configure(r.server)
	t.Cleanup(r.disconnect)
	return r
}

func startProxy(t *testing.T, target string) *faultproxy.Proxy {
	t.Helper()
	proxy, err := faultproxy.Start(target)
	must(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// configure writes the rig's present setup into a server's working folder.
func (r *rig) configure(s *harness.Server) {
	broker := fmt.Sprintf("listen: %q, sync: 2m", r.brokerAddr)
	if r.broker != embedded {
		broker = fmt.Sprintf("url: %q", "nats://"+r.brokerProxy.Addr())
	}
	config := fmt.Sprintf("Brokers: {default: {%s, ackWait: %s}}\nDataSources: {DB: {url: %q, %s}}\n%s\n",
		broker, cmp.Or(r.ackWait, shortAckWait), r.url, r.source, r.config)
	if !r.undeployed {
		config += "Deploy: [books]\n"
	}
	if cmp.Or(r.under, *under) == aceSample {
		s.Configure(config + aceOverrides)
		r.writeACESample(s)
		return
	}
	s.Configure(config)

	qty := "body.qty"
	if r.mended {
		qty = "1"
	}
	flow := fmt.Sprintf(`workload: {%s}
nodes:
  - {name: read, type: queueInput, queue: %s}%s
  - name: save
    type: insert
    dataSource: DB
    table: entries
    columns: {id: body.id, lane: body.lane, qty: %q}
`, r.concurrency(), inputQueue, r.earlyNodes(), qty)
	if !r.noOutput {
		flow += fmt.Sprintf("  - {name: confirm, type: queueOutput, queue: %s}\n", outputQueue)
	}
	s.Write(flowName+".flow.yaml", flow)
}

// secondServer starts another server on the same queue and table.
func (r *rig) secondServer() *harness.Server {
	r.t.Helper()
	s := harness.NewServer(r.t, "")
	r.configure(s)
	s.Start()
	return s
}

// kill is kill -9. It takes an embedded broker with it.
func (r *rig) kill() {
	r.server.Kill()
	if r.broker == embedded {
		r.disconnect()
	}
}

// crash is kill with the loss of whatever the proxies still hold, as when the machine dies.
func (r *rig) crash() {
	r.kill()
	for _, proxy := range []*faultproxy.Proxy{r.dbProxy, r.brokerProxy} {
		if proxy != nil {
			proxy.Cut()
		}
	}
}

// whileStopped lets fill build a backlog that the flow then finds all at once.
func (r *rig) whileStopped(fill func()) {
	r.t.Helper()
	_, err := r.server.API.Stop(r.t.Context(), flowName)
	must(r.t, err)
	fill()
	_, err = r.server.API.Start(r.t.Context(), flowName)
	must(r.t, err)
}

func (r *rig) redeploy() {
	r.t.Helper()
	r.configure(r.server)
	r.server.Run("", "deploy", "books")
}

func (r *rig) flow() server.FlowStatus {
	r.t.Helper()
	if r.isCut() {
		return r.joinElements()
	}
	return r.server.Flow(flowName)
}

func (r *rig) pool() server.PoolStatus {
	r.t.Helper()
	status, err := r.server.API.Status(r.t.Context())
	must(r.t, err)
	return status.Pools[0]
}

func (r *rig) await(what string, cond func() bool) {
	r.t.Helper()
	testserver.Eventually(r.t, what, cond)
}

// awaitFlow waits for a status, and shows the last one if it never comes.
func (r *rig) awaitFlow(what string, cond func(server.FlowStatus) bool) (last server.FlowStatus) {
	r.t.Helper()
	reached := false
	defer func() {
		if !reached {
			r.t.Logf("the flow's last status: %+v", last)
		}
	}()
	r.await(what, func() bool {
		last = r.flow()
		return cond(last)
	})
	reached = true
	return last
}

func (r *rig) awaitRunning() {
	r.t.Helper()
	r.awaitFlow("the flow runs", func(f server.FlowStatus) bool { return f.State == workload.Running && f.Cause == "" })
}

// awaitPause waits until the flow is paused with a cause that holds the given text.
func (r *rig) awaitPause(cause string) {
	r.t.Helper()
	r.awaitFlow("the flow is paused because of "+cause, func(f server.FlowStatus) bool {
		return f.State == workload.Paused && strings.Contains(f.Cause, cause)
	})
}

func (r *rig) awaitRetries(n int64) {
	r.t.Helper()
	r.awaitFlow(fmt.Sprint(n, " units have failed"), func(f server.FlowStatus) bool { return f.Retries >= n })
}

// awaitRepeats waits for proof that it was the ledger that stopped a repeat.
func (r *rig) awaitRepeats() {
	r.t.Helper()
	r.awaitFlow("the ledger stops a repeat", func(f server.FlowStatus) bool { return f.Repeats > 0 })
}

// awaitTrap waits until a proxy's one-time fault has happened.
func (r *rig) awaitTrap(sprung <-chan struct{}) {
	r.t.Helper()
	r.await("the proxy sees what it waits for", func() bool { return closed(sprung) })
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
