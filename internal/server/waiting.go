package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// startRelay has delayed outputs sent on for as long as the server runs. In a cluster one member relays each queue.
func (s *Server) startRelay() {
	var turn func(name string) waiting.Turn
	if s.cluster != nil {
		turn = func(name string) waiting.Turn { return relayTurn{s.cluster.Claim(name, cluster.Terms{}, func() {})} }
	}
	s.host.Relay = waiting.StartRelay(s.resources.Brokers, turn, s.log)
}

// relayTurn is a quota of one, which a member keeps until it stops or loses its lease.
type relayTurn struct{ *cluster.Claim }

func (t relayTurn) Mine() bool { return t.Update(1, 1, 1) > 0 }

// retriesOf lists where the messages of some flows can wait for a retry.
func (s *Server) retriesOf(flows []*application.Flow) (all []*waiting.Retries) {
	for _, f := range flows {
		for _, part := range f.Parts() {
			for _, input := range part.Graph.Inputs {
				retries := waiting.NewRetries(s.resources.Brokers, input.Broker, part.Graph.RetryPrefix(input))
				if input.RetriesLater() && retries != nil {
					all = append(all, retries)
				}
			}
		}
	}
	return all
}

// abandonedRetries lists the retry queues of a deployed application that hold messages, and that none of its next
// flows would read. It leaves out those of a broker that does not answer.
func (s *Server) abandonedRetries(ctx context.Context, name string, next []*application.Flow) []transport.QueueState {
	app := s.apps[name]
	if app == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTime)
	defer cancel()
	var queues []transport.QueueState
	kept := s.retriesOf(next)
	for _, retries := range s.retriesOf(wholesOf(app.flows)) {
		isKept := slices.ContainsFunc(kept, func(k *waiting.Retries) bool {
			return k.Broker == retries.Broker && k.Prefix == retries.Prefix
		})
		if !isKept {
			occupied, _ := retries.Occupied(ctx)
			queues = append(queues, occupied...)
		}
	}
	return queues
}

// strandedRetries describes the waiting messages that a new version of an application would leave without a reader.
func (s *Server) strandedRetries(ctx context.Context, app string, next []*application.Flow) (lines []string) {
	for _, queue := range s.abandonedRetries(ctx, app, next) {
		lines = append(lines, fmt.Sprintf("the new version has no input for the messages that wait on %s, "+
			"whose depth is %d; let the deployed version finish them, or stop it and replay that queue",
			queue.Name, queue.Depth))
	}
	return lines
}

// awaitsRetry reports whether messages from the queue of a cut wait for a retry. It is true in case of doubt.
func (s *Server) awaitsRetry(queue string) bool {
	retries := waiting.NewRetries(s.resources.Brokers, config.DefaultBroker, flow.CutRetryPrefix(queue))
	if retries == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), inspectTime)
	defer cancel()
	occupied, err := retries.Occupied(ctx)
	return err != nil || len(occupied) > 0
}

// What messages can wait for: another attempt, one before them that waits for that, or the delay of an output.
const (
	ForRetry = "retry"
	ForOrder = "order"
	ForDelay = "delay"
)

// WaitingStatus is the messages of a flow that wait on one queue.
type WaitingStatus struct {
	// For is retry, order or delay.
	For      string `json:"for"`
	Queue    string `json:"queue"`
	Broker   string `json:"broker"`
	Messages uint64 `json:"messages"`
	// Next is when the first is due. Those that wait for order have no time.
	Next time.Time `json:"next,omitzero"`
}

// waitingOn describes a queue if the flow's messages wait on it.
func (s *Server) waitingOn(graph *flow.Graph, q QueueStatus) (status WaitingStatus, isFlows bool) {
	status = WaitingStatus{Queue: q.Name, Broker: q.Broker, Messages: q.Depth}
	isHome := func(broker string) bool {
		home, _ := waiting.Home(s.resources.Brokers, broker)
		return home == q.Broker
	}
	for _, input := range graph.Inputs {
		delay, isRetry := waiting.RetryDelay(graph.RetryPrefix(input), q.Name)
		if !isRetry || !isHome(input.Broker) {
			continue
		}
		status.For = ForOrder
		if delay > 0 {
			status.For, status.Next = ForRetry, q.Oldest.Add(delay)
		}
		return status, true
	}
	for _, use := range graph.Queues {
		if use.Delay > 0 && use.Delayed().On(q.Broker) == q.Name && isHome(use.Broker) {
			status.For, status.Next = ForDelay, q.Oldest.Add(use.Delay)
			return status, true
		}
	}
	return status, false
}

// addWaiting tells each flow of a status what waits for it on the queues of that status.
func (s *Server) addWaiting(status *Status) {
	queues := slices.DeleteFunc(slices.Clone(status.Queues), func(q QueueStatus) bool {
		return q.Depth == 0 || !waiting.IsRetryQueue(q.Name) && !waiting.IsDelayedQueue(q.Name)
	})
	if len(queues) == 0 {
		return
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for i := range status.Flows {
		f := &status.Flows[i]
		_, deployed, err := s.find(f.Name)
		if err != nil {
			continue
		}
		for _, q := range queues {
			if w, isFlows := s.waitingOn(deployed.Graph, q); isFlows {
				f.Waiting = append(f.Waiting, w)
			}
		}
		f.diagnoseWaiting()
	}
}

// diagnoseWaiting corrects a flow that seems to have nothing to do, since it does not see what waits on the broker.
func (f *FlowStatus) diagnoseWaiting() {
	var retries, behind uint64
	var next time.Time
	for _, w := range f.Waiting {
		switch w.For {
		case ForOrder:
			behind += w.Messages
		case ForRetry:
			retries += w.Messages
			if next.IsZero() || w.Next.Before(next) {
				next = w.Next
			}
		}
	}
	seemsWell := f.Diagnosis.Condition == workload.Idle || f.Diagnosis.Condition == workload.Healthy
	if retries == 0 || !seemsWell || f.State != workload.Running {
		return
	}
	wait := max(0, time.Until(next)).Round(time.Second)
	text := fmt.Sprintf("Messages wait to be tried again: %d, the next in %s", retries, wait)
	if behind > 0 {
		text += fmt.Sprintf(", and the order keeps %d behind them", behind)
	}
	f.Diagnosis = workload.Diagnosis{Condition: workload.Limited, Text: text + "."}
}
