package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// startMember joins the cluster shop, in which DB has a cap over all members.
func startMember(t *testing.T, name, lease, broker, database string) *harness.Server {
	t.Helper()
	s := harness.NewServer(t, fmt.Sprintf(`
Cluster: {name: shop, member: %s, tags: [zone-%[1]s], lease: %s}
Brokers: {default: {url: %q}}
DataSources: {DB: {url: %q, maxSize: 20, clusterMaxSize: 7}}
`, name, lease, broker, database))
	s.Start()
	return s
}

func twoMembers(t *testing.T, b browser) {
	const members, places = "[aria-label=Members] tbody tr", "[aria-label='Where it runs'] tbody tr"
	broker, db := testserver.NATS(t), testserver.Postgres(t)
	db.Exec(t, "CREATE TABLE numbers (n INTEGER)")
	link, linkURL := db.Proxy(t)
	first, second := startMember(t, "a", "3s", broker.URL, db.URL), startMember(t, "b", "5m", broker.URL, linkURL)
	first.Write("shop/store.flow.yaml", storeFlow)
	// The names of the flow and of the members decide that it runs on b.
	first.Write("shop/ledger.flow.yaml", "workload: {order: queue}"+strings.ReplaceAll(storeFlow, "queue: IN", "queue: SOLE"))
	first.Run("", "deploy", "shop")
	same(t, "the state on a", first.Flow("shop/ledger").State, server.Standby)
	first.Run(numbers(12), "put", "SOLE")

	p := b.open(t, first.URL, "")
	p.sees("#cluster", "Cluster shop", "2 members", "member a alone")
	p.sees(members, "a this one", "zone-b\t2")
	p.sees("td .badge", "standby")
	p.click("a", "shop/ledger")
	p.sees(".diagnosis", "placed on")
	p.sees(places, "b\trunning\t\t1\t12\t0")
	same(t, "places", p.count(places), 1)
	same(t, "charts of a flow that runs elsewhere", p.count(".chart"), 0)
	p.illustrate("standby", 900)
	p.visit("pools", "DB")
	p.sees(".facts", "Cap over all members\n7", "This member's share")
	p.sees("[aria-label='By member'] tbody tr", "a this one\tup", "b\tup")
	p.illustrate("shared-pool", 1000)

	link.Refuse()
	link.Cut()
	first.Run(numbers(1), "put", "SOLE")
	p.sees("#cluster [data-tone=bad]", "1 of 2 members in trouble")
	p.visit()
	p.sees(".report", "shop/ledger is paused on member b: ")
	p.sees("[aria-label=Flows] tr[data-alert]", "Paused on member b")
	p.illustrate("member-in-trouble", 1100)

	second.Kill()
	p.sees(".report", "No answer from member b")
	p.click("nav a", "Members")
	p.sees(members+"[data-alert]:first-child", "b\tsilent")
	p.until("document.title == %s", "(1) Members · integrationserver")

	broker.Stop(t)
	p.sees("#cluster [role=alert]", "this member has no lease")
	p.sees(members, "b\tunknown")
	p.visit()
	p.illustrate("no-lease", 900)
}

// hundredMembers has a proxy add the members to a real server's status.
func hundredMembers(t *testing.T, b browser) {
	const members = "[aria-label=Members] tbody tr"
	s := start(t, "", "relay", relayFlow)
	p := b.open(t, s.URL, "")
	p.sees("td", "shop/relay")
	same(t, "signs of a cluster on a server that stands alone", p.count("#cluster, [aria-label=Members], [href='#/members']"), 0)

	cluster := &server.ClusterStatus{Name: "shop", Self: "id0"}
	for i := range 100 {
		m := server.MemberStatus{ID: fmt.Sprint("id", i), Name: fmt.Sprint("pod-", i), Tags: []string{fmt.Sprint("<b>rack", i%10)}, Answers: i < 90}
		if m.Answers {
			m.StartedAt, m.Flows = time.Now(), []server.MemberFlow{{Name: "shop/relay", State: workload.Running, Instances: 2, Processed: int64(i)}}
		}
		if m.Answers && i >= 50 {
			m.Flows[0].State, m.Flows[0].Cause = workload.Paused, "the disk is full"
			m.Failed = []server.ApplicationStatus{{Name: fmt.Sprint("app", i), Cause: "no such data source"}}
		}
		cluster.Members = append(cluster.Members, m)
	}
	p = b.open(t, withCluster(t, s, cluster), "")
	p.sees("#cluster", "50 of 100 members in trouble")
	p.sees(".report", "No answer from members pod-90, pod-91, pod-92 and 7 more", "paused on members pod-50, pod-51, pod-52 and 37 more: the disk is full", "And 37 more")
	p.sees(".heading", "1 flow needs attention")
	same(t, "members", p.count(members), 100)
	same(t, "the page is under two screens long", eval[bool](p, "document.body.scrollHeight < 2 * innerHeight"), true)
	p.illustrate("hundred-members", 1300)
	p.slash()
	p.press("<b>rack3 silent")
	p.sees("[aria-label=Members] .tally", "1 of 100")
	p.sees(members, "pod-93")

	p.visit("flows", "shop", "relay")
	p.click("[aria-label='Where it runs'] th button", "Processed")
	p.sees("[aria-label='Where it runs'] tbody tr:first-child", "pod-89\tpaused\tthe disk is full")
	p.illustrate("hundred-places", 1100)
}

// withCluster returns the address of a proxy to the server.
func withCluster(t *testing.T, s *harness.Server, cluster *server.ClusterStatus) string {
	target, err := url.Parse(s.URL)
	ok(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.URL.Path != "/apiv2/status" {
			return nil
		}
		defer response.Body.Close()
		var status server.Status
		if err := json.NewDecoder(response.Body).Decode(&status); err != nil {
			return err
		}
		status.Cluster = cluster
		body, err := json.Marshal(status)
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Del("Content-Length")
		return err
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL
}
