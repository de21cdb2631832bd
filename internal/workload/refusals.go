package workload

import (
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// refusals has the committed jobs of an unordered flow from the moment that a broker refuses an output. It sends
// their outputs one at a time, to find those that are refused while others are taken. Such an output goes to the
// flow's queue of undelivered messages, since its unit cannot be undone. Only the settler's sender uses it.
type refusals struct {
	settler *settler
	// jobs is in commit order.
	jobs  []*unsentJob
	dueAt time.Time
	// memory counts the jobs in place of their units' accounts, which could keep the message to compare with from
	// starting.
	memory *memory.Buffer
	// release is set while no unit may start.
	release func()
}

type unsentJob struct {
	*flowinstance.Job
	weight int64
	size   int
	// next is the index of the first output that is not stored.
	next    int
	suspect *evidence.Suspect
	retryAt time.Time
}

func (r *refusals) empty() bool { return len(r.jobs) == 0 }

func (r *refusals) add(units settlement) {
	for _, job := range units.jobs {
		weight := min(weightOf(job), units.weight)
		units.weight -= weight
		unsent := &unsentJob{Job: job, weight: weight, size: job.Size() + job.SizeOfOutputs()}
		r.jobs = append(r.jobs, unsent)
		r.memory.Add(unsent.size)
	}
	units.closeAccounts()
}

// wake fires when it is time to try again.
func (r *refusals) wake() <-chan time.Time {
	if r.empty() {
		return nil
	}
	return time.After(time.Until(r.dueAt))
}

// tryAgain goes through the jobs once, and reports false if the flow has stopped. The oldest always goes first,
// so that a full queue gives the room that comes free to that one, and not to a newer one that would count against it.
func (r *refusals) tryAgain() bool {
	var left []*unsentJob
	done := settlement{count: 1}
	var pass refusalPass
	for _, job := range r.jobs {
		if pass.tries(job) && r.sendOutputs(job, &pass) {
			done.jobs, done.weight = append(done.jobs, job.Job), done.weight+job.weight
			r.memory.Remove(job.size)
		} else {
			left = append(left, job)
		}
	}
	r.jobs = left
	if len(done.jobs) > 0 {
		r.settler.sent <- done
	}
	if pass.stopped {
		r.giveUp()
		return false
	}

	delay := lastBackoff / 8
	if pass.outage != nil && !r.empty() {
		delay = r.settler.sending.failed(&flowinstance.SuspectError{Err: pass.outage})
	} else {
		r.settler.sending.succeeded()
	}
	r.dueAt = time.Now().Add(delay)
	// The flow goes on only to supply a new message to compare with.
	r.holdFlow(!r.empty() && (left[len(left)-1].suspect == nil || len(left) >= lookAhead))
	return true
}

// refusalPass is what has happened so far in one call of tryAgain.
type refusalPass struct {
	// refused is set once any output has been, and newRefused if the last new one that was tried has.
	refused, newRefused bool
	// outage is the last refusal, if that seems to be no fault of its message.
	outage  error
	stopped bool
}

func (p *refusalPass) tries(job *unsentJob) bool {
	switch {
	case p.stopped:
		return false
	case job.suspect == nil:
		return !p.newRefused
	}
	return !p.refused || job.suspect.Ready() || p.outage == nil && !job.retryAt.After(time.Now())
}

// sendOutputs reports whether all of a job's outputs are stored.
func (r *refusals) sendOutputs(job *unsentJob, pass *refusalPass) bool {
	for ; job.next < len(job.Outputs); job.next++ {
		out := job.Outputs[job.next]
		if !out.IsReply() && !r.sendOutput(job, out, pass) {
			return false
		}
	}
	return true
}

func (r *refusals) sendOutput(job *unsentJob, out flow.Output, pass *refusalPass) bool {
	log, began := &r.settler.flow.plan.Evidence, time.Now()
	site := evidence.Site{Operation: "queue " + out.Queue + " on " + out.Broker}
	_, blamed := job.suspect.Blamed(began)
	err := r.settler.sendUntilAnswered(out.Broker, []transport.Outgoing{out.Outgoing})
	switch {
	case err == nil:
		if job.suspect != nil {
			job.suspect.Clear(time.Now())
		}
		log.Passed(func(other evidence.Site) bool { return other == site }, began, time.Now())
		job.suspect, pass.outage = nil, nil
		return true
	case !isRefusal(err):
		pass.stopped = true
		return false
	case blamed && r.divert(out, err) == nil:
		job.suspect.Close()
		job.suspect = nil
		return true
	}

	pass.refused, pass.newRefused = true, pass.newRefused || job.suspect == nil
	var found evidence.Finding
	job.suspect, found = log.Failed(job.suspect, evidence.Failure{
		Site: site, Err: fmt.Errorf("its output: %w", err), Message: job.Name(), Began: began, Ended: time.Now(),
	})
	job.retryAt = found.RetryAt
	if job.suspect.Unexplained() {
		pass.outage = err
	}
	return false
}

// divert stores an output on the flow's queue of undelivered messages, from which replay sends it to its own.
func (r *refusals) divert(out flow.Output, cause error) error {
	if out.Notes != nil {
		return cause // a backout copy belongs on its backout queue alone
	}
	flowName := r.settler.flow.plan.Graph.Name
	out.Notes = undeliveredNotes(flowName, out.Queue, cause)
	out.Queue = flow.UndeliveredQueue(flowName)
	return r.settler.sendUntilAnswered(out.Broker, []transport.Outgoing{out.Outgoing})
}

func undeliveredNotes(flowName, queue string, cause error) message.Headers {
	return message.Headers{
		transport.BackoutFlow:  {flowName},
		transport.BackoutQueue: {queue},
		transport.BackoutError: {transport.HeaderText(cause.Error())},
	}
}

func (r *refusals) holdFlow(hold bool) {
	switch {
	case hold && r.release == nil:
		r.release = r.settler.flow.scheduler.hold()
	case !hold && r.release != nil:
		r.release()
		r.release = nil
	}
}

// giveUp leaves the jobs unacknowledged, for the ledger to finish when they come again.
func (r *refusals) giveUp() {
	for _, job := range r.jobs {
		job.suspect.Close()
		r.settler.capacity.Release(job.weight)
	}
	r.jobs = nil
	r.memory.Clear()
	r.holdFlow(false)
}
