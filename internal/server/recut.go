package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/placement"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// A flow's cuts decide the identities of its messages, so they change only while the flow stands still on every
// member and no message is in doubt. Until then it keeps the cuts that are in force, whatever else about it changes.

// cutsError refuses a version of a flow that can neither have its own cuts yet, nor keep those in force.
type cutsError struct {
	flow, cause, obstacle string
}

func (e *cutsError) Error() string {
	return fmt.Sprintf("%s cannot change its cuts yet, since messages that a crash may have interrupted would be "+
		"applied twice (%s), and %s. Let it finish those messages as it was, and then try again",
		e.flow, e.obstacle, e.cause)
}

// arrange returns a flow as it can run next: with the cuts that it asks for, or else with those in force.
// If the cuts change, the flow is left halted until the change under way has saved that, or failed.
func (s *Server) arrange(ctx context.Context, wanted *application.Flow) (*application.Flow, error) {
	inForce, known := s.layoutInForce(wanted)
	if !known {
		s.withRecovery(wanted.Name, func(r *recovery) { r.obstacle = "" })
		return wanted, s.checkPredecessor(ctx, wanted)
	}
	if inForce.Equal(wanted.Placement.Layout()) {
		return wanted, nil
	}
	obstacle, err := s.halt(ctx, wanted)
	if err != nil || obstacle == "" {
		return wanted, err
	}
	s.withRecovery(wanted.Name, func(r *recovery) { r.postponement = obstacle })
	conditions := wanted.Conditions
	conditions.Layout = &inForce
	kept, problems := s.compiler.Under(wanted, conditions)
	if len(problems) == 0 && s.cluster != nil && s.cluster.following {
		problems = s.checkPlaces(kept)
	}
	if len(problems) > 0 {
		cause := fmt.Sprintf("it cannot go on with %s: %s", inForce, problems[0].Message)
		return nil, &cutsError{wanted.Name, cause, obstacle}
	}
	return kept, nil
}

// canRepeatAcrossCuts reports whether a flow can be cut, and has messages that another member may be given as well.
func canRepeatAcrossCuts(f *application.Flow) bool {
	return !f.FromACE && (f.Placement.IsCut() || slices.ContainsFunc(f.Graph.Inputs, (*flow.Input).ReadsQueue))
}

// layoutInForce reports false for a flow that is new.
func (s *Server) layoutInForce(f *application.Flow) (layout placement.Layout, known bool) {
	record, deployed := s.state.Applications[appName(f.Name)]
	if entry, saved := record.InForce[shortName(f.Name)]; saved {
		return entry.Layout, true
	}
	layout, known = s.state.Interrupted[f.Name]
	if known || !deployed || record.Shared {
		return layout, known
	}
	layout, known = s.layoutOfFirstRelease(f, record)
	layout.FirstRelease = len(layout.Cuts) > 0
	return layout, known
}

// layoutOfFirstRelease tells the cuts in force from the earlier ones, which that release saved after them in one list.
// It reports false if the stored application has no such flow.
func (s *Server) layoutOfFirstRelease(f *application.Flow, record workdir.Deployment) (placement.Layout, bool) {
	name := shortName(f.Name)
	all := placement.Layout{Cuts: record.Cuts[name]}
	if record.InForce == nil && len(all.Cuts) == 0 && !f.Placement.IsCut() {
		return all, true
	}
	source, err := s.stored(appName(f.Name))
	if err != nil {
		return all, true
	}
	compiler := s.compiler
	compiler.Shared = s.sharedWith(nil)
	flows := compiler.Compile(source).Flows
	i := slices.IndexFunc(flows, func(old *application.Flow) bool { return old.Name == f.Name })
	if i < 0 || len(flows[i].Problems) > 0 {
		return all, i >= 0
	}
	conditions := application.Conditions{Live: record.Live[name], Fusion: new(record.Fusions[name])}
	old, problems := compiler.Under(flows[i], conditions)
	if len(problems) > 0 {
		return all, true
	}
	layout := old.Placement.Layout()
	if len(layout.Cuts) > len(all.Cuts) || !slices.Equal(layout.Cuts, all.Cuts[:len(layout.Cuts)]) {
		return all, true
	}
	return layout, true
}

// checkPredecessor is for a new flow. One with another name may have left messages in doubt on its queue, and the
// name is part of the identities behind a cut.
func (s *Server) checkPredecessor(ctx context.Context, f *application.Flow) error {
	app := s.apps[appName(f.Name)]
	if app == nil {
		return nil
	}
	for _, old := range wholesOf(app.flows) {
		if f.InputSharedWith(old) == nil || !old.Placement.IsCut() && !f.Placement.IsCut() {
			continue
		}
		obstacle, err := s.halt(ctx, old)
		if err != nil {
			return err
		}
		if obstacle != "" {
			return &cutsError{old.Name, f.Name + " would read them with other cuts", obstacle}
		}
	}
	return nil
}

// postponement tells users why a flow has other cuts than it asks for; "" if it has not. The caller holds a lock.
func (s *Server) postponement(f *application.Flow) string {
	if asked := f.Placement.Postponed; asked == nil || asked.HasCutsOf(f.Placement.Layout()) {
		return ""
	}
	text := "it goes on with " + f.Placement.Layout().String()
	if !s.inForce(f.Name).Postponed {
		return text + ", as the cluster has it; give all members the same Overrides, and deploy it again"
	}
	text += " until it has finished the messages that a crash may have interrupted"
	s.withRecovery(f.Name, func(r *recovery) {
		if obstacle := cmp.Or(r.obstacle, r.postponement); obstacle != "" {
			text += " (" + obstacle + ")"
		}
	})
	return text + "; its cuts then change by themselves"
}

func (s *Server) inForce(name string) workdir.InForce {
	return s.state.Applications[appName(name)].InForce[shortName(name)]
}

// arrangeAll is arrange for the flows of an application that does not run yet.
func (s *Server) arrangeAll(ctx context.Context, app *deployedApp, terms termsFunc) error {
	var flows []*deployedFlow
	for _, whole := range wholesOf(app.flows) {
		next, err := s.propose(whole, terms)
		if err == nil {
			next, err = s.arrange(ctx, next)
		}
		if err != nil {
			return err
		}
		elements := app.elementsOf(whole)
		if next != whole {
			notes := elements[0].arrivalNotes
			var problems document.Problems
			elements, problems = s.newElements(next)
			if len(problems) > 0 {
				return problems.Err()
			}
			elements[0].arrivalNotes = notes
		}
		flows = append(flows, elements...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	app.flows = flows
	return nil
}

// noteInterrupted remembers the cuts of the flows that a new state no longer has, unless they have recovered.
func (s *Server) noteInterrupted(next workdir.State) workdir.State {
	for app, record := range s.state.Applications {
		for short, entry := range record.InForce {
			name := app + "/" + short
			if _, stays := next.Applications[app].InForce[short]; stays {
				continue
			}
			if _, f, _ := s.find(name); (f == nil || !f.FromACE) && s.knownDoubt(name) != "" {
				next = next.WithInterrupted(name, &entry.Layout)
			}
		}
	}
	for name := range next.Interrupted {
		if _, isBack := next.Applications[appName(name)].InForce[shortName(name)]; isBack {
			next = next.WithInterrupted(name, nil)
		}
	}
	return next
}
