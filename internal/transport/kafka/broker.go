package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/health"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// replyTimeout is the longest that a call waits for the cluster's next answer.
	replyTimeout = 10 * time.Second
	// Key is the header that stands for a record's key, which chooses its partition.
	Key = "Kafka-Key"
	// Tombstone is the header that stands for a null value, which deletes its key from a compacted topic.
	// It counts only while the body is empty.
	Tombstone = "Kafka-Tombstone"
)

// Broker sends through one client, and gives each receiver another.
type Broker struct {
	cfg       Config
	log       zerolog.Logger
	seeds     []string
	client    *kgo.Client
	admin     *kadm.Client
	unpacker  unpacker
	bookmarks bookmarks
	monitor   *health.Monitor
	receivers wire.Set[*receiver]

	mu     sync.Mutex
	topics map[string]topic // those that have been used
}

var _ transport.Broker = (*Broker)(nil)

// Open returns a broker even if the cluster is down. It is then used once it is up.
func Open(cfg Config) (*Broker, error) {
	if cfg.Folder == "" {
		return nil, wire.Named(cfg.Name, errors.New("it needs a folder"))
	}
	seeds, user, err := parseURL(cfg.URL)
	if user != nil {
		cfg.User = user.Username()
		cfg.Password, _ = user.Password()
	}
	cfg.SessionTimeout, cfg.MaxMessageSize = cmp.Or(cfg.SessionTimeout, 10*time.Second), cmp.Or(cfg.MaxMessageSize, 4<<20)
	b := &Broker{cfg: cfg, seeds: seeds, topics: map[string]topic{}}
	b.log, b.bookmarks.dir = cfg.Logger.With().Str("broker", cfg.Name).Logger(), filepath.Join(cfg.Folder, "offsets")
	if err == nil {
		b.client, err = kgo.NewClient(append(cfg.connectionOptions(seeds),
			kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytesFn(b.batchLimit), kgo.AllowIdempotentProduceCancellation(),
			kgo.MaxDecompressBatchBytes(maxUnpacked))...)
	}
	if err != nil {
		return nil, b.named(err)
	}
	b.admin = kadm.NewClient(b.client)
	b.unpacker.bounded = b.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor) // only a client makes a bounded one
	b.monitor = health.Watch(b.log, func(ctx context.Context) error {
		return b.named(failure.Mark(failure.Unreachable, b.client.Ping(ctx)))
	})
	return b, nil
}

// URL is the cluster's address, without credentials.
func (b *Broker) URL() string { return "kafka://" + strings.Join(b.seeds, ",") }

// Guarantees implements transport.Broker.
func (*Broker) Guarantees() transport.Guarantees { return Guarantees() }

// Health implements transport.Broker.
func (b *Broker) Health() error { return b.monitor.Err() }

func (b *Broker) named(err error) error { return wire.Named(b.cfg.Name, err) }

// explain gives a kind to an error about a topic.
func (b *Broker) explain(ctx context.Context, topic string, err error) error {
	refusal, refused := errors.AsType[*kerr.Error](err)
	kind := failure.Unreachable
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return b.named(wire.Interrupted(ctx))
	case errors.Is(err, kgo.ErrClientClosed):
		return b.named(wire.ErrClosed)
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		kind, err = failure.Environment, transport.ErrNoQueue
	case errors.Is(err, kerr.InvalidSessionTimeout):
		kind, err = failure.Environment, fmt.Errorf("change the broker's ackWait of %s: %w", b.cfg.SessionTimeout, err)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %s", replyTimeout)
	case refused && refusal.Retriable, overtaken(err):
		kind = failure.Transient
	case refused:
		kind = failure.Environment
	}
	return b.named(failure.Errorf(kind, "topic %s: %w", topic, err))
}

// Check implements transport.Sender.
func (b *Broker) Check(out transport.Outgoing) error {
	return cmp.Or(checkTopicName(out.Queue), wire.Check(&out, b.cfg.MaxMessageSize, b.known(out.Queue).limit))
}

// Send implements transport.Sender.
func (b *Broker) Send(ctx context.Context, batch []transport.Outgoing) error {
	if err := b.Health(); err != nil {
		return err // the client would try on in silence
	}
	for i := range batch {
		if err := wire.Check(&batch[i], b.cfg.MaxMessageSize, 0); err != nil {
			return err
		}
		if b.known(batch[i].Queue).limit == 0 {
			if err := b.Declare(ctx, transport.Queue{Name: batch[i].Queue, Backout: batch[i].IsBackoutCopy()}); err != nil {
				return err
			}
		}
	}
	for len(batch) > 0 {
		large := slices.IndexFunc(batch, b.isLargeCopy)
		if large < 0 {
			return b.sendTogether(ctx, batch)
		}
		if err := b.sendTogether(ctx, batch[:large]); err != nil {
			return err
		}
		if err := b.sendLargeCopy(ctx, &batch[large]); err != nil {
			return err
		}
		batch = batch[large+1:]
	}
	return nil
}

func (b *Broker) sendTogether(ctx context.Context, batch []transport.Outgoing) error {
	moving, moved, stop := wire.UntilStalled(ctx, replyTimeout)
	defer stop()

	type result struct {
		index int
		err   error
	}
	results := make(chan result, len(batch))
	for i := range batch {
		b.client.Produce(moving, encode(&batch[i]), func(_ *kgo.Record, err error) {
			moved()
			results <- result{i, err}
		})
	}
	var refusedCopies []int
	for range batch {
		select {
		case r := <-results:
			if r.err == nil {
				continue
			}
			out := &batch[r.index]
			if out.Notes == nil || !errors.Is(r.err, kerr.MessageTooLarge) {
				b.forget(out.Queue) // it may have been deleted, or have another limit
				return b.explain(ctx, out.Queue, r.err)
			}
			refusedCopies = append(refusedCopies, r.index)
		case <-moving.Done():
			return b.explain(ctx, batch[0].Queue, moving.Err())
		}
	}
	// Their topic's limit has been lowered, or is one that we may not read.
	slices.Sort(refusedCopies)
	for _, i := range refusedCopies {
		if err := b.sendLargeCopy(ctx, &batch[i]); err != nil {
			return err
		}
		b.forget(batch[i].Queue)
	}
	return nil
}

func encode(out *transport.Outgoing) *kgo.Record {
	r := &kgo.Record{Topic: out.Queue, Value: out.Data}
	headers := wire.Headers(out)
	if len(r.Value) == 0 {
		r.Value = []byte{}
		if headers.Get(Tombstone) == "true" {
			r.Value = nil
		}
	}
	delete(headers, Tombstone)
	if key := headers[Key]; len(key) == 1 {
		r.Key = []byte(key[0])
		delete(headers, Key)
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		for _, value := range headers[name] {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
	}
	return r
}

// Close implements transport.Broker.
func (b *Broker) Close() error {
	b.monitor.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var errs []error
	for _, r := range b.receivers.All() {
		errs = append(errs, r.Close(ctx))
	}
	b.client.Close()
	return errors.Join(errs...)
}
