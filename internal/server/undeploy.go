package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// Undeploy drains the flows of some applications and forgets them, all or none. Their queues and messages stay.
// A library or a policy project can go only with all that use it.
func (s *Server) Undeploy(ctx context.Context, names ...string) (Report, error) {
	return s.report(ctx, func(report *Report) (err error) {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		for _, name := range names {
			if err := s.checkRemovable(name, names); err != nil {
				return err
			}
		}
		*report, err = s.remove(ctx, names)
		return err
	})
}

// UndeployAll leaves the server empty.
func (s *Server) UndeployAll(ctx context.Context) (Report, error) {
	return s.report(ctx, func(report *Report) (err error) {
		*report, err = s.remove(ctx, slices.Sorted(maps.Keys(s.apps)))
		return err
	})
}

func (s *Server) checkRemovable(name string, leaving []string) error {
	app, f, err := s.find(name)
	if err != nil {
		return err
	}
	if f != nil {
		return fmt.Errorf("only a whole application can be undeployed: undeploy %s, or stop %s", app.name, f.Name)
	}
	err = s.checkUnused(app)
	if inUse, ok := errors.AsType[*InUseError](err); ok {
		if inUse.Users = slices.DeleteFunc(inUse.Users, func(user string) bool { return slices.Contains(leaving, user) }); len(inUse.Users) == 0 {
			return nil
		}
	}
	return err
}

func (s *Server) remove(ctx context.Context, names []string) (report Report, _ error) {
	before, cuts := s.state.Applications, map[string][]string{}
	for _, name := range names {
		cuts[name] = s.abandoned(name, nil)
	}
	err := s.save(func(applications map[string]workdir.Deployment) {
		for _, name := range names {
			delete(applications, name)
		}
	})
	if err != nil {
		return nil, err
	}
	retries := map[string][]transport.QueueState{}
	for _, name := range names {
		retries[name] = s.abandonedRetries(ctx, name, nil)
	}
	s.forget(context.WithoutCancel(ctx), names)
	for _, name := range names {
		s.recoveries.forgetApplication(name)
		s.log.Info().Str("application", name).Msg("undeployed")
		if report.add("%s is undeployed", name); before[name].Configured != "" {
			report.warn("while %s has %s under Deploy, or it lies in %s/, it comes back at the next start", config.FileName, name, bar.RunFolder)
		}
		for _, queue := range cuts[name] {
			if depth, _ := s.depth(ctx, queue); depth > 0 {
				report.warn("%s, whose depth is %d, has no reader until %s is deployed with that cut again", queue, depth, name)
			}
		}
		for _, queue := range retries[name] {
			report.warn("%s, whose depth is %d, keeps its messages until %s is deployed again; "+
				"replay puts them back on their own queue", queue.Name, queue.Depth, name)
		}
	}
	return report, nil
}

// forget drains applications, and takes them off this server.
func (s *Server) forget(ctx context.Context, names []string) {
	var flows []*deployedFlow
	for _, name := range names {
		flows = append(flows, s.apps[name].flows...)
	}
	s.stopFlows(ctx, flows)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		delete(s.apps, name)
	}
}
