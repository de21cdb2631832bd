package web

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// timeoutGrace is how long the timeout terminal has to answer, as in ACE.
	timeoutGrace = 10 * time.Second
	maxWaiting   = 10_000
)

type input struct {
	URL         string      `key:"URLSpecifier" required:"true" help:"The path, in which * stands for any text"`
	HTTPS       *bool       `key:"useHTTPS" help:"Serve it on ResourceManagers.HTTPSConnector alone. If not set, as a REST API's descriptor says"`
	Timeout     int         `key:"timeoutForClient" default:"180" min:"0" max:"2147483647" help:"The seconds that a request may wait; 0 for no limit"`
	FaultFormat faultFormat `key:"faultFormat" default:"SOAP 1.1" oneOf:"SOAP 1.1,SOAP 1.2,HTML,JSON" help:"The shape of an answer that no HTTPReply has made"`
	ParseQuery  bool        `key:"parseQueryString" default:"false" help:"Fill HTTP.Input.QueryString in the local environment"`
	SetLabel    bool        `key:"setDestinationList" default:"false" help:"Name the method as the label for RouteToLabel"`
	LabelPrefix string      `key:"labelPrefix" help:"What stands before the method in that label"`
	Decompress  bool        `key:"decompressInputMessage" default:"false" help:"Unpack a body that is sent with gzip or deflate"`
	Parsing
	kit.Instances

	// api is nil unless the flow is that of a REST API.
	api *api
}

var schemeAndHost = regexp.MustCompile(`^https?://[^/]*`)

func (n *input) Prepare(s *flow.Setup) {
	path := "/" + strings.TrimPrefix(schemeAndHost.ReplaceAllString(strings.TrimSpace(n.URL), ""), "/")
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	if strings.Contains(path, "?") {
		s.Problem("URLSpecifier", "the path must look like /orders or /orders/*, with no query")
	}
	n.api = loadAPI(s, path)
	secure := n.api != nil && n.api.secure
	if n.HTTPS != nil {
		secure = *n.HTTPS
	}
	if secure {
		checkHTTPS(s)
	}
	route := httpin.Route{Pattern: httpin.Glob(path, secure), MaxWaiting: maxWaiting, Timeout: seconds(n.Timeout), Hold: &httpin.Hold{Word: n.FaultFormat.word}}
	if s.Wired(timeoutTerminal) {
		route.Hold.Grace = timeoutGrace
	}
	declared := flow.Input{Format: n.Domain.Format(), Route: route.Pattern, Open: func(_ context.Context, f flow.Running) (transport.Receiver, error) {
		route := route
		route.MaxSize, route.Paused = f.MaxMessageSize, f.Paused
		return f.HTTP.Open(route)
	}}
	if s.Wired(flow.Failure) {
		declared.Attempts = func(_ *message.Message, threshold int) int { return threshold + 1 }
	}
	s.Input(declared)
	n.Declare(s)
}

// seconds is one of ACE's time-outs, for which zero means none.
func seconds(count int) time.Duration {
	if count == 0 {
		return 10 * 365 * 24 * time.Hour
	}
	return time.Duration(count) * time.Second
}

func checkHTTPS(s *flow.Setup) {
	cfg := kit.FlowOf(s).Config
	if cfg == nil {
		return
	}
	if listener := cfg.ResourceManagers.HTTPSConnector; listener.TLS == nil && !config.IsLoopback(listener.ListenerAddress) {
		s.Problem("useHTTPS", "to serve HTTPS on %s, set tls.certFile and tls.keyFile under ResourceManagers.HTTPSConnector", listener.ListenerAddress)
	}
}

func (n *input) NewNode() flow.Node { return n }

func (n *input) Process(c *flow.Context, m *message.Message) error {
	transit := c.Transit()
	id := httpin.RequestID(transit.Identity)
	held, _ := c.Resources().HTTP.Held(id) // nil if another flow has answered, or this one is stopping
	failed := c.Wired(flow.Failure) && transit.Failures > 0 && transit.Failures >= transit.Threshold
	if failed && held != nil {
		held.AnswerKept()
	}
	m, refused, err := n.open(c, m, id, held, failed)
	switch {
	case failed:
		// Its work has been rolled back, and it has come again for this terminal.
		cause, placed := errors.AsType[*flow.Error](transit.LastFailure)
		if !placed {
			cause = &flow.Error{Node: transit.Input.Step.Name, Err: transit.LastFailure}
		}
		return c.Divert(flow.Failure, m, cause)
	case err != nil:
		// With its node named, it comes to the failure terminal as all others do, and with its trees.
		return &flow.Error{Node: transit.Input.Step.Name, Err: err}
	case refused != nil:
		return c.Reply(n.answer(refused))
	case m.Headers()[httpin.TimedOut] != nil:
		return c.Rescue(timeoutTerminal, m)
	}
	return c.Rescue(flow.Out, m)
}

// open gives a request its trees. After an error it returns as much of them as could be made.
func (n *input) open(c *flow.Context, m *message.Message, id string, held *httpin.Held, failed bool) (_ *message.Message, own *ownAnswer, err error) {
	var unpacking error
	if encoding := m.Headers().Get(contentEncoding); n.Decompress && encoding != "" {
		data, _ := m.Bytes() // it was made of bytes
		if data, unpacking = unpack(encoding, data, c.Resources().MaxMessageSize); unpacking == nil {
			headers := maps.Clone(m.Headers())
			delete(headers, contentEncoding)
			m = m.WithBytes(data, m.Format()).WithHeaders(headers)
		}
	}
	var credentials message.Headers
	if held != nil {
		credentials = held.Credentials
	}
	local, own := n.localEnvironment(m, id, credentials)
	if own != nil && m.Headers()[httpin.TimedOut] == nil {
		return m, own, nil
	}
	parsing := n.Parsing
	if failed {
		parsing.Timing = "deferred"
	}
	root, err := parsing.root(c, m, inputHeader, credentials)
	if err != nil {
		return m, nil, err
	}
	opened, err := envelope.Message(root, local, m)
	if err != nil {
		return m, nil, err
	}
	return opened, nil, failure.Public(unpacking)
}

func (n *input) localEnvironment(m *message.Message, id string, credentials message.Headers) (local *tree.Element, own *ownAnswer) {
	local = tree.New(0, "", "LocalEnvironment")
	folder(local, "Destination", "HTTP").AddField("RequestIdentifier", value.Bytes(id))
	r := arrivalOf(m, credentials)
	for _, segment := range r.segments {
		addText(folder(local, "HTTP", "Input", "Path"), "Segment", segment)
	}
	if n.ParseQuery {
		// One pair at a time, since url.Values has no order.
		for pair := range strings.SplitSeq(r.address.RawQuery, "&") {
			for name, values := range parseQuery(pair) {
				addText(folder(local, "HTTP", "Input", "QueryString"), name, values[0])
			}
		}
	}
	label := n.LabelPrefix + r.method
	if n.api != nil {
		label, own = n.api.route(r, local)
	}
	if n.api != nil || n.SetLabel {
		addText(folder(local, "Destination", "RouterList", "DestinationData"), "labelName", label)
	}
	return local, own
}

// parseQuery takes a semicolon as text, and leaves out a pair that is malformed.
func parseQuery(query string) url.Values {
	values, _ := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
	return values
}

// ownAnswer is one that the input gives without running the flow. It has a detail or a body.
type ownAnswer struct {
	status  int
	headers message.Headers
	detail  string
	body    []byte
}

func (n *input) answer(own *ownAnswer) *message.Message {
	headers, body := message.Headers{httpin.Status: {strconv.Itoa(own.status)}}, own.body
	if maps.Copy(headers, own.headers); own.detail != "" {
		var contentType string
		contentType, body = n.FaultFormat.word(own.status, own.detail)
		headers[transport.ContentType] = []string{contentType}
	}
	return message.New(body, headers, message.Blob)
}
