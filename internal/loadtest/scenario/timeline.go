package scenario

import (
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

// Length is how long the phases last, without a drain.
func (t Trial) Length() (length time.Duration) {
	for _, p := range t.Phases {
		length += p.For
	}
	return length
}

// DrainLimit is the longest wait for an empty queue at the end; zero for none.
func (t Trial) DrainLimit() time.Duration {
	if len(t.Phases) == 0 {
		return 0
	}
	return t.Phases[len(t.Phases)-1].Drain
}

// Timeline yields each phase with the time at which it starts.
func (t Trial) Timeline() iter.Seq2[time.Duration, Phase] {
	return func(yield func(time.Duration, Phase) bool) {
		var start time.Duration
		for _, p := range t.Phases {
			if !yield(start, p) {
				return
			}
			start += p.For
		}
	}
}

// slope is how much the rate changes each second.
func (p Phase) slope() float64 {
	if p.RampTo == nil {
		return 0
	}
	return (*p.RampTo - p.Rate) / p.For.Seconds()
}

// paced counts the messages of the phase's rate: the area under it.
func (p Phase) paced() int64 {
	seconds := p.For.Seconds()
	return int64(math.Round(p.Rate*seconds + p.slope()*seconds*seconds/2))
}

// Arrivals yields the time at which each message is due, backlog aside. It
// depends on nothing that the server does, which is what makes the load open-loop.
func (t Trial) Arrivals() iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		for start, p := range t.Timeline() {
			for range p.Burst {
				if !yield(start) {
					return
				}
			}
			for i := range p.paced() {
				// Message i is due when the area reaches i+½. This form of the root also holds for no slope.
				area := float64(i) + 0.5
				seconds := 2 * area / (p.Rate + math.Sqrt(max(0, p.Rate*p.Rate+2*p.slope()*area)))
				if !yield(start + min(time.Duration(seconds*float64(time.Second)), p.For)) {
					return
				}
			}
		}
	}
}

// Due counts the arrivals of the phases that have ended by a time, and the bursts of those that have begun.
func (t Trial) Due(at time.Duration) (count int64) {
	for start, p := range t.Timeline() {
		if start <= at {
			count += p.Burst
		}
		if start+p.For <= at {
			count += p.paced()
		}
	}
	return count
}

// RateAt is the rate of arrivals at a time, bursts aside.
func (t Trial) RateAt(at time.Duration) float64 {
	for start, p := range t.Timeline() {
		if at < start+p.For {
			return p.Rate + p.slope()*(at-start).Seconds()
		}
	}
	return 0
}

// DrainStart is when the time to drain counts from, and how many messages are
// due by then: the last burst, or else the backlog, or else the drain phase.
func (t Trial) DrainStart() (at time.Duration, sent int64, ok bool) {
	ok = t.Backlog > 0
	for start, p := range t.Timeline() {
		if p.Burst > 0 || p.Drain > 0 && !ok {
			at, ok = start, true
		}
	}
	return at, t.Backlog + t.Due(at), ok
}

// FaultAt adds up the faults that are in force at a time.
func (t Trial) FaultAt(at time.Duration) (sum Fault) {
	for _, f := range t.Faults {
		if f.At <= at && (f.For == 0 || at < f.At+f.For) {
			sum.Delay += f.Delay
			sum.ConnectDelay += f.ConnectDelay
			sum.Outage = sum.Outage || f.Outage
		}
	}
	return sum
}

// FaultChanges lists, in order, the times at which a fault starts or ends.
func (t Trial) FaultChanges() (times []time.Duration) {
	for _, f := range t.Faults {
		times = append(times, f.At, f.At+f.For)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func (f Fault) String() string {
	var parts []string
	if f.Outage {
		parts = append(parts, "outage")
	}
	if f.Delay > 0 {
		parts = append(parts, "round trips +"+f.Delay.String())
	}
	if f.ConnectDelay > 0 {
		parts = append(parts, "connects +"+f.ConnectDelay.String())
	}
	return strings.Join(parts, ", ")
}
