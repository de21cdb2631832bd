package placement

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// The types of the nodes on either side of a cut. No flow file can name them.
const (
	entranceType = "cutInput"
	exitType     = "cutOutput"
)

// keyHeader has a digest of the order key that a message entered its flow with.
const keyHeader = "Cut-Key"

// ports has an element's entrances and exits, by node name.
type ports map[string]flow.Properties

func (p ports) types() []flow.Type {
	properties := func() flow.Properties { return &port{ports: p} }
	return []flow.Type{{Name: entranceType, Terminals: []string{flow.Out}, Properties: properties}, {Name: exitType, Properties: properties}}
}

// port stands for the one of ports that has its node's name.
type port struct {
	ports ports
	own   flow.Properties
}

func (p *port) Prepare(s *flow.Setup) {
	p.own = p.ports[s.NodeName()]
	s.Relays(flow.Traits{Stateless: true})
	p.own.Prepare(s)
}

func (p *port) NewNode() flow.Node { return p.own.NewNode() }

func isBuiltin(nodeType string) bool {
	return slices.ContainsFunc(nodes.Builtin(), func(t flow.Type) bool { return t.Name == nodeType })
}

// exit sends messages to the queue of a cut, or to one of its channels, once their unit has committed.
type exit struct {
	broker string
	queues []string
	key    *expression.Expression
	// ordered is set if the flow keeps an order, and parent if split's variable is to cross.
	ordered, parent bool
	// numbering makes the ids by which the next element knows a repeat.
	numbering numbering
}

// numbering is what a message for a cut is counted among.
type numbering int

const (
	// amongOutputs is that of the first release: all outputs of its input message.
	amongOutputs numbering = iota
	// amongCut is those for the same cut, so that it does not matter what else the element sends.
	amongCut
	// amongItem is those for the same cut and the same item of a split, so that nor do the items that it leaves out.
	amongItem
)

func (x *exit) series(c *flow.Context) flow.Series {
	if x.numbering == amongOutputs {
		return flow.Series{}
	}
	series := flow.Series{Name: x.queues[0]}
	if index, isItem := c.Var("index").(int64); isItem && x.numbering == amongItem {
		series.Item = "@" + strconv.FormatInt(index, 10)
	}
	return series
}

func (x *exit) Prepare(s *flow.Setup) {
	for _, queue := range x.queues {
		s.UseQueue(x.broker, queue)
	}
}

func (x *exit) NewNode() flow.Node { return x }

func (x *exit) Process(c *flow.Context, m *message.Message) error {
	transit, vars := c.Transit(), c.Scope(m).Vars
	if _, split := vars.Get("parent"); split && !x.parent {
		vars = vars.Without("parent")
	}
	data, err := seal(withoutCredentials(c, m), vars)
	if err != nil {
		return err
	}
	headers := message.Headers{originHeader: {transit.Origin().Encode()}}
	if x.ordered {
		headers[keyHeader] = []string{orderKey(transit)}
	}
	channel, err := x.channel(c, m)
	if err != nil {
		return err
	}
	return c.PutInSeries(x.broker, x.queues[channel], message.New(data, headers, message.Blob), x.series(c))
}

// withoutCredentials keeps those of an HTTP caller off the queue of a cut, as off any other.
func withoutCredentials(c *flow.Context, m *message.Message) *message.Message {
	if input := c.Transit().Input; input == nil || input.Route == "" {
		return m
	}
	m = m.WithHeaders(c.Stored(m.Headers()))
	if m.Response() == nil {
		return m
	}
	response := *m.Response()
	response.Input = c.Stored(response.Input)
	return m.WithResponse(&response)
}

func orderKey(t *flow.Transit) string {
	if t.Input != nil && t.Input.Cut != nil {
		return t.Headers.Get(keyHeader)
	}
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(t.OrderKey)))
}

// channel is the same for a key on every member, and in every release.
func (x *exit) channel(c *flow.Context, m *message.Message) (uint64, error) {
	var key string
	switch {
	case len(x.queues) == 1:
		return 0, nil
	case x.ordered:
		key = orderKey(c.Transit())
	case x.key == nil:
		key = fmt.Sprint(c.Identity(), c.Var("index"))
	default:
		value, err := x.key.Eval(c.Scope(m))
		if err == nil {
			key, err = message.Text(value)
		}
		if err != nil {
			return 0, fmt.Errorf("the key of the parallel region: %w", err)
		}
	}
	return hash(key) % uint64(len(x.queues)), nil
}

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// entrance reads one queue of a cut.
type entrance struct {
	broker, queue string
	// source is that of its identities. The channels of a region share it, whatever their number.
	source           string
	ordered, channel bool
}

func (e *entrance) Prepare(s *flow.Setup) {
	input := flow.Input{Broker: e.broker, Source: transport.Input{Queue: e.queue}, Format: message.Blob, BackoutQueue: BackoutQueue(e.queue), Cut: e}
	switch {
	case e.channel:
		input.OrderKey = func(*message.Message) (string, error) { return "", nil }
	case e.ordered:
		input.OrderKey = func(m *message.Message) (string, error) { return m.Headers().Get(keyHeader), nil }
	}
	s.Input(input)
}

func (e *entrance) NewNode() flow.Node { return e }

func (e *entrance) Process(c *flow.Context, sealed *message.Message) error {
	data, _ := sealed.Bytes() // it was made from bytes
	m, vars, err := unseal(data)
	if err != nil {
		return fmt.Errorf("this is no message that has crossed a cut: %w", err)
	}
	for _, v := range vars.Fields() {
		c.SetVar(v.Name, v.Value)
	}
	return c.Send(flow.Out, m)
}

func (e *entrance) Identify(r transport.Receiver) transport.Receiver {
	return transport.WithKeys(r, e.source, sendersID)
}

// sendersID is the same each time that a message is sent.
func sendersID(d transport.Delivery) string {
	id := cmp.Or(d.Headers.Get("Nats-Msg-Id"), d.Headers.Get(transport.MessageID))
	if id == "" { // someone has put it there by hand
		return fmt.Sprintf("%x", hash(fmt.Sprint(d.ID)))
	}
	return id
}

func (e *entrance) Entry(headers message.Headers) transport.Origin {
	return transport.ParseOrigin(headers.Get(originHeader))
}

// leftoverPoll is how often an element that waits for earlier cuts looks at their queues.
const leftoverPoll = 50 * time.Millisecond

// Adjust finishes the graph that was built from the element's definition, once its inputs know their brokers.
func (e *Element) Adjust(graph, whole *flow.Graph, broker string) {
	for _, input := range graph.Inputs {
		for _, first := range whole.Inputs {
			// What cannot be told from its repeat at the flow's input cannot be behind a cut either.
			if input.Cut != nil && first.Guarantees != nil && !first.Guarantees.StableIdentities {
				input.Guarantees = first.Guarantees
			}
		}
		if len(e.leftovers) > 0 {
			input.Await = func(ctx context.Context, f flow.Running) { awaitEmpty(ctx, f, broker, e.leftovers) }
		}
	}
}

func awaitEmpty(ctx context.Context, f flow.Running, broker string, queues []string) {
	for said := false; len(queues) > 0; {
		state, err := leftAt(ctx, f, broker, queues[0])
		if err == nil && state.Depth == 0 {
			queues = queues[1:]
			continue
		}
		if !said && err == nil {
			said = true
			f.Log.Info().Str("queue", state.Name).Uint64("messages", state.Depth).Msg("to keep the order, waiting for what is left at an earlier cut")
		}
		select {
		case <-time.After(leftoverPoll):
		case <-ctx.Done():
			return
		}
	}
}

// leftAt describes the queue of a cut or, once that is empty, a queue on which its messages wait for a retry.
func leftAt(ctx context.Context, f flow.Running, broker, queue string) (transport.QueueState, error) {
	if inspector, counts := f.Brokers[broker].(transport.Inspector); counts {
		state, err := inspector.Inspect(ctx, queue)
		nothingToCount := errors.Is(err, transport.ErrNoQueue) || errors.Is(err, errors.ErrUnsupported)
		if state.Depth > 0 || err != nil && !nothingToCount {
			return state, err
		}
	}
	retries := waiting.NewRetries(f.Brokers, broker, flow.CutRetryPrefix(queue))
	if retries == nil {
		return transport.QueueState{}, nil
	}
	occupied, err := retries.Occupied(ctx)
	if len(occupied) == 0 {
		return transport.QueueState{}, err
	}
	return occupied[0], nil
}
