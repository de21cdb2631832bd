package callable

import (
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport/calls"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// patience is how long an instance waits for a flow that is not running, since it may be about to start.
const patience = 3 * time.Second

// target is what both nodes that call have.
type target struct {
	Application    string `key:"targetApplication" required:"true" help:"The application of the flow to call"`
	Endpoint       string `key:"targetEndpointName" required:"true" help:"The endpoint of its CallableFlowInput"`
	RequestTimeout int    `key:"requestTimeout" default:"120" min:"1" max:"2147483647" help:"The seconds to wait for a reply"`
	CallPreference string `key:"callPreference" default:"PreferLocalCalls" oneOf:"PreferLocalCalls,RemoteOnly" help:"Whatever it is, only flows of this server are called"`
}

func (n *target) endpoint() string { return endpointName(n.Application, n.Endpoint) }

func (n *target) prepare(s *flow.Setup) {
	if n.CallPreference == "RemoteOnly" {
		kit.FlowOf(s).Note(s, "callPreference=%s has no effect: there is no switch server, so %s must run on this server", n.CallPreference, n.endpoint())
	}
}

// outset returns the parcel of a call, and the call that the caller itself is answering, which its reply gets back.
func outset(c *flow.Context, t *kit.Trees) (parcel []byte, replyTo value.Value, err error) {
	if err = refuseOverrides(t); err == nil {
		replyTo, err = callInHand(c, t)
	}
	if err == nil {
		parcel, err = pack(c, t)
	}
	return parcel, replyTo, err
}

type invoke struct{ target }

func (n *invoke) Prepare(s *flow.Setup) {
	n.prepare(s)
	s.Irreversible()
	f := kit.FlowOf(s)
	if slices.ContainsFunc(f.Nodes, func(node flow.NodeDefinition) bool { return node.Properties.Get("dataSource") != nil }) {
		f.Note(s, "once it has used the database, the flow keeps its connection and locks while it waits; "+
			"if %s needs them, or finds the pool empty, the call times out", n.endpoint())
	}
}

func (n *invoke) NewNode() flow.Node { return n }

func (n *invoke) Process(c *flow.Context, m *message.Message) error {
	parcel, replyTo, err := outset(c, kit.TreesOf(c, m))
	if err != nil {
		return err
	}
	c.Yield()
	c.Memory().Calling(true)
	parcel, err = c.Resources().Calls.Call(c.Context(), calls.Request{
		Endpoint: n.endpoint(), Key: newKey(), Data: parcel, Headers: headersOf(c, m), Timeout: time.Duration(n.RequestTimeout) * time.Second, Patience: patience,
	})
	c.Memory().Calling(false)
	if err == nil {
		m, err = unpack(c, m, parcel, replyTo)
	}
	if err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}
