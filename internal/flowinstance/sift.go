package flowinstance

import (
	"context"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// siftRows is about how many rows share a savepoint, and so how many a refusal wastes.
	siftRows = 128
	// siftUnits is for how many units an instance goes on sifting after the last refusal.
	siftUnits = 8
)

// refusal is a job whose rows the database would not take.
type refusal struct {
	job *Job
	err error
}

// canSift reports whether the jobs have left nothing but gathered rows, so that any can be taken out of the unit.
func (u *unit) canSift() bool {
	return len(u.jobs) > 1 && len(u.plan.sources) == 1 && len(u.rows.rows) > 0 && !u.wroteAny && len(u.hooks) == 0
}

// sift writes the gathered rows under savepoints, and leaves out the jobs whose rows are
// refused. That finds them in one transaction, where halving the unit takes twenty.
func (u *unit) sift(ctx context.Context) (refused []refusal) {
	defer u.rows.reset()
	if u.begin(ctx) != nil {
		return nil
	}
	for from := 0; from < len(u.rows.rows) && u.doom == nil; {
		to := u.rows.endOfJob(min(from+siftRows, len(u.rows.rows)) - 1)
		refused = u.siftRange(ctx, from, to, refused)
		from = to
	}
	return refused
}

// siftRange takes the rows of whole jobs.
func (u *unit) siftRange(ctx context.Context, from, to int, refused []refusal) []refusal {
	session, rows := u.connections.sessions[0], u.rows.rows
	alone := rows[from].owner == rows[to-1].owner
	if err := session.Savepoint(ctx, 0); err != nil {
		_ = u.fail(err, nil)
		return nil
	}
	culprit, err := u.writeBatches(ctx, u.rows.group(from, to, !alone))
	switch {
	case err == nil:
		if err := session.ReleaseSavepoint(ctx, 0); err != nil {
			_ = u.fail(err, nil)
		}
		return refused
	case failure.KindOf(err) != failure.Own || u.doom != nil || session.RollbackTo(ctx, 0) != nil:
		_ = u.fail(err, culprit)
		return nil
	case alone:
		return append(refused, refusal{rows[from].owner, err})
	}
	middle := u.rows.endOfJob((from + to - 1) / 2)
	if middle == to {
		middle = u.rows.endOfJob(from)
	}
	if refused = u.siftRange(ctx, from, middle, refused); u.doom != nil {
		return nil
	}
	return u.siftRange(ctx, middle, to, refused)
}

// commit commits the unit. After recent refusals it sifts first, and backs the
// refused jobs out in the same transaction as the neighbours that they may have failed on.
func (r *run) commit(ctx context.Context) {
	u := &r.unit
	var refused []refusal
	if r.siftable = u.canSift() && !r.trail.entangled(); r.siftable && r.sifting > 0 {
		r.sifting--
		refused = u.sift(ctx)
	}
	for _, f := range refused {
		r.sifting = siftUnits
		if !f.job.leavesOnFailure(&r.policy) {
			_ = u.fail(f.err, f.job) // it is claimed, so it cannot stay pending
			return
		}
	}
	for _, f := range refused {
		r.blame(f.job, f.err)
		f.job.Outputs = append(f.job.Outputs[:0], f.job.leavingCopy(r.plan.Graph.Name, &u.ids))
	}
	if u.doom != nil || u.commit(ctx) != nil {
		for _, f := range refused {
			f.job.attempts, f.job.verdict, f.job.deferral = f.job.attempts-1, nil, nil
		}
	}
}
