package flow

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Placement is what a node, or all the nodes of a subflow, ask of the processing element that they are fused into.
type Placement struct {
	Colocate string `key:"colocate" help:"Nodes that give the same name share an element"`
	Exlocate string `key:"exlocate" help:"Nodes that give the same name have different elements, on different members"`
	Isolate  bool   `key:"isolate" default:"false" help:"It has an element of its own"`
	Tag      string `key:"tag" help:"It runs only on members that have this under Cluster.tags"`
}

// Parallel makes the use of a subflow a parallel region.
type Parallel struct {
	Width int                    `key:"width" required:"true" min:"1" max:"128" help:"The number of channels. Each takes its messages in order"`
	Key   *expression.Expression `key:"key" help:"Messages with the same value take the same channel; any channel if not set"`
}

// Facts is what a node has declared, for deciding where its flow can be cut.
type Facts struct {
	Controls
	// Traits is nil if the node does not declare Relays.
	Traits      *Traits
	DataSources []DataSourceUse
	// Within is the way into the subflow that the node belongs to. WayIn and WayOut mark the ends of a subflow.
	Within        *Step
	WayIn, WayOut bool
	// Definition names all its wires, and so can stand in another list of nodes.
	Definition NodeDefinition
}

// Sound reports whether every node could be checked, and passed.
func (g *Graph) Sound() bool { return g.sound }

// Steps lists the nodes in written order.
func (g *Graph) Steps() []*Step { return slices.Clone(g.steps) }

// Facts describes a step of a graph that is Sound.
func (s *Step) Facts() Facts {
	def := *s.def
	def.Wires, def.LeadsOn, def.model = slices.Clone(def.Wires), false, s.model
	if s.def.LeadsOn {
		for terminal, to := range s.Wires() {
			def.Wires = append(def.Wires, Wire{Terminal: terminal, To: to.Name, Pos: def.Pos})
		}
	}
	return Facts{
		Controls: s.controls, Traits: s.traits, DataSources: s.dataSources,
		Within: s.within, WayIn: s.junction && !def.exit, WayOut: def.exit, Definition: def,
	}
}

// Cut is the queue between two parts of a flow, as the part that reads it sees it.
type Cut interface {
	// Identify gives the messages of a receiver identities that their repeats share.
	Identify(transport.Receiver) transport.Receiver
	// Entry tells from a message's headers how it entered the flow.
	Entry(message.Headers) transport.Origin
}

// AtEntry gives the Identity, Input and Sent that the message had at the flow's own input, before any Cut.
func (t *Transit) AtEntry() *Transit {
	if t.Input == nil || t.Input.Cut == nil {
		return t
	}
	origin := t.Origin()
	input := &Input{Source: transport.Input{Queue: origin.Queue}, Route: origin.Route}
	return &Transit{Identity: origin.ID, Sent: origin.Sent, Input: input}
}

// Origin is how the message entered its flow. It is the same on every attempt, and behind every Cut.
func (t *Transit) Origin() transport.Origin {
	switch {
	case t.Input == nil:
		return transport.Origin{ID: t.Identity, Sent: t.Sent}
	case t.Input.Cut != nil:
		return t.Input.Cut.Entry(t.Headers)
	}
	return transport.Origin{ID: t.Identity, Sent: t.Sent, Queue: t.Input.Source.Queue, Route: t.Input.Route}
}
