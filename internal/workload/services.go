package workload

import (
	"context"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
)

func (f *Flow) running(settings Settings) flow.Running {
	return flow.Running{
		Resources: &f.plan.Resources, Log: f.plan.Log, Ordered: settings.Order != Unordered,
		Quarantined: f.recordQuarantine, Paused: f.turnsCallersAway,
	}
}

// turnsCallersAway reports an outage that every request would meet. Messages that fail at a node are
// none, however many they are: the next may pass, or take another way.
func (f *Flow) turnsCallersAway() bool {
	_, cause := f.worstTrouble(func(err error) bool { return !isSuspectError(err) })
	return pauses(cause)
}

// serve runs a node's service until the flow has stopped.
func (f *Flow) serve(service flow.Service) {
	t := trouble{log: f.log}
	for {
		err := service(f.serving, f.running(f.scheduler.currentSettings()))
		if err == nil || f.serving.Err() != nil || !sleep(f.serving, t.failed(err)) {
			return
		}
	}
}

// Done reports whether every input has come to its end.
func (f *Flow) Done() bool { return f.done.Load() }

// restAtEnd reports whether a reader that found nothing more should look again. When
// all rest at once, the host is asked to stop the flow.
func (f *Flow) restAtEnd() (lookAgain bool) {
	const rest = time.Second
	defer f.resting.Add(-1)
	if int(f.resting.Add(1)) < len(f.readers)-len(f.retriers) || f.awaitsRetries() {
		return sleep(f.intake, rest) && !f.Done()
	}
	if f.pruner.hasKeys() { // a short run has not got to that
		ctx, cancel := context.WithTimeout(f.intake, settleTime)
		defer cancel()
		_, _ = f.pruner.prune(ctx, true) // failing that, the next run does it
	}
	if !f.done.Swap(true) && f.host.Done != nil {
		f.plan.Log.Info().Msg("the inputs have nothing more")
		go f.host.Done(f.plan.Graph.Name)
	}
	return false
}

func (f *Flow) stopServices() {
	f.stopServing()
	f.services.Wait()
}
