package nodes

import (
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func logType() flow.Type {
	return flow.Type{
		Name:       "log",
		Help:       "Writes a line to the server's log. A message whose unit is run again is logged again.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &log{} },
	}
}

type log struct {
	Message string           `key:"message" default:"message" help:"The line, as plain text"`
	Fields  namedExpressions `key:"fields" help:"Named values to log with it"`
	Level   string           `key:"level" default:"info" oneOf:"debug,info,warn,error" help:"The log level"`

	level zerolog.Level
}

func (n *log) Prepare(s *flow.Setup) {
	s.Relays(flow.Traits{}) // not stateless, since its lines should keep their order
	var err error
	if n.level, err = zerolog.ParseLevel(n.Level); err != nil {
		s.Problem("level", "%v", err)
	}
	s.Supplies()
}

func (n *log) NewNode() flow.Node { return n }

func (n *log) Process(c *flow.Context, m *message.Message) error {
	if event := c.Log().WithLevel(n.level); event.Enabled() {
		if len(n.Fields) > 0 {
			// Nested, so that a field called level or flow cannot pose as the line's own.
			fields := zerolog.Dict()
			for i := range n.Fields {
				fields.Str(n.Fields[i].Key, describe(&n.Fields[i].Value, c.Scope(m)))
			}
			event.Dict("fields", fields)
		}
		event.Msg(n.Message)
	}
	return c.Send(flow.Out, m)
}
