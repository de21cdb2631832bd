package compute

import (
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/internal/compute/bridge"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// node declares no Relays, so it and all that follows it run on one thread, as their trees need.
type node struct {
	*properties
	bridge *bridge.Bridge
}

func problemAt(pos document.Position, format string, args ...any) (problems document.Problems) {
	problems.Add(pos, format, args...)
	return problems
}

func (n *node) Process(c *flow.Context, m *message.Message) error {
	v := &visit{node: n, c: c, from: m}
	pass, err := NewPass(c, m, n.code)
	if err != nil {
		return err
	}
	pass.Host, pass.Databases, pass.Mode, pass.KeepDatabaseErrors = v, v, n.mode, !n.Throws
	if err := v.importVars(); err != nil {
		return err
	}
	result, trees, err := n.code.Run(pass)
	defer pass.Memory.Leave()
	if err != nil {
		return err
	}
	terminal := flow.Out
	switch {
	case !result.IsNull() && result.Kind() != value.Boolean:
		return fmt.Errorf("the Main of module %s must return a BOOLEAN, not %s", n.Module, result.Kind())
	case result.IsTrue():
	case n.kind != syntax.FilterModule:
		return v.exportVars()
	case result.IsNull():
		terminal = unknownTerminal
	default:
		terminal = falseTerminal
	}
	return v.Propagate(terminal, "", trees, false)
}

// OriginOf tells where the input message came from.
func OriginOf(c *flow.Context) envelope.Origin {
	transit := c.Transit().AtEntry()
	origin := envelope.Origin{Identity: transit.Identity, Sent: transit.Sent, Backouts: transit.Failures, Untransacted: !transit.Transactional}
	if input := transit.Input; input != nil {
		origin.Queue, origin.HTTP = input.Source.Queue, input.Route != ""
	}
	return origin
}

// NewPass has the trees of a message that some code uses, and lacks a Host.
func NewPass(c *flow.Context, m *message.Message, code *esql.Code) (pass esql.Pass, err error) {
	origin := OriginOf(c)
	pass = esql.Pass{Context: c.Context(), Now: time.Now(), Limit: c.Transit().TimeLimit, Memory: &stateOf(c).usage}
	if code.Uses(resolve.InputLocalEnvironment) {
		pass.Input.LocalEnvironment = envelope.LocalEnvironment(m, origin)
	}
	if code.Uses(resolve.InputExceptionList) {
		pass.Input.ExceptionList = ExceptionListOf(c, m)
	}
	pass.Environment = Environment(c)
	pass.Input.Root, err = envelope.Root(m, origin)
	return pass, err
}

// messageState is what all nodes share for one input message.
type messageState struct {
	environment *tree.Element
	usage       esql.Usage
}

func stateOf(c *flow.Context) *messageState {
	transit := c.Transit()
	state, made := transit.Scratch.(*messageState)
	if !made {
		state = &messageState{environment: tree.New(0, "", "Root"), usage: esql.Usage{Account: c.Memory()}}
		transit.Scratch = state
	}
	return state
}

// Environment is the tree that all nodes share for one input message.
func Environment(c *flow.Context) *tree.Element { return stateOf(c).environment }

// Open is Element.Open for an element that may be a body. The tree that is parsed counts as the message's memory.
func Open(c *flow.Context, e *tree.Element) error { return stateOf(c).usage.Open(e) }
