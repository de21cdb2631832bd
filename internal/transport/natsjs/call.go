package natsjs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// What one pipeline may have awaiting replies.
const (
	flightCount = 1024
	flightBytes = 8 << 20
)

var errNoReply = errors.New("no reply")

// call is a series of requests and their replies, for one goroutine.
type call struct {
	box  *mailbox
	id   int
	uses func(subject string) bool // runs on another goroutine
	wake chan struct{}

	replies []reply
	refusal error

	spare []reply
	timer *time.Timer
}

// begin starts a call that publishes to the subjects that uses accepts.
func (m *mailbox) begin(uses func(subject string) bool) *call {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	c := &call{box: m, id: m.serial, uses: uses, wake: make(chan struct{}, 1), timer: time.NewTimer(replyTimeout)}
	m.calls[c.id] = c
	return c
}

func (c *call) end() {
	c.timer.Stop()
	c.box.mu.Lock()
	defer c.box.mu.Unlock()
	delete(c.box.calls, c.id)
}

// ask publishes request number n.
func (c *call) ask(n int, msg nats.Msg) error {
	msg.Reply = c.box.address(c.id, n)
	return c.box.link.explain(c.box.link.conn.PublishMsg(&msg))
}

// await returns at least one reply. The slice is valid until the next await.
func (c *call) await(ctx context.Context) ([]reply, error) {
	return c.awaitFor(ctx, c.box.link.patience())
}

func (c *call) awaitFor(ctx context.Context, wait time.Duration) ([]reply, error) {
	c.timer.Reset(wait)
	for {
		var err error
		select {
		case <-c.wake:
		case <-c.box.ctx.Done():
			err = context.Cause(c.box.ctx)
		case <-ctx.Done():
			return nil, wire.Interrupted(ctx)
		case <-c.timer.C:
			err = failure.Errorf(failure.Transient, "%w within %s", errNoReply, c.box.link.patience())
		}
		c.box.mu.Lock()
		replies, refusal := c.replies, c.refusal
		c.replies, c.spare = c.spare[:0], replies
		c.box.mu.Unlock()
		switch {
		case refusal != nil:
			return nil, refusal
		case len(replies) > 0:
			return replies, nil
		case err != nil:
			return nil, err
		}
	}
}

// pipeline publishes requests in order, a bounded number ahead of their replies.
// It passes each reply to accept, which reports whether that settles the request.
func (m *mailbox) pipeline(ctx context.Context, requests []nats.Msg, accept func(reply) (bool, error)) error {
	if ctx.Err() != nil {
		return wire.Interrupted(ctx)
	}
	c := m.begin(func(subject string) bool {
		return slices.ContainsFunc(requests, func(r nats.Msg) bool { return r.Subject == subject })
	})
	defer c.end()

	awaited := make([]bool, len(requests))
	var next, count, bytes int
	for next < len(requests) || count > 0 {
		for ; next < len(requests) && count < flightCount && bytes < flightBytes; next++ {
			err := c.ask(next, requests[next])
			if err != nil && m.ctx.Err() != nil {
				break // await gives the replies that came before the link ended, and then the cause
			}
			if err != nil {
				return err
			}
			awaited[next] = true
			count, bytes = count+1, bytes+requests[next].Size()
		}
		replies, err := c.await(ctx)
		if err != nil {
			return err
		}
		for _, r := range replies {
			if r.n < 0 || r.n >= next || !awaited[r.n] {
				continue
			}
			settled, err := accept(r)
			if err != nil {
				return err
			}
			if settled {
				awaited[r.n] = false
				count, bytes = count-1, bytes-requests[r.n].Size()
			}
		}
	}
	return nil
}
