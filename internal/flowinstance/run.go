package flowinstance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance/internal/ledger"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// run is one call of Instance.Run. It decides what to do when a unit fails.
type run struct {
	*Instance
	policy         Policy
	jobs           []*Job
	start          time.Time
	transactions   int
	cut, cancelled bool
	// stale counts the units in a row that have decided on stale state.
	stale int
	// siftable is set if the last unit tried could have been sifted; sifted, once one has been run again for that.
	siftable, sifted bool

	// line is the pipeline that the jobs came by, and arrived their trail until the first try takes it.
	line    *pipeline
	arrived *trail
	// trail is that of the unit being tried; nil if the flow has one stage.
	trail *trail
	// waitedAhead is how long the run waited for memory before it began.
	waitedAhead time.Duration

	// triedAt is when the last unit tried was begun, and notBegun is set if it failed before it reached a message.
	triedAt  time.Time
	notBegun bool
	// shared is the first doubtful failure of a unit with several jobs.
	shared sharedFailure
}

// finish commits the parts in order, splitting any that fails. It stops at the
// first failure that is not known to be a message's own, once it has narrowed that down as far as it can.
func (r *run) finish(ctx context.Context, parts ...[]*Job) error {
	for _, part := range parts {
		if r.arrived == nil { // otherwise the early stages have run them already
			dropAbandoned(part)
		}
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

func (r *run) startTry(jobs []*Job) {
	r.unit.jobs, r.siftable, r.triedAt = jobs, false, time.Now()
	r.last.ForgetPassed(nil)
}

// try runs jobs as one unit. On failure it rolls back, and names the job at fault if it can.
func (r *run) try(ctx context.Context, jobs []*Job) (culprit *Job, err error) {
	u := &r.unit
	r.startTry(jobs)
	r.reachLastStage(ctx)
	ctx, watch := r.policy.Watchdog.start(ctx)
	defer watch.stop()
	for i, job := range jobs {
		if u.doom != nil {
			break
		}
		if r.outOfTime(i, len(jobs)) || u.isFull() {
			r.cutBefore(job)
			break
		}
		watch.time(job)
		if r.process(ctx, job); watch.cancelled() {
			_ = u.fail(ctx.Err(), job)
		}
	}
	if u.doom == nil && slices.ContainsFunc(jobs, func(job *Job) bool { return !job.setAside }) {
		if len(jobs) > 1 {
			watch.time(jobs[0])
		}
		r.commit(ctx) // a failure is in u.doom
	}
	if u.doom != nil {
		u.doom = u.checkState(ctx, u.doom)
	}
	culprit, err, r.notBegun = u.culprit, u.doom, u.beginning
	if err != nil && watch.cancelled() {
		r.cancelled, err = true, r.overdue(err)
	}
	err = r.excuse(jobs, err)
	if err == nil {
		r.record(jobs)
		r.stale = 0
	}
	r.end(ctx, err == nil)
	return culprit, err
}

// outOfTime reports whether a run has passed its cut-off with most of a unit still to do. It does so once.
func (r *run) outOfTime(done, total int) bool {
	if r.policy.CutOff == 0 || r.cut || done == 0 || done > total/2 {
		return false
	}
	return time.Since(r.start)-r.unit.connections.waited-r.unit.timing.Overhead > r.policy.CutOff
}

// errCut reruns a unit without the jobs that it claimed and then had no time for.
var errCut = errors.New("the unit was cut short")

// cutBefore leaves a job, and all after it, for another unit.
func (r *run) cutBefore(first *Job) {
	r.cut = true
	for _, job := range r.jobs[slices.Index(r.jobs, first):] {
		job.setAside = true
	}
	if r.unit.exactlyOnce && r.unit.begun || r.trail.entangled() {
		_ = r.unit.fail(errCut, nil)
	}
}

// overdue says why the watchdog cancelled the unit.
func (r *run) overdue(cause error) error {
	limit := r.policy.Watchdog.Limit
	if r.unit.beginning {
		// Waiting for a connection, or for another unit's claim, is no fault of a message.
		return failure.Errorf(failure.Overload, "the unit could not begin within the processing time-out of %s", limit)
	}
	return timedOut(limit, cause)
}

// process adds one job to the unit: what the flow makes of it, or its copy for a backout or waiting queue.
func (r *run) process(ctx context.Context, job *Job) {
	u := &r.unit
	if job.setAside {
		if r.trail != nil {
			r.trail.take(job)
		}
		return
	}
	if job.runs() {
		u.turnTo(job, &r.policy)
		rows, hooks := len(u.rows.rows), len(u.hooks)
		err := r.runJob(ctx, job)
		if u.doom != nil {
			return
		}
		if err == nil {
			u.allowResending(job)
			return
		}
		// Once claimed, a job can leave the unit as a copy, but cannot stay pending.
		later := errors.Is(err, flow.ErrLater)
		staysClaimed := u.exactlyOnce && u.begun && (later || !job.leavesOnFailure(&r.policy))
		own := failure.KindOf(err) == failure.Own && !flow.MayPass(err)
		// Before a job is blamed, the state that chose its path has to be checked.
		if !own && !later || own && job.UsedState() || u.written || staysClaimed || r.trail.entangled() {
			_ = u.fail(err, job)
			return
		}
		// Nothing of it has reached a database, so the unit goes on without a rollback.
		u.rows.truncate(rows)
		u.endHooks(hooks, false)
		job.forgetWork()
		r.blame(job, err)
	}
	if !job.runs() {
		job.Outputs = append(job.Outputs, job.leavingCopy(r.plan.Graph.Name, &u.ids))
	}
}

// runJob takes a job through the flow, with the journals that several written data sources call for.
func (r *run) runJob(ctx context.Context, job *Job) error {
	if err := r.unit.openJournals(); err != nil {
		return r.unit.fail(failure.Mark(failure.Environment, err), job)
	}
	if err := r.walk(ctx, job); err != nil {
		return err
	}
	return job.finishJournals()
}

func (r *run) record(jobs []*Job) {
	for _, job := range jobs {
		switch {
		case job.setAside:
		case job.verdict != nil:
			job.Outcome = BackedOut
		case job.deferral != nil:
			job.Outcome = Deferred
		default:
			job.Outcome = Applied
		}
	}
	r.testify(jobs)
}

// recover deals with a part that was rolled back.
func (r *run) recover(ctx context.Context, part []*Job, culprit *Job, err error) error {
	if errors.Is(err, ledger.ErrClaimed) {
		return r.skipRepeats(ctx, part)
	}
	err = r.recoverState(culprit, err)
	if err == nil || errors.Is(err, errCut) || r.answerCaller(ctx, culprit, err) {
		return r.finish(ctx, part)
	}
	kind := failure.KindOf(err)
	if r.notBegun || kind == failure.Shutdown {
		return err
	}
	own := kind == failure.Own || errors.Is(err, flow.ErrLater)
	if len(part) == 1 {
		return r.recoverLone(ctx, part[0], err, own)
	}
	if !own && (kind == failure.Overload || !evidence.Doubtful(err)) {
		return err // more units now would make it worse; the next one is smaller
	}
	r.noteSharedFailure(err)
	if culprit != nil {
		// It is blamed only if it fails alone: the cause may be a neighbour's row that never commits.
		// The rest goes in halves, or a unit full of bad messages would be claimed over and over.
		at := slices.Index(part, culprit)
		rest := part[at+1:]
		return r.finish(ctx, part[:at], part[at:at+1], rest[:len(rest)/2], rest[len(rest)/2:])
	}
	if kind == failure.Own && r.siftable && !r.sifted {
		r.sifting, r.sifted = siftUnits, true
		return r.finish(ctx, part)
	}
	return r.finish(ctx, part[:len(part)/2], part[len(part)/2:])
}

// recoverLone deals with a job that has failed in a unit of its own.
func (r *run) recoverLone(ctx context.Context, job *Job, err error, own bool) error {
	switch {
	case !job.runs() && own:
		// It was not even run, so the fault lies elsewhere.
		return failure.Mark(failure.Environment, err)
	case !job.runs():
		return err
	case own:
		r.blame(job, err)
	default:
		if err := r.suspect(ctx, job, err); err != nil {
			return err
		}
	}
	return r.finish(ctx, []*Job{job})
}

// skipRepeats finishes the jobs that the ledger already has, and runs the rest.
func (r *run) skipRepeats(ctx context.Context, part []*Job) error {
	repeats, err := r.finishRepeats(ctx, part)
	switch {
	case err != nil:
		return err
	case repeats == 0 && len(part) == 1:
		return failure.Errorf(failure.Transient, "the ledger refused a claim, yet holds none for the message")
	case repeats == 0:
		// Spans from before and after a broker lost data can overlap without sharing a message.
		return r.finish(ctx, part[:len(part)/2], part[len(part)/2:])
	}
	return r.finish(ctx, part)
}
