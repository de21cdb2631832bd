package envelope_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
)

// post returns the status and the body, and the headers.
func post(rig *flowtest.Rig, target string, pairs ...string) (string, http.Header) {
	request, answer := httptest.NewRequest(http.MethodPost, target, strings.NewReader(`{"n":1}`)), httptest.NewRecorder()
	request.Header = http.Header(headers(pairs...))
	rig.HTTP.ServeHTTP(answer, request)
	return fmt.Sprint(answer.Code, " ", answer.Body), answer.Header()
}

func TestARequestAsESQLSeesIt(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	run(t, rig, `nodes: [{name: in, type: httpInput, path: "/shops/{shop}"}, {name: look, type: look}, {name: out, type: queueOutput, queue: OUT}]`,
		module("look", func(root, local *tree.Element) {
			same(t, names(root), "Properties HTTPInputHeader JSON")
			same(t, sketch(at(root, "HTTPInputHeader")), `Host="localhost:7800" Content-Type="text/plain" Reply-To="THEIRS" SOAPAction="go" Content-Length="7" `+
				`X-Original-HTTP-Command="POST http://localhost:7800/shops/a?z=1&shop=b&a%5B%5D=x+y HTTP/1.1" X-Server-Name="localhost" X-Server-Port="7800" `+
				`X-Remote-Addr="192.0.2.1" X-Remote-Host="192.0.2.1" X-Query-String="z=1&shop=b&a%5B%5D=x+y" X-Scheme="http"`)
			same(t, get(root, "Properties.ReplyProtocol").Raw(), "SOAP-HTTP")
			same(t, get(root, "Properties.Persistence"), value.Bool(false))
			same(t, len(get(local, "Destination.HTTP.RequestIdentifier").Raw()), 24)
			same(t, sketch(at(local, "HTTP.Input.QueryString")), `z="1" shop="b" a[]="x y"`)
			same(t, sketch(at(local, "REST.Input.Parameters")), `shop="a" z="1" a[]="x y"`)
			set(root, "MQMD.Priority", 3, "HTTPInputHeader.Authorization", "secret", "HTTPRequestHeader.X-Key", "secret")
		}))
	answer, _ := post(rig, "http://localhost:7800/shops/a?z=1&shop=b&a%5B%5D=x+y", "Content-Type", "text/plain", "Soapaction", "go", "Reply-To", "THEIRS",
		"Authorization", "secret", "Cookie", "secret", "X-Remote-Addr", "forged", "X-Original-Http-Command", "forged", "Http-Client", "forged")
	same(t, answer, "204 ")
	sent := await(t, rig, "OUT", 1)[0].Headers
	delete(sent, "Nats-Msg-Id")
	same(t, listed(sent), "Content-Type: text/plain; Http-Client: 192.0.2.1; Http-Method: POST; Http-Param-shop: a; Http-Path: /shops/a; Http-Query-shop: b; "+
		"Http-Query-z: 1; Http-Url: http://localhost:7800/shops/a?z=1&shop=b&a%5B%5D=x+y; Http-Version: HTTP/1.1; MQMD-Priority: 3; Soapaction: go")
}

func TestESQLSteersTheReply(t *testing.T) {
	t.Parallel()
	const code, replyCode = "HTTPReplyHeader.X-Original-HTTP-Status-Code", "Destination.HTTP.ReplyStatusCode"
	for _, c := range []struct {
		root, local       sets
		between, settings string
		want              string
	}{
		{want: `200 {"n":1} application/json []`},
		{local: sets{replyCode, 201}, root: sets{"Properties.ContentType", "a/b"}, want: `201 {"n":1} a/b []`},
		{local: sets{replyCode, 201}, root: sets{code, "202", "HTTPReplyHeader.x-a", 1, "HTTPReplyHeader.X-A", 2, "HTTPReplyHeader.Content-Length", 1}, want: `202 {"n":1} application/json [1 2]`},
		{root: sets{"Properties.ContentType", "a/b", "HTTPReplyHeader.Content-Type", "c/d"}, want: `200 {"n":1} c/d []`},
		{root: sets{code, 202, "HTTPReplyHeader.X-A", 1}, settings: "status: 200, headers: {X-A: '3'}", want: `200 {"n":1} application/json [3]`},
		{root: sets{code, 202, "Properties.ContentType", "a/b"}, between: "{name: t, type: transform, body: body.n},", want: `202 1 application/json []`},
		{root: sets{"HTTPResponseHeader.X-Original-HTTP-Status-Code", 404}, want: `404 {"n":1} application/json []`},
		{local: sets{replyCode, 7}, want: `422 {"detail":"node reply: status: \"7\" is not from 200 to 599","status":422,"title":"Unprocessable Entity"}` + "\n application/problem+json []"},
	} {
		rig := flowtest.NewRig(t)
		run(t, rig, fmt.Sprintf(`nodes: [{name: in, type: httpInput, path: /}, {name: m, type: m}, %s {name: reply, type: httpReply, %s}]`, c.between, c.settings),
			module("m", func(root, local *tree.Element) { set(root, c.root...); set(local, c.local...) }))
		answer, h := post(rig, "/", "Http-Status", "500", "X-A", "theirs", "Content-Type", "text/html")
		answer = regexp.MustCompile(`"reference":"\w+",`).ReplaceAllString(answer, "")
		same(t, fmt.Sprint(answer, " ", h.Get("Content-Type"), " ", h["X-A"]), c.want)
	}
}

func TestACopiedContentTypeMustSuitTheBody(t *testing.T) {
	blob := sets{"BLOB.BLOB", value.Bytes("x")}
	for _, c := range []struct {
		came string
		sets sets
		want string
	}{
		{"application/vnd.api+json", nil, "application/vnd.api+json"},
		{"application/x-www-form-urlencoded", nil, ""},
		{"application/json", sets{"XMLNSC.a", 1}, ""},
		{"text/xml", sets{"XMLNSC.a", 1}, "text/xml"},
		{"application/pdf", blob, "application/pdf"},
		{"text/html", blob, ""},
		{"text/plain; a=b, text/html", blob, ""},
		{"text/plain", append(sets{"Properties.ContentType", "text/html"}, blob...), "text/html"},
		{"", sets{"Properties.CodedCharSetId", 819}, "application/json; charset=iso-8859-1"},
	} {
		m := jsonMessage("Content-Type", c.came)
		root := set(copyOf(must(envelope.Root(m, envelope.Origin{HTTP: true}))), c.sets...)
		first := must(envelope.Message(root, nil, m))
		for _, out := range []*message.Message{first, computed(first)} {
			same(t, out.Directions().ContentType, c.want)
		}
	}
}

func TestESQLSteersACallAndSeesItsResponse(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Date"] = nil
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Original-Http-Status-Code", "500")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `["%s %s %s %d"]`, r.Header.Get("Authorization"), r.Header.Get("X-A"), r.Header.Get("Content-Type"), len(body))
	}))
	defer service.Close()
	const head = `X-Original-HTTP-Status-Line="HTTP/1.1 201 Created" X-Original-HTTP-Status-Code=201 Content-Type="application/json"`
	call := func(name, settings string) string {
		return fmt.Sprintf(`{name: %s, type: httpRequest, method: POST, url: "%s", %s},`, name, service.URL, settings)
	}
	for _, c := range []struct{ calls, names, header, answer string }{
		{call("a", "headers: {X-A: '2'}"), "Properties HTTPResponseHeader JSON", head + ` Content-Length="15"`, `201 ["key 2 a/b 7"]`},
		{call("a", "") + call("b", ""), "Properties HTTPResponseHeader JSON", head + ` Content-Length="25"`, `201 ["  application/json 15"]`},
		{call("a", "into: v"), "Properties HTTPResponseHeader HTTPInputHeader HTTPRequestHeader JSON", head, `200 {"n":1}`},
	} {
		rig := flowtest.NewRig(t)
		run(t, rig, `nodes: [{name: in, type: httpInput, path: "/{id}"}, {name: before, type: before}, `+c.calls+` {name: after, type: after}, {name: reply, type: httpReply}]`,
			module("before", func(root, local *tree.Element) {
				set(root, "HTTPRequestHeader", at(root, "HTTPInputHeader"), "HTTPRequestHeader.Authorization", "key", "HTTPRequestHeader.Content-Type", "a/b")
				set(local, "Variables.kept", 1)
			}),
			module("after", func(root, local *tree.Element) {
				same(t, names(root), c.names)
				same(t, sketch(at(root, "HTTPResponseHeader")), c.header)
				same(t, get(local, "Variables.kept").String()+get(local, "REST.Input.Parameters.id").Raw(), "17")
			}))
		answer, _ := post(rig, "/7", "X-A", "1", "Content-Type", "application/json")
		same(t, answer, c.answer)
	}
}

func TestTheLocalEnvironmentOutlastsTheRequestsHeaders(t *testing.T) {
	request := jsonMessage("Http-Param-id", "7")
	response := request.WithHeaders(nil).WithResponse(&message.Response{Status: 200, Replaced: true, Input: request.InputHeaders()})
	for _, m := range []*message.Message{response, must(envelope.Message(tree.NewRoot(), nil, request))} {
		same(t, get(envelope.LocalEnvironment(m, envelope.Origin{HTTP: true}), "REST.Input.Parameters.id").Raw(), "7")
	}
}
