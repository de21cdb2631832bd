//go:build linux

package bench

import (
	"slices"
	"sync"
	"testing"
	"time"
)

// Arrivals are open-loop, and latency runs from the intended send time to the acknowledgement.
func TestLatency(t *testing.T) {
	const rate = 1000
	warmUp, count := sized(rate, 10), sized(11*rate, 100)
	a := newArena(t, "postgres")
	withLedger := loop("loop with a ledger", "-ledger")
	a.compare(func(c contender) []figure {
		l := load{count: count}
		var mu sync.Mutex
		acknowledged := map[int]time.Time{}
		defer a.onAcknowledged(func(position int, at time.Time) {
			mu.Lock()
			defer mu.Unlock()
			acknowledged[position] = at
		})()
		upTo := func(n int) func() bool {
			return func() bool {
				mu.Lock()
				defer mu.Unlock()
				return len(acknowledged) == n
			}
		}
		p := a.start(c.command(a))
		defer p.stop()
		a.publish(l, 1, 1)
		p.until(upTo(1))

		start := time.Now()
		intended := func(id int) time.Time { return start.Add(time.Duration(id) * time.Second / rate) }
		for id := 2; id <= count; id++ {
			time.Sleep(time.Until(intended(id)))
			check(t, a.conn.Publish(inputQueue, l.message(id)))
		}
		p.until(upTo(count))
		a.verify(l)

		var millis []float64
		for id := warmUp + 1; id <= count; id++ {
			millis = append(millis, acknowledged[id].Sub(intended(id)).Seconds()*1000)
		}
		slices.Sort(millis)
		return []figure{{"p50 ms", millis[len(millis)/2]}, {"p99 ms", millis[len(millis)*99/100]}}
	}, ours("defaults", ""), withLedger).ratio("p99 ms", "defaults", withLedger)
}

func TestStartAndIdle(t *testing.T) {
	const firstCommit, idleMemory = "ms to first commit", "idle MiB"
	a := newArena(t, "postgres")
	rivals := append([]contender{loop("loop", "-ledger")}, outside[a.work]...)
	r := a.compare(func(c contender) []figure {
		l := load{count: 500} // a whole batch, so that no contender waits for one to fill
		a.publish(l, 1, l.count)
		acknowledged := make(chan time.Time, 2*l.count)
		defer a.onAcknowledged(func(_ int, at time.Time) { acknowledged <- at })()
		p := a.start(c.command(a))
		defer p.stop()
		p.until(func() bool { return len(acknowledged) >= l.count })
		a.verify(l)
		time.Sleep(sized(3*time.Second, 0)) // the idle time is what is measured
		return []figure{{firstCommit, (<-acknowledged).Sub(p.started).Seconds() * 1000}, {idleMemory, p.mebibytes("VmRSS")}}
	}, append([]contender{ours("defaults", "")}, rivals...)...)
	r.ratio(firstCommit, "defaults", rivals...)
	r.ratio(idleMemory, "defaults", rivals...)
}
