package flowinstance

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// unit is one try at committing some jobs together. It implements flow.Unit.
// It touches the database as late as it can: a flow that only inserts holds no
// connection until all its messages have run.
type unit struct {
	plan        *Plan
	stopwatch   *flow.Stopwatch
	connections connections
	places      places
	exactlyOnce bool
	ids         outputIDs

	jobs    []*Job
	current *Job
	transit flow.Transit
	account *memory.Account
	outputs outputMemory
	rows    gatheredRows
	scopes  []scope
	hooks   []func(committed bool)
	// state lasts for one run, whose units are settled together.
	state *state.Work
	// uncertain is set if a failed commit may have gone through.
	uncertain bool

	// beginning stays set if begin fails.
	beginning, begun bool
	claimedAt        time.Time
	// written is set once anything of the current job has reached a database; wroteAny, of any job.
	written, wroteAny bool
	// passed has the statements that have succeeded, while the flow looks for evidence.
	passed map[evidence.Site]bool
	// doom ends the unit whatever the flow does about it. culprit, if known, caused it.
	doom    error
	culprit *Job

	timing Timing
}

// scope is an Attempt in progress. Its savepoints are made only when it first runs a statement.
type scope struct {
	savedOn []*database.Session
}

// errDoomed is what nodes see of an error that is not theirs to handle.
var errDoomed = failure.Mark(failure.Transient, errors.New("the unit of work has failed"))

func (u *unit) fail(err error, culprit *Job) error {
	if u.doom == nil {
		u.doom, u.culprit = u.plan.Resources.Masked(err), culprit
	}
	return errDoomed
}

func (u *unit) Insert(ctx context.Context, row flow.Row) error {
	size := rowSize + memory.OfValues(row.Values, u.account.Limit())
	if err := u.account.Hold(size); err != nil {
		return err
	}
	if len(u.scopes) == 0 && len(row.By.Caps()) == 0 {
		if journal := u.journal(row.DataSource, row.By, ""); journal != nil {
			if err := journal.NoteWrite(); err != nil || journal.Replays() {
				u.account.Release(size)
				return err
			}
		}
		u.rows.add(u.current, row, size)
		u.CountRecords(1)
		if u.hasManyRows() {
			return u.writeRows(ctx)
		}
		return nil
	}
	defer u.account.Release(size)
	// Someone is ready to handle its error, or counts who is writing it, so it must run now.
	return u.Use(ctx, row.By, row.DataSource, "", func(s *database.Session) error {
		err := s.Insert(ctx, row.Insert, row.Values)
		if err == nil {
			u.CountRecords(1)
		}
		return err
	})
}

func (u *unit) Use(ctx context.Context, by *flow.Step, dataSource, statement string, work func(*database.Session) error) error {
	if err := u.writeRows(ctx); err != nil {
		return err
	}
	session, err := u.session(ctx, dataSource)
	if err != nil {
		return err
	}
	u.places.keep(by.Caps())
	for depth := range u.scopes {
		if s := &u.scopes[depth]; !slices.Contains(s.savedOn, session) {
			if err := session.Savepoint(ctx, depth); err != nil {
				return u.fail(err, nil)
			}
			s.savedOn = append(s.savedOn, session)
		}
	}
	session.Memory, session.Journal = u.account, u.journal(dataSource, by, statement)
	err = work(session)
	session.Memory, session.Journal = nil, nil
	site := databaseSite(by, statement)
	if err == nil {
		u.notePassed(site)
		return nil
	}
	if session.Usable() && ctx.Err() == nil { // otherwise no handler could go on with the transaction
		err = u.transit.Attribute(by.Name, err)
	}
	// With no savepoint to return to, PostgreSQL accepts nothing more in this transaction.
	if failure.KindOf(err) != failure.Own || len(u.scopes) == 0 {
		return u.fail(failedAt(site, err), u.current)
	}
	return err
}

// databaseSite stands apart from its node, which a message can pass without the database, as by a cache.
func databaseSite(by *flow.Step, statement string) evidence.Site {
	return evidence.Site{Node: by.Name, Operation: cmp.Or(statement, "database")}
}

func failedAt(site evidence.Site, err error) error {
	return &flow.Error{Node: site.Node, Operation: site.Operation, Err: err}
}

func (u *unit) notePassed(site evidence.Site) {
	if !u.plan.Evidence.Watching() {
		return
	}
	if u.passed == nil {
		u.passed = map[evidence.Site]bool{}
	}
	u.passed[site] = true
}

// session returns the open transaction on a data source.
func (u *unit) session(ctx context.Context, dataSource string) (*database.Session, error) {
	index, err := u.plan.sourceIndex(dataSource)
	if err != nil {
		return nil, u.fail(err, nil)
	}
	if err := u.begin(ctx); err != nil {
		return nil, err
	}
	u.written, u.wroteAny = true, true
	return u.connections.sessions[index], nil
}

func (u *unit) writeRows(ctx context.Context) error {
	if len(u.rows.rows) == 0 {
		return nil
	}
	defer u.account.Release(u.rows.size())
	defer u.rows.reset()
	if culprit, err := u.writeBatches(ctx, u.rows.group(0, len(u.rows.rows), len(u.jobs) > 1)); err != nil {
		return u.fail(err, culprit)
	}
	return nil
}

// writeBatches names the job at fault if the rows that failed were all its own.
func (u *unit) writeBatches(ctx context.Context, batches []batch) (culprit *Job, err error) {
	defer u.stopwatch.Switch(u.stopwatch.Switch(nil))
	for _, b := range batches {
		u.stopwatch.Switch(b.By)
		session, err := u.session(ctx, b.DataSource)
		if err != nil {
			return nil, err
		}
		if err := session.Insert(ctx, b.Insert, b.Values); err != nil {
			return b.owner, failedAt(databaseSite(b.By, ""), err)
		}
		u.notePassed(databaseSite(b.By, ""))
	}
	return nil, nil
}

func (u *unit) Flush(ctx context.Context) error {
	if u.exactlyOnce {
		// Claim first, so that a repeat is found before it has any effect.
		if err := u.begin(ctx); err != nil {
			return err
		}
	}
	if err := u.writeRows(ctx); err != nil {
		return err
	}
	return u.saveState(ctx)
}

func (u *unit) Put(ctx context.Context, output flow.Output, immediate bool) error {
	if immediate {
		output.ID = rand.Text() // a rerun's output may differ from the first, and must not be dropped as its repeat
	} else {
		output.ID = u.nextOutputID(output.Series)
	}
	broker, err := u.plan.brokerFor(output)
	switch {
	case err != nil:
		return err
	case immediate:
		u.CountRecords(1)
		return broker.Send(ctx, []transport.Outgoing{output.Outgoing})
	}
	return u.hold(output)
}

func (u *unit) nextOutputID(series flow.Series) string {
	job := u.current
	if series == (flow.Series{}) {
		return u.ids.of(job.origin(), len(job.Outputs)+1)
	}
	if job.series == nil {
		job.series = map[flow.Series]int{}
	}
	job.series[series]++
	return u.ids.of(job.origin(), job.series[series]) + series.Item
}

func (u *unit) hold(output flow.Output) error {
	size := sizeOfOutput(&output, u.exactlyOnce)
	if err := u.account.Hold(size); err != nil {
		return err
	}
	u.outputs.job += size
	u.current.Outputs = append(u.current.Outputs, output)
	u.CountRecords(1)
	return nil
}

func (u *unit) Transit() *flow.Transit { return &u.transit }

// turnTo makes a job the current one.
func (u *unit) turnTo(job *Job, policy *Policy) {
	u.current, u.transit, u.written = job, job.transit(policy), false
}

func (u *unit) CountRecords(n int64) { u.current.Records += n }

func (u *unit) Attempt(ctx context.Context, work func() error) error {
	outputs, records, hooks, depth := len(u.current.Outputs), u.current.Records, len(u.hooks), len(u.scopes)
	outputBytes := u.outputs.job
	u.scopes = append(u.scopes, scope{})
	err := u.survive(work)
	savedOn := u.scopes[depth].savedOn
	u.scopes = u.scopes[:depth]
	if u.doom != nil {
		return errDoomed
	}

	end := (*database.Session).ReleaseSavepoint
	if err != nil {
		end = (*database.Session).RollbackTo
		u.current.Outputs = slices.Delete(u.current.Outputs, outputs, len(u.current.Outputs))
		u.account.Release(u.outputs.job - outputBytes)
		u.outputs.job = outputBytes
		u.current.undoRecords(records)
		u.endHooks(hooks, false)
	}
	for _, session := range savedOn {
		if endErr := end(session, ctx, depth); endErr != nil {
			if err != nil && failure.KindOf(endErr) == failure.Own {
				endErr = err // it ended the whole transaction, and is the better explanation
			}
			return u.fail(endErr, u.current)
		}
	}
	return err
}

// survive dooms the unit if work panics, since its scope is then never closed.
func (u *unit) survive(work func() error) error {
	returned := false
	defer func() {
		if !returned {
			_ = u.fail(errors.New("panic during a database call"), u.current)
		}
	}()
	err := work()
	returned = true
	return err
}

func (u *unit) OnEnd(hook func(committed bool)) { u.hooks = append(u.hooks, hook) }

func (u *unit) OnAcknowledged(hook func()) { u.OnEnd(u.current.awaitAcknowledgement(hook)) }

// endHooks runs the hooks from an index on.
func (u *unit) endHooks(from int, committed bool) {
	runHooks(u.hooks[from:], committed)
	u.hooks = slices.Delete(u.hooks, from, len(u.hooks))
}
