package web

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

var destination = kit.MustLocation("LocalEnvironment.Destination.HTTP")

// call is what a node's attributes and a message's local environment ask for together.
type call struct {
	address, proxy      *url.URL
	method, compression string
	timeout             time.Duration
	keepAlive           bool
	// These are set once the body has been packed.
	originalSize, packedSize int
}

func (call *call) hasBody() bool {
	return call.method != http.MethodGet && call.method != http.MethodHead && call.method != http.MethodDelete
}

// overrides reads Destination.HTTP, and keeps the first fault.
type overrides struct {
	// element is nil if there is none.
	element *tree.Element
	err     error
}

func (o *overrides) find(path string) *tree.Element {
	e := o.element
	for name := range strings.SplitSeq(path, ".") {
		if e != nil {
			o.check(path, e.Open())
			e = child(e, name)
		}
	}
	return e
}

func (o *overrides) text(path, otherwise string) string {
	if e := o.find(path); e != nil && textOf(e.Value()) != "" {
		return textOf(e.Value())
	}
	return otherwise
}

func (o *overrides) check(path string, err error) {
	if o.err == nil && err != nil {
		o.err = failure.Public(fmt.Errorf("%s.%s: %w", destination, path, err))
	}
}

func (o *overrides) duration(path string, unit, otherwise time.Duration) time.Duration {
	text := o.text(path, "")
	if text == "" {
		return otherwise
	}
	count, err := strconv.ParseFloat(text, 64)
	if err != nil || !(count > 0 && count <= math.MaxInt32) {
		o.check(path, fmt.Errorf("%.40q is no positive number", text))
	}
	return time.Duration(count * float64(unit))
}

// only refuses an override that asks for anything but what holds already.
func (o *overrides) only(path string, supported ...string) {
	text := o.text(path, "")
	for _, other := range supported {
		if strings.EqualFold(text, other) {
			return
		}
	}
	if e := o.find(path); text != "" || e != nil && e.First() != nil {
		o.check(path, errors.New("a message cannot override this here"))
	}
}

func (n *request) callFor(trees *kit.Trees) (*call, error) {
	element, err := destination.Find(trees)
	if err != nil {
		return nil, err
	}
	o := &overrides{element: element}
	call := &call{
		method: strings.ToUpper(o.text("RequestLine.Method", n.Method)), compression: o.text("Compression", n.Compression),
		timeout: o.duration("TimeoutMillis", time.Millisecond, o.duration("Timeout", time.Second, seconds(n.Timeout))),
	}
	if !httpguts.ValidHeaderFieldName(call.method) || call.method == http.MethodConnect { // both are tokens
		o.check("RequestLine.Method", fmt.Errorf("%.40q is no method that can be used", call.method))
	}
	call.keepAlive, err = strconv.ParseBool(strings.ToLower(o.text("KeepAlive", strconv.FormatBool(n.KeepAlive))))
	if err != nil {
		o.check("KeepAlive", errors.New("it must be TRUE or FALSE"))
	}
	call.keepAlive = call.keepAlive && strings.HasSuffix(o.text("RequestLine.HTTPVersion", n.Version), "1.1")
	call.proxy, err = parseProxy(o.text("ProxyURL", n.Proxy))
	o.check("ProxyURL", err)
	call.address = n.address(o)

	o.only("RequestLine.HTTPVersion", "HTTP/1.0", "HTTP/1.1")
	o.only("SSLProtocol", n.Protocol, "TLS")
	o.only("SSLCiphers", n.Ciphers)
	o.only("KeyAlias", n.KeyAlias)
	o.only("HostnameChecking", strconv.FormatBool(n.ChecksHost))
	o.only("QueryStringCCSID", "1208")
	o.only("EnableCRLCheck", "false")
	o.only("UseFolderMode", "false")
	for _, name := range []string{"ProxyConnectHeaders", "ServicePrincipalName", "SecurityIdentity", "RetryMechanism"} {
		o.only(name)
	}
	return call, o.err
}

// address is nil after a fault. Only RequestURL can change the host.
func (n *request) address(o *overrides) *url.URL {
	text := o.text("RequestURL", "")
	if endpoint := n.policy.endpoint; text == "" && endpoint != nil {
		text = endpoint.String() + schemeAndHost.ReplaceAllString(n.URL, "")
	} else if text == "" {
		text = n.URL
	}
	address, err := parseAddress(text)
	if o.check("RequestURL", err); err != nil {
		return nil
	}
	if target := o.text("RequestLine.RequestURI", ""); target != "" {
		parsed, err := url.ParseRequestURI(target)
		if err != nil || parsed.Opaque != "" {
			o.check("RequestLine.RequestURI", errors.New("it must look like /path?query"))
			return nil
		}
		address.Path, address.RawPath, address.RawQuery = parsed.Path, parsed.RawPath, parsed.RawQuery
	}
	var pairs []string
	if address.RawQuery != "" {
		pairs = append(pairs, strings.ReplaceAll(address.RawQuery, " ", "%20"))
	}
	if query := o.find("QueryString"); query != nil {
		o.check("QueryString", query.Open())
		for e := query.First(); e != nil; e = e.Next() {
			pairs = append(pairs, url.QueryEscape(e.Name())+"="+url.QueryEscape(textOf(e.Value())))
		}
	}
	address.RawQuery = strings.Join(pairs, "&")
	return address
}

// parseAddress does not quote the text, which may hold a key.
func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("the URL must look like https://host/path")
	}
	return address, nil
}

// parseProxy returns nil for none.
func parseProxy(text string) (*url.URL, error) {
	switch {
	case text == "":
		return nil, nil
	case strings.HasPrefix(text, "{"):
		return nil, errors.New("an HTTPProxy policy is not supported; give host:port")
	case !strings.Contains(text, "://"):
		text = "http://" + text
	}
	address, err := parseAddress(text)
	if err != nil {
		return nil, errors.New("the proxy must look like host:port")
	}
	return address, nil
}
