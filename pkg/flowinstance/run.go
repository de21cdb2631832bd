package flowinstance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/flowinstance/internal/ledger"
)

// Attempts at a failing message are spaced by a delay that doubles from first to last.
const (
	firstRetryDelay = 250 * time.Millisecond
	lastRetryDelay  = 30 * time.Second
)

// run is one call of Instance.Run. It decides what to do when a unit fails.
type run struct {
	*Instance
	policy       Policy
	jobs         []*Job
	transactions int
}

// finish commits the parts in order, splitting any that fails. It stops at the
// first failure that is no message's own.
func (r *run) finish(ctx context.Context, parts ...[]*Job) error {
	for _, part := range parts {
		if slices.ContainsFunc(part, finishedOrSetAside) {
			part = slices.DeleteFunc(slices.Clone(part), finishedOrSetAside)
		}
		if len(part) == 0 {
			continue
		}
		r.transactions++
		if culprit, err := r.try(ctx, part); err != nil {
			if err := r.recover(ctx, part, culprit, err); err != nil {
				return err
			}
		}
	}
	return nil
}

func finishedOrSetAside(job *Job) bool { return job.Outcome != Pending || job.setAside }

// try runs jobs as one unit. On failure it rolls back, and names the job at fault if it can.
func (r *run) try(ctx context.Context, jobs []*Job) (culprit *Job, err error) {
	u := &r.unit
	u.jobs = jobs
	for _, job := range jobs {
		if r.process(ctx, job); u.doom != nil {
			break
		}
	}
	if u.doom == nil && slices.ContainsFunc(jobs, func(job *Job) bool { return !job.setAside }) {
		_ = u.commit(ctx) // a failure is in u.doom
	}
	culprit, err = u.culprit, u.doom
	u.end(ctx, err == nil)
	if err == nil {
		r.record(jobs)
	}
	return culprit, err
}

// process adds one job to the unit: what the flow makes of it, or its backout copy.
func (r *run) process(ctx context.Context, job *Job) {
	u := &r.unit
	if job.setAside {
		return
	}
	if job.verdict == nil {
		u.current, u.written, u.sentNow = job, false, 0
		rows, hooks := len(u.rows.rows), len(u.hooks)
		err := r.walker.Walk(ctx, u, job.Input, job.Message)
		if err == nil || u.doom != nil {
			return
		}
		// Once claimed, a job can leave the unit as a backout but not as a retry.
		staysClaimed := u.exactlyOnce && u.begun && job.attempts+1 < r.policy.BackoutThreshold
		if failure.KindOf(err) != failure.Own || u.written || staysClaimed {
			_ = u.fail(err, job)
			return
		}
		// Nothing of it has reached a database, so the unit goes on without a rollback.
		u.rows.truncate(rows)
		u.endHooks(hooks, false)
		job.Outputs = nil
		r.blame(job, err)
	}
	if job.verdict != nil {
		job.Outputs = append(job.Outputs, job.backoutCopy(r.plan.Graph.Name, &u.ids))
	}
}

func (r *run) record(jobs []*Job) {
	applied := false
	for _, job := range jobs {
		switch {
		case job.setAside:
		case job.verdict != nil:
			job.Outcome = BackedOut
		default:
			job.Outcome, applied = Applied, true
		}
	}
	if applied {
		r.plan.timeouts.committed()
	}
}

// recover deals with a part that was rolled back.
func (r *run) recover(ctx context.Context, part []*Job, culprit *Job, err error) error {
	if errors.Is(err, ledger.ErrClaimed) {
		return r.skipRepeats(ctx, part)
	}
	kind := failure.KindOf(err)
	if kind != failure.Own && kind != failure.Timeout {
		return err
	}
	if culprit == nil && len(part) == 1 {
		culprit = part[0]
	}
	at := slices.Index(part, culprit)
	switch {
	case culprit == nil:
		return r.finish(ctx, part[:len(part)/2], part[len(part)/2:])
	case culprit.verdict != nil:
		// It was not even run, so the fault lies elsewhere.
		return failure.Mark(failure.Environment, err)
	case kind == failure.Timeout && len(part) > 1:
		return r.finish(ctx, part[:at], part[at:at+1], part[at+1:])
	case kind == failure.Timeout && !r.tooSlow(ctx, culprit):
		r.postpone(culprit, culprit.timeouts.count)
		return err
	}
	r.blame(culprit, err)
	// What follows the culprit gets a unit of its own, so that the next bad message does not undo this work again.
	return r.finish(ctx, part[:at+1], part[at+1:])
}

// blame counts a failed attempt against a job.
func (r *run) blame(job *Job, err error) {
	if job.attempts++; job.attempts >= r.policy.BackoutThreshold {
		job.verdict = err
		return
	}
	r.postpone(job, job.attempts)
}

// postpone sets a job aside for a later attempt, with those that must not overtake it.
func (r *run) postpone(job *Job, failures int) {
	job.setAside = true
	job.RetryAt = time.Now().Add(min(firstRetryDelay<<min(failures-1, 16), lastRetryDelay))
	if r.policy.Ordered {
		for _, later := range r.jobs[slices.Index(r.jobs, job):] {
			later.setAside = later.setAside || later.Key == job.Key
		}
	}
}

// skipRepeats finishes the jobs that the ledger already has, and runs the rest.
func (r *run) skipRepeats(ctx context.Context, part []*Job) error {
	i := r.plan.ledgerIndex()
	session, err := r.unit.connections.get(ctx, i)
	if err != nil {
		return err
	}
	found, err := r.plan.sources[i].ledger.Find(ctx, session, identities(part))
	r.unit.connections.release(ctx)
	switch {
	case err != nil:
		return err
	case len(found) == 0 && len(part) == 1:
		return failure.Errorf(failure.Transient, "the ledger refused a claim, yet holds none for the message")
	case len(found) == 0:
		// Spans from before and after a broker lost data can overlap without sharing a message.
		return r.finish(ctx, part[:len(part)/2], part[len(part)/2:])
	}
	for _, job := range part {
		if outputs, repeated := found[job.ID]; repeated {
			job.Outcome, job.Outputs = Repeated, outputs
		}
	}
	return r.finish(ctx, part)
}
