package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// Whole is a flow that has passed all other checks.
type Whole struct {
	// Definition has its subflows inlined.
	Definition flow.Definition
	Graph      *flow.Graph
	Settings   workload.Settings
	// Broker has the queues of its cuts.
	Broker string
	// Earlier are cuts that it has had, whose queues may still hold messages.
	Earlier []Cut
	// Layout, if set, is the cuts that it is to have, in the place of those that it asks for.
	Layout *Layout
}

// planner makes one plan.
type planner struct {
	Whole
	fusion
	demands
	ordered bool
	// reasons has, by node, why there is a cut before it.
	reasons  map[*node]string
	plan     Plan
	problems document.Problems
}

// Fuse decides where a flow is cut. Earlier cuts whose nodes are gone are left out of the plan.
func Fuse(w Whole) (*Plan, document.Problems) {
	plan, problems := fuseAsAsked(w)
	if len(problems) > 0 || w.Layout == nil || w.Layout.Equal(plan.Layout()) {
		return plan, problems
	}
	p := newPlanner(w)
	if w.Definition.Freeform {
		p.problems.Add(w.Definition.Pos, "a flow from ACE cannot be cut")
	} else {
		p.keep(*w.Layout)
	}
	p.plan.Postponed, p.plan.Notes = new(plan.Layout()), nil
	return &p.plan, p.problems
}

func newPlanner(w Whole) *planner {
	p := &planner{Whole: w, reasons: map[*node]string{}}
	p.ordered, p.plan.Fusion = slices.ContainsFunc(w.Graph.Inputs, w.Settings.Ordered), FusionOf(w.Settings)
	return p
}

func fuseAsAsked(w Whole) (*Plan, document.Problems) {
	p := newPlanner(w)
	steps := w.Graph.Steps()
	asks := slices.ContainsFunc(steps, func(s *flow.Step) bool {
		facts := s.Facts()
		return facts.Placement != flow.Placement{} || facts.Parallel != nil
	})
	automatic := w.Settings.FusionScheme == workload.AutomaticFusion
	if w.Definition.Freeform || automatic && !asks && len(w.Earlier) == 0 {
		whole := &Element{Name: w.Graph.Name, Single: p.single(true, steps)}
		for _, step := range steps {
			if facts := step.Facts(); !facts.WayIn && !facts.WayOut {
				whole.Nodes = append(whole.Nodes, step.Name)
			}
		}
		if p.plan.Elements = []*Element{whole}; !automatic {
			p.plan.Notes = []string{"it stays one element, since the nodes of a flow from ACE share their trees"}
		}
		return &p.plan, nil
	}

	shape := newShape(w.Graph)
	p.fusion, p.demands = fusion{shape, make([]string, len(shape.nodes))}, shape.demands(w.Settings.FusionType)
	p.checkRegions()
	p.noteLoneNames("colocate", func(n *node) string { return n.Placement.Colocate })
	p.noteLoneNames("exlocate", func(n *node) string { return n.Placement.Exlocate })
	p.bind(p.ordered)
	p.colocate()
	for _, c := range p.conflicts(p.fusion) {
		p.problems.Add(c.node.position(c.property), "%s, but the flow cannot be cut there: %s", c.demand, c.obstacle)
	}
	if len(p.problems) == 0 {
		p.applyScheme()
		p.makeElements()
	}
	return &p.plan, p.problems
}

func (p *planner) checkRegions() {
	for _, n := range p.regions {
		key, pos := n.Parallel.Key, n.position("parallel")
		switch {
		case !p.ordered:
		case p.Settings.Order == workload.QueueOrder:
			p.problems.Add(pos, "node %s: its channels would overtake each other, and the flow has order: queue; use order: key", n.name)
		case key != nil && (p.Settings.OrderKey == nil || key.String() != p.Settings.OrderKey.String()):
			p.problems.Add(pos, "node %s: in an ordered flow the order key chooses the channel; leave key out", n.name)
		}
	}
}

// noteLoneNames finds a group's name that is misspelt, or was taken for a node's. On a subflow it still keeps that whole.
func (p *planner) noteLoneNames(key string, name func(*node) string) {
	given := map[string]int{}
	for _, n := range p.nodes {
		given[name(n)]++
	}
	for _, n := range p.where(func(n *node) bool { return name(n) != "" && given[name(n)] == 1 }) {
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("only node %s has %s: %s; that names a group, and each of its nodes must give it", n.name, key, name(n)))
	}
}

// try fuses further, unless that goes against a demand, which it then returns.
func (p *planner) try(further func(fusion)) (demand string) {
	next := p.clone()
	further(next)
	if found := p.conflicts(next); len(found) > 0 {
		return found[0].demand
	}
	if tags := mixedTags(p.fusion, next); tags != nil {
		return "its nodes and those before it ask for different tags: " + strings.Join(tags, ", ")
	}
	p.fusion = next
	return ""
}

// applyScheme starts from every cut that is allowed, and takes back those that the scheme does not want.
func (p *planner) applyScheme() {
	for _, preferred := range p.preferences() {
		p.try(func(f fusion) { f.join(preferred.why, preferred.nodes...) })
	}
	most := p.clone()

	// The fewest cuts come first, since they tell which are demanded.
	for _, n := range p.nodes[1:] {
		if !p.fused(n) {
			p.reasons[n] = p.try(func(f fusion) { f.fuse(n, "nothing asks for a cut") })
		}
	}
	switch p.Settings.FusionScheme {
	case workload.AutomaticFusion:
		return
	case workload.LegacyFusion:
		p.fusion = most
	case workload.ManualFusion:
		p.aim(most)
	}
	if p.Settings.FusionScheme == workload.ManualFusion && p.count() >= p.Settings.FusionTarget {
		return
	}
	for _, n := range p.where(func(n *node) bool {
		return most.fused(n) && n.gate != p.root() && !n.gate.WayIn && !n.opensWithRegion()
	}) {
		p.plan.Uncut = append(p.plan.Uncut, Uncut{n.name, most.why[n.index]})
	}
}

// aim goes from the most cuts towards the fewest, fusing the smallest neighbours first, until it reaches the target.
func (p *planner) aim(most fusion) {
	fewest := p.fusion
	for p.fusion = most.clone(); p.count() > p.Settings.FusionTarget; {
		starts, sizes := p.starts(), map[*node]int{}
		for _, n := range p.where(func(n *node) bool { return !n.WayIn }) {
			sizes[starts[n.index]]++
		}
		spare := p.where(func(n *node) bool { return !p.fused(n) && fewest.fused(n) })
		if len(spare) == 0 {
			return
		}
		// Where wires from several elements meet, a fusion takes more than one cut away.
		cost := func(n *node) int {
			if slices.ContainsFunc(n.prev, func(from *node) bool { return starts[from.index] != starts[n.gate.index] }) {
				return len(p.nodes)
			}
			return sizes[n] + sizes[starts[n.gate.index]]
		}
		p.fuse(slices.MinFunc(spare, func(a, b *node) int { return cmp.Compare(cost(a), cost(b)) }), "there are elements enough")
	}
}

// count is the most elements that the fusion can give.
func (p *planner) count() (elements int) {
	starts := p.starts()
	for _, n := range p.nodes {
		if !p.fused(n) {
			_, most := p.copies(n, starts)
			elements += most
		}
	}
	return elements
}

// copies gives the range of how many elements may start at a cut.
func (p *planner) copies(start *node, starts []*node) (least, most int) {
	switch {
	case start.Parallel == nil || p.uncopyable(start, starts) != nil:
		return 1, 1
	case p.separate:
		return start.Parallel.Width, start.Parallel.Width
	}
	return 1, start.Parallel.Width
}

func (p *planner) makeElements() {
	starts, scheme := p.starts(), p.Settings.FusionScheme
	excess := p.count() - p.Settings.FusionTarget
	for _, start := range p.where(func(n *node) bool { return !p.fused(n) }) {
		p.reasons[start] = cmp.Or(p.reasons[start], "fusionScheme: "+string(scheme))
	}
	for _, start := range p.nodes {
		if p.fused(start) {
			continue
		}
		copies, most := p.copies(start, starts)
		switch scheme {
		case workload.LegacyFusion:
			copies = most
		case workload.ManualFusion:
			copies = max(copies, most-max(excess, 0))
			excess -= most - copies
		}
		if p.addElements(start, copies); len(p.plan.Elements) > maxElements {
			p.problems.Add(p.Definition.Pos, "flow %s would have more than the limit of %d processing elements", p.Graph.Name, maxElements)
			return
		}
	}
	if count := len(p.plan.Elements); scheme == workload.ManualFusion && count != p.Settings.FusionTarget {
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("fusionTargetPeCount is %d, and the nearest that the flow allows is %d; deploy --dry-run says why", p.Settings.FusionTarget, count))
	}
	p.addEarlier()
	p.define()
}

// single says why an element with these steps cannot have a copy on every member.
func (p *planner) single(first bool, steps []*flow.Step) string {
	has := func(name string) bool {
		return slices.ContainsFunc(steps, func(s *flow.Step) bool { return s.Name == name })
	}
	if p.ordered {
		return "it keeps an order"
	}
	for _, claim := range p.Graph.Claims {
		if !claim.Local && has(claim.Node) {
			return "node " + claim.Node + " takes " + claim.What
		}
	}
	for _, step := range steps {
		if traits := step.Facts().Traits; traits != nil && traits.SeesAll {
			return "node " + step.Name + " must see every message"
		}
	}
	for _, input := range p.Graph.Inputs {
		if first && input.Kind != "" {
			return fmt.Sprintf("node %s is a %s input", input.Step.Name, input.Kind)
		}
	}
	if scheme := p.Settings.FusionScheme; scheme != workload.AutomaticFusion {
		return "fusionScheme: " + string(scheme)
	}
	return ""
}
