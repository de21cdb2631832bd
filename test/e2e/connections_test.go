package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const (
	eightAhead    = "additionalInstances: 7, startInstancesWhenFlowStarts: true, commitCount: 1"
	eightOnDemand = "additionalInstances: 7, commitCount: 1"
)

// blockInserts has every unit keep its connection until release is called.
func blockInserts(t *testing.T, db *testserver.Database) (release func()) {
	t.Helper()
	lock, unlock := "BEGIN; LOCK TABLE numbers", "COMMIT"
	if db.Product == "mysql" {
		lock, unlock = "LOCK TABLES numbers WRITE", "UNLOCK TABLES"
	}
	conn, err := db.Admin.Conn(t.Context())
	ok(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = conn.ExecContext(t.Context(), lock)
	ok(t, err)
	return func() {
		_, err := conn.ExecContext(t.Context(), unlock)
		ok(t, err)
	}
}

func awaitSessions(t *testing.T, db *testserver.Database, want int) {
	t.Helper()
	testserver.Eventually(t, fmt.Sprint(want, " sessions"), func() bool { return db.Sessions(t) == want })
}

func startStore(t *testing.T, db *testserver.Database, pool, workload string) *harness.Server {
	t.Helper()
	db.Exec(t, numbersTable)
	return start(t, embedded+dataSource(db.URL, pool)+"Deploy: [app]", "app/store.flow.yaml", storeFlow("IN", 1, workload))
}

func TestPrecreatedInstancesHaveTheirConnections(t *testing.T) {
	eachDatabaseServer(t, func(t *testing.T, db *testserver.Database) {
		s := startStore(t, db, "maxSize: 20", eightAhead)
		same(t, "sessions before any message", db.Sessions(t), 8)
		same(t, "instances", s.Flow("app/store").Instances, 8)
		s.Stop()
		awaitSessions(t, db, 0)
	})
}

func TestABurstGrowsConnectionsAndIdlenessShrinksThem(t *testing.T) {
	eachDatabaseServer(t, func(t *testing.T, db *testserver.Database) {
		s := startStore(t, db, "maxSize: 20, minIdle: 0, idleTimeout: 200ms", eightOnDemand+", instanceIdleTimeout: 200ms")
		same(t, "instances before any message", s.Flow("app/store").Instances, 1)

		release := blockInserts(t, db)
		s.Run(numbers(0, 100), "put", "IN")
		awaitSessions(t, db, 8)
		release()
		testserver.Eventually(t, "the flow shrinks", func() bool {
			f := s.Flow("app/store")
			return f.Processed == 100 && f.Instances == 1 && db.Sessions(t) <= 1
		})
		storedOnce(t, db, 100)
	})
}

func TestTenFlowsNeverShowASixthConnection(t *testing.T) {
	eachDatabaseServer(t, func(t *testing.T, db *testserver.Database) {
		const flows, each = 10, 100
		db.Exec(t, numbersTable)
		var files []string
		for i := range flows {
			files = append(files, fmt.Sprintf("app/f%d.flow.yaml", i), storeFlow(fmt.Sprint("IN", i), 1, eightAhead))
		}
		s := start(t, embedded+dataSource(db.URL, "maxSize: 5")+"Deploy: [app]", files...)
		peak := db.Sessions(t)
		release := blockInserts(t, db)
		for i := range flows {
			s.Run(numbers(i*each, each), "put", fmt.Sprint("IN", i))
			peak = max(peak, db.Sessions(t))
		}
		release()
		testserver.Eventually(t, "every row is stored", func() bool {
			peak = max(peak, db.Sessions(t))
			return db.Int(t, "SELECT count(*) FROM numbers") >= flows*each
		})
		same(t, "most sessions seen", peak, 5)
		same(t, "the pool's own peak", status(t, s).Pools[0].Peak, 5)
		storedOnce(t, db, flows*each)
	})
}

func TestPerInstanceConnectionsOpenedAheadAreKept(t *testing.T) {
	eachDatabaseServer(t, func(t *testing.T, db *testserver.Database) {
		s := startStore(t, db, "connections: perInstance, maxSize: 8, idleTimeout: 1ms", eightAhead)
		awaitSessions(t, db, 8)
		connects := status(t, s).Pools[0].Connects
		s.Run(numbers(0, 50), "put", "IN", "--wait")
		same(t, "sessions", db.Sessions(t), 8)
		same(t, "connects", status(t, s).Pools[0].Connects, connects)

		// The old version holds every connection while the new one is checked.
		s.Write("app/store.flow.yaml", storeFlow("IN", 2, eightAhead))
		contains(t, s.Run("", "deploy", "app"), "app/store is running")
		s.Run(numbers(50, 50), "put", "IN", "--wait")
		storedOnce(t, db, 100)
		s.Run("", "stop", "app")
		awaitSessions(t, db, 0)
	})
}

func TestPerInstanceConnectionsOpenOnFirstUseAndCloseWhenIdle(t *testing.T) {
	eachDatabaseServer(t, func(t *testing.T, db *testserver.Database) {
		s := startStore(t, db, "connections: perInstance, maxSize: 8, idleTimeout: 200ms", eightOnDemand)
		awaitSessions(t, db, 0)
		release := blockInserts(t, db)
		s.Run(numbers(0, 50), "put", "IN")
		awaitSessions(t, db, 8)
		release()
		awaitSessions(t, db, 0)
		storedOnce(t, db, 50)
	})
}

func TestPerInstanceConnectionsThatCannotFitAreRefused(t *testing.T) {
	t.Parallel()
	s := startStore(t, testserver.SQLite(t), "connections: perInstance, maxSize: 8", eightOnDemand)
	s.Write("more/store.flow.yaml", storeFlow("MORE", 1, ""))
	fails(t, s.Try("", "deploy", "more"), 1, "more/store.flow.yaml:5:", "too few for 9 instances (8 in app/store, 1 in more/store)")
	same(t, "flows", states(t, s), "app/store=running")
}

func TestSmallPoolsUsedInOppositeOrdersDoNotDeadlock(t *testing.T) {
	eachDatabaseServer(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, numbersTable)
		flow := func(queue, first, second string) string {
			return strings.Replace(storeFlow(queue, 1, eightAhead), "DB", first, 1) +
				fmt.Sprintf("  - {name: look, type: sql, dataSource: %s, statement: SELECT count(*) FROM numbers, into: seen}\n", second)
		}
		s := start(t, embedded+fmt.Sprintf("DataSources: {A: {url: %[1]q, maxSize: 1}, B: {url: %[1]q, maxSize: 1}}\nDeploy: [app]", db.URL),
			"app/ab.flow.yaml", flow("AB", "A", "B"), "app/ba.flow.yaml", flow("BA", "B", "A"))
		release := blockInserts(t, db)
		s.Run(numbers(0, 50), "put", "AB")
		s.Run(numbers(50, 50), "put", "BA")
		release()
		testserver.Eventually(t, "both flows finish", func() bool { return s.Flow("app/ab").Processed+s.Flow("app/ba").Processed == 100 })
		storedOnce(t, db, 100)
		for _, pool := range status(t, s).Pools {
			same(t, "time-outs of "+pool.Name, pool.Timeouts, 0)
		}
	})
}
