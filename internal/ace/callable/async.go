package callable

import (
	"errors"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var (
	userContext   = kit.MustLocation("Environment.CallableFlow.UserContext")
	correlationID = kit.MustLocation("Environment.CallableFlow.CorrelationID")
	httpRequest   = kit.MustLocation("LocalEnvironment.Destination.HTTP.RequestIdentifier")
)

// pairing joins the two asynchronous nodes, in whichever flows they are.
type pairing struct {
	Correlator string `key:"asyncResponseCorrelator" required:"true" help:"The same on the nodes that call and the one that gets their replies, and on no others of the server"`
}

func (p pairing) calls() string     { return kit.SystemQueue("CALLS", p.Correlator) }
func (p pairing) responses() string { return kit.SystemQueue("RESPONSES", p.Correlator) }

type asyncInvoke struct {
	pairing
	target
}

func (n *asyncInvoke) Prepare(s *flow.Setup) {
	n.prepare(s)
	s.UseQueue(config.DefaultBroker, n.calls())
	s.UseQueue(config.DefaultBroker, n.responses())
	s.Service(courier{n.pairing}.run)
}

func (n *asyncInvoke) NewNode() flow.Node { return n }

func (n *asyncInvoke) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	parcel, replyTo, err := outset(c, trees)
	if err != nil {
		return err
	}
	t := ticket{key: newKey(), endpoint: n.endpoint(), timeout: time.Duration(n.RequestTimeout) * time.Second, replyTo: replyTo}
	if t.userContext, err = userContext.Find(trees); err != nil {
		return err
	}
	if t.request, err = httpRequest.Value(trees); err != nil {
		return err
	}
	data, err := t.pack(c.Resources().Sealer)
	if err == nil {
		err = c.Put(config.DefaultBroker, n.calls(), message.New(append(data, parcel...), headersOf(c, m), message.Blob))
	}
	if err == nil {
		err = setCorrelation(trees, t.key)
	}
	if err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}

func setCorrelation(trees *kit.Trees, key string) error {
	e, err := correlationID.Make(trees)
	if err == nil {
		e.SetValue(identifierOf(key))
	}
	return err
}

type asyncResponse struct {
	pairing
	kit.Instances
}

func (n *asyncResponse) Prepare(s *flow.Setup) {
	s.Claims("asyncResponseCorrelator", "the responses of correlator "+n.Correlator)
	s.Input(flow.Input{Broker: config.DefaultBroker, Source: transport.Input{Queue: n.responses()}, Format: message.Blob, Packed: true, BackoutQueue: n.responses() + ".BACKOUT"})
	n.Declare(s)
}

func (n *asyncResponse) NewNode() flow.Node { return n }

func (n *asyncResponse) Process(c *flow.Context, m *message.Message) error {
	response, err := restore(c, m)
	if err != nil {
		return err
	}
	failed := m.Headers().Get(callError)
	switch {
	case failed == "":
		return c.Rescue(flow.Out, response)
	case c.Wired(flow.Failure):
		return c.Divert(flow.Failure, response, &flow.Error{Node: c.Transit().Input.Step.Name, Err: errors.New(failed)})
	}
	return errors.New(failed)
}

// restore unpacks an outcome, and puts what the caller had in the Environment.
func restore(c *flow.Context, m *message.Message) (*message.Message, error) {
	data, err := m.Bytes()
	if err != nil {
		return nil, err
	}
	t, parcel, err := unpackTicket(data)
	if err != nil {
		return nil, err
	}
	trees := kit.TreesOf(c, m)
	if err = setCorrelation(trees, t.key); err == nil && t.userContext != nil {
		unseal(c, t.userContext)
		err = userContext.Set(trees, t.userContext)
	}
	if err != nil {
		return nil, err
	}
	if m, err = unpack(c, m, parcel, t.replyTo); err != nil || t.request.IsNull() {
		return m, err
	}
	return answering(c, m, t.request)
}

// answering gives a response the HTTP request of its call, unless it names one: a called flow need not pass the identifier back.
func answering(c *flow.Context, m *message.Message, request value.Value) (*message.Message, error) {
	trees := kit.TreesOf(c, m)
	if named, err := httpRequest.Value(trees); err != nil || !named.IsNull() {
		return m, err
	}
	e, err := httpRequest.Make(trees)
	if err != nil {
		return nil, err
	}
	e.SetValue(request)
	return trees.Message()
}
