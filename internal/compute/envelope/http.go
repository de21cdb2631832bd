package envelope

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const statusCode = "X-Original-HTTP-Status-Code"

// serversOwn reports whether a name, as HTTP spells it, is for the server to fill in. A client's or
// a service's header of that name is not shown, and a field of that name is not sent.
func serversOwn(name string) bool {
	switch name {
	case "X-Server-Name", "X-Server-Port", "X-Remote-Addr", "X-Remote-Host", "X-Query-String", "X-Scheme",
		"Host", "Content-Length", "Connection", "Keep-Alive", "Transfer-Encoding", "Expect", "Te", "Upgrade":
		return true
	}
	return strings.HasPrefix(name, "X-Original-Http-") || strings.HasPrefix(name, httpin.OwnPrefix)
}

func addHTTPHeaders(e *tree.Element, headers message.Headers, length int) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		shown := strings.TrimPrefix(name, httpin.HeaderPrefix) // within an HTTP header of ESQL's it steers nothing
		if serversOwn(http.CanonicalHeaderKey(shown)) || strings.HasPrefix(name, propertiesPrefix) || strings.HasPrefix(name, mqmdPrefix) || strings.HasPrefix(name, rfh2Prefix) {
			continue
		}
		for _, text := range headers[name] {
			e.AddField(choose(shown == "Soapaction", "SOAPAction", shown), value.Text(text))
		}
	}
	if length > 0 {
		addText(e, "Content-Length", strconv.Itoa(length))
	}
}

// addressOf is empty if the headers have none.
func addressOf(headers message.Headers) *url.URL {
	if address, err := url.Parse(headers.Get(httpin.URL)); err == nil {
		return address
	}
	return &url.URL{}
}

func (v *view) fillInput(e *tree.Element) error {
	address := addressOf(v.headers)
	addText(e, "Host", address.Host)
	addHTTPHeaders(e, v.headers, v.length)
	if address.Host != "" {
		addText(e, "X-Original-HTTP-Command", v.headers.Get(httpin.Method)+" "+v.headers.Get(httpin.URL)+" "+v.headers.Get(httpin.Version))
		addText(e, "X-Server-Name", address.Hostname())
		addText(e, "X-Server-Port", cmp.Or(address.Port(), choose(address.Scheme == "https", "443", "80")))
	}
	addText(e, "X-Remote-Addr", v.headers.Get(httpin.Client))
	addText(e, "X-Remote-Host", v.headers.Get(httpin.Client))
	addText(e, "X-Query-String", address.RawQuery)
	addText(e, "X-Scheme", address.Scheme)
	return nil
}

func (v *view) fillResponse(e *tree.Element) error {
	addText(e, "X-Original-HTTP-Status-Line", v.response.Line)
	e.AddField(statusCode, value.Int(int64(v.response.Status)))
	if v.response.Replaced {
		addHTTPHeaders(e, v.headers, v.length)
	} else {
		addHTTPHeaders(e, v.response.Headers, -1)
	}
	return nil
}

// HTTPHeaders returns the headers that an element stands for, and its status as Http-Status. It is nil if e is.
func HTTPHeaders(e *tree.Element) (message.Headers, error) {
	if e == nil {
		return nil, nil
	}
	if err := e.Open(); err != nil {
		return nil, err
	}
	headers := message.Headers{}
	for child := range children(e) {
		if child.Value().IsNull() {
			continue
		}
		switch name, text := http.CanonicalHeaderKey(child.Name()), textOf(child.Value()); {
		case strings.EqualFold(name, statusCode):
			headers[httpin.Status] = []string{text}
		case serversOwn(name):
		case !httpguts.ValidHeaderFieldName(name):
			return nil, fmt.Errorf("%s: %.100q cannot be the name of a header", e.Name(), name)
		case !httpguts.ValidHeaderFieldValue(text):
			return nil, fmt.Errorf("%s.%.100s: the value holds a line break or another control character", e.Name(), name)
		default:
			headers[name] = append(headers[name], text)
		}
	}
	return headers, nil
}

// writeHTTP passes on what is left of a request's headers and of a response's.
func (w *headerWriter) writeHTTP(p *parts) error {
	input, err := HTTPHeaders(p.input)
	if err != nil {
		return err
	}
	response, err := HTTPHeaders(p.response)
	if err != nil {
		return err
	}
	if p.input != nil {
		w.keep(func(name string) bool {
			renamed := strings.HasPrefix(name, httpin.HeaderPrefix)
			return strings.HasPrefix(name, httpin.OwnPrefix) && name != httpin.Status && !renamed
		})
	}
	if status := response[httpin.Status]; status != nil && w.base.response != nil {
		w.put(httpin.Status, status...)
	}
	if w.base.response == nil || !w.base.response.Replaced {
		response = nil
	}
	// A node may have set a header that HTTP would spell otherwise.
	spelt := map[string]string{}
	if input != nil || response != nil {
		for name := range w.base.headers {
			if canonical := http.CanonicalHeaderKey(name); w.base.headers[canonical] == nil && !standsForField(name) {
				spelt[canonical] = name
			}
		}
	}
	for _, headers := range [...]message.Headers{input, response} {
		// Credentials that ESQL has added stay off queues, as do those that came.
		for name, values := range httpin.Headers(http.Header(headers)) {
			// A header that steers can only have been set by a node, and keeps the value that the node gave it.
			if plain, steers := strings.CutPrefix(name, httpin.HeaderPrefix); steers {
				if own := cmp.Or(spelt[plain], plain); w.base.headers[own] != nil {
					name, values = own, w.base.headers[own]
				}
			}
			w.put(cmp.Or(spelt[name], name), values...)
		}
	}
	return nil
}
