package workload

import (
	"context"
	"errors"
	"fmt"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// reader moves one input's messages from its broker into admission.
type reader struct {
	flow     *Flow
	feed     *feed
	input    *flow.Input
	receiver transport.Receiver // nil until open succeeds
	trouble  trouble
	backlog  backlog
	// retrier is that of its input; nil if that has none.
	retrier *retrier

	orderKey, gateKey keyFunc // nil where there is none
	scope             expression.Scope
}

type keyFunc func(*message.Message) (string, error)

// readsCopies reports whether it reads the messages that have waited, and not the input itself.
func (r *reader) readsCopies() bool { return r.retrier != nil && r.retrier.reader == r }

func (r *reader) holdback() *holdback {
	if r.retrier == nil {
		return nil
	}
	return r.retrier.order
}

func (r *reader) chooseKeys(settings Settings) {
	if settings.Order == KeyOrder {
		r.orderKey = r.evaluator(settings.OrderKey)
	} else if settings.ordersByInput(r.input) {
		r.orderKey = r.input.OrderKey
	}
	if settings.GateLimit > 0 {
		r.gateKey = r.evaluator(settings.GateKey)
	}
}

func (r *reader) open(ctx context.Context, settings Settings) error {
	if r.receiver != nil {
		return nil
	}
	r.chooseKeys(settings)
	if r.input.Broker != "" {
		if err := r.flow.plan.Resources.Brokers[r.input.Broker].Declare(ctx, transport.Queue{Name: r.input.BackoutQueue, Backout: true}); err != nil {
			return err
		}
	}
	receiver, err := r.openSource(ctx, settings)
	if err == nil {
		if r.receiver = receiver; r.input.Cut != nil {
			r.receiver = r.input.Cut.Identify(receiver)
		}
	}
	return err
}

func (r *reader) openSource(ctx context.Context, settings Settings) (transport.Receiver, error) {
	if r.input.Open != nil {
		running := r.flow.running(settings)
		running.Instances = func() int { return r.flow.scheduler.currentSettings().InstancesOf(r.input) }
		running.Ordered = settings.Ordered(r.input)
		return r.input.Open(ctx, running)
	}
	broker, source := r.flow.plan.Resources.Brokers[r.input.Broker], r.input.Source
	if settings.Delivery == ExactlyOnce && !broker.Guarantees().StableIdentities {
		return nil, failure.Errorf(failure.Environment, "broker %s gives messages no stable identity; set delivery: atLeastOnce", r.input.Broker)
	}
	if r.input.Cut != nil {
		if err := broker.Declare(ctx, transport.Queue{Name: source.Queue, Internal: true}); err != nil {
			return nil, err
		}
	}
	source.Ordered, source.ExactlyOnce = settings.Ordered(r.input), settings.Delivery == ExactlyOnce
	return broker.Open(ctx, source)
}

// health is that of the broker that the input reads, or backs out to.
func (r *reader) health() error {
	if r.input.Broker == "" {
		return nil
	}
	return r.flow.plan.Resources.Brokers[r.input.Broker].Health()
}

func (r *reader) run() {
	ctx := r.flow.intake
	r.watchBacklog()
	if r.input.Await != nil {
		r.input.Await(ctx, r.flow.running(r.flow.scheduler.currentSettings()))
	}
	for {
		if h := r.holdback(); h != nil && !r.readsCopies() {
			r.flow.scheduler.awaitHoldback(h)
		}
		window, running := r.flow.scheduler.awaitRoom(r.feed, max(1, r.input.Readers))
		if !running {
			return
		}
		r.backlog.asking()
		deliveries, err := r.receive(ctx, window)
		r.backlog.answered()
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, transport.ErrDone) {
			if r.flow.restAtEnd() {
				continue
			}
			return
		}
		if err != nil {
			sleep(ctx, r.trouble.failed(err))
			continue
		}
		jobs := make([]*flowinstance.Job, len(deliveries))
		for i, d := range deliveries {
			jobs[i] = r.newJob(d)
		}
		r.backlog.add(jobs)
		r.flow.scheduler.admit(r.feed, r.holdback(), jobs)
	}
}

// receive ends a pause as soon as the input works again, though its queue may be empty.
func (r *reader) receive(ctx context.Context, window transport.Window) ([]transport.Delivery, error) {
	if _, cause := r.trouble.current(); cause == nil {
		return r.receiver.Receive(ctx, window)
	}
	probe, cancel := context.WithTimeout(ctx, lastBackoff)
	defer cancel()
	deliveries, err := r.receiver.Receive(probe, window)
	if err != nil && probe.Err() != nil {
		err = r.health()
	}
	if err == nil {
		r.trouble.succeeded()
	}
	return deliveries, err
}

func (r *reader) newJob(d transport.Delivery) *flowinstance.Job {
	var job *flowinstance.Job
	switch {
	case r.readsCopies():
		job = flowinstance.ResumeJob(r.input, d.ID, waiting.Read(d))
	case r.input.ReadsQueue() && d.Headers[transport.ReplayID] != nil:
		job = flowinstance.NewReplayedJob(r.input, d, r.sharedName(d))
	default:
		job = flowinstance.NewJob(r.input, d)
	}
	if r.retrier != nil {
		job.Retries = r.retrier.Retries
	}
	job.Receiver, job.Span = r.receiver, r.flow.plan.Probe.StartSpan(r.input, job.Headers)
	defer r.chargeKeys(job)()
	defer job.Weigh()
	job.Key, job.GateKey = keyOf(job, "orderKey", r.orderKey), keyOf(job, "gate.key", r.gateKey)
	if h := r.holdback(); h != nil && r.readsCopies() {
		job.Key = h.copies.Key(d.ID) // an expression need not give the same twice
	}
	return job
}

// sharedName is the same for all readers that share the messages of a delivery's queue.
func (r *reader) sharedName(d transport.Delivery) string {
	if r.flow.plan.Resources.Brokers[r.input.Broker].Guarantees().Offsets { // its identities differ between partitions
		return r.input.Source.Queue + " " + r.input.Source.Consumer
	}
	return d.ID.Source
}

func (r *reader) evaluator(e *expression.Expression) keyFunc {
	if e == nil {
		return nil
	}
	return func(m *message.Message) (string, error) {
		r.scope.Message = m
		key, err := e.Eval(&r.scope)
		if err != nil {
			return "", err
		}
		return message.Text(key)
	}
}

// keyOf condemns a job that has none.
func keyOf(job *flowinstance.Job, setting string, key keyFunc) string {
	if key == nil {
		return ""
	}
	text, err := key(job.Message)
	if err != nil {
		job.Condemn(fmt.Errorf("%s: %w", setting, err))
	}
	return text
}

func (r *reader) close(ctx context.Context) {
	if r.receiver == nil {
		return
	}
	if err := r.receiver.Close(ctx); err != nil {
		r.flow.log.Warn().Err(err).Msg("could not hand messages back; the broker will redeliver them when they expire")
	}
}
