package faultproxy

import (
	"bytes"
	"context"
	"sync/atomic"
	"time"
)

// laneDepth bounds what one direction holds back, at 32 MiB. Past it the
// sender waits, as it would on a full TCP window.
const laneDepth = 1024

// A packet is the data of one read, and the conditions for passing it on.
type packet struct {
	data []byte
	due  time.Time       // if set, not before this
	gate <-chan struct{} // if set, not before this closes
	lose *trap           // if set, the reply is to be dropped
}

// A lane delivers the packets of one direction in order. One goroutine calls
// send and close, and another calls run.
type lane struct {
	ctx     context.Context
	deliver func(packet)
	queue   chan packet
	pending atomic.Int32 // packets queued or being delivered by run
}

func newLane(ctx context.Context, deliver func(packet)) *lane {
	return &lane{ctx: ctx, deliver: deliver, queue: make(chan packet, laneDepth)}
}

// send does not keep p.data. A packet with nothing to wait for is delivered on
// the spot, so a proxy with no fault set neither copies nor switches goroutines.
func (l *lane) send(p packet) {
	if p.due.IsZero() && p.gate == nil && l.pending.Load() == 0 {
		l.deliver(p)
		return
	}
	p.data = bytes.Clone(p.data)
	l.pending.Add(1)
	select {
	case l.queue <- p:
	case <-l.ctx.Done():
	}
}

func (l *lane) close() { close(l.queue) }

// run delivers queued packets until the lane is closed and empty, or its context ends.
func (l *lane) run() {
	var alarm alarm
	defer alarm.close()
	for p := range l.queue {
		if p.gate != nil {
			select {
			case <-p.gate:
			case <-l.ctx.Done():
			}
		}
		if wait := time.Until(p.due); wait > 0 {
			alarm.sleep(l.ctx, wait)
		}
		if l.ctx.Err() != nil {
			return
		}
		l.deliver(p)
		l.pending.Add(-1)
	}
}

// sleep waits on the runtime's timers, for d or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
