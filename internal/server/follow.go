package server

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// follow keeps this member's flows in step with the cluster's state, its members and its own lease.
func (s *Server) follow() {
	m := s.cluster
	for failing := false; ; {
		err := s.changeHere(func() error {
			catchUp := s.catchUp
			if _, err := m.ID(); err == nil && !m.isInformed() {
				catchUp = s.inform
			}
			err := catchUp(m.ctx)
			s.reconcile(m.ctx, slices.Collect(maps.Values(s.apps))...)
			return err
		})
		var retry <-chan time.Time
		if err != nil && m.ctx.Err() == nil {
			if retry = time.After(time.Second); !failing {
				s.log.Error().Err(err).Msg("cannot follow a change of the cluster; still trying")
			}
		}
		failing = err != nil
		select {
		case <-m.Changed():
		case <-m.wake:
		case <-retry:
		case <-m.ctx.Done():
			return
		}
	}
}

// catchUp takes over what other members have saved. If it fails, nothing has changed.
func (s *Server) catchUp(ctx context.Context) error {
	m := s.cluster
	latest := m.State()
	if len(latest.Data) == 0 || latest.Revision <= m.saved.Revision {
		return nil
	}
	next, err := workdir.ParseState("the state of cluster "+s.cfg.Cluster.Name, latest.Data)
	if err != nil {
		return err
	}
	outdated, arriving := s.differences(next)
	for _, name := range arriving {
		if _, err := m.Application(next.Applications[name].Archive); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx)
	s.forget(ctx, outdated)
	s.mu.Lock()
	s.state, m.saved = next, latest
	s.mu.Unlock()
	s.settlePools()
	s.followPools()
	if !m.following { // the start restores them in an order of its own
		return nil
	}
	for _, name := range arriving {
		s.adopt(s.restore(name))
		s.log.Info().Str("application", name).Msg("deployed by another member")
	}
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		s.followLive(ctx, s.apps[name])
	}
	var arrived []*deployedApp
	for _, name := range arriving {
		arrived = append(arrived, s.apps[name])
	}
	if len(arrived) > 0 {
		s.arrivalWarnings(arrived)
	}
	s.reconcile(ctx, slices.Collect(maps.Values(s.apps))...)
	return nil
}

// differences lists the applications here that must go, and those of next that must come, in the order for that.
func (s *Server) differences(next workdir.State) (outdated, arriving []string) {
	isNew := func(name string) bool {
		was, now := s.state.Applications[name], next.Applications[name]
		return !s.cluster.following || was.Archive != now.Archive || was.Generation != now.Generation
	}
	names := slices.Sorted(maps.Keys(next.Applications))
	// One that could not run may have lacked only a library, a policy, or another plan.
	sharedChanged := slices.ContainsFunc(names, func(name string) bool { return next.Applications[name].Shared && isNew(name) })
	for name, app := range s.apps {
		if isNew(name) || app.failure != nil && (sharedChanged || !reflect.DeepEqual(s.state.Applications[name], next.Applications[name])) {
			outdated = append(outdated, name)
		}
	}
	arriving = slices.DeleteFunc(names, func(name string) bool { return s.apps[name] != nil && !slices.Contains(outdated, name) })
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(arriving, func(a, b string) int {
		first, second := next.Applications[a], next.Applications[b]
		return cmp.Or(rank[second.Shared]-rank[first.Shared], rank[first.Partial]-rank[second.Partial])
	})
	return outdated, arriving
}

func (s *Server) followPools() {
	for _, entry := range s.sized(s.state.Pools).DataSources {
		if source := s.resources.DataSources[entry.Key]; source != nil {
			_ = source.Pool().Resize(entry.Value.MinIdle, entry.Value.MaxSize) // sizes that fit
		}
	}
}

// followLive gives an application's flows the cluster's live changes, plans and terms. It starts nothing.
func (s *Server) followLive(ctx context.Context, app *deployedApp) {
	for _, whole := range wholesOf(app.flows) {
		conditions := s.savedConditions(whole)
		if _, err := s.withOwnTerms(whole, conditions); err != nil {
			s.standDown(ctx, app.name, err)
			return
		}
		samePlan := *conditions.Fusion == whole.Placement.Fusion && reflect.DeepEqual(conditions.Terms, whole.Terms) &&
			slices.Equal(conditions.Earlier, whole.Placement.Cuts()) &&
			(conditions.Layout == nil || conditions.Layout.Equal(whole.Placement.Layout()))
		if samePlan && maps.Equal(conditions.Live, whole.Live) {
			continue
		}
		var next []*deployedFlow
		changed, problems := s.compiler.Under(whole, conditions)
		if len(problems) == 0 {
			next, problems = s.newElements(changed)
		}
		switch {
		case len(problems) == 0:
			s.applyLive(ctx, app, whole, next)
		case samePlan:
			s.log.Error().Err(problems.Err()).Str("flow", whole.Name).Interface("live", conditions.Live).
				Msg("a live change does not fit this member, and has no effect here")
		default: // the others would place elements here that it does not have
			s.standDown(ctx, app.name, problems.Err())
			return
		}
	}
}

// savedConditions are those that all members run a flow under.
func (s *Server) savedConditions(f *application.Flow) application.Conditions {
	record, short := s.state.Applications[appName(f.Name)], shortName(f.Name)
	conditions := application.Conditions{
		Live: record.Live[short], Earlier: record.Cuts[short],
		Fusion: new(record.Fusions[short]), Terms: record.InForce[short].Terms,
	}
	if layout, known := s.layoutInForce(f); known {
		conditions.Layout = &layout
	}
	return conditions
}
