package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// Resume runs the setup scripts, deploys the Deploy section and the run folder, and starts what was
// running before. A mistake in the configuration is an error. A stored
// application that no longer fits is not, so that it can still be replaced.
func (s *Server) Resume(ctx context.Context) error {
	return s.resume(ctx, func() error {
		sources, problems := application.LoadConfigured(s.cfg)
		dropped, unreadable := application.LoadRun(s.cfg, sources)
		for _, problem := range unreadable {
			s.log.Error().Stringer("error", problem).Msg("not deployed from the run folder")
		}
		s.restoreShared()
		if err := s.deployDropped(ctx, application.SharedAmong(dropped)); err != nil {
			return err
		}
		configured, err := s.compile(slices.DeleteFunc(sources, s.isDisplacedShared))
		if len(problems) > 0 {
			if more, ok := err.(document.Problems); ok { //nolint:errorlint // compile returns them unwrapped
				problems = append(problems, more...)
			}
			return problems.Err()
		}
		if err != nil {
			return err
		}

		// One wait for all three steps, so that a silent database delays the start only once.
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := s.awaitDataSources(waiting); err != nil {
			return err
		}
		if err := s.deployConfigured(waiting, configured); err != nil {
			return err
		}
		if err := s.deployDropped(waiting, slices.DeleteFunc(dropped, func(source bar.Application) bool { return source.Kind != bar.App })); err != nil {
			return err
		}
		return s.startStored(waiting)
	})
}

// restoreShared comes before any application is compiled.
func (s *Server) restoreShared() {
	for _, name := range slices.Sorted(maps.Keys(s.state.Applications)) {
		if s.state.Applications[name].Shared {
			s.adopt(s.restore(name))
		}
	}
}

// isDisplacedShared reports whether a library or a policy project has not changed since another
// version was deployed over it. That version stays, so it is the one to compile applications with.
func (s *Server) isDisplacedShared(source bar.Application) bool {
	record := s.state.Applications[source.Name]
	if source.Kind == bar.App || record.Configured == record.Archive {
		return false
	}
	archive, err := workdir.Pack(source)
	return err == nil && archive.Digest == record.Configured
}

// deployDropped deploys from the run folder, where what cannot run is no reason not to start.
func (s *Server) deployDropped(ctx context.Context, sources []bar.Application) (conflict error) {
	refused, conflict := s.deployEach(ctx, sources)
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		s.log.Error().Err(refused[name]).Str("application", name).Msg("not deployed from the run folder")
	}
	return conflict
}

// deployEach is deployConfigured for one at a time, so that a mistake in one holds back no other.
func (s *Server) deployEach(ctx context.Context, sources []bar.Application) (refused map[string]error, conflict error) {
	refused = map[string]error{}
	for _, source := range slices.SortedStableFunc(slices.Values(sources), func(a, b bar.Application) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), s.byClaim(a.Name, b.Name)) // applications last
	}) {
		candidates, err := s.compile([]bar.Application{source})
		if err == nil {
			err = s.deployConfigured(ctx, candidates)
		}
		if errors.Is(err, cluster.ErrConflict) || errors.Is(err, cluster.ErrUnavailable) {
			return nil, err
		}
		if err != nil {
			refused[source.Name] = err
		}
	}
	return refused, nil
}

// byClaim puts an application with refused flows after the others, so that a flow which lost a clash loses it again.
func (s *Server) byClaim(a, b string) int {
	rank := map[bool]int{true: 1}
	return rank[s.state.Applications[a].Partial] - rank[s.state.Applications[b].Partial]
}

// startStored restores the applications that are not yet in place, and starts what should run.
func (s *Server) startStored(ctx context.Context) error {
	var apps []*deployedApp
	names := slices.Sorted(maps.Keys(s.state.Applications))
	slices.SortStableFunc(names, s.byClaim)
	for _, name := range names {
		if s.apps[name] == nil {
			s.adopt(s.restore(name))
		}
		if err := s.conform(ctx, name); err != nil {
			return err
		}
		apps = append(apps, s.apps[name])
	}
	s.arrivalWarnings(apps)
	s.reconcile(ctx, apps...)
	return nil
}

// deployConfigured deploys what is new or has changed in the Deploy section. An
// unchanged entry does not displace a version that was deployed over it since.
func (s *Server) deployConfigured(ctx context.Context, configured []candidate) error {
	var changed []candidate
	for _, c := range configured {
		switch record := s.state.Applications[c.name]; {
		case record.Configured != c.archive.Digest:
			changed = append(changed, c)
		case record.Archive == c.archive.Digest:
			s.adopt(c.deployedApp)
		default:
			s.log.Info().Str("application", c.name).Msg("keeping the version that was deployed over the one under Deploy")
		}
	}
	if len(changed) == 0 {
		return nil
	}
	err := s.install(ctx, changed, true)
	if refused, waits := errors.AsType[*cutsError](err); waits {
		app := appName(refused.flow)
		s.log.Error().Err(err).Str("application", app).Msg("keeping the stored version until the next start")
		return s.deployConfigured(ctx, slices.DeleteFunc(changed, func(c candidate) bool { return c.name == app }))
	}
	return err
}

// conform gives an application that has been restored the cuts and the terms that it must run with, and saves those
// that are new. One that cannot have them fails.
func (s *Server) conform(ctx context.Context, name string) error {
	app := s.apps[name]
	if s.cluster == nil {
		err := s.arrangeAll(ctx, app, s.agreement(ctx, true))
		if err == nil && app.failure == nil {
			return s.applyStartModes(app)
		}
		if err != nil {
			s.standDown(ctx, name, err)
		}
		return nil
	}
	s.followLive(ctx, app)
	for _, f := range wholesOf(s.apps[name].flows) {
		if !s.lacksTerms(f) {
			continue
		}
		if err := s.replan(ctx, f.Name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) restore(name string) *deployedApp {
	source, err := s.stored(name)
	if err == nil {
		var candidates []candidate
		if candidates, err = s.compile([]bar.Application{source}); err == nil {
			return candidates[0].deployedApp
		}
	}
	return s.failed(name, err)
}

func (s *Server) failed(name string, err error) *deployedApp {
	s.log.Error().Err(err).Str("application", name).Msg("cannot run; mend server.conf.yaml, deploy it again, or undeploy it")
	return &deployedApp{name: name, failure: err}
}

// applyStartModes is for a server that stands alone, since a member's start is no restart of its cluster.
// It writes to the disk only if something changes.
func (s *Server) applyStartModes(app *deployedApp) error {
	record := arrived(s.state.Applications[app.name], app)
	if reflect.DeepEqual(record, s.state.Applications[app.name]) {
		return nil
	}
	return s.save(func(applications map[string]workdir.Deployment) { applications[app.name] = record })
}
