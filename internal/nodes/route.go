package nodes

import (
	"fmt"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const defaultTerminal = "default"

func routeType() flow.Type {
	return flow.Type{
		Name:       "route",
		Help:       "Sends the message to the terminal whose condition is true, or to default when none is.",
		Terminals:  []string{defaultTerminal},
		Properties: func() flow.Properties { return &route{} },
	}
}

type route struct {
	Routes namedExpressions `key:"routes" required:"true" help:"Terminal names, each with its condition, tried in order"`
	Mode   string           `key:"mode" default:"first" oneOf:"first,all" help:"Whether the first true condition gets the message, or all of them"`
}

func (n *route) Prepare(s *flow.Setup) {
	s.Relays(flow.Traits{Stateless: true, Forks: n.Mode == "all"})
	for _, name := range keysOf(n.Routes) {
		switch {
		case name == defaultTerminal || name == flow.Failure:
			s.Problem("routes", "%s is a terminal already; give the route another name", name)
		case !s.Wired(name):
			s.Problem("routes", "route %s is not wired, so its messages would vanish; add it under wires", name)
		}
		s.AddTerminal(name)
	}
	s.Supplies()
	s.Chooses()
}

func (n *route) NewNode() flow.Node { return n }

func (n *route) Process(c *flow.Context, m *message.Message) error {
	// Decide first: a route must not depend on what an earlier one does downstream.
	var chosen []string
	for i := range n.Routes {
		matches, err := n.Routes[i].Value.Test(c.Scope(m))
		if err != nil {
			return fmt.Errorf("route %s: %w", n.Routes[i].Key, err)
		}
		if matches {
			chosen = append(chosen, n.Routes[i].Key)
			if n.Mode == "first" {
				break
			}
		}
	}
	if chosen == nil {
		return c.Send(defaultTerminal, m)
	}
	for _, terminal := range chosen {
		if err := c.Send(terminal, m); err != nil {
			return err
		}
	}
	return nil
}
