package server

import (
	"context"
	"slices"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/placement"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// place is where in a cluster an element should run. Every member comes to the same answer from the same members.
type place struct {
	members []placement.Member
	// waits says why there are none.
	waits string
	// sole is set if it must never run on two at once.
	sole bool
}

// places decides for the flows of some applications. The caller holds a lock.
func (s *Server) places(apps []*deployedApp) map[*deployedFlow]place {
	places := map[*deployedFlow]place{}
	for _, app := range apps {
		members := s.membersFor(app.name)
		for _, whole := range wholesOf(app.flows) {
			elements := app.elementsOf(whole)
			for i, p := range whole.Placement.Assign(members) {
				places[elements[i]] = place{p.Members, p.Waits, elements[i].Element.Single != ""}
			}
		}
	}
	return places
}

// membersFor lists those that can run an application as it is deployed, or all if that is "".
func (s *Server) membersFor(app string) (members []placement.Member) {
	for _, m := range s.cluster.Members() {
		if !slices.Contains(m.Unfit, app) {
			members = append(members, placement.Member{ID: m.ID, Name: m.Name, Tags: m.Tags})
		}
	}
	return members
}

func memberNames(members []placement.Member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

// checkPlaces refuses what the present members cannot meet.
func (s *Server) checkPlaces(f *application.Flow) (problems document.Problems) {
	if s.cluster == nil {
		return nil
	}
	for i, p := range f.Placement.Assign(s.membersFor("")) {
		if e := f.Placement.Elements[i]; p.Waits != "" && (len(e.Tags) > 0 || f.Placement.IsCut()) {
			problems.Add(f.Pos, "%s has no place: %s", e.Name, p.Waits)
		}
	}
	return problems
}

// checkArrival refuses a deployment that would leave elements without a place, or messages without a reader.
func (s *Server) checkArrival(ctx context.Context, candidates []candidate) error {
	var problems document.Problems
	for _, c := range candidates {
		flows := wholesOf(c.flows)
		for _, f := range flows {
			problems = append(problems, s.checkPlaces(f)...)
		}
		for _, left := range s.stranded(ctx, s.abandoned(c.name, flows)) {
			problems.Add(document.Position{}, "%s; let the deployed version finish them, or take them off with get", left)
		}
		for _, left := range s.strandedRetries(ctx, c.name, flows) {
			problems.Add(document.Position{}, "%s", left)
		}
	}
	return problems.Err()
}

// Plan is what a deployment would give.
type Plan struct {
	Flows    []FlowPlan `json:"flows"`
	Warnings []string   `json:"warnings"`
}

// FlowPlan is how a flow is fused and placed.
type FlowPlan struct {
	Name     string            `json:"name"`
	Delivery workload.Delivery `json:"delivery"`
	Elements []PlacedElement   `json:"elements"`
	Uncut    []placement.Uncut `json:"uncut,omitempty"`
}

// PlacedElement is a processing element of a Flow. In a cluster it has Members, or Waits for the reason given.
type PlacedElement struct {
	placement.Element
	Flow    string   `json:"flow"`
	Members []string `json:"members,omitempty"`
	Waits   string   `json:"waits,omitempty"`
}

// Plan makes the checks of a deployment, but for those that would create queues or tables. It changes nothing.
func (s *Server) Plan(ctx context.Context, sources []bar.Application) (plan Plan, err error) {
	err = s.changeHere(func() error {
		candidates, err := s.compile(sources)
		if err == nil {
			err = s.checkArrival(ctx, candidates)
		}
		if err != nil {
			return err
		}
		plan = Plan{Flows: []FlowPlan{}, Warnings: []string{}}
		var incoming []*application.Flow
		for _, c := range candidates {
			incoming, plan.Warnings = append(incoming, wholesOf(c.flows)...), append(plan.Warnings, c.remarks()...)
		}
		terms := s.agreement(ctx, false)
		for i, f := range incoming {
			incoming[i], err = s.propose(f, terms)
			if err != nil {
				return err
			}
			plan.Flows = append(plan.Flows, s.flowPlan(incoming[i]))
		}
		plan.Warnings = append(plan.Warnings, application.Warnings(s.sized(s.state.Pools), flowsOf(s.apps), incoming)...)
		return nil
	})
	return plan, err
}

func (s *Server) flowPlan(f *application.Flow) FlowPlan {
	plan := FlowPlan{Name: f.Name, Delivery: f.Workload.Delivery, Uncut: f.Placement.Uncut}
	places := make([]placement.Place, len(f.Placement.Elements))
	if s.cluster != nil {
		places = f.Placement.Assign(s.membersFor(""))
	}
	for i, e := range f.Placement.Elements {
		plan.Elements = append(plan.Elements, PlacedElement{*e, f.Name, memberNames(places[i].Members), places[i].Waits})
	}
	return plan
}

// placed is nil for a flow that is neither cut nor tagged.
func (f *deployedFlow) placed() *PlacedElement {
	if f.Flow == f.whole && len(f.Element.Tags) == 0 {
		return nil
	}
	return &PlacedElement{*f.Element, f.whole.Name, memberNames(f.standing.members), f.standing.waits}
}
