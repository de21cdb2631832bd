package workload

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// Whatever units are taken, fail or are postponed, no message is lost or given
// out twice, a key is in one unit at a time, its messages finish in order, and a gate's limit holds.
func TestAdmissionProperties(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		ordered := rapid.Bool().Draw(r, "ordered")
		a, now := newAdmission(ordered), time.Unix(1, 0)
		host, limit := &Host{}, rapid.IntRange(0, 3).Draw(r, "gate limit")
		if limit > 0 {
			a.user = host.gates.join("gate", limit, nil, func() {})
		}
		var units [][]*flowinstance.Job
		added, finished := 0, 0
		lastOfKey := map[string]uint64{}

		take := func(count int) {
			a.collect()
			jobs := a.take(count, 5)
			a.returnSpare()
			inProgress := map[string]int{}
			for _, job := range append(slices.Concat(units...), jobs...) {
				if inProgress[job.GateKey]++; limit > 0 && inProgress[job.GateKey] > limit {
					r.Fatalf("gate key %s is over its limit", job.GateKey)
				}
			}
			for _, job := range jobs {
				if job.RetryAt.After(now) {
					r.Fatalf("message %d was taken early", job.ID.Position)
				}
				job.RetryAt = time.Time{}
				for _, other := range slices.Concat(units...) {
					if other == job || ordered && other.Key == job.Key {
						r.Fatalf("message %d was taken beside %d", job.ID.Position, other.ID.Position)
					}
				}
			}
			if len(jobs) > 0 {
				units = append(units, jobs)
			}
		}
		finish := func(unit, committed int, postpone bool) {
			for i, job := range units[unit] {
				switch {
				case i < committed && ordered && job.ID.Position < lastOfKey[job.Key]:
					r.Fatalf("message %d finished after %d", job.ID.Position, lastOfKey[job.Key])
				case i < committed:
					job.Outcome, lastOfKey[job.Key] = flowinstance.Applied, job.ID.Position
					finished++
				case i == committed && postpone:
					job.RetryAt = now.Add(time.Second)
				}
			}
			a.giveBack(units[unit])
			units = slices.Delete(units, unit, unit+1)
		}

		r.Repeat(map[string]func(*rapid.T){
			"add": func(r *rapid.T) {
				added++
				job := &flowinstance.Job{Delivery: transport.Delivery{ID: transport.Identity{Position: uint64(added)}, Data: []byte("xx")}}
				if ordered {
					job.Key = strconv.Itoa(rapid.IntRange(0, 3).Draw(r, "key"))
				}
				if limit > 0 {
					job.GateKey = strconv.Itoa(rapid.IntRange(0, 2).Draw(r, "gate key"))
				}
				a.add(job, now)
			},
			"take": func(r *rapid.T) { take(rapid.IntRange(1, 4).Draw(r, "count")) },
			"finish": func(r *rapid.T) {
				if len(units) > 0 {
					finish(rapid.IntRange(0, len(units)-1).Draw(r, "unit"), rapid.IntRange(0, 3).Draw(r, "committed"), rapid.Bool().Draw(r, "postpone"))
				}
			},
			"wait": func(*rapid.T) { now = now.Add(600 * time.Millisecond); a.resume(now, math.MaxInt) },
			"": func(r *rapid.T) {
				if a.count != added-finished-len(slices.Concat(units...)) || a.bytes != 2*a.count || (a.ready > 0) != (len(a.open) > 0) {
					r.Fatalf("the books are off: %+v", a)
				}
			},
		})

		now = now.Add(time.Hour)
		for a.resume(now, math.MaxInt); ; {
			if take(3); len(units) == 0 {
				break
			}
			finish(0, 4, false)
		}
		if finished != added || len(a.lanes)+len(a.parked) > 0 || limit > 0 && len(a.user.gate.keys) > 0 {
			r.Fatalf("%d of %d finished, and %d lanes are left", finished, added, len(a.lanes))
		}
	})
}
