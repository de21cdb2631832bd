package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes/httpcall"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const maxRedirects = 10

type request struct {
	URL             string `key:"URLSpecifier" secret:"true" help:"The URL, unless the local environment has one"`
	Method          string `key:"httpMethod" default:"POST" oneOf:"POST,GET,PUT,PATCH,DELETE,HEAD,OPTIONS" help:"The method"`
	Version         string `key:"httpVersion" default:"1.0" oneOf:"1.0,1.1" help:"1.0 is sent as 1.1, on a connection that is then closed"`
	KeepAlive       bool   `key:"enableKeepAlive" default:"true" help:"With 1.1, keep connections for reuse"`
	Timeout         int    `key:"timeoutForServer" default:"120" min:"0" max:"2147483647" help:"The seconds that the whole call may take; 0 for no limit"`
	Proxy           string `key:"httpProxyLocation" secret:"true" help:"A proxy, as host:port"`
	Follow          bool   `key:"followRedirection" default:"false" help:"Follow up to 10 redirects"`
	Compression     string `key:"requestCompressionType" default:"none" oneOf:"none,gzip,zlib-deflate,raw-deflate" help:"How the body is packed"`
	AcceptsPacked   bool   `key:"acceptCompressedResponses" default:"false" help:"Ask for gzip or deflate, and unpack the response"`
	DefaultHeaders  bool   `key:"generateDefaultHttpHeaders" default:"true" help:"Send the fields of HTTPInputHeader that HTTPRequestHeader lacks, a Content-Type and a SOAPAction"`
	Policy          string `key:"policyUrl" help:"An HTTPRequest policy, with endpointUrl or credentialName"`
	ErrorAction     string `key:"errorAction" default:"propagateToError" oneOf:"propagateToError,throwException" help:"What a response other than 2xx leads to. If error is not wired, it is an exception"`
	SendsWhole      bool   `key:"useWholeInputMsgAsRequest" default:"true" help:"false: send what is at requestMsgLocationInTree"`
	ReplacesMessage bool   `key:"replaceInputMsgWithWSResponse" default:"true" help:"false: keep the message, and put the response at responseMsgLocationInTree"`
	ErrorReplaces   bool   `key:"replaceInputMsgWithHTTPError" default:"true" help:"false: keep the message, and put an error response at errorMsgLocationInTree"`

	RequestAt  kit.Location   `key:"requestMsgLocationInTree" default:"InputRoot" help:"What is sent"`
	ResponseAt kit.Location   `key:"responseMsgLocationInTree" default:"OutputRoot" help:"Where the response goes"`
	ErrorAt    kit.Location   `key:"errorMsgLocationInTree" default:"OutputRoot" help:"Where an error response goes"`
	Namespaces kit.Namespaces `key:"nsMappingTable" help:"The prefixes in those"`
	Parsing
	Security

	client *httpcall.Client
	policy requestPolicy
}

// proxyKey is that of a call's *url.URL in its context.
type proxyKey struct{}

func (n *request) Prepare(s *flow.Setup) {
	n.Namespaces.Resolve(s, &n.RequestAt, &n.ResponseAt, &n.ErrorAt)
	n.policy = loadRequestPolicy(s, n.Policy)
	if _, err := parseAddress(n.URL); err != nil && n.policy.endpoint == nil {
		kit.FlowOf(s).Note(s, "URLSpecifier: %v, so each message needs a Destination.HTTP.RequestURL", err)
	}
	if _, err := parseProxy(n.Proxy); err != nil {
		s.Problem("httpProxyLocation", "httpProxyLocation: %v", err)
	}
	n.client = httpcall.NewClient(s, seconds(n.Timeout))
	connections := n.client.Connections
	connections.TLSClientConfig, connections.ForceAttemptHTTP2, connections.DisableCompression = n.tlsConfig(s), false, true
	connections.Proxy = func(r *http.Request) (*url.URL, error) { return r.Context().Value(proxyKey{}).(*url.URL), nil }
	if n.Follow {
		n.client.Redirects = maxRedirects
	}
	s.Irreversible() // whatever its method, since a message may choose another
}

func (n *request) NewNode() flow.Node { return n }

func (n *request) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	call, err := n.callFor(trees)
	if err != nil {
		return err
	}
	outgoing, err := n.outgoing(c, trees, m, call)
	if err != nil {
		return err
	}
	answer, err := n.client.Do(c, outgoing, call.timeout)
	if err != nil {
		return blame(c, trees, err)
	}
	if answer.Status/100 == 2 {
		return n.deliver(c, m, call, answer, flow.Out)
	}
	refusal := answer.Refusal(c)
	if answer.Status == http.StatusUnauthorized { // flows pass on their clients' credentials
		refusal = failure.Mark(failure.Own, refusal)
	}
	refusal = blame(c, trees, refusal)
	if n.ErrorAction == "throwException" || !c.Wired(errorTerminal) { // with no wire, ACE would discard the message
		return refusal
	}
	return n.deliver(c, m, call, answer, errorTerminal)
}

// blame makes a service's trouble the message's own if the flow is ready for that, or a client waits. Otherwise the flow waits for the service.
func blame(c *flow.Context, trees *kit.Trees, err error) error {
	if failure.KindOf(err) == failure.Shutdown || c.Context().Err() != nil {
		return err
	}
	id, _ := identifierOf(c, trees) // without one, no request is found
	held, _ := c.Resources().HTTP.Held(id)
	if c.Guarded() || httpin.RequestID(c.Identity()) != "" || held != nil && held.Waiting() {
		return failure.Mark(failure.Own, err)
	}
	return err
}

func (n *request) outgoing(c *flow.Context, trees *kit.Trees, m *message.Message, call *call) (*http.Request, error) {
	root, err := trees.Input(kit.Root)
	if err != nil {
		return nil, err
	}
	headers, err := n.headers(root)
	if err != nil {
		return nil, err
	}
	var body []byte
	if call.hasBody() {
		if body, err = n.body(trees, m, call, headers); err != nil {
			return nil, err
		}
	}
	outgoing, err := http.NewRequestWithContext(context.WithValue(c.Context(), proxyKey{}, call.proxy), call.method, call.address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, httpcall.WithoutURL(err)
	}
	outgoing.Header, outgoing.Close = http.Header(c.Traced(headers)), !call.keepAlive
	if own := child(root, requestHeader); own != nil {
		for _, host := range fieldsNamed(own, "Host") {
			outgoing.Host = textOf(host.Value())
		}
	}
	if user := n.policy.user; user != "" {
		outgoing.SetBasicAuth(user, n.policy.password)
	}
	return outgoing, nil
}

func (n *request) headers(root *tree.Element) (message.Headers, error) {
	headers := message.Headers{}
	if n.DefaultHeaders {
		came, err := envelope.HTTPHeaders(child(root, inputHeader))
		if err != nil {
			return nil, err
		}
		headers["Soapaction"] = []string{`""`}
		maps.Copy(headers, came)
		// These were about the client's body, and what the client can unpack.
		for _, name := range []string{transport.ContentType, contentEncoding, "Accept-Encoding"} {
			delete(headers, name)
		}
	}
	if n.AcceptsPacked {
		headers["Accept-Encoding"] = []string{"gzip, deflate"}
	}
	own, err := envelope.HTTPHeaders(child(root, requestHeader))
	maps.Copy(headers, own)
	if action := headers["Soapaction"]; action != nil { // some services know only this spelling
		headers["SOAPAction"] = action
	}
	delete(headers, "Soapaction")
	delete(headers, httpin.Status)
	return headers, err
}

// body adds to the headers those that describe it.
func (n *request) body(trees *kit.Trees, m *message.Message, call *call, headers message.Headers) (body []byte, err error) {
	if !n.SendsWhole {
		if m, err = n.part(trees, m); err != nil {
			return nil, err
		}
	}
	if body, err = m.Bytes(); err != nil {
		return nil, err
	}
	if n.DefaultHeaders && headers[transport.ContentType] == nil {
		headers[transport.ContentType] = []string{contentTypeOf(m)}
	}
	if call.compression == "none" || len(body) == 0 {
		return body, nil
	}
	encoding, packed, err := pack(call.compression, body)
	headers[contentEncoding], call.originalSize, call.packedSize = []string{encoding}, len(body), len(packed)
	return packed, err
}

// part is a message whose body is the element at requestMsgLocationInTree.
func (n *request) part(trees *kit.Trees, m *message.Message) (*message.Message, error) {
	e, err := n.RequestAt.Find(trees)
	switch {
	case e == nil:
		return nil, cmp.Or(err, fmt.Errorf("there is nothing to send at %s", n.RequestAt))
	case e.IsRoot():
		return m, nil
	case !tree.IsBodyDomain(e.Domain()):
		return nil, fmt.Errorf("%s cannot be sent: it belongs to none of JSON, XMLNSC and BLOB", n.RequestAt)
	}
	body, err := tree.NewDomain(e.Domain())
	if err != nil {
		return nil, err
	}
	target := body
	if e.Name() != e.Domain() || e.Parent() != nil && e.Parent().Domain() == e.Domain() {
		target = tree.New(0, e.Namespace(), cmp.Or(map[string]string{"JSON": "Data", "BLOB": "BLOB"}[e.Domain()], e.Name()))
		body.Append(target)
	}
	if _, err := target.AssignExact(e); err != nil {
		return nil, err
	}
	root := tree.NewRoot()
	root.Append(body)
	return envelope.Message(root, nil, m)
}
