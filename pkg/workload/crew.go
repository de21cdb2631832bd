package workload

import (
	"context"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/pkg/flowinstance"
)

// growthPace is how long messages must wait before an instance is added, and so the least time between two.
const growthPace = 20 * time.Millisecond

// crew is a flow's workers. The scheduler's lock guards it.
type crew struct {
	size, peak int
	// idle is a stack. Reusing the newest lets the spare ones at the bottom time out.
	idle []*worker
	// shortSince is when a unit first had to wait for a worker; zero if none waits.
	shortSince time.Time
	// unreserve undoes the flow's reservations in its pools.
	unreserve []func()
}

func (c *crew) assign(t task) {
	last := len(c.idle) - 1
	c.idle[last].tasks <- t
	c.idle = c.idle[:last]
}

// dismiss ends an idle worker.
func (c *crew) dismiss(index int) {
	close(c.idle[index].tasks)
	c.idle = slices.Delete(c.idle, index, index+1)
	c.size--
}

// standing is how many workers exist whatever the load.
func (s *scheduler) standing() int {
	if s.settings.StartInstancesWhenFlowStarts {
		return s.settings.Instances()
	}
	return 1
}

// start makes the standing instances, with their own connections if they are
// to be made ahead, and begins to dispatch.
func (s *scheduler) start(ctx context.Context) error {
	s.mu.Lock()
	instances := make([]*flowinstance.Instance, s.standing())
	connect := s.settings.StartInstancesWhenFlowStarts
	s.mu.Unlock()

	var err error
	for i := range instances {
		instances[i] = flowinstance.New(s.flow.plan)
		if connect && err == nil {
			err = instances[i].Connect(ctx)
		}
	}
	started := false
	s.update(func(time.Time) {
		if started = err == nil && s.state == starting; started {
			s.state = running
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
	w := &worker{flow: s.flow, instance: instance, tasks: make(chan task, 1)}
	s.crew.idle = append(s.crew.idle, w)
	s.crew.size++
	s.crew.peak = max(s.crew.peak, s.crew.size)
	s.workers.Go(w.run)
}

// grow adds a worker for a waiting unit, if one is allowed and could help. More
// instances cannot help while the present ones wait for connections.
func (s *scheduler) grow(now time.Time) bool {
	if s.crew.size >= s.settings.Instances() || s.braked {
		return false
	}
	if s.crew.shortSince.IsZero() || s.flow.plan.WaitingForConnection() > 0 {
		s.crew.shortSince = now
	}
	if at := s.crew.shortSince.Add(growthPace); at.After(now) {
		s.wakeAt(at, now)
		return false
	}
	s.crew.shortSince = now
	s.hire(nil)
	return true
}

// free makes a worker idle, or ends it if the flow has no place for it.
func (s *scheduler) free(w *worker) {
	s.crew.idle = append(s.crew.idle, w)
	if s.state == stopped || s.crew.size > s.settings.Instances() {
		s.crew.dismiss(len(s.crew.idle) - 1)
	}
}

// retire ends a worker that has been idle for long, unless it is one of the standing ones.
func (s *scheduler) retire(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.crew.idle, w); i >= 0 && s.crew.size > s.standing() {
		s.crew.dismiss(i)
	}
}

// reserveConnections keeps a pooled connection open for each instance that is made ahead.
func (s *scheduler) reserveConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, undo := range s.crew.unreserve {
		undo()
	}
	s.crew.unreserve = nil
	if s.state == stopped || !s.settings.StartInstancesWhenFlowStarts {
		return
	}
	for _, source := range s.flow.plan.DataSources() {
		if !source.PerInstance() {
			s.crew.unreserve = append(s.crew.unreserve, source.Pool().Reserve(s.standing()))
		}
	}
}
