package natsjs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/reports"
)

// JetStream tells no one when a limit removes a message that is still unread. It shows in two ways: the stream's
// oldest message lies beyond the consumer's place, or one delivery lies further from the last than it should.

// maxRanges bounds the positions that one report lists. Its count goes on.
const maxRanges = 100

// What a reader had yet to do with lost messages.
const (
	unread     = "read them"
	unfinished = "acknowledged them"
)

// lossWatch finds the messages that a stream has removed before its reader was given them.
type lossWatch struct {
	broker *Broker

	mu     sync.Mutex // never held while waiting for the network
	stream string     // the name and generation of the stream that the rest is about
	risky  bool       // the stream can lose messages
	// settled is the position up to which every message has been delivered, reported, or is of another subject.
	settled uint64
	// next is the position of a message that was seen to wait for a consumer with a filter, or zero.
	next    uint64
	skipped []transport.PositionRange // since the last check
	backlog uint64                    // at the last check
}

func (w *lossWatch) atRisk() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.risky
}

// noteSkipped records positions that a consumer has passed over.
func (w *lossWatch) noteSkipped(first, last uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	const most = 10_000 // a filter can skip between any two messages
	if w.risky && len(w.skipped) < most {
		w.skipped = append(w.skipped, transport.PositionRange{First: first, Last: last})
	}
}

// check reports what the consumer has missed. The stream must have been read before the consumer,
// so that a message which was delivered and then removed is not taken for unread.
func (w *lossWatch) check(ctx context.Context, l *link, q *queue, consumer *jetstream.ConsumerInfo) error {
	filters := filtersOf(&consumer.Config)
	certain := q.holdsOnly(filters)
	if missed := w.takeMissed(q, consumer, certain); len(missed) > 0 {
		w.report(q, consumer.Name, unread, missed, certain)
	}
	if certain || q.removalCause() == "" {
		return nil
	}
	// What lies before the filter's next message is of other subjects, and no loss when it goes.
	from, next := max(consumer.Delivered.Stream+1, q.stream.State.FirstSeq), q.stream.State.LastSeq+1
	for _, filter := range filters {
		m, err := l.nextMessage(ctx, q.streamName(), filter, from)
		if err != nil {
			return err
		}
		if m != nil {
			next = min(next, m.Sequence)
		}
	}
	now, err := l.streamInfo(ctx, q.streamName())
	if err != nil || now.State.FirstSeq > from {
		return err // the search may have missed a message that was removed meanwhile
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.settled, w.next = max(w.settled, next-1), 0
	if next <= q.stream.State.LastSeq {
		w.next = next
	}
	return nil
}

func (w *lossWatch) takeMissed(q *queue, consumer *jetstream.ConsumerInfo, certain bool) []transport.PositionRange {
	w.mu.Lock()
	defer w.mu.Unlock()
	stream := q.streamName() + q.generation()
	firstLook := stream != w.stream
	if firstLook {
		w.stream, w.settled, w.next, w.skipped = stream, 0, 0, nil
	}
	w.risky = q.removalCause() != "" || q.stream.Config.Storage == jetstream.MemoryStorage
	w.backlog = backlog(consumer)
	candidates, oldest := w.skipped, q.stream.State.FirstSeq
	w.skipped = nil
	if q.removalCause() == "" || oldest == 0 {
		return nil
	}
	// A reader that is waiting for messages has been given all of its own.
	if certain || consumer.NumWaiting == 0 {
		candidates = append(candidates, transport.PositionRange{First: consumer.Delivered.Stream + 1, Last: oldest - 1})
	}
	slices.SortFunc(candidates, func(a, b transport.PositionRange) int { return cmp.Compare(a.First, b.First) })
	// Where acknowledged messages are removed too, those of other subjects leave gaps all the time.
	// A gap then counts only if it had a message of ours, or if no one has watched for longer than max_age.
	anyGapCounts := certain || q.stream.Config.Retention == jetstream.LimitsPolicy ||
		firstLook && idleBeyond(consumer, q.stream.Config.MaxAge)
	var missed []transport.PositionRange
	for _, r := range candidates {
		r.First = max(r.First, w.settled+1)
		if !certain {
			r.Last = min(r.Last, oldest-1)
		}
		if r.First <= r.Last && (anyGapCounts || r.First <= w.next && w.next <= r.Last) {
			missed, w.settled = append(missed, r), r.Last
		}
	}
	if consumer.Name == "" { // it stands for others' consumers, which may be gone by the next check
		w.settled = max(w.settled, consumer.Delivered.Stream)
	}
	return missed
}

// idleBeyond reports whether a consumer has been given nothing for longer than an age limit, if there is one.
func idleBeyond(consumer *jetstream.ConsumerInfo, maxAge time.Duration) bool {
	last := cmp.Or(consumer.Delivered.Last, &consumer.Created)
	return maxAge > 0 && consumer.TimeStamp.Sub(*last) > maxAge
}

// report adds to the one report that there is for a consumer, leaving out what an earlier run has put there.
func (w *lossWatch) report(q *queue, consumer, stage string, missed []transport.PositionRange, certain bool) {
	name := digest(fmt.Sprintln(q.streamName(), q.generation(), q.name, consumer, stage))[:12]
	damage := reports.Find(w.broker.cfg.StoreDir, name)
	before := damage.Lost
	for _, r := range missed {
		addLoss(&damage, r)
	}
	if damage.Lost == before {
		return
	}
	reader := "any consumer"
	if consumer != "" {
		reader = "consumer " + consumer
	}
	damage.AtMost = !certain
	damage.Faults = []string{fmt.Sprintf("stream %s removed them, under its %s or on request, before %s had %s",
		q.streamName(), q.removalCause(), reader, stage)}
	w.broker.reportLoss(name, q, damage)
}

func addLoss(damage *transport.Damage, r transport.PositionRange) {
	if len(damage.Positions) == 0 {
		damage.Lost, damage.Positions = r.Last-r.First+1, []transport.PositionRange{r}
		return
	}
	last := &damage.Positions[len(damage.Positions)-1]
	r.First = max(r.First, last.Last+1)
	if r.First > r.Last {
		return
	}
	damage.Lost += r.Last - r.First + 1
	switch {
	case r.First == last.Last+1:
		last.Last = r.Last
	case len(damage.Positions) == maxRanges:
		*last = r
	default:
		damage.Positions = append(damage.Positions, r)
	}
}

// streamGone reports the messages that were waiting on a stream in memory, which a restart of the broker deletes.
func (w *lossWatch) streamGone(q *queue) {
	w.mu.Lock()
	waiting := w.backlog
	w.backlog = 0
	w.mu.Unlock()
	if waiting == 0 || q.stream.Config.Storage != jetstream.MemoryStorage {
		return
	}
	fault := fmt.Sprintf("stream %s was kept in memory and is gone, with %d messages unfinished when it was last seen",
		q.streamName(), waiting)
	name := digest(fmt.Sprintln(q.streamName(), q.generation(), q.name))[:12]
	w.broker.reportLoss(name, q, transport.Damage{MaybeMore: true, Faults: []string{fault}})
}

func (b *Broker) reportLoss(name string, q *queue, damage transport.Damage) {
	damage.Queue, damage.Unread = cmp.Or(q.name, q.streamName()), true
	var err error
	if b.cfg.StoreDir != "" {
		damage, err = reports.Save(b.cfg.StoreDir, name, damage)
	}
	b.lossLog.Error().Err(err).Str("queue", damage.Queue).Uint64("lost", damage.Lost).Msg(damage.String())
}

// reviewDestination reports the messages that have left a queue that we send to before any consumer was given them.
func (b *Broker) reviewDestination(ctx context.Context, l *link, name string) error {
	known := b.queues.get(name)
	watched, sentTo := b.destinations.Load(name)
	if !sentTo || known == nil || known.removingLimits() == "" {
		return nil
	}
	q, err := l.findQueue(ctx, name)
	if err != nil {
		return err
	}
	stored := &queue{name: q.storedSubject(), stream: q.stream}
	consumers, err := stored.consumers(ctx, l)
	if err != nil {
		return err
	}
	// The queue's consumers count as one, which has come as far as the furthest of them.
	var readers jetstream.ConsumerInfo
	readers.Config.FilterSubjects = stored.filters()
	for _, c := range consumers {
		if c.Config.Metadata[formatKey] != "" {
			return nil // its flow reports what it has missed
		}
		readers.Delivered.Stream = max(readers.Delivered.Stream, c.Delivered.Stream)
		readers.NumWaiting += c.NumWaiting
	}
	return watched.(*lossWatch).check(ctx, l, q, &readers)
}

// watchDestination begins to watch a queue whose limits remove messages, from its present end on.
func (b *Broker) watchDestination(q *queue) {
	if q.removingLimits() == "" {
		return
	}
	watch := &lossWatch{broker: b, stream: q.streamName() + q.generation(), settled: q.stream.State.LastSeq}
	b.destinations.LoadOrStore(q.name, watch)
}

// removalCause adds to removingLimits the ways in which other publishers can have messages removed.
func (q *queue) removalCause() string {
	switch cfg := &q.stream.Config; {
	case q.removingLimits() != "":
		return q.removingLimits()
	case cfg.AllowMsgTTL:
		return "allow_msg_ttl"
	case cfg.AllowRollup:
		return "allow_rollup_hdrs"
	}
	return ""
}

// holdsOnly reports whether every message of the stream passes the filters.
func (q *queue) holdsOnly(filters []string) bool {
	cfg := &q.stream.Config
	if len(filters) == 0 {
		return true
	}
	fromElsewhere := len(cfg.Sources) > 0 || cfg.Mirror != nil || cfg.SubjectTransform != nil
	other := func(subject string) bool { return !slices.Contains(filters, subject) }
	return !fromElsewhere && !slices.ContainsFunc(cfg.Subjects, other)
}
