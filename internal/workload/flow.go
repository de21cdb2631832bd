// Package workload runs a flow: it reads the inputs, decides which message may
// start and how many instances there are, and settles finished units with the broker.
//
//	reader → admission → scheduler → worker (a flow instance) → settler
package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// settleTime is how long a stop may go on past its grace period, to send the
// outputs of committed units and hand the other messages back.
const settleTime = 3 * time.Second

// Flow is one run of a flow, from Prepare to Stop. A stopped flow is started by making a new one.
type Flow struct {
	host *Host
	plan *flowinstance.Plan
	// log is sampled: it is for what can happen once per message or unit.
	log zerolog.Logger
	// readers has those of the retriers too.
	readers   []*reader
	retriers  []*retrier
	scheduler *scheduler
	settler   *settler
	pruner    *pruner
	counters  counters
	startup   trouble
	mayWork   func() bool

	// intake ends when a stop begins, and work when its grace period is over.
	intake, work         context.Context
	stopIntake, stopWork context.CancelFunc
	feeding              sync.WaitGroup // start-up, the readers and the pruner
	stopOnce             sync.Once
	// resting counts the readers that have found nothing more; done is set once all have.
	resting atomic.Int32
	done    atomic.Bool

	// serving ends after the last unit.
	serving     context.Context
	stopServing context.CancelFunc
	services    sync.WaitGroup
}

// NewFlow makes a flow that does nothing until it is started. It must be stopped, even if it never is.
func (h *Host) NewFlow(plan *flowinstance.Plan, settings Settings) *Flow {
	f := &Flow{host: h, plan: plan, log: sampled(plan.Log)}
	f.startup.log = f.log
	f.intake, f.stopIntake = context.WithCancel(context.Background())
	f.work, f.stopWork = context.WithCancel(context.Background())
	f.serving, f.stopServing = context.WithCancel(context.Background())
	f.scheduler = newScheduler(f, settings)
	for _, feed := range f.scheduler.feeds {
		for _, input := range feed.inputs {
			retrier := f.addRetrier(feed, input)
			for range max(1, input.Readers) {
				r := &reader{flow: f, feed: feed, input: input, retrier: retrier, trouble: trouble{log: f.log}}
				f.readers = append(f.readers, r)
			}
		}
	}
	f.pruner = newPruner(f)
	f.settler = newSettler(f)
	return f
}

// Prepare makes sure of the flow's queues, databases and ledger, and takes no
// message. It is safe beside an older version that is still running. Calling it
// before Start is optional, and tells a deployment whether the flow can work.
func (f *Flow) Prepare(ctx context.Context) error {
	// What is refused matters more to a deployment than what is down, so try everything.
	errs := []error{f.prepareInputsAndQueues(ctx), f.prepareDatabases(ctx), f.plan.DeclareState(ctx, f.exactlyOnce())}
	for _, err := range errs {
		if err != nil && failure.KindOf(err) == failure.Environment {
			return err
		}
	}
	return errors.Join(errs...)
}

func (f *Flow) prepareInputsAndQueues(ctx context.Context) error {
	settings := f.scheduler.currentSettings()
	for _, r := range f.readers {
		if err := r.open(ctx, settings); err != nil {
			return fmt.Errorf("node %s: %w", r.input.Step.Name, err)
		}
	}
	for _, use := range f.plan.Graph.Queues {
		if err := f.plan.Resources.Brokers[use.Broker].Declare(ctx, transport.Queue{Name: use.Queue, Backout: use.Backout}); err != nil {
			return err
		}
	}
	return f.prepareWaiting(ctx, settings)
}

func (f *Flow) prepareDatabases(ctx context.Context) error {
	for _, source := range f.plan.DataSources() {
		if err := ready(ctx, source); err != nil {
			return err
		}
	}
	if f.exactlyOnce() {
		if err := f.plan.CheckWrites(ctx); err != nil {
			return err
		}
		return f.plan.EnsureLedger(ctx)
	}
	return nil
}

func (f *Flow) exactlyOnce() bool { return f.scheduler.currentSettings().Delivery == ExactlyOnce }

// ready waits for a pool to fill, but makes do with a database that grants only some of the connections.
func ready(ctx context.Context, source *database.Source) error {
	err := source.Ready(ctx)
	if stats := source.Pool().Stats(); err != nil && failure.KindOf(err) != failure.Environment && stats.Idle+stats.Active > 0 {
		return nil
	}
	return err
}

// Fence lets units start and outputs leave only while mayWork reports true, and comes before Start. It is for a flow
// that other servers may take over or change: a process that wakes from being frozen must first learn of that.
func (f *Flow) Fence(mayWork func() bool) { f.mayWork = mayWork }

func (f *Flow) isFenced() bool { return f.mayWork != nil && !f.mayWork() }

// Start returns once the flow is reading, or has failed to and is paused, or ctx
// ends. In the last two cases the flow goes on trying.
func (f *Flow) Start(ctx context.Context) {
	tried := make(chan struct{})
	settled := sync.OnceFunc(func() { close(tried) })
	f.scheduler.reserveConnections()
	f.feeding.Go(func() {
		defer settled()
		for err := f.launch(); err != nil; err = f.launch() {
			if f.intake.Err() != nil {
				return
			}
			delay := f.startup.failed(err)
			settled()
			if !sleep(f.intake, delay) {
				return
			}
		}
		f.startup.succeeded()
	})
	select {
	case <-tried:
	case <-ctx.Done():
	}
}

func (f *Flow) launch() error {
	if err := f.Prepare(f.intake); err != nil {
		return err
	}
	for _, t := range f.retriers {
		if err := t.load(f.intake); err != nil {
			return err
		}
	}
	if err := f.plan.OpenState(f.intake, f.exactlyOnce()); err != nil {
		return err
	}
	if err := f.scheduler.start(f.intake); err != nil {
		return err
	}
	for _, r := range f.readers {
		f.feeding.Go(r.run)
	}
	for _, t := range f.retriers {
		f.feeding.Go(func() { t.discover(f.intake) })
	}
	for _, service := range f.plan.Graph.Services {
		f.services.Go(func() { f.serve(service) })
	}
	f.feeding.Go(f.pruner.run)
	return nil
}

// Apply changes the settings while the flow runs. It reports false, and changes
// nothing, for the few that decide how messages are read and claimed: order,
// orderKey, delivery, and which gate with which key. Those take a stop and a new Flow.
func (f *Flow) Apply(settings Settings) (applied bool) {
	s := f.scheduler
	s.update(func(now time.Time) {
		if applied = s.settings.readsLike(settings, f.plan.Graph); !applied {
			return
		}
		s.adopt(settings, now)
		for _, w := range s.crew.idle {
			select {
			case w.reconsider <- struct{}{}:
			default:
			}
		}
	})
	if applied {
		s.reserveConnections()
	}
	return applied
}

// Stop takes no more messages and lets the units in progress finish. When grace
// ends it rolls them back. Every message not finished is handed back to its broker.
func (f *Flow) Stop(grace context.Context) {
	f.stopOnce.Do(func() {
		defer f.stopWork()
		defer context.AfterFunc(grace, f.stopWork)()
		f.stopIntake()
		f.scheduler.stop()
		f.feeding.Wait()
		f.scheduler.wait()

		f.settler.close(f.work)
		if f.settler.unacknowledged.Load() > 0 {
			f.plan.ReportDoubt()
		}
		f.stopServices()
		f.plan.CloseState()
		ctx, cancel := context.WithTimeout(context.Background(), settleTime)
		defer cancel()
		for _, r := range f.readers {
			r.close(ctx)
		}
	})
}
