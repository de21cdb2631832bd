// Package placement fuses a flow's nodes into processing elements, and assigns those to the members of a cluster.
//
// Each element is an ordinary flow to the engine. A cut between two is an output to a queue on one side,
// and an input on the other. Where a flow is cut depends on nothing but the flow and its settings.
package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// maxElements is the most that one flow may have.
const maxElements = 256

// Plan is how a flow is fused.
type Plan struct {
	// Elements start with the one that has the flow's inputs, and its name.
	Elements []*Element
	// Uncut tells why the scheme made no more elements.
	Uncut []Uncut
	Notes []string
	// Fusion is what it was made with.
	Fusion Fusion
	// Postponed is set if it keeps a given Layout. It is the one that the flow asks for.
	Postponed *Layout

	numberedAsFirstRelease bool
}

// Element is nodes that run together, in one unit of work.
type Element struct {
	// Name is APP/FLOW for the first, and APP/FLOW@NODE for one that starts at a cut.
	Name string `json:"name"`
	// Nodes leaves out the ways into and out of subflows.
	Nodes []string `json:"nodes"`
	// Queues are those of the cut that it starts at, and Reason is why there is one.
	Queues []string `json:"queues,omitempty"`
	Reason string   `json:"reason,omitempty"`
	// Tags are what a member needs to run it.
	Tags []string `json:"tags,omitempty"`
	// Earlier is set if it only finishes what is left on the queues of cuts that the flow no longer has.
	Earlier bool `json:"earlier,omitempty"`
	// Single says why it runs on one member at a time. If it is empty, every member that can has a copy.
	Single string `json:"single,omitempty"`

	// Definition and Types are what to build it from, in a flow that is cut.
	Definition flow.Definition `json:"-"`
	Types      []flow.Type     `json:"-"`

	// cuts are those that it reads, and region names the parallel region that it has channels of.
	cuts   []Cut
	region string
	// exlocated has, for each exlocate name, the node that gives it here.
	exlocated map[string]string
	// leftovers are the queues of earlier cuts that must be empty before it reads.
	leftovers []string
}

// Uncut is a node that stays with those before it.
type Uncut struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

// Cut is where messages for a node wait.
type Cut struct {
	Node string `json:"node"`
	// Width is the number of channels, if the node is a parallel region.
	Width int `json:"width,omitempty"`
}

// Fusion is the settings that decide a plan. A cluster stores them, since its members must all have the same plan.
type Fusion struct {
	Scheme workload.FusionScheme `json:"scheme"`
	Target int                   `json:"target,omitempty"`
	Type   workload.FusionType   `json:"type"`
}

// FusionOf gives the zero value for the defaults.
func FusionOf(s workload.Settings) Fusion {
	if f := (Fusion{s.FusionScheme, s.FusionTarget, s.FusionType}); f != defaultFusion() {
		return f
	}
	return Fusion{}
}

func defaultFusion() Fusion {
	return Fusion{Scheme: workload.AutomaticFusion, Type: workload.NoChannelInfluence}
}

// Over returns the settings with these in the place of their own.
func (f Fusion) Over(s workload.Settings) workload.Settings {
	f = cmp.Or(f, defaultFusion())
	s.FusionScheme, s.FusionTarget, s.FusionType = f.Scheme, f.Target, f.Type
	return s
}

func (f Fusion) String() string {
	if f = cmp.Or(f, defaultFusion()); f.Scheme == workload.ManualFusion {
		return fmt.Sprintf("fusionScheme=%s fusionTargetPeCount=%d fusionType=%s", f.Scheme, f.Target, f.Type)
	}
	return fmt.Sprintf("fusionScheme=%s fusionType=%s", f.Scheme, f.Type)
}

// IsCut reports whether the flow runs as more than one element.
func (p *Plan) IsCut() bool { return len(p.Elements) > 1 }

// Equal reports whether two plans of one flow give the same graphs.
func (p *Plan) Equal(other *Plan) bool {
	if p.numberedAsFirstRelease != other.numberedAsFirstRelease {
		return false
	}
	return !p.IsCut() && !other.IsCut() || slices.EqualFunc(p.Elements, other.Elements, func(a, b *Element) bool {
		return a.Name == b.Name && a.Single == b.Single && slices.Equal(a.Nodes, b.Nodes) && slices.Equal(a.Queues, b.Queues)
	})
}

// ChoosesMembers reports whether any element has a tag, or must be on another member than some other.
func (p *Plan) ChoosesMembers() bool {
	return slices.ContainsFunc(p.Elements, func(e *Element) bool { return len(e.Tags)+len(e.exlocated) > 0 })
}

// Cuts lists all whose queues the plan reads, earlier ones too.
func (p *Plan) Cuts() (cuts []Cut) {
	for _, e := range p.Elements {
		cuts = append(cuts, e.cuts...)
	}
	return slices.Compact(cuts)
}

// Queues names the cut's queue in APP/FLOW, or one for each channel. A region that changes its width gets
// other queues, since its keys then take other channels.
func (c Cut) Queues(flowName string) []string {
	app, name, _ := strings.Cut(flowName, "/")
	queue := transport.NamePart(app, "") + "." + transport.NamePart(name, ".") + ".CUT." + transport.NamePart(c.Node, ".")
	if c.Width == 0 {
		return []string{queue}
	}
	queues := make([]string, c.Width)
	for i := range queues {
		queues[i] = fmt.Sprintf("%s.%d-of-%d", queue, i+1, c.Width)
	}
	return queues
}

// BackoutQueue is where the messages of a cut's queue go when they fail.
func BackoutQueue(queue string) string { return queue + ".BACKOUT" }
