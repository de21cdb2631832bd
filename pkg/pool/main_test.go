package pool_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a pool on a fake database.
type rig struct {
	*pool.Pool
	t   *testing.T
	db  *fakeDB
	log *logLines
}

// simulate runs a test in simulated time. The pool has the fake database's hooks unless setUp takes them away.
func simulate(t *testing.T, cfg pool.Config, test func(*testing.T, *rig), setUp ...func(*fakeDB, *pool.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, cfg, setUp...)
		synctest.Wait()
		test(t, r)
	})
}

func newRig(t *testing.T, cfg pool.Config, setUp ...func(*fakeDB, *pool.Config)) *rig {
	t.Helper()
	r := &rig{t: t, db: &fakeDB{}, log: &logLines{}}
	cfg.Name, cfg.Hooks, cfg.Logger = "ORDERS", r.db.hooks(), zerolog.New(r.log)
	for _, f := range setUp {
		f(r.db, &cfg)
	}
	var err error
	r.Pool, err = pool.New(r.db, "postgres", cfg)
	wantErr(t, err, nil)
	t.Cleanup(func() {
		wantErr(t, r.Close(within(t, time.Minute)), nil)
		r.db.each(func(c *fakeConn) {
			if c.closes != 1 || c.statements != 0 {
				t.Errorf("connection %d was closed %d times, and has %d statements left", c.id, c.closes, c.statements)
			}
		})
	})
	return r
}

func connectIn(d time.Duration) func(*fakeDB, *pool.Config) {
	return func(db *fakeDB, _ *pool.Config) { db.connectTime = d }
}

func refusing(db *fakeDB, _ *pool.Config)   { db.refuse = true }
func unkillable(db *fakeDB, _ *pool.Config) { db.unkillable = true }

// borrow acquires a connection, which is released at the end of the test at the latest.
func (r *rig) borrow() *pool.Conn {
	r.t.Helper()
	c, err := r.Acquire(r.t.Context())
	wantErr(r.t, err, nil)
	r.t.Cleanup(c.Release)
	return c
}

func (r *rig) borrowMany(n int) []*pool.Conn {
	r.t.Helper()
	conns := make([]*pool.Conn, n)
	for i := range conns {
		conns[i] = r.borrow()
	}
	return conns
}

func releaseAll(conns []*pool.Conn) {
	for _, c := range conns {
		c.Release()
	}
}

type answer struct {
	conn *pool.Conn
	err  error
}

// queue starts an Acquire, and returns once it is waiting or answered.
func (r *rig) queue(ctx context.Context) chan answer {
	answered := make(chan answer, 1)
	go func() {
		c, err := r.Acquire(ctx)
		answered <- answer{c, err}
	}()
	synctest.Wait()
	return answered
}

// pass lets simulated time go by.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	t.Cleanup(cancel)
	return ctx
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantErrText(t *testing.T, got error, text string) {
	t.Helper()
	if got == nil || !strings.Contains(got.Error(), text) {
		t.Fatalf("got error %v, want one with %q", got, text)
	}
}

type logLines struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logLines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logLines) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}
