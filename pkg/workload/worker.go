package workload

import (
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
	// failures counts transient failures in a row.
	failures int
}

func (w *worker) run() {
	if w.instance == nil {
		w.instance = flowinstance.New(w.flow.plan)
	}
	defer w.instance.Disconnect()
	workedAt := time.Now()
	for {
		t, ok := w.next(workedAt)
		if !ok {
			return
		}
		var result flowinstance.Result
		if t.chore != nil {
			t.chore.done <- w.instance.Prune(w.flow.work, t.chore.floors)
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
	var retire, disconnect <-chan time.Time
	if settings := w.flow.scheduler.currentSettings(); !settings.StartInstancesWhenFlowStarts {
		retire = time.After(settings.InstanceIdleTimeout - time.Since(workedAt))
		if timeout := w.flow.plan.ConnectionIdleTimeout(); timeout > 0 {
			disconnect = time.After(timeout - time.Since(workedAt))
		}
	}
	for {
		select {
		case t, ok = <-w.tasks:
			return t, ok
		case <-retire:
			w.flow.scheduler.retire(w)
		case <-disconnect:
			w.instance.Disconnect()
		}
	}
}

func (w *worker) runUnit(t task) flowinstance.Result {
	f := w.flow
	result := w.instance.Run(f.work, t.jobs, t.policy)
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
