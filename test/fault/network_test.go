package fault

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

// Silenced connections never speak again, so the books balance only if every call on them gives up.
func TestSilentDatabase(t *testing.T) {
	moments := map[string]func(dialect) []byte{
		"begin":  func(d dialect) []byte { return d.begin },
		"insert": func(dialect) []byte { return []byte("entries") },
		"commit": func(d dialect) []byte { return d.commit },
	}
	for name, pattern := range moments {
		t.Run(name, func(t *testing.T) {
			on(t, networked, func(t *testing.T, db *testserver.Database) {
				r := start(t, db, setup{workload: "additionalInstances: 1", source: "statementTimeout: 500ms, connectTimeout: 1s, initialSize: 3"})
				reached, _ := r.dbProxy.HoldAt(pattern(r.dialect()))
				r.send(100, badEvery(50))
				r.awaitTrap(reached)
				r.dbProxy.Silence()
				r.awaitRetries(1)
				r.dbProxy.Restore()
				r.balance()
				r.awaitRunning()
			})
		})
	}
	t.Parallel()
}

func TestSilentBroker(t *testing.T) {
	moments := map[string]string{"pull": "MSG.NEXT", "output": "PUB " + outputQueue, "acknowledgement": "PUB $JS.ACK"}
	for name, pattern := range moments {
		t.Run(name, func(t *testing.T) {
			on(t, []product{postgres}, func(t *testing.T, db *testserver.Database) {
				r := start(t, db, setup{})
				reached, _ := r.brokerProxy.HoldAt([]byte(pattern))
				r.send(100, badEvery(50))
				r.awaitTrap(reached)
				r.brokerProxy.Silence()
				r.awaitPause("broker")
				r.brokerProxy.Restore()
				r.balance()
				r.awaitRunning()
			})
		})
	}
	t.Parallel()
}

func TestAbandonedSessionIsEndedAndCounted(t *testing.T) {
	for _, size := range []int{1, 2} {
		t.Run(fmt.Sprint("cap", size), func(t *testing.T) {
			on(t, networked, func(t *testing.T, db *testserver.Database) {
				// The database itself would keep the session, and its claims, for an hour.
				r := start(t, db, setup{
					workload: oneUnit,
					source:   fmt.Sprintf("maxSize: %d, statementTimeout: 500ms, idleTransactionTimeout: 1h", size),
				})
				reached, _ := r.dbProxy.HoldAt(r.dialect().commit)
				r.send(20, good)
				r.awaitTrap(reached)
				old := r.sessions()
				r.dbProxy.Silence()
				r.await("the session is abandoned", func() bool { return r.pool().Abandoned > 0 })
				if p, listed := r.pool(), r.sessions(); p.Open < len(listed) || len(listed) != len(old) {
					t.Errorf("the database had sessions %v and has %v, and the pool counts %+v", old, listed, p)
				}

				r.dbProxy.Restore()
				r.balance()
				r.await("the session is gone", func() bool {
					return r.pool().Abandoned == 0 && !slices.Contains(r.sessions(), old[0])
				})
				// Only a pool that is full of abandoned sessions opens one more, to end them.
				if peak := r.pool().Peak; peak > 2 {
					t.Errorf("the pool reached %d connections", peak)
				}
			})
		})
	}
	t.Parallel()
}

func TestBehindPgBouncer(t *testing.T) {
	on(t, []product{postgres}, func(t *testing.T, db *testserver.Database) {
		_, address, _ := strings.Cut(testserver.PgBouncer(t, db), "@")
		address, _, _ = strings.Cut(address, "/")
		r := newRig(t, db, setup{workload: "additionalInstances: 3, startInstancesWhenFlowStarts: true, commitCount: 20"})
		r.dbProxy.SetTarget(address)
		r.server.Start()
		r.awaitRunning()

		lost := r.dbProxy.LoseReply(r.dialect().commit)
		r.send(500, badEvery(50))
		r.awaitTrap(lost)
		r.balance()
		r.awaitPruned()

		reached, _ := r.dbProxy.HoldAt(r.dialect().commit)
		r.send(500, badEvery(50))
		r.awaitTrap(reached)
		r.crash()
		r.server.Start()
		r.balance()
	})
}
