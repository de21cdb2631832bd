package flowinstance

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
)

// timeoutsToBlame is how often a message must time out alone before it can be blamed.
const timeoutsToBlame = 3

// tooSlow notes that a job timed out in a unit of its own, and reports whether the
// job is the cause, and not its database. The evidence is what other messages do.
func (r *run) tooSlow(ctx context.Context, job *Job) bool {
	othersCommitted, onlySuspect := r.plan.timeouts.timedOut(&job.timeouts)
	if job.timeouts.count < timeoutsToBlame {
		return false
	}
	if !othersCommitted {
		if witness := r.witness(job); witness != nil {
			return r.rehearse(ctx, witness)
		}
	}
	return (othersCommitted || onlySuspect) && r.databasesAnswer(ctx)
}

// witness picks another message to try, if there is one and trying it can be undone.
func (r *run) witness(suspect *Job) *Job {
	if len(r.plan.Graph.Irreversible) > 0 {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(r.jobs), func(job *Job) bool { return job == suspect || job.Outcome != Pending })
	if r.policy.Waiting != nil {
		others = append(others, r.policy.Waiting()...)
	}
	if len(others) == 0 {
		return nil
	}
	other := others[rand.N(len(others))]
	return NewJob(other.Input, other.Delivery) // a copy, since another instance may take the original
}

// rehearse reports whether a job runs in time. It always rolls back, so it breaks no order.
func (r *run) rehearse(ctx context.Context, job *Job) bool {
	u := &r.unit
	u.jobs, u.current = []*Job{job}, job
	defer u.end(ctx, false)
	return r.walker.Walk(ctx, u, job.Input, job.Message) == nil && u.Flush(ctx) == nil
}

func (r *run) databasesAnswer(ctx context.Context) bool {
	defer r.unit.connections.release(ctx)
	for i := range r.plan.sources {
		if session, err := r.unit.connections.get(ctx, i); err != nil || session.Ping(ctx) != nil {
			return false
		}
	}
	return true
}

// timeoutHistory is what a flow's instances know between them about time-outs and successes.
type timeoutHistory struct {
	mu      sync.Mutex
	commits uint64
	// suspects counts the jobs that first timed out since the last commit.
	suspects int
}

type timeoutRecord struct {
	count int
	// commits is the history's count when the job first timed out.
	commits uint64
}

func (t *timeoutHistory) committed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.commits++
	t.suspects = 0
}

func (t *timeoutHistory) timedOut(job *timeoutRecord) (othersCommitted, onlySuspect bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if job.count++; job.count == 1 {
		job.commits = t.commits
		t.suspects++
	}
	return t.commits > job.commits, t.suspects == 1
}
