package nodes

import (
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const tryTerminal = "try"

func tryCatchType() flow.Type {
	return flow.Type{
		Name: "tryCatch",
		Help: "Sends the message to try. If it fails there, the rows, outputs and variables made there are undone, " +
			"and it goes to catch with the cause in vars.error.",
		Terminals:  []string{tryTerminal, flow.Catch},
		Properties: func() flow.Properties { return &tryCatch{} },
	}
}

type tryCatch struct{}

func (n *tryCatch) Prepare(s *flow.Setup) {
	s.Relays(flow.Traits{}) // its catch terminal is what keeps it in the last stage
	if !s.Wired(tryTerminal) || !s.Wired(flow.Catch) {
		s.Problem("", "wire both terminals, as in wires: {try: save, catch: report}")
	}
	s.Supplies()
}

func (n *tryCatch) NewNode() flow.Node { return n }

func (n *tryCatch) Process(c *flow.Context, m *message.Message) error {
	return c.Try(tryTerminal, m)
}
