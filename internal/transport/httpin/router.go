// Package httpin makes HTTP requests the messages of a flow. A request is answered once its message is settled.
package httpin

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Route is what an input listens for.
type Route struct {
	// Pattern is as for http.ServeMux, such as "POST /orders/{id}", or else is made by Glob.
	Pattern string
	// MaxSize bounds a body. MaxWaiting bounds the requests that are not answered, and Timeout their time.
	MaxSize, MaxWaiting int
	Timeout             time.Duration
	// Gunzip has a body with Content-Encoding: gzip unpacked, up to MaxSize.
	Gunzip bool
	// Paused reports whether requests should be turned away.
	Paused func() bool
	// Hold, if set, lets requests outlast their messages.
	Hold *Hold
}

// Router is an http.Handler for the inputs of a server's flows. Its zero value is ready for use.
type Router struct {
	// Listen, if set, is called before an input opens, so that a port is taken only once it is needed.
	Listen func(secure bool) error
	// Memory is the budget that requests count against. With none, each route has one of its own.
	Memory *memory.Budget

	// held has each *Held by its key. Those all start with keyPrefix.
	held      sync.Map
	keyPrefix string

	mu     sync.RWMutex
	routes *table
	// open has the receivers, oldest first. While a flow is being replaced, the older serves until it closes.
	open []*receiver
	// stopped has the patterns of those that closed, newest first, so that their paths are unavailable and not unknown.
	stopped []string
}

// CheckPatterns says why patterns cannot be served together, if they cannot.
func CheckPatterns(patterns ...string) error {
	routes := newTable()
	for _, pattern := range patterns {
		if !routes.add(pattern, http.NotFound) {
			return fmt.Errorf("%s is malformed, or overlaps another route with neither the more specific", pattern)
		}
	}
	return nil
}

// Open starts taking requests, once no older receiver would get the same ones. The receiver is also a transport.Replier.
func (r *Router) Open(cfg Route) (transport.Receiver, error) {
	err := CheckPatterns(cfg.Pattern)
	if err == nil && r.Listen != nil {
		err = r.Listen(IsSecure(cfg.Pattern))
	}
	if err != nil {
		return nil, failure.Mark(failure.Environment, err)
	}
	opened := newReceiver(r, cfg)
	r.change(func() { r.open = append(r.open, opened) })
	return opened, nil
}

func (r *Router) unroute(closed *receiver) {
	r.change(func() {
		r.open = slices.DeleteFunc(r.open, func(other *receiver) bool { return other == closed })
		r.stopped = slices.Insert(slices.DeleteFunc(r.stopped, func(pattern string) bool { return pattern == closed.Pattern }), 0, closed.Pattern)
	})
}

// Retain forgets the routes that no input has open, other than these.
func (r *Router) Retain(patterns []string) {
	r.change(func() {
		r.stopped = slices.DeleteFunc(r.stopped, func(pattern string) bool { return !slices.Contains(patterns, pattern) })
	})
}

func (r *Router) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	if r.keyPrefix == "" {
		r.keyPrefix = randomHex(prefixLength)
	}
	r.routes = newTable()
	for _, open := range r.open {
		r.routes.add(open.Pattern, open.serve)
	}
	for _, pattern := range r.stopped {
		r.routes.add(pattern, func(w http.ResponseWriter, _ *http.Request) { unavailable("the flow is stopped").write(w) })
	}
}

func (r *Router) find(request *http.Request, secure bool) (http.Handler, string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.routes == nil {
		return http.NotFoundHandler(), ""
	}
	return r.routes.find(request, secure)
}

// Pattern is that of the route that would get a request; "" if there is none.
func (r *Router) Pattern(request *http.Request, secure bool) string {
	_, pattern := r.find(request, secure)
	return pattern
}

// Serve gives a request to one of the routes that ask for HTTPS, or to one of the others.
func (r *Router) Serve(w http.ResponseWriter, request *http.Request, secure bool) {
	handler, _ := r.find(request, secure)
	handler.ServeHTTP(w, request)
}

func (r *Router) ServeHTTP(w http.ResponseWriter, request *http.Request) { r.Serve(w, request, false) }
