//go:build linux

package bench

import (
	"cmp"
	"testing"
	"time"
)

const (
	perSecond  = "messages/s"
	cpuEach    = "CPU µs/message"
	peakMemory = "peak MiB"
)

// drain fills the queue, starts a contender, and times it from its first acknowledgements to the empty queue.
func (a *arena) drain(standard load) func(contender) []figure {
	return func(c contender) []figure {
		l := cmp.Or(c.load, standard)
		a.publish(l, 1, l.count)
		p := a.start(c.command(a))
		defer p.stop()
		left := l.count
		p.until(func() bool { left = a.depth(); return left < l.count })
		start := time.Now()
		p.until(func() bool { return a.depth() == 0 })
		figures := []figure{
			{perSecond, float64(left) / time.Since(start).Seconds()},
			{cpuEach, float64(p.cpu().Microseconds()) / float64(l.count)},
			{peakMemory, p.mebibytes("VmHWM")},
		}
		a.verify(l)
		return figures
	}
}

func TestPostgres(t *testing.T) {
	a := newArena(t, "postgres")
	withLedger, plain := loop("loop with a ledger", "-linger=20ms", "-workers=2", "-ledger"), loop("loop", "-linger=20ms", "-workers=2")
	r := a.compare(a.drain(load{count: *messages}),
		append([]contender{ours("defaults", ""), withLedger, ours("atLeastOnce", "delivery: atLeastOnce"), plain}, outside[a.work]...)...)
	r.ratio(perSecond, "defaults", append([]contender{withLedger}, outside[a.work]...)...)
	r.ratio(perSecond, "atLeastOnce", append([]contender{plain}, outside[a.work]...)...)
	r.ratio(peakMemory, "defaults", outside[a.work]...)
}

func TestPostgresRowByRow(t *testing.T) {
	a := newArena(t, "postgres")
	plain := loop("loop", "-batch=1", "-workers=16")
	a.compare(a.drain(load{count: *messages / 5}),
		ours("16 instances", "commitCount: 1, delivery: atLeastOnce, additionalInstances: 15, startInstancesWhenFlowStarts: true"), plain,
	).ratio(perSecond, "16 instances", plain)
}

func TestQueueToQueue(t *testing.T) { beside(t, "queue", "-linger=20ms", "-workers=2") }
func TestMariaDB(t *testing.T)      { beside(t, "mariadb", "-linger=20ms", "-workers=2", "-ledger") }
func TestSQLite(t *testing.T)       { beside(t, "sqlite", "-linger=20ms", "-ledger") }

// beside compares default settings with the loop.
func beside(t *testing.T, work string, loopArgs ...string) {
	a := newArena(t, work)
	rivals := append([]contender{loop("loop", loopArgs...)}, outside[work]...)
	a.compare(a.drain(load{count: *messages}), append([]contender{ours("defaults", "")}, rivals...)...).ratio(perSecond, "defaults", rivals...)
}

func withLoad(name string, l load) contender {
	c := ours(name, "")
	c.load = l
	return c
}

func TestBadMessages(t *testing.T) {
	a := newArena(t, "postgres")
	clean := withLoad("clean", load{count: *messages})
	r := a.compare(a.drain(load{}), clean,
		withLoad("1% malformed", load{count: *messages, malformedEvery: 100}), withLoad("0.1% refused", load{count: *messages, refusedEvery: 1000}))
	r.ratio(perSecond, "1% malformed", clean)
	r.ratio(perSecond, "0.1% refused", clean)
}

func TestBacklogSize(t *testing.T) {
	a := newArena(t, "postgres")
	small := withLoad("a backlog", load{count: sized(100_000, 200)})
	a.compare(a.drain(load{}), small, withLoad("ten times that", load{count: 10 * small.load.count})).ratio(peakMemory, "ten times that", small)
}

func TestMessageSize(t *testing.T) {
	a := newArena(t, "postgres")
	small, large := withLoad("245 bytes", load{count: *messages}), withLoad("2,450 bytes", load{count: *messages / 3, scale: 10})
	r := a.compare(a.drain(load{}), small, large, withLoad("24,500 bytes", load{count: *messages / 30, scale: 100}))
	r.ratio(cpuEach, large.name, small)
	r.ratio(cpuEach, "24,500 bytes", large)
}
