package server

import (
	"context"
	"fmt"
	"sync"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/workdir"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// startFlows starts those that are not started, and waits until each runs or is paused.
func (s *Server) startFlows(ctx context.Context, flows []*deployedFlow) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var group sync.WaitGroup
	for _, f := range flows {
		if f.started {
			continue
		}
		run := f.run
		if run == nil || run.Status().State == workload.Stopped {
			run = s.host.NewFlow(f.plan, f.Workload.Settings)
		}
		if st := f.standing; st.sole {
			run.Fence(func() bool { return s.holdsTurn(st) && s.cluster.isInformed() })
		} else if s.cluster != nil && canRepeatAcrossCuts(f.whole) {
			run.Fence(s.cluster.isInformed)
		}
		s.mu.Lock()
		f.run, f.started = run, true
		s.mu.Unlock()
		group.Go(func() {
			run.Start(ctx)
			if status := run.Status(); status.State == workload.Running {
				f.plan.Log.Info().Int("instances", status.Instances).Str("delivery", string(f.Workload.Delivery)).Msg("flow started")
			}
		})
	}
	group.Wait()
}

// stopFlows drains the flows side by side, for the grace period or until ctx ends.
func (s *Server) stopFlows(ctx context.Context, flows []*deployedFlow) {
	grace, cancel := context.WithTimeout(ctx, s.cfg.ShutdownGrace)
	defer cancel()
	var group sync.WaitGroup
	for _, f := range flows {
		if f.run == nil {
			continue
		}
		group.Go(func() {
			f.run.Stop(grace)
			if f.started {
				f.plan.Log.Info().Int64("processed", f.run.Status().Processed).Msg("flow stopped")
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			f.started = false
		})
	}
	group.Wait()
}

// reconcile starts and stops the flows of some applications to match the saved state and, in a cluster, their places.
func (s *Server) reconcile(ctx context.Context, apps ...*deployedApp) {
	var toStart, toStop, toAbort []*deployedFlow
	standings := s.standings(apps)
	for _, app := range apps {
		for _, f := range app.flows {
			wanted := s.isWanted(app, f) && !f.finished && (s.cluster == nil || standings[f].runs)
			if wanted {
				toStart = append(toStart, f)
			}
			if f.started && f.standing.sole && !s.holdsTurn(f.standing) {
				toAbort = append(toAbort, f)
			} else if !wanted || f.started && f.standing.sole != standings[f].sole { // a run keeps the fence that it started with
				toStop = append(toStop, f)
			}
		}
	}
	noGrace, cancel := context.WithCancel(ctx)
	cancel()
	s.stopFlows(noGrace, toAbort)
	s.stopFlows(context.WithoutCancel(ctx), toStop)
	s.mu.Lock()
	for f, st := range standings {
		f.standing = st
	}
	s.mu.Unlock()
	s.startFlows(ctx, toStart)
}

// Start starts a flow, or all flows of an application, and remembers that over restarts.
func (s *Server) Start(ctx context.Context, target string) (Report, error) {
	return s.setRunning(ctx, target, true)
}

// Stop drains and stops a flow, or all flows of an application, and remembers that over restarts.
func (s *Server) Stop(ctx context.Context, target string) (Report, error) {
	return s.setRunning(ctx, target, false)
}

// stopFinished stops a flow whose inputs are at their end. It is not remembered, so a restart looks again.
func (s *Server) stopFinished(name string) {
	_ = s.changeHere(func() error { // it fails only if the flow is gone, or the server is stopping it anyway
		_, f, err := s.find(name)
		if err == nil && f.run != nil && f.run.Done() {
			f.finished = true
			s.stopFlows(context.Background(), []*deployedFlow{f})
		}
		return err
	})
}

func (s *Server) setRunning(ctx context.Context, target string, running bool) (Report, error) {
	return s.report(ctx, func(report *Report) error {
		app, f, err := s.find(target)
		if err != nil {
			return err
		}
		if app.kind != bar.App {
			return fmt.Errorf("%s is a %s, which has no flows to start or stop", app.name, app.kind)
		}
		if app.failure != nil && running {
			return app.failure
		}
		err = s.save(func(applications map[string]workdir.Deployment) {
			applications[app.name] = withRunState(applications[app.name], app, f, running)
		})
		if err != nil {
			return err
		}
		for _, other := range app.flows {
			other.finished = other.finished && f != nil && other.whole != f.whole
		}
		s.reconcile(ctx, app)
		if f != nil {
			report.addFlows(app.elementsOf(f.whole)...)
		} else {
			report.addFlows(app.flows...)
		}
		for _, refused := range app.refused {
			if f == nil && running {
				report.warn("%v", notRunnable(refused))
			}
		}
		return nil
	})
}
