package workload

import (
	"context"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// worker is the goroutine of one flow instance.
type worker struct {
	flow     *Flow
	instance *flowinstance.Instance
	// tasks has room for the one task that the scheduler gives an idle worker. Closing it ends the worker.
	tasks chan task
	// reconsider tells an idle worker that the settings have changed.
	reconsider chan struct{}
	// generation is the context that the instance was made for.
	generation context.Context
	// seasoned, which the scheduler's lock guards, is set once it has finished a task.
	seasoned bool
	// connected is set once it has opened its own connections ahead, as a live change can call for.
	connected bool
	// failures counts transient failures in a row.
	failures int
	// workedAt is when it last finished a unit, and tickedAt when a tick was last due.
	workedAt, tickedAt time.Time
}

func (w *worker) run() {
	if w.instance == nil {
		w.instance = flowinstance.New(w.flow.plan)
	}
	defer func() { w.instance.Disconnect() }()
	w.workedAt = time.Now()
	for t, ok := w.next(); ok; t, ok = w.next() {
		if t.ctx != w.generation {
			w.instance.Disconnect()
			w.instance, w.generation = flowinstance.New(w.flow.plan), t.ctx
		}
		switch {
		case t.tick:
			w.tick(t)
		case t.chore != nil:
			t.chore.run(t.ctx, w.instance)
			w.flow.scheduler.update(func(time.Time) { w.flow.scheduler.free(w) })
		default:
			w.runUnits(t)
		}
	}
}

// idleTimers are what an idle worker does besides waiting. A nil one never fires.
type idleTimers struct {
	retire, disconnect, tick <-chan time.Time
}

// next waits for a task. Meanwhile an on-demand instance closes its own
// connections and retires, each when its time comes.
func (w *worker) next() (t task, ok bool) {
	select {
	case t, ok = <-w.tasks:
		return t, ok
	default:
	}
	timers := w.prepareToIdle()
	for {
		select {
		case t, ok = <-w.tasks:
			return t, ok
		case <-w.reconsider:
			timers = w.prepareToIdle()
		case <-timers.retire:
			w.flow.scheduler.retire(w)
		case <-timers.disconnect:
			w.instance.Disconnect()
		case w.tickedAt = <-timers.tick:
			w.flow.scheduler.offerTick(w)
			timers = w.prepareToIdle()
		}
	}
}

func (w *worker) prepareToIdle() (timers idleTimers) {
	settings, idle := w.flow.scheduler.currentSettings(), time.Since(w.workedAt)
	if settings.TickInterval > 0 && w.flow.plan.Graph.Ticks {
		timers.tick = time.After(settings.TickInterval - min(idle, time.Since(w.tickedAt)))
	}
	if settings.precreates() {
		if !w.connected {
			w.connected = true
			_ = w.instance.Connect(w.flow.intake) // its first unit tries again, and reports
		}
		return timers
	}
	w.connected = false
	if timeout := w.flow.plan.ConnectionIdleTimeout(); timeout > 0 {
		timers.disconnect = time.After(timeout - idle)
	}
	timers.retire = time.After(settings.InstanceIdleTimeout - idle)
	return timers
}

func (w *worker) runUnits(t task) {
	f := w.flow
	var last unitResult
	var waited time.Duration
	left := len(t.jobs)
	for jobs, result := range w.instance.RunAll(t.ctx, slices.Collect(slices.Chunk(t.jobs, t.unitSize)), t.policy) {
		f.counters.record(jobs, result)
		f.expectCopies(jobs)
		// Outputs join the settler's line before their keys are released, which keeps them in order.
		committed := time.Now()
		f.settler.add(jobs, result.Memory)
		last, left, waited = unitResult{jobs, result, time.Since(committed)}, left-len(jobs), waited+result.Waited
		if left > 0 && result.Err == nil {
			goOn := f.scheduler.unitEnded(w, t, last)
			if last = (unitResult{}); !goOn {
				break
			}
		}
	}
	// The worker waits with its messages in hand, so that it does not run later ones first.
	w.backOff(last.Err)
	w.workedAt = time.Now()
	f.scheduler.finished(w, t, last, waited)
}

func (w *worker) backOff(err error) {
	kind := failure.KindOf(err)
	passing := kind == failure.Transient || kind == failure.Deadlock || kind == failure.Doubtful && !isSuspectError(err)
	if !passing {
		w.failures = 0
		return
	}
	w.failures++
	if w.failures&(w.failures-1) == 0 { // the first, second, fourth, eighth...
		w.flow.log.Warn().Err(err).Int("failures", w.failures).Msg("trying a unit again")
	}
	sleep(w.flow.intake, backoff(w.failures))
}
