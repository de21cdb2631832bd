package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// A backout copy that its topic cannot take as one record is stored in parts: slices of the record
// in Kafka's own encoding. An index follows them, whose value says where they start and how many bytes
// they hold. All have one random key, and so one partition. Readers pass over the parts, and fetch
// them when they come to the index. So parts whose writer died before the index cost nothing.
const (
	partMark    = "Backout-Part"
	indexMark   = "Backout-Parts"
	indexFormat = "offset %d, bytes %d"
)

const (
	// partOverhead is room for the batch's header, the key and the mark.
	partOverhead = 160
	smallestPart = 64
	// partWait is how long a reader waits for the record after a part.
	partWait = 2 * time.Second
)

// produceInParts halves the parts until the cluster takes them, since limit may be only a guess.
func produceInParts(ctx context.Context, client *kgo.Client, out *transport.Outgoing, limit int) error {
	key, whole := []byte(rand.Text()), marshalRecord(encode(out))
	marked := func(mark string, value []byte) *kgo.Record {
		return &kgo.Record{Topic: out.Queue, Key: key, Value: value, Headers: []kgo.RecordHeader{{Key: mark}}}
	}
	var start int64
	size := limit - partOverhead
	for rest := whole; len(rest) > 0; {
		part := marked(partMark, rest[:min(size, len(rest))])
		err := produceOne(ctx, client, part)
		if errors.Is(err, kerr.MessageTooLarge) && size > smallestPart {
			size /= 2
			continue
		}
		if err != nil {
			return err
		}
		if len(rest) == len(whole) {
			start = part.Offset
		}
		rest = rest[len(part.Value):]
	}

	// The index repeats the reason, if that fits, for those who read the topic with other tools.
	place := fmt.Appendf(nil, indexFormat, start, len(whole))
	index := marked(indexMark, place)
	index.Headers = append(index.Headers, encode(&transport.Outgoing{Notes: out.Notes}).Headers...)
	err := produceOne(ctx, client, index)
	if errors.Is(err, kerr.MessageTooLarge) {
		return produceOne(ctx, client, marked(indexMark, place))
	}
	return err
}

func marshalRecord(record *kgo.Record) []byte {
	plain := kmsg.Record{Key: record.Key, Value: record.Value}
	for _, h := range record.Headers {
		plain.Headers = append(plain.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
	}
	return plain.AppendTo(nil)
}

var errPartsGone = errors.New("the record is the index of a backout copy whose parts the topic no longer has")

// joinParts returns the copy that an index stands for, in the place of the index.
func (b *Broker) joinParts(ctx context.Context, index *kgo.Record) (arrival, error) {
	var whole []byte
	var start int64
	var size int
	_, malformed := fmt.Sscanf(string(index.Value), indexFormat, &start, &size)
	if malformed == nil && start >= 0 && start < index.Offset && size <= 2*maxUnpacked {
		var err error
		whole, err = b.readParts(ctx, index, start, size)
		if err != nil {
			return arrival{}, err
		}
	}
	joined := *index
	var plain kmsg.Record
	if len(whole) != size || plain.ReadFrom(whole) != nil {
		format := kgo.RecordHeader{Key: transport.Undecoded, Value: []byte("kafka-index")}
		joined.Headers = append(slices.Clone(index.Headers[1:]), format)
		return arrival{Record: &joined, fault: errPartsGone}, nil //nolint:nilerr // it is the message's fault
	}
	joined.Key, joined.Value, joined.Headers = plain.Key, plain.Value, nil
	for _, h := range plain.Headers {
		joined.Headers = append(joined.Headers, kgo.RecordHeader{Key: h.Key, Value: h.Value})
	}
	return arrival{Record: &joined}, nil
}

// readParts returns what it finds between start and the index, up to size.
func (b *Broker) readParts(ctx context.Context, index *kgo.Record, start int64, size int) (whole []byte, _ error) {
	from := map[string]map[int32]kgo.Offset{index.Topic: {index.Partition: kgo.NewOffset().At(start)}}
	client, err := kgo.NewClient(append(b.cfg.connectionOptions(b.seeds), kgo.ConsumePartitions(from),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.WithDecompressor(b.unpacker))...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	moving, moved, stop := wire.UntilStalled(ctx, replyTimeout)
	defer stop()
	for {
		fetches := client.PollFetches(moving)
		moved()
		for record := range fetches.RecordsAll() {
			if record.Offset >= index.Offset || len(whole) >= size {
				return whole, nil
			}
			if hasMark(record, partMark) && bytes.Equal(record.Key, index.Key) {
				whole = append(whole, record.Value...)
			}
		}
		if err := fetches.Err(); err != nil {
			return nil, err
		}
	}
}
