// Package flowinstance runs units of work. An Instance takes some messages
// through its flow, on one thread and in one transaction for each data source,
// and sees to it that each is applied once, backed out, or left for later.
package flowinstance

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance/internal/ledger"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Plan is a graph bound to resources: what all instances of a flow share.
type Plan struct {
	Graph     *flow.Graph
	Resources flow.Resources
	Probe     *flow.Probe
	Log       zerolog.Logger
	// Memory is the flow's share of the server's budget.
	Memory *memory.Share

	// OnDoubt, if set, is told when a message that may have had its effect may yet be delivered again.
	OnDoubt func()

	// Evidence is what the instances know between them of the messages that keep failing.
	Evidence evidence.Log

	sources []*source // in name order, the order in which units borrow
	writers []*source // those that it writes, in the order of their commits
	// caps has a token for each place that is taken.
	caps        map[*flow.Cap]chan struct{}
	awaitingCap atomic.Int32
	// usualNeed is the memory that the last run took, if that was much.
	usualNeed atomic.Int64
	state     stateHome
}

type source struct {
	*database.Source
	// index is its place in the plan's sources. later is set on a writer that does not commit first.
	index         int
	writes, later bool
	ledger        *ledger.Ledger
	guard         *database.Guard
	// turnstile bounds how many of this flow's instances stand in the pool's
	// queue. The pool serves in order, so flows take turns however large they are.
	turnstile chan struct{}
	// waiting counts the instances at the turnstile or past it.
	waiting atomic.Int32
	// awaitingWriter counts those that have a connection, and wait for their turn to write.
	awaitingWriter atomic.Int32
}

// NewPlan finds the brokers and data sources that a graph names.
func NewPlan(graph *flow.Graph, resources flow.Resources, log zerolog.Logger) (*Plan, document.Problems) {
	if resources.Memory == nil {
		resources.Memory = memory.New(memory.DefaultLimit)
	}
	p := &Plan{Graph: graph, Resources: resources, Probe: graph.NewProbe(), Log: log, caps: map[*flow.Cap]chan struct{}{}}
	p.Memory = resources.Memory.NewShare()
	for _, c := range graph.Caps {
		p.caps[c] = make(chan struct{}, c.Limit)
	}
	problems := CheckNames(graph, slices.Sorted(maps.Keys(resources.Brokers)), slices.Sorted(maps.Keys(resources.DataSources)))
	if len(problems) > 0 {
		return nil, problems
	}
	for _, use := range graph.DataSources {
		i, found := slices.BinarySearchFunc(p.sources, use.Name, func(s *source, name string) int { return strings.Compare(s.Name(), name) })
		if !found {
			s := resources.DataSources[use.Name]
			turnstile := make(chan struct{}, max(1, s.Config().Pool.MaxConcurrentConnects))
			p.sources = slices.Insert(p.sources, i, &source{
				Source: s, ledger: ledger.New(s.Product()), guard: s.NewGuard(), turnstile: turnstile,
			})
		}
		p.sources[i].writes = p.sources[i].writes || use.Writes
		if use.Writes {
			p.sources[i].guard.Expect(use.SQL)
		}
	}
	for i, s := range p.sources {
		s.index = i
	}
	p.findWriters()
	return p, nil
}

// CheckNames reports the brokers and data sources that a graph uses and a server lacks.
func CheckNames(graph *flow.Graph, brokers, dataSources []string) document.Problems {
	var problems document.Problems
	check := func(pos document.Position, section, name string, known []string) {
		if !slices.Contains(known, name) {
			problems.Add(pos, "server.conf.yaml has no %q under %s%s", name, section, document.Suggest(name, known))
		}
	}
	for _, input := range graph.Inputs {
		if input.Broker != "" {
			check(input.Pos, "Brokers", input.Broker, brokers)
		}
		if input.DataSource != "" {
			check(input.Pos, "DataSources", input.DataSource, dataSources)
		}
	}
	for _, use := range graph.Queues {
		check(use.Pos, "Brokers", use.Broker, brokers)
	}
	for _, use := range graph.DataSources {
		check(use.Pos, "DataSources", use.Name, dataSources)
	}
	return problems
}

// ReportDoubt calls OnDoubt.
func (p *Plan) ReportDoubt() {
	if p.OnDoubt != nil {
		p.OnDoubt()
	}
}

// DataSources returns the data sources that the flow uses, in name order.
func (p *Plan) DataSources() []*database.Source {
	sources := make([]*database.Source, len(p.sources))
	for i, s := range p.sources {
		sources[i] = s.Source
	}
	return sources
}

// WaitingForConnection counts the instances that are waiting on a pool.
func (p *Plan) WaitingForConnection() int {
	waiting := 0
	for _, s := range p.sources {
		waiting += s.waiters()
	}
	return waiting
}

// Awaited is the data source that most instances wait for; nil if the flow has none.
func (p *Plan) Awaited() *database.Source {
	if len(p.sources) == 0 {
		return nil
	}
	return slices.MaxFunc(p.sources, func(a, b *source) int { return cmp.Compare(a.waiters(), b.waiters()) }).Source
}

func (s *source) waiters() int { return int(s.waiting.Load() + s.awaitingWriter.Load()) }

// WaitingAtCap counts the instances that are waiting to enter a node or a subflow with concurrentTasks.
func (p *Plan) WaitingAtCap() int { return int(p.awaitingCap.Load()) }

// brokerFor returns the broker of an output, if that would accept it. A reply has none.
func (p *Plan) brokerFor(output flow.Output) (transport.Broker, error) {
	if output.IsReply() {
		return nil, nil
	}
	broker, known := p.Resources.Brokers[output.Broker]
	if !known {
		return nil, failure.Errorf(failure.Environment, "the node uses broker %q without declaring it", output.Broker)
	}
	return broker, broker.Check(output.Outgoing)
}

// WaitingTheirTurn counts the instances that wait for a data source and that its pool does not know of yet.
func (p *Plan) WaitingTheirTurn(wanted *database.Source) int {
	for _, s := range p.sources {
		if s.Source == wanted {
			return max(0, int(s.waiting.Load())-len(s.turnstile))
		}
	}
	return 0
}

// EnsureLedger creates or checks the ledgers ahead of the first unit, which would otherwise do it.
func (p *Plan) EnsureLedger(ctx context.Context) error {
	for _, s := range p.writers {
		if err := s.ensureLedger(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) ensureLedger(ctx context.Context) error {
	// An older version's instances may hold every connection until they stop.
	stats := s.Pool().Stats()
	if s.ledger.Verified() || s.PerInstance() && stats.Active >= stats.MaxSize {
		return nil
	}
	session, err := s.Acquire(ctx)
	if err != nil {
		return err
	}
	defer session.Release()
	return s.ledger.Ensure(ctx, session)
}

// CanPruneAside reports whether pruning on a further connection would gain anything, and keep no unit from one.
// PostgreSQL's ledger has few rows, so a slow pass there means a slow or distant database.
func (p *Plan) CanPruneAside() bool {
	gains := false
	for _, s := range p.writers {
		stats := s.Pool().Stats()
		if s.PerInstance() || stats.Waiting > 0 || stats.Active+1 >= stats.Cap {
			return false
		}
		gains = gains || s.Product() == database.MySQL
	}
	return gains
}

func (s *source) acquireInTurn(ctx context.Context) (*database.Session, error) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	select {
	case s.turnstile <- struct{}{}:
		defer func() { <-s.turnstile }()
		return s.Acquire(ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Plan) sourceIndex(name string) (int, error) {
	for i, s := range p.sources {
		if s.Name() == name {
			return i, nil
		}
	}
	return 0, failure.Errorf(failure.Environment, "the node uses data source %q without declaring it", name)
}

// ConnectionIdleTimeout is how long an on-demand instance keeps unused connections of its own; zero if it has none.
func (p *Plan) ConnectionIdleTimeout() time.Duration {
	var shortest time.Duration
	for _, s := range p.sources {
		if timeout := s.Config().Pool.IdleTimeout; s.PerInstance() && (shortest == 0 || timeout < shortest) {
			shortest = timeout
		}
	}
	return shortest
}
