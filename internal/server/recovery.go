package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/placement"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// A message is in doubt if it may have had its effect and can yet be delivered again. No broker says reliably which
// those are. So after each incident that can leave one, all that waits for the flow at that time counts as in doubt,
// and the flow has recovered once that is finished. The incidents are the server's start, a change of the cluster's
// members, a commit with no answer, and a stop that left finished work unacknowledged.

// lostReaderTime is how long a broker that hides what other readers hold may take to notice that one is frozen.
const lostReaderTime = 2 * time.Minute

// recoveries follows the recovery of each flow, by its name. It is safe for concurrent use.
type recoveries struct {
	// wake is signalled when there may be one to follow.
	wake chan struct{}

	mu     sync.Mutex
	byFlow map[string]*recovery
}

// recovery is the progress of one flow since its last incident.
type recovery struct {
	// members is the cluster's count of changes when it began.
	members int
	began   time.Time
	// recoveries.mu guards these. obstacle is what the last look found in the way, and is empty once it has recovered.
	// postponement is why its cuts could not change when that was last tried, which may lie with another member.
	obstacle, postponement string

	// looking guards what follows: the backlogs that are finished, and where each queue ended when it was first seen.
	looking  sync.Mutex
	finished map[string]bool
	ends     map[string]map[string]uint64
}

// of gives a flow's recovery, which starts afresh if the members have changed.
func (all *recoveries) of(name string, members int) *recovery {
	all.mu.Lock()
	defer all.mu.Unlock()
	if r := all.byFlow[name]; r != nil && r.members >= members {
		return r
	}
	all.byFlow[name] = &recovery{
		members: members, began: time.Now(), obstacle: "its queues have not been looked at yet",
		finished: map[string]bool{}, ends: map[string]map[string]uint64{},
	}
	return all.byFlow[name]
}

// restart follows an incident.
func (all *recoveries) restart(name string) {
	all.mu.Lock()
	delete(all.byFlow, name)
	all.mu.Unlock()
	signal(all.wake)
}

// forgetApplication drops what is known of the flows of one that is undeployed.
func (all *recoveries) forgetApplication(app string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.byFlow, func(name string, _ *recovery) bool { return appName(name) == app })
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// withRecovery reads or changes what others may know of a flow's recovery.
func (s *Server) withRecovery(name string, use func(*recovery)) {
	r := s.recoveryOf(name)
	s.recoveries.mu.Lock()
	defer s.recoveries.mu.Unlock()
	use(r)
}

func (s *Server) recoveryOf(name string) *recovery {
	if s.cluster == nil {
		return s.recoveries.of(name, 0)
	}
	return s.recoveries.of(name, s.cluster.Changes())
}

// knownDoubt says why a flow has not recovered, as far as this server last saw; "" if it has. It does no I/O.
func (s *Server) knownDoubt(name string) (obstacle string) {
	s.withRecovery(name, func(r *recovery) { obstacle = r.obstacle })
	return obstacle
}

// doubt is knownDoubt after a fresh look at the backlogs.
func (s *Server) doubt(ctx context.Context, name string, backlogs []backlog) string {
	if s.knownDoubt(name) == "" {
		return ""
	}
	r := s.recoveryOf(name)
	r.looking.Lock()
	defer r.looking.Unlock()
	obstacle := r.look(ctx, backlogs)
	s.recoveries.mu.Lock()
	if r.obstacle != "" {
		r.obstacle = obstacle
	}
	s.recoveries.mu.Unlock()
	return s.knownDoubt(name) // an incident may have come meanwhile
}

// look takes the backlogs in order, since a message that is run again can put a repeat on the next.
func (r *recovery) look(ctx context.Context, backlogs []backlog) (obstacle string) {
	for _, b := range backlogs {
		if r.finished[b.name] {
			continue
		}
		if obstacle := r.lookAt(ctx, b); obstacle != "" {
			return obstacle
		}
		r.finished[b.name] = true
	}
	return ""
}

func (r *recovery) lookAt(ctx context.Context, b backlog) (obstacle string) {
	if time.Since(r.began) < b.notBefore {
		return fmt.Sprintf("a lost member may hold messages of %s for %s", b.name, b.notBefore)
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTime)
	defer cancel()
	queues, err := b.queues(ctx)
	switch {
	case errors.Is(err, errors.ErrUnsupported) && b.caughtUp != nil && b.caughtUp():
		return ""
	case errors.Is(err, errors.ErrUnsupported):
		return b.name + " has not been read to its end"
	case err != nil:
		return fmt.Sprintf("%s cannot be looked at: %v", b.name, err)
	}
	if r.ends[b.name] == nil {
		r.ends[b.name] = map[string]uint64{}
		for _, q := range queues {
			r.ends[b.name][q.Name] = q.Last
		}
	}
	for _, q := range queues {
		// Without positions, First and Last are zero, and only an empty queue will do.
		if end, seen := r.ends[b.name][q.Name]; seen && q.Depth > 0 && q.First <= end {
			return "queue " + q.Name + " still has some"
		}
	}
	return ""
}

// backlog is one place where messages wait for a flow.
type backlog struct {
	name string
	// queues fails with errors.ErrUnsupported if they cannot be counted. caughtUp, which inputs have, decides then.
	queues   func(context.Context) ([]transport.QueueState, error)
	caughtUp func() bool
	// notBefore is how long after an incident it may seem empty and not be.
	notBefore time.Duration
}

// backlogs lists those of a flow, in the order that messages pass them. The caller holds a lock.
func (s *Server) backlogs(whole *application.Flow) (all []backlog) {
	var run *workload.Flow
	if _, f, err := s.find(whole.Name); err == nil && f != nil {
		whole, run = f.whole, f.run
	}
	for _, input := range whole.Graph.Inputs {
		all = append(all, s.inputBacklogs(whole, input, run)...)
	}
	cuts := s.state.Applications[appName(whole.Name)].Cuts[shortName(whole.Name)]
	cuts = slices.Concat(cuts, s.state.Interrupted[whole.Name].Cuts)
	for _, cut := range placement.InPassingOrder(cuts, whole.Graph) {
		for _, queue := range cut.Queues(whole.Name) {
			all = append(all, s.queueBacklog(config.DefaultBroker, queue))
			all = append(all, s.retryBacklogs(config.DefaultBroker, flow.CutRetryPrefix(queue))...)
		}
	}
	return all
}

// inputBacklogs leaves out what only the member that reads the input can see, unless that is this one.
func (s *Server) inputBacklogs(whole *application.Flow, input *flow.Input, run *workload.Flow) (all []backlog) {
	node := input.Step.Name
	b := backlog{name: "node " + node, queues: func(context.Context) ([]transport.QueueState, error) {
		return nil, errors.ErrUnsupported
	}}
	broker := s.resources.Brokers[input.Broker]
	comesAgain := input.Kind == flow.FolderInput || input.Kind == flow.TableInput
	if input.ReadsQueue() && broker != nil {
		b, comesAgain = s.queueBacklog(input.Broker, input.Source.Queue), broker.Guarantees().StableIdentities
		if s.cluster != nil && !transport.SeesAllReaders(broker) {
			b.notBefore = lostReaderTime
		}
	}
	readsHere := s.readsInputs(whole)
	b.caughtUp = func() bool { return !readsHere || run != nil && run.CaughtUp(node) }
	if comesAgain {
		all = append(all, b)
	}
	if input.RetriesLater() {
		all = append(all, s.retryBacklogs(input.Broker, whole.Graph.RetryPrefix(input))...)
	}
	return all
}

// readsInputs reports whether a flow's first element belongs on this server.
func (s *Server) readsInputs(whole *application.Flow) bool {
	if s.cluster == nil {
		return true
	}
	id, err := s.cluster.ID()
	members := whole.Placement.Assign(s.membersFor(appName(whole.Name)))[0].Members
	isSelf := func(m placement.Member) bool { return m.ID == id }
	return err != nil || len(members) == 0 || slices.ContainsFunc(members, isSelf)
}

func (s *Server) queueBacklog(brokerName, queue string) backlog {
	broker := s.resources.Brokers[brokerName]
	inspect := func(ctx context.Context) ([]transport.QueueState, error) {
		inspector, counts := broker.(transport.Inspector)
		if !counts {
			return nil, errors.ErrUnsupported
		}
		if err := broker.Health(); err != nil {
			return nil, err
		}
		state, err := inspector.Inspect(ctx, queue)
		if errors.Is(err, transport.ErrNoQueue) {
			return nil, nil
		}
		return []transport.QueueState{state}, err
	}
	name := fmt.Sprintf("queue %s of broker %s", queue, brokerName)
	return backlog{name: name, queues: inspect}
}

func (s *Server) retryBacklogs(broker, prefix string) []backlog {
	retries := waiting.NewRetries(s.resources.Brokers, broker, prefix)
	if retries == nil {
		return nil
	}
	return []backlog{{name: "the queues " + prefix + ".*", queues: retries.Occupied}}
}
