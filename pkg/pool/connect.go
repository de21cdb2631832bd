package pool

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// startConnects opens connections in the background, as far as demand, the cap and the pace allow.
func (p *Pool) startConnects(now time.Time) {
	if p.live() >= p.maxSize {
		// With no room to probe in, an old failure would stand for ever, although every connection works.
		p.probe, p.history.LastConnectError = false, nil
	}
	for p.needsConnect() {
		full := p.open() >= p.maxSize
		if full && !p.mayOverdraw() {
			return
		}
		if now.Before(p.connects.next) {
			p.wakeBy(p.connects.next, now)
			return
		}
		p.overdrawn = p.overdrawn || full
		p.opening++
		p.history.Peak = max(p.history.Peak, p.open())
		go p.connect(p.generation)
	}
}

func (p *Pool) needsConnect() bool {
	if p.probe || p.history.LastConnectError != nil {
		return p.opening == 0
	}
	if p.opening >= p.cfg.MaxConcurrentConnects {
		return false
	}
	return p.live()+p.opening < p.wanted() || p.mayOverdraw()
}

// connect fills a slot that is counted in p.opening.
func (p *Pool) connect(generation int) {
	ctx, cancel := context.WithTimeout(p.running, p.cfg.ConnectTimeout)
	defer cancel()

	m := &member{generation: generation}
	var err error
	returned := background(func() { err = p.dial(ctx, m) })
	if !inTime(ctx, returned) {
		// The driver ignores its context. Other connects may start, but this one may yet become a session.
		p.connectFailed(p.connectTimeout(ctx.Err()), func() { p.overdue++ })
		<-returned
		p.update(func(time.Time) {
			p.overdue--
			p.retire(m, discard)
		})
		return
	}

	switch {
	case err == nil:
		p.connected(m)
	case ctx.Err() != nil:
		p.connectFailed(p.connectTimeout(err), func() { p.retire(m, discard) })
	case m.link != nil:
		p.connectFailed(err, func() { p.retire(m, discard) })
	default:
		p.connectFailed(err, func() {})
	}
}

func (p *Pool) connectTimeout(cause error) error {
	return fmt.Errorf("no answer within %v: %w", p.cfg.ConnectTimeout, cause)
}

// dial opens and prepares m.link, which needs closing if it is set, even after an error.
func (p *Pool) dial(ctx context.Context, m *member) error {
	raw, err := p.connector.Connect(ctx)
	if err != nil {
		return err
	}
	conn, ok := raw.(driverConn)
	if !ok {
		_ = raw.Close()
		return errOldDriver
	}
	m.link = newLink(p.patient, conn, p.driverName, p.cfg.Hooks.Sever)
	if p.cfg.Hooks.Opened == nil {
		return nil
	}
	f := p.runHook(m, func(c *Conn) { m.session, err = p.cfg.Hooks.Opened(ctx, c) })
	if err == nil && f != reuse {
		return errSpoiled
	}
	return err
}

func (p *Pool) connected(m *member) {
	var failures int
	p.update(func(now time.Time) {
		p.opening--
		p.history.Connects++
		p.probe, p.history.LastConnectError = false, nil
		failures = p.connects.failures
		p.connects.reset()

		m.used, m.verified = now, now
		if life := p.cfg.MaxLifetime; life > 0 {
			m.expires = now.Add(life - jitter(life/20))
		}
		if m.generation == p.generation {
			p.shelve(m, now)
		} else {
			p.retire(m, discard)
		}
	})
	if failures > 0 {
		p.log.Info().Int("failures", failures).Msg("connected to the database again")
	}
}

// connectFailed books a failure. passSlot runs under the lock, and takes over the slot if it is not free yet.
func (p *Pool) connectFailed(err error, passSlot func()) {
	var failures int
	p.update(func(now time.Time) {
		p.opening--
		passSlot()
		if p.closed {
			return
		}
		p.history.ConnectFailures++
		p.history.LastConnectError = err
		p.connects.fail(now)
		failures = p.connects.failures
	})
	if worthLogging(failures) {
		p.log.Warn().Err(err).Int("failures", failures).Msg("cannot connect to the database; still trying")
	}
}

// A backoff spaces out the attempts at something that keeps failing.
type backoff struct {
	failures int       // in a row
	next     time.Time // the earliest next attempt
}

func (b *backoff) fail(now time.Time) {
	const shortest, longest = 10 * time.Millisecond, 5 * time.Second
	delay := min(shortest<<min(b.failures, 10), longest)
	b.failures++
	b.next = now.Add(max(delay-jitter(delay/4), shortest))
}

func (b *backoff) reset() { *b = backoff{} }

// worthLogging picks the 1st, 2nd, 4th, 8th... failure in a row.
func worthLogging(failures int) bool { return failures > 0 && failures&(failures-1) == 0 }

func jitter(most time.Duration) time.Duration {
	return rand.N(most + 1)
}
