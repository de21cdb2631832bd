package workload

import (
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// offerTick gives an idle worker a tick, unless no unit could start now either.
func (s *scheduler) offerTick(w *worker) {
	s.update(func(now time.Time) {
		i := slices.Index(s.crew.idle, w)
		if i < 0 || s.state != running || s.brake.on || s.holds > 0 || s.fenced(now) || !s.flow.host.take(&s.share) {
			return
		}
		s.crew.idle = slices.Delete(s.crew.idle, i, i+1)
		w.tasks <- task{ctx: s.generation, policy: s.feeds[0].policy, tick: true}
	})
}

// ticked takes the worker back where it was: among the least used, since a tick must not keep it from retiring.
func (s *scheduler) ticked(w *worker) {
	s.update(func(time.Time) {
		s.flow.host.unitEnded(&s.share)
		if s.free(w); s.state != stopped {
			s.crew.idle = slices.Insert(s.crew.idle[:len(s.crew.idle)-1], 0, w)
		}
	})
}

func (w *worker) tick(t task) {
	job, err := w.instance.Tick(t.ctx, t.policy)
	switch {
	case err != nil && failure.KindOf(err) != failure.Shutdown:
		w.flow.log.Warn().Err(err).Msg("a tick failed, and was rolled back")
	case job.Records > 0, job.UsedState():
		w.flow.counters.recordTick(job)
		w.flow.settler.add([]*flowinstance.Job{job}, nil)
	}
	w.flow.scheduler.ticked(w)
}
