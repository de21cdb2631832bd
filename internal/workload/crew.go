package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
)

// growthPace is how long messages must wait before an instance is added, and so the least time between two.
const growthPace = 20 * time.Millisecond

// crew is a flow's workers. The scheduler's lock guards it.
type crew struct {
	size, peak int
	// idle is a stack. Reusing the newest lets the spare ones at the bottom time out.
	idle []*worker
	// busy has the others, each with when it last began a unit.
	busy map[*worker]time.Time
	// fresh counts the workers that have not finished a task yet.
	fresh int
	// short is set while a unit waits for a worker. The wait that may earn another began at shortSince.
	short      bool
	shortSince time.Time
	// unreserve undoes the flow's reservations in its pools.
	unreserve []func()
}

func (c *crew) assign(t task) {
	last := len(c.idle) - 1
	c.idle[last].tasks <- t
	c.busy[c.idle[last]] = time.Now()
	c.idle = c.idle[:last]
}

// dismiss ends an idle worker.
func (c *crew) dismiss(index int) {
	c.season(c.idle[index])
	close(c.idle[index].tasks)
	c.idle = slices.Delete(c.idle, index, index+1)
	c.size--
}

func (c *crew) season(w *worker) {
	if !w.seasoned {
		w.seasoned = true
		c.fresh--
	}
}

// standing is how many workers exist whatever the load.
func (s *scheduler) standing() int {
	if s.settings.precreates() {
		return s.settings.Instances()
	}
	return len(s.feeds)
}

// allowed is the most workers that there may be now.
func (s *scheduler) allowed() int { return s.settings.instancesAt(s.level()) }

// fitCrew hires the standing workers, and ends idle ones that the flow has no place for.
// Their connections go too: fewer instances are meant to spare the database.
func (s *scheduler) fitCrew() {
	for s.crew.size < s.standing() {
		s.hire(nil)
	}
	surplus := min(s.crew.size-s.allowed(), s.spare())
	if surplus <= 0 {
		return
	}
	for range surplus {
		s.crew.dismiss(0)
	}
	for _, source := range s.flow.plan.DataSources() {
		source.Pool().Trim(surplus)
	}
}

// start makes the standing instances, with their own connections if they are
// to be made ahead, and begins to dispatch.
func (s *scheduler) start(ctx context.Context) error {
	s.mu.Lock()
	instances := make([]*flowinstance.Instance, s.standing())
	connect := s.settings.precreates()
	s.mu.Unlock()

	var err error
	for i := range instances {
		instances[i] = flowinstance.New(s.flow.plan)
		if connect && err == nil {
			err = instances[i].Connect(ctx)
		}
	}
	started := false
	s.update(func(now time.Time) {
		if started = err == nil && s.state == starting; started {
			s.state, s.startedAt = running, now
			s.logStages()
			if limit := s.settings.GateLimit; limit > 0 {
				for _, f := range s.feeds {
					f.queue.user = s.flow.host.gates.join(cmp.Or(s.settings.GateName, s.flow.plan.Graph.Name), limit, s.flow.host.Quotas, s.share.granted)
				}
			}
			for _, instance := range instances {
				s.hire(instance)
			}
		}
	})
	if !started {
		for _, instance := range instances {
			instance.Disconnect()
		}
	}
	return err
}

// hire adds an idle worker. Without an instance, it makes its own.
func (s *scheduler) hire(instance *flowinstance.Instance) {
	w := &worker{flow: s.flow, instance: instance, generation: s.generation, tasks: make(chan task, 1), reconsider: make(chan struct{}, 1)}
	s.crew.idle = append(s.crew.idle, w)
	s.crew.size++
	s.crew.fresh++
	s.crew.peak = max(s.crew.peak, s.crew.size)
	s.workers.Go(w.run)
}

// grow adds a worker for a waiting unit, if one is allowed and could help. More
// instances cannot help while the present ones wait for connections or memory, or at a cap.
func (s *scheduler) grow(now time.Time) bool {
	if s.crew.size >= s.allowed() || s.brake.on {
		return false
	}
	plan := s.flow.plan
	if s.crew.shortSince.IsZero() || plan.WaitingForConnection()+plan.WaitingAtCap()+plan.WaitingForMemory() > 0 {
		s.crew.shortSince = now
	}
	if at := s.crew.shortSince.Add(growthPace); at.After(now) {
		s.wakeAt(at, now)
		return false
	}
	s.crew.shortSince = now
	s.hire(nil)
	if s.tuner != nil {
		s.tuner.restart(now)
	}
	return true
}

// free makes a worker idle, or ends it if the flow has stopped.
func (s *scheduler) free(w *worker) {
	s.crew.season(w)
	delete(s.crew.busy, w)
	s.crew.idle = append(s.crew.idle, w)
	if s.state == stopped {
		s.crew.dismiss(len(s.crew.idle) - 1)
	}
}

// retire ends a worker that has been idle for long, unless it is one of the standing ones.
func (s *scheduler) retire(w *worker) {
	s.update(func(now time.Time) {
		i := slices.Index(s.crew.idle, w)
		if i < 0 || s.crew.size <= s.standing() || s.spare() <= 0 {
			return
		}
		s.crew.dismiss(i)
		if s.tuner != nil { // what it learnt is too old to rush back to
			s.tuner = &tuner{controller: newController(s.tuned().size, s.settings.MaxInstances), changedAt: now}
		}
	})
}

// reserveConnections keeps a pooled connection open for each instance that is made ahead.
func (s *scheduler) reserveConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The old ones end after the new are made, so that no connection closes in between.
	defer func(old []func()) {
		for _, undo := range old {
			undo()
		}
	}(s.crew.unreserve)
	s.crew.unreserve = nil
	if s.state == stopped || !s.settings.precreates() {
		return
	}
	for _, source := range s.flow.plan.DataSources() {
		if !source.PerInstance() {
			s.crew.unreserve = append(s.crew.unreserve, source.Pool().Reserve(s.standing()))
		}
	}
}
