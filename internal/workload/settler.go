package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// maxUnsettled bounds the weight of committed work that the broker has not
	// caught up with. A job weighs its bytes, those of its outputs, and jobWeight.
	maxUnsettled = 32 << 20
	jobWeight    = 4 << 10
	// lineLength is how many units can stand before each stage.
	lineLength = 128
	// When small units end faster than the broker answers, a pause between rounds
	// of acknowledgements saves both sides many calls. It holds up no unit.
	ackPause = 4 * time.Millisecond
	manyAcks = 64
)

// settler sends the outputs of committed units and then acknowledges their
// inputs. Each stage has a goroutine and takes all that waits for it at once, in
// commit order, so instances go on to their next unit while the broker works.
type settler struct {
	flow            *Flow
	capacity        *semaphore.Weighted
	committed, sent chan settlement
	done            chan struct{}
	sending, acking trouble
	refusals        refusals
	// unacknowledged counts the finished jobs whose messages may come again.
	unacknowledged atomic.Int64

	ctx    context.Context
	cancel context.CancelFunc
}

type settlement struct {
	jobs     []*flowinstance.Job
	weight   int64
	accounts []*memory.Account
	// count is how many units it stands for.
	count int
}

func newSettler(f *Flow) *settler {
	s := &settler{
		flow: f, capacity: semaphore.NewWeighted(maxUnsettled), sending: trouble{log: f.log}, acking: trouble{log: f.log},
		committed: make(chan settlement, lineLength), sent: make(chan settlement, lineLength), done: make(chan struct{}),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.refusals.settler, s.refusals.memory = s, f.plan.Resources.Memory.NewInput()
	go s.sendOutputs()
	go s.acknowledge()
	return s
}

// add takes those of a unit's jobs that are finished. It blocks while the broker is too far behind.
func (s *settler) add(jobs []*flowinstance.Job, account *memory.Account) {
	unit := settlement{jobs: make([]*flowinstance.Job, 0, len(jobs)), accounts: []*memory.Account{account}, count: 1}
	for _, job := range jobs {
		if job.Outcome == flowinstance.Pending {
			continue
		}
		job.EndSpan()
		if job.Outcome == flowinstance.Dropped {
			continue
		}
		job.Message = nil // its parsed body is no longer needed
		unit.jobs = append(unit.jobs, job)
		if job.Receiver != nil { // a tick has none
			s.unacknowledged.Add(1)
		}
		unit.weight += weightOf(job)
	}
	unit.weight = min(unit.weight, maxUnsettled)
	// Work dropped at the end of a grace period is redelivered, and the ledger finishes it.
	if len(unit.jobs) > 0 && (s.capacity.TryAcquire(unit.weight) || s.capacity.Acquire(s.flow.work, unit.weight) == nil) {
		s.committed <- unit
	} else {
		account.Close()
	}
}

// release frees the room that units have taken, here and in the memory budget.
func (s *settler) release(units settlement) {
	s.capacity.Release(units.weight)
	units.closeAccounts()
}

func (s settlement) closeAccounts() {
	for _, account := range s.accounts {
		account.Close()
	}
}

func weightOf(job *flowinstance.Job) int64 {
	weight := int64(jobWeight + len(job.Data))
	for i := range job.Outputs {
		weight += int64(len(job.Outputs[i].Data))
	}
	return weight
}

// gather waits for a settlement or for wake, and joins all the settlements that are waiting.
func gather(line <-chan settlement, wake <-chan time.Time) (all settlement, open bool) {
	select {
	case all, open = <-line:
	case <-wake:
		open = true
	}
	for range len(line) {
		next := <-line
		all.jobs, all.weight, all.count = append(all.jobs, next.jobs...), all.weight+next.weight, all.count+next.count
		all.accounts = append(all.accounts, next.accounts...)
	}
	return all, open
}

func (s *settler) sendOutputs() {
	defer close(s.sent)
	defer s.refusals.giveUp()
	givenUp := false
	for {
		units, open := gather(s.committed, s.refusals.wake())
		if !open {
			return
		}
		// After one is given up, sending later ones would put them out of order.
		if givenUp {
			s.release(units)
			continue
		}
		givenUp = !s.sendUnits(units)
	}
}

// sendUnits passes on the jobs whose outputs are stored. It reports false if the flow has stopped first.
func (s *settler) sendUnits(units settlement) bool {
	if s.refusals.empty() || s.keepsOrder(units.jobs) {
		switch err := s.send(units.jobs); {
		case err == nil:
			s.sent <- units
			return true
		case !isRefusal(err):
			s.release(units)
			return false
		}
	}
	s.refusals.add(units)
	return s.refusals.tryAgain()
}

func (s *settler) keepsOrder(jobs []*flowinstance.Job) bool {
	settings := s.flow.scheduler.currentSettings()
	return slices.ContainsFunc(jobs, func(job *flowinstance.Job) bool {
		return job.Input != nil && settings.Ordered(job.Input) // a tick has no input
	})
}

// persist keeps trying until it succeeds or the flow stops. Meanwhile no unit starts.
func (s *settler) persist(t *trouble, try func() error) bool {
	err := try()
	if err == nil {
		return true
	}
	defer s.flow.scheduler.hold()()
	for ; err != nil; err = try() {
		if !sleep(s.flow.intake, t.failed(err)) {
			return false
		}
	}
	t.succeeded()
	return true
}

// send stores the jobs' outputs. It fails with a refusal, unless they must keep their order, or with errStopped.
func (s *settler) send(jobs []*flowinstance.Job) error {
	byBroker := map[string][]transport.Outgoing{}
	settings := s.flow.scheduler.currentSettings()
	for _, job := range jobs {
		for _, out := range job.Outputs {
			if job.Input != nil && settings.Ordered(job.Input) { // a tick has no input
				out.Lane = "key " + job.Key
			}
			if !out.IsReply() {
				byBroker[out.Broker] = append(byBroker[out.Broker], out.Outgoing)
			}
		}
	}
	for name, batch := range byBroker {
		err := s.sendUntilAnswered(name, batch)
		if isRefusal(err) && s.keepsOrder(jobs) {
			err = s.insist(name, batch, jobs[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errStopped = failure.Mark(failure.Shutdown, errors.New("the flow has stopped"))

var errFenced = failure.Mark(failure.Unreachable, errors.New("this member has no lease, so its outputs wait"))

// isRefusal reports whether a broker has answered that it will not take a message, which that message may be the cause of.
func isRefusal(err error) bool { return err != nil && failure.KindOf(err) == failure.Environment }

// sendUntilAnswered waits out outages. It fails with a refusal, or with errStopped.
func (s *settler) sendUntilAnswered(broker string, batch []transport.Outgoing) error {
	var answer error
	answered := s.persist(&s.sending, func() error {
		answer = s.sendTo(broker, batch)
		if isRefusal(answer) {
			return nil
		}
		return answer
	})
	if !answered {
		return errStopped
	}
	if answer == nil {
		s.logBackouts(batch)
	}
	return answer
}

// insist pauses the flow until a broker takes outputs that nothing may overtake.
func (s *settler) insist(broker string, batch []transport.Outgoing, first *flowinstance.Job) error {
	sent := s.persist(&s.sending, func() error {
		if err := s.sendTo(broker, batch); err != nil {
			return fmt.Errorf("the outputs from %s on must keep their order: %w", first.Name(), err)
		}
		return nil
	})
	if !sent {
		return errStopped
	}
	s.logBackouts(batch)
	return nil
}

func (s *settler) sendTo(name string, batch []transport.Outgoing) error {
	broker, known := s.flow.plan.Resources.Brokers[name]
	if !known {
		return failure.Errorf(failure.Environment, "the ledger holds outputs for broker %q, which server.conf.yaml no longer has", name)
	}
	if s.flow.isFenced() {
		return errFenced
	}
	err := broker.Send(s.ctx, batch)
	if err != nil && failure.KindOf(err) == failure.Environment && s.divert(name, batch) {
		err = broker.Send(s.ctx, batch)
	}
	if err != nil && failure.KindOf(err) == failure.Own {
		return failure.Mark(failure.Environment, err) // its unit has committed, so only the broker can give way
	}
	return err
}

// divert readdresses the outputs for queues that messages chose, and that can no longer be had.
// One requester who has gone must not pause the flow for all.
func (s *settler) divert(broker string, batch []transport.Outgoing) (diverted bool) {
	graph := s.flow.plan.Graph
	fallback := slices.IndexFunc(graph.Queues, func(use flow.QueueUse) bool { return use.Broker == broker && use.Fallback })
	for i := range batch {
		out := &batch[i]
		if fallback < 0 || out.Notes != nil || slices.ContainsFunc(graph.Queues, func(use flow.QueueUse) bool { return use.Broker == broker && use.Queue == out.Queue }) {
			continue
		}
		if err := s.flow.plan.Resources.Brokers[broker].Declare(s.ctx, transport.Queue{Name: out.Queue}); err != nil && failure.KindOf(err) == failure.Environment {
			out.Notes = undeliveredNotes(graph.Name, out.Queue, err)
			out.Queue, diverted = graph.Queues[fallback].Queue, true
		}
	}
	return diverted
}

func (s *settler) logBackouts(batch []transport.Outgoing) {
	for i := range batch {
		if notes := batch[i].Notes; batch[i].IsBackoutCopy() {
			s.flow.log.Warn().Str("queue", batch[i].Queue).Str("node", notes.Get(transport.BackoutNode)).
				Str("error", notes.Get(transport.BackoutError)).Msg("backed a message out")
		}
	}
}

func (s *settler) acknowledge() {
	defer close(s.done)
	var ids []transport.Identity
	for units, open := gather(s.sent, nil); open; units, open = gather(s.sent, nil) {
		if !s.confirm(units.jobs) {
			s.release(units)
			continue
		}
		for _, r := range s.flow.readers {
			ids = ids[:0]
			for _, job := range units.jobs {
				if job.Receiver == r.receiver {
					ids = append(ids, job.ID)
					s.reply(job)
				}
			}
			if len(ids) > 0 && !s.persist(&s.acking, func() error { return r.receiver.Ack(s.ctx, ids) }) {
				s.flow.log.Warn().Int("messages", len(ids)).Msg("stopping without their acknowledgement; they will be delivered again")
				continue
			}
			s.unacknowledged.Add(-int64(len(ids)))
			for _, job := range units.jobs {
				if job.Receiver == r.receiver {
					job.Acknowledged()
				}
			}
		}
		s.release(units)
		s.flow.pruner.progressed()
		if units.count > 1 && len(units.jobs) < manyAcks {
			sleep(s.flow.intake, ackPause)
		}
	}
}

// confirm tells the tables of nodes that the jobs have had their effects.
// It reports false if the flow has stopped first.
func (s *settler) confirm(jobs []*flowinstance.Job) bool {
	if len(s.flow.plan.Graph.States) == 0 {
		return true
	}
	confirmed := s.persist(&s.acking, func() error { return flowinstance.ConfirmState(s.ctx, jobs) })
	if !confirmed {
		s.flow.log.Warn().Int("messages", len(jobs)).
			Msg("stopping before their state is stored; they will be delivered again")
	}
	return confirmed
}

// reply comes after the job's other outputs are stored, so that an answer vouches for those too.
func (s *settler) reply(job *flowinstance.Job) {
	replier, answers := job.Receiver.(transport.Replier)
	for _, out := range job.Outputs {
		if answers && out.IsReply() {
			s.logFailedReply(&out.Outgoing)
			out.Headers = s.flow.plan.Resources.Sealer.OpenHeaders(out.Headers)
			replier.Reply(job.ID, out.Outgoing)
		}
	}
}

// logFailedReply writes the error that a caller has only a reference to. It does so at any Log.level,
// since no backout queue has it.
func (s *settler) logFailedReply(reply *transport.Outgoing) {
	if reply.Notes[transport.BackoutError] == nil {
		return
	}
	log := s.flow.log.Level(zerolog.WarnLevel)
	log.Warn().Str("node", reply.Notes.Get(transport.BackoutNode)).Str("reference", reply.Reference()).
		Str("error", reply.Notes.Get(transport.BackoutError)).Msg("backed a message out")
}

// close settles what was added, within the grace period or soon after it.
func (s *settler) close(grace context.Context) {
	defer s.cancel()
	close(s.committed)
	select {
	case <-s.done:
		return
	case <-grace.Done():
	}
	defer time.AfterFunc(settleTime, s.cancel).Stop()
	<-s.done
}
