package flow

import (
	"context"
	"net/http"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/calls"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
)

// Resources is what a server offers its flows.
type Resources struct {
	Brokers     map[string]transport.Broker
	DataSources map[string]*database.Source
	// Logs keeps the state of nodes that no transaction does.
	Logs   transport.Logs
	HTTP   *httpin.Router
	Calls  *calls.Exchange
	Memory *memory.Budget
	// Common has what Shared makes.
	Common *sync.Map
	// Dir is where relative paths start.
	Dir            string
	MaxMessageSize int
	// Secrets masks the errors of flows. Sealer is for callers' credentials that have to be stored. Either may be nil.
	Secrets *secret.Mask
	Sealer  *secret.Sealer
	// Sandbox is set in a test of flows.
	Sandbox *Sandbox
}

// Shared returns the server's one value of a type, for what the nodes of all its flows keep together. It starts as the zero value.
func Shared[T any](r *Resources) *T {
	value, made := r.Common.Load(reflect.TypeFor[T]())
	if !made {
		value, _ = r.Common.LoadOrStore(reflect.TypeFor[T](), new(T))
	}
	return value.(*T)
}

// Sandbox keeps flows under test from the world outside. In it, every path leads to somewhere under Dir,
// and an input that polls waits for nothing, and returns transport.ErrDone whenever it has nothing more.
type Sandbox struct {
	// HTTP answers every call.
	HTTP http.RoundTripper
}

// Locate returns where a path in a flow leads.
func (r *Resources) Locate(path string) string {
	if r.Sandbox != nil {
		return filepath.Join(r.Dir, filepath.Join("/", path[len(filepath.VolumeName(path)):]))
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

// Running is a flow that is being started, as its inputs and services see it.
type Running struct {
	*Resources
	Log zerolog.Logger
	// Ordered is set if the flow keeps its messages in order.
	Ordered bool
	// Instances, which only an input has, is the most that may now work for it.
	Instances func() int
	// Paused reports whether the flow is waiting out an outage.
	Paused func() bool
	// Quarantined is for an input node to call when it sets aside something that it cannot make messages of.
	Quarantined func(node string)
}

// Service is work that a node's instances share. It runs from the start of the flow
// until ctx ends, after the last unit. If it fails, the flow says so, and calls it again.
type Service func(ctx context.Context, flow Running) error

// Service declares a service.
func (s *Setup) Service(service Service) { s.graph.Services = append(s.graph.Services, service) }

// FlowName is APP/FLOW.
func (s *Setup) FlowName() string { return s.graph.Name }

// Resources is what the server offers.
func (c *Context) Resources() *Resources { return c.walker.resources }
