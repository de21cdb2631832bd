package workload

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/pkg/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

// Whatever units are taken, fail or are postponed, no message is lost or given
// out twice, a key is in one unit at a time, and its messages finish in order.
func TestAdmissionProperties(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		ordered := rapid.Bool().Draw(r, "ordered")
		a, now := newAdmission(ordered), time.Unix(1, 0)
		var units [][]*flowinstance.Job
		added, finished := 0, 0
		lastOfKey := map[string]uint64{}

		take := func(count int) {
			jobs := a.take(count, 5)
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
				a.add(job, now)
			},
			"take": func(r *rapid.T) { take(rapid.IntRange(1, 4).Draw(r, "count")) },
			"finish": func(r *rapid.T) {
				if len(units) > 0 {
					finish(rapid.IntRange(0, len(units)-1).Draw(r, "unit"), rapid.IntRange(0, 3).Draw(r, "committed"), rapid.Bool().Draw(r, "postpone"))
				}
			},
			"wait": func(*rapid.T) { now = now.Add(600 * time.Millisecond); a.resume(now) },
			"": func(r *rapid.T) {
				if a.count != added-finished-len(slices.Concat(units...)) || a.bytes != 2*a.count || (a.ready > 0) != (len(a.open) > 0) {
					r.Fatalf("the books are off: %+v", a)
				}
			},
		})

		now = now.Add(time.Hour)
		for a.resume(now); len(units) > 0 || a.ready > 0; {
			take(3)
			finish(0, 4, false)
		}
		if finished != added || ordered && len(a.lanes) > 0 {
			r.Fatalf("%d of %d finished, and %d lanes are left", finished, added, len(a.lanes))
		}
	})
}
