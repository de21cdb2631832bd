package flowinstance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// SuspectError is the failure of one message by itself, when nothing shows yet that the fault is its own.
type SuspectError struct {
	Err error
	// Outage is set if the environment seems to be at fault, so that the flow should slow down.
	Outage bool
	// Wait is how long a service has asked the whole flow to stay away.
	Wait time.Duration
}

func (e *SuspectError) Error() string { return e.Err.Error() }

func (e *SuspectError) Unwrap() error { return e.Err }

// sharedFailure is where and when a unit of several messages failed.
type sharedFailure struct {
	site evidence.Site
	at   time.Time
}

var commitSite = evidence.Site{}

// siteOf finds where an error arose. One that belongs to no node is the commit's.
func siteOf(err error) evidence.Site {
	if at, ok := errors.AsType[*flow.Error](err); ok {
		return evidence.Site{Node: at.Node, Operation: at.Operation}
	}
	if errors.As(err, new(deferredError)) {
		return deferredSite
	}
	return commitSite
}

// checkBlame finds out, before an attempt, whether there is enough evidence against the job.
func (j *Job) checkBlame(now time.Time) {
	j.blamedAt = nil
	if site, blamed := j.Suspect.Blamed(now); blamed {
		j.blamedAt = &site
	}
}

// noteSharedFailure lets the parts of a failed unit that pass speak against the one that fails again.
func (r *run) noteSharedFailure(err error) {
	if r.shared.at.IsZero() && evidence.Doubtful(err) {
		r.shared = sharedFailure{siteOf(err), time.Now()}
		r.plan.Evidence.Watch(r.shared.site, r.shared.at)
	}
}

// suspect deals with a job that has failed alone, for a reason that is not known to be its own.
// It returns nil if that has finished the job, or counted an attempt against it.
func (r *run) suspect(ctx context.Context, job *Job, err error) error {
	f := evidence.Failure{Site: siteOf(err), Err: err, Message: job.Name(), Began: r.triedAt, Ended: time.Now()}
	if job.isToBlame(f.Site, err) && evidence.Doubtful(err) {
		r.blame(job, err)
		return nil
	}
	if job.callerShouldHear(err) {
		r.turnAway(ctx, job, err)
		return nil
	}
	if r.shared.site == f.Site {
		f.Earlier = r.shared.at
	}
	var found evidence.Finding
	job.Suspect, found = r.plan.Evidence.Failed(job.Suspect, f)
	wait, _ := failure.RetryAfter(err)
	if evidence.Doubtful(err) || wait > 0 || found.Failures > 1 { // most conflicts are over at once
		r.setAsideUntil(job, found.RetryAt)
	}
	if found.OthersGoOn {
		wait = 0 // the service has been taking other messages, so only this one has to stay away
	}

	// In an ordered flow the others wait behind this one, and can give evidence only in a rehearsal.
	if r.policy.Ordered && job.Suspect.WantsEvidence() && !job.Suspect.Ready() {
		r.seekWitness(ctx, job)
	}
	if job.Suspect.Ready() {
		job.RetryAt = f.Ended
		found.Outage = false
	} else if r.policy.Ordered && (found.Stalled || found.Outage) {
		err = fmt.Errorf("the message at %s fails, and the order keeps others behind it: %w", job.Name(), err)
		found.Outage = true
	}
	if found.Outage && failure.KindOf(err) == failure.Doubtful {
		err = failure.Mark(failure.Environment, err)
	}
	return &SuspectError{Err: err, Outage: found.Outage && job.callers() == nil, Wait: wait}
}

// seekWitness tries another message and rolls it back, which breaks no order. It needs a flow whose effects can be undone.
func (r *run) seekWitness(ctx context.Context, suspect *Job) {
	site := suspect.Suspect.Site()
	if len(r.plan.Graph.Irreversible) > 0 || site == commitSite {
		return
	}
	others := slices.DeleteFunc(slices.Clone(r.jobs), func(job *Job) bool { return job == suspect || job.Outcome != Pending })
	if r.policy.Waiting != nil {
		others = append(others, r.policy.Waiting()...)
	}
	if len(others) == 0 {
		return
	}
	other := others[rand.N(len(others))]
	witness := NewJob(other.Input, other.Delivery) // a copy, since another instance may take the original
	if err := r.rehearse(ctx, witness); err != nil && siteOf(err) == site && evidence.Doubtful(err) {
		suspect.Suspect.Contradict()
	}
}

// rehearse runs a job up to its commit, notes the sites that it passes, and rolls it back.
func (r *run) rehearse(ctx context.Context, job *Job) error {
	ctx, cancel := r.policy.Watchdog.bound(ctx)
	defer cancel()
	unwatched := r.policy
	unwatched.Watchdog = Watchdog{}
	u := &r.unit
	r.startTry([]*Job{job})
	u.turnTo(job, &unwatched)
	r.trail = r.passStages(ctx, u.jobs, unwatched)
	defer r.end(ctx, false)
	if r.trail != nil && r.trail.doom != nil {
		return r.trail.doom
	}
	err := r.walk(ctx, job)
	if err == nil {
		err = u.Flush(ctx)
	}
	if err == nil && u.begun {
		err = u.checkDeferred(ctx)
	}
	if u.doom != nil {
		return u.doom
	}
	if err == nil {
		r.plan.Evidence.Passed(func(site evidence.Site) bool { return site != commitSite && r.passed(site) }, r.triedAt, time.Now())
	}
	return err
}

// testify tells the flow's evidence what a unit that has committed shows.
func (r *run) testify(jobs []*Job) {
	log := &r.plan.Evidence
	if !log.Watching() {
		return
	}
	now := time.Now()
	applied := false
	for _, job := range jobs {
		applied = applied || job.Outcome == Applied
		if job.Suspect != nil && job.Outcome == Applied && job.blamedAt == nil && r.passed(job.Suspect.Site()) {
			job.Suspect.Clear(now)
		}
	}
	if applied {
		log.Passed(r.passed, r.triedAt, now)
		log.Progressed(now)
	}
}

// passed reports whether the unit that is ending has put a site to the test.
func (r *run) passed(site evidence.Site) bool {
	switch {
	case site.Operation != "":
		return r.unit.passed[site]
	case site == commitSite:
		return r.unit.wroteAny || len(r.plan.sources) == 0
	}
	return r.last.Passed(site.Node) || r.trail != nil && slices.Contains(r.trail.passed, site.Node)
}
