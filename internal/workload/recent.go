package workload

import (
	"math"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
)

const (
	// fadeTime is the time in which the weight of what a flow did falls to 1/e.
	fadeTime = 2 * time.Second
	// nodeSampling is the least time between two looks at all of a flow's nodes.
	nodeSampling = 250 * time.Millisecond
)

// wait is what keeps messages that have been read from starting.
type wait int

const (
	noWait wait = iota
	forInstance
	forHost
	forRate
	forGate
	forOrder
	forRetry
	waitKinds
)

// recent sums what a flow has done, with weights that fade. The scheduler's lock guards it.
type recent struct {
	at time.Time
	// waits splits the time, in seconds, by what messages waited for. atCap is the part with instances at concurrentTasks.
	waits [waitKinds]float64
	atCap float64
	// These split the instances' time. committing is a part of working.
	working, committing, borrowing, settling float64

	applied, backedOut, units, retries float64
	// workedAt is when a unit last ended.
	workedAt time.Time
	// quarantinedBy is the input that last quarantined a file.
	quarantinedBy string
	quarantinedAt time.Time

	nodes     []recentNode
	sampledAt time.Time
}

type recentNode struct {
	flow.NodeFigures
	seconds, errors float64
	failedAt        time.Time
}

func fading(d time.Duration) float64 { return math.Exp(-float64(d) / float64(fadeTime)) }

// elapse accounts for the time up to now, all of which was spent in one state.
func (r *recent) elapse(now time.Time, w wait, atCap bool) {
	if r.at.IsZero() {
		r.at = now
	}
	kept := fading(now.Sub(r.at))
	for _, sum := range [...]*float64{&r.atCap, &r.working, &r.committing, &r.borrowing, &r.settling, &r.applied, &r.backedOut, &r.units, &r.retries} {
		*sum *= kept
	}
	for i := range r.waits {
		r.waits[i] *= kept
	}
	fresh := fadeTime.Seconds() * (1 - kept)
	if r.waits[w] += fresh; atCap {
		r.atCap += fresh
	}
	r.at = now
}

func (r *recent) unitEnded(unit unitResult, now time.Time) {
	r.workedAt = now
	r.working += unit.Elapsed.Seconds()
	r.committing += unit.Overhead.Seconds()
	r.borrowing += unit.Waited.Seconds()
	r.settling += unit.settling.Seconds()
	for _, job := range unit.jobs {
		switch job.Outcome {
		case flowinstance.Applied, flowinstance.Repeated:
			r.applied++
		case flowinstance.BackedOut:
			r.backedOut++
		case flowinstance.Pending, flowinstance.Dropped, flowinstance.Deferred:
		}
	}
	if unit.Err != nil {
		r.retries++
	} else {
		r.units++
	}
}

// sampleNodes takes in what the probe has measured since the last look.
func (r *recent) sampleNodes(probe *flow.Probe, now time.Time) {
	figures := probe.Figures()
	if r.nodes == nil { // the probe has also seen earlier runs of the flow
		r.nodes = make([]recentNode, len(figures))
		for i := range figures {
			r.nodes[i].NodeFigures = figures[i]
		}
	}
	kept := fading(now.Sub(r.sampledAt))
	for i, latest := range figures {
		n := &r.nodes[i]
		n.seconds = n.seconds*kept + (latest.Time - n.Time).Seconds()
		if n.errors *= kept; latest.Errors > n.Errors {
			n.errors, n.failedAt = n.errors+float64(latest.Errors-n.Errors), now
		}
		n.NodeFigures = latest
	}
	r.sampledAt = now
}

// seconds is the weight of all the time that is remembered.
func (r *recent) seconds() (total float64) {
	for _, seconds := range r.waits {
		total += seconds
	}
	return total
}

// waiting is what keeps messages from starting at present: those of the first feed that has to wait.
func (s *scheduler) waiting() wait {
	for _, f := range s.feeds {
		if w := s.waitOf(f); w != noWait {
			return w
		}
	}
	return noWait
}

func (s *scheduler) waitOf(f *feed) wait {
	switch q := f.queue; {
	case q.count == 0:
		return noWait
	case q.ready > 0 && (s.pacer.next.After(s.recent.at) || s.pacer.awaitsPart()):
		return forRate
	case f.short:
		return forInstance
	case q.ready > 0 && s.awaitsHost:
		return forHost
	case q.ready > 0: // a unit is filling
		return noWait
	case len(q.parked) > 0:
		return forGate
	case len(q.postponed) > 0:
		return forRetry
	}
	return forOrder
}
