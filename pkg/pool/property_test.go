package pool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

// TestPromisesHoldUnderRandomUse mixes borrowers, faults and resizes.
// A failure prints its seed; pass it to -rapid.seed to draw the same steps again.
func TestPromisesHoldUnderRandomUse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := newModel(t)
			defer m.stop()
			t.Repeat(map[string]func(*rapid.T){
				"":         m.check,
				"acquire":  m.acquire,
				"burst":    m.burst,
				"cancel":   m.cancel,
				"giveBack": m.giveBack,
				"keep":     m.keep,
				"wait":     m.wait,
				"resize":   m.resize,
				"reserve":  m.reserve,
				"refresh":  func(*rapid.T) { m.Refresh() },
				"fault":    m.fault,
			})
			m.recovers(t)
		})
	})
}

type request struct {
	answered chan answer
	cancel   context.CancelFunc
}

// A model drives a pool and knows what its borrowers have been given.
type model struct {
	*pool.Pool
	db       *fakeDB
	waiting  []request // in order of arrival
	held     []*pool.Conn
	reserved func()

	// Guarded by db.mu.
	maxSize int
	kept    map[*fakeConn]bool
	breach  string
}

func newModel(t *rapid.T) *model {
	m := &model{
		db:       &fakeDB{connectTime: rapid.SampledFrom([]time.Duration{0, 5 * time.Millisecond, time.Second}).Draw(t, "connectTime")},
		maxSize:  rapid.IntRange(1, 5).Draw(t, "maxSize"),
		kept:     map[*fakeConn]bool{},
		reserved: func() {},
	}
	m.db.onConnect = m.checkCap
	var err error
	m.Pool, err = pool.New(m.db, "", pool.Config{
		MaxSize:               m.maxSize,
		InitialSize:           rapid.IntRange(0, m.maxSize).Draw(t, "initialSize"),
		MinIdle:               rapid.IntRange(0, m.maxSize).Draw(t, "minIdle"),
		MaxConcurrentConnects: rapid.IntRange(1, 3).Draw(t, "maxConcurrentConnects"),
		FailFast:              rapid.Bool().Draw(t, "failFast"),
		IdleTimeout:           10 * time.Second,
		MaxLifetime:           time.Minute,
		Hooks:                 m.db.hooks(),
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// checkCap runs on the database's side as each connect starts. The cap may give way
// only to a lone connect, and only when all other sessions are abandoned or kept.
func (m *model) checkCap() {
	sessions := m.db.countSessions()
	if sessions <= m.maxSize {
		return
	}
	others := m.db.connecting - 1
	for _, c := range m.db.conns {
		abandoned := c.silent && !c.hungUp.IsZero()
		if c.hasSession() && !abandoned && !m.kept[c] {
			others++
		}
	}
	if others > 0 {
		m.breach = fmt.Sprintf("%d sessions under a cap of %d, with %d neither abandoned nor kept", sessions, m.maxSize, others)
	}
}

func (m *model) check(t *rapid.T) {
	synctest.Wait()
	if breach := read(m.db, &m.breach); breach != "" {
		t.Fatal(breach)
	}

	for i := 0; i < len(m.waiting); {
		r := m.waiting[i]
		select {
		case a := <-r.answered:
			r.cancel()
			m.waiting = slices.Delete(m.waiting, i, i+1)
			m.receive(t, a, i)
		default:
			i++
		}
	}

	s := m.Stats()
	if s.Active != len(m.held) || s.Waiting != len(m.waiting) || s.Open != s.Active+s.Idle+s.Opening+s.Closing+s.Abandoned {
		t.Fatalf("%+v, with %d held and %d waiting", s, len(m.held), len(m.waiting))
	}
	if sessions := m.db.sessions(); sessions > s.Open {
		t.Fatalf("the database has %d sessions, but the pool counts %+v", sessions, s)
	}
}

func (m *model) receive(t *rapid.T, a answer, overtaken int) {
	if a.err != nil {
		_, timedOut := errors.AsType[*pool.TimeoutError](a.err)
		if !timedOut && !errors.Is(a.err, errRefused) && !errors.Is(a.err, context.Canceled) {
			t.Fatal(a.err)
		}
		return
	}
	twice := slices.ContainsFunc(m.held, func(c *pool.Conn) bool { return fake(c) == fake(a.conn) })
	m.held = append(m.held, a.conn)
	switch {
	case overtaken > 0:
		t.Fatalf("a waiter overtook %d others", overtaken)
	case twice:
		t.Fatal("a connection was lent twice")
	case fake(a.conn).closed(), a.conn.InTransaction():
		t.Fatal("a connection was lent closed or in a transaction")
	case len(m.held) > read(m.db, &m.maxSize):
		t.Fatal("a connection was lent above the cap")
	}
}

func (m *model) acquire(*rapid.T) {
	ctx, cancel := context.WithCancel(context.Background())
	r := request{answered: make(chan answer, 1), cancel: cancel}
	m.waiting = append(m.waiting, r)
	go func() {
		c, err := m.Acquire(ctx)
		r.answered <- answer{c, err}
	}()
}

func (m *model) burst(t *rapid.T) {
	for range 4 {
		m.acquire(t)
		synctest.Wait()
	}
}

func pick[T any](t *rapid.T, from []T) int {
	if len(from) == 0 {
		t.Skip("nothing to pick from")
	}
	return rapid.IntRange(0, len(from)-1).Draw(t, "index")
}

func (m *model) cancel(t *rapid.T) { m.waiting[pick(t, m.waiting)].cancel() }

func (m *model) keep(t *rapid.T) {
	c := m.held[pick(t, m.held)]
	m.db.locked(func() { m.kept[fake(c)] = true })
	c.Keep()
}

func (m *model) giveBack(t *rapid.T) {
	i := pick(t, m.held)
	c := m.held[i]
	how := rapid.SampledFrom([]string{"release", "in a transaction", "discard", "abandon"}).Draw(t, "how")
	m.held = slices.Delete(m.held, i, i+1)
	switch how {
	case "in a transaction":
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.Begin(ctx, nil)
	case "discard":
		c.Discard()
	case "abandon":
		abandon(c)
	}
	c.Release()
	synctest.Wait()
	m.db.locked(func() { delete(m.kept, fake(c)) })
}

func (m *model) wait(t *rapid.T) {
	time.Sleep(rapid.SampledFrom([]time.Duration{time.Millisecond, 30 * time.Millisecond, time.Second, 7 * time.Second, 40 * time.Second}).Draw(t, "time"))
}

func (m *model) resize(t *rapid.T) {
	maxSize := rapid.IntRange(1, 5).Draw(t, "maxSize")
	minIdle := rapid.IntRange(0, maxSize).Draw(t, "minIdle")
	set(m.db, &m.maxSize, maxSize)
	if err := m.Resize(minIdle, maxSize); err != nil {
		t.Fatal(err)
	}
}

func (m *model) reserve(t *rapid.T) {
	n := rapid.IntRange(0, 6).Draw(t, "n")
	m.reserved()
	m.reserved = m.Reserve(n)
}

func (m *model) fault(t *rapid.T) {
	switch rapid.SampledFrom([]string{"silence", "kill", "refuse", "unkillable"}).Draw(t, "fault") {
	case "silence":
		m.db.each(func(c *fakeConn) { c.silent = c.silent || c.hungUp.IsZero() })
	case "kill":
		m.db.each(func(c *fakeConn) { c.killed = c.killed || c.hungUp.IsZero() })
	case "refuse":
		m.db.locked(func() { m.db.refuse = !m.db.refuse })
	case "unkillable":
		m.db.locked(func() { m.db.unkillable = !m.db.unkillable })
	}
}

// recovers checks that, once the faults end, no slot has been lost and nothing is left behind.
func (m *model) recovers(t *rapid.T) {
	m.db.locked(func() { m.db.refuse, m.db.unkillable = false, false })
	m.letGo()
	pass(2 * time.Minute)

	for range m.Stats().MaxSize {
		m.acquire(t)
		synctest.Wait()
	}
	pass(10 * time.Second)
	m.check(t)
	if s := m.Stats(); s.Active != s.MaxSize || s.LastConnectError != nil {
		t.Fatalf("the pool did not recover: %+v", s)
	}

	m.stop()
	if s := m.Stats(); s.Open != 0 || m.db.sessions() != 0 {
		t.Fatalf("%d sessions are left, and %+v", m.db.sessions(), s)
	}
	m.db.each(func(c *fakeConn) {
		if c.closes != 1 {
			t.Errorf("connection %d was closed %d times", c.id, c.closes)
		}
	})
}

func (m *model) letGo() {
	for _, r := range m.waiting {
		r.cancel()
		if a := <-r.answered; a.err == nil {
			m.held = append(m.held, a.conn)
		}
	}
	releaseAll(m.held)
	m.waiting, m.held = nil, nil
}

func (m *model) stop() {
	m.letGo()
	_ = m.Close(context.Background())
}
