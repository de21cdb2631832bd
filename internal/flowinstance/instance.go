package flowinstance

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// Instance is one copy of a flow's nodes. It has one thread, unless the flow has stages, and is not safe for concurrent use.
type Instance struct {
	plan *Plan
	unit unit
	// walker has all the nodes, and last those of the last stage. With no layout they are one.
	walker, last *flow.Walker
	layout       *flow.Layout
	stages       []*stage
	// sifting is for how many more units it expects the database to refuse rows.
	sifting int
	// unstaged is for how many more runs it keeps to one thread, whatever its policy says.
	unstaged int
}

// New makes an instance. It opens no connection.
func New(plan *Plan) *Instance {
	walker := plan.Graph.NewWalker(&plan.Resources, plan.Probe, plan.Log)
	return &Instance{
		plan: plan, walker: walker, last: walker,
		unit: unit{
			plan:        plan,
			stopwatch:   walker.Stopwatch(),
			places:      places{plan: plan},
			connections: connections{plan: plan, sessions: make([]*database.Session, len(plan.sources))},
		},
	}
}

// Policy is the settings that a unit runs under.
type Policy struct {
	// ExactlyOnce claims each message in the ledger. The flow must write a data source.
	ExactlyOnce bool
	// Ordered keeps a job from overtaking a pending one with the same Key.
	Ordered bool
	// BackoutThreshold is the number of attempts before a message is backed out.
	BackoutThreshold int
	// RetryDelays, if set, has failed messages wait on a queue between their attempts. The last delay repeats.
	// AnswerThreshold then takes the place of BackoutThreshold for inputs whose messages cannot.
	RetryDelays     []time.Duration
	AnswerThreshold int
	// CutOff, if set, is the time after which a unit that is not half done closes early.
	CutOff time.Duration
	// Waiting, if set, returns some messages that wait for an instance. In an ordered flow one may be
	// tried and rolled back, to tell a bad message from an outage.
	Waiting  func() []*Job
	Watchdog Watchdog
	Staging  Staging
	// KeepsMemory leaves the finished jobs charged to Result.Memory.
	KeepsMemory bool
}

// Timing is where the time of a Run went.
type Timing struct {
	// Elapsed is all of it, except Waited, the time spent waiting for connections.
	Elapsed, Waited time.Duration
	// Overhead is the part of Elapsed that a larger unit would not lengthen: beginning and committing.
	Overhead time.Duration
}

// Result sums up a Run.
type Result struct {
	Timing
	// Transactions counts the units tried: one, unless a failure split the jobs.
	Transactions int
	// Cut is set if jobs were left pending at the cut-off; Cancelled, if the watchdog cancelled a unit.
	Cut, Cancelled bool
	// Err is why jobs were left pending, unless they were cut or only wait for another attempt.
	// It is never known to be a message's own failure. If it came of one message alone, it is a *SuspectError.
	Err error
	// Memory, under Policy.KeepsMemory, is for the caller to close once the finished jobs are settled.
	Memory *memory.Account
}

// Run takes jobs through the flow as one unit, or as several if some fail. It
// sets the Outcome of every job that it commits. The others stay Pending, with
// nothing of them written, unless the outcome of a commit was lost.
func (in *Instance) Run(ctx context.Context, jobs []*Job, policy Policy) Result {
	return in.run(ctx, jobs, policy, nil)
}

// run takes the jobs from a pipeline, if they are in one.
func (in *Instance) run(ctx context.Context, jobs []*Job, policy Policy, line *pipeline) Result {
	if err := in.plan.OpenState(ctx, policy.ExactlyOnce); err != nil {
		return Result{Err: err}
	}
	in.pruneState(ctx)
	in.refreshState(ctx, jobs)
	in.unit.state = &state.Work{}
	r := run{Instance: in, policy: policy, jobs: jobs, line: line}
	var earlier time.Duration
	if in.arrange(policy.Staging.Layout); line != nil {
		r.arrived = <-line.done
		earlier = r.arrived.elapsed
	}
	r.reserveMemory(ctx)
	r.start = time.Now()
	in.unit.exactlyOnce, in.unit.timing, in.unit.connections.waited = policy.ExactlyOnce, Timing{}, 0
	for _, job := range jobs {
		job.setAside, job.RetryAt = false, time.Time{}
		if job.Suspect != nil {
			job.checkBlame(r.start)
		}
	}
	for _, job := range jobs {
		if job.awaitsRetry() { // an earlier run could not commit its leaving
			r.setAsideBehind(job)
		}
	}
	err := r.finish(ctx, jobs)
	for _, job := range jobs {
		if job.Outcome != Pending {
			job.Suspect.Close()
		}
	}

	timing := in.unit.timing
	timing.Waited = in.unit.connections.waited
	timing.Elapsed = earlier + time.Since(r.start) - timing.Waited
	return Result{
		Timing: timing, Transactions: r.transactions, Cut: r.cut, Cancelled: r.cancelled, Err: err,
		Memory: r.finishMemory(),
	}
}

// Connect opens the instance's own connections, on the data sources that give it any.
func (in *Instance) Connect(ctx context.Context) error {
	for i, source := range in.plan.sources {
		if source.PerInstance() {
			if _, err := in.unit.connections.get(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// Disconnect closes the instance's own connections. They open again on first use.
func (in *Instance) Disconnect() {
	for i := range in.plan.sources {
		in.unit.connections.close(i)
	}
}

// Prune drops what the ledger holds about acknowledged messages, and about each source's keys
// that were claimed before a time. Instances do this between units, so that it needs no connection beyond theirs.
func (in *Instance) Prune(ctx context.Context, acknowledged []transport.Identity, keysBefore map[string]time.Time) error {
	// In the order of commits, since a key that only an earlier ledger has stands for a message that is half done.
	for _, s := range in.plan.writers {
		if err := in.prune(ctx, s, acknowledged, keysBefore); err != nil {
			return err
		}
	}
	return nil
}

func (in *Instance) prune(ctx context.Context, s *source, acknowledged []transport.Identity, keysBefore map[string]time.Time) error {
	defer in.unit.connections.release(ctx)
	session, err := in.unit.connections.get(ctx, s.index)
	if err != nil {
		return err
	}
	for _, floor := range acknowledged {
		if err := s.ledger.Prune(ctx, session, s.identityOf(floor)); err != nil {
			return err
		}
	}
	for source, before := range keysBefore {
		if err := s.ledger.PruneKeys(ctx, session, s.sourceOf(source), before); err != nil {
			return err
		}
	}
	return nil
}
