package server

import (
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/internal/workdir"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// isWanted reports whether a flow is started, going by the saved state.
func (s *Server) isWanted(app *deployedApp, f *deployedFlow) bool {
	record := s.state.Applications[app.name]
	return !record.Stopped && !slices.Contains(record.StoppedFlows, f.shortName()) && record.Halts[f.shortName()] == ""
}

// arrived is an application's record as a deployment or a restart leaves it: the
// start modes applied, and nothing kept about flows or live changes that are gone.
func arrived(record workdir.Deployment, app *deployedApp) workdir.Deployment {
	wasStopped := record.StoppedFlows
	record.StoppedFlows, record.Live, record.Cuts, record.Fusions, record.Partial = nil, nil, nil, nil, len(app.refused) > 0
	record.InForce, record.Halts = nil, nil
	for _, whole := range wholesOf(app.flows) {
		f := app.elementsOf(whole)[0]
		record = record.WithPlan(f.shortName(), whole.Placement, whole.Terms)
		mode := f.Workload.StartMode
		if mode == workload.Manual || mode == workload.Maintained && slices.Contains(wasStopped, f.shortName()) {
			record.StoppedFlows = append(record.StoppedFlows, f.shortName())
		}
		if len(whole.Live) > 0 {
			record = record.WithLive(f.shortName(), whole.Live)
		}
	}
	return record
}

// save changes the saved state, in memory only if it reached the disk.
func (s *Server) save(alter func(applications map[string]workdir.Deployment)) error {
	next := s.state
	next.Applications = maps.Clone(s.state.Applications)
	alter(next.Applications)
	return s.saveState(next)
}

func (s *Server) saveState(next workdir.State) error {
	next = s.noteInterrupted(next)
	if err := s.keeper.Save(next); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = next
	return nil
}

func withRunState(record workdir.Deployment, app *deployedApp, target *deployedFlow, running bool) workdir.Deployment {
	if target == nil {
		record.Stopped, record.StoppedFlows = !running, nil
		return record
	}
	var stopped []string
	for _, f := range wholesOf(app.flows) {
		if f == target.whole && !running || f != target.whole && (record.Stopped || slices.Contains(record.StoppedFlows, shortName(f.Name))) {
			stopped = append(stopped, shortName(f.Name))
		}
	}
	record.Stopped, record.StoppedFlows = record.Stopped && !running, stopped
	return record
}
