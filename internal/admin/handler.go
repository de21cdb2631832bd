// Package admin is the admin REST API, and the client that commands reach it with.
// Where ACE has a route for something, the route and the shape of the answer are ACE's.
package admin

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/auth"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/server"
)

// Handler serves the admin API of one server.
type Handler struct {
	server      *server.Server
	metrics     bool
	secrets     *secret.Mask
	guard       guard
	audit       *auditLog
	mux         *http.ServeMux
	description func() (*description, error)
	ready       atomic.Bool
}

// NewHandler makes a handler whose routes, but for those marked always, answer 503 until SetReady.
func NewHandler(cfg *config.Config, s *server.Server, log zerolog.Logger) *Handler {
	h := &Handler{server: s, metrics: cfg.Metrics.Enabled, guard: newGuard(cfg.RestAdminListener), audit: newAuditLog(log), mux: http.NewServeMux()}
	h.secrets = cfg.Secrets()
	routes := h.routes()
	for _, route := range routes {
		h.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { h.serve(route, w, r) })
	}
	h.description = sync.OnceValues(func() (*description, error) { return describeAPI(routes) })
	return h
}

// SetReady opens the API once the flows have started, and closes it when they are to stop.
func (h *Handler) SetReady(ready bool) { h.ready.Store(ready) }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	unrouted, pattern := h.mux.Handler(r)
	if pattern != "" {
		h.mux.ServeHTTP(w, r)
		return
	}
	if err := h.guard.checkOrigin(route{}, r); err != nil {
		refuse(w, r, err)
		return
	}
	// The mux's own refusals, 404 and 405, get the shape of all others.
	verdict := statusOnly{ResponseWriter: w}
	unrouted.ServeHTTP(&verdict, r)
	refuse(w, r, refusal{verdict.status, fmt.Sprintf("the admin API has no route %s %s", r.Method, r.URL.Path)})
}

// statusOnly lets a handler set headers, notes its status, and drops its body.
type statusOnly struct {
	http.ResponseWriter
	status int
}

func (s *statusOnly) WriteHeader(status int)      { s.status = status }
func (s *statusOnly) Write(p []byte) (int, error) { return len(p), nil }

// serve is the one way to every route's handler.
func (h *Handler) serve(route route, w http.ResponseWriter, r *http.Request) {
	caller, err := h.guard.admit(route, r)
	if err == nil && !route.always && !h.ready.Load() {
		err = refusal{http.StatusServiceUnavailable, "the server is starting or stopping"}
	}
	v := &visit{route: route, caller: caller, target: targetOf(r)}
	switch {
	case err != nil:
		h.audit.refused(v, r, err)
		if statusOf(err) == http.StatusUnauthorized {
			auth.Challenge(w.Header(), r)
		}
		refuse(w, r, err)
	case route.handler != nil:
		route.handler.ServeHTTP(w, r)
	default:
		answer, err := route.endpoint.answer(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
		if route.change {
			h.audit.attempted(v, r, err)
		}
		if err != nil {
			answer = errorLog(r, err)
		}
		if log, isLog := answer.(ResponseLog); isLog {
			log.mask(h.secrets)
		}
		reply(w, statusOf(err), answer)
	}
}

// endpoint returns what to answer with, as JSON.
type endpoint func(r *http.Request) (any, error)

// answer lifts the listener's time-outs: an archive may be large, a flow slow to drain, and a tap waits on purpose.
func (e endpoint) answer(w http.ResponseWriter, r *http.Request) (any, error) {
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Time{}) // fails only if the client has gone
	if r.ContentLength != 0 {
		r.Body = &steadyBody{ReadCloser: r.Body, connection: connection}
	}
	return e(r)
}

// visit is what is known of a request beyond its text.
type visit struct {
	route  route
	caller auth.Identity
	// target and details are for the audit line.
	target  string
	details map[string]any
}

type visitKey struct{}

func visitOf(r *http.Request) *visit { return r.Context().Value(visitKey{}).(*visit) }
