package transport_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// groupRig is a topic whose group g starts at the newest record, with another program beside it.
type groupRig struct {
	*rig
	client *kgo.Client
	admin  *kadm.Client
}

func newGroupRig(t *testing.T, partitions int) groupRig {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, partitions))
	client, err := kgo.NewClient(kgo.SeedBrokers(r.Proxy.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10*time.Millisecond))
	ok(t, err)
	t.Cleanup(client.Close)
	return groupRig{r, client, kadm.NewClient(client)}
}

func (r groupRig) openOn(broker transport.Broker) transport.Receiver {
	r.t.Helper()
	receiver, err := broker.Open(r.t.Context(), transport.Input{Queue: r.queue, Consumer: "g", Newest: true})
	ok(r.t, err)
	r.t.Cleanup(func() { receiver.Close(context.Background()) })
	return receiver
}

func (r groupRig) open() transport.Receiver { return r.openOn(r.broker) }

func (r groupRig) produce(partition int32, values ...string) {
	r.t.Helper()
	for _, value := range values {
		record := &kgo.Record{Topic: r.queue, Partition: partition, Value: []byte(value)}
		ok(r.t, r.client.ProduceSync(r.t.Context(), record).FirstErr())
	}
}

// finish expects just these records, in any order, and stops the receiver once it has acknowledged them.
func (r groupRig) finish(receiver transport.Receiver, want ...string) {
	r.t.Helper()
	got := r.receive(receiver, len(want))
	same(r.t, slices.Sorted(slices.Values(texts(got))), want)
	r.ack(receiver, got)
	r.close(receiver)
}

func (r groupRig) removeBefore(offset int64) {
	r.t.Helper()
	var before kadm.Offsets
	before.AddOffset(r.queue, 0, offset, -1)
	answers, err := r.admin.DeleteRecords(r.t.Context(), before)
	ok(r.t, cmp.Or(err, answers.Error()))
}

func (r groupRig) forgetGroup() {
	r.t.Helper()
	_, err := r.admin.DeleteGroup(r.t.Context(), "g")
	ok(r.t, err)
}

func (r groupRig) losses() (all []string) {
	for _, damage := range r.broker.(transport.DamageReporter).Damage() {
		all = append(all, fmt.Sprint(damage.Lost, damage.Positions))
	}
	return all
}

func TestKafkaStartsAtTheNewestRecordOnlyOnce(t *testing.T) {
	r := newGroupRig(t, 2)
	r.produce(0, "old")
	r.produce(1, "old")
	r.close(r.open()) // it has not even joined
	r.produce(0, "a")
	another := kafkaRig(t, r.Broker).broker // a server with a folder of its own
	r.finish(r.openOn(another), "a")
	r.produce(1, "b")
	r.finish(r.open(), "b")
	same(t, r.losses(), nil)
}

func TestKafkaFixesItsStartInAGroupThatReadsAnotherTopic(t *testing.T) {
	r := newGroupRig(t, 1)
	other := r
	other.rig = &rig{t: t, broker: r.broker, queue: "OTHER"}
	member := other.open()
	other.send("joined")
	other.receive(member, 1)

	r.produce(0, "old")
	r.close(r.open())
	r.produce(0, "a")
	r.finish(r.open(), "a")
}

func TestKafkaReadsAllOfAPartitionThatIsAddedLater(t *testing.T) {
	r := newGroupRig(t, 1)
	r.close(r.open())
	answers, err := r.admin.CreatePartitions(t.Context(), 1, r.queue)
	ok(t, cmp.Or(err, answers.Error()))
	r.produce(1, "a", "b")
	r.finish(r.open(), "a", "b")
}

func TestKafkaReadsAllOfATopicThatIsMadeAgain(t *testing.T) {
	r := newGroupRig(t, 1)
	r.produce(0, "old", "old")
	receiver := r.open()
	_, err := r.admin.DeleteTopic(t.Context(), r.queue)
	ok(t, err)
	r.forgetGroup()
	_, err = r.admin.CreateTopic(t.Context(), 1, 1, nil, r.queue)
	ok(t, err)
	r.client.PurgeTopicsFromClient(r.queue)
	r.produce(0, "a", "b", "c")
	r.finish(receiver, "a", "b", "c")
}

func TestKafkaGoesOnWhereItWasAfterTheClusterForgetsTheGroup(t *testing.T) {
	r := newGroupRig(t, 2)
	r.produce(1, "old")
	receiver := r.open()
	r.produce(0, "a")
	r.finish(receiver, "a")
	r.forgetGroup()
	r.produce(0, "b")
	r.produce(1, "c")
	r.finish(r.open(), "b", "c")
	same(t, r.losses(), nil)
}

func TestKafkaReportsRecordsThatWereRemovedUnread(t *testing.T) {
	r := newGroupRig(t, 1)
	receiver := r.open()
	r.produce(0, "a", "b")
	r.finish(receiver, "a", "b")
	r.removeBefore(2)
	r.produce(0, "c")
	r.finish(r.open(), "c")
	same(t, r.losses(), nil)

	r.produce(0, "gone", "gone", "d")
	r.removeBefore(5)
	r.finish(r.open(), "d")
	same(t, r.losses(), []string{"2 [3-4]"})
	report := r.broker.(transport.DamageReporter).Damage()[0]
	if text := report.String(); !strings.Contains(text, "partition 0 of topic "+r.queue) {
		t.Error(text)
	}
	ok(t, os.RemoveAll(report.Folder))
	r.produce(0, "e")
	r.finish(r.open(), "e")
	same(t, r.losses(), nil)
}

func TestKafkaReportsRecordsThatAreRemovedUnderAReader(t *testing.T) {
	r := newGroupRig(t, 1)
	receiver := r.open()
	r.produce(0, "held")
	held := r.receive(receiver, 1)
	// The client fetches once more, and then waits until that is taken.
	r.produce(0, "perhaps fetched")
	r.Proxy.Cut()
	big := strings.Repeat("x", 700_000)
	r.produce(0, big, big, big, big, "last")
	r.removeBefore(6)
	got := r.receiveUntil(receiver, "last")
	losses := r.broker.(transport.DamageReporter).Damage()
	if len(losses) != 1 || int(losses[0].Lost)+len(got) != 6 {
		t.Errorf("%d of 6 came, and the reports are %v", len(got), losses)
	}
	floors, err := receiver.(transport.Progress).Acknowledged(t.Context())
	if err != nil || len(floors) > 0 {
		t.Errorf("with %v unfinished, the floors are %v, %v", held[0].ID, floors, err)
	}
}

func TestKafkaReportsNothingToAVisitor(t *testing.T) {
	r := newGroupRig(t, 1)
	visit := func() transport.Receiver {
		receiver, err := r.broker.Open(t.Context(), transport.Input{Queue: r.queue, Visiting: true})
		ok(t, err)
		return receiver
	}
	r.produce(0, "a")
	r.finish(visit(), "a")
	r.produce(0, "gone", "b")
	r.removeBefore(2)
	r.finish(visit(), "b")
	same(t, r.losses(), nil)
}

func TestKafkaWithoutTopicIDsIsNotRead(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1, kfake.MaxVersions(kversion.V2_7_0())))
	r.send("outputs need no id")
	_, err := r.broker.Open(t.Context(), transport.Input{Queue: r.queue})
	if err == nil || failure.KindOf(err) != failure.Environment || !strings.Contains(err.Error(), "2.8") {
		t.Errorf("got %v", err)
	}
}

func TestKafkaKeepsATombstoneApartFromAnEmptyValue(t *testing.T) {
	r := newGroupRig(t, 1)
	receiver := r.open()
	posing := []kgo.RecordHeader{{Key: kafka.Tombstone, Value: []byte("true")}}
	ok(t, r.client.ProduceSync(t.Context(),
		&kgo.Record{Topic: r.queue}, &kgo.Record{Topic: r.queue, Value: []byte{}, Headers: posing}).FirstErr())
	got := r.receive(receiver, 2)
	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{
		{Queue: r.queue, Data: []byte{}, Headers: got[0].Headers},
		{Queue: r.queue, Headers: got[1].Headers},
		{Queue: r.queue, Data: []byte("given a body"), Headers: got[0].Headers},
	}))
	tombstone := message.Headers{kafka.Tombstone: {"true"}}
	for i, d := range append(got, r.receive(receiver, 3)...) {
		same(t, fmt.Sprint(d.Headers), fmt.Sprint(map[int]message.Headers{0: tombstone, 2: tombstone}[i]))
	}
}

func TestKafkaBackoutTopicsRemoveNothing(t *testing.T) {
	r := newGroupRig(t, 1)
	adopt := func(topic string, settings map[string]*string) error {
		_, err := r.admin.CreateTopic(t.Context(), 1, 1, settings, topic)
		ok(t, err)
		return r.broker.Declare(t.Context(), transport.Queue{Name: topic, Backout: true})
	}
	for name, value := range map[string]string{"cleanup.policy": "compact", "retention.ms": "60000", "retention.bytes": "9999"} {
		err := adopt(name, map[string]*string{name: &value})
		if err == nil || failure.KindOf(err) != failure.Environment || !strings.Contains(err.Error(), "its "+name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	ok(t, adopt("usual", nil))
	testserver.Eventually(t, "the cluster's default is lifted", func() bool {
		topics, err := r.admin.DescribeTopicConfigs(t.Context(), "usual")
		return err == nil && slices.ContainsFunc(topics[0].Configs, func(c kadm.Config) bool {
			return c.Key == "retention.ms" && c.MaybeValue() == "-1"
		})
	})
}
