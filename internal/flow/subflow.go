package flow

import (
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// SubflowType is the type of a node that stands for the nodes of a subflow.
const SubflowType = "subflow"

// Subflow is nodes that the flows of an application can use as one. Messages
// enter at the first, and leave by wires that lead to the name of a terminal.
type Subflow struct {
	nodes     []NodeDefinition
	terminals []string
	// defaults are the properties of a use that does not set them.
	defaults *document.Node
}

type subflowFile struct {
	Description     string           `key:"description"`
	Terminals       []string         `key:"terminals"`
	ThreadingModel  Model            `key:"threadingModel" oneOf:"automatic,manual,dedicated,dynamic"`
	ConcurrentTasks int              `key:"concurrentTasks" min:"0"`
	Nodes           []*document.Node `key:"nodes" required:"true"`
}

// SubflowUse declares the properties of a subflow node.
type SubflowUse struct {
	Subflow    string                           `key:"subflow" required:"true" help:"The subflow: NAME for the application's file NAME.subflow.yaml"`
	Properties document.Entries[*document.Node] `key:"properties" help:"Properties of its nodes for this use, as node.property"`
	junction
}

// junction is a way into or out of a subflow.
type junction struct {
	ThreadingModel Model `key:"threadingModel" oneOf:"automatic,manual,dedicated,dynamic" help:"The threading model of its nodes; that of the subflow's file, or else of the flow, if not set"`
}

func junctionType() Type {
	return Type{Name: SubflowType, Terminals: []string{Out}, Properties: func() Properties { return &junction{} }}
}

func (j *junction) Prepare(s *Setup) {
	s.Relays(Traits{Stateless: true})
	s.Supplies()
	if s.step.junction = true; j.ThreadingModel != "" {
		s.step.model = j.ThreadingModel
	}
}

func (j *junction) NewNode() Node { return j }

func (j *junction) Process(c *Context, m *message.Message) error { return c.Send(Out, m) }

// ParseSubflow reads the tree of a subflow file. With problems it returns the zero Subflow, which no flow can use.
func ParseSubflow(root *document.Node) (Subflow, document.Problems) {
	var file subflowFile
	problems := document.Decode(root, &file)
	sub := Subflow{terminals: file.Terminals, defaults: root.Without("description", "terminals", "nodes")}
	sub.nodes = parseNodes(file.Nodes, root.Pos, &problems)
	if len(problems) == 0 && len(sub.nodes) == 0 {
		problems.Add(root.Pos, "the subflow has no nodes")
	}
	// Every subflow has out. It stands last, where the last node leads on to it.
	sub.terminals = append(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(sub.terminals))), func(t string) bool { return t == Out }), Out)
	for _, node := range sub.nodes {
		if slices.Contains(sub.terminals, node.Name) {
			problems.Add(node.Pos, "%s is a terminal of the subflow; give the node another name", node.Name)
		}
	}
	if checkWiresStayOutside(sub.nodes, &problems); len(problems) > 0 {
		return Subflow{}, problems
	}
	return sub, problems
}

// checkWiresStayOutside refuses a wire to USE.NODE, which inlining would make possible.
func checkWiresStayOutside(nodes []NodeDefinition, problems *document.Problems) {
	isUse := map[string]bool{}
	for _, node := range nodes {
		isUse[node.Name] = node.Type == SubflowType
	}
	for _, node := range nodes {
		for _, wire := range node.Wires {
			_, exists := isUse[wire.To]
			for i := range wire.To {
				if !exists && wire.To[i] == '.' && isUse[wire.To[:i]] {
					problems.Add(wire.Pos, "node %s: a subflow is entered at its first node only; wire to %s", node.Name, wire.To[:i])
				}
			}
		}
	}
}

// Inline replaces each use of a subflow with its nodes, named USE.NODE.
func (d Definition) Inline(subflows map[string]Subflow) (Definition, document.Problems) {
	in := inliner{subflows: subflows}
	checkWiresStayOutside(d.Nodes, &in.problems)
	for _, node := range d.Nodes {
		in.add(node)
	}
	d.Nodes = in.nodes
	return d, in.problems
}

type inliner struct {
	subflows map[string]Subflow
	// open names the subflows that are being inlined, the outermost first.
	open     []string
	nodes    []NodeDefinition
	problems document.Problems
}

func (in *inliner) add(node NodeDefinition) {
	if len(in.nodes) > MaxNodes {
		return // Build reports it
	}
	if node.Type != SubflowType {
		in.nodes = append(in.nodes, node)
		return
	}
	var use SubflowUse
	problems := document.Decode(node.Properties.Without(keyNames(&Controls{})...), &use)
	sub, known := in.subflows[use.Subflow]
	switch pos := positionOf(node.Properties, "subflow"); {
	case len(problems) > 0:
	case !known:
		problems.Add(pos, "the application has no file %s.subflow.yaml%s", use.Subflow, document.Suggest(use.Subflow, slices.Sorted(maps.Keys(in.subflows))))
	case sub.nodes == nil:
		problems.Add(pos, "subflow %s has mistakes", use.Subflow)
	case slices.Contains(in.open, use.Subflow):
		problems.Add(pos, "a subflow cannot use itself: %s", strings.Join(append(slices.Clip(in.open), use.Subflow), " uses "))
	default:
		problems = in.expand(node, use, sub)
		in.problems = append(in.problems, about(&node, problems)...)
		return
	}
	in.problems = append(in.problems, about(&node, problems)...)
	in.nodes = append(in.nodes, NodeDefinition{Name: node.Name, Pos: node.Pos, within: node.within}) // wires to it are no second mistake
}

// expand adds the way in, the named ways out, the nodes, and the way out that leads on to the next node.
func (in *inliner) expand(node NodeDefinition, use SubflowUse, sub Subflow) (problems document.Problems) {
	prefix := node.Name + "."
	entry := node
	entry.Properties, entry.inlined = sub.defaults, true
	for _, field := range node.Properties.Without("subflow", "properties").Fields {
		entry.Properties = entry.Properties.With(field)
	}
	entry.Wires, entry.LeadsOn = []Wire{{Terminal: Out, To: prefix + sub.nodes[0].Name, Pos: node.Pos}}, false
	in.nodes = append(in.nodes, entry)

	exits := make([]NodeDefinition, len(sub.terminals))
	for i, terminal := range sub.terminals {
		exits[i] = NodeDefinition{Name: prefix + terminal, Type: SubflowType, Pos: node.Pos, within: node.Name, inlined: true, exit: true, sideExit: terminal != Out}
	}
	for _, wire := range node.Wires {
		if i := slices.Index(sub.terminals, wire.Terminal); i >= 0 {
			exits[i].Wires = append(exits[i].Wires, Wire{Terminal: Out, To: wire.To, Pos: wire.Pos})
		} else {
			problems.Add(wire.Pos, "no terminal %q%s; it has %s", wire.Terminal, document.Suggest(wire.Terminal, sub.terminals), strings.Join(sub.terminals, ", "))
		}
	}
	out := len(exits) - 1
	exits[out].LeadsOn = node.LeadsOn
	in.nodes = append(in.nodes, exits[:out]...)

	inner := slices.Clone(sub.nodes)
	for _, property := range use.Properties {
		problems = append(problems, Override(inner, property.Key, property.Pos, property.Value)...)
	}
	in.open = append(in.open, use.Subflow)
	for _, n := range inner {
		n.Name, n.within, n.Wires = prefix+n.Name, node.Name, slices.Clone(n.Wires)
		for i := range n.Wires {
			n.Wires[i].To = prefix + n.Wires[i].To
		}
		in.add(n)
	}
	in.open = in.open[:len(in.open)-1]
	in.nodes = append(in.nodes, exits[out])
	return problems
}
