package flowinstance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance/internal/ledger"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// staleReruns is how often in a row a unit is run again at once for having decided on stale state. It is then split.
const staleReruns = 4

// stateHome is where a flow keeps the tables of its nodes.
type stateHome struct {
	mu   sync.Mutex
	open bool
	// source is the data source that decides the flow's commits, or nil if the tables are in logs.
	source *source
}

func (p *Plan) stateSource(exactlyOnce bool) *source {
	if !exactlyOnce || len(p.writers) == 0 {
		return nil
	}
	return p.lastWriter()
}

// DeclareState makes sure that there is a place for the state of the flow's nodes, and reads none of it.
func (p *Plan) DeclareState(ctx context.Context, exactlyOnce bool) error {
	if len(p.Graph.States) == 0 || p.stateSource(exactlyOnce) != nil {
		return nil
	}
	_, err := p.Resources.Logs.DeclareLogs(ctx)
	return err
}

// OpenState reads the state of the flow's nodes ahead of the first unit, which would otherwise do it.
func (p *Plan) OpenState(ctx context.Context, exactlyOnce bool) error {
	if len(p.Graph.States) == 0 {
		return nil
	}
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	if p.state.open {
		return nil
	}
	var dataSource string
	p.state.source = p.stateSource(exactlyOnce)
	if p.state.source != nil {
		dataSource = p.state.source.Name()
	}
	homes := state.Homes{Logs: p.Resources.Logs, Database: p.useStateRows}
	for _, table := range p.Graph.States {
		err := table.Open(ctx, homes, dataSource)
		if err != nil {
			return noMessagesFault(err)
		}
	}
	p.state.open = true
	return nil
}

// CloseState frees the memory of that state, once the flow has stopped.
func (p *Plan) CloseState() {
	p.state.mu.Lock()
	defer p.state.mu.Unlock()
	p.state.open = false
	for _, table := range p.Graph.States {
		table.Close()
	}
}

// useStateRows serves any data source of the server, since the flow may have written another before.
func (p *Plan) useStateRows(ctx context.Context, dataSource string, use func(state.Rows) error) error {
	source := p.Resources.DataSources[dataSource]
	if source == nil {
		return state.ErrNoHome
	}
	session, err := source.Acquire(ctx)
	if err != nil {
		return err
	}
	defer session.Release()
	l := ledger.New(source.Product())
	err = l.Ensure(ctx, session)
	if err == nil {
		err = session.Begin(ctx, true)
	}
	if err == nil {
		err = use(l.StateRows(session))
	}
	if err != nil {
		return err
	}
	return session.Commit(ctx)
}

// noMessagesFault makes sure that no message is blamed for trouble with a table.
func noMessagesFault(err error) error {
	if err != nil && failure.KindOf(err) == failure.Own {
		return failure.Mark(failure.Environment, err)
	}
	return err
}

func (u *unit) UseState(use *state.Use) {
	u.current.uses = append(u.current.uses, use)
	u.state.Add(use)
}

// UseState leaves the use with the job, for the last stage to find.
func (h *hand) UseState(use *state.Use) { h.current.uses = append(h.current.uses, use) }

// adoptUses takes over what the early stages have done to tables.
func (u *unit) adoptUses() {
	for _, job := range u.jobs {
		for _, use := range job.uses {
			u.state.Add(use)
		}
	}
}

// saveState checks and stores what the unit's nodes have done to their tables.
func (u *unit) saveState(ctx context.Context) error {
	if u.state.Empty() {
		return nil
	}
	var rows state.Rows
	if s := u.plan.state.source; s != nil {
		err := u.begin(ctx)
		if err != nil {
			return err
		}
		rows = s.ledger.StateRows(u.connections.sessions[s.index])
	}
	err := u.state.Save(ctx, rows)
	if err != nil {
		return u.fail(noMessagesFault(err), nil)
	}
	return nil
}

// endState comes before the unit's hooks, which let other units at its keys.
func (u *unit) endState(ctx context.Context, committed bool) {
	switch {
	case committed:
		u.state.Commit()
	case !u.uncertain:
		u.state.Withdraw(ctx)
	}
	u.state.Reset()
	u.uncertain = false
}

// checkState returns the error to act on for a unit that has failed. A message is not blamed for a failure
// on a path that only stale state sent it down, such as a copy that a unique key has refused.
func (u *unit) checkState(ctx context.Context, err error) error {
	blamable := len(u.jobs) == 1 && (failure.KindOf(err) == failure.Own || evidence.Doubtful(err))
	// A repeat may be this server's own commit, whose answer was lost. The check brings what that wrote.
	repeat := errors.Is(err, ledger.ErrClaimed)
	if u.state.Empty() || ctx.Err() != nil || !blamable && !repeat {
		return err
	}
	checkErr := u.checkUses(ctx)
	if checkErr == nil || repeat {
		return err
	}
	u.culprit = nil
	return noMessagesFault(checkErr)
}

func (u *unit) checkUses(ctx context.Context) error {
	s := u.plan.state.source
	if s == nil {
		return u.state.Check(ctx, nil)
	}
	u.connections.release(ctx)
	session, err := u.connections.get(ctx, s.index)
	if err != nil {
		return err
	}
	return u.state.Check(ctx, s.ledger.StateRows(session))
}

// recoverState deals with a part that was rolled back for what a node's state has shown.
// It returns nil to have the part run again, and otherwise the error to go on with.
func (r *run) recoverState(culprit *Job, err error) error {
	switch {
	case errors.Is(err, flow.ErrRepeated) && culprit != nil:
		culprit.Outcome = Repeated
		return nil
	case !errors.Is(err, state.ErrStale):
		return err
	case r.stale < staleReruns:
		r.stale++
		return nil
	}
	return fmt.Errorf("%w: %w", flow.ErrLater, err)
}

// refreshState learns whether what some of the jobs have waited for has happened on another server.
func (in *Instance) refreshState(ctx context.Context, jobs []*Job) {
	for _, table := range in.plan.Graph.States {
		if slices.ContainsFunc(jobs, func(job *Job) bool { return job.waits > 0 }) {
			_ = table.Refresh(ctx) // failing that, they wait on
		}
	}
}

// pruneState deletes the rows of keys that are forgotten. What it misses goes the next time.
func (in *Instance) pruneState(ctx context.Context) {
	for _, table := range in.plan.Graph.States {
		horizon, due := table.PruneDue()
		if !due {
			continue
		}
		s := in.plan.state.source
		session, err := in.unit.connections.get(ctx, s.index)
		if err == nil {
			err = s.ledger.StateRows(session).Prune(ctx, table.Name, horizon)
		}
		in.unit.connections.release(ctx)
		if err != nil {
			in.plan.Log.Debug().Err(err).Msg("cannot prune the state of a node; trying on")
		}
	}
}

// UsedState reports whether a node has read or written its state for the job.
func (j *Job) UsedState() bool { return len(j.uses) > 0 }

// ConfirmState is for jobs whose outputs are stored, and must succeed before they are acknowledged.
func ConfirmState(ctx context.Context, jobs []*Job) error {
	var uses []*state.Use
	for _, job := range jobs {
		uses = append(uses, job.uses...)
	}
	return noMessagesFault(state.Confirm(ctx, uses))
}
