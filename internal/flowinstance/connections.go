package flowinstance

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
)

// connections is an instance's hold on its data sources. Pooled sessions are held
// for one transaction; per-instance ones stay until they break or go idle.
type connections struct {
	plan     *Plan
	sessions []*database.Session // by index into plan.sources; nil when not held
	// waited sums the time spent waiting for pools.
	waited time.Duration
}

func (c *connections) get(ctx context.Context, index int) (*database.Session, error) {
	if held := c.sessions[index]; held != nil {
		if held.InTransaction() || held.Usable() {
			return held, nil
		}
		c.close(index)
	}
	start := time.Now()
	source := c.plan.sources[index]
	session, err := source.acquireInTurn(ctx)
	c.waited += time.Since(start)
	if err != nil {
		return nil, err
	}
	if source.PerInstance() {
		session.Keep()
	}
	c.sessions[index] = session
	return session, nil
}

// begin opens a transaction. Where writers take turns, that is a wait like the one for a connection.
func (c *connections) begin(ctx context.Context, index int, exactlyOnce bool) error {
	source := c.plan.sources[index]
	if source.writes && source.OneWriter() {
		source.awaitingWriter.Add(1)
		defer source.awaitingWriter.Add(-1)
		defer func(start time.Time) { c.waited += time.Since(start) }(time.Now())
	}
	if source.writes && exactlyOnce {
		return c.sessions[index].BeginGuarded(ctx, source.guard)
	}
	return c.sessions[index].Begin(ctx, source.writes)
}

// release rolls back what is open, and returns the pooled sessions.
func (c *connections) release(ctx context.Context) {
	for i, session := range c.sessions {
		switch {
		case session == nil:
		case !c.plan.sources[i].PerInstance():
			session.Release()
			c.sessions[i] = nil
		case session.InTransaction() && session.Rollback(context.WithoutCancel(ctx)) != nil, !session.Usable():
			c.close(i)
		}
	}
}

func (c *connections) close(index int) {
	if session := c.sessions[index]; session != nil {
		session.Close()
		c.sessions[index] = nil
	}
}
