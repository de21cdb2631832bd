package fault

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// waitingOnBroker counts the messages that wait for a retry, or behind one. The broker lists its queues one after
// another, so a count that is to be trusted must come twice with the same last positions.
func (r *rig) waitingOnBroker() (count, positions uint64) {
	r.t.Helper()
	streams := r.jetStream().ListStreams(r.t.Context())
	for info := range streams.Info() {
		if strings.Contains(info.Config.Subjects[0], ".RETRY.") {
			count += info.State.Msgs
		}
		positions += info.State.LastSeq
	}
	must(r.t, streams.Err())
	return count, positions
}

// balanceAfterRetries is balance once nothing waits.
func (r *rig) balanceAfterRetries() {
	r.t.Helper()
	var before uint64
	r.await("no message waits", func() bool {
		left := r.depth(inputQueue)
		count, positions := r.waitingOnBroker()
		settled := left == 0 && count == 0 && positions == before
		before = positions
		return settled
	})
	r.balance()
}

func (r *rig) expectAttempts(want string) {
	r.t.Helper()
	for _, m := range r.browseBackouts() {
		attempts, queue := m.Headers.Get(transport.BackoutAttempts), m.Headers.Get(transport.BackoutQueue)
		if attempts != want || queue != inputQueue || m.Headers["Waiting-Origin"] != nil {
			r.t.Errorf("message %d was backed out with %v", r.idOf(m.Data), m.Headers)
		}
	}
}

func TestRetriesBalanceThroughFaults(t *testing.T) {
	cases := maps.Clone(orders)
	cases["none"] = order{"additionalInstances: 1", func(id int) int { return id }}
	for name, o := range cases {
		t.Run(name, func(t *testing.T) {
			onBothBrokers(t, []product{postgres, sqlite}, func(t *testing.T, db *testserver.Database, broker brokerKind) {
				r := start(t, db, setup{broker: broker, workload: o.workload + ", commitCount: 10, retryDelays: [20ms, 100ms]"})
				s := newStorm(r, *seed, func(id int) ([]byte, bool) {
					if id%40 == 3 {
						return refused(id)
					}
					return good(id)
				})
				faults := []fault{s.kill, s.kill, s.kill, r.redeploy}
				if r.dbProxy != nil {
					faults = append(faults, r.dbProxy.Cut, s.loseCommitReply)
				}
				if r.brokerProxy != nil {
					faults = append(faults, r.brokerProxy.Cut)
				}
				s.run(500, faults)
				r.balanceAfterRetries()
				r.expectOrder(o)
				r.expectAttempts("3")
			})
		})
	}
	t.Parallel()
}

func TestTheWaitAndTheCountSurviveAKill(t *testing.T) {
	onBothBrokers(t, []product{sqlite}, func(t *testing.T, db *testserver.Database, broker brokerKind) {
		// No message may be held while it waits, since none would come back.
		r := start(t, db, setup{broker: broker, ackWait: endless, workload: "retryDelays: [10ms, 3s]"})
		r.send(1, refused)
		var due time.Time
		r.awaitFlow("it waits for its last attempt", func(f server.FlowStatus) bool {
			if len(f.Waiting) == 1 && strings.HasSuffix(f.Waiting[0].Queue, ".3s") {
				due = f.Waiting[0].Next
			}
			return !due.IsZero() && r.holdsNothing()
		})
		r.kill()
		r.server.Start()
		r.balanceAfterRetries()
		r.expectAttempts("3")
		if at := backoutTime(t, r.browseBackouts()[0]); at.Before(due.Add(-time.Second)) {
			t.Errorf("its last attempt was at %v, and was due at %v", at, due)
		}
	})
}

func (r *rig) holdsNothing() bool {
	status, err := r.server.API.Status(r.t.Context())
	must(r.t, err)
	for _, q := range status.Queues {
		if q.Held > 0 {
			return false
		}
	}
	return true
}

// A message that succeeds in the end keeps its place, through a kill and the removal of retryDelays.
func TestOrderHoldsWhileAMessageWaits(t *testing.T) {
	for name, o := range orders {
		for _, control := range []string{"", "legacy", aceSample} {
			if control == aceSample && name == "key" {
				continue
			}
			t.Run(name+"/"+control, func(t *testing.T) {
				on(t, []product{sqlite}, func(t *testing.T, db *testserver.Database) {
					const retrying = ", backoutThreshold: 1000, retryDelays: 300ms"
					r := start(t, db, setup{under: control, workload: o.workload + retrying})
					r.send(20, good)
					r.send(1, refused)
					r.send(179, good)
					free := 0
					for id := 1; id <= r.sent; id++ {
						if id < 21 || o.key(id) != o.key(21) {
							free++
						}
					}
					for range 2 {
						r.await("the others are stored", func() bool { return r.count("entries") == free })
						r.awaitFlow("it is tried again", func(f server.FlowStatus) bool { return f.Deferred > 0 })
						r.kill()
						r.server.Start()
					}
					r.mended, r.workload = true, o.workload
					clear(r.bad)
					r.redeploy()
					r.balanceAfterRetries()
					r.expectOrder(o)
				})
			})
		}
	}
	t.Parallel()
}

func TestMessagesThatWaitAtACutOutliveIt(t *testing.T) {
	on(t, []product{sqlite}, func(t *testing.T, db *testserver.Database) {
		o := orders["key"]
		r := start(t, db, setup{under: "legacy", workload: o.workload + ", backoutThreshold: 1000, retryDelays: 1s"})
		r.send(1, refused)
		r.send(39, good)
		r.awaitEmptyQueue()
		r.server.Run("", "workload", flowName, "fusionScheme=automatic")
		r.send(40, good)
		r.mended = true
		clear(r.bad)
		r.redeploy()
		r.balanceAfterRetries()
		r.expectOrder(o)
	})
}
