package flowinstance

import (
	"context"
	"iter"
	"slices"

	"github.com/integrationserver/integrationserver/internal/flow"
)

// portLength is how many units can wait before a stage.
const portLength = 2

// Staging is how an instance spreads its work over threads. Its zero value keeps it on one.
type Staging struct {
	Layout *flow.Layout
	// A unit with Threshold records or more for a Spread stage passes it on Width threads.
	Width, Threshold int
	// Threads runs the Shared stages.
	Threads Threads
}

// Threads bounds how many stages work at once.
type Threads interface {
	// Take waits for a thread, which Give returns.
	Take(ctx context.Context) error
	Give()
}

// RunAll is Run for units that follow one another. Later ones pass the early
// stages while earlier ones commit. It ends after a unit that had to be rolled
// back, left a job pending, or blocked an order key: the jobs of those behind it stay Pending.
func (in *Instance) RunAll(ctx context.Context, units [][]*Job, policy Policy) iter.Seq2[[]*Job, Result] {
	return func(yield func([]*Job, Result) bool) {
		var line *pipeline
		// The early stages would run the jobs that must stay behind one that is about to leave for a retry.
		blocked := policy.Ordered && slices.ContainsFunc(units, func(jobs []*Job) bool {
			return slices.ContainsFunc(jobs, (*Job).awaitsRetry)
		})
		// If the state cannot be opened, the first run reports that.
		if len(units) > 1 && !blocked && in.plan.OpenState(ctx, policy.ExactlyOnce) == nil {
			line = in.startPipeline(ctx, units, policy)
			defer line.discard()
		}
		for _, jobs := range units {
			result := in.run(ctx, jobs, policy, line)
			pending := slices.ContainsFunc(jobs, func(job *Job) bool {
				return job.Outcome == Pending || policy.Ordered && job.BlocksKey()
			})
			if !yield(jobs, result) || pending || line != nil && line.discarded {
				return
			}
		}
	}
}

// arrange readies the instance for a layout. Its node objects stay, with what they remember.
func (in *Instance) arrange(layout *flow.Layout) {
	if in.unstaged > 0 {
		layout = nil
	}
	if layout == in.layout {
		return
	}
	in.layout, in.stages, in.last = layout, nil, in.walker
	if layout != nil {
		for i := range layout.Stages {
			in.stages = append(in.stages, &stage{instance: in, layout: layout, index: i})
		}
		in.last = in.walker.Stage(layout, len(layout.Stages), false, nil) // nothing leads back out of it
	}
	in.unit.stopwatch = in.last.Stopwatch()
}

// passStages takes a unit up to the last stage on the instance's own thread. It returns nil if there is no other.
func (in *Instance) passStages(ctx context.Context, jobs []*Job, policy Policy) *trail {
	if in.layout == nil {
		return nil
	}
	t := newTrail(jobs)
	for _, s := range in.stages {
		s.pass(ctx, t, policy)
	}
	return t
}

// pipeline is the early stages at work on several units, each stage on a goroutine.
type pipeline struct {
	// done has the units that are ready for the last stage, in order.
	done      <-chan *trail
	cancel    context.CancelFunc
	discarded bool
}

func (in *Instance) startPipeline(ctx context.Context, units [][]*Job, policy Policy) *pipeline {
	in.arrange(policy.Staging.Layout)
	if in.layout == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	port := make(chan *trail, len(units))
	for _, jobs := range units {
		dropAbandoned(jobs)
		port <- newTrail(jobs)
	}
	close(port)
	for _, s := range in.stages {
		from, to := port, make(chan *trail, portLength)
		port = to
		go func() {
			defer close(to)
			for t := range from {
				if t.doom == nil {
					t.doom = ctx.Err()
				}
				s.pass(ctx, t, policy)
				to <- t
			}
		}()
	}
	return &pipeline{done: port, cancel: cancel}
}

// discard stops the stages, and undoes the units that have not reached the last one, newest first.
func (p *pipeline) discard() {
	if p == nil || p.discarded {
		return
	}
	p.discarded = true
	p.cancel()
	var trails []*trail
	for t := range p.done {
		trails = append(trails, t)
	}
	for _, t := range slices.Backward(trails) {
		t.end(false)
	}
}
