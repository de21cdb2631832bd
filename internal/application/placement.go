package application

import (
	"fmt"
	"slices"

	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/placement"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// fused is what a Flow has to do with processing elements.
type fused struct {
	// Placement is how it is fused. Element is the part of that which this Flow runs; nil on a whole that is cut.
	Placement *placement.Plan
	Element   *placement.Element
	// Elsewhere is set on an element that this server has not the tags for, and so need not have the resources for.
	Elsewhere bool

	parts   []*Flow
	inlined flow.Definition
	live    map[string]string
	earlier []placement.Cut
	// imposed, if set, is how its cluster fuses it.
	imposed *placement.Fusion
	// lacks is what it names and the configuration does not have.
	lacks document.Problems
	// buildPart builds the flow, or an element of it, with ESQL of its own.
	buildPart func(*Flow, flow.Definition, []flow.Type) *compute.Flow
}

// Parts returns what runs: a Flow for each of its elements, which is itself unless it is cut.
func (f *Flow) Parts() []*Flow {
	if f.parts == nil {
		return []*Flow{f}
	}
	return f.parts
}

func partsOf(flows []*Flow) (parts []*Flow) {
	for _, f := range flows {
		parts = append(parts, f.Parts()...)
	}
	return parts
}

// With returns a sound flow as it is with live changes on top of its other settings, and with what may be left at cuts that it has had.
func (c Compiler) With(f *Flow, live map[string]string, cuts []placement.Cut) (*Flow, document.Problems) {
	return c.Following(f, live, cuts, nil)
}

// Following is With for a member of a cluster, which must fuse the flow as the others do, whatever its own settings say.
func (c Compiler) Following(f *Flow, live map[string]string, cuts []placement.Cut, fusion *placement.Fusion) (*Flow, document.Problems) {
	changed := *f
	changed.live, changed.earlier, changed.imposed = live, cuts, fusion
	problems := c.place(&changed)
	return &changed, problems
}

// place resolves a flow's settings, and fuses it as they say.
func (c Compiler) place(f *Flow) (problems document.Problems) {
	layers := append(c.layers(f), workload.Layer{Origin: LiveOrigin, Values: LiveDocument(f.live)})
	f.Placement, f.Element, f.parts = nil, nil, nil
	f.Workload, problems = workload.Resolve(f.Graph, layers...)
	if len(f.Problems) > 0 || f.Workload.FusionScheme == "" || !f.Graph.Sound() {
		return append(problems, f.lacks...)
	}
	settings, own := f.Workload.Settings, placement.FusionOf(f.Workload.Settings)
	if f.imposed != nil {
		settings = f.imposed.Over(settings)
	}
	plan, refused := placement.Fuse(placement.Whole{Definition: f.inlined, Graph: f.Graph, Settings: settings, Broker: config.DefaultBroker, Earlier: f.earlier})
	if len(refused) > 0 {
		return slices.Concat(problems, refused, f.lacks)
	}
	whole := f.Workload
	if f.Placement = plan; plan.IsCut() {
		problems = c.buildParts(f, layers) // what was wrong with the whole may not be with them
	} else {
		f.Element = plan.Elements[0]
	}
	if c.Uncut {
		f.Workload, f.Element, f.parts = whole, &placement.Element{Name: f.Name}, nil
		f.Placement = &placement.Plan{Elements: []*placement.Element{f.Element}}
	}
	f.Workload.Notes = append(f.Workload.Notes, plan.Notes...)
	if plan.Fusion != own {
		f.Workload.Notes = append(f.Workload.Notes, fmt.Sprintf("it runs with the cluster's %s, not this member's %s; "+
			"give all members the same Workload, and deploy it again", plan.Fusion, own))
	}
	problems = append(problems, c.checkWaiting(f)...)
	for _, part := range f.Parts() {
		if part.Elsewhere = !c.suits(part.Element); part.Elsewhere {
			part.Provided = nil
		} else {
			problems = append(problems, part.lacks...)
		}
	}
	if c.Config != nil && c.Config.Cluster == nil && plan.ChoosesMembers() {
		f.Workload.Notes = append(f.Workload.Notes, "without a Cluster section, this server runs all its elements, whatever their tag or exlocate")
	}
	return problems
}

func (c Compiler) buildParts(f *Flow, layers []workload.Layer) (problems document.Problems) {
	var graphs []*flow.Graph
	var companions []*compute.Flow
	for _, e := range f.Placement.Elements {
		part := &Flow{Name: f.Name, Pos: f.Pos, fused: fused{Placement: f.Placement, Element: e}}
		companions = append(companions, f.buildPart(part, e.Definition, e.Types))
		e.Adjust(part.Graph, f.Graph, config.DefaultBroker)
		part.Name, problems = e.Name, append(problems, part.Problems...)
		f.parts, graphs = append(f.parts, part), append(graphs, part.Graph)
	}
	if len(problems) > 0 {
		return problems
	}
	var each []workload.Resolution
	f.Workload, each, problems = workload.ResolveCut(f.Graph, graphs, layers...)
	for i, resolution := range each {
		f.parts[i].Workload = resolution
		f.parts[i].tell(companions[i])
	}
	return problems
}

// suits reports whether an element could run on this server. One that stands alone runs all.
func (c Compiler) suits(e *placement.Element) bool {
	return c.Config == nil || c.Config.Cluster == nil || e.Suits(c.Config.Cluster.Tags)
}
