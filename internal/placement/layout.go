package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/flow"
)

// Layout is the cuts that messages pass on their way through a flow. It decides the identities that they have on
// that way, so a message that has been run under one layout must not be run again under another.
type Layout struct {
	Cuts []Cut `json:"cuts,omitempty"`
	// FirstRelease is set while the messages for its cuts get the ids that the first release gave them.
	FirstRelease bool `json:"firstRelease,omitempty"`
}

// Layout leaves out the earlier cuts, which no further message is sent to.
func (p *Plan) Layout() (l Layout) {
	for _, e := range p.Elements {
		if !e.Earlier {
			l.Cuts = append(l.Cuts, e.cuts...)
		}
	}
	l.Cuts, l.FirstRelease = slices.Compact(l.Cuts), p.numberedAsFirstRelease
	return l
}

// Equal reports whether a message has the same identities under both.
func (l Layout) Equal(other Layout) bool {
	return l.FirstRelease == other.FirstRelease && l.HasCutsOf(other)
}

// HasCutsOf reports whether both have the same cuts, in any order.
func (l Layout) HasCutsOf(other Layout) bool {
	isMissing := func(c Cut) bool { return !slices.Contains(other.Cuts, c) }
	return len(l.Cuts) == len(other.Cuts) && !slices.ContainsFunc(l.Cuts, isMissing)
}

func (l Layout) String() string {
	if len(l.Cuts) == 0 {
		return "no cut"
	}
	var nodes []string
	for _, c := range l.Cuts {
		if c.Width > 0 {
			c.Node += fmt.Sprintf(" (width %d)", c.Width)
		}
		nodes = append(nodes, c.Node)
	}
	if len(nodes) == 1 {
		return "a cut before node " + nodes[0]
	}
	return "cuts before nodes " + strings.Join(nodes, ", ")
}

// InPassingOrder sorts cuts so that each comes after all that a message can pass on its way there.
func InPassingOrder(cuts []Cut, graph *flow.Graph) []Cut {
	if len(cuts) < 2 {
		return cuts
	}
	places := map[string]int{}
	for _, n := range newShape(graph).nodes {
		places[n.name] = n.index
	}
	return slices.SortedStableFunc(slices.Values(cuts), func(a, b Cut) int {
		return cmp.Compare(places[a.Node], places[b.Node])
	})
}

// keep cuts the flow as a layout says, whatever its scheme and its nodes ask for. What a cut would break still counts.
func (p *planner) keep(layout Layout) {
	p.plan.numberedAsFirstRelease = layout.FirstRelease
	shape := newShape(p.Graph)
	for _, n := range shape.nodes[1:] {
		n.Parallel = layout.region(n)
	}
	p.fusion, p.demands = fusion{shape, make([]string, len(shape.nodes))}, shape.demands(p.Settings.FusionType)
	p.checkRegions()
	p.bind(p.ordered)
	for _, n := range p.nodes[1:] {
		if !slices.Contains(layout.Cuts, n.cut()) {
			p.fuse(n, "node "+n.name+" must stay with all that leads to it")
		}
	}
	for _, cut := range layout.Cuts {
		switch n := p.named(cut.Node); {
		case n == nil:
			p.problems.Add(p.Definition.Pos, "it has no node %s", cut.Node)
		case p.fused(n):
			p.problems.Add(n.Definition.Pos, "it cannot be cut before node %s: %s", n.name, p.why[n.index])
		default:
			p.reasons[n] = "the flow keeps this cut for now"
		}
	}
	if len(p.problems) == 0 {
		p.makeElements()
	}
}

// region gives the channels that a node has under the layout; nil if it has none.
func (l Layout) region(n *node) *flow.Parallel {
	i := slices.IndexFunc(l.Cuts, func(c Cut) bool { return c.Node == n.name })
	if i < 0 || l.Cuts[i].Width == 0 {
		return nil
	}
	region := &flow.Parallel{Width: l.Cuts[i].Width}
	if n.Parallel != nil {
		region.Key = n.Parallel.Key
	}
	return region
}
