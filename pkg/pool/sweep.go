package pool

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// wakeBy has sweep run no later than due. The pool has this one timer, and only ever makes it earlier,
// so a borrow or a return almost never touches it.
func (p *Pool) wakeBy(due, now time.Time) {
	if p.closed || !p.wakeAt.IsZero() && !due.Before(p.wakeAt) {
		return
	}
	p.wakeAt = due
	if p.timer == nil {
		p.timer = time.AfterFunc(due.Sub(now), p.sweep)
	} else {
		p.timer.Reset(due.Sub(now))
	}
}

// sweep does what the passing of time calls for, and sets the timer for what is still to come.
func (p *Pool) sweep() {
	var leaks []*Conn
	p.update(func(now time.Time) {
		p.wakeAt = time.Time{}
		if !p.closed {
			p.sweepIdle(now)
			leaks = p.findLeaks(now)
		}
	})
	for _, c := range leaks {
		p.log.Warn().Stringer("held", time.Since(c.borrowed).Round(time.Millisecond)).Strs("borrowedAt", describe(c.callers[:])).
			Msg("a connection has not been given back, and may have leaked")
	}
}

func (p *Pool) sweepIdle(now time.Time) {
	// Checking a little early lets connections share a wake-up.
	const early = keepAlive / 3

	p.shedUnused(now)
	idle := p.idle
	p.idle = nil
	for _, m := range idle {
		switch {
		case p.outdated(m, now):
			p.retire(m, discard)
		case now.Sub(m.verified) >= keepAlive-early:
			p.startCheck(m)
		default:
			p.shelve(m, now)
		}
	}
}

// startCheck pings a connection in the background. That does not count as use.
func (p *Pool) startCheck(m *member) {
	p.checking++
	go func() {
		f, err := m.check()
		p.update(func(now time.Time) {
			p.checking--
			m.verified = now
			p.probe = p.probe || f != reuse
			p.takeBack(m, f, now)
		})
		if err != nil {
			p.log.Debug().Err(err).Msg("dropped an idle connection that failed its check")
		}
	}()
}

// check pings the database. Like every chore, it returns in time even if the driver does not.
func (l *link) check() (fate, error) {
	ctx, cancel := context.WithTimeout(context.Background(), choreTimeout)
	defer cancel()

	var err error
	returned := background(func() { err = l.ping(ctx) })
	switch {
	case !inTime(ctx, returned), err != nil && ctx.Err() != nil:
		return abandon, ctx.Err()
	case err != nil:
		return lost, err
	}
	return l.reset(), nil
}

// findLeaks returns the borrows that have newly passed the threshold.
func (p *Pool) findLeaks(now time.Time) []*Conn {
	if p.cfg.LeakThreshold < 0 {
		return nil
	}
	var leaks []*Conn
	for _, c := range p.lent {
		if c.kept || c.reported {
			continue
		}
		if due := c.borrowed.Add(p.cfg.LeakThreshold); now.Before(due) {
			p.wakeBy(due, now)
			continue
		}
		c.reported = true
		leaks = append(leaks, c)
	}
	return leaks
}

func describe(callers []uintptr) []string {
	if end := slices.Index(callers, 0); end >= 0 {
		callers = callers[:end]
	}
	var places []string
	for frames, more := runtime.CallersFrames(callers), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		places = append(places, fmt.Sprintf("%s (%s:%d)", frame.Function, frame.File, frame.Line))
	}
	return places
}
