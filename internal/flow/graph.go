package flow

import (
	"iter"
	"math/big"
	"slices"
	"strings"
	"unicode"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/state"
)

// MaxNodes is the most nodes in a flow, with those of its subflows.
const MaxNodes = 5000

// Graph is a checked flow. It is immutable, and shared by all its instances.
type Graph struct {
	Name        string
	Inputs      []*Input
	DataSources []DataSourceUse
	Queues      []QueueUse
	// Irreversible names the nodes whose effects no rollback undoes.
	Irreversible []string
	Caps         []*Cap
	Services     []Service
	Claims       []Claim
	// Ticks is set if any node is a Ticker.
	Ticks bool
	// States has the tables that its nodes keep, and Browsed the queues that they look through.
	States  []*state.Table
	Browsed []QueueUse

	// steps is in written order, and sorted has each before all that it leads to.
	steps, sorted []*Step
	byName        map[string]*Step
	sound         bool
}

// Step is a node's place in a Graph.
type Step struct {
	Name, Type string

	index      int
	def        *NodeDefinition
	properties Properties // nil when the definition is faulty
	terminals  []terminal
	upstream   []*Step // those wired to it
	downstream big.Int // bit i: a path leads from here to steps[i]

	input, database, irreversible, previews bool
	// checkSQL, if set, is given what the whole flow runs.
	checkSQL    func([]DataSourceUse)
	traits      *Traits // nil if the node declared none
	controls    Controls
	dataSources []DataSourceUse
	supply      supply
	places      places
	// pinned says why the step is in the last stage of any Layout; "" if it need not be.
	pinned string

	// within is the way into the subflow that the step belongs to; junction marks such a way in or out.
	within   *Step
	junction bool
	caps     []*Cap
	model    Model // "" for that of the flow
}

type terminal struct {
	name    string
	targets []*Step
}

// LeadsTo reports whether a message can travel from s to other.
func (s *Step) LeadsTo(other *Step) bool { return s.downstream.Bit(other.index) == 1 }

// IsInput reports whether messages enter the flow here.
func (s *Step) IsInput() bool { return s.input }

// Wires yields each wired terminal with each node that it leads to.
func (s *Step) Wires() iter.Seq2[string, *Step] {
	return func(yield func(string, *Step) bool) {
		for _, t := range s.terminals {
			for _, target := range t.targets {
				if !yield(t.name, target) {
					return
				}
			}
		}
	}
}

// Wired reports whether a terminal leads anywhere.
func (s *Step) Wired(terminal string) bool {
	t := s.terminal(terminal)
	return t != nil && len(t.targets) > 0
}

func (s *Step) terminal(name string) *terminal {
	for i := range s.terminals {
		if s.terminals[i].name == name {
			return &s.terminals[i]
		}
	}
	return nil
}

// Build checks a definition against the known node types, and reports every
// problem. With problems, the graph serves only to find further ones.
func Build(def Definition, types []Type) (*Graph, document.Problems) {
	b := builder{def: def, types: types, graph: &Graph{Name: def.Name, byName: map[string]*Step{}}}
	if len(def.Nodes) > MaxNodes {
		b.problems.Add(def.Pos, "the flow has too many nodes, counting those of its subflows; the limit is %d", MaxNodes)
		return b.graph, b.problems
	}
	for i := range def.Nodes {
		b.addStep(&def.Nodes[i])
	}
	for i := range def.Nodes {
		b.wire(i)
	}
	// A faulty node or wire makes others look unreachable, which would only be noise.
	if len(b.problems) == 0 && !b.incomplete {
		b.checkPaths()
	}
	if len(b.problems) == 0 && !b.incomplete {
		b.checkNeeds()
		b.checkSQL()
		b.pinSteps()
	}
	b.graph.sound = len(b.problems) == 0 && !b.incomplete
	return b.graph, b.problems
}

type builder struct {
	def        Definition
	types      []Type
	graph      *Graph
	problems   document.Problems
	incomplete bool
}

func (b *builder) addStep(def *NodeDefinition) {
	step := &Step{Name: def.Name, Type: def.Type, index: len(b.graph.steps), def: def}
	b.graph.steps = append(b.graph.steps, step)
	if first, taken := b.graph.byName[def.Name]; taken {
		b.problems.Add(def.Pos, "the node name %q is already used on line %d", def.Name, b.def.Nodes[first.index].Pos.Line)
	} else if def.Name != "" {
		b.graph.byName[def.Name] = step
	}
	if strings.ContainsFunc(def.Name, unicode.IsControl) {
		b.problems.Add(def.Pos, "the node name %q holds a control character", def.Name)
	}

	nodeType, known := b.findType(def)
	if !known {
		b.incomplete = true
		return
	}
	properties := nodeType.Properties()
	if problems := document.Decode(b.readControls(def, step, properties), Declaration(properties)); len(problems) > 0 {
		b.report(def, problems)
		return
	}
	for _, name := range append(slices.Clip(nodeType.Terminals), Failure) {
		step.terminals = append(step.terminals, terminal{name: name})
	}
	step.properties = properties
	properties.Prepare(&Setup{def: def, step: step, graph: b.graph, problems: &b.problems, companion: b.def.Companion})
	if b.def.Freeform {
		step.traits = nil
	}
}

func (b *builder) checkSQL() {
	for _, step := range b.graph.steps {
		if step.checkSQL != nil {
			step.checkSQL(b.graph.DataSources)
		}
	}
}

func (b *builder) report(def *NodeDefinition, problems document.Problems) {
	b.problems = append(b.problems, about(def, problems)...)
}

// about names a node in its problems.
func about(def *NodeDefinition, problems document.Problems) (named document.Problems) {
	for _, p := range problems {
		named.Add(p.Position, "node %s: %s", def.Name, p.Message)
	}
	return named
}

func (b *builder) findType(def *NodeDefinition) (Type, bool) {
	if def.inlined {
		return junctionType(), true
	}
	names := make([]string, len(b.types))
	for i, t := range b.types {
		if t.Name == def.Type {
			return t, true
		}
		names[i] = t.Name
	}
	if names = append(names, SubflowType); def.Type != "" { // Parse or Inline has reported a missing type
		hint := document.Suggest(def.Type, names)
		if hint == "" {
			hint = " (the types are " + strings.Join(names, ", ") + ")"
		}
		b.problems.Add(def.TypePos, "node %s: unknown type %q%s", def.Name, def.Type, hint)
	}
	return Type{}, false
}
