package server

import (
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// candidate is an application on its way to being deployed.
type candidate struct {
	*deployedApp
	archive workdir.Archive
	// isDependent is set on one that comes only because a library or a policy that it uses does.
	isDependent bool
	// isOptional is set on one that may be left out if it cannot run. obstacles are then its problems that belong to no one flow.
	isOptional bool
	obstacles  document.Problems
}

// compile checks applications against this server and against the others on it,
// together with the deployed ones that depend on any library or policy project among them.
func (s *Server) compile(sources []bar.Application) ([]candidate, error) {
	compiler := s.compiler
	compiler.Shared = s.sharedWith(sources)
	dependents, err := s.dependents(sources, compiler)
	if err != nil {
		return nil, err
	}
	return s.compileBeside(s.apps, compiler, sources, dependents)
}

// compileBeside checks applications against those that would be there with them.
func (s *Server) compileBeside(present map[string]*deployedApp, compiler application.Compiler, sources, dependents []bar.Application) ([]candidate, error) {
	var problems document.Problems
	var candidates []candidate
	staying := maps.Clone(present)
	for i, source := range slices.Concat(sources, dependents) {
		pos := document.Position{File: source.Origin}
		if slices.ContainsFunc(candidates, func(c candidate) bool { return strings.EqualFold(c.name, source.Name) }) {
			problems.Add(pos, "%s %s is given twice", source.Kind, source.Name)
		}
		if old := present[source.Name]; old != nil && old.failure == nil && old.kind == bar.App && source.Kind != bar.App {
			problems.Add(pos, "%s %s has the name of a deployed application: undeploy that first", source.Kind, source.Name)
		}
		compiled := compiler.Compile(source)
		delete(staying, source.Name)

		archive, err := workdir.Pack(source)
		if err != nil {
			return nil, err
		}
		c := candidate{deployedApp: newDeployedApp(source, compiled), archive: archive, isDependent: i >= len(sources)}
		// To leave out a new version would keep the old one running.
		_, deployed := s.state.Applications[c.name]
		if c.isOptional = compiled.FromACE && !deployed; !c.isOptional {
			problems = append(problems, compiled.Problems...)
		} else if c.obstacles = compiled.Problems; len(c.obstacles) > 0 {
			c.flows, c.refused = nil, compiled.Flows
		}
		for _, f := range c.flows {
			if s.isRequired(c.name, f) {
				problems = append(problems, f.Problems...)
			}
		}
		candidates = append(candidates, c)
	}
	if len(problems) == 0 {
		problems = s.admit(candidates, flowsOf(staying))
	}
	candidates = leaveOutIdle(candidates)
	for _, c := range candidates {
		if len(c.flows) == 0 {
			problems = append(problems, c.whyIdle()...)
		}
	}
	if len(problems) > 0 {
		return nil, append(problems, s.explain(candidates)...).Err()
	}
	return candidates, nil
}

// leaveOutIdle drops the optional candidates that have no flow to run, provided that another has one. That one carries the warnings.
func leaveOutIdle(candidates []candidate) []candidate {
	i := slices.IndexFunc(candidates, func(c candidate) bool { return len(c.flows) > 0 && !c.isDependent })
	if i < 0 {
		return candidates
	}
	runs := candidates[i].deployedApp
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		idle := c.isOptional && len(c.flows) == 0
		if idle {
			runs.notes.Add(document.Position{}, "application %s is left out, since it has no flow that can run:\n%v", c.name, c.whyIdle().Err())
		}
		return idle
	})
}

// whyIdle is for a candidate that has no flow to run.
func (c candidate) whyIdle() document.Problems {
	problems := slices.Clone(c.obstacles)
	for _, f := range c.refused {
		problems = append(problems, f.Problems...)
	}
	return problems
}

// isRequired reports whether a flow's problems refuse the whole deployment. Those of ACE's refuse only it, unless it could run before.
func (s *Server) isRequired(app string, f *deployedFlow) bool {
	return !f.FromACE || s.couldRun(app, f)
}

func (s *Server) couldRun(app string, f *deployedFlow) bool {
	return s.apps[app] != nil && slices.ContainsFunc(s.apps[app].flows, func(old *deployedFlow) bool { return old.Name == f.Name })
}

// admit plans the candidates' flows, and moves those that may be refused, and are, out of the way.
// The required ones go first, so that in a clash it is a newcomer that loses.
func (s *Server) admit(candidates []candidate, present []*application.Flow) (problems document.Problems) {
	cfg := s.sized(s.state.Pools)
	var required []*application.Flow
	elements := map[*deployedFlow][]*deployedFlow{}
	for _, c := range candidates {
		for _, f := range c.flows {
			if s.isRequired(c.name, f) {
				elements[f] = s.plan(c.name, f)
				required, problems = append(required, f.Flow), append(problems, f.Problems...)
			}
		}
	}
	problems = append(problems, application.CheckTogether(cfg, present, required)...)
	present = append(present, required...)
	for _, c := range candidates {
		c.flows = slices.DeleteFunc(c.flows, func(f *deployedFlow) bool {
			if s.isRequired(c.name, f) {
				return false
			}
			if len(f.Problems) == 0 {
				elements[f] = s.plan(c.name, f)
				f.Problems = append(f.Problems, application.CheckTogether(cfg, present, []*application.Flow{f.Flow})...)
			}
			if len(f.Problems) > 0 {
				c.refused = append(c.refused, f.Flow)
				return true
			}
			present = append(present, f.Flow)
			return false
		})
	}
	if len(problems) > 0 {
		return problems
	}
	for _, c := range candidates {
		var flows []*deployedFlow
		for _, f := range c.flows {
			flows = append(flows, elements[f]...)
		}
		c.flows = flows
	}
	return nil
}

// plan returns the flow's elements, or adds what stands in the way to its problems.
func (s *Server) plan(app string, f *deployedFlow) (elements []*deployedFlow) {
	s.restoreLive(app, f)
	if cuts := s.cutsToKeep(app, f.Name); len(cuts) > 0 {
		var problems document.Problems
		f.Flow, problems = s.compiler.Under(f.Flow, application.Conditions{Live: f.Live, Earlier: cuts})
		if len(problems) > 0 {
			f.Problems = problems
			return nil
		}
	}
	if elements, f.Problems = s.newElements(f.Flow); elements != nil {
		elements[0].arrivalNotes = f.arrivalNotes
	}
	return elements
}

// explain says why problems of ACE's flows, which as a rule stop only those, refused a whole deployment.
func (s *Server) explain(candidates []candidate) (reasons document.Problems) {
	for _, c := range candidates {
		if len(c.flows) == 0 && len(c.refused) > 0 {
			reasons.Add(document.Position{}, "no flow of application %s can run", c.name)
		}
		for _, f := range c.flows {
			if f.FromACE && len(f.Problems) > 0 && s.couldRun(c.name, f) {
				reasons.Add(document.Position{}, "%s is deployed, and could no longer run; to go without it, undeploy %s first", f.Name, c.name)
			}
		}
	}
	return reasons
}

func flowsOf(apps map[string]*deployedApp) []*application.Flow {
	var flows []*application.Flow
	for _, name := range slices.Sorted(maps.Keys(apps)) {
		flows = append(flows, wholesOf(apps[name].flows)...)
	}
	return flows
}
