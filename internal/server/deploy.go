package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workdir"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Deploy replaces or adds applications, all or none, and returns once their
// flows run. The new version is checked in full before the old one is touched.
func (s *Server) Deploy(ctx context.Context, sources []bar.Application) (Report, error) {
	return s.DeployWith(ctx, sources, DeployOptions{})
}

// DeployOptions say what a deployment that succeeds does to all that it does not hold.
type DeployOptions struct{ DeleteOthers, RestartOthers bool }

// DeployWith is Deploy with options.
func (s *Server) DeployWith(ctx context.Context, sources []bar.Application, options DeployOptions) (Report, error) {
	return s.report(ctx, func(report *Report) (err error) {
		var apps []*deployedApp
		if options.DeleteOthers {
			apps, *report, err = s.replaceAll(ctx, sources)
		} else {
			apps, err = s.replace(ctx, sources, false)
		}
		if err != nil {
			return err
		}
		if options.RestartOthers {
			report.addFlows(s.restartBeside(ctx, apps)...)
		}
		for _, app := range apps {
			if report.addFlows(app.flows...); app.kind != bar.App {
				report.add("%s %s is deployed", app.kind, app.name)
			}
		}
		for _, warning := range s.arrivalWarnings(apps) {
			report.warn("%s", warning)
		}
		return nil
	})
}

// replace deploys and starts applications, and returns them with all others that it deployed again.
func (s *Server) replace(ctx context.Context, sources []bar.Application, configured bool) (apps []*deployedApp, err error) {
	candidates, err := s.compile(sources)
	if err != nil {
		return nil, err
	}
	if err := s.install(ctx, candidates, configured); err != nil {
		return nil, err
	}
	for _, c := range candidates {
		apps = append(apps, c.deployedApp)
	}
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		// One that could not be restored may have lacked only a library or a policy.
		if s.apps[name].failure != nil && len(application.SharedAmong(sources)) > 0 {
			s.adopt(s.restore(name))
			if err := s.conform(ctx, name); err != nil {
				return nil, err
			}
			apps = append(apps, s.apps[name])
		}
	}
	s.reconcile(ctx, apps...)
	return apps, nil
}

// replaceAll leaves the server with the sources alone, and tells what it removed. They are checked as if all else had gone.
func (s *Server) replaceAll(ctx context.Context, sources []bar.Application) (apps []*deployedApp, removed Report, err error) {
	compiler := s.compiler
	compiler.Shared = application.SharedAmong(sources)
	candidates, err := s.compileBeside(map[string]*deployedApp{}, compiler, sources, nil)
	if err != nil {
		return nil, nil, err
	}
	if err := s.install(ctx, candidates, false); err != nil {
		return nil, nil, err
	}
	others := maps.Clone(s.apps)
	for _, c := range candidates {
		apps = append(apps, c.deployedApp)
		delete(others, c.name)
	}
	if removed, err = s.remove(ctx, slices.Sorted(maps.Keys(others))); err != nil {
		return nil, nil, err
	}
	s.reconcile(ctx, apps...)
	return apps, removed, nil
}

// restartBeside restarts, and returns, the started flows of all applications but some.
func (s *Server) restartBeside(ctx context.Context, these []*deployedApp) (flows []*deployedFlow) {
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		for _, f := range s.apps[name].flows {
			if f.started && !slices.Contains(these, s.apps[name]) {
				flows = append(flows, f)
			}
		}
	}
	ctx = context.WithoutCancel(ctx)
	s.stopFlows(ctx, flows)
	s.startFlows(ctx, flows)
	return flows
}

// install tries the candidates against the real brokers and databases, saves
// them, and puts them in the place of their old versions. It starts nothing.
func (s *Server) install(ctx context.Context, candidates []candidate, configured bool) error {
	// What the configuration deploys must not keep a server from starting, perhaps as the first of its cluster.
	if !configured {
		if err := s.checkArrival(ctx, candidates); err != nil {
			return err
		}
	}
	terms := s.agreement(ctx, configured)
	for _, c := range candidates {
		if err := s.arrangeAll(ctx, c.deployedApp, terms); err != nil {
			return err
		}
	}
	var incoming, outgoing []*deployedFlow
	for _, c := range candidates {
		c.abandoned = s.abandoned(c.name, wholesOf(c.flows))
		if configured { // otherwise checkArrival has refused that
			c.strandedRetries = s.strandedRetries(ctx, c.name, wholesOf(c.flows))
		}
		incoming = append(incoming, c.flows...)
		if old := s.apps[c.name]; old != nil {
			outgoing = append(outgoing, old.flows...)
		}
	}
	undo := s.vacatePools(ctx, incoming)
	err := s.prepare(ctx, incoming)
	if err == nil {
		err = s.store(candidates, configured)
	}
	ctx = context.WithoutCancel(ctx) // from here on a caller that leaves changes nothing
	if err != nil {
		s.stopFlows(ctx, incoming)
		undo()
		return err
	}
	s.stopFlows(ctx, outgoing)
	for _, c := range candidates {
		s.adopt(c.deployedApp)
		s.log.Info().Str("application", c.name).Int("flows", len(wholesOf(c.flows))).Msg("deployed")
	}
	return nil
}

// prepare fails on what a broker or database refuses. One that is down is no
// reason to refuse a deployment: the flow starts paused.
func (s *Server) prepare(ctx context.Context, flows []*deployedFlow) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	prepare := func(f *deployedFlow) error {
		if err := f.run.Prepare(limited); err != nil && failure.KindOf(err) == failure.Environment {
			return fmt.Errorf("flow %s: %w", f.Name, err)
		}
		return nil
	}
	var group errgroup.Group
	group.SetLimit(8)
	// A queue may keep nothing until it has a reader, which another of these flows may be about to give it.
	lacksReader := make([]bool, len(flows))
	for i, f := range flows {
		if f.Elsewhere {
			continue
		}
		f.run = s.host.NewFlow(f.plan, f.Workload.Settings)
		group.Go(func() error {
			err := prepare(f)
			lacksReader[i] = errors.Is(err, transport.ErrNoReader)
			if lacksReader[i] {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, f := range flows {
		if !lacksReader[i] {
			continue
		}
		if err := prepare(f); err != nil {
			return err
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) { // then nothing was really tried
		return ctx.Err()
	}
	return nil
}

func (s *Server) store(candidates []candidate, configured bool) error {
	for _, c := range candidates {
		if err := s.keeper.Store(c.archive); err != nil {
			return err
		}
	}
	return s.save(func(applications map[string]workdir.Deployment) {
		for _, c := range candidates {
			record := arrived(applications[c.name], c.deployedApp)
			record.Archive, record.Shared = c.archive.Digest, c.kind != bar.App
			record.Generation++
			if configured && !c.isDependent {
				record.Configured = c.archive.Digest
			}
			applications[c.name] = record
		}
	})
}

func (s *Server) adopt(app *deployedApp) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apps[app.name] = app
}

// arrivalWarnings logs and returns what users should know about applications that were just deployed or restored.
func (s *Server) arrivalWarnings(apps []*deployedApp) []string {
	var warnings []string
	var flows []*deployedFlow
	for _, app := range apps {
		flows = append(flows, app.flows...)
		warnings = slices.Concat(warnings, app.remarks(), s.stranded(context.Background(), app.abandoned))
		warnings = append(warnings, app.strandedRetries...)
	}
	warnings = slices.Concat(warnings, s.maskedPoolSizes(), s.warnings(flows...), application.MisspeltEntries(s.cfg, slices.Sorted(maps.Keys(s.apps))))
	for _, warning := range warnings {
		s.log.Warn().Msg(warning)
	}
	return warnings
}

// remarks are the warnings about an application that do not depend on any other.
func (app *deployedApp) remarks() (warnings []string) {
	for _, f := range app.refused {
		warnings = append(warnings, notRunnable(f).Error())
	}
	for _, note := range app.notes {
		warnings = append(warnings, note.String())
	}
	for _, f := range app.flows {
		for _, note := range f.arrivalNotes {
			warnings = append(warnings, f.Name+": "+note)
		}
	}
	return warnings
}
