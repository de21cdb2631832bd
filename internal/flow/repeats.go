package flow

import (
	"fmt"
	"slices"
	"strings"
)

// AtLeastOnce names what a crash can make the flow do twice, given whether its writes are claimed in a ledger.
func (g *Graph) AtLeastOnce(writesOnce bool) (parts []string) {
	var written, queues []string
	for _, use := range g.DataSources {
		if use.Writes && !writesOnce && !slices.Contains(written, use.Name) {
			written = append(written, use.Name)
		}
	}
	for _, use := range g.Queues {
		name := use.Queue
		if use.Fallback {
			name = "the queues that messages choose"
		}
		if (use.Fallback || !use.Backout && !use.Gets) && !slices.Contains(queues, name) {
			queues = append(queues, name)
		}
	}
	if len(written) > 0 {
		parts = append(parts, "writes to "+strings.Join(written, ", "))
	}
	if len(queues) > 0 {
		parts = append(parts, "outputs to "+strings.Join(queues, ", "))
	}
	for _, step := range g.steps {
		if step.irreversible {
			parts = append(parts, fmt.Sprintf("node %s (%s)", step.Name, step.Type))
		}
	}
	return parts
}

// DataSourcesUpstreamFirst is DataSources, with each node's before those of all that it leads to.
func (g *Graph) DataSourcesUpstreamFirst() (uses []DataSourceUse) {
	for _, step := range g.sorted {
		uses = append(uses, step.dataSources...)
	}
	return uses
}
