package pool_test

import (
	"context"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

func abandon(c *pool.Conn) {
	fake(c).silence()
	c.Abandon()
}

func TestAbandonedSessionCountsUntilItIsGone(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 2}, func(t *testing.T, r *rig) {
		abandon(r.borrow())
		want(t, "abandoned", r.Stats().Abandoned, 1)
		pass(time.Minute)
		if tries := read(r.db, &r.db.ends); tries < 15 || tries > 25 {
			t.Fatalf("%d tries in a minute", tries)
		}
		want(t, "warnings", r.log.count("abandoned sessions have not ended"), 2)

		other := r.borrow()
		_, err := r.Acquire(t.Context())
		wantErrText(t, err, "1 abandoned")

		// The returned connection ends the session before it serves anyone.
		first, second := r.queue(t.Context()), r.queue(t.Context())
		set(r.db, &r.db.unkillable, false)
		other.Release()
		defer (<-first).conn.Release()
		defer (<-second).conn.Release()
		want(t, "abandoned", r.Stats().Abandoned, 0)
		want(t, "most sessions", read(r.db, &r.db.peak), 2)
	}, unkillable)
}

func TestCapGivesWayOnlyWhenNothingElseCanEndASession(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 3, AcquireTimeout: time.Hour}, func(t *testing.T, r *rig) {
		conns := r.borrowMany(3)
		abandon(conns[0])
		abandon(conns[1])
		waiter := r.queue(t.Context())
		pass(time.Minute)
		want(t, "sessions while a connection may come back", r.db.sessions(), 3)

		conns[2].Keep()
		pass(time.Minute)
		want(t, "sessions once none will", r.db.sessions(), 4)
		want(t, "waiting", r.Stats().Waiting, 1)
		want(t, "stale", conns[2].Stale(), false)

		set(r.db, &r.db.unkillable, false)
		defer (<-waiter).conn.Release()
		want(t, "sessions in the end", r.db.sessions(), 2)
		want(t, "most sessions", read(r.db, &r.db.peak), 4)
	}, unkillable)
}

func TestSessionsAboveALoweredCapAreEnded(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 4}, func(t *testing.T, r *rig) {
		conns := r.borrowMany(4)
		wantErr(t, r.Resize(0, 1), nil)
		for _, c := range conns {
			abandon(c)
		}
		r.borrow()
		want(t, "sessions", r.db.sessions(), 1)
	})
}

func TestWithoutEndAnAbandonedConnectionIsJustClosed(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 1}, func(t *testing.T, r *rig) {
		r.borrow().Abandon()
		want(t, "abandoned", r.Stats().Abandoned, 0)
		want(t, "connection", fake(r.borrow()).id, 1)
		want(t, "most sessions", read(r.db, &r.db.peak), 1)
	}, func(_ *fakeDB, cfg *pool.Config) { cfg.Hooks.End = nil })
}

func TestStatementCancelledByHangingUpIsEnded(t *testing.T) {
	simulate(t, pool.Config{}, func(t *testing.T, r *rig) {
		c := r.borrow()
		_, err := c.ExecContext(within(t, time.Second), "slow")
		wantErr(t, err, context.DeadlineExceeded)
		c.Release()
		pass(time.Second)
		want(t, "killed", read(r.db, &fake(c).killed), true)
	})
}

func TestCloseEndsAbandonedSessionsIfItCan(t *testing.T) {
	simulate(t, pool.Config{InitialSize: 2}, func(t *testing.T, r *rig) {
		c := r.borrow()
		time.AfterFunc(0, func() { abandon(c) })
		other := r.borrow()
		time.AfterFunc(time.Second, other.Release)
		wantErr(t, r.Close(t.Context()), nil)
		want(t, "killed", read(r.db, &fake(c).killed), true)
	})
}

func TestChoresAreBoundedEvenWithoutSever(t *testing.T) {
	simulate(t, pool.Config{MaxSize: 1}, func(t *testing.T, r *rig) {
		c := r.borrow()
		defer fake(c).hangUp()
		fake(c).silence()
		c.Discard()
		want(t, "connection", fake(r.borrow()).id, 1)
	}, func(_ *fakeDB, cfg *pool.Config) { cfg.Hooks.Sever = nil })
}
