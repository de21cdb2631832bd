package nodes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/nodes/httpcall"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const errorTerminal = "error"

func httpRequestType() flow.Type {
	return flow.Type{
		Name: "httpRequest",
		Help: "Calls an HTTP service, with the message's body if the method has one. A 2xx response goes to out. " +
			"Any other goes to error if that is wired, and otherwise is a doubtful failure. " +
			"429, 502, 503 and 504 go to error only for an HTTP caller, or once they are shown to be the message's own. " +
			"Methods but GET are irreversible, so the flow then has units of one message.",
		Terminals:  []string{flow.Out, errorTerminal},
		Properties: func() flow.Properties { return &httpRequest{} },
	}
}

type httpRequest struct {
	URL     string           `key:"url" required:"true" secret:"true" help:"The URL. Its path may hold {name} for a parameter"`
	Method  string           `key:"method" default:"GET" oneOf:"GET,POST,PUT,PATCH,DELETE" help:"The method"`
	Params  namedExpressions `key:"params" help:"The values for the path. Each stays within one segment"`
	Query   namedExpressions `key:"query" help:"Query parameters. One that is null is left out"`
	Headers namedExpressions `key:"headers" help:"Headers to send. Those of the message are not sent"`
	Into    string           `key:"into" default:"body" help:"The variable that gets the response's body, or body to replace the message with the response"`
	Format  message.Format   `key:"format" oneOf:"json,xml,blob" help:"How the response is parsed. If not set, a 2xx response that is not JSON goes by its Content-Type"`
	Timeout time.Duration    `key:"timeout" default:"30s" min:"1ms" help:"How long the whole call may take"`

	address *urlTemplate
	client  *httpcall.Client
}

func (n *httpRequest) Prepare(s *flow.Setup) {
	n.address = parseURLTemplate(s, n.URL, n.Params, n.Query)
	checkHeaderNames(s, n.Headers)
	n.client = httpcall.NewClient(s, n.Timeout)
	s.Supplies(SenderHeaders()...)
	s.Relays(flow.Traits{Stateless: true, Slow: true, SetsVariables: n.Into != "body"})
	if n.Method != http.MethodGet {
		s.Irreversible()
	}
}

func (n *httpRequest) NewNode() flow.Node { return n }

func (n *httpRequest) Process(c *flow.Context, m *message.Message) error {
	request, err := n.request(c, m)
	if err != nil {
		return err
	}
	answer, err := n.client.Do(c, request, n.Timeout)
	if err != nil {
		return err
	}
	head, data := answer.Head(), answer.Body
	status := head.Status
	head.Replaced, head.Input = n.Into == "body", m.InputHeaders()
	response := m.WithBytes(data, cmp.Or(n.Format, formatOf(answer)))
	terminal := flow.Out
	if status/100 != 2 {
		refusal := answer.Refusal(c)
		if !c.Wired(errorTerminal) {
			return refusal
		}
		attributed := c.Attribute(refusal)
		if answer.Unavailable() && failure.KindOf(attributed) != failure.Own {
			return refusal
		}
		terminal = errorTerminal
	}
	if head.Replaced {
		// Directed headers were for the message that is replaced. Credentials among them must not reach the next service.
		response = response.WithDirections(message.Directions{ReplyStatus: m.Directions().ReplyStatus})
		return c.Send(terminal, withResponse(response, head.Headers, head))
	}
	var body any
	if len(data) > 0 {
		if body, err = c.Memory().Body(response); err != nil && terminal == errorTerminal && !memory.Refused(err) {
			body = string(data) // an error page is seldom in the format of the answer
		} else if err != nil {
			return fmt.Errorf("the response: %w", err)
		}
	}
	c.SetVar(n.Into, body)
	return c.Send(terminal, withResponse(m, m.Headers(), head))
}

// formatOf goes by the Content-Type only for what is not JSON, since services often mislabel that.
func formatOf(answer *httpcall.Answer) message.Format {
	media, _, _ := mime.ParseMediaType(answer.Header.Get(transport.ContentType))
	switch {
	case answer.Status/100 != 2, len(answer.Body) == 0, media == "", strings.HasSuffix(media, "json"):
		return message.JSON
	case json.Valid(bytes.TrimPrefix(answer.Body, []byte("\uFEFF"))):
		return message.JSON
	case strings.HasSuffix(media, "xml"):
		return message.XML
	}
	return message.Blob
}

func withResponse(m *message.Message, headers message.Headers, head *message.Response) *message.Message {
	return m.WithHeaders(withHeader(headers, httpin.Status, strconv.Itoa(head.Status))).WithResponse(head)
}

func (n *httpRequest) request(c *flow.Context, m *message.Message) (*http.Request, error) {
	address, err := n.address.fill(c.Scope(m))
	if err != nil {
		return nil, err
	}
	withBody := n.Method != http.MethodGet && n.Method != http.MethodDelete
	headers, err := httpHeaders(n.Headers, m.Directions().RequestHeaders, c.Scope(m), withBody)
	if err != nil {
		return nil, err
	}
	var body []byte
	if withBody {
		if body, err = c.Memory().Bytes(m); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(c.Context(), n.Method, address, bytes.NewReader(body))
	if err != nil {
		return nil, httpcall.WithoutURL(err)
	}
	request.Header = http.Header(c.Traced(message.Headers(headers)))
	return request, nil
}
