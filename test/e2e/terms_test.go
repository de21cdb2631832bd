package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func settingOn(t *testing.T, s *harness.Server, key string) workload.Value {
	t.Helper()
	view, err := s.API.Workload(t.Context(), "app/f")
	ok(t, err)
	return view.Settings[slices.IndexFunc(view.Settings, func(v workload.Value) bool { return v.Key == key })]
}

func TestMembersKeepThePromisesOfEachOther(t *testing.T) {
	t.Parallel()
	const (
		strict = "Workload: {app/f: {wlmPolicy: p, idRetention: 48h}}\n" +
			"WorkloadPolicies: {p: {order: queue, gate: {limit: 9}}}"
		loose = "Workload: {'*': {delivery: atLeastOnce}}"
		count = 300
	)
	for _, how := range []string{"deployed on the strict one", "deployed on the other", "the strict one joins"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			db, broker := numbersDB(t), testserver.NATS(t)
			source := dataSource(db.URL, "")
			b := startMember(t, broker.Addr, "member: b", source+loose)
			deploy := func(s *harness.Server) {
				s.Write("app/f.flow.yaml", storeFlow("IN", 1, "commitCount: 5, additionalInstances: 3"))
				s.Run("", "deploy", "app")
			}
			if how == "the strict one joins" {
				deploy(b)
			}
			a := startMember(t, broker.Addr, "member: a", source+strict)
			if how == "the strict one joins" {
				testserver.Eventually(t, "b follows", func() bool { return settingOn(t, b, "order").Value == "queue" })
			}
			b.Run(numbers(0, count), "put", "IN")
			switch how {
			case "deployed on the strict one":
				deploy(a)
			case "deployed on the other":
				deploy(b)
			}
			awaitDrained(t, b)

			t.Log("the promises outlast the member that made them")
			a.Stop()
			b.Run("", "workload", "app/f", "commitCount=4")
			b.Run(numbers(count, count), "put", "IN")
			awaitDrained(t, b)
			storedOnce(t, db, 2*count)
			late := "SELECT count(*) FROM (SELECT n, lag(n) OVER (ORDER BY rowid) AS last FROM numbers) WHERE last > n"
			same(t, "rows out of order", db.Int(t, late), 0)
			same(t, "origin of order", settingOn(t, b, "order").Origin, "the cluster")
			promises := map[string]string{"delivery": "exactlyOnce", "gate.limit": "9", "idRetention": "48h0m0s"}
			for key, want := range promises {
				same(t, key, settingOn(t, b, key).Value, want)
			}
			contains(t, b.Try("", "workload", "app/f").Stderr, "it runs with the cluster's", "order=queue")

			deploy(b)
			same(t, "order after a deployment without it", settingOn(t, b, "order").Value, "none")
		})
	}
}

func TestAMemberWithAnotherOrderKeyDoesNotRunTheFlow(t *testing.T) {
	t.Parallel()
	broker, source := testserver.NATS(t), dataSource(numbersDB(t).URL, "")
	config := func(key string) string {
		return source + fmt.Sprintf("Workload: {app/f: {order: key, orderKey: %s}}", key)
	}
	a := startMember(t, broker.Addr, "member: a", config("body.n"))
	a.Write("app/f.flow.yaml", storeFlow("IN", 1, ""))
	a.Run("", "deploy", "app")
	b := startMember(t, broker.Addr, "member: b", config("body.m"))
	same(t, "flows on b", states(t, b), "")
	contains(t, a.Try("", "status").Stdout, "app cannot run on member b",
		"orderKey is body.n on one member and body.m on another")
	testserver.Eventually(t, "a runs it", func() bool { return a.Flow("app/f").State != server.Standby })
	a.Run(numbers(0, 3), "put", "IN", "--wait")
	fails(t, a.Try("", "deploy", "app"), 1, "members a and b cannot run app/f together", "the same Workload")
}
