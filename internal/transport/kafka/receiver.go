package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// commitInterval is how soon the offsets of finished work reach the cluster. The client allows no less.
const commitInterval = 100 * time.Millisecond

// partitionsInterval is how soon a reader learns of partitions that are added.
const partitionsInterval = 10 * time.Second

// lastCommitAttempts keeps a long rebalance from holding up a stop. What is not committed is delivered again.
const lastCommitAttempts = 10

// receiver is one member of a group. Its client sends heartbeats by itself, so
// however long a message is held, the member keeps its partitions.
type receiver struct {
	broker *Broker
	input  transport.Input
	group  string

	mu     sync.Mutex
	closed bool
	// client is nil until the first Receive, so that an idle receiver takes no partitions from others.
	client *kgo.Client
	// cut ends whatever the client is still trying to tell a cluster that does not answer.
	cut        context.CancelFunc
	topicID    [16]byte
	partitions map[int32]*progress
	bySource   map[string]*progress
}

var _ transport.Progress = (*receiver)(nil)

// Open implements transport.Broker. The receiver is also a transport.Progress.
func (b *Broker) Open(ctx context.Context, input transport.Input) (transport.Receiver, error) {
	if _, err := b.prepare(ctx, input); err != nil {
		return nil, err
	}
	b.update(input.Queue, func(t *topic) { t.group = input.Consumer })
	r := &receiver{broker: b, input: input, group: groupOf(input.Queue, input.Consumer)}
	b.receivers.Add(r)
	return r, nil
}

func (r *receiver) join(ctx context.Context) (*kgo.Client, error) {
	r.mu.Lock()
	client, closed := r.client, r.closed
	r.mu.Unlock()
	if client != nil && !closed {
		return client, nil
	}
	b := r.broker
	topicID, err := b.prepare(ctx, r.input)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, b.named(wire.ErrClosed)
	}
	if r.partitions == nil || topicID != r.topicID {
		r.topicID, r.partitions, r.bySource = topicID, map[int32]*progress{}, map[string]*progress{}
	}
	life, cut := context.WithCancel(context.Background())
	r.cut = cut
	made := make(chan struct{})
	defer close(made)
	resume := func(ctx context.Context, assigned assignment) (assignment, error) {
		<-made
		return r.resume(ctx, client, assigned)
	}
	client, err = kgo.NewClient(append(b.cfg.connectionOptions(b.seeds), kgo.WithContext(life),
		kgo.ConsumerGroup(r.group), kgo.ConsumeTopics(r.input.Queue), kgo.MetadataMaxAge(partitionsInterval),
		kgo.AdjustFetchOffsetsFn(resume), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.SessionTimeout(b.cfg.SessionTimeout), kgo.HeartbeatInterval(min(b.cfg.SessionTimeout/4, time.Second)),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitInterval),
		// The markers of transactions take up offsets, and the group must get past those too.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(4<<20), kgo.FetchMaxWait(time.Second), kgo.WithDecompressor(b.unpacker),
	)...)
	if err != nil {
		return nil, b.explain(ctx, r.input.Queue, err)
	}
	r.client = client
	go r.keepBookmark(client)
	return client, nil
}

func (r *receiver) Receive(ctx context.Context, window transport.Window) (batch []transport.Delivery, err error) {
	for amidParts := false; len(batch) == 0; {
		client, err := r.join(ctx)
		if err != nil {
			return nil, err
		}
		fetches := poll(ctx, client, max(1, window.Count), amidParts)
		arrivals, err := r.broker.arrivalsOf(client.Context(), fetches)
		if err != nil {
			r.leave(context.WithoutCancel(ctx), client) // the next client fetches these records again
			return nil, r.broker.explain(ctx, r.input.Queue, err)
		}
		batch = r.take(client, arrivals)
		if r.noteLosses(fetches) {
			r.leave(context.WithoutCancel(ctx), client) // the next client finds out what is gone, and where to go on
			continue
		}
		if len(batch) > 0 {
			break // an error that lasts comes again
		}
		amidParts = len(arrivals) > 0 && hasMark(arrivals[len(arrivals)-1].Record, partMark)
		if amidParts {
			continue
		}
		err = cmp.Or(fetches.Err(), ctx.Err())
		if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
			continue
		}
		if errors.Is(err, errTopicMadeAgain) {
			r.leave(ctx, client)
			continue
		}
		if errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.UnknownTopicOrPartition) {
			r.leave(ctx, client) // a topic that is made again is another to the client
		}
		if err != nil {
			return nil, r.broker.explain(ctx, r.input.Queue, err)
		}
	}
	return batch, nil
}

// poll outlasts ctx amid the parts of a copy. Those show that a message has arrived, however long it takes to read.
func poll(ctx context.Context, client *kgo.Client, count int, amidParts bool) kgo.Fetches {
	if amidParts {
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), partWait)
		defer cancel()
		if fetches := client.PollRecords(patient, count); !errors.Is(fetches.Err(), context.DeadlineExceeded) {
			return fetches
		}
	}
	return client.PollRecords(ctx, count)
}

// arrival is what stands at an offset.
type arrival struct {
	*kgo.Record
	// silent is set if it only takes up the offset, and is no message.
	silent bool
	fault  error
}

// arrivalsOf acts on the marks that records have.
func (b *Broker) arrivalsOf(ctx context.Context, fetches kgo.Fetches) ([]arrival, error) {
	arrivals := make([]arrival, 0, fetches.NumRecords())
	for record := range fetches.RecordsAll() {
		a := arrival{Record: record}
		switch {
		case record.Attrs.IsControl(), hasMark(record, partMark):
			a.silent = true
		case hasMark(record, packedMark):
			a.Headers, a.fault = record.Headers[1:], errTooLargeToUnpack
		case hasMark(record, indexMark):
			var err error
			a, err = b.joinParts(ctx, record)
			if err != nil {
				return nil, err
			}
		}
		arrivals = append(arrivals, a)
	}
	return arrivals, nil
}

// hasMark reports whether a record's first header is a mark of ours.
// A mark's value is null, so no header of an output can pass for one.
func hasMark(record *kgo.Record, mark string) bool {
	return len(record.Headers) > 0 && record.Headers[0].Key == mark && record.Headers[0].Value == nil
}

func (r *receiver) take(client *kgo.Client, arrivals []arrival) (batch []transport.Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range arrivals {
		p := r.progress(a.Partition)
		switch {
		case !p.arrived(a.Offset, a.LeaderEpoch):
		case a.silent:
			p.finish(a.Offset, a.LeaderEpoch)
		default:
			headers := headersOf(a.Record)
			batch = append(batch, transport.Delivery{
				ID:   identity(p.source, kgo.EpochOffset{Epoch: a.LeaderEpoch, Offset: a.Offset + 1}),
				Data: a.Value, Headers: headers, Sent: a.Timestamp.UnixNano(),
				Fault: cmp.Or(a.fault, transport.CheckDecoded(headers)),
			})
		}
	}
	r.mark(client)
	return batch
}

func (r *receiver) progress(partition int32) *progress {
	p := r.partitions[partition]
	if p == nil {
		p = &progress{source: fmt.Sprintf("kafka %s %x %d %s", r.input.Queue, r.topicID, partition, r.group)}
		r.partitions[partition], r.bySource[p.source] = p, p
	}
	return p
}

// identity takes the offset after a record, as a commit does. An epoch of -1 is an unknown one.
func identity(source string, after kgo.EpochOffset) transport.Identity {
	return transport.Identity{Source: source, Position: uint64(after.Offset), Stored: int64(after.Epoch) + 1}
}

// Place returns where the record with an identity is, if it is a record's.
func Place(id transport.Identity) (partition int32, offset int64, isRecord bool) {
	var topic, topicID string
	_, err := fmt.Sscanf(id.Source, "kafka %s %s %d", &topic, &topicID, &partition)
	return partition, int64(id.Position) - 1, err == nil
}

func headersOf(record *kgo.Record) message.Headers {
	if record.Key == nil && len(record.Headers) == 0 && record.Value != nil {
		return nil
	}
	headers := message.Headers{}
	for _, h := range record.Headers {
		headers[h.Key] = append(headers[h.Key], string(h.Value))
	}
	if record.Key != nil {
		headers[Key] = []string{string(record.Key)}
	}
	delete(headers, Tombstone)
	if record.Value == nil {
		headers[Tombstone] = []string{"true"}
	}
	return headers
}

// mark has the client commit what is finished. It ignores partitions that it does not have, and never goes back.
func (r *receiver) mark(client *kgo.Client) {
	marks := make(map[int32]kgo.EpochOffset, len(r.partitions))
	for number, p := range r.partitions {
		if p.finished.Offset > 0 {
			marks[number] = p.finished
		}
	}
	client.MarkCommitOffsets(map[string]map[int32]kgo.EpochOffset{r.input.Queue: marks})
}

// Ack only notes the messages. An offset is committed once all before it are done.
func (r *receiver) Ack(_ context.Context, ids []transport.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return r.broker.named(wire.ErrClosed)
	}
	for _, id := range ids {
		if p := r.bySource[id.Source]; p != nil {
			p.finish(int64(id.Position)-1, int32(id.Stored-1))
		}
	}
	if r.client != nil {
		r.mark(r.client)
	}
	return nil
}

// Acknowledged returns the offsets that the cluster has confirmed, of the partitions that this member has.
func (r *receiver) Acknowledged(context.Context) (floors []transport.Identity, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client == nil {
		return nil, nil
	}
	for partition, committed := range r.client.CommittedOffsets()[r.input.Queue] {
		if committed.Offset > 0 {
			floors = append(floors, identity(r.progress(partition).source, committed))
		}
	}
	slices.SortFunc(floors, func(a, b transport.Identity) int { return cmp.Compare(a.Source, b.Source) })
	return floors, nil
}

func (r *receiver) holding() (count uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.partitions {
		count += uint64(len(p.open))
	}
	return count
}

// Close commits what is finished, and leaves the group so that others take over at once.
func (r *receiver) Close(ctx context.Context) error {
	r.broker.receivers.Remove(r)
	r.mu.Lock()
	client := r.client
	r.closed = true
	r.mu.Unlock()
	if client == nil {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	err := commitLast(bounded, client)
	r.advanceBookmark(client.CommittedOffsets()[r.input.Queue])
	r.leave(bounded, client)
	return r.broker.explain(ctx, r.input.Queue, err)
}

// commitLast tries again when a rebalance overtakes the commit, since the client then rejoins and keeps its marks.
func commitLast(ctx context.Context, client *kgo.Client) error {
	for attempt := 1; ; attempt++ {
		err := client.CommitMarkedOffsets(ctx)
		if !overtaken(err) || attempt == lastCommitAttempts {
			return err
		}
		select {
		case <-time.After(commitInterval):
		case <-ctx.Done():
			return err
		}
	}
}

// overtaken reports whether the group has moved on from what the member knew.
func overtaken(err error) bool {
	return errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
}

func (r *receiver) leave(ctx context.Context, client *kgo.Client) {
	r.mu.Lock()
	r.client = nil
	cut := r.cut
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	_ = client.LeaveGroupContext(ctx) // failing that, its session runs out
	cut()
	client.Close()
}
