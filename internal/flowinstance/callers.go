package flowinstance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// A job whose caller waits for an answer has no queue to wait on. A failure that may pass is therefore that
// caller's answer at once. It leaves no claim in the ledger, so the same request can be sent again.

// callers is nil unless someone waits for the job's answer. A job that one data source may
// have and another not has to be finished whatever its caller does, and so counts as having none.
func (j *Job) callers() transport.Callers {
	if j.halfCommitted {
		return nil
	}
	callers, _ := j.Receiver.(transport.Callers)
	return callers
}

// dropAbandoned ends the jobs that no one waits for any more. One that may have had an effect goes on,
// or a row would be left without its outputs, or a call without its row.
func dropAbandoned(jobs []*Job) {
	for _, job := range jobs {
		if job.inDoubt || len(job.effects) > 0 {
			continue
		}
		if callers := job.callers(); callers != nil && job.Outcome == Pending && callers.Drop(job.ID) {
			job.Outcome = Dropped
		}
	}
}

// callerShouldHear reports whether an error is worth no further attempt while a caller waits. Conflicts are worth
// many. Work that was declined is worth one. So is a lost connection, and that finds out whether a commit went through.
func (j *Job) callerShouldHear(err error) bool {
	if j.callers() == nil {
		return false
	}
	switch kind := failure.KindOf(err); {
	case kind == failure.Transient, kind == failure.Deadlock:
		return false
	case kind == failure.Doubtful, flow.Declined(err), j.inDoubt:
		return j.Suspect != nil
	}
	return true
}

// turnAway finishes a job that was rolled back, with an answer that tells its caller to try again.
func (r *run) turnAway(ctx context.Context, job *Job, err error) {
	if r.answeredBefore(ctx, job) {
		return
	}
	r.countError(err)
	job.Condemn(err)
	answer := job.backoutCopy(r.plan.Graph.Name, &r.unit.ids)
	wait, _ := failure.RetryAfter(err)
	answer.Notes[transport.RetryAfter] = []string{strconv.Itoa(max(1, int(math.Ceil(wait.Seconds()))))}
	job.Outcome, job.Outputs = BackedOut, []flow.Output{answer}
}

// answeredBefore finishes a job that failed before its claim could show it to be a repeat.
// If the ledger cannot be read, the caller learns that at its next try.
func (r *run) answeredBefore(ctx context.Context, job *Job) bool {
	if !r.policy.ExactlyOnce {
		return false
	}
	_, err := r.finishRepeats(ctx, []*Job{job})
	return err == nil && job.Outcome != Pending
}

// notePassingFailure records how much the job had done when the flow was first given a failure that may pass.
func (j *Job) notePassingFailure() { j.passingFailure.CompareAndSwap(0, j.Records+1) }

// undoRecords takes back what the job has done since it had so many records.
func (j *Job) undoRecords(records int64) {
	j.Records = records
	if j.passingFailure.Load() > records+1 {
		j.passingFailure.Store(records + 1)
	}
}

// answerOnly rolls back a job, of which only the answer is to leave.
type answerOnly struct{ answer flow.Output }

func (answerOnly) Error() string { return "the request is to be sent again" }

// allowResending looks at a job that has run to its end. If the flow has handled a passing failure by telling the
// caller to try again, the second request must not be taken for a repeat of the first.
func (u *unit) allowResending(job *Job) {
	marker := job.passingFailure.Load()
	if marker == 0 || !u.exactlyOnce {
		return
	}
	i := slices.IndexFunc(job.Outputs, func(out flow.Output) bool { return out.IsReply() })
	if i < 0 || !job.callers().WillResend(job.ID, job.Outputs[i].Outgoing) {
		return
	}
	if recordsBefore := marker - 1; recordsBefore > 0 {
		// The second request would do that work again, so none of it can stay.
		_ = u.fail(answerOnly{job.Outputs[i]}, job)
		return
	}
	job.unclaimed = true
	for i := range job.Outputs {
		job.Outputs[i].ID = rand.Text() // or a broker would drop the second request's outputs as repeats
	}
}

// answerCaller finishes the job that a unit was rolled back for, if the error is one that its caller gets.
func (r *run) answerCaller(ctx context.Context, job *Job, err error) (answered bool) {
	if only, ok := errors.AsType[answerOnly](err); ok {
		if !r.answeredBefore(ctx, job) {
			job.Outcome, job.Outputs = Applied, []flow.Output{only.answer}
		}
		return true
	}
	if job != nil && flow.MayPass(err) {
		r.turnAway(ctx, job, err)
		return true
	}
	return false
}

// maxLoggedError bounds the characters of an error that the log has under a caller's reference.
const maxLoggedError = 16 << 10

// failureAnswer makes a backout copy into what a caller's receiver gets. The ledger may keep that, so it has
// nothing of the request. No header has to hold the error, so the log can have all of it.
func failureAnswer(backout flow.Output, reason error) flow.Output {
	backout.Data, backout.Headers = nil, nil
	backout.Notes[transport.BackoutError] = []string{fmt.Sprintf("%.*s", maxLoggedError, reason.Error())}
	backout.Notes[transport.Summary] = []string{transport.HeaderText(failure.Summary(reason))}
	return backout
}
