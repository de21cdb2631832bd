package pool

import (
	"container/list"
	"context"
	"runtime"
	"time"
)

// A waiter is a call of Acquire. It waits for the pool, never for a particular connect or check, so it takes whichever
// connection comes first and keeps its place when one turns out to be dead.
type waiter struct {
	conn  *Conn
	place *list.Element // nil once answered
	err   error
	wake  chan struct{} // made only if the answer does not come at once
}

// Acquire borrows a connection, which the caller must give back with Release, Discard or Abandon. Callers are served in
// order of arrival. The error is a *TimeoutError, a *ConnectError (with Config.FailFast), ErrClosed or ctx.Err().
func (p *Pool) Acquire(ctx context.Context) (*Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &waiter{conn: &Conn{pool: p}}
	if p.cfg.LeakThreshold > 0 {
		runtime.Callers(2, w.conn.callers[:])
	}

	p.mu.Lock()
	start := time.Now()
	w.place = p.waiters.PushBack(w)
	p.balance(start)
	if w.place != nil {
		w.wake = make(chan struct{})
	}
	p.mu.Unlock()

	if w.wake != nil {
		p.wait(ctx, w, start)
	}
	if w.err != nil {
		return nil, w.err
	}
	return w.conn, nil
}

func (p *Pool) wait(ctx context.Context, w *waiter, start time.Time) {
	timeout := time.NewTimer(p.cfg.AcquireTimeout)
	defer timeout.Stop()
	select {
	case <-w.wake:
	case <-ctx.Done():
	case <-timeout.C:
	}

	p.update(func(now time.Time) {
		waited := now.Sub(start)
		p.history.WaitTime += waited
		switch {
		case w.place == nil:
		case ctx.Err() != nil:
			p.answer(w, ctx.Err())
		default:
			p.history.Timeouts++
			p.answer(w, &TimeoutError{Pool: p.cfg.Name, Waited: waited, Stats: p.stats(), LastConnectError: p.history.LastConnectError})
		}
	})
}

// serve gives idle connections to waiters, the most recently used first so that the rest can time out.
func (p *Pool) serve(now time.Time) {
	// Stopping at one check for each waiter leaves older connections alone, even if a keep-alive has just vouched for them.
	for checks := 0; checks < p.waiters.Len() && len(p.idle) > 0 && !p.overdrawn && p.staying() <= p.maxSize; {
		switch newest := p.idle[len(p.idle)-1]; {
		case now.Sub(newest.verified) <= trustedFor:
			p.lend(p.takeNewest(), now)
		case p.checking < p.waiters.Len():
			p.startCheck(p.takeNewest())
			checks++
		default:
			return
		}
	}
	if err := p.history.LastConnectError; p.cfg.FailFast && err != nil && p.live() == 0 {
		p.turnAway(&ConnectError{Pool: p.cfg.Name, Err: err})
	}
}

func (p *Pool) lend(m *member, now time.Time) {
	w := p.firstWaiter()
	w.conn.member, w.conn.borrowed = m, now
	p.lent[m] = w.conn
	p.history.Acquires++
	if p.cfg.LeakThreshold > 0 {
		p.wakeBy(now.Add(p.cfg.LeakThreshold), now)
	}
	p.answer(w, nil)
}

func (p *Pool) turnAway(err error) {
	for p.waiters.Len() > 0 {
		p.answer(p.firstWaiter(), err)
	}
}

func (p *Pool) firstWaiter() *waiter {
	w, _ := p.waiters.Front().Value.(*waiter)
	return w
}

func (p *Pool) answer(w *waiter, err error) {
	p.waiters.Remove(w.place)
	w.place, w.err = nil, err
	if w.wake != nil {
		close(w.wake)
	}
}

// giveBack ends a borrow.
func (p *Pool) giveBack(c *Conn, f fate) {
	var reported bool
	p.update(func(now time.Time) {
		m := c.member
		delete(p.lent, m)
		if c.kept {
			p.kept--
		}
		reported = c.reported
		m.used, m.verified = now, now
		p.takeBack(m, f, now)
	})
	if reported {
		p.log.Info().Stringer("held", time.Since(c.borrowed).Round(time.Millisecond)).
			Msg("a connection that seemed leaked has been given back")
	}
}
