package flow

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/pkg/expression"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Walker carries one message at a time through a graph, on node objects of its own.
type Walker struct {
	nodes []Context

	// These belong to the message in progress.
	ctx   context.Context
	unit  Unit
	scope expression.Scope
}

// NewWalker makes the nodes for one flow instance.
func (g *Graph) NewWalker(log zerolog.Logger) *Walker {
	w := &Walker{nodes: make([]Context, len(g.steps))}
	for i, step := range g.steps {
		w.nodes[i] = Context{walker: w, step: step, node: step.properties.NewNode(), log: log}
		w.nodes[i].handlesFailure = w.nodes[i].Wired(Failure)
	}
	return w
}

// Walk runs a message from an input to the end of every path. An error that the
// flow did not handle comes back as an *Error.
func (w *Walker) Walk(ctx context.Context, unit Unit, from *Input, m *message.Message) error {
	w.ctx, w.unit = ctx, unit
	err := w.visit(from.Step, m)
	w.ctx, w.unit, w.scope.Message, w.scope.Vars = nil, nil, nil, nil
	return err
}

// Passed reports whether a node has processed a message without error since the last ForgetPassed.
func (w *Walker) Passed(node string) bool {
	for i := range w.nodes {
		if w.nodes[i].step.Name == node {
			return w.nodes[i].passed
		}
	}
	return false
}

// ForgetPassed starts afresh what Passed reports on.
func (w *Walker) ForgetPassed() {
	for i := range w.nodes {
		w.nodes[i].passed = false
	}
}

func (w *Walker) visit(step *Step, m *message.Message) error {
	c := &w.nodes[step.index]
	err := c.process(m)
	if err == nil {
		c.passed = true
		return nil
	}
	if _, downstream := errors.AsType[*Error](err); downstream {
		return err
	}
	failed := &Error{Node: step.Name, Err: err}
	if c.handlesFailure && failure.KindOf(err) == failure.Own {
		return c.divert(Failure, m, failed)
	}
	return failed
}

func (c *Context) process(m *message.Message) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.Log().Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", cause)
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if c.step.irreversible {
		if err := c.walker.unit.Flush(c.Context()); err != nil {
			return err
		}
	}
	return c.node.Process(c, m)
}

// divert sends m down an error path, with the cause in vars.error.
func (c *Context) divert(terminal string, m *message.Message, cause *Error) error {
	outer := c.Var("error")
	defer c.SetVar("error", outer)
	c.SetVar("error", message.NewObject(
		message.Field{Name: "node", Value: cause.Node},
		message.Field{Name: "message", Value: cause.Err.Error()},
	))
	return c.Send(terminal, m)
}
