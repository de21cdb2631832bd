package workload

import (
	"context"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// scheduler decides when a unit starts, with which messages, on which worker.
// Every event changes its state and calls dispatch; one timer stands for the
// conditions that change with time alone. An idle flow therefore costs nothing.
type scheduler struct {
	flow    *Flow
	workers sync.WaitGroup
	share   share

	// mu guards the rest. Calls out to the host are left to afterwards.
	mu         sync.Mutex
	afterwards []func()

	settings     Settings
	state        schedulerState
	startedAt    time.Time
	feeds        []*feed
	turn         int // the feed that is served first
	pacer        pacer
	meter        meter
	crew         crew
	tuner        *tuner       // nil unless additionalInstances is auto
	layout       *flow.Layout // nil for a flow of one stage
	threads      *threads     // nil unless some stages are shared
	availability availability
	recent       recent
	// awaitsHost is set while a unit waits for one of the host's permits.
	awaitsHost bool
	// chore is ledger work that goes to the next free worker, ahead of any unit.
	chore *chore

	// generation is the context of the present instances.
	generation    context.Context
	endGeneration context.CancelFunc

	brake brake
	// evidenceCame is set when messages have passed while others are suspects.
	evidenceCame bool
	// holds counts the stages of the settler that cannot reach their broker.
	holds int

	timer   *time.Timer
	timerAt time.Time // zero when the timer is not set
}

type schedulerState int

const (
	starting schedulerState = iota
	running
	stopped
)

func newScheduler(f *Flow, settings Settings) *scheduler {
	s := &scheduler{flow: f}
	s.brake.log = f.log
	s.crew.busy = map[*worker]time.Time{}
	for _, inputs := range groupInputs(f.plan.Graph) {
		s.feeds = append(s.feeds, s.newFeed(inputs, settings))
	}
	f.host.feeds.Add(int64(len(s.feeds)))
	s.share.granted = func() { s.update(func(time.Time) {}) }
	s.generation, s.endGeneration = context.WithCancel(f.work)
	s.adopt(settings, time.Now())
	return s
}

// adopt puts settings in force, and forgets only what was learnt under those that changed.
func (s *scheduler) adopt(settings Settings, now time.Time) {
	old := s.settings
	s.settings = settings
	if !settings.threadsLike(old) {
		if s.restage(); s.state == running {
			s.logStages()
		}
	}
	for _, f := range s.feeds {
		f.adopt(settings, old, now)
		f.policy = s.newPolicy(f)
	}
	if settings.Instances() != old.Instances() {
		s.availability = availability{}
	}
	if settings.MaximumRate != old.MaximumRate {
		s.pacer.next = time.Time{}
	}
	if settings.NotificationThreshold == 0 {
		s.meter = meter{}
	}
	switch {
	case settings.AdditionalInstances != Auto:
		s.tuner = nil
	case s.tuner == nil || settings.MaxInstances != old.MaxInstances:
		s.tuner = &tuner{controller: newController(s.tuned().size, settings.MaxInstances), changedAt: now}
	}
}

func (s *scheduler) currentSettings() Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// update runs change under the lock, and then starts whatever it made possible.
func (s *scheduler) update(change func(now time.Time)) {
	s.mu.Lock()
	now := time.Now()
	s.elapse(now)
	change(now)
	for _, f := range s.feeds {
		f.queue.collect()
		if s.state != stopped {
			f.countMemory()
		}
	}
	if s.state == running {
		s.advance(now)
	}
	s.flow.host.giveUpSpare(&s.share)
	for _, f := range s.feeds {
		f.queue.returnSpare()
	}
	afterwards := s.afterwards
	s.afterwards = nil
	s.mu.Unlock()

	for _, do := range afterwards {
		do()
	}
}

// elapse accounts for the time since the last event.
func (s *scheduler) elapse(now time.Time) {
	if s.state != running {
		return
	}
	if s.tuner != nil {
		s.tuner.elapse(now, s.tuned())
	}
	if s.brake.on || s.holds > 0 {
		for _, f := range s.feeds {
			f.queue.clockStart = now // an outage is no wait at the gate
		}
	}
	plan := s.flow.plan
	busy, atCap := s.crew.size-len(s.crew.idle), plan.WaitingAtCap() > 0
	s.availability.elapse(now, crewState{allowed: s.allowed(), busy: busy, short: s.crew.short, held: atCap || plan.WaitingForConnection() > 0})
	s.recent.elapse(now, s.waiting(), atCap)
	if now.Sub(s.recent.sampledAt) > nodeSampling {
		s.recent.sampleNodes(plan.Probe, now)
	}
}

// admit takes in jobs that were read, through a holdback if that is not nil.
func (s *scheduler) admit(f *feed, h *holdback, jobs []*flowinstance.Job) {
	s.update(func(now time.Time) {
		for _, job := range jobs {
			if h != nil {
				h.admit(job, now)
			} else {
				f.queue.add(job, now)
			}
		}
	})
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

// unitResult is a unit that has ended.
type unitResult struct {
	jobs []*flowinstance.Job
	flowinstance.Result
	// settling is how long the settler kept the worker waiting.
	settling time.Duration
}

// unitEnded takes in a unit that has others behind it, and reports whether those should go on.
func (s *scheduler) unitEnded(w *worker, t task, unit unitResult) (goOn bool) {
	s.update(func(now time.Time) {
		s.crew.busy[w] = now
		t.feed.queue.returnPermits(unit.jobs)
		s.learn(t, unit, now)
		goOn = s.state == running && !s.brake.on && s.holds == 0
	})
	return goOn
}

// finished takes back a worker and its jobs. last has no jobs if unitEnded has had it.
// waited is the time that all units of the task spent waiting for connections.
func (s *scheduler) finished(w *worker, t task, last unitResult, waited time.Duration) {
	s.update(func(now time.Time) {
		s.free(w)
		s.flow.host.unitEnded(&s.share)
		t.feed.busy--
		t.feed.memory.working -= t.size
		s.giveBack(t, now)
		if t.probe {
			t.feed.probing = false
		}
		if last.jobs != nil {
			s.learn(t, last, now)
		}
		last.Waited = waited
		s.tune(t, last.Result, now)
	})
}

func (s *scheduler) learn(t task, result unitResult, now time.Time) {
	s.recent.unitEnded(result, now)
	if result.Cancelled && s.settings.ProcessingTimeoutAction.restarts() && t.ctx == s.generation {
		s.restartInstances()
	}
	kind := failure.KindOf(result.Err)
	switch {
	case result.Cut:
		t.feed.sizer.lower(finishedIn(result.jobs)/overrun, now)
	case isSuspectError(result.Err):
		// Small units let several messages pass, one after another, between the suspect's attempts.
		t.feed.sizer.lower(1, now)
	case result.Err != nil && !kind.Pauses() && kind != failure.Shutdown:
		t.feed.sizer.lower(len(result.jobs)/2, now)
	case result.Err == nil && result.Transactions == 1 && !t.started.Before(t.feed.sizer.loweredAt):
		t.feed.sizer.observe(s.settings, len(result.jobs), result.Timing)
	}

	s.brake.unitEnded(result.Err, t.probe, now)
	if s.flow.plan.Evidence.Watching() && finishedIn(result.jobs) > 0 {
		s.evidenceCame = true
	}
}

func finishedIn(jobs []*flowinstance.Job) (count int) {
	for _, job := range jobs {
		if job.Outcome != flowinstance.Pending {
			count++
		}
	}
	return count
}

// hold starts no unit until release is called.
func (s *scheduler) hold() (release func()) {
	s.update(func(time.Time) { s.holds++ })
	return func() { s.update(func(time.Time) { s.holds-- }) }
}

func (s *scheduler) tune(t task, result flowinstance.Result, now time.Time) {
	if s.threads != nil {
		if reason := s.threads.taskEnded(now, t, t.feed.queue.ready > 0); reason != "" {
			to := s.threads.elastic.settled
			s.afterwards = append(s.afterwards, func() { s.flow.plan.Log.Info().Int("threads", to).Msg("elastic: " + reason) })
		}
	}
	if s.tuner == nil || t.feed.separate {
		return
	}
	from := s.tuner.settled
	if reason := s.tuner.unitEnded(now, s.tuned(), t, result); reason != "" {
		to := s.tuner.settled
		s.afterwards = append(s.afterwards, func() { s.flow.plan.Log.Info().Int("from", from).Int("instances", to).Msg("auto: " + reason) })
	}
}

// stop starts no more units. Workers end as they come free.
func (s *scheduler) stop() {
	s.update(func(time.Time) {
		s.state = stopped
		if s.timer != nil {
			s.timer.Stop()
		}
		for len(s.crew.idle) > 0 {
			s.crew.dismiss(0)
		}
		for _, f := range s.feeds {
			f.room.Broadcast()
		}
	})
}

// wait returns when every worker has ended, and gives up the flow's claim on its gate and its pools.
func (s *scheduler) wait() {
	s.workers.Wait()
	s.flow.plan.Evidence.Forget()
	s.update(func(time.Time) {
		s.pacer.release()
		s.flow.host.feeds.Add(-int64(len(s.feeds)))
		for _, f := range s.feeds {
			f.memory.buffer.Clear()
			if f.queue.user != nil {
				f.queue.user.leave()
				f.queue.user = nil
			}
		}
	})
	s.reserveConnections()
}
