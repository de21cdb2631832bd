//go:build unix

package cluster

import (
	"testing"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// greedy makes one member want all of the usual cap.
const greedy = "additionalInstances: 5"

// awaitShares waits until some members have all of the cap but the spare, and each a part of it.
func (r *rig) awaitShares(members ...*member) {
	r.t.Helper()
	var pools []server.PoolStatus
	defer func() {
		if r.t.Failed() {
			r.t.Logf("the pools: %+v", pools)
		}
	}()
	r.await("the cap is shared out", func() bool {
		total := 0
		pools = nil
		for _, m := range members {
			pool := m.status().Pools[0]
			pools = append(pools, pool)
			if total += pool.Open; pool.Open == 0 {
				return false
			}
		}
		return total == r.limit-1 && r.db.Sessions(r.t) == total
	})
}

func TestTheCapHoldsFromOneMemberToThreeAndBack(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) *testserver.Database{"postgres": testserver.Postgres, "mariadb": testserver.MariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, setup{db: open(t), workload: greedy})
			first := r.add()
			first.Start()
			f := r.flood()
			f.awaitShares(first)
			second, third := r.add(), r.add()
			f.launch(second, third)
			f.awaitWork(second, third) // of the backlog that the first had to itself
			f.awaitShares(first, second, third)

			// Its sessions stay, with their locks, unless the others end them.
			thaw := first.freeze()
			f.awaitMembers(second, third)
			f.awaitShares(second, third)
			thaw()
			f.awaitMembers(first, second, third)
			f.awaitShares(first, second, third)

			second.Kill()
			f.awaitShares(first, third)
			first.Stop()
			f.awaitShares(third)
			f.balance()

			// All this would prove nothing if a refusal left no trace.
			f.allowConnections(1)
			third.Stop()
			third.Start()
			r.flood()
			r.await("a refusal is logged", func() bool { return r.refusal() != "" })
		})
	}
}

func TestTheCapHoldsWhenAllAreLostAtOnce(t *testing.T) {
	t.Parallel()
	f := start(t, setup{workload: greedy}).flood()
	f.awaitShares(f.members...)
	f.killAll()
	f.awaitShares(f.members...)

	// A newcomer has only the spare to clear up with.
	for _, m := range f.members {
		m.freeze()
	}
	newcomer := f.add()
	newcomer.Start()
	f.awaitShares(newcomer)
	f.balance()
}

func TestMembersTakeTurnsWithFewerConnections(t *testing.T) {
	t.Parallel()
	f := start(t, setup{limit: 3}).feed()
	for range 2 {
		f.awaitWork(f.members...)
	}
	f.kill(f.members[0])
	f.awaitWork(f.members...)
	f.balance()
}

func TestAMemberThatLosesTheBrokerClosesItsConnections(t *testing.T) {
	t.Parallel()
	f := start(t, setup{workload: greedy, proxied: true}).flood()
	f.awaitShares(f.members...)
	lost := f.members[0]
	lost.proxy.Silence()
	f.await("it has no connections", func() bool { return lost.status().Pools[0].Share == 0 })
	contains(t, lost.Log(), "giving up this member's connections")
	f.awaitShares(f.others(lost)...)

	lost.proxy.Refuse()
	if refused := lost.Try("", "stop", "books"); refused.Status == 0 {
		t.Error("a member that is cut off made a change")
	} else {
		contains(t, refused.Stderr, "cluster shop")
	}
	lost.proxy.Restore()
	f.awaitMembers(f.members...)
	f.awaitShares(f.members...)
	f.balance()
}
