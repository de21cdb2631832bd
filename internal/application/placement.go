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

	Conditions

	parts   []*Flow
	inlined flow.Definition
	// lacks is what it names and the configuration does not have.
	lacks document.Problems
	// buildPart builds the flow, or an element of it, with ESQL of its own.
	buildPart func(*Flow, flow.Definition, []flow.Type) *compute.Flow
}

// Conditions is what shapes a flow besides its archive and the server's configuration.
type Conditions struct {
	// Live has the changes that stand above all its other settings.
	Live map[string]string
	// Earlier are cuts that it has had, whose queues may still hold messages.
	Earlier []placement.Cut
	// Layout, if set, is the cuts that it must keep, whatever it asks for.
	Layout *placement.Layout
	// Fusion and Terms, if set, are those of its cluster, whatever this member's own settings say.
	Fusion *placement.Fusion
	Terms  *workload.Terms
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

// Under returns a sound flow as it is under other conditions.
func (c Compiler) Under(f *Flow, conditions Conditions) (*Flow, document.Problems) {
	changed := *f
	changed.Conditions = conditions
	problems := c.place(&changed)
	return &changed, problems
}

// allLayers adds the cluster's terms and the live changes to a flow's layers. notes tell of terms that are not its own.
func (c Compiler) allLayers(f *Flow) (layers []workload.Layer, notes []string) {
	layers = c.layers(f)
	if f.Terms != nil {
		own := c.Terms(f, f.Live)
		layers = append(layers, f.Terms.Over(own, ClusterOrigin))
		if own != *f.Terms {
			notes = append(notes, notOwn(f.Terms.Against(own), own.Against(*f.Terms)))
		}
	}
	return append(layers, workload.Layer{Origin: LiveOrigin, Values: LiveDocument(f.Live)}), notes
}

func notOwn(clusters, own string) string {
	return fmt.Sprintf("it runs with the cluster's %s, not this member's %s; "+
		"give all members the same Workload, and deploy it again", clusters, own)
}

// place resolves a flow's settings, and fuses it as they say.
func (c Compiler) place(f *Flow) (problems document.Problems) {
	layers, notes := c.allLayers(f)
	f.Placement, f.Element, f.parts = nil, nil, nil
	f.Workload, problems = workload.Resolve(f.Graph, layers...)
	if len(f.Problems) > 0 || f.Workload.FusionScheme == "" || !f.Graph.Sound() {
		return append(problems, f.lacks...)
	}
	settings, own := f.Workload.Settings, placement.FusionOf(f.Workload.Settings)
	if f.Fusion != nil {
		settings = f.Fusion.Over(settings)
	}
	plan, refused := placement.Fuse(placement.Whole{
		Definition: f.inlined, Graph: f.Graph, Settings: settings, Broker: config.DefaultBroker,
		Earlier: f.Earlier, Layout: f.Layout,
	})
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
	f.Workload.Notes = slices.Concat(f.Workload.Notes, plan.Notes, notes)
	if plan.Fusion != own {
		f.Workload.Notes = append(f.Workload.Notes, notOwn(plan.Fusion.String(), own.String()))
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
