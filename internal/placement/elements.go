package placement

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
)

func (n *node) cut() Cut {
	if n.Parallel == nil {
		return Cut{Node: n.name}
	}
	return Cut{n.name, n.Parallel.Width}
}

// from lists a node, and those that it leads to within its element.
func (p *planner) from(first *node) []*node {
	starts := p.starts()
	return p.where(func(n *node) bool {
		return starts[n.index] == starts[first.index] && (first == p.root() || n == first || first.step.LeadsTo(n.step))
	})
}

func (p *planner) newElement(first *node) *Element {
	e := &Element{Name: p.Graph.Name, Reason: p.reasons[first], Tags: p.tags()[p.starts()[first.index]], exlocated: map[string]string{}}
	if first != p.root() {
		e.Name += "@" + transport.NamePart(first.name, ".")
	}
	var steps []*flow.Step
	for _, n := range p.from(first) {
		if steps = append(steps, n.step); !n.WayIn {
			e.Nodes = append(e.Nodes, n.name)
		}
		if n.Placement.Exlocate != "" {
			e.exlocated[n.Placement.Exlocate] = n.name
		}
	}
	e.Single = p.single(first == p.root(), steps)
	return e
}

// addElements adds the one that starts at a node, or several that share out its channels.
func (p *planner) addElements(start *node, copies int) {
	for i := range copies {
		e := p.newElement(start)
		if p.plan.Elements = append(p.plan.Elements, e); start == p.root() {
			return
		}
		queues := start.cut().Queues(p.Graph.Name)
		e.cuts, e.Queues = []Cut{start.cut()}, queues[i*len(queues)/copies:(i+1)*len(queues)/copies]
		if start.Parallel != nil {
			e.region, e.Single = start.name, "a channel runs in order"
		}
		if copies > 1 {
			e.Name += fmt.Sprint("@", i+1)
		}
	}
}

// addEarlier gives what waits at a cut that has gone an element of its own, which runs as the flow now does from that node on.
func (p *planner) addEarlier() {
	present, byNode := p.plan.Cuts(), map[*node]*Element{}
	for _, cut := range p.Earlier {
		first := p.named(cut.Node)
		if first == nil || first.step.IsInput() || slices.Contains(present, cut) {
			continue
		}
		if slices.ContainsFunc(p.from(first), func(n *node) bool { return n.claims != "" }) {
			continue // it would be a second reader
		}
		e := byNode[first]
		if e == nil {
			e = p.newElement(first)
			e.Name, e.Earlier, e.Reason = e.Name+"@earlier", true, "the flow was cut here before, and messages may be left"
			byNode[first], p.plan.Elements = e, append(p.plan.Elements, e)
		}
		e.cuts, e.Queues = append(e.cuts, cut), append(e.Queues, cut.Queues(p.Graph.Name)...)
		e.Single = cmp.Or(e.Single, "it only finishes what is left")
	}
}

// define writes each element down as a flow.
func (p *planner) define() {
	if !p.plan.IsCut() {
		return
	}
	for _, e := range p.plan.Elements {
		d := &draft{planner: p, ports: ports{}, kept: map[string]flow.NodeDefinition{}}
		first := p.root()
		if len(e.cuts) > 0 {
			first = p.named(e.cuts[0].Node)
		}
		members := p.from(first)
		for _, n := range members {
			d.kept[n.name] = n.Definition
		}
		for _, n := range members {
			d.rewire(n.Definition)
		}
		e.Definition, e.Types = p.Definition, d.ports.types()
		e.Definition.Nodes = nil
		for _, queue := range e.Queues {
			e.Definition.Nodes = append(e.Definition.Nodes, d.entrance(e, first, queue))
		}
		for _, step := range p.Graph.Steps() {
			if def, kept := d.kept[step.Name]; kept {
				e.Definition.Nodes = append(e.Definition.Nodes, def)
			}
		}
		e.Definition.Nodes = append(e.Definition.Nodes, d.exits...)
		e.leftovers = p.leftovers(first)
	}
}

// leftovers lists the queues of earlier cuts whose messages an element's could overtake, where that matters.
// They come in the order that messages pass them: a member that still runs an earlier plan moves messages from one to the next.
func (p *planner) leftovers(first *node) (queues []string) {
	start := func(e *Element) *node { return p.named(e.cuts[0].Node) }
	earlier := slices.DeleteFunc(slices.Clone(p.plan.Elements), func(e *Element) bool { return !e.Earlier })
	slices.SortFunc(earlier, func(a, b *Element) int { return cmp.Compare(start(a).index, start(b).index) })
	for _, e := range earlier {
		if first != p.root() && !first.step.LeadsTo(start(e).step) {
			continue
		}
		if p.ordered || len(p.regions) > 0 || slices.ContainsFunc(e.cuts, func(c Cut) bool { return c.Width > 0 }) {
			queues = append(queues, e.Queues...)
		}
	}
	return queues
}

// draft is an element's definition in the making.
type draft struct {
	*planner
	ports ports
	// kept has the flow's own nodes by name, and exits the outputs to other elements.
	kept  map[string]flow.NodeDefinition
	exits []flow.NodeDefinition
}

// rewire leads a node's wires to other elements into outputs, and keeps the ways out that it reaches.
func (d *draft) rewire(def flow.NodeDefinition) {
	def.Wires = slices.Clone(def.Wires)
	d.kept[def.Name] = def
	for i, wire := range def.Wires {
		if _, kept := d.kept[wire.To]; kept {
			continue
		}
		if to := d.named(wire.To); to != nil {
			def.Wires[i].To = d.exit(to)
			continue
		}
		steps := d.Graph.Steps()
		d.rewire(steps[slices.IndexFunc(steps, func(s *flow.Step) bool { return s.Name == wire.To })].Facts().Definition)
	}
}

func (d *draft) exit(to *node) string {
	name := "(to " + to.name + ")"
	if d.ports[name] == nil {
		out := &exit{broker: d.Broker, queues: to.cut().Queues(d.Graph.Name), ordered: d.ordered, parent: d.mayReadParent(to)}
		out.numbering = d.numbering(to)
		if to.Parallel != nil {
			out.key = to.Parallel.Key
		}
		d.ports[name], d.exits = out, append(d.exits, flow.NodeDefinition{Name: name, Type: exitType, Pos: to.Definition.Pos})
	}
	return name
}

// numbering goes by split's variable index, if the element splits on the way to a node and nothing else may set that.
func (d *draft) numbering(to *node) numbering {
	if d.plan.numberedAsFirstRelease {
		return amongOutputs
	}
	before := d.where(func(n *node) bool {
		_, kept := d.kept[n.name]
		return kept && !n.WayIn && n.step.LeadsTo(to.step)
	})
	splits := slices.ContainsFunc(before, func(n *node) bool { return n.step.Type == "split" })
	setsIndex := slices.ContainsFunc(before, func(n *node) bool {
		return !isBuiltin(n.step.Type) || names(n.Definition.Properties, "index")
	})
	if splits && !setsIndex {
		return amongItem
	}
	return amongCut
}

// names reports whether any key or value is a name.
func names(n *document.Node, name string) bool {
	inItem := func(item *document.Node) bool { return names(item, name) }
	inField := func(f document.Field) bool { return f.Key == name || names(f.Value, name) }
	return n != nil && (n.Text == name || slices.ContainsFunc(n.Items, inItem) || slices.ContainsFunc(n.Fields, inField))
}

func (d *draft) entrance(e *Element, first *node, queue string) flow.NodeDefinition {
	_, place, _ := strings.Cut(queue, ".CUT.")
	name, pos := "(from "+place+")", first.Definition.Pos
	channel := !slices.Contains(e.cuts, Cut{Node: first.name}) || queue != Cut{Node: first.name}.Queues(d.Graph.Name)[0]
	d.ports[name] = &entrance{broker: d.Broker, queue: queue, source: "cut " + d.Graph.Name + "#" + first.name, ordered: d.ordered, channel: channel}
	return flow.NodeDefinition{Name: name, Type: entranceType, Pos: pos, Wires: []flow.Wire{{Terminal: flow.Out, To: first.name, Pos: pos}}}
}

// parentInText finds vars.parent, and any use of vars that is not of one named variable.
var parentInText = regexp.MustCompile(`parent|\bvars\b([^.]|$)`)

// mayReadParent reports whether split's vars.parent must cross a cut. With every item, that would take the square of a message's size.
func (p *planner) mayReadParent(first *node) bool {
	var mentions func(*document.Node) bool
	mentions = func(n *document.Node) bool {
		return n != nil && (parentInText.MatchString(n.Text) || slices.ContainsFunc(n.Items, mentions) ||
			slices.ContainsFunc(n.Fields, func(f document.Field) bool { return mentions(f.Value) }))
	}
	return slices.ContainsFunc(append(p.beneath(first, nil), first), func(n *node) bool {
		return !n.WayIn && !isBuiltin(n.step.Type) || mentions(n.Definition.Properties)
	})
}
