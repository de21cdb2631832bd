package flow

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// maxDepth bounds a path through a flow that loops, and so the stack.
const maxDepth = 2 * MaxNodes

// Walker carries one message at a time through a graph, or through one stage of it.
type Walker struct {
	graph     *Graph
	resources *Resources
	nodes     []Context
	capped    bool
	probe     *Probe
	stopwatch *Stopwatch

	// A walker of one stage hands off the messages for all others. layout is nil on any other walker.
	layout  *Layout
	stage   int
	handOff func(Visit) error
	// handOffs counts its calls.
	handOffs int

	// These belong to the message in progress.
	ctx   context.Context
	unit  Unit
	scope expression.Scope
	span  trace.Span
	cause *Error
	item  *listItem
	// guards counts the calls of Context.Guard in progress.
	guards int
	// catches counts those of Context.Try that have a Catch terminal.
	catches int
	// depth counts the nodes that the message is inside.
	depth      int
	varsMemory varsMemory
	// tookMuch is set once a node has charged more than a little.
	tookMuch bool
}

// Visit is a message on its way to a node.
type Visit struct {
	Step *Step
	// Terminal, if set, is where the message leaves the node, which then does not process it.
	Terminal string
	Message  *message.Message
	Vars     *message.Object
	// Span is nil if the message belongs to no trace.
	Span trace.Span
	item *listItem
}

// NewWalker makes the nodes for one flow instance. The probe must be one of this graph.
func (g *Graph) NewWalker(resources *Resources, probe *Probe, log zerolog.Logger) *Walker {
	w := &Walker{graph: g, resources: resources, nodes: make([]Context, len(g.steps)), capped: len(g.Caps) > 0, probe: probe, stopwatch: &Stopwatch{probe: probe}}
	for i, step := range g.steps {
		w.nodes[i] = Context{walker: w, step: step, node: step.properties.NewNode(), log: log}
		w.nodes[i].handlesFailure = w.nodes[i].Wired(Failure)
	}
	return w
}

// Stage returns a walker of one stage, which can work beside those of other stages.
// It has the node objects of w or, as a further copy of a Spread stage, its own.
func (w *Walker) Stage(layout *Layout, stage int, further bool, handOff func(Visit) error) *Walker {
	s := &Walker{graph: w.graph, resources: w.resources, nodes: slices.Clone(w.nodes), capped: w.capped, layout: layout, stage: stage, handOff: handOff}
	s.probe, s.stopwatch = w.probe, &Stopwatch{probe: w.probe}
	for i := range s.nodes {
		c := &s.nodes[i]
		if c.walker = s; further && layout.StageOf(c.step) == stage {
			c.node = c.step.properties.NewNode()
		}
	}
	return s
}

// Stopwatch is that of the walker's thread, for work that is done for a node outside it.
func (w *Walker) Stopwatch() *Stopwatch { return w.stopwatch }

// Walk runs a message to the end of every path. An error that the flow did not
// handle comes back as an *Error.
func (w *Walker) Walk(ctx context.Context, unit Unit, v Visit) error {
	w.ctx, w.unit, w.scope.Vars, w.span = ctx, unit, v.Vars, v.Span
	w.scope.Memory, w.item = unit.Memory(), v.item
	defer w.rest()
	if v.Terminal != "" {
		return w.nodes[v.Step.index].Send(v.Terminal, v.Message)
	}
	return w.visit(v.Step, v.Message)
}

func (w *Walker) rest() {
	if w.capped {
		w.unit.Leave(nil)
	}
	w.releaseMemory()
	w.ctx, w.unit, w.scope.Message, w.scope.Vars, w.span, w.item = nil, nil, nil, nil, nil, nil
}

// Tick ticks every node that is a Ticker, upstream ones first.
func (w *Walker) Tick(ctx context.Context, unit Unit) error {
	w.ctx, w.unit, w.scope.Memory = ctx, unit, unit.Memory()
	defer w.rest()
	for _, step := range w.graph.sorted {
		c := &w.nodes[step.index]
		if ticker, ticks := c.node.(Ticker); ticks {
			if err := c.run(func() error { return ticker.Tick(c) }); err != nil {
				return fmt.Errorf("the tick of node %s: %w", step.Name, w.resources.Masked(err))
			}
		}
	}
	return nil
}

// Preview shows a unit to the Previewer of the walker's stage, and reports whether there is one.
func (w *Walker) Preview(account *memory.Account, visits iter.Seq[Visit]) (shown bool, err error) {
	step := w.layout.Stages[w.stage].previewer
	if step == nil {
		return false, nil
	}
	c := &w.nodes[step.index]
	defer c.survivePanic(&err)
	defer w.stopwatch.Switch(w.stopwatch.Switch(step))
	shown, w.scope.Memory = true, account
	defer func() { w.scope.Memory = nil }()
	c.node.(Previewer).Preview(func(yield func(*expression.Scope) bool) {
		for v := range visits {
			if w.scope.Vars = v.Vars; v.Step == step && !yield(c.Scope(v.Message)) {
				return
			}
		}
	})
	return shown, nil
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

// ForgetPassed starts afresh what Passed reports on, and adds the nodes that it did report to names.
func (w *Walker) ForgetPassed(names *[]string) {
	for i := range w.nodes {
		if c := &w.nodes[i]; c.passed {
			if c.passed = false; names != nil {
				*names = append(*names, c.step.Name)
			}
		}
	}
}

func (w *Walker) visit(step *Step, m *message.Message) error {
	if w.layout != nil && w.layout.StageOf(step) != w.stage {
		// A copy, since a message's caches are for one thread at a time.
		w.handOffs++
		copied := m.WithHeaders(m.Headers())
		return w.handOff(Visit{Step: step, Message: copied, Vars: w.scope.Vars, Span: w.span, item: w.item})
	}
	c := &w.nodes[step.index]
	w.probe.arrived(step, m)
	entry := w.entering(m)
	c.inconclusive = false
	var err error
	if w.depth++; w.depth > maxDepth {
		err = fmt.Errorf("the message has passed more than the limit of %d nodes on one path, so the flow loops", maxDepth)
	} else if w.span != nil && w.span.SpanContext().IsSampled() && w.probe.Tracer != nil && !step.junction {
		err = w.traced(c, m)
	} else {
		err = c.process(m)
	}
	w.left(entry, m)
	if w.depth--; err == nil {
		c.passed = c.passed || !c.inconclusive
		return nil
	}
	if _, downstream := errors.AsType[*Error](err); downstream {
		return w.resources.Masked(err) // a node can make one of these itself
	}
	if w.ctx.Err() == nil { // otherwise the error only stands for a stop or a processing time-out
		err = c.Attribute(err)
	}
	failed := &Error{Node: step.Name, Err: w.resources.Masked(err)}
	if c.handlesFailure && failure.KindOf(err) == failure.Own && w.depth < maxDepth {
		return c.Divert(Failure, m, failed)
	}
	return failed
}

func (c *Context) process(m *message.Message) error {
	return c.run(func() error { return c.node.Process(c, m) })
}

// run does a node's work inside its caps, and after whatever must come first.
func (c *Context) run(work func() error) (err error) {
	defer c.survivePanic(&err)
	if c.walker.capped {
		if err := c.enter(); err != nil {
			return err
		}
	}
	defer c.walker.stopwatch.Switch(c.walker.stopwatch.Switch(c.step))
	if c.step.irreversible {
		if err := c.walker.unit.Flush(c.walker.ctx); err != nil {
			return err
		}
	}
	return work()
}

// enter waits for a place in the node's caps, which is no node's time.
func (c *Context) enter() error {
	w := c.walker
	defer w.stopwatch.Switch(w.stopwatch.Switch(nil))
	return w.unit.Enter(w.ctx, c.step.caps)
}

func (c *Context) survivePanic(err *error) {
	if cause := recover(); cause != nil {
		c.Log().Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", cause)
		*err = fmt.Errorf("panic: %v", cause)
	}
}

// Divert sends m down an error path, with the cause in vars.error.
func (c *Context) Divert(terminal string, m *message.Message, cause *Error) error {
	c.walker.probe.CountError(cause)
	defer func(outer *Error) { c.walker.cause = outer }(c.walker.cause)
	c.walker.cause = cause
	outer := c.Var("error")
	defer c.SetVar("error", outer)
	c.SetVar("error", message.NewObject(
		message.Field{Name: "node", Value: cause.Node},
		message.Field{Name: "message", Value: c.walker.resources.Secrets.Text(cause.Err.Error())},
	))
	return c.Send(terminal, m)
}
