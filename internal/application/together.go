package application

import (
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// CheckTogether finds what keeps flows, each sound by itself, from sharing a
// server. It reports only on the incoming ones, so old trouble blocks nothing new.
func CheckTogether(cfg *config.Config, present, incoming []*Flow) document.Problems {
	var problems document.Problems
	for _, f := range incoming {
		checkSameIdentities(f, slices.Concat(present, incoming), &problems)
	}
	all := partsOf(slices.Concat(present, incoming))
	for _, f := range partsOf(incoming) {
		checkSoleReader(f, all, &problems)
		checkClaims(f, all, &problems)
		checkBrowsed(f, all, &problems)
		checkRoutes(f, all, &problems)
		checkProvided(f, all, &problems)
		if cfg == nil {
			continue
		}
		for _, entry := range cfg.DataSources {
			if entry.Value.PerInstance() {
				checkConnectionsFit(f, all, entry.Key, entry.Value.MaxSize, &problems)
			}
		}
	}
	return problems
}

// Use returns the flow's first use of a data source, or nil.
func (f *Flow) Use(dataSource string) *flow.DataSourceUse {
	i := slices.IndexFunc(f.Graph.DataSources, func(use flow.DataSourceUse) bool { return use.Name == dataSource })
	if i < 0 {
		return nil
	}
	return &f.Graph.DataSources[i]
}

func checkConnectionsFit(f *Flow, all []*Flow, dataSource string, maxSize int, problems *document.Problems) {
	use := f.Use(dataSource)
	if use == nil {
		return
	}
	needed := 0
	var users []string
	for _, user := range all {
		if user.Use(dataSource) != nil {
			needed += user.Workload.Instances()
			users = append(users, fmt.Sprintf("%d in %s", user.Workload.Instances(), user.Name))
		}
	}
	if needed > maxSize {
		problems.Add(use.Pos, "data source %s has connections: perInstance and maxSize %d, too few for %d instances (%s); "+
			"raise maxSize, lower additionalInstances, or use connections: pooled", dataSource, maxSize, needed, strings.Join(users, ", "))
	}
}

func checkSoleReader(f *Flow, all []*Flow, problems *document.Problems) {
	for _, input := range f.Graph.Inputs {
		for _, other := range all {
			for _, rival := range other.Graph.Inputs {
				if rival != input && (f.Workload.Ordered(input) || other.Workload.Ordered(rival)) && shareMessages(input, rival) {
					problems.Add(input.Pos, "%s also reads %s, and order holds only for a sole reader", rival.Source.Reader, input.Source.Queue)
				}
			}
		}
	}
}

// checkSameIdentities refuses two flows that a crash could make write one message each. Behind a cut a message has
// another identity, so the ledger would not see that they have the same.
func checkSameIdentities(f *Flow, all []*Flow, problems *document.Problems) {
	for _, other := range all {
		if other == f || f.parts == nil && other.parts == nil || !writeAlike(f, other) {
			continue
		}
		if input := f.InputSharedWith(other); input != nil {
			problems.Add(input.Pos, "%s also reads %s and writes the same data source, and behind a cut a message that "+
				"comes again to the other flow would be written twice; "+
				"give each flow a queue of its own, or cut neither", other.Name, input.Source.Queue)
		}
	}
}

// InputSharedWith returns an input whose messages the other flow may be given as well, or nil.
func (f *Flow) InputSharedWith(other *Flow) *flow.Input {
	for _, input := range f.Graph.Inputs {
		if slices.ContainsFunc(other.Graph.Inputs, func(rival *flow.Input) bool { return shareMessages(input, rival) }) {
			return input
		}
	}
	return nil
}

// writeAlike reports whether two flows promise exactly once for the same data source.
func writeAlike(a, b *Flow) bool {
	promised := a.Workload.Delivery == workload.ExactlyOnce && b.Workload.Delivery == workload.ExactlyOnce
	return promised && slices.ContainsFunc(a.Graph.DataSources, func(use flow.DataSourceUse) bool {
		isSame := func(other flow.DataSourceUse) bool { return other.Writes && other.Name == use.Name }
		return use.Writes && slices.ContainsFunc(b.Graph.DataSources, isSame)
	})
}

func shareMessages(a, b *flow.Input) bool {
	// Inputs that name a stream and no consumer each get a consumer of their own.
	return a.Open == nil && b.Open == nil && a.Broker == b.Broker && a.Source.Queue == b.Source.Queue && a.Source.Consumer == b.Source.Consumer &&
		(a.Source.Consumer != "" || a.Source.Stream == "" || b.Source.Stream == "")
}

func checkClaims(f *Flow, all []*Flow, problems *document.Problems) {
	for i, claim := range f.Graph.Claims {
		for _, other := range all {
			for j, rival := range other.Graph.Claims {
				if rival.What == claim.What && (other != f || j < i) {
					problems.Add(claim.Pos, "node %s: %s#%s takes %s already", claim.Node, other.Name, rival.Node, claim.What)
				}
			}
		}
	}
}

// checkBrowsed refuses an input on a queue that another flow's node looks through, since both could get one message.
func checkBrowsed(f *Flow, all []*Flow, problems *document.Problems) {
	check := func(browser, reader *Flow) {
		for _, use := range browser.Graph.Browsed {
			for _, input := range reader.Graph.Inputs {
				if input.Broker != use.Broker || input.Source.Queue != use.Queue || input.Open != nil {
					continue
				}
				pos := use.Pos
				if reader == f {
					pos = input.Pos
				}
				problems.Add(pos, "%s reads queue %s, and an MQGet of %s could get the same messages; "+
					"give each a queue of its own, or put both in one flow",
					input.Source.Reader, use.Queue, browser.Name)
			}
		}
	}
	for _, other := range all {
		if other != f {
			check(f, other)
			check(other, f)
		}
	}
}

func checkRoutes(f *Flow, all []*Flow, problems *document.Problems) {
	for _, input := range f.Graph.Inputs {
		for _, other := range all {
			for _, rival := range other.Graph.Inputs {
				if rival != input && input.Route != "" && rival.Route != "" && httpin.CheckPatterns(input.Route, rival.Route) != nil {
					problems.Add(input.Pos, "node %s: %s serves %s, which would get the same requests", input.Step.Name, rival.Source.Reader, rival.Route)
				}
			}
		}
	}
}
