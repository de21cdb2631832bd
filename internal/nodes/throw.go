package nodes

import (
	"errors"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func throwType() flow.Type {
	return flow.Type{
		Name:       "throw",
		Help:       "Fails the message. An HTTP caller is told the message and the detail.",
		Properties: func() flow.Properties { return &throw{} },
	}
}

type throw struct {
	Message string                 `key:"message" default:"rejected" help:"The reason, as plain text"`
	Detail  *expression.Expression `key:"detail" help:"A value to add after the reason"`
}

func (n *throw) Prepare(s *flow.Setup) { s.Relays(flow.Traits{Stateless: true}) }

func (n *throw) NewNode() flow.Node { return n }

func (n *throw) Process(c *flow.Context, m *message.Message) error {
	if n.Detail == nil {
		return failure.Public(errors.New(n.Message))
	}
	detail, err := textOf(n.Detail, c.Scope(m))
	if err != nil {
		return failure.WithSummary(n.Message, errors.New(n.Message+": ("+err.Error()+")"))
	}
	return failure.Public(errors.New(n.Message + ": " + detail))
}

// describe evaluates an expression for people to read. It gives its own error as
// the text, since a report about a message must not fail on that message.
func describe(e *expression.Expression, scope *expression.Scope) string {
	text, err := textOf(e, scope)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	return text
}

// textOf is evalText that takes null too.
func textOf(e *expression.Expression, scope *expression.Scope) (string, error) {
	value, err := e.Eval(scope)
	if err != nil || value == nil {
		return "null", err
	}
	return message.Text(value)
}
