package application

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
)

// checkWaiting refuses retryDelays and delayed outputs on a server that has nowhere for messages to wait.
func (c Compiler) checkWaiting(f *Flow) (problems document.Problems) {
	isNATS := func(entry document.Entry[config.Broker]) bool { return entry.Value.Kind() == config.NATS }
	if c.Config == nil || slices.ContainsFunc(c.Config.Brokers, isNATS) {
		return nil
	}
	if len(f.Workload.RetryDelays) > 0 && slices.ContainsFunc(f.Graph.Inputs, (*flow.Input).RetriesLater) {
		problems.Add(f.Pos, "flow %s cannot have retryDelays: %v", f.Name, waiting.ErrNoStore)
	}
	for _, use := range f.Graph.Queues {
		if use.Delay > 0 {
			problems.Add(use.Pos, "outputs to %s cannot have a delay: %v", use.Queue, waiting.ErrNoStore)
		}
	}
	return problems
}
