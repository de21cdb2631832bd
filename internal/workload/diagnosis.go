package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
)

// Condition is how a flow is doing, in a word.
type Condition string

// The conditions of a flow.
const (
	// Idle is a flow with nothing to do, and Healthy one that keeps up with its inputs.
	Idle    Condition = "idle"
	Healthy Condition = "healthy"
	// Limited is a flow whose messages wait for something: its bottleneck.
	Limited Condition = "limited"
	// Failing is a flow that backs out most of its messages, or keeps trying units again.
	Failing Condition = "failing"
	// Stuck is a flow that is paused, or has long finished nothing of what it has begun.
	Stuck Condition = "stuck"
	// Off is a flow that is stopped.
	Off Condition = "off"
)

// Diagnosis names a flow's bottleneck, or the reason why it is not working.
type Diagnosis struct {
	Condition Condition `json:"condition"`
	// Text is one sentence.
	Text string `json:"text"`
	// Node is the node that Text names, if any.
	Node string `json:"node,omitempty"`
}

const (
	// A flow is idle this long after its last unit.
	idleAfter = 5 * time.Second
	// It is stuck when its units have taken this long, and many times as long as usual.
	stuckAfter, stuckFactor = 10 * time.Second, 5
	// It counts as failing for this long after it has quarantined a file.
	quarantineNews = time.Minute
	// It does once a message has been failing for this long.
	suspectNews = time.Second
	// Messages must wait for this share of the time before a flow counts as limited.
	limitedShare = 0.5
)

// examination is what a diagnosis is made from.
type examination struct {
	Status
	recent
	now      time.Time
	settings Settings
	plan     *flowinstance.Plan
	maxBusy  int
	// began has the time at which each busy instance began its unit, oldest first.
	began []time.Time
}

// examine adds the scheduler's part to the flow's status.
func (s *scheduler) examine(status Status) examination {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.elapse(now)
	s.recent.sampleNodes(s.flow.plan.Probe, now)
	e := examination{Status: status, recent: s.recent, now: now, settings: s.settings, plan: s.flow.plan, maxBusy: s.flow.host.MaxBusy}
	e.nodes, e.began = slices.Clone(e.nodes), slices.SortedFunc(maps.Values(s.crew.busy), time.Time.Compare)
	return e
}

func diagnosed(condition Condition, format string, args ...any) Diagnosis {
	return Diagnosis{Condition: condition, Text: strings.TrimSuffix(fmt.Sprintf(format, args...), ".") + "."}
}

func (d Diagnosis) at(node string) Diagnosis {
	d.Node = node
	return d
}

// StoppedDiagnosis is that of any flow that is stopped.
func StoppedDiagnosis() Diagnosis { return diagnosed(Off, "Stopped: it takes no messages") }

// diagnose looks for the gravest thing first.
func (e *examination) diagnose() Diagnosis {
	usual := max(stuckAfter, time.Duration(stuckFactor*e.UnitSeconds*float64(time.Second)))
	overdue, _ := slices.BinarySearchFunc(e.began, e.now.Add(-usual), time.Time.Compare)
	switch {
	case e.State == Stopped:
		return StoppedDiagnosis()
	case e.State == Paused:
		return diagnosed(Stuck, "Paused%s: %s", e.duration(), e.Cause)
	case e.State == Starting:
		return diagnosed(Idle, "Starting")
	case e.Cause != "":
		return diagnosed(Limited, "Slowed%s: %s", e.duration(), e.Cause)
	case e.WaitingForMemory > 0:
		return e.shortOfMemory(overdue)
	case overdue > 0:
		where, node := e.whereInstancesAre()
		return diagnosed(Stuck, "%d of %d instances finished nothing in the last %s: %s", overdue, e.Instances, e.now.Sub(e.began[overdue-1]).Round(time.Second), where).at(node)
	case e.now.Sub(e.quarantinedAt) < quarantineNews:
		return diagnosed(Failing, "Node %s has quarantined a file, %d since the flow started", e.quarantinedBy, e.Quarantined).at(e.quarantinedBy)
	case e.SuspectCount > 0 && e.now.Sub(e.Suspects[0].Since) > suspectNews:
		return e.suspecting()
	case e.Busy == 0 && e.ReadAhead == 0 && e.now.Sub(e.workedAt) > idleAfter:
		return diagnosed(Idle, "Idle: no messages are waiting")
	case e.retries > e.units:
		return diagnosed(Failing, "Most units fail and are tried again: %s", e.LastError)
	case e.backedOut > e.applied:
		return e.backingOut()
	}
	if limit := e.bottleneck(); limit.Text != "" {
		return limit
	}
	if e.Busy == 0 && e.ReadAhead > 0 && e.settings.CommitInterval > 0 {
		return diagnosed(Healthy, "Filling a unit, for up to commitInterval: %s", e.settings.CommitInterval)
	}
	if e.applied == 0 {
		return diagnosed(Healthy, "Working on its first messages")
	}
	return diagnosed(Healthy, "Keeping up: messages start without waiting")
}

func (e *examination) duration() string {
	if e.Since.IsZero() {
		return ""
	}
	return " for " + max(time.Second, e.now.Sub(e.Since)).Round(time.Second).String()
}

func (e *examination) suspecting() Diagnosis {
	first := e.Suspects[0]
	who := "The message at " + first.Message + " keeps failing, and waits"
	if e.SuspectCount > 1 {
		who = fmt.Sprintf("The message at %s and %d more keep failing, and wait", first.Message, e.SuspectCount-1)
	}
	return diagnosed(Failing, "%s while the flow reads on: %s", who, first.Error).at(first.Node)
}

func (e *examination) backingOut() Diagnosis {
	share := 100 * e.backedOut / (e.backedOut + e.applied)
	if n := e.topNode(func(n recentNode) float64 { return n.errors }); n.errors > 0 {
		return diagnosed(Failing, "%.0f%% of messages are backed out, most of them at node %s", share, n.Name).at(n.Name)
	}
	return diagnosed(Failing, "%.0f%% of messages are backed out", share)
}

func (e *examination) topNode(by func(recentNode) float64) recentNode {
	return slices.MaxFunc(e.nodes, func(a, b recentNode) int { return cmp.Compare(by(a), by(b)) })
}

// bottleneck has no Text if messages seldom wait.
func (e *examination) bottleneck() Diagnosis {
	waits := e.waits[noWait+1:]
	if total := e.seconds(); total-e.waits[noWait] <= limitedShare*total {
		return Diagnosis{}
	}
	switch noWait + 1 + wait(slices.Index(waits, slices.Max(waits))) {
	case forRate:
		return diagnosed(Limited, "Messages wait for the rate limit, maximumRateMsgsPerSec: %g", e.settings.MaximumRate)
	case forHost:
		return diagnosed(Limited, "Messages wait because the server has its %d maxBusyInstances at work", e.maxBusy)
	case forGate:
		return diagnosed(Limited, "Messages wait at gate %s, whose limit is %d", cmp.Or(e.settings.GateName, e.plan.Graph.Name), e.settings.GateLimit)
	case forRetry:
		if n := slices.MaxFunc(e.nodes, func(a, b recentNode) int { return a.failedAt.Compare(b.failedAt) }); !n.failedAt.IsZero() {
			return diagnosed(Limited, "Messages wait to be tried again, the latest after failing at node %s", n.Name).at(n.Name)
		}
		return diagnosed(Limited, "Messages wait to be tried again")
	case forOrder:
		where, node := e.whereTimeGoes()
		if i := slices.IndexFunc(e.Shares, func(s InputShare) bool { return s.Ordered && s.ReadAhead > 0 }); i >= 0 && e.settings.Order == Unordered {
			return diagnosed(Limited, "Messages wait their turn in the order of node %s, and %s", e.Shares[i].Node, where).at(node)
		}
		return diagnosed(Limited, "Messages wait their turn under order: %s, and %s", e.settings.Order, where).at(node)
	default:
		where, node := e.whereTimeGoes()
		if len(e.Shares) > 1 {
			s := slices.MaxFunc(e.Shares, func(a, b InputShare) int { return cmp.Compare(a.ReadAhead, b.ReadAhead) })
			return diagnosed(Limited, "Messages of node %s wait for an instance (it has %d of the flow's %d), and %s", s.Node, s.Busy, e.settings.Instances(), where).at(node)
		}
		return diagnosed(Limited, "Messages wait for an instance (%d of %d), and %s", e.Instances, e.settings.Instances(), where).at(node)
	}
}

// whereTimeGoes names what takes most of the instances' time.
func (e *examination) whereTimeGoes() (text, node string) {
	if e.atCap > e.seconds()/2 {
		return "instances wait at a node or subflow with concurrentTasks", ""
	}
	total := e.working + e.borrowing + e.settling
	if total == 0 {
		return e.whereInstancesAre()
	}
	top := e.topNode(func(n recentNode) float64 { return n.seconds })
	var most float64
	for _, part := range []struct {
		seconds    float64
		text, node string
	}{
		{e.borrowing, "waiting " + e.forDatabase(), ""},
		{e.settling, "waiting for the broker to take outputs and acknowledgements", ""},
		{top.seconds, "node " + top.Name, top.Name},
		{e.committing, "beginning and committing transactions", ""},
	} {
		if part.seconds > most {
			most, text, node = part.seconds, part.text, part.node
		}
	}
	if !e.plan.Probe.Measure && most < total/2 || most == 0 {
		return "most of the time goes to the nodes", ""
	}
	return fmt.Sprintf("%.0f%% of the time goes to %s", min(100, 100*most/total), text), node
}

// whereInstancesAre names what the instances are doing at this moment.
func (e *examination) whereInstancesAre() (text, node string) {
	switch top := e.topNode(func(n recentNode) float64 { return float64(n.Inside) }); {
	case top.Inside > 0: // those that wait may be waiting for what this one holds
		return "work is held up in node " + top.Name, top.Name
	case e.WaitingForConnection > 0:
		return "instances are waiting " + e.forDatabase(), ""
	case e.WaitingAtCap > 0:
		return "instances are waiting at a node or subflow with concurrentTasks", ""
	case !e.plan.Probe.Measure:
		return "its units are still running", ""
	case len(e.plan.DataSources()) > 0:
		return "units are waiting for the database to begin or commit them, or for the broker", ""
	}
	return "units are waiting for the broker", ""
}

func (e *examination) forDatabase() string {
	switch source := e.plan.Awaited(); {
	case source == nil:
		return "for a connection"
	case source.OneWriter():
		return "to write to " + source.Name() + ", which takes one writer at a time"
	default:
		stats := source.Pool().Stats()
		if stats.Cap < stats.MaxSize {
			return fmt.Sprintf("for a connection to %s (this member has %d of its clusterMaxSize)", source.Name(), stats.Cap)
		}
		return fmt.Sprintf("for a connection to %s (maxSize %d)", source.Name(), stats.MaxSize)
	}
}
