package nodes

import (
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const elseTerminal = "else"

func filterType() flow.Type {
	return flow.Type{
		Name:       "filter",
		Help:       "Sends the message to out when the condition is true, and to else when it is false or null.",
		Terminals:  []string{flow.Out, elseTerminal},
		Properties: func() flow.Properties { return &filter{} },
	}
}

type filter struct {
	When *expression.Expression `key:"when" required:"true" help:"The condition"`
}

func (n *filter) Prepare(s *flow.Setup) {
	s.Relays(flow.Traits{Stateless: true})
	s.Supplies()
	s.Chooses()
}

func (n *filter) NewNode() flow.Node { return n }

func (n *filter) Process(c *flow.Context, m *message.Message) error {
	wanted, err := n.When.Test(c.Scope(m))
	if err != nil {
		return err
	}
	if wanted {
		return c.Send(flow.Out, m)
	}
	return c.Send(elseTerminal, m)
}
