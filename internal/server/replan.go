package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// A flow that has not recovered is looked at after firstLook, and then less and less often.
const firstLook, lastLook = 50 * time.Millisecond, 2 * time.Second

// watchRecoveries follows flows until they have recovered, and then makes the changes that have waited for that.
func (s *Server) watchRecoveries(ctx context.Context) {
	for pause := firstLook; ; pause = min(2*pause, lastLook) {
		var again <-chan time.Time
		if s.advanceRecoveries(ctx) {
			again = time.After(pause)
		}
		select {
		case <-again:
		case <-s.recoveries.wake:
			pause = firstLook
			sleep(ctx, 10*time.Millisecond) // incidents come in bursts
		case <-ctx.Done():
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// advanceRecoveries reports whether any flow needs another look.
func (s *Server) advanceRecoveries(ctx context.Context) (unfinished bool) {
	doubted, due := s.recoveriesToFollow()
	for name, backlogs := range doubted {
		unfinished = s.doubt(ctx, name, backlogs) != "" || unfinished
	}
	failed := false
	for _, name := range slices.Sorted(maps.Keys(due)) {
		unfinished = true
		if due[name] && !s.seemsRecovered(ctx, name) {
			continue
		}
		_, err := s.changeLatest(ctx, func() error { return s.replan(ctx, name) })
		if err != nil && ctx.Err() == nil {
			s.withRecovery(name, func(r *recovery) { r.postponement = err.Error() })
			failed = true
		}
	}
	if failed { // the attempt has itself woken the watcher
		sleep(ctx, lastLook)
	}
	return unfinished
}

// recoveriesToFollow lists the flows that have not recovered, and those whose plan is due to change. For the
// latter it tells whether that is only a matter of their cuts.
func (s *Server) recoveriesToFollow() (doubted map[string][]backlog, due map[string]bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	doubted, due = map[string][]backlog{}, map[string]bool{}
	for _, f := range flowsOf(s.apps) {
		if !f.FromACE && s.knownDoubt(f.Name) != "" { // ACE's flows are never cut
			doubted[f.Name] = s.backlogs(f)
		}
		if urgent := s.lacksTerms(f) || s.isLeftHalted(f.Name); urgent || s.inForce(f.Name).Postponed {
			due[f.Name] = !urgent
		}
	}
	return doubted, due
}

// seemsRecovered spares the server a change that would only be postponed again.
func (s *Server) seemsRecovered(ctx context.Context, name string) bool {
	if s.knownDoubt(name) != "" {
		return false
	}
	obstacle, _ := s.doubtElsewhere(ctx, name, 0)
	if obstacle != "" {
		s.withRecovery(name, func(r *recovery) { r.postponement = obstacle })
	}
	return obstacle == ""
}

// replan gives a deployed flow the cuts and the terms that it is due, and ends a halt that was left.
func (s *Server) replan(ctx context.Context, name string) error {
	app, f, err := s.find(name)
	if err != nil {
		return nil //nolint:nilerr // it has gone meanwhile
	}
	postponed := s.inForce(name).Postponed && s.haltedBy(name) == ""
	if !postponed && !s.lacksTerms(f.whole) && !s.isLeftHalted(name) {
		return nil
	}
	conditions := application.Conditions{Live: f.whole.Live, Earlier: s.cutsToKeep(app.name, name)}
	if s.cluster != nil {
		conditions.Fusion = &f.Placement.Fusion
	}
	conditions.Terms, err = s.tightenedTerms(ctx, f.whole)
	if err == nil {
		err = s.changeConditions(ctx, f, conditions)
	}
	if err == nil || errors.Is(err, cluster.ErrConflict) || errors.Is(err, cluster.ErrUnavailable) || ctx.Err() != nil {
		return err
	}
	if s.isLeftHalted(name) {
		err = errors.Join(err, s.save(func(applications map[string]workdir.Deployment) {
			applications[app.name] = applications[app.name].WithHalt(shortName(name), "")
		}))
		s.reconcile(ctx, app)
	} else if s.lacksTerms(f.whole) {
		s.standDown(ctx, app.name, err)
		return nil
	}
	return err
}
