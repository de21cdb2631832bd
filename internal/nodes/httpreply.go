package nodes

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func httpReplyType() flow.Type {
	return flow.Type{
		Name:       "httpReply",
		Help:       "Answers the request with the message's body, once the unit of work has committed. The first reply to a request counts.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &httpReply{} },
	}
}

type httpReply struct {
	Status  *expression.Expression `key:"status" help:"The status, from 200 to 599. If not set, the one that ESQL has given, or 200"`
	Headers namedExpressions       `key:"headers" help:"Headers to send. Those of the message are not sent"`
}

func (n *httpReply) Prepare(s *flow.Setup) {
	checkHeaderNames(s, n.Headers)
	s.Relays(flow.Traits{Stateless: true, Answers: true})
	s.Needs(httpCaller)
	s.Supplies()
}

func (n *httpReply) NewNode() flow.Node { return n }

func (n *httpReply) Process(c *flow.Context, m *message.Message) error {
	if !strings.HasPrefix(c.Identity().Source, httpin.SourcePrefix) {
		return errors.New("the message did not come from an httpInput, so there is no one to answer")
	}
	status, err := n.status(c, m)
	if code, _ := strconv.Atoi(status); err == nil && (code < 200 || code > 599) {
		return failure.Public(fmt.Errorf("status: %.20q is not from 200 to 599", status))
	}
	if err != nil {
		return fmt.Errorf("status: %w", err)
	}
	headers, err := httpHeaders(n.Headers, m.Directions().ReplyHeaders, c.Scope(m), true)
	if err != nil {
		return err
	}
	headers.Set(httpin.Status, status)
	if err := c.Reply(m.WithHeaders(message.Headers(headers))); err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}

func (n *httpReply) status(c *flow.Context, m *message.Message) (string, error) {
	if n.Status != nil {
		return evalText(n.Status, c.Scope(m))
	}
	directions := m.Directions()
	return cmp.Or(directions.ReplyHeaders.Get(httpin.Status), directions.ReplyStatus, "200"), nil
}

func checkHeaderNames(s *flow.Setup, headers namedExpressions) {
	for _, name := range keysOf(headers) {
		if !httpguts.ValidHeaderFieldName(name) {
			s.Problem("headers", "%q cannot be the name of a header", name)
		} else if slices.Contains([]string{"Host", "Connection", "Content-Length", "Transfer-Encoding"}, http.CanonicalHeaderKey(name)) {
			s.Problem("headers", "the header %s is the server's to set", name)
		}
	}
}

// httpHeaders starts from the type of the body, if one is sent. The directed headers override that, and the
// node's entries override them. A value that is null leaves its header out.
func httpHeaders(entries namedExpressions, directed message.Headers, scope *expression.Scope, withBody bool) (http.Header, error) {
	types := map[message.Format]string{message.JSON: "application/json", message.XML: "application/xml", message.Blob: "application/octet-stream"}
	headers := http.Header{}
	if withBody {
		headers.Set("Content-Type", cmp.Or(scope.Message.Directions().ContentType, types[scope.Message.Format()]))
	}
	for name, values := range directed {
		headers[http.CanonicalHeaderKey(name)] = values
	}
	for i := range entries {
		value, err := entries[i].Value.Eval(scope)
		if headers.Del(entries[i].Key); value == nil && err == nil {
			continue
		}
		var text string
		if err == nil {
			text, err = message.Text(value)
		}
		if err == nil && !httpguts.ValidHeaderFieldValue(text) {
			err = errors.New("the value holds a line break or another control character")
		}
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", entries[i].Key, err)
		}
		headers.Set(entries[i].Key, text)
	}
	return headers, nil
}
