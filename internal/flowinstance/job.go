package flowinstance

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/evidence"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/state"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Outcome is what became of a job.
type Outcome int

// A job is Pending until its unit commits.
const (
	Pending Outcome = iota
	Applied
	BackedOut
	// Repeated is a message that the ledger, or a node's state, shows was dealt with before.
	Repeated
	// Dropped is a request whose caller left before it was run, or a job that was abandoned. There is nothing to settle.
	Dropped
	// Deferred is a message that has left for a waiting queue, from which it comes back as another job.
	Deferred
)

// Job is one input message and its progress.
type Job struct {
	transport.Delivery
	Input   *flow.Input
	Message *message.Message
	// Key, in an ordered flow, names the sequence that the job must keep its place in.
	Key string
	// Receiver, GateKey and Permit are the caller's: where the message is settled, and its place at a gate.
	Receiver transport.Receiver
	GateKey  string
	Permit   bool
	// Retries is where it can wait for another attempt; nil if it cannot.
	Retries *waiting.Retries

	// Span is nil if the message belongs to no trace.
	Span trace.Span

	Outcome Outcome
	// Records counts the rows and outputs that it has made.
	Records int64
	// Outputs must be sent before the message is acknowledged.
	Outputs []flow.Output
	// RetryAt is set on a pending job whose next attempt must wait.
	RetryAt time.Time
	// Suspect is set while it keeps failing for a reason that may not be its own. It then runs in a unit of its own.
	Suspect *evidence.Suspect

	// firstID is set once the message has waited, and so has another ID.
	firstID     *transport.Identity
	attempts    int
	lastFailure error
	// verdict is why the job is to be backed out. From then on it is not run again.
	verdict error
	// deferral, if set, keeps it from running too.
	deferral *deferral
	expired  bool
	waits    int // for other units
	// blamedAt is set during an attempt in which a doubtful failure at that site is the job's own.
	// blamedBefore has the node at which that was so before the message waited.
	blamedAt, blamedBefore *evidence.Site
	// passingFailure is zero until the flow is handed a failure that may pass, and then one more than Records were.
	passingFailure atomic.Int64
	// replayedAs is set if the message was replayed from a backout queue.
	replayedAs *transport.Identity
	// journals has those of the present attempt, and writtenTo the stored ones of the data sources that have committed
	// it while a later one has not. halfCommitted is set as soon as that may be so.
	journals      map[string]*database.Journal
	writtenTo     map[*source][]byte
	halfCommitted bool
	// inDoubt is set from a commit whose outcome was lost until the job is claimed again.
	inDoubt bool
	// effects has its irreversible calls that have succeeded. effectsSize changes only at the end of a Run.
	effects     flow.Effects
	effectsSize int
	// mayHaveCommitted is set once a unit has tried to commit its claim.
	mayHaveCommitted bool
	// series counts the Outputs that belong to one.
	series map[flow.Series]int
	// unclaimed has the job commit without a claim in the ledger.
	unclaimed bool
	// setAside keeps the job out of the rest of the current Run.
	setAside bool
	// overhead is its memory beside that of Data. need is what its next unit must have before it starts.
	overhead, need int
	// decodedSize is that of the body in UTF-8, if the input has converted it.
	decodedSize int
	// uses has what nodes have done to their tables for it.
	uses []*state.Use
	// acknowledged are the hooks that Acknowledged calls.
	acknowledged []func()
}

// NewJob wraps a message that an input received.
func NewJob(input *flow.Input, d transport.Delivery) *Job {
	m, err := input.Message(d.Data, d.Headers)
	job := &Job{Delivery: d, Input: input, Message: m}
	if input.Decode != nil {
		if text, _ := m.Bytes(); !bytes.Equal(text, d.Data) {
			job.decodedSize = len(text)
		}
	}
	if d.Fault != nil {
		job.Condemn(d.Fault)
	} else if err != nil {
		job.Condemn(err)
	}
	return job
}

// NewReplayedJob is NewJob for a message with the header transport.ReplayID.
// readers names those that share the messages of its queue.
func NewReplayedJob(input *flow.Input, d transport.Delivery, readers string) *Job {
	id := transport.ReplayedIdentity(d, readers)
	d.Headers = maps.Clone(d.Headers)
	delete(d.Headers, transport.ReplayID)
	job := NewJob(input, d)
	job.replayedAs = &id
	return job
}

// claim is what the ledger knows the job by.
func (j *Job) claim() transport.Identity {
	if j.replayedAs != nil {
		return *j.replayedAs
	}
	return j.ID
}

// Condemn sends the job to its backout queue without running it.
func (j *Job) Condemn(reason error) {
	j.attempts, j.verdict = max(j.attempts, 1), reason
}

// Expire sends the job to its input's expired terminal, or else to its backout queue.
func (j *Job) Expire(reason error) {
	if j.expired = j.Input.Step.Wired(flow.Expired); !j.expired {
		j.Condemn(reason)
	}
}

// Diverted reports whether the job will not take the flow's usual way: it has expired, or is to wait or be backed out.
func (j *Job) Diverted() bool { return j.expired || !j.runs() }

func (j *Job) transit(policy *Policy) flow.Transit {
	t := flow.Transit{
		Identity: j.origin(), Input: j.Input, Sent: j.Sent, Headers: j.Headers, OrderKey: j.Key,
		Transactional: true, TimeLimit: policy.Watchdog.Limit,
		Failures: j.attempts, Threshold: j.threshold(policy), LastFailure: j.lastFailure,
	}
	if input := j.Input; input != nil {
		t.Transactional = input.Route == "" && (input.Transactional == nil || input.Transactional(j.Headers))
	}
	t.Suspected, t.Effects = j.Suspect != nil, &j.effects
	if j.blamedAt != nil {
		t.BlamedAt = j.blamedAt.Node
	}
	if j.callers() != nil {
		t.OnPassingFailure = j.notePassingFailure
	}
	return t
}

// forgetWork is for a job whose attempt has been undone.
func (j *Job) forgetWork() {
	j.Outputs, j.Records, j.unclaimed, j.journals = nil, 0, false, nil
	j.uses = nil
	j.series = nil
	j.passingFailure.Store(0)
}

// Name says where users can find the message.
func (j *Job) Name() string {
	if j.Input == nil {
		return "a tick"
	}
	source := "input " + j.Input.Step.Name
	if j.Input.ReadsQueue() {
		source = j.Input.Source.Queue
	}
	id := j.origin()
	if j.replayedAs != nil {
		id = j.ID
	}
	if id.Key != "" {
		return fmt.Sprintf("id %.40s of %s", id.Key, source)
	}
	return fmt.Sprintf("position %d of %s", id.Position, source)
}

// threshold is the flow's backoutThreshold as it applies to the job.
func (j *Job) threshold(policy *Policy) int {
	if len(policy.RetryDelays) > 0 && j.Input != nil && !j.Input.RetriesLater() {
		return policy.AnswerThreshold
	}
	return policy.BackoutThreshold
}

// onLastAttempt reports whether one more failure would back the job out.
func (j *Job) onLastAttempt(policy *Policy) bool {
	allowed := j.threshold(policy)
	if j.Input.Attempts != nil {
		allowed = j.Input.Attempts(j.Message, allowed)
	}
	return j.attempts+1 >= allowed
}

// awaitAcknowledgement returns a hook for the end of the job's unit.
func (j *Job) awaitAcknowledgement(hook func()) func(committed bool) {
	return func(committed bool) {
		if committed {
			j.AfterAcknowledgement(hook)
		}
	}
}

// AfterAcknowledgement has Acknowledged call a hook.
func (j *Job) AfterAcknowledgement(hook func()) { j.acknowledged = append(j.acknowledged, hook) }

// Abandon ends a pending job whose message is to come again as another.
func (j *Job) Abandon() {
	j.Outcome = Dropped
	j.Suspect.Close()
	j.EndSpan()
}

// Acknowledged is for the caller to call once the job's message has left its input.
func (j *Job) Acknowledged() {
	for _, hook := range j.acknowledged {
		hook()
	}
	j.acknowledged = nil
}

func (j *Job) arrival() flow.Visit {
	v := flow.Visit{Step: j.Input.Step, Message: j.Message, Span: j.Span}
	if j.expired {
		v.Terminal = flow.Expired
	}
	return v
}

// EndSpan ends the span of a job that is no longer pending.
func (j *Job) EndSpan() {
	if j.Span == nil || j.Outcome == Pending {
		return
	}
	outcomes := [...]string{
		Applied: "applied", BackedOut: "backedOut", Repeated: "repeated", Dropped: "dropped", Deferred: "deferred",
	}
	j.Span.SetAttributes(attribute.String("integrationserver.outcome", outcomes[j.Outcome]))
	if j.Outcome == BackedOut {
		j.Span.SetStatus(codes.Error, j.verdict.Error())
	}
	j.Span.End()
}

// backoutCopy is the original message, untouched, with the reason beside it.
func (j *Job) backoutCopy(flowName string, ids *outputIDs) flow.Output {
	node, reason := j.placeOf(j.partlyWritten(j.verdict))
	backout := flow.Output{Broker: j.Input.Broker, Outgoing: transport.Outgoing{
		Queue: j.Input.BackoutQueue, Data: j.Data, Headers: j.Headers, ID: ids.of(j.origin(), backoutOrdinal),
		Notes: message.Headers{
			transport.BackoutFlow:     {flowName},
			transport.BackoutNode:     {node},
			transport.BackoutError:    {transport.HeaderText(reason.Error())},
			transport.BackoutAttempts: {strconv.Itoa(j.attempts)},
			transport.BackoutTime:     {time.Now().UTC().Format(time.RFC3339Nano)},
			transport.BackoutQueue:    {j.Input.Source.Queue},
			transport.BackoutLineage:  {j.origin().Lineage()},
		},
	}}
	if j.callers() != nil {
		return failureAnswer(backout, reason)
	}
	return backout
}

// placeOf splits an error into the node where it arose, or else the input, and the reason.
func (j *Job) placeOf(err error) (node string, reason error) {
	if at, ok := errors.AsType[*flow.Error](err); ok {
		return at.Node, at.Err
	}
	return j.Input.Step.Name, err
}

// These set the ids of copies apart from those of ordinary outputs, which count from 1.
const (
	backoutOrdinal = 0
	waitingOrdinal = -1
)

// outputIDs makes ids that are the same whenever a message is run, so that a broker can drop repeats.
type outputIDs struct {
	source, digest string // the last source seen, and its short form
}

func (o *outputIDs) of(id transport.Identity, ordinal int) string {
	if o.digest == "" || o.source != id.Source {
		sum := sha256.Sum256([]byte(id.Source))
		o.source, o.digest = id.Source, hex.EncodeToString(sum[:8])
	}
	b := append(make([]byte, 0, 64), o.digest...)
	if id.Key != "" {
		b = append(append(b, '-'), id.Key...)
	}
	if id.Fingerprint != 0 { // or a broker would drop the outputs of another body under the same key
		b = strconv.AppendUint(append(b, '-'), id.Fingerprint, 36)
	}
	b = strconv.AppendUint(append(b, '-'), id.Position, 10)
	b = strconv.AppendInt(append(b, '-'), id.Stored, 36)
	return string(strconv.AppendInt(append(b, '-'), int64(ordinal), 10))
}
