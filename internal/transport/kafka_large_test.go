package transport_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testbroker"
)

// producer is another program's client, which leaves the limits to the cluster.
func (r *rig) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.Proxy.Addr()), kgo.DefaultProduceTopic(r.queue),
		kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(1<<30), kgo.BrokerMaxWriteBytes(1<<30))...)
	ok(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

// topic returns a rig for a further topic, made by an administrator.
func (r *rig) topic(name string, limit int) *rig {
	settings := map[string]*string{"max.message.bytes": new(strconv.Itoa(limit))}
	_, err := kadm.NewClient(r.producer()).CreateTopic(r.t.Context(), 1, 1, settings, name)
	ok(r.t, err)
	other := *r
	other.queue = name
	return &other
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

// backOut sends a copy between two small ones, and expects to read the three in order.
func (r *rig) backOut(d transport.Delivery) transport.Delivery {
	r.t.Helper()
	notes := message.Headers{transport.BackoutError: {strings.Repeat("why ", 250)}}
	ok(r.t, r.broker.Send(r.t.Context(), []transport.Outgoing{
		{Queue: r.queue, Data: []byte("before"), Notes: message.Headers{}},
		{Queue: r.queue, Data: d.Data, Headers: d.Headers, ID: "copy", Notes: notes},
		{Queue: r.queue, Data: []byte("after"), Notes: message.Headers{}},
	}))
	receiver := r.open()
	got := r.receive(receiver, 3)
	same(r.t, []string{string(got[0].Data), string(got[2].Data)}, []string{"before", "after"})

	// It is still whole for the next reader, though the group has moved past any parts.
	r.ack(receiver, got[:1])
	r.close(receiver)
	got = r.receive(r.open(), 2)
	if !bytes.Equal(got[0].Data, d.Data) || got[0].Fault != nil {
		r.t.Fatalf("the copy has %d bytes of %d, and the fault %v", len(got[0].Data), len(d.Data), got[0].Fault)
	}
	same(r.t, got[0].Headers[transport.BackoutError], notes[transport.BackoutError])
	return got[0]
}

func (r *rig) replay(d transport.Delivery) {
	r.t.Helper()
	delete(d.Headers, transport.BackoutError)
	out := transport.Outgoing{Queue: r.queue, Data: d.Data, Headers: d.Headers, ID: "replay", Notes: message.Headers{}}
	ok(r.t, r.broker.Send(r.t.Context(), []transport.Outgoing{out}))
}

func TestKafkaBacksOutAndReplaysWhateverATopicTook(t *testing.T) {
	t.Parallel()
	const limit = 300_000
	repetitive := bytes.Repeat([]byte("0123456789"), 400_000)
	for name, c := range map[string]struct {
		codec        kgo.CompressionCodec
		value        []byte
		backoutLimit int
	}{
		"gzip":                         {kgo.GzipCompression(), repetitive, limit},
		"snappy":                       {kgo.SnappyCompression(), repetitive, limit},
		"lz4":                          {kgo.Lz4Compression(), repetitive, limit},
		"zstd":                         {kgo.ZstdCompression(), repetitive, limit},
		"under the message size limit": {kgo.GzipCompression(), repetitive[:2*limit], limit},
		"at the topic's limit":         {kgo.NoCompression(), noise(limit - 90), limit},
		"a smaller backout topic":      {kgo.NoCompression(), noise(limit / 2), 20_000},
		"a limit under the reason":     {kgo.NoCompression(), noise(3000), 250},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := kafkaRig(t, testbroker.Kafka(t, 1)).topic("ORDERS", limit)
			record := &kgo.Record{Key: []byte("k"), Value: c.value, Headers: []kgo.RecordHeader{{Key: "Colour", Value: []byte("red")}}}
			ok(t, in.producer(kgo.ProducerBatchCompression(c.codec)).ProduceSync(t.Context(), record).FirstErr())
			receiver := in.open()

			in.replay(in.topic("BAD", c.backoutLimit).backOut(in.receive(receiver, 1)[0]))
			again := in.receive(receiver, 1)[0]
			same(t, []string{again.Headers.Get(kafka.Key), again.Headers.Get("Colour")}, []string{"k", "red"})
			if !bytes.Equal(again.Data, c.value) {
				t.Errorf("the replay has %d bytes of %d", len(again.Data), len(c.value))
			}
		})
	}
}

func TestKafkaBacksOutAfterALimitIsLowered(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1))
	lower := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("5000")}}
	_, err := kadm.NewClient(r.producer()).AlterTopicConfigs(t.Context(), lower, r.queue)
	ok(t, err)
	r.backOut(transport.Delivery{Data: noise(50_000)})
}

func TestKafkaRefusesAReplayThatItsTopicCannotTake(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1)).topic("SMALL", 5000)
	err := r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: noise(6000), Notes: message.Headers{}}})
	if !errors.Is(err, kerr.MessageTooLarge) || !strings.Contains(err.Error(), "raise its max.message.bytes") {
		t.Errorf("got %v", err)
	}
	r.expectOnly("later")
}

func TestKafkaGetsPastACopyThatHasLostParts(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1)).topic("BAD", 5000)
	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{
		{Queue: r.queue, Data: noise(20_000), Notes: message.Headers{transport.BackoutError: {"why"}}},
		{Queue: r.queue, Data: []byte("no part"), Headers: message.Headers{"Backout-Part": {""}}},
	}))
	var expired kadm.Offsets
	expired.AddOffset(r.queue, 0, 2, -1)
	_, err := kadm.NewClient(r.producer()).DeleteRecords(t.Context(), expired)
	ok(t, err)
	got := r.receive(r.open(), 2)
	if got[0].Fault == nil || got[0].Headers.Get(transport.BackoutError) != "why" || string(got[1].Data) != "no part" {
		t.Errorf("got %+v", got)
	}
}

// It runs by itself, since each case needs several hundred megabytes, and would starve the heartbeats of other tests.
func TestKafkaSetsAsideARecordTooLargeToUnpack(t *testing.T) {
	huge := make([]byte, 129<<20)
	for name, codec := range map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			r := kafkaRig(t, testbroker.Kafka(t, 1)).topic("ORDERS", 8<<20)
			oneBatch := r.producer(kgo.ManualFlushing(), kgo.ProducerBatchCompression(codec))
			for _, value := range [][]byte{[]byte("before"), huge, []byte("after")} {
				oneBatch.Produce(t.Context(), kgo.SliceRecord(value), nil)
			}
			ok(t, oneBatch.Flush(t.Context()))

			receiver := r.open()
			got := r.receiveUntil(receiver, "after")
			same(t, len(got), 3)
			ok(t, errors.Join(got[0].Fault, got[2].Fault))
			same(t, got[1].Headers, message.Headers{transport.Undecoded: {"kafka-record+zstd"}})
			record, err := kgo.DefaultDecompressor().Decompress(got[1].Data, kgo.CodecZstd)
			if err != nil || !bytes.HasSuffix(record, huge) || got[1].Fault == nil || got[1].ID.Position != 2 {
				t.Fatalf("%v unpacks to %d bytes (%v), and has the fault %v", got[1].ID, len(record), err, got[1].Fault)
			}

			r.replay(r.topic("BAD", 1<<20).backOut(got[1]))
			if r.receive(receiver, 1)[0].Fault == nil {
				t.Error("a replay passes for an ordinary message")
			}
		})
	}
}
