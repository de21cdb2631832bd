package transport_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testbroker"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestKafkaBesideKcat(t *testing.T) {
	t.Parallel()
	program, r := testserver.Kcat(t), kafkaRig(t, testbroker.Kafka(t, 1))
	kcat := func(stdin string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"-q", "-b", r.Proxy.Addr(), "-t", r.queue}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	kcat("k1=theirs\n", "-P", "-K=", "-H", "Colour=red")
	got := r.receive(r.open(), 1)[0]
	same(t, fmt.Sprint(string(got.Data), got.Headers), "theirsmap[Colour:[red] Kafka-Key:[k1]]")

	ok(t, r.broker.Send(t.Context(), []transport.Outgoing{{Queue: r.queue, Data: []byte("ours"), ID: "7", Headers: message.Headers{kafka.Key: {"k2"}}}}))
	same(t, kcat("", "-C", "-o", "1", "-c", "1", "-f", "%k %s %h"), "k2 ours Message-Id=7")
}

// Members come and go while the others read. None may skip a record, or see a partition out of order.
func TestKafkaRebalancesUnderLoad(t *testing.T) {
	t.Parallel()
	const count, keys = 4000, 16
	r := kafkaRig(t, testbroker.Kafka(t, 4))
	var mu sync.Mutex
	done, members := map[transport.Identity]bool{}, map[int]bool{}
	finished := func() (int, int) { mu.Lock(); defer mu.Unlock(); return len(done), len(members) }
	var reading sync.WaitGroup
	join := func(member int) (leave func()) {
		receiver := r.open()
		reading.Go(func() {
			last := map[string]int{}
			for batch, err := receiver.Receive(t.Context(), window); err == nil; batch, err = receiver.Receive(t.Context(), window) {
				mu.Lock()
				for _, d := range batch {
					n, _ := strconv.Atoi(string(d.Data))
					if key := d.Headers.Get(kafka.Key); n <= last[key] {
						t.Errorf("member %d got %d after %d", member, n, last[key])
					} else {
						last[key], done[d.ID], members[member] = n, true, true
					}
				}
				mu.Unlock()
				_ = receiver.Ack(t.Context(), identities(batch)) // it fails once the member has left
			}
		})
		return func() { _ = receiver.Close(t.Context()) } // a commit may meet a rebalance
	}
	sent := 0
	sendUntil := func(readers int) {
		testserver.Eventually(t, fmt.Sprint(readers, " members have read"), func() bool {
			var batch []transport.Outgoing
			for range count / 100 {
				sent++
				batch = append(batch, transport.Outgoing{Queue: r.queue, Data: fmt.Append(nil, sent), Headers: message.Headers{kafka.Key: {fmt.Sprint(sent % keys)}}})
			}
			ok(t, r.broker.Send(t.Context(), batch))
			_, have := finished()
			return have >= readers
		})
	}
	first := join(1)
	sendUntil(1)
	second := join(2)
	sendUntil(2)
	first()
	third := join(3)
	sendUntil(3)
	second()
	testserver.Eventually(t, "all are done, and committed", func() bool {
		state, err := r.broker.(transport.Inspector).Inspect(t.Context(), r.queue)
		have, _ := finished()
		return err == nil && state.Depth == 0 && have == sent
	})
	third()
	reading.Wait()
}

func TestKafkaCommitsOnlyPastFinishedWork(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1))
	r.send(numbered(6)...)
	receiver := r.open()
	got := r.receive(receiver, 6)
	r.ack(receiver, slices.Delete(slices.Clone(got), 2, 3))
	testserver.Eventually(t, "the floor is just before the gap", func() bool {
		floors, err := receiver.(transport.Progress).Acknowledged(t.Context())
		return err == nil && slices.Equal(floors, []transport.Identity{got[1].ID})
	})
	r.close(receiver)
	same(t, identities(r.receive(r.open(), 4)), identities(got[2:]))
}

func TestKafkaSkipsAbortedTransactionsAndGetsPastTheirMarkers(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1))
	producer, err := kgo.NewClient(kgo.SeedBrokers(r.Proxy.Addr()), kgo.TransactionalID("t"), kgo.DefaultProduceTopic(r.queue))
	ok(t, err)
	defer producer.Close()
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		ok(t, errors.Join(producer.BeginTransaction(), producer.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprint(end))).FirstErr(), producer.EndTransaction(t.Context(), end)))
	}
	receiver := r.open()
	got := r.receive(receiver, 1)
	same(t, texts(got), []string{"true"})
	r.ack(receiver, got)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go receiver.Receive(ctx, window) //nolint:errcheck // it is there to fetch the last marker
	testserver.Eventually(t, "the group has no lag", func() bool {
		state, err := r.broker.(transport.Inspector).Inspect(t.Context(), r.queue)
		return err == nil && state.Depth == 0
	})
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	serving, trusting := testserver.Certificates(t)
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		b := testbroker.Kafka(t, 1, kfake.TLS(serving), kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "u", "hunter2"))
		cfg := kafka.Config{URL: b.URL, TLS: trusting, SASL: mechanism, User: "u", Password: "hunter2", Folder: t.TempDir(), CreateQueues: true}
		newRig(t, b)(kafka.Open(cfg)).expectOnly("secret")

		cfg.Password = "hunter3"
		refused, err := kafka.Open(cfg)
		ok(t, err)
		if err := refused.Health(); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s with the wrong password: %v", mechanism, err)
		}
		refused.Close()
	}
}

// A topic's limit that could not be read just then must not be taken for Kafka's default.
func TestKafkaLearnsATopicsLimitAfterAPassingError(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*kmsg.DescribeConfigsRequest) kmsg.Response{
		"no answer": func(*kmsg.DescribeConfigsRequest) kmsg.Response { return nil },
		"a refusal": func(request *kmsg.DescribeConfigsRequest) kmsg.Response {
			return &kmsg.DescribeConfigsResponse{Version: request.Version, Resources: []kmsg.DescribeConfigsResponseResource{
				{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "LARGE", ErrorCode: kerr.UnknownServerError.Code},
			}}
		},
	} {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		ok(t, err)
		defer cluster.Close()
		broker, err := kafka.Open(kafka.Config{URL: "kafka://" + cluster.ListenAddrs()[0], Folder: t.TempDir(), CreateQueues: true})
		ok(t, err)
		defer broker.Close()
		ok(t, broker.Declare(t.Context(), transport.Queue{Name: "LARGE"}))

		ctx, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		cluster.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if response := answer(request.(*kmsg.DescribeConfigsRequest)); response != nil {
				return response, nil, true
			}
			giveUp()
			return nil, errors.New("hung up"), true
		})
		if broker.Declare(ctx, transport.Queue{Name: "LARGE"}) == nil {
			t.Errorf("%s: the error was passed over", name)
		}
		large := transport.Outgoing{Queue: "LARGE", Data: make([]byte, 2<<20)}
		if err := errors.Join(broker.Send(t.Context(), []transport.Outgoing{large}), broker.Check(large)); err != nil {
			t.Errorf("after %s: %v", name, err)
		}
	}
}

func TestKafkaCommitsAtCloseThoughARebalanceOvertakesIt(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	ok(t, err)
	defer cluster.Close()
	broker, err := kafka.Open(kafka.Config{URL: "kafka://" + cluster.ListenAddrs()[0], Folder: t.TempDir(), CreateQueues: true})
	ok(t, err)
	defer broker.Close()
	r := &rig{t: t, broker: broker, queue: "IN"}
	receiver := r.open()
	r.send("finished")
	held := r.receive(receiver, 1)

	for _, refusal := range []*kerr.Error{kerr.IllegalGeneration, kerr.RebalanceInProgress} {
		cluster.ControlKey(kmsg.OffsetCommit.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			topic, response := request.(*kmsg.OffsetCommitRequest).Topics[0], request.ResponseKind().(*kmsg.OffsetCommitResponse)
			response.Topics = []kmsg.OffsetCommitResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID,
				Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: refusal.Code}}}}
			return response, nil, true
		})
	}
	r.ack(receiver, held)
	r.close(receiver)
	r.send("next")
	receiver = r.open()
	same(t, texts(r.receiveUntil(receiver, "next")), []string{"next"})
	r.close(receiver)
}

func TestKafkaCountsTheLagOfTheLatestReadersGroup(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1))
	depth := func() uint64 {
		state, err := r.broker.(transport.Inspector).Inspect(t.Context(), r.queue)
		ok(t, err)
		return state.Depth
	}
	r.send(numbered(3)...)
	named, err := r.broker.Open(t.Context(), transport.Input{Queue: r.queue, Consumer: "billing"})
	ok(t, err)
	r.ack(named, r.receive(named, 3))
	r.close(named)
	same(t, depth(), uint64(0))
	r.open() // as when the flow is deployed again without its consumer
	same(t, depth(), uint64(3))
}

func TestKafkaBlamesTheMessageForANameThatNoTopicCanHave(t *testing.T) {
	t.Parallel()
	r := kafkaRig(t, testbroker.Kafka(t, 1))
	out := transport.Outgoing{Queue: "REPLY/1"}
	for _, err := range []error{r.broker.Check(out), r.broker.Send(t.Context(), []transport.Outgoing{out})} {
		if err == nil || failure.KindOf(err) != failure.Own {
			t.Errorf("got %v", err)
		}
	}
}

func TestKafkaNamesTheSettingBehindARefusedSession(t *testing.T) {
	t.Parallel()
	b := testbroker.Kafka(t, 1)
	r := newRig(t, b)(kafka.Open(kafka.Config{URL: b.URL, SessionTimeout: time.Hour, Folder: t.TempDir(), CreateQueues: true}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := r.open().Receive(ctx, window); failure.KindOf(err) != failure.Environment || !strings.Contains(err.Error(), "ackWait") {
		t.Errorf("got %v", err)
	}
}
