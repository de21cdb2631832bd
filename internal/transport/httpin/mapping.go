package httpin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// SourcePrefix starts the source of every request's identity. The route follows.
	SourcePrefix = "http "
	// Status is the header that holds the status of a reply or a response.
	Status = "Http-Status"

	// OwnPrefix starts the headers that describe a request. No client can set one.
	OwnPrefix = "Http-"
)

// The headers that describe a request.
const (
	Method      = "Http-Method"
	Path        = "Http-Path"
	URL         = "Http-Url"
	Version     = "Http-Version"
	Client      = "Http-Client"
	User        = "Http-User"
	ParamPrefix = "Http-Param-"
	QueryPrefix = "Http-Query-"
	// HeaderPrefix stands before a header of a request or a response that would otherwise steer a queue or a broker.
	HeaderPrefix = "Http-Header-"
	// TimedOut marks the message that stands for a held request whose time is up.
	TimedOut = "Http-Timed-Out"
)

type userKey struct{}

// WithUser records who has sent a request. Each user has Idempotency-Keys of their own.
func WithUser(r *http.Request, name string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), userKey{}, name))
}

var (
	wildcard = regexp.MustCompile(`\{(\w+)(?:\.\.\.)?\}`)
	// private matches the headers that are secret, or only about one connection.
	private = regexp.MustCompile(`^(` + OwnPrefix + `.*|(Proxy-)?Authorization|(Set-)?Cookie|Connection|Keep-Alive|Content-Length|Transfer-Encoding|Expect|Te|Upgrade)$`)
	// plainName matches the query parameters that any broker takes in a header's name.
	plainName = regexp.MustCompile(`^[\w.-]+$`)
	lineBreak = regexp.MustCompile(`[\x00-\x1f\x7f]`)
)

// Headers returns those of a request or a response that a message may carry. All that comes by HTTP passes
// through here, so no outsider can set a header that steers.
func Headers(all http.Header) message.Headers {
	headers := make(message.Headers, len(all))
	for name, values := range all.Clone() {
		switch {
		case private.MatchString(name):
		case transport.Steers(name):
			headers[HeaderPrefix+name] = values
		default:
			headers[name] = values
		}
	}
	return headers
}

func (route *Route) deliveryOf(r *http.Request, body []byte) transport.Delivery {
	headers := Headers(r.Header)
	// What is decoded from a URL can hold anything, and these may go on to a queue.
	set := func(name, value string) {
		headers[name] = append(headers[name], lineBreak.ReplaceAllString(value, " "))
	}
	set(Method, r.Method)
	set(Path, r.URL.Path)
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	set(URL, scheme+r.Host+r.URL.RequestURI())
	set(Version, r.Proto)
	if client, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		set(Client, client)
	}
	for _, match := range wildcard.FindAllStringSubmatch(r.Pattern, -1) { // a glob sets no Pattern
		set(ParamPrefix+match[1], r.PathValue(match[1]))
	}
	for name, values := range r.URL.Query() {
		for _, value := range values {
			if plainName.MatchString(name) {
				set(QueryPrefix+name, value)
			}
		}
	}
	user, _ := r.Context().Value(userKey{}).(string)
	if user != "" {
		set(User, user)
	}
	id := transport.Identity{Source: SourcePrefix + route.Pattern, Key: rand.Text()}
	if r.Header.Get(idempotencyKey) != "" && route.Hold == nil {
		id = keyedIdentity(id.Source, user, r, body)
	}
	return transport.Delivery{ID: id, Data: body, Headers: headers, Sent: time.Now().UnixNano()}
}

type answer struct {
	status  int
	headers message.Headers
	body    []byte
	// detail is set on an answer of our own, which a route may word otherwise.
	detail string
}

func answerOf(out transport.Outgoing) *answer {
	a := &answer{headers: maps.Clone(out.Headers), body: out.Data}
	a.status, _ = strconv.Atoi(a.headers.Get(Status))
	delete(a.headers, Status)
	return a
}

func problem(status int, detail string) *answer { return loggedProblem(status, detail, "") }

// loggedProblem has a reference by which the log tells more, unless that is empty.
func loggedProblem(status int, detail, reference string) *answer {
	fields := map[string]any{"status": status, "title": http.StatusText(status), "detail": detail}
	if reference != "" {
		fields["reference"] = reference
		detail += " (reference " + reference + ")"
	}
	body, _ := json.Marshal(fields) // it has only text and a number
	return &answer{status, message.Headers{"Content-Type": {"application/problem+json"}}, append(body, '\n'), detail}
}

func unavailable(detail string) *answer { return retryLater(http.StatusServiceUnavailable, detail) }

func retryLater(status int, detail string) *answer {
	a := problem(status, detail)
	a.headers["Retry-After"] = []string{"1"}
	return a
}

func tooLarge(limit int) *answer {
	return problem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %v", document.Size(limit)))
}

func (a *answer) write(w http.ResponseWriter) {
	for name, values := range a.headers {
		for _, value := range values {
			w.Header().Add(name, value)
		}
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body) // the client has gone, or the status allows no body
}
