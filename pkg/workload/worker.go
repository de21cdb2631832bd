package workload

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/flowinstance"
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
}

func (w *worker) run() {
	if w.instance == nil {
		w.instance = flowinstance.New(w.flow.plan)
	}
	defer func() { w.instance.Disconnect() }()
	workedAt := time.Now()
	for {
		t, ok := w.next(workedAt)
		if !ok {
			return
		}
		if t.ctx != w.generation {
			w.instance.Disconnect()
			w.instance, w.generation = flowinstance.New(w.flow.plan), t.ctx
		}
		var result flowinstance.Result
		if t.chore != nil {
			t.chore.run(t.ctx, w.instance)
		} else {
			result = w.runUnit(t)
			workedAt = time.Now()
		}
		w.flow.scheduler.finished(w, t, result)
	}
}

// next waits for a task. Meanwhile an on-demand instance closes its own
// connections and retires, each when its time comes.
func (w *worker) next(workedAt time.Time) (t task, ok bool) {
	select {
	case t, ok = <-w.tasks:
		return t, ok
	default:
	}
	retire, disconnect := w.prepareToIdle(workedAt)
	for {
		select {
		case t, ok = <-w.tasks:
			return t, ok
		case <-w.reconsider:
			retire, disconnect = w.prepareToIdle(workedAt)
		case <-retire:
			w.flow.scheduler.retire(w)
		case <-disconnect:
			w.instance.Disconnect()
		}
	}
}

func (w *worker) prepareToIdle(workedAt time.Time) (retire, disconnect <-chan time.Time) {
	settings := w.flow.scheduler.currentSettings()
	if settings.precreates() {
		if !w.connected {
			w.connected = true
			_ = w.instance.Connect(w.flow.intake) // its first unit tries again, and reports
		}
		return nil, nil
	}
	w.connected = false
	if timeout := w.flow.plan.ConnectionIdleTimeout(); timeout > 0 {
		disconnect = time.After(timeout - time.Since(workedAt))
	}
	return time.After(settings.InstanceIdleTimeout - time.Since(workedAt)), disconnect
}

func (w *worker) runUnit(t task) flowinstance.Result {
	f := w.flow
	result := w.instance.Run(t.ctx, t.jobs, t.policy)
	f.counters.record(t.jobs, result)
	// Outputs join the settler's line before their keys are released, which keeps them in order.
	f.settler.add(t.jobs)

	kind := failure.KindOf(result.Err)
	if result.Err == nil || kind != failure.Transient && kind != failure.Deadlock {
		w.failures = 0
		return result
	}
	// The worker waits with its messages in hand, so that it does not run later ones first.
	w.failures++
	if w.failures&(w.failures-1) == 0 { // the first, second, fourth, eighth...
		f.log.Warn().Err(result.Err).Int("failures", w.failures).Msg("trying a unit again")
	}
	sleep(f.intake, backoff(w.failures))
	return result
}
