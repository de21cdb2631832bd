package flowinstance

import (
	"errors"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
)

// Attempts at a failing message are spaced by a delay that doubles from first to last.
const (
	firstRetryDelay = 250 * time.Millisecond
	lastRetryDelay  = 30 * time.Second
	// A wait for another unit starts much shorter, and stays under a second.
	firstWait     = 5 * time.Millisecond
	waitDoublings = 8
)

// blame counts a failed attempt against a job, unless the job only has to wait for another unit.
func (r *run) blame(job *Job, err error) {
	if errors.Is(err, flow.ErrLater) {
		job.waits = min(job.waits+1, waitDoublings)
		r.postpone(job, firstWait, job.waits)
		return
	}
	r.countError(err)
	last := job.onLastAttempt(&r.policy)
	job.attempts, job.lastFailure = job.attempts+1, err
	switch past := job.attempts - job.threshold(&r.policy); {
	case last:
		job.verdict = err
	case past == 0: // its input has another way for it, which has not failed yet
		r.postpone(job, 0, 1)
	case job.hasDelays(&r.policy):
		r.retryLater(job, job.attempts)
	case past < 0:
		r.postpone(job, firstRetryDelay, job.attempts)
	default:
		r.postpone(job, firstRetryDelay, past)
	}
}

// countError counts a failed attempt against the node that it failed at.
func (r *run) countError(err error) {
	if at, ok := errors.AsType[*flow.Error](err); ok {
		r.plan.Probe.CountError(at)
	}
}

// postpone sets a job aside for a delay that doubles with each failure.
func (r *run) postpone(job *Job, firstDelay time.Duration, failures int) {
	r.setAsideUntil(job, time.Now().Add(min(firstDelay<<min(failures-1, 16), lastRetryDelay)))
}

// setAsideUntil leaves a job for a later attempt, with those that must not overtake it.
func (r *run) setAsideUntil(job *Job, retryAt time.Time) {
	job.setAside, job.RetryAt = true, retryAt
	r.setAsideBehind(job)
}
