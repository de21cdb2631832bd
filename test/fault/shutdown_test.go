package fault

import (
	"syscall"
	"testing"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// startStuck returns a rig whose first unit waits on a lock, with more messages
// read ahead. What the server does not hand back stays away for an hour.
func startStuck(t *testing.T, db *testserver.Database, broker brokerKind, grace string) (r *rig, unlock func()) {
	t.Helper()
	r = start(t, db, setup{
		broker: broker, ackWait: endless, workload: oneUnit, source: "statementTimeout: 1h", config: "shutdownGrace: " + grace,
	})
	unlock = r.lockTable()
	r.send(1000, good) // more than an instance with stages takes at once
	r.awaitFlow("a unit waits", func(f server.FlowStatus) bool { return f.Busy > 0 && f.ReadAhead > 0 })
	return r, unlock
}

func (r *rig) startAgain() {
	r.t.Helper()
	r.kill()
	r.server.Start()
}

func TestShutdownLetsUnitsFinish(t *testing.T) {
	onBothBrokers(t, everyDatabase, func(t *testing.T, db *testserver.Database, broker brokerKind) {
		r, unlock := startStuck(t, db, broker, "1h")
		must(t, r.server.Process().Signal(syscall.SIGTERM))
		r.expectLogged("stopping")
		unlock()
		if status, rows := r.server.Wait(), r.count("entries"); status != 0 || rows < 20 {
			t.Fatalf("the server exited with %d, leaving %d rows", status, rows)
		}
		r.startAgain()
		r.balance()
		if repeats := r.flow().Repeats; repeats > 0 {
			t.Errorf("%d finished messages were not acknowledged", repeats)
		}
	})
}

func TestShutdownCutsShortWhatOutlastsItsGrace(t *testing.T) {
	onBothBrokers(t, everyDatabase, func(t *testing.T, db *testserver.Database, broker brokerKind) {
		r, unlock := startStuck(t, db, broker, "100ms")
		r.server.Stop()
		if db.Server != nil {
			r.await("the waiting session is gone, though the lock is not", func() bool { return db.Sessions(t) == 0 })
		}
		unlock()
		if rows, claims := r.count("entries"), r.count("integrationserver_claims"); rows+claims > 0 {
			t.Fatalf("the unit that was cut short left %d rows and %d claims", rows, claims)
		}
		r.startAgain()
		r.balance()
	})
}

func TestShutdownOnSilentNetworks(t *testing.T) {
	on(t, networked, func(t *testing.T, db *testserver.Database) {
		r := start(t, db, setup{source: "statementTimeout: 1h, idleTransactionTimeout: 1s", config: "shutdownGrace: 100ms"})
		reached, _ := r.dbProxy.HoldAt(r.dialect().commit)
		r.send(100, good)
		r.awaitTrap(reached)
		r.dbProxy.Silence()
		r.brokerProxy.Silence()
		r.server.Stop()
		r.dbProxy.Restore()
		r.brokerProxy.Restore()
		r.startAgain()
		r.balance()
	})
}
