package pool_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

// This is the spike that HikariCP's authors use to compare pools. Those whose callers connect end with 40 or more.
func TestSpikeOpensFewConnections(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 5, MinIdle: 5, MaxSize: 50}, func(t *testing.T, r *rig) {
		wantErr(t, r.Ready(t.Context()), nil)
		pass(time.Second)
		var borrowers sync.WaitGroup
		for range 50 {
			borrowers.Go(func() {
				c, err := r.Acquire(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				time.Sleep(2 * time.Millisecond)
				c.Release()
			})
		}
		borrowers.Wait()
		pass(10 * time.Second)
		want(t, "most connections", read(r.db, &r.db.peak), 6)
	}, connectIn(150*time.Millisecond))
}

func TestWaitersAreServedInOrder(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 1}, func(t *testing.T, r *rig) {
		c := r.borrow()
		ctx, giveUp := context.WithCancel(t.Context())
		first, impatient, second := r.queue(t.Context()), r.queue(ctx), r.queue(t.Context())
		giveUp()
		wantErr(t, (<-impatient).err, context.Canceled)

		c.Release()
		newcomer := r.queue(t.Context())
		for _, next := range []chan answer{first, second, newcomer} {
			a := <-next
			wantErr(t, a.err, nil)
			a.conn.Release()
		}
	})
}

func TestWaiterTakesWhicheverConnectionComesFirst(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		time.AfterFunc(time.Millisecond, c.Release)
		want(t, "connection", fake(r.borrow()), fake(c))
		want(t, "still opening", r.Stats().Opening, 1)
		want(t, "wait time", r.Stats().WaitTime, time.Second+time.Millisecond)
	}, connectIn(time.Second))
}

func TestTimeoutSaysWhatThePoolHeld(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 3, AcquireTimeout: 2 * time.Second}, func(t *testing.T, r *rig) {
		r.borrowMany(2)
		set(r.db, &r.db.refuse, true)
		time.AfterFunc(time.Second, func() { _, _ = r.Acquire(t.Context()) })
		defer pass(time.Minute) // for that one to time out too

		_, err := r.Acquire(t.Context())
		if _, ok := errors.AsType[*pool.TimeoutError](err); !ok {
			t.Fatalf("got %v", err)
		}
		wantErr(t, err, errRefused)
		want(t, "text", err.Error(), "pool ORDERS: no connection after 2s (2 active, 0 idle, 0 opening, 0 closing, 0 abandoned, cap 3; 2 waiting); "+
			"the last connect failed: connection refused")
		want(t, "time-outs", r.Stats().Timeouts, 1)
	})
}

func TestOnlyConnectionsIdleForAWhileAreChecked(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 1}, func(t *testing.T, r *rig) {
		pass(500 * time.Millisecond)
		r.borrow().Release()
		want(t, "pings", r.db.conn(0).count("ping"), 0)
		pass(501 * time.Millisecond)
		r.borrow().Release()
		want(t, "pings", r.db.conn(0).count("ping"), 1)
	})
}

func TestFailedCheckDoesNotCostAWaiterItsPlace(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 1, MaxSize: 1}, func(t *testing.T, r *rig) {
		pass(time.Second)
		r.db.each(func(c *fakeConn) { c.killed = true })
		first, second := r.queue(t.Context()), r.queue(t.Context())
		c := (<-first).conn
		want(t, "connection", fake(c).id, 1)
		c.Release()
		(<-second).conn.Release()
		want(t, "sessions ended", read(r.db, &r.db.ends), 0)
	})
}

func TestSilentConnectionsDoNotEachCostATimeout(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 10, MaxSize: 10, AcquireTimeout: 15 * time.Second}, func(t *testing.T, r *rig) {
		pass(time.Second)
		r.db.each(func(c *fakeConn) { c.silent = true })
		wantErr(t, r.borrow().PingContext(t.Context()), nil)
		pass(time.Second)
		want(t, "sessions ended", read(r.db, &r.db.ends), 10)
	})
}

func TestLeakWarningSaysWhere(t *testing.T) {
	simulate(t, pool.Config{LeakThreshold: time.Minute}, func(t *testing.T, r *rig) {
		r.borrow().Release()
		r.borrow().Keep()
		pass(time.Second)
		leaked := r.borrow()
		pass(time.Minute - 1)
		want(t, "early warnings", r.log.count("may have leaked"), 0)
		pass(time.Hour)
		want(t, "warnings", r.log.count("may have leaked"), 1)
		want(t, "mentions of this test", r.log.count("TestLeakWarningSaysWhere"), 1)
		leaked.Release()
		want(t, "all-clears", r.log.count("has been given back"), 1)
	})
}

func TestLifetimesAndLeakWarningsCanBeOff(t *testing.T) {
	simulate(t, pool.Config{MaxLifetime: -1, LeakThreshold: -1}, func(t *testing.T, r *rig) {
		c := r.borrow()
		pass(1000 * time.Hour)
		want(t, "stale", c.Stale(), false)
		want(t, "warnings", r.log.count("leaked"), 0)
	})
}

func BenchmarkAcquireRelease(b *testing.B) {
	p, err := pool.New(&fakeDB{}, "", pool.Config{})
	if err != nil {
		b.Fatal(err)
	}
	defer p.Close(b.Context())
	b.ReportAllocs()
	for b.Loop() {
		c, err := p.Acquire(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		c.Release()
	}
}
