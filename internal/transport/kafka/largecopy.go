package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// largestBatch is the most that the client can be told to build.
const largestBatch = 1 << 30

// isLargeCopy picks the backout copies and replays that the shared client might refuse.
// That client holds a record to its topic's limit before compression, and Kafka does so after.
func (b *Broker) isLargeCopy(out transport.Outgoing) bool {
	if out.Notes == nil {
		return false
	}
	out.Headers = wire.Headers(&out)
	return wire.Size(&out) > int(b.batchLimit(out.Queue))
}

// sendLargeCopy has a client of its own, which leaves it to the cluster to say what fits.
func (b *Broker) sendLargeCopy(ctx context.Context, out *transport.Outgoing) error {
	compressor, err := newTightest()
	if err != nil {
		return b.named(err)
	}
	client, err := kgo.NewClient(append(b.cfg.connectionOptions(b.seeds),
		kgo.ProducerLinger(0), kgo.DisableIdempotentWrite(), kgo.WithCompressor(compressor),
		kgo.ProducerBatchMaxBytes(largestBatch), kgo.BrokerMaxWriteBytes(largestBatch))...)
	if err != nil {
		return b.named(err)
	}
	defer client.Close()

	err = produceOne(ctx, client, encode(out))
	switch {
	case !errors.Is(err, kerr.MessageTooLarge):
	case out.IsBackoutCopy():
		err = produceInParts(ctx, client, out, int(b.batchLimit(out.Queue)))
	default:
		// A replay goes to a topic that other programs may read, and those could not join parts.
		err = produceOne(ctx, client, encode(new(wire.WithoutIDs(*out))))
	}
	if errors.Is(err, kerr.MessageTooLarge) {
		err = fmt.Errorf("raise its %s: %w", limitSetting, err)
	}
	if err != nil {
		b.forget(out.Queue)
	}
	return b.explain(ctx, out.Queue, err)
}

// produceOne allows a further replyTimeout for each 32 MiB that it has to compress.
func produceOne(ctx context.Context, client *kgo.Client, record *kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout*time.Duration(1+len(record.Value)/(32<<20)))
	defer cancel()
	result := make(chan error, 1)
	client.Produce(ctx, record, func(_ *kgo.Record, err error) { result <- err })
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tightest compresses with whichever codec gives the fewest bytes, since a sender may have used any.
type tightest []kgo.Compressor

func newTightest() (all tightest, _ error) {
	for _, codec := range []kgo.CompressionCodec{kgo.ZstdCompression(), kgo.GzipCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		if err != nil {
			return nil, err
		}
		all = append(all, compressor)
	}
	return all, nil
}

func (all tightest) Compress(
	_ *bytes.Buffer, src []byte, flags ...kgo.CompressFlag,
) ([]byte, kgo.CompressionCodecType) {
	best, bestCodec := src, kgo.CodecNone
	for _, compressor := range all {
		packed, codec := compressor.Compress(new(bytes.Buffer), src, flags...)
		if codec != kgo.CodecError && len(packed) < len(best) {
			best, bestCodec = packed, codec
		}
	}
	return best, bestCodec
}
