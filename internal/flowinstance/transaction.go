package flowinstance

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// begin opens the unit's transactions and claims its messages, once. It takes
// every data source of the flow, in name order, so two units never hold what the
// other waits for.
func (u *unit) begin(ctx context.Context) error {
	if u.doom != nil {
		return errDoomed
	}
	if u.begun {
		return nil
	}
	defer u.countOverhead(time.Now(), u.connections.waited)
	defer u.stopwatch.Switch(u.stopwatch.Switch(nil))
	u.beginning = true
	for i, source := range u.plan.sources {
		session, err := u.connections.get(ctx, i)
		if err == nil && u.exactlyOnce && source.writes {
			err = source.ledger.Ensure(ctx, session)
		}
		if err == nil {
			err = u.connections.begin(ctx, i, u.exactlyOnce)
		}
		if err != nil {
			return u.fail(err, nil)
		}
	}
	u.begun = true
	if u.exactlyOnce {
		u.claimedAt = time.Now()
		for _, s := range u.plan.writers {
			if err := s.ledger.Claim(ctx, u.connections.sessions[s.index], s.toClaim(u.jobs), u.claimedAt); err != nil {
				return u.fail(err, nil)
			}
		}
	}
	for _, job := range u.jobs {
		job.inDoubt = job.inDoubt && job.setAside
	}
	u.beginning = false
	return nil
}

// Yield rolls back a transaction that holds only claims. They have shown that the messages are no repeats,
// and the unit's next statement, or its commit, makes them again.
func (u *unit) Yield(ctx context.Context) {
	if u.begun && !u.wroteAny && u.state.Empty() && len(u.places.held) == 0 {
		u.connections.release(ctx)
		u.begun = false
	}
}

func (u *unit) countOverhead(start time.Time, waitedBefore time.Duration) {
	u.timing.Overhead += time.Since(start) - (u.connections.waited - waitedBefore)
}

// commit makes the unit's work permanent, or dooms it.
func (u *unit) commit(ctx context.Context) error {
	if !u.exactlyOnce && !u.begun && len(u.rows.rows) == 1 && u.state.Empty() {
		return u.commitLoneRow(ctx)
	}
	if err := u.Flush(ctx); err != nil || !u.begun {
		return err
	}
	if u.exactlyOnce {
		for _, s := range u.plan.writers {
			if err := u.storeOutputs(ctx, s); err != nil {
				return u.fail(err, nil)
			}
		}
	}
	defer u.countOverhead(time.Now(), u.connections.waited)
	for _, job := range u.jobs {
		job.mayHaveCommitted = job.mayHaveCommitted || !job.setAside
	}
	// Sources that are only read go first, so that nothing can fail after the writes are in.
	for i, session := range u.connections.sessions {
		if u.plan.sources[i].writes {
			continue
		}
		if err := session.Commit(ctx); err != nil {
			return u.fail(err, nil)
		}
	}
	if err := u.commitWriters(ctx); err != nil {
		return u.fail(err, nil)
	}
	return nil
}

// commitLoneRow saves BEGIN and COMMIT, since one statement is atomic by itself.
func (u *unit) commitLoneRow(ctx context.Context) error {
	defer u.countOverhead(time.Now(), u.connections.waited)
	row := u.rows.rows[0]
	index, err := u.plan.sourceIndex(row.DataSource)
	if err != nil {
		return u.fail(err, nil)
	}
	session, err := u.connections.get(ctx, index)
	if u.beginning = err != nil; u.beginning {
		return u.fail(err, nil)
	}
	u.wroteAny = true
	defer u.stopwatch.Switch(u.stopwatch.Switch(row.By))
	if err := session.Insert(ctx, row.Insert, u.rows.values); err != nil {
		u.doubt(err)
		return u.fail(failedAt(databaseSite(row.By, ""), err), row.owner)
	}
	u.notePassed(databaseSite(row.By, ""))
	return nil
}

// doubt follows a commit that failed. Unless the database refused it, it may have gone through.
func (u *unit) doubt(err error) {
	if failure.KindOf(err) == failure.Own {
		return
	}
	u.uncertain = true
	u.plan.ReportDoubt()
	for _, job := range u.jobs {
		job.inDoubt = u.exactlyOnce // with no ledger, another try could only repeat it
	}
}

// end rolls back whatever is still open, and readies the unit for other jobs.
func (u *unit) end(ctx context.Context, committed bool) {
	u.connections.release(ctx)
	u.places.release(func(place) bool { return true })
	u.endState(ctx, committed)
	u.endHooks(0, committed)
	if !committed {
		for _, job := range u.jobs {
			job.forgetWork()
		}
	}
	u.rows.reset()
	u.endMemory(committed)
	clear(u.passed)
	u.jobs, u.current, u.transit, u.scopes = nil, nil, flow.Transit{}, u.scopes[:0]
	u.beginning, u.begun, u.wroteAny, u.doom, u.culprit = false, false, false, nil, nil
}
