package flowinstance

import (
	"context"
	"errors"

	"github.com/integrationserver/integrationserver/internal/memory"
)

// reachLastStage gets the unit's trail, and dooms the unit if that is doomed.
func (r *run) reachLastStage(ctx context.Context) {
	if r.trail, r.arrived = r.arrived, nil; r.trail == nil {
		policy := r.policy
		if r.cut {
			policy.CutOff = 0
		}
		r.trail = r.passStages(ctx, r.unit.jobs, policy)
	}
	if r.trail != nil {
		r.triedAt = r.trail.began
		r.unit.adoptUses()
	}
	if r.trail != nil && errors.Is(r.trail.doom, memory.ErrNoRoom) {
		r.unstage()
	}
	if t := r.trail; t != nil && t.doom != nil {
		if errors.Is(t.doom, errCut) {
			r.cutBefore(t.culprit)
		}
		r.cancelled = r.cancelled || t.cancelled
		_ = r.unit.fail(t.doom, t.culprit)
	}
}

// end ends the unit. If it is undone, so are those behind it, and first: they may rest on what it did.
func (r *run) end(ctx context.Context, committed bool) {
	if r.unit.end(ctx, committed); !committed {
		r.line.discard()
	}
	r.trail.end(committed)
	r.trail = nil
}

// walk does what is left to do for a job.
func (r *run) walk(ctx context.Context, job *Job) (err error) {
	u := &r.unit
	defer func() { u.endJob(err != nil) }()
	if r.trail == nil {
		return r.last.Walk(ctx, u, job.arrival())
	}
	for _, m := range r.trail.take(job) {
		if m.output != nil {
			m.output.ID = u.nextOutputID(m.output.Series)
			m.err = u.hold(*m.output)
		} else if m.err == nil {
			m.err = r.last.Walk(ctx, u, m.visit)
		}
		if m.err != nil {
			return m.err
		}
	}
	return nil
}
