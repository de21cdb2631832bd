package workload

import (
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

const (
	// maxReady bounds the messages kept ready for a flow's instances, unless one unit needs more.
	maxReady = 2048
	// lookAhead is how far a flow reads past messages that cannot start yet, to find some that can.
	lookAhead = 1000
	// brakedReadAhead is enough to probe with, and to compare a slow message with others.
	brakedReadAhead = 8
	// maxWaitingBytes bounds all messages in admission.
	maxWaitingBytes = 2 * maxUnitBytes
)

// scheduler decides when a unit starts, with which messages, on which worker.
// Every event changes its state and calls dispatch; one timer stands for the
// conditions that change with time alone. An idle flow therefore costs nothing.
type scheduler struct {
	flow    *Flow
	brake   trouble
	workers sync.WaitGroup

	// mu guards the rest. Nothing that blocks is called under it.
	mu       sync.Mutex
	room     sync.Cond // signalled when readers may have room
	settings Settings
	state    schedulerState
	queue    *admission
	sizer    sizer
	crew     crew
	// chore is ledger work that goes to the next free worker, ahead of any unit.
	chore *chore

	// After overload or an environment fault the flow is braked: it reads nothing,
	// and from probeAt on it runs one unit, the probe, until one succeeds.
	braked  bool
	probing bool
	probeAt time.Time

	timer   *time.Timer
	timerAt time.Time // zero when the timer is not set
}

type schedulerState int

const (
	starting schedulerState = iota
	running
	stopped
)

// task is what a worker is given: a unit or a chore.
type task struct {
	jobs   []*flowinstance.Job
	policy flowinstance.Policy
	probe  bool
	chore  *chore
}

func newScheduler(f *Flow, settings Settings) *scheduler {
	s := &scheduler{
		flow: f, brake: trouble{log: f.log}, settings: settings,
		queue: newAdmission(settings.Order != Unordered), sizer: newSizer(settings),
	}
	s.room.L = &s.mu
	return s
}

func (s *scheduler) currentSettings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// update runs change under the lock, and then starts whatever it made possible.
func (s *scheduler) update(change func(now time.Time)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	change(now)
	if s.state != running {
		return
	}
	s.wakeAt(s.queue.resume(now), now)
	s.dispatch(now)
	if _, hasRoom := s.window(); hasRoom {
		s.room.Broadcast()
	}
}

func (s *scheduler) admit(jobs []*flowinstance.Job) {
	s.update(func(now time.Time) {
		for _, job := range jobs {
			s.queue.add(job, now)
		}
	})
}

func (s *scheduler) dispatch(now time.Time) {
	if s.chore != nil && len(s.crew.idle) > 0 {
		s.crew.assign(task{chore: s.chore})
		s.chore = nil
	}
	for s.unitIsDue(now) {
		if len(s.crew.idle) == 0 && !s.grow(now) {
			return
		}
		s.crew.assign(task{
			jobs:  s.queue.take(s.unitSize(), maxUnitBytes),
			probe: s.braked,
			policy: flowinstance.Policy{
				ExactlyOnce:      s.settings.Delivery == ExactlyOnce,
				Ordered:          s.settings.Order != Unordered,
				BackoutThreshold: s.settings.BackoutThreshold,
				Waiting:          s.peek,
			},
		})
		s.probing = s.braked
	}
	s.crew.shortSince = time.Time{}
}

// unitIsDue reports whether a unit should start now, given a free worker.
func (s *scheduler) unitIsDue(now time.Time) bool {
	if s.queue.ready == 0 || s.probing {
		return false
	}
	var due time.Time
	switch {
	case s.braked:
		due = s.probeAt
	case s.settings.CommitInterval > 0 && s.queue.ready < s.sizer.limit && s.queue.bytes < maxUnitBytes:
		due = s.queue.oldest().Add(s.settings.CommitInterval)
	}
	s.wakeAt(due, now)
	return !due.After(now)
}

func (s *scheduler) unitSize() int {
	if s.settings.CommitCount != Auto || s.settings.CommitInterval > 0 {
		return s.sizer.limit
	}
	sharers := s.parallelism()
	return min(s.sizer.limit, (s.queue.ready+sharers-1)/sharers)
}

func (s *scheduler) peek() []*flowinstance.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.peek(2 * brakedReadAhead)
}

// parallelism is how many units can run at once.
func (s *scheduler) parallelism() int {
	if s.settings.Order == QueueOrder {
		return 1
	}
	return max(1, s.crew.size)
}

// wakeAt makes sure of a dispatch at or before a time in the future.
func (s *scheduler) wakeAt(at, now time.Time) {
	if !at.After(now) || !s.timerAt.IsZero() && !at.Before(s.timerAt) {
		return
	}
	s.timerAt = at
	if s.timer != nil {
		s.timer.Reset(at.Sub(now))
		return
	}
	s.timer = time.AfterFunc(at.Sub(now), func() {
		s.update(func(time.Time) { s.timerAt = time.Time{} })
	})
}

// finished takes back a worker and its task.
func (s *scheduler) finished(w *worker, t task, result flowinstance.Result) {
	s.update(func(now time.Time) {
		s.free(w)
		if t.chore != nil {
			return
		}
		s.queue.giveBack(t.jobs)
		if t.probe {
			s.probing = false
		}
		s.learn(t, result, now)
	})
}

func (s *scheduler) learn(t task, result flowinstance.Result, now time.Time) {
	if result.Err == nil {
		if result.Transactions == 1 {
			s.sizer.observe(s.settings, len(t.jobs), result.Timing)
		}
		if t.probe {
			s.braked = false
			s.brake.succeeded()
		}
		return
	}
	switch kind := failure.KindOf(result.Err); kind {
	case failure.Transient, failure.Shutdown:
	case failure.Deadlock:
		s.sizer.halve(len(t.jobs))
	default:
		if kind == failure.Timeout {
			s.sizer.halve(len(t.jobs))
		}
		// Units that began before the brake tell nothing new.
		if t.probe || !s.braked {
			s.braked, s.probeAt = true, now.Add(s.brake.failed(result.Err))
		}
	}
}

// awaitRoom blocks until a reader should read, and says how much. It reports false once the flow stops.
func (s *scheduler) awaitRoom() (transport.Window, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.state == running {
		if window, hasRoom := s.window(); hasRoom {
			return window, true
		}
		s.room.Wait()
	}
	return transport.Window{}, false
}

// window keeps between one and two rounds of work ready. The rest of a backlog
// stays on the broker, where other servers can take it.
func (s *scheduler) window() (w transport.Window, hasRoom bool) {
	round := max(s.sizer.limit, min(s.parallelism()*s.sizer.appetite(), maxReady))
	if s.braked {
		round = brakedReadAhead
	}
	most := 2 * round
	if s.settings.Order != QueueOrder {
		most += lookAhead
	}
	w = transport.Window{Count: min(2*round-s.queue.ready, most-s.queue.count), Bytes: maxWaitingBytes - s.queue.bytes}
	return w, w.Count > round/2 && s.queue.ready < round && w.Bytes > maxUnitBytes
}

// stop starts no more units. Workers end as they come free.
func (s *scheduler) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = stopped
	if s.timer != nil {
		s.timer.Stop()
	}
	for len(s.crew.idle) > 0 {
		s.crew.dismiss(0)
	}
	s.room.Broadcast()
}

// wait returns when every worker has ended, and gives up the flow's claim on its pools.
func (s *scheduler) wait() {
	s.workers.Wait()
	s.reserveConnections()
}
