package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/placement"
)

// A flow that is cut is deployed as several, one for each element, which stand together in their application's list.

// wholesOf lists the flows that some are, or are elements of.
func wholesOf(flows []*deployedFlow) (wholes []*application.Flow) {
	for _, f := range flows {
		wholes = append(wholes, f.whole)
	}
	return slices.Compact(wholes)
}

// elementsOf gives them in the order of the flow's plan.
func (app *deployedApp) elementsOf(whole *application.Flow) []*deployedFlow {
	return slices.DeleteFunc(slices.Clone(app.flows), func(f *deployedFlow) bool { return f.whole != whole })
}

// newElements binds each part of a flow to the server's resources.
func (s *Server) newElements(whole *application.Flow) (elements []*deployedFlow, problems document.Problems) {
	for _, part := range whole.Parts() {
		// One that can never run here has a plan only to be looked at.
		plan := &flowinstance.Plan{Graph: part.Graph, Probe: part.Graph.NewProbe(), Log: s.log.With().Str("flow", part.Name).Logger()}
		if !part.Elsewhere {
			var found document.Problems
			if plan, found = s.newPlan(part); plan == nil {
				return nil, found
			}
		}
		plan.Probe.Measure, plan.Probe.Tracer = s.cfg.Metrics.Enabled, s.tracing.tracer
		plan.OnDoubt = func() { s.recoveries.restart(whole.Name) }
		elements = append(elements, &deployedFlow{Flow: part, whole: whole, plan: plan})
	}
	return elements, nil
}

// replaceElements puts a flow with other settings in force. If it is fused as before, its elements go on running.
func (s *Server) replaceElements(ctx context.Context, app *deployedApp, old *application.Flow, next []*deployedFlow) {
	present := app.elementsOf(old)
	if !old.Placement.Equal(next[0].Placement) {
		s.stopFlows(ctx, present)
		next[0].finished = present[0].finished
		s.mu.Lock()
		at := slices.Index(app.flows, present[0])
		app.flows = slices.Concat(app.flows[:at], next, app.flows[at+len(present):])
		s.mu.Unlock()
		return
	}
	s.mu.Lock()
	for i, f := range present {
		f.Flow, f.whole = next[i].Flow, next[i].whole
	}
	s.mu.Unlock()
	s.stopFlows(ctx, slices.DeleteFunc(present, func(f *deployedFlow) bool { return !f.started || f.run.Apply(f.Workload.Settings) }))
}

// cutsToKeep lists the cuts that the next version of a flow must go on reading:
// all that it has had, but for those that have gone already and have since been emptied.
func (s *Server) cutsToKeep(app, name string) []placement.Cut {
	cuts := slices.Clone(s.state.Applications[app].Cuts[shortName(name)])
	if len(cuts) == 0 || s.apps[app] == nil {
		return cuts
	}
	return slices.DeleteFunc(cuts, func(cut placement.Cut) bool {
		queues := cut.Queues(name)
		isEarlier := slices.ContainsFunc(s.apps[app].flows, func(f *deployedFlow) bool { return f.Element.Earlier && slices.Contains(f.Element.Queues, queues[0]) })
		return isEarlier && !slices.ContainsFunc(queues, func(queue string) bool {
			return !s.isEmpty(queue) || s.awaitsRetry(queue) || !s.isEmpty(placement.BackoutQueue(queue))
		})
	})
}

// isEmpty is false in case of doubt.
func (s *Server) isEmpty(queue string) bool {
	depth, known := s.depth(context.Background(), queue)
	return known && depth == 0
}

func (s *Server) depth(ctx context.Context, name string) (depth uint64, known bool) {
	ctx, cancel := context.WithTimeout(ctx, inspectTime)
	defer cancel()
	queue, err := s.Queue(config.DefaultBroker, name)
	if err != nil || queue.broker.Health() != nil {
		return 0, false
	}
	state, err := queue.Inspect(ctx)
	_, missing := errors.AsType[*NotFoundError](err)
	return state.Depth, missing || err == nil && !state.Uncounted
}

// abandoned lists the queues of an application's cuts that none of its next flows would read.
func (s *Server) abandoned(app string, next []*application.Flow) (queues []string) {
	saved := s.state.Applications[app].Cuts
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		i := slices.IndexFunc(next, func(f *application.Flow) bool { return f.Name == app+"/"+name })
		for _, cut := range saved[name] {
			if i < 0 || !slices.Contains(next[i].Placement.Cuts(), cut) {
				queues = append(queues, cut.Queues(app+"/"+name)...)
			}
		}
	}
	return queues
}

// stranded describes those of some abandoned queues that are known to hold messages.
func (s *Server) stranded(ctx context.Context, queues []string) (lines []string) {
	for _, queue := range queues {
		if depth, _ := s.depth(ctx, queue); depth > 0 {
			lines = append(lines, fmt.Sprintf("the new version has no element to read %s, whose depth is %d", queue, depth))
		}
	}
	return lines
}

func appName(flow string) string {
	name, _, _ := strings.Cut(flow, "/")
	return name
}

func shortName(flow string) string {
	_, name, _ := strings.Cut(flow, "/")
	return name
}
