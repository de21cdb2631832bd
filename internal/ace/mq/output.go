package mq

import (
	"errors"
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func outputKind() kit.Kind {
	return kit.Kind{
		Type: flow.Type{
			Name: "MQOutput", Help: "Puts the message on a queue, on its reply queue, or on those that the local environment lists.",
			Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &outputAttributes{} },
		},
		Inert: []string{"segmentationAllowed", "alternateUserAuthority", "GroupRequestFolderName", "GroupRequestTimeout"},
		Only:  map[string][]string{"AddRequestToGroup": {"false"}},
	}
}

func replyKind() kit.Kind {
	return kit.Kind{
		Type: flow.Type{
			Name: "MQReply", Help: "Puts the message on the queue in MQMD.ReplyToQ, with the ids that MQMD.Report asks for.",
			Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &replyAttributes{} },
		},
		Inert: []string{"segmentationAllowed"},
		Only:  map[string][]string{"destinationMode": {toReplyQueue}},
	}
}

// The values of destinationMode.
const toQueue, toReplyQueue, toList = "fixed", "reply", "list"

// putting is the attributes that MQOutput and MQReply both have.
type putting struct {
	connection
	Transaction mode   `key:"transactionMode" default:"automatic" help:"yes puts when the unit of work commits, and no at once. automatic follows the flow's input"`
	Persistence string `key:"persistenceMode" default:"automatic" oneOf:"automatic,yes,no,asQdef" help:"What MQMD.Persistence says. Brokers keep every message in any case"`
}

type replyAttributes struct {
	putting
	flow.Properties
}

func (n *replyAttributes) Prepare(s *flow.Setup) {
	n.Properties = &outputAttributes{putting: n.putting, Mode: toReplyQueue}
	n.Properties.Prepare(s)
}

type outputAttributes struct {
	Queue   string `key:"queueName" help:"The queue, if destinationMode is fixed"`
	Manager string `key:"queueManagerName" help:"The queue's owner. If an entry under Brokers has this name, the message goes there"`
	Mode    string `key:"destinationMode" default:"fixed" oneOf:"fixed,reply,list" help:"reply is as MQReply, and list reads Destination.MQ.DestinationData in the local environment"`
	putting
	NewMsgID       bool   `key:"newMsgId" default:"false" help:"Make a MsgId even if the message has one"`
	NewCorrelID    bool   `key:"newCorrelId" default:"false" help:"Make a CorrelId"`
	Context        string `key:"messageContext" default:"passAll" oneOf:"passAll,passIdentity,setAll,setIdentity,default,none" help:"Which of the MQMD's identity and origin fields go on"`
	Request        bool   `key:"request" default:"false" help:"Mark the message as a request, with a new MsgId"`
	ReplyToQueue   string `key:"replyToQ" help:"Sets MQMD.ReplyToQ"`
	ReplyToManager string `key:"replyToQMgr" help:"Sets MQMD.ReplyToQMgr"`

	inputs       inputModes
	irreversible bool
}

func (n *outputAttributes) Prepare(s *flow.Setup) {
	n.connect(s)
	if n.Mode == toQueue {
		n.Queue = checkQueue(s, "queueName", n.Queue)
		broker, err := n.route(n.Manager)
		if err != nil && broker != n.broker {
			s.Problem("useSSL", "%v", err)
		}
		s.UseQueue(broker, n.Queue)
	} else {
		nodes.UseAnyQueue(s, n.broker)
	}
	n.inputs = inputModesOf(n.flow)
	if n.irreversible = !n.Transaction.holds(n.inputs.alwaysTransactional()); n.irreversible {
		s.Irreversible()
	}
	s.Supplies()
	switch n.Mode {
	case toReplyQueue:
		s.Needs(nodes.Header(transport.ReplyTo))
	case toList:
		s.Needs(kit.Direction("Destination.MQ.DestinationData"))
	}
	if n.ReplyToQueue != "" {
		s.AsksForReplies(mqName(n.ReplyToQueue))
	}
}

func (n *outputAttributes) NewNode() flow.Node { return &output{outputAttributes: n} }

type output struct {
	*outputAttributes
	queues nodes.QueueFinder
}

func (n *output) Process(c *flow.Context, m *message.Message) error {
	descriptor, err := envelope.DescriptorOf(m, compute.OriginOf(c))
	if err != nil {
		return err
	}
	if _, err := m.Bytes(); err != nil { // once, for all destinations
		return err
	}
	trees := kit.TreesOf(c, m)
	destinations, err := n.destinations(c, trees, descriptor)
	if err != nil {
		return err
	}
	for _, to := range destinations {
		if err := n.put(c, m, trees, to, descriptor.Clone()); err != nil {
			return err
		}
	}
	return sendOn(c, flow.Out, trees)
}

func sendOn(c *flow.Context, terminal string, trees *kit.Trees) error {
	if !c.Wired(terminal) {
		return nil
	}
	return trees.Send(terminal)
}

func (n *output) put(c *flow.Context, m *message.Message, trees *kit.Trees, to destination, d *envelope.Descriptor) error {
	put, held := c.Put, to.transaction.holds(n.inputs.transactional(c))
	if !held {
		if put = c.PutNow; !n.irreversible {
			return fmt.Errorf("the transactionMode %s in the local environment is not supported where the node's own would hold the message", to.transaction)
		}
	}
	md := &mqmd{Descriptor: d, newID: func() value.Value { return newID(c, held) }}
	if n.describe(md, to); md.err != nil {
		return md.err
	}
	if n.Request && md.text("ReplyToQ") == "" {
		return errors.New("a request needs a reply queue, in replyToQ or MQMD.ReplyToQ")
	}
	if c.Wired(flow.Out) {
		if err := noteWritten(trees, to, md); err != nil {
			return err
		}
	}
	return put(to.broker, to.queue, m.WithHeaders(d.Headers()))
}

// describe does to the MQMD what the node and the queue manager would.
func (n *output) describe(md *mqmd, to destination) {
	if n.Mode == toReplyQueue {
		md.answer()
	} else {
		md.limitContext(n.Context)
	}
	for name, text := range map[string]string{"ReplyToQ": to.replyToQueue, "ReplyToQMgr": to.replyToManager} {
		if text != "" {
			md.set(name, value.Text(text))
		}
	}
	if n.Request {
		md.set("MsgType", value.Int(requestType))
	}
	if to.newMsgID || n.Request || md.lacksID() {
		md.set("MsgId", md.newID())
	}
	if to.newCorrelID {
		md.set("CorrelId", md.newID())
	}
	md.settle(to.persistence)
}

var writtenLocation = kit.MustLocation("OutputLocalEnvironment.WrittenDestination.MQ")

func noteWritten(trees *kit.Trees, to destination, md *mqmd) error {
	written, err := writtenLocation.Make(trees)
	if err != nil {
		return err
	}
	e, now := written.AddField("DestinationData", value.Value{}), time.Now().UTC()
	e.AddField("queueName", value.Text(to.queue))
	e.AddField("queueManagerName", value.Text(to.manager))
	e.AddField("replyIdentifier", md.get("MsgId"))
	e.AddField("msgId", md.get("MsgId"))
	e.AddField("correlId", md.get("CorrelId"))
	e.AddField("GroupId", md.get("GroupId"))
	e.AddField("putDate", value.Text(now.Format("20060102")))
	e.AddField("putTime", value.Text(fmt.Sprintf("%s%02d", now.Format("150405"), now.Nanosecond()/1e7)))
	return md.err
}
