package workload

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// task is what a worker is given: a chore, a tick, or jobs. These are one unit,
// or several that follow one another through the flow's stages.
type task struct {
	// ctx ends when the flow's instances are restarted, or its grace period is over.
	ctx      context.Context
	started  time.Time
	feed     *feed
	jobs     []*flowinstance.Job
	size     int // of the jobs, in bytes
	unitSize int
	policy   flowinstance.Policy
	probe    bool
	chore    *chore
	tick     bool
}

// advance starts all that can start, and wakes the readers that have room.
func (s *scheduler) advance(now time.Time) {
	for _, f := range s.feeds {
		s.resume(f, now)
		f.queue.expire(now)
	}
	s.evidenceCame = false
	s.watchRate(now)
	s.shareRate(now)
	s.fitCrew()
	s.dispatch(now)
	for s.expire(now) { // lanes that dispatch has only now found to be waiting at the gate
		s.dispatch(now)
	}
	s.wakeAt(s.meter.until, now)
	for _, f := range s.feeds {
		s.wakeAt(f.queue.nextExpiry, now)
		if _, hasRoom := s.window(f); hasRoom {
			f.room.Broadcast()
		}
	}
}

// resume readies the messages that are due for another attempt.
func (s *scheduler) resume(f *feed, now time.Time) {
	if s.evidenceCame {
		f.queue.resumeSuspects()
	}
	switch {
	case !s.brake.on:
		s.wakeAt(f.queue.resume(now, math.MaxInt), now)
	case f.probing || f.queue.ready > 0:
		// A new message makes the better probe: those that have failed may all be bad.
	case s.brake.probeAt.After(now):
		s.wakeAt(s.brake.probeAt, now)
	default:
		s.wakeAt(f.queue.resume(now, 1), now)
	}
}

// expire reports whether any wait at the gate was due to end.
func (s *scheduler) expire(now time.Time) (due bool) {
	for _, f := range s.feeds {
		if at := f.queue.nextExpiry; !at.IsZero() && !at.After(now) {
			f.queue.expire(now)
			due = true
		}
	}
	return due
}

func (s *scheduler) dispatch(now time.Time) {
	if s.chore != nil && len(s.crew.idle) > 0 {
		s.crew.assign(task{ctx: s.generation, chore: s.chore})
		s.chore = nil
	}
	for s.startNext(now) {
	}
	if !s.crew.short && !s.awaitsHost {
		s.crew.shortSince = time.Time{}
	}
}

// startNext starts a task for the first feed that can have one. The feeds take turns at being first.
func (s *scheduler) startNext(now time.Time) (started bool) {
	s.awaitsHost, s.crew.short = false, false
	for i := range s.feeds {
		at := (s.turn + i) % len(s.feeds)
		f := s.feeds[at]
		due := s.unitIsDue(f, now)
		if f.short = due && !s.findWorker(f, now); f.short || !due {
			s.crew.short = s.crew.short || f.short
			f.queue.returnSpare() // or two feeds that cannot start would pass a gate's permit to and fro
			continue
		}
		if s.awaitsHost = !s.flow.host.take(&s.share); !s.awaitsHost {
			s.startTask(f, now)
			s.turn = at + 1
		}
		return !s.awaitsHost
	}
	return false
}

func (s *scheduler) startTask(f *feed, now time.Time) {
	jobs := f.queue.take(s.taskSize(f), maxUnitBytes)
	t := task{
		ctx: s.generation, started: now, feed: f, probe: s.brake.on, policy: f.policy,
		jobs: jobs, size: sizeOfJobs(jobs), unitSize: s.unitSize(f, len(jobs)),
	}
	s.crew.assign(t)
	f.memory.working += t.size
	f.busy++
	f.probing = s.brake.on
	if s.settings.MaximumRate > 0 {
		s.pacer.spend(len(jobs), now)
	}
	if threshold := s.settings.NotificationThreshold; threshold > 0 {
		s.meter.add(len(jobs), threshold, now)
	}
}

// unitIsDue reports whether a unit should start now, given a free worker.
func (s *scheduler) unitIsDue(f *feed, now time.Time) bool {
	if f.probing || s.holds > 0 || s.pacer.awaitsPart() || s.fenced(now) || !f.queue.canStart() {
		return false
	}
	var due time.Time
	switch {
	case s.brake.on:
		due = s.brake.nextProbe(f.queue.next())
	case s.settings.CommitInterval > 0 && f.queue.ready < s.unitLimit(f) && f.queue.bytes < maxUnitBytes &&
		s.memoryRoom(f) > 0:
		due = f.queue.oldest().Add(s.settings.CommitInterval)
	}
	if s.pacer.next.After(due) {
		due = s.pacer.next
	}
	s.wakeAt(due, now)
	return !due.After(now)
}

// fenced reports whether the flow's fence is closed. Nothing tells when it opens, so it is asked again.
func (s *scheduler) fenced(now time.Time) bool {
	closed := s.flow.isFenced()
	if closed {
		s.wakeAt(now.Add(100*time.Millisecond), now)
	}
	return closed
}

// unitLimit is the most messages that the next unit may have.
func (s *scheduler) unitLimit(f *feed) int {
	if s.settings.MaximumRate > 0 {
		return min(f.sizer.limit, pacedUnit(s.pacer.rate, max(f.sizer.perUnit, s.settings.CommitInterval)))
	}
	return f.sizer.limit
}

// taskLimit is the most messages that an instance may be given at once.
func (s *scheduler) taskLimit(f *feed) int {
	unit := s.unitLimit(f)
	if s.brake.on {
		return unit
	}
	most := min(unit*depth(s.layout), maxReady)
	if s.settings.MaximumRate > 0 {
		most = min(most, pacedUnit(s.pacer.rate, time.Second))
	}
	return max(unit, most)
}

func (s *scheduler) fillsUnits() bool {
	return s.settings.CommitCount != Auto || s.settings.CommitInterval > 0
}

// taskSize leaves the other instances their share of what waits, but splits no unit that is meant to be full.
func (s *scheduler) taskSize(f *feed) int {
	sharers := s.sharers(f)
	size := min(s.taskLimit(f), (f.queue.ready+sharers-1)/sharers)
	if unit := s.unitLimit(f); s.fillsUnits() {
		return max(1, size/unit) * unit
	}
	return size
}

// unitSize cuts a task into enough units to keep every stage at work.
func (s *scheduler) unitSize(f *feed, jobs int) int {
	if s.fillsUnits() || s.brake.on {
		return s.unitLimit(f)
	}
	units := depth(s.layout)
	return (jobs + units - 1) / units
}

// newPolicy is what units need of the present settings.
func (s *scheduler) newPolicy(f *feed) flowinstance.Policy {
	timeout, action := s.settings.ProcessingTimeout, s.settings.ProcessingTimeoutAction
	var cutOff time.Duration
	if s.settings.CommitCount == Auto {
		cutOff = overrun * s.settings.TargetDuration
	}
	return flowinstance.Policy{
		CutOff:           cutOff,
		KeepsMemory:      true,
		ExactlyOnce:      s.settings.Delivery == ExactlyOnce,
		Ordered:          f.queue.ordered,
		BackoutThreshold: s.settings.BackoutThreshold,
		RetryDelays:      s.settings.RetryDelays,
		AnswerThreshold:  s.settings.answerThreshold,
		Waiting:          func() []*flowinstance.Job { return s.peek(f) },
		Staging:          flowinstance.Staging{Layout: s.layout, Width: s.settings.Parallelism, Threshold: s.settings.ParallelThreshold, Threads: s.threads},
		Watchdog: flowinstance.Watchdog{
			Limit:   timeout,
			Cancels: action != Notify,
			Overdue: func(id transport.Identity) {
				s.flow.announce(Event{
					Kind: ProcessingTimeout, Position: id.Position,
					Text: fmt.Sprintf("the message at position %d is not done after %s; %s", id.Position, timeout, action.outcome()),
				})
			},
			Finished: func(id transport.Identity) {
				s.flow.announce(Event{
					Kind: ProcessingFinished, Position: id.Position,
					Text: fmt.Sprintf("the overdue message at position %d has ended", id.Position),
				})
			},
		},
	}
}

func (s *scheduler) peek(f *feed) []*flowinstance.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(f.queue.peek(lookAhead), s.flow.heldBack(f)...)
}

// restartInstances rolls back every unit in progress, and has each worker make its instance anew.
// The messages stay in hand, so what is known of the one that hung is not forgotten.
func (s *scheduler) restartInstances() {
	s.endGeneration()
	s.generation, s.endGeneration = context.WithCancel(s.flow.work)
}

func (s *scheduler) watchRate(now time.Time) {
	threshold := s.settings.NotificationThreshold
	if rate, crossed := s.meter.read(threshold, now); crossed {
		event := Event{Kind: BelowThreshold, Rate: rate, Text: fmt.Sprintf("%.4g messages a second is back under the threshold of %g", rate, threshold)}
		if s.meter.above {
			event.Kind, event.Text = AboveThreshold, fmt.Sprintf("%.0f messages a second is above the threshold of %g", rate, threshold)
		}
		s.afterwards = append(s.afterwards, func() { s.flow.announce(event) })
	}
}
