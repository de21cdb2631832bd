package logic

import (
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	tryTerminal    = "try"
	firstTerminal  = "first"
	secondTerminal = "second"
)

type passthrough struct{}

func (n *passthrough) Prepare(s *flow.Setup) {
	s.Supplies()
}

func (n *passthrough) NewNode() flow.Node { return n }

func (n *passthrough) Process(c *flow.Context, m *message.Message) error { return c.Send(flow.Out, m) }

type tryCatch struct{}

func (n *tryCatch) Prepare(s *flow.Setup) {
	s.Supplies()
}

func (n *tryCatch) NewNode() flow.Node { return n }

func (n *tryCatch) Process(c *flow.Context, m *message.Message) error {
	return c.Rescue(tryTerminal, m)
}

type flowOrder struct{}

func (n *flowOrder) Prepare(s *flow.Setup) {
	s.Supplies()
}

func (n *flowOrder) NewNode() flow.Node { return n }

func (n *flowOrder) Process(c *flow.Context, m *message.Message) error {
	if err := c.Send(firstTerminal, m); err != nil {
		return err
	}
	return c.Send(secondTerminal, m)
}

type throw struct {
	Catalog string `key:"messageCatalog" default:"BIPmsgs" help:"The exception's Catalog"`
	Number  int    `key:"messageNumber" default:"3001" help:"The exception's Number"`
	Text    string `key:"messageText" help:"Its first Insert. The second is the node's label"`

	label string
}

func (n *throw) Prepare(s *flow.Setup) {
	n.label = compute.LabelOf(s.FlowName(), s.NodeName())
	s.Supplies()
}

func (n *throw) NewNode() flow.Node { return n }

func (n *throw) Process(c *flow.Context, _ *message.Message) error {
	own := strings.TrimSuffix(fmt.Sprintf("message %d: %s", n.Number, n.Text), ": ")
	text := own
	if cause := c.Cause(); cause != nil {
		// Most Throw nodes end an error path, and whoever reads the log wants to know what led there.
		text += fmt.Sprintf(", after %.1000s", cause.Error())
	}
	return &esql.Exception{
		Kind: esql.User, Catalog: n.Catalog, Severity: 1, Number: n.Number, Code: n.Number, State: esql.UserState,
		Text: text, Brief: own, Heading: "User exception thrown by throw node", Inserts: []value.Value{value.Text(n.Text), value.Text(n.label)},
	}
}
