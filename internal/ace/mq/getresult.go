package mq

import (
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// result is the attributes of MQGet that say what leaves it.
type result struct {
	Generate  string       `key:"generateMode" default:"message" oneOf:"message,localEnvironment,messageAndLocalEnvironment,none" help:"Which trees are made anew. The others go on as they came"`
	Copy      string       `key:"copyMessage" default:"none" oneOf:"none,copyHeaders,copyEntireMessage" help:"What a new message starts with"`
	CopyLocal string       `key:"copyLocalEnv" default:"copyEntireLocalEnvironment" oneOf:"none,copyEntireLocalEnvironment" help:"With none, a new local environment starts empty"`
	Source    kit.Location `key:"resultDataLocation" default:"ResultRoot" help:"The part of the message that is wanted"`
	Target    kit.Location `key:"outputDataLocation" default:"OutputRoot" help:"Where that goes"`
	Codes     kit.Location `key:"outputMQParmsLocation" default:"OutputLocalEnvironment.MQ.GET" help:"Where CC and RC go"`
	Data      bool         `key:"includeData" default:"true" help:"false leaves out the message's body"`

	makesMessage, makesLocal bool
	copiesHeaders, copiesAll bool
}

func (r *result) prepareResult(s *flow.Setup) {
	r.makesMessage, r.makesLocal = strings.HasPrefix(r.Generate, "message"), strings.HasSuffix(r.Generate, "Environment")
	r.copiesHeaders, r.copiesAll = r.Copy == "copyHeaders", r.Copy == "copyEntireMessage"
	if r.Source.Tree != kit.ResultRoot {
		s.Problem("resultDataLocation", "resultDataLocation must start with ResultRoot")
	}
	if r.Target.Tree == kit.ResultRoot || r.Codes.Tree == kit.ResultRoot {
		s.Problem("", "nothing can be put under ResultRoot")
	}
}

// goesOn reports whether what is put at a location would leave the node.
func (r *result) goesOn(l kit.Location) bool {
	return l.IsInput() || (l.Tree != kit.Root || r.makesMessage) && (l.Tree != kit.LocalEnvironment || r.makesLocal)
}

// send passes on a message that was got.
func (n *get) send(c *flow.Context, m *message.Message, queue string, d *transport.Delivery) error {
	data := d.Data
	if !n.Data {
		data = nil
	}
	got, err := n.inDomain(message.New(data, envelope.Identified(d), n.Domain.Format()))
	if err != nil {
		return err
	}
	root, err := envelope.Root(got, envelope.Origin{Identity: d.ID, Queue: queue, Sent: d.Sent, Untransacted: !n.Transaction.holds(envelope.Persistent(d.Headers))})
	switch {
	case err != nil:
	case !n.Data:
		root.Last().Delete()
	case n.Timing != "deferred":
		err = compute.Open(c, root.Last())
	}
	if err != nil {
		return err
	}
	trees, err := n.place(c, m, got, root)
	if err != nil {
		return err
	}
	return n.finish(c, flow.Out, trees, 0, 0)
}

// place makes the output trees, with the result where it belongs.
func (r *result) place(c *flow.Context, m, got *message.Message, root *tree.Element) (*kit.Trees, error) {
	if r.Target.Tree == kit.Root && r.Target.IsWhole() && r.Source.IsWhole() && r.goesOn(r.Target) {
		// Headers and body go on exactly as they were on the queue.
		local := envelope.LocalEnvironment(m, compute.OriginOf(c))
		m, err := envelope.Message(root, local, m.WithBytes(nil, got.Format()).WithHeaders(got.Headers()))
		if err != nil {
			return nil, err
		}
		return r.startLocal(kit.TreesOf(c, m)), nil
	}
	trees, err := r.start(c, m)
	if err != nil || !r.goesOn(r.Target) {
		return trees, err
	}
	trees.Result = root
	source, err := r.Source.Find(trees)
	if source == nil {
		return trees, err
	}
	return trees, r.Target.Set(trees, source)
}

// start makes the output trees of what is copied from the input.
func (r *result) start(c *flow.Context, m *message.Message) (*kit.Trees, error) {
	trees := r.startLocal(kit.TreesOf(c, m))
	if !r.makesMessage || r.copiesAll {
		return trees, nil
	}
	root, err := trees.Output(kit.Root)
	if err == nil {
		err = root.Open()
	}
	if err != nil {
		return nil, err
	}
	for _, part := range childrenOf(root) {
		if part.Name() != "Properties" && (!r.copiesHeaders || tree.IsBodyDomain(part.Domain())) {
			part.Delete()
		}
	}
	return trees, nil
}

func (r *result) startLocal(trees *kit.Trees) *kit.Trees {
	if r.makesLocal && r.CopyLocal == "none" {
		trees.Replace(kit.LocalEnvironment, tree.New(0, "", string(kit.LocalEnvironment)))
	}
	return trees
}

func (r *result) sendNothing(c *flow.Context, m *message.Message) error {
	const failed, noMessageAvailable = 2, 2033
	trees, err := r.start(c, m)
	if err != nil {
		return err
	}
	return r.finish(c, noMessage, trees, failed, noMessageAvailable)
}

// finish adds MQ's completion and reason codes, and sends the trees on.
func (r *result) finish(c *flow.Context, terminal string, trees *kit.Trees, completion, reason int64) error {
	if r.goesOn(r.Codes) {
		codes, err := r.Codes.Make(trees)
		if err != nil {
			return err
		}
		setField(codes, "CC", value.Int(completion))
		setField(codes, "RC", value.Int(reason))
	}
	return sendOn(c, terminal, trees)
}

func setField(parent *tree.Element, name string, v value.Value) {
	if field := child(parent, name); field != nil {
		field.SetValue(v)
	} else {
		parent.AddField(name, v)
	}
}
