package flow

import (
	"iter"

	"github.com/integrationserver/integrationserver/internal/expression"
)

// Traits is what the engine must know of a node to give it, or what follows it, a stage of its own.
type Traits struct {
	// Forks is set if the node can send several messages for one that it gets.
	Forks bool
	// SetsVariables is set if it leaves variables changed when it returns.
	SetsVariables bool
	// Stateless is set if copies of it may take a unit's messages in any order.
	Stateless bool
	// Slow is set if it spends long enough on a message to be worth a thread.
	Slow bool
	// Concludes is set if a message that it sends stands for the end of what followed its earlier ones.
	Concludes bool
	// Answers is set if it calls Context.Reply.
	Answers bool
	// Remembers is set if what it does with a message depends on those that other instances have seen.
	Remembers bool
	// SeesAll is set if its result would be wrong were some messages to go through another server.
	SeesAll bool
}

// Relays declares that the node does nothing with the outcome of Send but return
// it, so that what follows may run later, on another thread. A node that does not
// declare this runs in the unit's last stage, with everything downstream of it.
func (s *Setup) Relays(traits Traits) { s.step.traits = &traits }

// Ticks declares that the node is a Ticker.
func (s *Setup) Ticks() { s.graph.Ticks = true }

// Previews declares that the node is a Previewer.
func (s *Setup) Previews() { s.step.previews = true }

// Ticker is a Node with state that depends on time.
type Ticker interface {
	// Tick is called on an idle instance every tickInterval. It may send
	// messages on, in a unit of work that has no input message.
	Tick(c *Context) error
}

// Previewer is a Node that must see a whole unit before it can decide on one message.
type Previewer interface {
	// Preview gets all that the unit has for the node, before Process gets the
	// first of it. If one of those messages fails, the unit is run again without it.
	Preview(messages iter.Seq[*expression.Scope])
}

// forks reports whether one message at the step can become several.
func (s *Step) forks() bool {
	for _, t := range s.terminals {
		if len(t.targets) > 1 {
			return true
		}
	}
	return s.traits == nil || s.traits.Forks
}

func (s *Step) setsVariables() bool { return s.traits == nil || s.traits.SetsVariables }

func (s *Step) stateless() bool { return s.traits != nil && s.traits.Stateless }
