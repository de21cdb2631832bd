// Package flowtest sets the engine up on real parts inside a test's own process.
package flowtest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/calls"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
	"github.com/integrationserver/integrationserver/internal/yamlfile"
	"github.com/integrationserver/integrationserver/pkg/pool"
)

// YAML parses a document that must be well-formed.
func YAML(t testing.TB, text string) *document.Node {
	t.Helper()
	root, problems := yamlfile.Parse("test.yaml", []byte(text))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return root
}

// Build checks the text of a flow file, as the flow app/test. Subflows may follow, each after a line "=== NAME".
func Build(t testing.TB, text string, types ...flow.Type) (*flow.Graph, document.Problems) {
	t.Helper()
	files := strings.Split(text, "\n=== ")
	definition, problems := flow.Parse("app/test", YAML(t, files[0]))
	subflows := map[string]flow.Subflow{}
	for _, file := range files[1:] {
		name, content, _ := strings.Cut(file, "\n")
		subflow, more := flow.ParseSubflow(YAML(t, content))
		subflows[name], problems = subflow, append(problems, more...)
	}
	definition, inlining := definition.Inline(subflows)
	graph, building := flow.Build(definition, slices.Concat(types, nodes.Builtin()))
	return graph, slices.Concat(problems, inlining, building)
}

// Rig is an embedded broker and any data sources.
type Rig struct {
	Broker *natsjs.Broker
	t      testing.TB
	flow.Resources
}

// NewRig starts the broker.
func NewRig(t testing.TB) *Rig {
	t.Helper()
	broker, err := natsjs.Open(natsjs.Config{
		Name: "default", StoreDir: t.TempDir(), AckWait: 10 * time.Second, CreateQueues: true, MaxMessageSize: 4 << 20,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { broker.Close() })
	return &Rig{t: t, Broker: broker, Resources: flow.Resources{
		HTTP: &httpin.Router{}, Calls: &calls.Exchange{}, Common: &sync.Map{}, Dir: t.TempDir(), MaxMessageSize: 4 << 20,
		Memory: memory.New(memory.DefaultLimit), Logs: broker,
		Brokers: map[string]transport.Broker{"default": broker}, DataSources: map[string]*database.Source{},
	}}
}

// OpenSource opens a data source for the rest of the test.
func OpenSource(t testing.TB, name, url string, tweaks ...func(*database.Config)) *database.Source {
	t.Helper()
	cfg := database.Config{Name: name, URL: url, Pool: pool.Config{Name: name, MaxSize: 8}}
	for _, tweak := range tweaks {
		tweak(&cfg)
	}
	source, err := database.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := source.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return source
}

// AddSource offers flows a data source.
func (r *Rig) AddSource(name, url string, tweaks ...func(*database.Config)) *database.Source {
	r.t.Helper()
	r.DataSources[name] = OpenSource(r.t, name, url, tweaks...)
	return r.DataSources[name]
}

// Plan binds a flow, which must have no problems.
func (r *Rig) Plan(text string, types ...flow.Type) *flowinstance.Plan {
	r.t.Helper()
	graph, problems := Build(r.t, text, types...)
	if len(problems) > 0 {
		r.t.Fatal(problems)
	}
	plan, problems := flowinstance.NewPlan(graph, r.Resources, zerolog.Nop())
	if len(problems) > 0 {
		r.t.Fatal(problems)
	}
	return plan
}

// Put sends messages to a queue.
func (r *Rig) Put(queue string, bodies ...string) {
	r.t.Helper()
	batch := make([]transport.Outgoing, len(bodies))
	for i, body := range bodies {
		batch[i] = transport.Outgoing{Queue: queue, Data: []byte(body)}
	}
	if err := r.Broker.Send(r.t.Context(), batch); err != nil {
		r.t.Fatal(err)
	}
}

// Queue describes a queue.
func (r *Rig) Queue(queue string) transport.QueueState {
	r.t.Helper()
	state, err := r.Broker.Inspect(r.t.Context(), queue)
	if err != nil {
		r.t.Fatal(err)
	}
	return state
}

// Jobs makes the jobs that a flow's first input would, at positions from 1.
func Jobs(plan *flowinstance.Plan, source string, bodies ...string) []*flowinstance.Job {
	jobs := make([]*flowinstance.Job, len(bodies))
	for i, body := range bodies {
		id := transport.Identity{Source: source, Position: uint64(i + 1), Stored: int64(1000 + i)}
		jobs[i] = flowinstance.NewJob(plan.Graph.Inputs[0], transport.Delivery{ID: id, Data: []byte(body)})
	}
	return jobs
}
