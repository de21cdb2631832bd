package pool_test

import (
	"context"
	"database/sql/driver"
	"math"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

func TestBadConfigIsRefused(t *testing.T) {
	for text, cfg := range map[string]pool.Config{
		"MaxSize is -1, but must be at least 1":               {MaxSize: -1},
		"MinIdle is 3, but must not exceed MaxSize (2)":       {MinIdle: 3, MaxSize: 2},
		"InitialSize is 11, but must not exceed MaxSize (10)": {InitialSize: 11},
		"MinIdle is -1":               {MinIdle: -1},
		"InitialSize is -1":           {InitialSize: -1},
		"MaxConcurrentConnects is -1": {MaxConcurrentConnects: -1},
		"IdleTimeout is -1s":          {IdleTimeout: -time.Second},
		"AcquireTimeout is -1s":       {AcquireTimeout: -time.Second},
		"ConnectTimeout is -1s":       {ConnectTimeout: -time.Second},
	} {
		_, err := pool.New(&fakeDB{}, "", cfg)
		wantErrText(t, err, text)
	}
	_, err := pool.New(nil, "", pool.Config{})
	wantErrText(t, err, "the connector is nil")
}

func TestInitialSizeShrinksToMinIdle(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 5, MinIdle: 2, IdleTimeout: 5 * time.Minute}, func(t *testing.T, r *rig) {
		pass(5*time.Minute - time.Second)
		want(t, "sessions before the time-out", r.db.sessions(), 5)
		want(t, "keep-alive checks", r.db.conn(0).count("ping"), 9)
		pass(10 * time.Second)
		want(t, "sessions after it", r.db.sessions(), 2)
		want(t, "connects", r.Stats().Connects, 5)
	})
}

func TestHugeDurationsWork(t *testing.T) {
	for _, d := range []time.Duration{100000000 * time.Second, math.MaxInt64} {
		cfg := pool.Config{InitialSize: 2, IdleTimeout: d, MaxLifetime: d, LeakThreshold: d, AcquireTimeout: d, ConnectTimeout: d}
		simulate(t, cfg, func(t *testing.T, r *rig) {
			r.borrow()
			pass(24 * time.Hour)
			want(t, "sessions", r.db.sessions(), 2)
			want(t, "connects", r.Stats().Connects, 2)
			want(t, "log lines", r.log.count("\n"), 0)
		})
	}
}

func TestLightTrafficLetsSpareConnectionsGo(t *testing.T) {
	simulate(t, pool.Config{IdleTimeout: 2 * time.Minute}, func(t *testing.T, r *rig) {
		releaseAll(r.borrowMany(8))
		for range 200 {
			r.borrow().Release()
			pass(700 * time.Millisecond)
		}
		want(t, "sessions", r.db.sessions(), 1)
		pass(3 * time.Minute)
		want(t, "sessions with no traffic", r.db.sessions(), 0)
	})
}

func TestMinIdleIsKeptBesideBorrowedConnections(t *testing.T) {
	simulate(t, pool.Config{MinIdle: 2, MaxSize: 5}, func(t *testing.T, r *rig) {
		for _, sessions := range []int{3, 4, 5, 5} {
			r.borrow()
			pass(time.Second)
			want(t, "sessions", r.db.sessions(), sessions)
		}
	})
}

func TestReservations(t *testing.T) {
	simulate(t, pool.Config{MinIdle: 1, MaxSize: 10, IdleTimeout: time.Minute}, func(t *testing.T, r *rig) {
		releaseFive := r.Reserve(5)
		r.Reserve(3)
		wantErr(t, r.Ready(t.Context()), nil)
		pass(10 * time.Minute)
		want(t, "sessions", r.db.sessions(), 8)

		releaseMany := r.Reserve(100)
		wantErr(t, r.Ready(t.Context()), nil)
		want(t, "sessions at the cap", r.db.sessions(), 10)

		releaseMany()
		releaseFive()
		releaseFive()
		pass(2 * time.Minute)
		want(t, "sessions left", r.db.sessions(), 3)
	}, connectIn(time.Second))
}

func TestLifetimesAreJittered(t *testing.T) {
	simulate(t, pool.Config{MinIdle: 10, MaxLifetime: 100 * time.Second}, func(t *testing.T, r *rig) {
		start := time.Now()
		held := r.borrow()
		pass(94 * time.Second)
		want(t, "stale early", held.Stale(), false)
		pass(7 * time.Second)
		want(t, "stale late", held.Stale(), true)
		want(t, "closed while borrowed", fake(held).closed(), false)

		ages := map[time.Duration]bool{}
		r.db.each(func(c *fakeConn) {
			if age := c.hungUp.Sub(start); age >= 95*time.Second && age <= 100*time.Second {
				ages[age] = true
			}
		})
		want(t, "different ages at closing", len(ages), 9)

		held.Release()
		pass(time.Second)
		want(t, "closed on return", fake(held).closed(), true)
		want(t, "sessions", r.db.sessions(), 10)
		want(t, "most sessions", read(r.db, &r.db.peak), 10)
	})
}

func TestResize(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 5, MaxSize: 5}, func(t *testing.T, r *rig) {
		conns := r.borrowMany(3)
		wantErrText(t, r.Resize(3, 2), "must not exceed MaxSize")
		wantErrText(t, r.Resize(0, 0), "must be at least 1")
		wantErr(t, r.Resize(0, 2), nil)
		pass(time.Second)
		want(t, "sessions", r.db.sessions(), 3)
		want(t, "stale", conns[1].Stale(), true)

		waiter := r.queue(t.Context())
		conns[0].Release()
		pass(time.Second)
		want(t, "sessions", r.db.sessions(), 2)
		want(t, "stale", conns[1].Stale(), false)
		want(t, "waiting", r.Stats().Waiting, 1)

		wantErr(t, r.Resize(2, 8), nil)
		defer (<-waiter).conn.Release()
		pass(time.Second)
		want(t, "sessions", r.db.sessions(), 5)
	})
}

func TestRefreshRetiresIdleBorrowedAndOpeningConnections(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 2}, func(t *testing.T, r *rig) {
		wantErr(t, r.Ready(t.Context()), nil)
		held := r.borrow()
		r.Reserve(3)
		r.Refresh()
		want(t, "stale", held.Stale(), true)
		held.Release()
		pass(time.Minute)
		for id := range 6 {
			want(t, "closed", r.db.conn(id).closed(), id < 3)
		}
	}, connectIn(time.Second))
}

func TestCloseWaitsForBorrowersAndTurnsAwayWaiters(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 1}, func(t *testing.T, r *rig) {
		c := r.borrow()
		waiter := r.queue(t.Context())
		time.AfterFunc(time.Second, c.Release)
		wantErr(t, r.Close(t.Context()), nil)
		want(t, "sessions", r.db.sessions(), 0)

		wantErr(t, (<-waiter).err, pool.ErrClosed)
		_, err := r.Acquire(t.Context())
		wantErr(t, err, pool.ErrClosed)
		wantErr(t, r.Ready(t.Context()), pool.ErrClosed)
		wantErr(t, r.Resize(0, 1), pool.ErrClosed)
	})
}

func TestCloseSeversWhatIsNotGivenBackInTime(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		err := r.Close(within(t, time.Second))
		wantErr(t, err, context.DeadlineExceeded)
		wantErrText(t, err, "1 still borrowed")
		pass(time.Second)
		want(t, "sessions", r.db.sessions(), 0)
		wantErr(t, c.PingContext(t.Context()), driver.ErrBadConn)
	})
}

func TestCloseCancelsAConnect(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 1}, func(t *testing.T, r *rig) {
		wantErr(t, r.Close(within(t, time.Second)), nil)
		want(t, "log lines", r.log.count("\n"), 0)
	}, connectIn(time.Hour))
}

func TestTrimClosesOnlyWhatNobodyWants(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 6, MinIdle: 2}, func(t *testing.T, r *rig) {
		defer r.borrow().Release()
		for _, step := range []struct{ trim, left int }{{1, 5}, {9, 3}} {
			r.Trim(step.trim)
			pass(time.Second)
			want(t, "sessions", r.db.sessions(), step.left)
		}
	})
}
