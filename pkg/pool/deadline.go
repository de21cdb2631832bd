package pool

import (
	"context"
	"sync"
	"time"
)

// A watch severs a connection if a call is still running a grace period after its context ended.
// Until the context ends it costs no goroutine and no timer.
type watch struct {
	unhook func() bool

	mu      sync.Mutex // held while severing, so that none begins after stop has returned
	stopped bool
	timer   *time.Timer
}

// watch returns nil, which can be stopped too, if there is nothing to watch.
func (l *link) watch(ctx context.Context) *watch {
	if l.severHook == nil || ctx.Done() == nil {
		return nil
	}
	w := &watch{}
	w.unhook = context.AfterFunc(ctx, func() {
		w.unlessStopped(func() {
			w.timer = time.AfterFunc(grace, func() { w.unlessStopped(l.sever) })
		})
	})
	return w
}

func (w *watch) unlessStopped(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		f()
	}
}

func (w *watch) stop() {
	if w == nil || w.unhook() {
		return
	}
	w.unlessStopped(func() {
		w.stopped = true
		if w.timer != nil {
			w.timer.Stop()
		}
	})
}

// background runs f in a goroutine, so that the pool can stop waiting for a driver that never returns.
func background(f func()) (returned <-chan struct{}) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}

// inTime waits for a background call until ctx has ended, the connection has been severed, and that too has not helped.
func inTime(ctx context.Context, returned <-chan struct{}) bool {
	select {
	case <-returned:
		return true
	case <-ctx.Done():
	}
	select {
	case <-returned:
		return true
	case <-time.After(grace + grace/2):
		return false
	}
}
