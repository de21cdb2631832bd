package flowtest

import (
	"github.com/integrationserver/integrationserver/pkg/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Process is what a test's own node does with a message.
type Process func(c *flow.Context, m *message.Message) error

// Func is a node type that runs a function, and then passes the message on.
func Func(name string, prepare func(*flow.Setup), process Process) flow.Type {
	return flow.Type{Name: name, Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &funcNode{prepare, process} }}
}

type funcNode struct {
	prepare func(*flow.Setup)
	process Process
}

func (n *funcNode) Prepare(s *flow.Setup) {
	if n.prepare != nil {
		n.prepare(s)
	}
}

func (n *funcNode) NewNode() flow.Node { return n }

func (n *funcNode) Process(c *flow.Context, m *message.Message) error {
	if err := n.process(c, m); err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}
