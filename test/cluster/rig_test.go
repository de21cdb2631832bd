//go:build unix

package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { harness.MainAtFullSpeed(m) }

const (
	flowName     = "books/store"
	inputQueue   = "IN"
	outputQueue  = "OUT"
	backoutQueue = "IN.BACKOUT"

	// endless is a limit that a case must not depend on running out.
	endless = time.Hour
)

// setup is what a case changes about the usual cluster.
type setup struct {
	db        *testserver.Database // PostgreSQL if not set
	elections testserver.Elections // quick if not set
	lease     time.Duration        // 2s if not set
	ackWait   time.Duration        // 1s if not set
	// limit is clusterMaxSize; 7 if not set.
	limit int
	// workload is that of the flow that keeps the books; two instances if not set.
	workload string
	// retryDelay, if set, gives a bad message a second attempt after that long, and delays the outputs as long.
	retryDelay string
	// proxied has each member reach one NATS server, through a fault proxy.
	proxied bool
	// undeployed leaves deployment to the case. Otherwise all members have the flow under Deploy.
	undeployed bool
}

// A rig is a cluster, its broker and its database.
type rig struct {
	t *testing.T
	setup
	nats    *testserver.NATSCluster
	js      jetstream.JetStream
	members []*member
	// recut is set once a case has cut the flow.
	recut bool
	// sent is the highest id so far. While a feed runs, it is the feed's.
	sent int
}

type member struct {
	*harness.Server
	t     *testing.T
	name  string
	proxy *faultproxy.Proxy
}

// start makes a rig with three members, which start at the same moment.
func start(t *testing.T, s setup) *rig {
	t.Helper()
	r := newRig(t, s)
	r.launch(r.add(), r.add(), r.add())
	r.awaitMembers(r.members...)
	return r
}

// newRig makes one with no members yet.
func newRig(t *testing.T, s setup) *rig {
	t.Helper()
	if s.db == nil {
		s.db = testserver.Postgres(t)
	}
	s.limit, s.lease, s.ackWait = cmp.Or(s.limit, 7), cmp.Or(s.lease, 2*time.Second), cmp.Or(s.ackWait, time.Second)
	r := &rig{t: t, setup: s, nats: testserver.ClusteredNATS(t, cmp.Or(s.elections, testserver.QuickElections))}
	conn, err := nats.Connect(r.nats.URL, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.PingInterval(500*time.Millisecond))
	must(t, err)
	t.Cleanup(conn.Close)
	r.js, err = jetstream.New(conn)
	must(t, err)
	r.prepareDatabase()
	return r
}

// add makes the working folder of a further member.
func (r *rig) add() *member {
	r.t.Helper()
	m := &member{Server: harness.NewServer(r.t, ""), t: r.t, name: fmt.Sprint("m", len(r.members)+1)}
	m.Env = []string{"GOMAXPROCS=1"} // dozens of processes share the machine
	url := r.nats.URL
	if r.proxied {
		var err error
		m.proxy, err = faultproxy.Start(r.nats.Nodes[len(r.members)%3].Addr)
		must(r.t, err)
		r.t.Cleanup(m.proxy.Close)
		url = "nats://" + m.proxy.Addr()
	}
	config := fmt.Sprintf(`Cluster: {name: shop, member: %s, lease: %s}
Brokers: {default: {url: %q, replicas: 3, ackWait: %s}}
DataSources: {DB: {url: %q, clusterMaxSize: %d, idleTransactionTimeout: %s}}
`, m.name, r.lease, url, r.ackWait, r.db.URL, r.limit, endless)
	if !r.undeployed {
		config += "Deploy: [books]"
	}
	m.Configure(config)
	// The database does the waiting, so that a member is inside a transaction for most of the time.
	sleep := map[string]string{"postgres": "pg_sleep", "mysql": "SLEEP"}[r.db.Product]
	m.Write(flowName+".flow.yaml", fmt.Sprintf(`workload: {commitCount: 3, threadingModel: manual, retryDelays: [%s], %s}
nodes:
  - {name: read, type: queueInput, queue: %s}
  - {name: save, type: insert, dataSource: DB, table: entries, columns: {id: body.id, qty: body.qty}}
  - {name: slow, type: sql, dataSource: DB, statement: "SELECT %s(0.06)", writes: true}
  - {name: confirm, type: queueOutput, queue: %s, delay: %s}
`, r.retryDelay, cmp.Or(r.workload, "additionalInstances: 1"), inputQueue, sleep, outputQueue, cmp.Or(r.retryDelay, "0")))
	r.members = append(r.members, m)
	return m
}

// launch starts members side by side, and waits until all are ready.
func (r *rig) launch(members ...*member) {
	r.t.Helper()
	for _, m := range members {
		m.Launch()
	}
	for _, m := range members {
		m.AwaitReady()
	}
}

// awaitMembers waits until these are the cluster, and each of them knows that.
func (r *rig) awaitMembers(members ...*member) {
	r.t.Helper()
	for _, m := range members {
		r.await(fmt.Sprintf("%s sees %d members", m.name, len(members)), func() bool {
			c := m.status().Cluster
			return c.Self != "" && slices.EqualFunc(c.Members, members, func(seen server.MemberStatus, m *member) bool { return seen.Answers && seen.Name == m.name })
		})
	}
}

// others lists the members but for one.
func (r *rig) others(m *member) []*member {
	return slices.DeleteFunc(slices.Clone(r.members), func(other *member) bool { return other == m })
}

// holder waits until exactly one of some members runs a flow.
func (r *rig) holder(flow string, among ...*member) *member {
	r.t.Helper()
	var running []*member
	r.await("one member runs "+flow, func() bool {
		running = slices.DeleteFunc(slices.Clone(among), func(m *member) bool { return m.Flow(flow).State == server.Standby })
		return len(running) == 1
	})
	return running[0]
}

// worker waits until any of some members has finished more messages, for a flow may be moving to one that has just joined.
func (r *rig) worker(flow string, among ...*member) (found *member) {
	r.t.Helper()
	before := map[*member]int64{}
	r.await("a member does the work of "+flow, func() bool {
		for _, m := range among {
			now := m.Flow(flow)
			if least, seen := before[m]; !seen || now.Processed < least {
				before[m] = now.Processed
			} else if now.Processed >= least+3 && now.State != server.Standby {
				found = m
			}
		}
		return found != nil
	})
	return found
}

// awaitWork waits until each of some members has finished more messages.
func (r *rig) awaitWork(members ...*member) {
	r.t.Helper()
	before := map[*member]int64{}
	for _, m := range members {
		before[m] = m.Flow(flowName).Processed
	}
	for _, m := range members {
		r.await(m.name+" takes part of the work", func() bool {
			now := m.Flow(flowName).Processed
			before[m] = min(before[m], now) // a flow that starts again counts from zero
			return now >= before[m]+3
		})
	}
}

func (m *member) status() server.Status {
	m.t.Helper()
	status, err := m.API.Status(m.t.Context())
	must(m.t, err)
	return status
}

// freeze stops the process where it is, with its connections open, until thaw is called.
func (m *member) freeze() (thaw func()) {
	m.Freeze()
	return m.Thaw
}

// await asks seldom, since most conditions cost several processes some work.
func (r *rig) await(what string, cond func() bool) {
	r.t.Helper()
	testserver.Eventually(r.t, what, func() bool {
		if cond() {
			return true
		}
		time.Sleep(150 * time.Millisecond)
		return false
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
