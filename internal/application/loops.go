package application

import (
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/flow"
)

// hop is a way for messages to get from one place to another, through a flow.
type hop struct {
	flow *Flow
	flow.Feed
}

// hops has those that start at each place.
type hops map[flow.Place][]hop

func hopsOf(flows []*Flow) hops {
	all := hops{}
	for _, f := range flows {
		for _, input := range f.Graph.Inputs {
			for _, place := range input.Reads() {
				all[place] = append(all[place], hopsFrom(f, input)...)
			}
		}
	}
	return all
}

func hopsFrom(f *Flow, input *flow.Input) (all []hop) {
	for _, feed := range f.Graph.Feeds(input) {
		all = append(all, hop{f, feed})
	}
	return all
}

// way returns the fewest hops that start with one of first and end in one of some places; nil if there are none.
func (h hops) way(first []hop, to []flow.Place) []hop {
	var ways [][]hop
	seen := map[flow.Place]bool{}
	extend := func(way, next []hop) {
		for _, step := range next {
			if !seen[step.Place] {
				seen[step.Place] = true
				ways = append(ways, append(slices.Clip(way), step))
			}
		}
	}
	for extend(nil, first); len(ways) > 0; ways = ways[1:] {
		end := ways[0][len(ways[0])-1].Place
		if slices.Contains(to, end) {
			return ways[0]
		}
		extend(ways[0], h[end])
	}
	return nil
}

// onLoops is about messages that come back to the input that they came from, through any flows.
// That is not refused, since a flow may count the rounds and end them.
func (a *advice) onLoops(f *Flow, all hops) {
	var told []*flow.Step // a node that reads several tables is several inputs
	for _, input := range f.Graph.Inputs {
		var steps []string
		for _, step := range all.way(hopsFrom(f, input), input.Reads()) {
			node := step.Node
			if step.flow != f {
				node = step.flow.Name + "#" + node
			}
			steps = append(steps, fmt.Sprintf("node %s feeds %s", node, step.Place))
		}
		if steps != nil && !slices.Contains(told, input.Step) {
			told = append(told, input.Step)
			a.add(f, "its output feeds its own input, so a message can loop for ever: %s, which node %s reads; "+
				"send it elsewhere, or make sure that a condition ends the loop",
				strings.Join(steps, ", then "), input.Step.Name)
		}
	}
}
