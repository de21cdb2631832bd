package mq

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/ace/mq/selector"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const noMessage, warning = "noMessage", "warning"

func getKind() kit.Kind {
	return kit.Kind{
		Type: flow.Type{
			Name: "MQGet", Help: "Takes a message off a queue in mid-flow, by its ids or the oldest. Nothing goes to warning, since no get is cut short.",
			Terminals: []string{flow.Out, warning, noMessage}, Properties: func() flow.Properties { return &getAttributes{} },
		},
		Inert: []string{"minimumGetBufferSize", "warningDataLocation"},
	}
}

type getAttributes struct {
	Queue string `key:"queueName" required:"true" help:"The queue, unless QueueName among the parameters names another"`
	connection
	parsing
	Transaction mode         `key:"transactionMode" default:"yes" help:"yes removes the message after the unit of work has committed, and no at once. automatic means yes for a persistent message"`
	Wait        int          `key:"waitInterval" default:"1000" min:"-1" max:"2147483647" help:"Milliseconds to wait for it; -1 for ever"`
	ByCorrelID  bool         `key:"getWithCorrelID" default:"false" help:"It must have the CorrelId of the input MQMD"`
	ByMsgID     bool         `key:"getWithMessageID" default:"false" help:"It must have the MsgId of the input MQMD"`
	ByBoth      bool         `key:"useWholeInputMQMD" default:"false" help:"It must have both"`
	Descriptor  kit.Location `key:"inputMQMDLocation" default:"InputRoot.MQMD" help:"Where that MQMD is"`
	Parameters  kit.Location `key:"inputMQParmsLocation" default:"InputLocalEnvironment.MQ.GET" help:"Where QueueName, QueueManagerName, MQGMO.WaitInterval and MQGMO.MatchOptions may be"`
	Browse      bool         `key:"browse" default:"false" help:"Leave it on the queue, and go on after it next time"`
	BrowseFirst bool         `key:"browseFirst" default:"false" help:"Start each browse at the head of the queue"`
	result
	Namespaces kit.Namespaces `key:"nsMappingTable" help:"The prefixes in the locations"`

	getter   *selector.Getter
	receipts nodes.Receipts
}

func (n *getAttributes) Prepare(s *flow.Setup) {
	n.connect(s)
	n.Queue, n.getter = checkQueue(s, "queueName", n.Queue), selector.NewGetter()
	n.Namespaces.Resolve(s, &n.Descriptor, &n.Parameters, &n.Source, &n.Target, &n.Codes)
	n.prepareResult(s)
	s.UseQueueToGet(n.broker, n.Queue)
	s.Service(n.getter.Serve)
	if !n.Browse {
		n.receipts = nodes.NewReceipts(s, n.broker, n.Queue)
		s.Service(n.getter.Sweep(n.receipts, selector.Queue{Broker: n.broker, Name: n.Queue}))
	}
	if n.Transaction != yes && !n.Browse {
		s.Irreversible()
	}
	if kind := brokerKind(n.flow, n.broker); kind != config.NATS {
		n.flow.Note(s, "broker %s is %s, which cannot select messages, so this server holds all that queue %s has, and must be its only reader", n.broker, kind, n.Queue)
	} else if !n.Browse {
		s.Browses("queueName", n.broker, n.Queue)
	}
}

func (n *getAttributes) NewNode() flow.Node { return &get{getAttributes: n} }

type get struct {
	*getAttributes
	queues nodes.QueueFinder
	cursor transport.Identity
}

func (n *get) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	request, err := n.request(trees)
	if err == nil && request.Queue != (selector.Queue{Broker: n.broker, Name: n.Queue}) {
		err = n.queues.Find(c, request.Queue.Broker, request.Queue.Name)
	}
	if err != nil {
		return err
	}
	c.Memory().Calling(true)
	got, err := n.find(c, request)
	c.Memory().Calling(false)
	switch {
	case err != nil:
		return err
	case got == nil:
		return n.sendNothing(c, m)
	case n.Browse:
	case n.Transaction.holds(envelope.Persistent(got.Headers)):
		c.OnEnd(func(committed bool) {
			if !committed {
				got.GiveBack()
			}
		})
		// Until then a crash brings the input message back, and it must find this one again.
		c.OnAcknowledged(got.Retire)
		if err := n.receipts.Take(c, got.Subject()); err != nil {
			return err
		}
	default:
		// If another server has it too, the unit that commits second is run again without it.
		if err := n.receipts.Take(c, got.Subject()); err != nil {
			got.Release()
			return err
		}
		// A stop must not leave it unknown whether the message has gone.
		if err := got.Remove(context.WithoutCancel(c.Context())); err != nil {
			got.Release()
			return err
		}
	}
	return n.send(c, m, request.Queue.Name, &got.Delivery)
}

// find returns a message that no other input message has taken, or nil.
func (n *get) find(c *flow.Context, r selector.Request) (*selector.Message, error) {
	if n.Browse {
		return n.getter.Get(c.Context(), c.Resources(), r)
	}
	again, err := n.receipts.Resume(c)
	if err != nil {
		return nil, err
	}
	if again {
		own := r
		own.Wait, own.Fits = 0, func(m nodes.Subject) bool { return n.receipts.Had(c, m) }
		got, err := n.getter.Get(c.Context(), c.Resources(), own)
		if got != nil || err != nil {
			return got, err
		}
	}
	r.Fits = func(m nodes.Subject) bool { return n.receipts.Open(c, m) }
	return n.getter.Get(c.Context(), c.Resources(), r)
}

// The flags of MQGMO.MatchOptions.
const matchMsgID, matchCorrelID = 1, 2

func (n *get) request(trees *kit.Trees) (r selector.Request, err error) {
	parameters, err := n.Parameters.Find(trees)
	if err != nil {
		return r, err
	}
	broker, err := n.route(textOf(valueOf(parameters, "QueueManagerName")))
	if err != nil {
		return r, err
	}
	r.Queue = selector.Queue{Broker: broker, Name: n.Queue}
	if name := mqName(textOf(valueOf(parameters, "QueueName"))); name != "" {
		r.Queue.Name = name
	}
	wait, match, err := n.options(child(parameters, "MQGMO"))
	if err != nil {
		return r, fmt.Errorf("%s.MQGMO.%w", n.Parameters, err)
	}
	if r.Wait = time.Duration(wait) * time.Millisecond; n.Browse {
		if r.Cursor = &n.cursor; n.BrowseFirst {
			n.cursor = transport.Identity{}
		}
	}
	md, err := n.Descriptor.Find(trees)
	if match&matchMsgID != 0 {
		r.MsgID = envelope.IDOf(valueOf(md, "MsgId"))
	}
	if match&matchCorrelID != 0 {
		r.CorrelID = envelope.IDOf(valueOf(md, "CorrelId"))
	}
	return r, err
}

// options are the node's own, unless an MQGMO has others.
func (n *get) options(gmo *tree.Element) (wait, match int, err error) {
	if wait = n.Wait; n.ByMsgID || n.ByBoth {
		match |= matchMsgID
	}
	if n.ByCorrelID || n.ByBoth {
		match |= matchCorrelID
	}
	for _, field := range childrenOf(gmo) {
		text := textOf(field.Value())
		number, err := strconv.Atoi(text)
		switch name := field.Name(); {
		case text == "", name == "StrucId", name == "Version":
		case name == "WaitInterval" && err == nil && number >= -1 && number <= math.MaxInt32:
			wait = number
		case name == "MatchOptions" && err == nil && number&^(matchMsgID|matchCorrelID) == 0:
			match = number
		default:
			return 0, 0, fmt.Errorf("%.60s = %.60s is not supported", name, text)
		}
	}
	return wait, match, nil
}
