package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/workdir"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// Changes gives settings new values. A nil value drops the live change of that
// setting, and a nil value for the key "*" drops them all.
type Changes map[string]*string

// apply returns the live values after the changes. known lists the settings that there are.
func (c Changes) apply(live map[string]string, known []workload.Value) (map[string]string, error) {
	next := map[string]string{}
	if value, all := c["*"]; !all || value != nil {
		maps.Copy(next, live)
	}
	names := make([]string, len(known))
	for i, value := range known {
		names[i] = value.Key
	}
	var problems document.Problems
	for key, value := range c {
		switch {
		case key == "*" && value == nil:
		case !slices.Contains(names, key):
			hint := document.Suggest(key, names)
			if hint == "" {
				hint = "; there are " + strings.Join(names, ", ")
			}
			problems.Add(document.Position{}, "%q is not a setting that can change here%s", key, hint)
		case value == nil:
			delete(next, key)
		default:
			next[key] = *value
		}
	}
	return next, problems.Err()
}

// WorkloadView is the settings of a flow or a pool, each with its origin.
type WorkloadView struct {
	Name     string           `json:"name"`
	Settings []workload.Value `json:"settings"`
	Warnings []string         `json:"warnings"`
}

// findFlow resolves APP/FLOW. The caller holds a lock.
func (s *Server) findFlow(target string) (*deployedApp, *deployedFlow, error) {
	app, f, err := s.find(target)
	if err == nil && f == nil {
		err = fmt.Errorf("%s is an application; name a flow, as %s/FLOW", target, target)
	}
	return app, f, err
}

// Workload shows a flow's settings.
func (s *Server) Workload(target string) (WorkloadView, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, f, err := s.findFlow(target)
	if err != nil {
		return WorkloadView{}, err
	}
	return WorkloadView{Name: f.whole.Name, Settings: f.whole.Workload.Values, Warnings: s.warnings(f)}, nil
}

// Latency returns the times from sending to commit of a flow's messages.
func (s *Server) Latency(target string) ([]workload.LatencyBucket, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, f, err := s.findFlow(target)
	if err != nil || f.run == nil {
		return []workload.LatencyBucket{}, err
	}
	return f.run.Latency(), nil
}

// ChangeWorkload changes a flow's settings while it runs, all or none, and remembers that over restarts and deployments.
func (s *Server) ChangeWorkload(ctx context.Context, target string, changes Changes) (WorkloadView, error) {
	return s.changeWorkload(ctx, target, func(*deployedFlow) (Changes, error) { return changes, nil })
}

// changeWorkload decides on the changes while no other can be made.
func (s *Server) changeWorkload(ctx context.Context, target string, decide func(*deployedFlow) (Changes, error)) (WorkloadView, error) {
	elsewhere, err := s.change(ctx, func() error {
		app, f, err := s.findFlow(target)
		if err != nil {
			return err
		}
		changes, err := decide(f)
		if err != nil {
			return err
		}
		live, err := changes.apply(f.whole.Live, f.whole.Workload.Values)
		if err != nil {
			return err
		}
		conditions := application.Conditions{Live: live, Terms: f.whole.Terms}
		conditions.Earlier = s.cutsToKeep(app.name, f.whole.Name)
		if live["wlmPolicy"] != f.whole.Live["wlmPolicy"] {
			proposed := *f.whole
			proposed.Live = live
			conditions.Terms, err = s.agreement(ctx, false)(&proposed)
			if err != nil {
				return err
			}
		}
		return s.changeConditions(ctx, f, conditions)
	})
	if err != nil {
		return WorkloadView{}, err
	}
	view, err := s.Workload(target)
	view.Warnings = append(view.Warnings, elsewhere...)
	return view, err
}

// changeConditions checks a deployed flow under other conditions, saves them, and puts them in force.
func (s *Server) changeConditions(ctx context.Context, f *deployedFlow, c application.Conditions) error {
	app := s.apps[appName(f.Name)]
	changed, problems := s.compiler.Under(f.whole, c)
	if len(problems) == 0 {
		problems = application.CheckTogether(s.sized(s.state.Pools), s.flowsBeside(f), []*application.Flow{changed})
	}
	if len(problems) == 0 && !changed.Placement.Equal(f.Placement) {
		problems = s.checkPlaces(changed)
		for _, left := range s.stranded(ctx, s.abandoned(app.name, append(s.flowsBeside(f), changed))) {
			problems.Add(document.Position{}, "%s; let them be finished first", left)
		}
		for _, left := range s.strandedRetries(ctx, app.name, append(s.flowsBeside(f), changed)) {
			problems.Add(document.Position{}, "%s", left)
		}
	}
	if len(problems) > 0 {
		return problems.Err()
	}
	changed, err := s.arrange(ctx, changed)
	if err != nil {
		return err
	}
	return s.retune(ctx, app, f, changed)
}

// flowsBeside lists the deployed flows other than some. The caller holds a lock.
func (s *Server) flowsBeside(these ...*deployedFlow) []*application.Flow {
	return slices.DeleteFunc(flowsOf(s.apps), func(f *application.Flow) bool {
		return slices.ContainsFunc(these, func(this *deployedFlow) bool { return this.whole == f })
	})
}

func (s *Server) retune(ctx context.Context, app *deployedApp, f *deployedFlow, changed *application.Flow) error {
	next, problems := s.newElements(changed)
	if len(problems) > 0 {
		return problems.Err()
	}
	// The ledger may be refused, or the queue of a cut or of a delay.
	sameDelays := slices.Equal(changed.Workload.RetryDelays, f.whole.Workload.RetryDelays)
	if changed.Workload.Delivery != f.whole.Workload.Delivery || !changed.Placement.Equal(f.Placement) || !sameDelays {
		err := s.prepare(ctx, next)
		if s.stopFlows(ctx, next); err != nil {
			return err
		}
	}
	err := s.save(func(applications map[string]workdir.Deployment) {
		record := applications[app.name].WithLive(f.shortName(), changed.Live)
		applications[app.name] = record.WithPlan(f.shortName(), changed.Placement, changed.Terms)
	})
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	s.applyLive(ctx, app, f.whole, next)
	s.reconcile(ctx, app)
	return nil
}

func (s *Server) applyLive(ctx context.Context, app *deployedApp, old *application.Flow, next []*deployedFlow) {
	changed, log := next[0].whole, next[0].plan.Log
	if !maps.Equal(changed.Live, old.Live) {
		log.Info().Interface("live", changed.Live).Msg("workload changed")
	}
	if layout := changed.Placement.Layout(); !layout.Equal(old.Placement.Layout()) {
		log.Info().Msg("it now has " + layout.String())
	}
	s.replaceElements(ctx, app, old, next)
}

// restoreLive puts a flow's saved live changes on top of a new version of it. Changes that
// no longer fit are dropped, since they could otherwise keep the server from starting.
func (s *Server) restoreLive(app string, f *deployedFlow) {
	live := s.state.Applications[app].Live[f.shortName()]
	if len(live) == 0 {
		return
	}
	changed, problems := s.compiler.Under(f.Flow, application.Conditions{Live: live})
	if len(problems) > 0 {
		f.arrivalNotes = []string{fmt.Sprintf("its live changes %v no longer fit, and are dropped: %s", live, problems[0].Message)}
		return
	}
	f.Flow, f.arrivalNotes = changed, masked(changed.Workload.Values)
}

// masked names every value that a live change hides.
func masked(values []workload.Value) (notes []string) {
	for _, v := range values {
		if v.Origin == application.LiveOrigin {
			notes = append(notes, fmt.Sprintf("the live change %s=%s masks %q (%s)", v.Key, v.Value, v.Masks.Value, v.Masks.Origin))
		}
	}
	return notes
}

// warnings is what to tell users about some flows' settings. The caller holds a lock.
func (s *Server) warnings(flows ...*deployedFlow) []string {
	warnings := application.Warnings(s.sized(s.state.Pools), s.flowsBeside(flows...), wholesOf(flows))
	for _, f := range wholesOf(flows) {
		if text := s.postponement(f); text != "" {
			warnings = append(warnings, f.Name+": "+text)
		}
	}
	return warnings
}
