// Package selector takes messages off queues by their ids, as MQGET does.
//
// Messages wait on their queue, where stops and crashes cannot lose them, and leave it by position. All flows
// of a server share one index of each queue, which also keeps two units from having the same message.
// Between servers, and over a crash, that is the job of the receipts which the caller keeps.
package selector

import (
	"context"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// Queue is a queue of a broker.
type Queue struct{ Broker, Name string }

// Match has the bytes of the ids that a message must have. One that is empty, or all zeros, fits any.
type Match struct{ MsgID, CorrelID string }

// Request says which message is wanted.
type Request struct {
	Queue Queue
	Match
	// Wait is how long to wait for it; for ever if negative.
	Wait time.Duration
	// Cursor, if set, asks only for a look at the next message after it, and is moved on to that.
	Cursor *transport.Identity
	// Fits, if set, passes over the messages that it refuses. It must be quick.
	Fits func(nodes.Subject) bool
	// passOver is told of those.
	passOver func(*entry)
}

// The pause between looks at a queue grows with the time waited, within these bounds.
const shortestPause, longestPause = time.Millisecond, 50 * time.Millisecond

// await returns nil if no message came in time.
func (x *index) await(ctx context.Context, r *Request) (*entry, *transport.Delivery, error) {
	start, wait := time.Now(), r.Wait
	if x.holder != nil && wait >= 0 {
		wait = x.holder.patience(wait)
	}
	for at, complete := start, false; ; {
		if e, d, err := x.take(ctx, r); d != nil || err != nil {
			return e, d, err
		}
		if complete {
			waited := time.Since(start)
			if wait >= 0 && waited >= wait {
				return nil, nil, x.holder.blindness()
			}
			at = time.Now() // a scan that another makes meanwhile will do
			if !sleep(ctx, min(max(waited/8, shortestPause), longestPause)) {
				return nil, nil, ctx.Err()
			}
		}
		var err error
		if complete, err = x.scan(ctx, at); err != nil {
			return nil, nil, err
		}
	}
}

// take returns a message that the index already knows of, or nil.
func (x *index) take(ctx context.Context, r *Request) (*entry, *transport.Delivery, error) {
	for e := x.pick(r); e != nil; e = x.pick(r) {
		d, err := x.read(ctx, e)
		switch {
		case err != nil && r.Cursor == nil:
			x.release(e)
		case d != nil && r.Cursor != nil:
			*r.Cursor = d.ID
		}
		if d != nil || err != nil {
			return e, d, err
		}
	}
	return nil, nil, nil
}

func sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// indexes are those of a server. Each lasts while it has users.
type indexes struct {
	mu   sync.Mutex
	open map[Queue]*index
}

func indexesOf(server *flow.Resources) *indexes { return flow.Shared[indexes](server) }

func (all *indexes) use(queue Queue, broker transport.Broker) *index {
	all.mu.Lock()
	defer all.mu.Unlock()
	x := all.open[queue]
	if x == nil {
		x = &index{Queue: queue, broker: broker, turn: make(chan struct{}, 1), lines: map[key][]*entry{}}
		if browser, hasPositions := broker.(transport.Browser); hasPositions {
			x.store = browser
		} else {
			x.holder = newHolder(broker, queue.Name)
			x.store = x.holder
		}
		if all.open == nil {
			all.open = map[Queue]*index{}
		}
		all.open[queue] = x
	}
	x.users++
	return x
}

func (all *indexes) leave(x *index) {
	all.mu.Lock()
	x.users--
	unused := x.users == 0
	if unused {
		delete(all.open, x.Queue)
	}
	all.mu.Unlock()
	if unused && x.holder != nil {
		x.holder.close()
	}
}
