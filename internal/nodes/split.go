package nodes

import (
	"fmt"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const doneTerminal = "done"

func splitType() flow.Type {
	return flow.Type{
		Name: "split",
		Help: "Sends each item of a list to out as the body, with its place (from 0) in vars.index and the whole body " +
			"in vars.parent. Then sends the original message once to done. Items of an XML body are written as JSON.",
		Terminals:  []string{flow.Out, doneTerminal},
		Properties: func() flow.Properties { return &split{} },
	}
}

type split struct {
	Items *expression.Expression `key:"items" default:"body" help:"The list; null counts as empty"`
}

func (n *split) Prepare(s *flow.Setup) {
	s.Relays(flow.Traits{Stateless: true, Forks: true, Concludes: s.Wired(doneTerminal)})
	s.Supplies()
}

func (n *split) NewNode() flow.Node { return n }

func (n *split) Process(c *flow.Context, m *message.Message) error {
	value, err := n.Items.Eval(c.Scope(m))
	if err != nil {
		return err
	}
	items, isList := value.([]any)
	if !isList && value != nil {
		return fmt.Errorf("%s is %s, not a list; list(x) takes a single item as a list of one", n.Items, message.TypeName(value))
	}
	if err := sendItems(c, m, items); err != nil {
		return err
	}
	return c.Send(doneTerminal, m)
}

func sendItems(c *flow.Context, m *message.Message, items []any) error {
	parent, err := c.Memory().Body(m)
	if err != nil {
		return err
	}
	format := m.Format()
	if format == message.XML {
		format = message.JSON // an item has no root element
	}
	// An enclosing split gets its own values back.
	defer c.SetVar("index", c.Var("index"))
	defer c.SetVar("parent", c.Var("parent"))

	c.SetVar("parent", parent)
	for i, item := range items {
		c.SetVar("index", int64(i))
		if err := c.SendItem(flow.Out, m.WithBody(item, format), item); err != nil {
			return err
		}
	}
	return nil
}
