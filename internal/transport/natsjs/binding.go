package natsjs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// errStale says that a binding must be made again.
var errStale = errors.New("the stream or its consumer was deleted, or has no leader")

func stale() error { return failure.Mark(failure.Transient, errStale) }

func isMissing(err error) bool {
	return errors.Is(err, errStale) || hasCode(err, jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeConsumerNotFound)
}

// binding is the consumer that an input reads, on one generation of its stream.
//
// Pulls and acknowledgements find a consumer by name alone, so they would reach
// its namesake on a recreated stream. The name of a consumer that we create
// depends on the stream's generation, and has no namesake. With any other
// consumer the generation is verified before a message is returned or settled.
type binding struct {
	*queue
	consumer *jetstream.ConsumerInfo
	ownName  bool
	source   string
}

func newBinding(q *queue, consumer *jetstream.ConsumerInfo, ownName bool) *binding {
	return &binding{q, consumer, ownName, q.source(consumer.Name, filtersOf(&consumer.Config))}
}

// path is the part of API subjects that names the consumer.
func (b *binding) path() string { return b.streamName() + "." + b.consumer.Name }

// verify returns a time, by the broker's clock, at which the stream was still the same.
func (b *binding) verify(ctx context.Context, l *link) (time.Time, error) {
	info, err := b.sameStream(ctx, l)
	if err != nil {
		return time.Time{}, err
	}
	return info.TimeStamp, nil
}

// sameStream reads the queue's stream again, and fails if that has been deleted or recreated.
func (q *queue) sameStream(ctx context.Context, l *link) (*jetstream.StreamInfo, error) {
	info, err := l.streamInfo(ctx, q.streamName())
	if isMissing(err) || err == nil && !info.Created.Equal(q.stream.Created) {
		return nil, stale()
	}
	return info, err
}

// guard fails if the consumer's name now leads to another generation.
func (b *binding) guard(ctx context.Context, l *link) error {
	if b.ownName {
		return nil
	}
	_, err := b.verify(ctx, l)
	return err
}

func checkInput(in transport.Input) error {
	for _, name := range []string{in.Stream, in.Consumer} {
		if len(name) > 255 || strings.ContainsAny(name, ` .*>/\`) || strings.ContainsFunc(name, unicode.IsControl) {
			return failure.Errorf(failure.Own, "%.60q cannot be the name of a stream or consumer", name)
		}
	}
	if in.Stream != "" && (in.Queue == "" || in.Consumer != "") {
		return nil
	}
	return transport.CheckQueueName(in.Queue)
}

// bind finds or creates what an input reads.
func (b *Broker) bind(ctx context.Context, l *link, in transport.Input) (*binding, error) {
	q, err := b.inputQueue(ctx, l, in)
	if err == nil {
		q, err = q.withGeneration(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	var bound *binding
	if in.Consumer != "" {
		bound, err = namedConsumer(ctx, l, q, in.Consumer)
	} else {
		bound, err = b.ownConsumer(ctx, l, q, in.Reader)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", q.streamName(), err)
	}
	if fault := bound.fault(l, in); fault != "" {
		return nil, failure.Errorf(failure.Environment, "stream %s: consumer %s %s", q.streamName(), bound.consumer.Name, fault)
	}
	return bound, nil
}

func (b *Broker) inputQueue(ctx context.Context, l *link, in transport.Input) (*queue, error) {
	if in.Stream == "" {
		return b.ensureQueue(ctx, l, in.Queue)
	}
	info, err := l.streamInfo(ctx, in.Stream)
	if isMissing(err) {
		err = failure.Mark(failure.Environment, transport.ErrNoQueue)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", in.Stream, err)
	}
	b.checkReplicas(l, &queue{name: in.Queue, stream: info})
	cfg := &info.Config
	if in.Consumer == "" && len(cfg.Sources) == 0 && cfg.SubjectTransform == nil && !covers(cfg.Subjects, in.Queue) {
		return nil, failure.Errorf(failure.Environment, "stream %s does not store subject %s: %w", in.Stream, in.Queue, transport.ErrNoQueue)
	}
	return &queue{name: in.Queue, stream: info}, nil
}

func namedConsumer(ctx context.Context, l *link, q *queue, name string) (*binding, error) {
	info, err := l.consumerInfo(ctx, q.streamName(), name)
	if err != nil {
		return nil, fmt.Errorf("consumer %s: %w", name, err)
	}
	return newBinding(q, info, false), nil
}

// ownConsumer finds or creates the reader's consumer, which on a work queue is everyone's.
func (b *Broker) ownConsumer(ctx context.Context, l *link, q *queue, reader string) (*binding, error) {
	if q.isWorkQueue() {
		reader = ""
	}
	cfg := jetstream.ConsumerConfig{
		Durable:       assetName(cmp.Or(reader, "readers"), q.pattern(), q.generation()),
		FilterSubject: strings.Join(q.filters(), ""),
		AckPolicy:     jetstream.AckExplicitPolicy,
		MaxDeliver:    -1,
		MaxAckPending: -1,
		Metadata:      map[string]string{formatKey: formatVersion, queueKey: q.name},
	}
	info, err := l.consumerInfo(ctx, q.streamName(), cfg.Durable)
	switch {
	case err == nil && b.isUpToDate(l, &info.Config):
		return newBinding(q, info, true), nil
	case err == nil:
		cfg = info.Config
	case !isMissing(err):
		return nil, err
	}
	cfg.AckWait = b.cfg.AckWait
	if l.changesCreationTimes {
		cfg.Metadata = withEntry(cfg.Metadata, generationKey, q.generation())
	}
	bound, err := putOwnConsumer(ctx, l, q, cfg)
	if hasCode(err, codeSecondUnfiltered, codeFilterNotUnique) {
		return adoptConsumer(ctx, l, q, err)
	}
	return bound, err
}

// isUpToDate reports whether a consumer of ours can be used as it is.
func (b *Broker) isUpToDate(l *link, cfg *jetstream.ConsumerConfig) bool {
	hasDeadline := cfg.AckWait == b.cfg.AckWait || len(cfg.BackOff) > 0
	return hasDeadline && (!l.changesCreationTimes || cfg.Metadata[generationKey] != "")
}

func putOwnConsumer(ctx context.Context, l *link, q *queue, cfg jetstream.ConsumerConfig) (*binding, error) {
	info, err := l.putConsumer(ctx, q.streamName(), cfg)
	if err != nil {
		return nil, err
	}
	bound := newBinding(q, info, true)
	if _, err = bound.verify(ctx, l); errors.Is(err, errStale) {
		// The stream was recreated just now, and must not keep a name from the old one.
		_ = l.deleteConsumer(ctx, q.streamName(), cfg.Durable) // the error at hand says more
	}
	if err != nil {
		return nil, err
	}
	return bound, nil
}

// adoptConsumer binds to the consumer that a work queue already has for the subject.
func adoptConsumer(ctx context.Context, l *link, q *queue, conflict error) (*binding, error) {
	consumers, err := q.consumers(ctx, l)
	if err != nil {
		return nil, err
	}
	if len(consumers) != 1 {
		return nil, fmt.Errorf("its consumers leave no room for ours; name the one to read: %w", conflict)
	}
	return newBinding(q, consumers[0], false), nil
}

// consumers lists those that are given the queue's messages.
func (q *queue) consumers(ctx context.Context, l *link) ([]*jetstream.ConsumerInfo, error) {
	all, err := list[jetstream.ConsumerInfo](ctx, l, "CONSUMER.LIST."+q.streamName())
	return slices.DeleteFunc(all, func(c *jetstream.ConsumerInfo) bool { return !covers(filtersOf(&c.Config), q.name) }), err
}

// fault says why the consumer cannot keep our promises, if it cannot.
func (b *binding) fault(l *link, in transport.Input) string {
	switch cfg := &b.consumer.Config; {
	case cfg.DeliverSubject != "":
		return "is a push consumer; a pull consumer is needed"
	case cfg.AckPolicy != jetstream.AckExplicitPolicy:
		return "must have explicit acknowledgements"
	case cfg.MaxDeliver > 0:
		return fmt.Sprintf("gives up after %d deliveries, which restarts and outages would use up; set its max_deliver to -1", cfg.MaxDeliver)
	case cfg.HeadersOnly:
		return "delivers headers only"
	case len(cfg.PriorityGroups) > 0:
		return "has priority groups, which are not supported"
	case b.needsInterest() && !lasts(cfg):
		return "can vanish while the flow is stopped, and the stream's interest retention would then drop its messages; " +
			"keep it on file, with no inactive_threshold in its own settings or the stream's consumer_limits"
	case in.ExactlyOnce && !b.keepsGeneration(l):
		return "was made by another program, so a restart of this nats-server could have its messages applied twice; " +
			"use nats-server 2.14.6 or later, or let the flow create its own consumer"
	case in.Ordered && !b.canRewind(l):
		return "cannot keep order after a crash on this server; use nats-server 2.15 or later, or set its max_ack_pending to 1"
	}
	return ""
}

// ackWait is the shortest time after which a consumer delivers a message again.
func ackWait(cfg *jetstream.ConsumerConfig) time.Duration {
	return slices.Min(append([]time.Duration{cfg.AckWait}, cfg.BackOff...))
}
