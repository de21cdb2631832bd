package natsjs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// A stream can confirm a message and not keep it. So a queue's stream is checked before anything is sent to it,
// and again when it may have changed. A check after the sending would come too late: the broker has then noted
// the message's id, and would drop a second attempt as a repeat.

// approvalLife bounds how long a change goes unnoticed if the broker's announcement of it is lost.
const approvalLife = 5 * time.Second

// approval records when a stream was read, to tell whether its settings may have changed since.
type approval struct {
	link    *link
	changes uint64
	at      time.Time
}

func (l *link) approvalNow() approval { return approval{l, l.streamChanges.Load(), time.Now()} }

// holds reports whether the broker has announced no change since, and the approval is younger than life.
func (a approval) holds(l *link, life time.Duration) bool {
	return a.link == l && a.changes == l.streamChanges.Load() && time.Since(a.at) < life
}

// listenForChanges subscribes to the broker's announcements, which the account may not be allowed to hear.
func (l *link) listenForChanges() error {
	for _, prefix := range []string{server.JSAdvisoryStreamUpdatedPre, server.JSAdvisoryStreamDeletedPre} {
		_, err := l.conn.Subscribe(prefix+".*", func(*nats.Msg) { l.streamChanges.Add(1) })
		if err != nil {
			return err
		}
	}
	err := l.conn.FlushTimeout(connectTimeout)
	l.hearsChanges = l.conn.LastError() == nil
	return err
}

// approved reports whether a message may be sent without another look at the stream.
// An interest stream depends on its consumers' filters, whose changes are not announced.
func (q *queue) approved(l *link) bool {
	return l.hearsChanges && !q.needsInterest() && q.approval.holds(l, approvalLife)
}

func (q *queue) needsInterest() bool { return q.stream.Config.Retention == jetstream.InterestPolicy }

// checkDestination refuses a stream that would lose what it has confirmed.
// A queue that the server keeps for later, as it does a backout queue, must also never give a message up.
func (q *queue) checkDestination(ctx context.Context, l *link, kept bool) error {
	switch cfg := &q.stream.Config; {
	case cfg.NoAck: // it would store every attempt
		return q.unfit("confirms no message; turn its no_ack off")
	case cfg.Storage == jetstream.MemoryStorage:
		return q.unfit("is kept in memory, so a restart of the broker would lose its messages; " +
			"recreate it with file storage")
	case cfg.PersistMode == jetstream.AsyncPersistMode:
		return q.unfit("confirms a message before it is written; recreate it without persist_mode async")
	case kept && q.removingLimits() != "":
		return q.unfit("would remove waiting messages under its " + q.removingLimits() + "; lift that limit")
	case kept && q.storedSubject() != q.name:
		return q.unfit("stores the messages under another subject, where they would not be found; " +
			"narrow its subject_transform")
	case q.needsInterest() || kept && q.isWorkQueue() && !q.ours():
		return q.checkConsumers(ctx, l, kept)
	}
	return nil
}

// checkConsumers is for a stream on which consumers decide how long a message stays.
func (q *queue) checkConsumers(ctx context.Context, l *link, kept bool) error {
	stored := &queue{name: q.storedSubject(), stream: q.stream}
	consumers, err := stored.consumers(ctx, l)
	if err != nil {
		return err
	}
	// A consumer whose filter has a wildcard takes these messages among others, and is not meant for them.
	meant := func(c *jetstream.ConsumerInfo) bool { return slices.Contains(filtersOf(&c.Config), stored.name) }
	if !q.needsInterest() {
		if len(consumers) == 0 || meant(consumers[0]) {
			return nil
		}
		return q.unfit("gives these messages to consumer " + consumers[0].Name + ", which would remove them; " +
			"narrow that consumer's filter")
	}
	holdsThem := func(c *jetstream.ConsumerInfo) bool { return lasts(&c.Config) && (!kept || q.ours() || meant(c)) }
	if slices.ContainsFunc(consumers, holdsThem) {
		return nil
	}
	return failure.Mark(failure.Environment, noInterest{q.unfit(fmt.Sprintf(
		"has interest retention and no durable consumer for %[1]s, so it would not keep the messages; "+
			"add a consumer with the filter %[1]s", stored.name))})
}

// noInterest is a refusal that the queue's first reader would lift.
type noInterest struct{ error }

func (noInterest) Is(target error) bool { return target == transport.ErrNoReader }

func (q *queue) unfit(causeAndRemedy string) error {
	return failure.Errorf(failure.Environment, "stream %s %s, or use a queue outside this stream",
		q.streamName(), causeAndRemedy)
}

// lasts reports whether a consumer outlives its readers, and a restart of the broker.
func lasts(cfg *jetstream.ConsumerConfig) bool {
	return cfg.InactiveThreshold == 0 && !cfg.MemoryStorage
}

// removingLimits names the settings under which the stream removes a message that is still wanted, or is empty.
func (q *queue) removingLimits() string {
	cfg := &q.stream.Config
	var names []string
	add := func(name string, removes bool) {
		if removes {
			names = append(names, name)
		}
	}
	add("max_age", cfg.MaxAge > 0)
	add("max_msgs with discard old", cfg.MaxMsgs > 0 && cfg.Discard == jetstream.DiscardOld)
	add("max_bytes with discard old", cfg.MaxBytes > 0 && cfg.Discard == jetstream.DiscardOld)
	add("max_msgs_per_subject", cfg.MaxMsgsPerSubject > 0 && !cfg.DiscardNewPerSubject)
	return strings.Join(names, " and ")
}

// storedSubject is the subject that the stream gives to the queue's messages.
func (q *queue) storedSubject() string {
	rule := q.stream.Config.SubjectTransform
	if rule == nil {
		return q.name
	}
	transform, err := server.NewSubjectTransform(rule.Source, rule.Destination)
	if err != nil || transform == nil {
		return q.name
	}
	subject, err := transform.Match(q.name)
	if err != nil {
		return q.name
	}
	return subject
}
