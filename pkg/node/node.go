// Package node is how a program adds node types of its own. It passes them to integrationserver.Main.
//
// The server implements [Setup] and [Context], and may give them more methods in later releases.
package node

import (
	"context"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// Out is the usual name of a node's main terminal.
const Out = "out"

// Type is a kind of node.
type Type struct {
	// Name is what flow files give as a node's type.
	Name string
	Help string
	// Terminals lists those besides failure, which every node has. The first leads to the next node unless it is wired.
	Terminals []string
	// Properties returns a pointer to a new struct. Each field with a key tag is a property, which is checked, overridden and
	// completed in editors like any other. The further tags are help, default, required, min, max and oneOf. A field may be
	// a string, bool, int, float64 or time.Duration, a slice of those, or a struct with such tags.
	Properties func() Properties
}

// Properties is one node's settings. All instances of its flow share it.
type Properties interface {
	// Prepare runs once, when the flow is checked. It reports mistakes, and declares what the node uses.
	Prepare(Setup)
	// NewNode makes the node for one instance.
	NewNode() Node
}

// Node processes messages, on one goroutine at a time. A message can be run more than once before it commits.
type Node interface {
	// Process may send any number of messages on, and returns the errors of doing so. An error of its own counts
	// against the message, unless package failure has marked it as another kind.
	Process(Context, *message.Message) error
}

// Ticker is a Node with state that depends on time.
type Ticker interface {
	Node
	// Tick is called on an idle instance every tickInterval. It may send messages on, in a unit of work of their own.
	Tick(Context) error
}

// Setup is how a node declares itself.
type Setup interface {
	// Problem reports a mistake in a property, or in the node if property is "".
	Problem(property, format string, args ...any)
	// UseDataSource declares one for Context.Exec and Context.Query.
	UseDataSource(name string, writes bool)
	// UseQueue declares one for Context.Put. The usual broker is "default".
	UseQueue(broker, queue string)
	// Irreversible declares an effect that no rollback undoes. The flow then has units of one message.
	Irreversible()
	// Ticks declares that the node is a Ticker.
	Ticks()
}

// Context is what a node can do while it processes a message. It must not be kept.
type Context interface {
	// Context ends when the work is cut short.
	Context() context.Context
	// Send returns when everything downstream of the terminal has run.
	Send(terminal string, m *message.Message) error
	// Put sends m to a queue once the unit of work has committed.
	Put(broker, queue string, m *message.Message) error

	// Exec runs a statement in the unit's transaction, and returns how many rows it matched. Its parameters are written :name.
	Exec(dataSource, statement string, params map[string]any) (int64, error)
	// Query is Exec for a statement that returns rows. More than maxRows is an error, and so is a result too large
	// for maxMessageMemory.
	Query(dataSource, statement string, params map[string]any, maxRows int) ([]*message.Object, error)

	// Var returns one of the variables that expressions see under vars, or nil. SetVar sets one for the rest of the input message.
	Var(name string) any
	SetVar(name string, value any)
	// OnEnd lets a node keep state in step with the unit: hook runs once, when what the node has just done is committed or undone.
	OnEnd(hook func(committed bool))
}
