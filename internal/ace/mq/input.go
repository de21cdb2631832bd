package mq

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/ace/mq/selector"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func inputKind() kit.Kind {
	return kit.Kind{
		Type: flow.Type{
			Name: "MQInput",
			Help: "Reads a queue. A message that has failed backoutThreshold times goes to failure if that is wired, " +
				"and to the backout queue if it is not, or if it fails as often there.",
			Terminals:  []string{flow.Out, flow.Catch},
			Properties: func() flow.Properties { return &input{} },
		},
		Input: true,
		Inert: []string{"logicalOrder", "convertEncoding", "serializationToken", "hpo"},
		Only:  map[string][]string{"allMsgsAvailable": {"false"}, "commitByMessageGroup": {"false"}},
	}
}

type input struct {
	Queue        string `key:"queueName" required:"true" help:"The queue to read"`
	BackoutQueue string `key:"backoutQueue" help:"Our own, for an override: what BOQNAME is in MQ; QUEUE.BACKOUT if not set"`
	connection
	parsing
	Transaction   mode           `key:"transactionMode" default:"yes" help:"automatic means yes for a persistent message. With no, a message has one attempt"`
	Order         string         `key:"orderMode" default:"default" oneOf:"default,byUserId,byQueueOrder,userDefined" help:"Which messages keep their order among several instances"`
	OrderLocation kit.Location   `key:"orderModeLocation" help:"With userDefined, the field of the message that order is kept by"`
	Namespaces    kit.Namespaces `key:"nsMappingTable" help:"The prefixes in that"`
	MsgID         string         `key:"matchMsgId" help:"Read only messages with this MsgId, in hexadecimal"`
	CorrelID      string         `key:"matchCorrelId" help:"Read only messages with this CorrelId, in hexadecimal"`
	Browse        bool           `key:"browse" default:"false" help:"Leave the messages on the queue"`
	Rewind        int            `key:"resetBrowseTimeout" default:"-1" min:"-1" help:"Milliseconds with no new message, after which a browse starts again; -1 for never"`
	Convert       bool           `key:"convert" default:"false" help:"Convert messages whose Format is MQSTR"`
	CCSID         int            `key:"convertCodedCharSetId" default:"0" help:"What they are converted to; UTF-8 for 0"`
	Topic         string         `key:"topicProperty" help:"Properties.Topic, for a message that has none"`
	kit.Instances

	// receipts is set if an MQGet of the flow takes messages from the same queue.
	receipts *nodes.Receipts
}

func (n *input) Prepare(s *flow.Setup) {
	n.connect(s)
	n.Queue = checkQueue(s, "queueName", n.Queue)
	if n.BackoutQueue != "" {
		if n.BackoutQueue = checkQueue(s, "backoutQueue", n.BackoutQueue); n.BackoutQueue == n.Queue {
			s.Problem("backoutQueue", "the backout queue is the queue itself, so a bad message would circle for ever")
		}
	}
	hasFailurePath := s.Wired(flow.Failure)
	var kind flow.InputKind
	if !n.Browse && brokerKind(n.flow, n.broker) == config.NATS && n.besideGet() {
		n.receipts = new(nodes.NewReceipts(s, n.broker, n.Queue))
	}
	open := n.selection(s)
	if open != nil {
		kind = flow.SelectionInput
	}
	s.Input(flow.Input{
		Broker: n.broker, Source: transport.Input{Queue: n.Queue}, BackoutQueue: cmp.Or(n.BackoutQueue, n.Queue+".BACKOUT"),
		Format: n.Domain.Format(), Open: open, Kind: kind, OrderKey: n.orderKey(s), Transactional: n.transactional,
		Attempts: func(m *message.Message, threshold int) int {
			switch {
			case !n.transactional(m.Headers()):
				return 1
			case hasFailurePath:
				return 2 * threshold
			}
			return threshold
		},
	})
	n.Declare(s)
	s.Supplies(nodes.SenderHeaders()...)
}

func (n *input) transactional(headers message.Headers) bool {
	return n.Transaction.holds(envelope.Persistent(headers))
}

// besideGet reports whether an MQGet of the flow takes messages from a queue with the name of the node's.
func (n *input) besideGet() bool {
	for _, node := range n.flow.Nodes {
		queue, browse := node.Properties.Get("queueName"), node.Properties.Get("browse")
		takes := node.Type == "MQGet" && (browse == nil || browse.Text != "true")
		if takes && queue != nil && mqName(queue.Text) == n.Queue {
			return true
		}
	}
	return false
}

// selection is nil if the node takes every message, and has its queue to itself.
func (n *input) selection(s *flow.Setup) func(context.Context, flow.Running) (transport.Receiver, error) {
	match := selector.Match{MsgID: n.matchID(s, "matchMsgId", n.MsgID), CorrelID: n.matchID(s, "matchCorrelId", n.CorrelID)}
	if match == (selector.Match{}) && !n.Browse && n.receipts == nil {
		return nil
	}
	if kind := brokerKind(n.flow, n.broker); kind != config.NATS {
		s.Problem("", "matchMsgId, matchCorrelId and browse are not supported on broker %s, which is %s; they are on NATS", n.broker, kind)
	}
	return selector.Input{Queue: selector.Queue{Broker: n.broker, Name: n.Queue}, Match: match, Browse: n.Browse, Rewind: time.Duration(n.Rewind) * time.Millisecond}.Open
}

func (n *input) matchID(s *flow.Setup, attribute, digits string) string {
	if digits == "no" || digits == "false" {
		return ""
	}
	id, err := hex.DecodeString(digits)
	switch {
	case err == nil && len(id) <= idLength:
	case n.flow.Config == nil: // so a user variable has no value
		n.flow.Note(s, "%s must come to an even number of hexadecimal digits, %d at most", attribute, 2*idLength)
	default:
		s.Problem(attribute, "%s=%.60q is not an even number of hexadecimal digits, %d at most", attribute, digits, 2*idLength)
	}
	return strings.TrimRight(string(id), "\x00")
}

// orderKey is nil if no order is kept.
func (n *input) orderKey(s *flow.Setup) func(*message.Message) (string, error) {
	location := n.OrderLocation
	switch n.Order {
	case "default":
		return nil
	case "byQueueOrder":
		return func(*message.Message) (string, error) { return "", nil }
	case "byUserId":
		location = kit.MustLocation("Root.MQMD.UserIdentifier")
	}
	if n.Namespaces.Resolve(s, &location); location.Tree != kit.Root {
		s.Problem("orderModeLocation", "orderMode=userDefined needs an orderModeLocation in the message")
	}
	// A message whose key cannot be read meets the same fault in the flow, where ACE's rules deal with it.
	return func(m *message.Message) (key string, _ error) {
		m, _ = n.inDomain(m)
		if root, err := envelope.Root(m, envelope.Origin{Queue: n.Queue}); err == nil {
			if field, _ := location.FindIn(root); field != nil {
				key = textOf(field.Value())
			}
		}
		return key, nil
	}
}

func (n *input) NewNode() flow.Node { return n }

func (n *input) Process(c *flow.Context, m *message.Message) error {
	if n.receipts != nil {
		if err := n.receipts.TakeInput(c); err != nil {
			return err
		}
	}
	m, err := n.read(c, m)
	switch transit := c.Transit(); {
	case transit.Failures >= transit.Threshold && c.Wired(flow.Failure):
		// As in ACE, the path is not told the cause, so this is the only record of it.
		c.Log().Warn().AnErr("error", transit.LastFailure).Int("attempts", transit.Failures).Msg("a message goes to the failure terminal")
		return n.divert(c, m, fmt.Errorf("the message on queue %s has reached the backout threshold of %d", n.Queue, transit.Threshold))
	case err != nil:
		return err
	case transit.Transactional:
		return c.Rescue(flow.Out, m)
	}
	return sendOnce(c, m)
}

func (n *input) divert(c *flow.Context, m *message.Message, cause error) error {
	return c.Divert(flow.Failure, m, &flow.Error{Node: c.Transit().Input.Step.Name, Err: cause})
}

// sendOnce is for a message that is not under syncpoint: an error on the catch path goes to failure.
func sendOnce(c *flow.Context, m *message.Message) error {
	if !c.Wired(flow.Catch) || !c.Wired(flow.Failure) {
		return c.Rescue(flow.Out, m)
	}
	err := c.Guard(func() error { return c.Rescue(flow.Out, m) })
	if cause, ok := errors.AsType[*flow.Error](err); ok && failure.KindOf(err) == failure.Own {
		return c.Divert(flow.Failure, m, cause)
	}
	return err
}

// read returns the message as the flow is to see it, or as near to that as it got.
func (n *input) read(c *flow.Context, m *message.Message) (_ *message.Message, err error) {
	if n.Topic != "" {
		m = envelope.WithTopic(m, n.Topic)
	}
	if n.Convert {
		if m, err = envelope.Converted(m, int64(n.CCSID)); err != nil {
			return m, err
		}
	}
	if m, err = n.inDomain(m); err != nil {
		return m, err
	}
	return m, n.check(kit.TreesOf(c, m))
}
