// Package httpcall makes the calls of nodes that use an HTTP service, and says whose fault a failed one is.
package httpcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Client keeps a node's connections until its flow stops. Its fields may be changed while the node is prepared.
type Client struct {
	Connections *http.Transport
	// Redirects is how many it follows. One could take the headers, secrets among them, anywhere.
	Redirects int

	waits waits
}

// NewClient is for a node whose calls usually have the given time.
func NewClient(s *flow.Setup, timeout time.Duration) *Client {
	connections := &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 1024, IdleConnTimeout: 30 * time.Second,
		DialContext: (&net.Dialer{Timeout: timeout / 2}).DialContext,
	}
	s.Service(func(ctx context.Context, _ flow.Running) error {
		<-ctx.Done()
		connections.CloseIdleConnections()
		return nil
	})
	return &Client{Connections: connections}
}

// Answer is a response that has been read.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte

	host, line string
}

func (cl *Client) send(c *flow.Context, request *http.Request, timeout time.Duration) (*Answer, error) {
	client := http.Client{Transport: cl.Connections, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > cl.Redirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	maxSize := c.Resources().MaxMessageSize
	if sandbox := c.Resources().Sandbox; sandbox != nil {
		client.Transport = sandbox.HTTP
	}
	if err := cl.waits.check(request.URL.Host, time.Now()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()
	c.Memory().Calling(true)
	response, err := client.Do(request.WithContext(ctx))
	c.Memory().Calling(false)
	var data []byte
	if err == nil {
		defer response.Body.Close()
		body := io.LimitReader(response.Body, int64(maxSize)+1)
		data, err = memory.ReadAll(body, response.ContentLength, c.Memory().Charge)
	}
	switch ended := ctx.Err(); {
	case errors.Is(ended, context.Canceled):
		return nil, ended
	case memory.Refused(err):
		return nil, err
	case err != nil && ended != nil:
		return nil, timedOut(request.URL.Host, timeout)
	case err != nil:
		return nil, withLossSummary(failure.Errorf(kindOfLoss(err), "%s: %w", request.URL.Host, WithoutURL(err)))
	case len(data) > maxSize:
		return nil, fmt.Errorf("the response is larger than the limit of %v for a message", document.Size(maxSize))
	}
	answer := &Answer{response.StatusCode, response.Header, data, request.URL.Host, response.Proto + " " + response.Status}
	cl.waits.note(c.Identity(), answer, time.Now())
	return answer, nil
}

// kindOfLoss tells a service that cannot be reached from one that broke off a call, which the request may have caused.
func kindOfLoss(err error) failure.Kind {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return failure.Unreachable
	}
	return failure.Doubtful
}

// Head has those of the headers that a message may carry.
func (a *Answer) Head() *message.Response {
	return &message.Response{Status: a.Status, Line: a.line, Headers: httpin.Headers(a.Header)}
}

// Refusal is the answer as an error. No status proves that the message is at fault, since a service can give
// any to all. One that speaks of the request is taken at its word if that backs nothing out, and so is a mock's.
func (a *Answer) Refusal(c *flow.Context) error {
	err := fmt.Errorf("%s answered %d %s: %.200q", a.host, a.Status, http.StatusText(a.Status), a.Body)
	err = failure.WithSummary(fmt.Sprintf("a service answered %d %s", a.Status, http.StatusText(a.Status)), err)
	if wait, asked := a.retryAfter(time.Now()); asked {
		return failure.WithRetryAfter(wait, err)
	}
	switch {
	case a.Status == http.StatusServiceUnavailable:
		return failure.Mark(failure.Overload, err)
	case a.Status == http.StatusUnauthorized:
		return failure.Mark(failure.Environment, err)
	case a.aboutRequest() && c.Handled(), c.Resources().Sandbox != nil:
		return err
	}
	return failure.Mark(failure.Doubtful, err)
}

func (a *Answer) aboutRequest() bool {
	switch a.Status {
	case http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooEarly:
		return false
	}
	return a.Status < 500
}

// showsServiceWorks reports whether the service has dealt with the request, if only by refusing it.
func (a *Answer) showsServiceWorks() bool {
	return a.aboutRequest() && a.Status != http.StatusUnauthorized && !a.Unavailable()
}

// Unavailable reports whether the answer says only that the service cannot be had at present.
func (a *Answer) Unavailable() bool {
	switch a.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// WithoutURL keeps a key in a query out of logs and backout copies.
func WithoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}
