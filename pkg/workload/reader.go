package workload

import (
	"context"
	"fmt"

	"github.com/integrationserver/integrationserver/pkg/expression"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/flow"
	"github.com/integrationserver/integrationserver/pkg/flowinstance"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

// reader moves one input's messages from its broker into admission.
type reader struct {
	flow     *Flow
	input    *flow.Input
	receiver transport.Receiver // nil until open succeeds
	trouble  trouble

	orderKey, gateKey *expression.Expression
	scope             expression.Scope
}

func (r *reader) open(ctx context.Context, settings Settings) error {
	if r.receiver != nil {
		return nil
	}
	broker := r.flow.plan.Brokers[r.input.Broker]
	source := r.input.Source
	source.Ordered = settings.Order != Unordered
	if settings.Order == KeyOrder {
		r.orderKey = settings.OrderKey
	}
	if settings.GateLimit > 0 {
		r.gateKey = settings.GateKey
	}
	receiver, err := broker.Open(ctx, source)
	if err != nil {
		return err
	}
	err = broker.Declare(ctx, transport.Queue{Name: r.input.BackoutQueue, Backout: true})
	if err == nil && !broker.Guarantees().StableIdentities && settings.Delivery == ExactlyOnce {
		err = failure.Errorf(failure.Environment, "broker %s gives messages no stable identity; set delivery: atLeastOnce", r.input.Broker)
	}
	if err != nil {
		_ = receiver.Close(ctx) // it holds nothing
		return err
	}
	r.receiver = receiver
	return nil
}

func (r *reader) run() {
	ctx := r.flow.intake
	for {
		window, running := r.flow.scheduler.awaitRoom(max(1, r.input.Readers))
		if !running {
			return
		}
		deliveries, err := r.receive(ctx, window)
		if ctx.Err() != nil {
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
		r.flow.scheduler.admit(jobs)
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
		err = r.flow.plan.Brokers[r.input.Broker].Health()
	}
	if err == nil {
		r.trouble.succeeded()
	}
	return deliveries, err
}

func (r *reader) newJob(d transport.Delivery) *flowinstance.Job {
	job := flowinstance.NewJob(r.input, d)
	job.Receiver = r.receiver
	job.Key, job.GateKey = r.key(job, "orderKey", r.orderKey), r.key(job, "gate.key", r.gateKey)
	return job
}

// key condemns a job that has none.
func (r *reader) key(job *flowinstance.Job, setting string, e *expression.Expression) (text string) {
	if e == nil {
		return ""
	}
	r.scope.Message = job.Message
	key, err := e.Eval(&r.scope)
	if err == nil {
		text, err = message.Text(key)
	}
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
