package flow

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Context is what a node can do while it processes a message.
type Context struct {
	walker         *Walker
	step           *Step
	node           Node
	log            zerolog.Logger
	handlesFailure bool
	passed         bool
	// inconclusive keeps the present message from setting passed.
	inconclusive bool
}

// Context ends when the work is cut short. A node with concurrentTasks is left
// when it sends a message on, and is entered again here.
func (c *Context) Context() context.Context {
	w := c.walker
	if w.capped {
		if err := c.enter(); err != nil {
			ended, end := context.WithCancelCause(w.ctx)
			end(err)
			return ended
		}
	}
	return w.ctx
}

// Identity is that of the input message. It is the same when that is delivered again.
func (c *Context) Identity() transport.Identity { return c.Transit().Identity }

// Transit describes the input message.
func (c *Context) Transit() *Transit { return c.walker.unit.Transit() }

// Cause is the failure that sent the message down a Failure or Catch terminal; nil if none did.
func (c *Context) Cause() *Error { return c.walker.cause }

// Log returns a logger that names the flow and the node.
func (c *Context) Log() *zerolog.Logger {
	log := c.log.With().Str("node", c.step.Name).Logger()
	return &log
}

// Wired reports whether a terminal leads anywhere.
func (c *Context) Wired(terminal string) bool { return c.step.Wired(terminal) }

// Send returns when everything downstream of the terminal has run. A terminal
// that leads nowhere ends the path.
func (c *Context) Send(terminal string, m *message.Message) error {
	t := c.step.terminal(terminal)
	if t == nil {
		return failure.Errorf(failure.Environment, "type %s sends to %q, a terminal that it never declared", c.step.Type, terminal)
	}
	if err := c.walker.ctx.Err(); err != nil {
		return err
	}
	if c.walker.capped {
		defer c.walker.unit.Leave(c.step.caps)
	}
	for _, next := range t.targets {
		if err := c.walker.visit(next, m); err != nil {
			return err
		}
	}
	return nil
}

// Try is Send under the protection of the Catch terminal, if that is wired: when
// the message fails downstream, the rows, outputs and variables made there are
// undone, and m goes to Catch.
func (c *Context) Try(terminal string, m *message.Message) error {
	if !c.Wired(Catch) {
		return c.Send(terminal, m)
	}
	vars := c.walker.scope.Vars
	err := c.walker.unit.Attempt(c.walker.ctx, func() error {
		c.walker.catches++
		defer func() { c.walker.catches-- }()
		return c.Send(terminal, m)
	})
	if cause, ok := errors.AsType[*Error](err); ok && failure.KindOf(err) == failure.Own {
		c.walker.scope.Vars = vars
		return c.Divert(Catch, m, cause)
	}
	return err
}

// Rescue is Try that undoes nothing: what was done downstream before the failure stays in the unit.
func (c *Context) Rescue(terminal string, m *message.Message) error {
	if !c.Wired(Catch) {
		return c.Send(terminal, m)
	}
	err := c.Guard(func() error { return c.Send(terminal, m) })
	if cause, ok := errors.AsType[*Error](err); ok && failure.KindOf(err) == failure.Own {
		return c.Divert(Catch, m, cause)
	}
	return err
}

// Guarded reports whether the node's own Failure terminal, or a Guard upstream, is ready for its errors.
func (c *Context) Guarded() bool { return c.handlesFailure || c.walker.guards > 0 }

// Guard is for a node that deals with errors by itself, and keeps what was done before them.
// Within work, and downstream of it, a row or a statement that fails leaves the transaction usable.
func (c *Context) Guard(work func() error) error {
	c.walker.guards++
	defer func() { c.walker.guards-- }()
	return work()
}

// Scope is what expressions see of m. It is valid until the next Send.
func (c *Context) Scope(m *message.Message) *expression.Scope {
	c.walker.scope.Message = m
	return &c.walker.scope
}

// Var returns a variable, or nil if it is not set.
func (c *Context) Var(name string) any {
	value, _ := c.walker.scope.Vars.Get(name)
	return value
}

// SetVar sets a variable for the rest of the input message.
func (c *Context) SetVar(name string, value any) {
	c.walker.scope.Vars = c.walker.scope.Vars.With(name, value)
}

// Insert writes a row in the unit of work. The values may be reused afterwards.
func (c *Context) Insert(dataSource string, insert *database.Insert, values []any) error {
	row := Row{By: c.step, DataSource: dataSource, Insert: insert, Values: values}
	return c.recoverably(func() error { return c.walker.unit.Insert(c.Context(), row) })
}

// Database runs statements in the unit's transaction. The node must have
// declared the data source, and must not keep the session or end its transaction.
func (c *Context) Database(dataSource string, work func(*database.Session) error) error {
	return c.Statement(dataSource, "", work)
}

// Statement is Database for a node with several statements, each with a name of its own.
// Only a message that passes the same statement can show that a failure there is another message's own.
func (c *Context) Statement(dataSource, name string, work func(*database.Session) error) error {
	return c.recoverably(func() error { return c.walker.unit.Use(c.Context(), c.step, dataSource, name, work) })
}

// CountRecords adds rows that the node has written with Database to the flow's records out.
func (c *Context) CountRecords(n int64) { c.walker.unit.CountRecords(n) }

// recoverably keeps the transaction usable after an error that the node's
// Failure terminal, or a guard, will handle.
func (c *Context) recoverably(work func() error) error {
	if c.Guarded() {
		return c.walker.unit.Attempt(c.Context(), work)
	}
	return work()
}

// Put sends m to a queue once the unit has committed.
func (c *Context) Put(broker, queue string, m *message.Message) error {
	return c.put(broker, queue, m, false)
}

// PutNow sends m to a queue at once. The node must be declared Irreversible.
func (c *Context) PutNow(broker, queue string, m *message.Message) error {
	return c.put(broker, queue, m, true)
}

// Yield is for a node that is about to wait for another flow, which may need the same connections and locks.
func (c *Context) Yield() { c.walker.unit.Yield(c.walker.ctx) }

// Reply answers the input message with m once the unit has committed, if its input takes answers.
func (c *Context) Reply(m *message.Message) error { return c.put("", "", m, false) }

// PutInSeries is Put for an output that is numbered within a series.
func (c *Context) PutInSeries(broker, queue string, m *message.Message, series Series) error {
	return c.putOutput(Output{Broker: broker, Outgoing: transport.Outgoing{Queue: queue}, Series: series}, m, false)
}

func (c *Context) put(broker, queue string, m *message.Message, immediate bool) error {
	return c.putOutput(Output{Broker: broker, Outgoing: transport.Outgoing{Queue: queue}}, m, immediate)
}

func (c *Context) putOutput(output Output, m *message.Message, immediate bool) error {
	mark := c.Memory().Mark()
	data, err := c.Memory().Bytes(m)
	c.Memory().Rewind(mark) // the unit counts them from here on
	if err != nil {
		return err
	}
	output.Data, output.Headers = data, m.Headers()
	if output.IsReply() {
		output.Headers = c.Resources().Sealer.SealHeaders(output.Headers) // since the ledger keeps it
	} else {
		output.Headers = c.Traced(c.Stored(output.Headers))
	}
	return c.walker.unit.Put(c.Context(), output, immediate)
}

// OnEnd lets a node keep state in step with the unit of work: hook runs once,
// when what the node has just done is committed or undone.
func (c *Context) OnEnd(hook func(committed bool)) { c.walker.unit.OnEnd(hook) }

// OnAcknowledged is Unit.OnAcknowledged, for what must not go while the input message could still come again.
func (c *Context) OnAcknowledged(hook func()) { c.walker.unit.OnAcknowledged(hook) }
