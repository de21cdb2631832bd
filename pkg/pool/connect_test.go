package pool_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

func TestConnectsArePaced(t *testing.T) {
	for setting, atOnce := range map[int]int{0: 1, 3: 3} {
		simulate(t, pool.Config{InitialSize: 9, MaxConcurrentConnects: setting}, func(t *testing.T, r *rig) {
			wantErr(t, r.Ready(t.Context()), nil)
			want(t, "sessions", r.db.sessions(), 9)
			want(t, "connects at once", read(r.db, &r.db.peakConnecting), atOnce)
		}, connectIn(time.Second))
	}
}

func TestOutageIsProbedAtTheBackOffPace(t *testing.T) {
	simulate(t, pool.Config{MaxConcurrentConnects: 4}, func(t *testing.T, r *rig) {
		for range 100 {
			_, err := r.Acquire(within(t, 100*time.Millisecond))
			wantErr(t, err, context.DeadlineExceeded)
		}
		pass(time.Hour)
		wantErr(t, r.Stats().LastConnectError, errRefused)

		attempts := read(r.db, &r.db.attempts)
		gaps := map[time.Duration]bool{}
		for i, longest := 1, 10*time.Millisecond; i < len(attempts); i, longest = i+1, min(2*longest, 5*time.Second) {
			gap := attempts[i].Sub(attempts[i-1])
			if gap < max(longest*3/4, 10*time.Millisecond) || gap > longest {
				t.Fatalf("attempt %d came after %v, want a little under %v", i, gap, longest)
			}
			gaps[gap] = true
		}
		want(t, "jittered", len(gaps) > len(attempts)/2, true)
		want(t, "warnings for some 800 failures", r.log.count("cannot connect"), 10)

		set(r.db, &r.db.refuse, false)
		pass(5 * time.Second)
		wantErr(t, r.Stats().LastConnectError, nil)
		want(t, "recoveries logged", r.log.count("connected to the database again"), 1)
		want(t, "sessions", r.db.sessions(), 1)
	}, refusing)
}

func TestFailFast(t *testing.T) {
	simulate(t, pool.Config{FailFast: true}, func(t *testing.T, r *rig) {
		for range 2 {
			_, err := r.Acquire(t.Context())
			if _, ok := errors.AsType[*pool.ConnectError](err); !ok {
				t.Fatalf("got %v", err)
			}
			wantErr(t, err, errRefused)
		}
		want(t, "attempts", r.Stats().ConnectFailures, 1)

		set(r.db, &r.db.refuse, false)
		pass(time.Second)
		c := r.borrow()

		// While one connection is open, waiting for it makes sense.
		set(r.db, &r.db.refuse, true)
		time.AfterFunc(time.Second, c.Release)
		want(t, "connection", fake(r.borrow()), fake(c))
	}, refusing)
}

func TestReadyReturnsTheConnectFailure(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 2}, func(t *testing.T, r *rig) {
		wantErrText(t, r.Ready(t.Context()), "pool ORDERS: cannot connect: connection refused")
		set(r.db, &r.db.refuse, false)
		pass(time.Minute)
		wantErr(t, r.Ready(t.Context()), nil)
		want(t, "sessions", r.db.sessions(), 2)
	}, refusing, connectIn(time.Second))
}

func TestFailureIsForgottenWhenThePoolIsFull(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 1}, func(t *testing.T, r *rig) {
		set(r.db, &r.db.refuse, true)
		r.Reserve(2)
		wantErr(t, r.Ready(t.Context()), errRefused)
		wantErr(t, r.Resize(0, 1), nil)
		wantErr(t, r.Stats().LastConnectError, nil)
	})
}

func TestSlowConnectTimesOut(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 1, ConnectTimeout: time.Second}, func(t *testing.T, r *rig) {
		err := r.Ready(t.Context())
		wantErr(t, err, context.DeadlineExceeded)
		wantErrText(t, err, "no answer within 1s")
	}, connectIn(time.Hour))
}

func TestHungLoginHoldsItsSlotButNotTheOthers(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 2, ConnectTimeout: time.Second}, func(t *testing.T, r *rig) {
		login := make(chan struct{})
		set(r.db, &r.db.hangLogin, login)
		waiter := r.queue(t.Context())
		set(r.db, &r.db.hangLogin, nil)
		defer (<-waiter).conn.Release()

		_, err := r.Acquire(t.Context())
		wantErrText(t, err, "1 active, 0 idle, 1 opening")
		close(login)
		r.borrow()
		want(t, "most sessions", read(r.db, &r.db.peak), 2)
	})
}

func TestFailingOpenedHookIsAFailedConnect(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 1, MaxSize: 1}, func(t *testing.T, r *rig) {
		wantErr(t, r.Ready(t.Context()), errSyntax)
		pass(time.Minute)
		want(t, "connects", r.Stats().Connects, 0)
		want(t, "most sessions", read(r.db, &r.db.peak), 1)
	}, func(_ *fakeDB, cfg *pool.Config) {
		cfg.Hooks.Opened = func(ctx context.Context, c *pool.Conn) (any, error) {
			return c.ExecContext(ctx, "nonsense")
		}
	})
}

func TestKeepAliveNoticesAnOutageAndReplacesConnections(t *testing.T) {
	for _, minIdle := range []int{0, 3} {
		simulate(t, pool.Config{InitialSize: 3, MinIdle: minIdle}, func(t *testing.T, r *rig) {
			set(r.db, &r.db.refuse, true)
			r.db.each(func(c *fakeConn) { c.killed = true })
			pass(30 * time.Second)
			wantErr(t, r.Stats().LastConnectError, errRefused)
			set(r.db, &r.db.refuse, false)
			pass(5 * time.Second)
			want(t, "sessions", r.db.sessions(), max(minIdle, 1))
		})
	}
}
