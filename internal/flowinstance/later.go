package flowinstance

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Under RetryDelays a job that fails leaves its unit as a backout does: its only output is a copy of the message,
// and its claim in the ledger commits. The copy goes to a waiting queue, and comes back as a new job with a claim
// of its own. One that must not overtake a waiting message leaves in the same way, without being run.

// deferral is why a job is to leave for a waiting queue.
type deferral struct {
	// delay is zero for a job that only follows another.
	delay time.Duration
}

// ResumeJob wraps a message that has waited. id is what the copy is claimed and acknowledged under.
func ResumeJob(input *flow.Input, id transport.Identity, c waiting.Copy) *Job {
	job := NewJob(input, transport.Delivery{ID: id, Data: c.Data, Headers: c.Headers, Sent: c.Origin.Sent})
	job.firstID, job.attempts, job.effects = new(c.Origin.ID), c.Attempts, c.Effects
	if c.Attempts > 0 {
		job.lastFailure = &flow.Error{Node: c.Node, Err: errors.New(c.Error)}
	}
	if c.Blamed {
		job.blamedBefore = &evidence.Site{Node: c.BlamedAt}
	}
	return job
}

// origin is the identity that the input gave the message. Nodes see that one, and outputs take their ids from it.
func (j *Job) origin() transport.Identity {
	if j.firstID != nil {
		return *j.firstID
	}
	return j.claim()
}

// isToBlame reports whether a doubtful failure is known to be the job's own. Evidence from before a wait still
// counts, or a message that comes back alone, as it does under an order, could never be judged. It does not count
// for a new error that tells of an outage.
func (j *Job) isToBlame(site evidence.Site, err error) bool {
	if j.blamedAt != nil && *j.blamedAt == site {
		return true
	}
	if j.blamedBefore == nil || j.blamedBefore.Node != site.Node {
		return false
	}
	kind := failure.KindOf(err)
	tellsOfOutage := kind.Pauses() || kind == failure.Overload
	return !tellsOfOutage || j.reasonOf(err) == j.reasonOf(j.lastFailure)
}

// reasonOf is an error as a waiting copy records it.
func (j *Job) reasonOf(err error) string {
	if err == nil {
		return ""
	}
	_, reason := j.placeOf(err)
	return transport.HeaderText(reason.Error())
}

// CanWait reports whether the job's message could be kept on a waiting queue.
func (j *Job) CanWait() bool {
	return j.Retries != nil && len(j.writtenTo) == 0 && j.Retries.Check(j.Data, j.Headers, j.effects) == nil
}

// Follow sends the job to wait behind another of its key, without running it. It must be one that CanWait.
// ended is called once its message is acknowledged, or by Undefer.
func (j *Job) Follow(ended func()) {
	j.deferral = &deferral{}
	j.AfterAcknowledgement(ended)
}

// Undefer keeps a pending job from leaving to wait, since one before it has done so first. An attempt that it
// has made out of turn does not count.
func (j *Job) Undefer() {
	switch {
	case j.follows():
		j.Acknowledged() // it has not committed, so it has no other hook
	case j.awaitsRetry():
		j.attempts--
	}
	j.deferral = nil
}

func (j *Job) follows() bool { return j.deferral != nil && j.deferral.delay == 0 }

func (j *Job) awaitsRetry() bool { return j.deferral != nil && j.deferral.delay > 0 }

// BlocksKey reports whether the job has finished by leaving for a waiting queue, other than as Follow asked.
// In an ordered flow the later jobs of its key must then wait too. A repeat leaves as the ledger says.
func (j *Job) BlocksKey() bool {
	if j.Outcome == Pending || len(j.Outputs) != 1 || !j.Outputs[0].IsWaitingCopy() {
		return false
	}
	return !j.follows() || !waiting.IsFollower(&j.Outputs[0].Outgoing)
}

// runs reports whether the job is to pass the flow's nodes.
func (j *Job) runs() bool { return j.verdict == nil && j.deferral == nil }

// hasDelays reports whether the job's attempts are spaced by RetryDelays.
func (j *Job) hasDelays(policy *Policy) bool {
	return len(policy.RetryDelays) > 0 && j.Input.RetriesLater()
}

// leavesOnFailure reports whether one more failure would finish the job within its unit, which may then keep its
// claim. In an ordered flow a job can leave to wait only before the jobs behind it are claimed.
func (j *Job) leavesOnFailure(policy *Policy) bool {
	if j.onLastAttempt(policy) {
		return true
	}
	return j.hasDelays(policy) && !policy.Ordered && j.attempts+1 != j.threshold(policy) && j.CanWait()
}

// retryLater has a job wait for the delay that follows so many failures.
func (r *run) retryLater(job *Job, failures int) {
	delay := r.policy.RetryDelays[min(failures, len(r.policy.RetryDelays))-1]
	switch {
	case job.Retries == nil: // a test of flows does not wait
		r.setAsideUntil(job, time.Now())
	case job.CanWait():
		job.deferral = &deferral{delay: delay}
		r.setAsideBehind(job)
	default: // it stays on its input, unacknowledged
		r.setAsideUntil(job, time.Now().Add(delay))
	}
}

// setAsideBehind keeps the jobs that must not overtake one out of the rest of the run.
func (r *run) setAsideBehind(job *Job) {
	if !r.policy.Ordered {
		return
	}
	for _, later := range r.jobs[slices.Index(r.jobs, job)+1:] {
		later.setAside = later.setAside || later.Key == job.Key
	}
}

// leavingCopy is the one output of a job that does not run.
func (j *Job) leavingCopy(flowName string, ids *outputIDs) flow.Output {
	if j.verdict != nil {
		return j.backoutCopy(flowName, ids)
	}
	c := waiting.Copy{
		Data: j.Data, Headers: j.Headers, Attempts: j.attempts, Effects: j.effects,
		Origin: transport.Origin{ID: j.origin(), Sent: j.Sent, Queue: j.Input.Source.Queue},
	}
	if j.lastFailure != nil {
		node, reason := j.placeOf(j.lastFailure)
		c.Node, c.Error = node, reason.Error()
	}
	if site := cmp.Or(j.blamedAt, j.blamedBefore); site != nil {
		c.Blamed, c.BlamedAt = true, site.Node
	}
	out := j.Retries.Outgoing(c, j.deferral.delay, ids.of(j.ID, waitingOrdinal))
	return flow.Output{Broker: j.Retries.Broker, Outgoing: out}
}
