//go:build unix

package natsjs

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func replicating(t *testing.T, url string) *Broker {
	t.Helper()
	b := start(t, Config{URL: url, CreateQueues: true, Replicas: 3, AckWait: time.Second})
	awaitUp(t, b)
	return b
}

// unseat asks a stream's leader to step down, which it may be too late for.
func unseat(conn *nats.Conn, queue string) {
	_, _ = conn.Request(apiPrefix+"STREAM.LEADER.STEPDOWN."+streamName(queue), nil, time.Second)
}

// persist calls again as a flow would, and fails on an error that would refuse a deployment or a message.
func persist(t *testing.T, call func() error) {
	t.Helper()
	testserver.Eventually(t, "the call succeeds", func() bool {
		err := call()
		if kind := failure.KindOf(err); err != nil && kind != failure.Transient && kind != failure.Unreachable {
			t.Fatalf("%v (%s)", err, kind)
		}
		return err == nil
	})
}

func TestOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testserver.ClusteredNATS(t, testserver.QuickElections)
	conn, js := client(t, cluster.URL)

	t.Run("servers create a queue at the same moment", func(t *testing.T) {
		t.Parallel()
		var group errgroup.Group
		var brokers []*Broker
		for _, node := range cluster.Nodes {
			brokers = append(brokers, replicating(t, "nats://"+node.Addr))
		}
		for _, b := range brokers {
			group.Go(func() (err error) {
				for i := 0; i < 3 && failure.KindOf(err) != failure.Environment; i++ {
					err = b.Declare(t.Context(), transport.Queue{Name: fmt.Sprint("RACE", i), Backout: true})
				}
				if failure.KindOf(err) != failure.Environment {
					return nil
				}
				return err
			})
		}
		ok(t, group.Wait())
	})

	t.Run("a lane keeps its order while leaders change", func(t *testing.T) {
		t.Parallel()
		b := replicating(t, cluster.URL)
		persist(t, func() error { return b.Declare(t.Context(), transport.Queue{Name: "LANE"}) })
		const each, sent = 500, 2000
		for first := 1; first < sent; first += each {
			var batch []transport.Outgoing
			for _, text := range numbers(first, first+each-1) {
				batch = append(batch, transport.Outgoing{Queue: "LANE", Data: []byte(text), ID: text, Lane: "one"})
			}
			var change sync.WaitGroup
			change.Go(func() { unseat(conn, "LANE") })
			persist(t, func() error { return b.Send(t.Context(), batch) })
			change.Wait()
		}
		var stored []transport.Delivery
		persist(t, func() (err error) {
			stored, err = b.Browse(t.Context(), "LANE", 0, transport.Window{Count: sent})
			return err
		})
		same(t, texts(stored), numbers(1, sent))
	})

	t.Run("identities outlast leaders", func(t *testing.T) {
		t.Parallel()
		b := replicating(t, cluster.URL)
		persist(t, func() error {
			return b.Send(t.Context(), []transport.Outgoing{{Queue: "SAME", Data: []byte("1"), ID: "1"}})
		})
		seen := map[transport.Identity]bool{}
		for range 3 {
			var r transport.Receiver
			persist(t, func() (err error) {
				r, err = b.Open(t.Context(), transport.Input{Queue: "SAME"})
				return err
			})
			seen[take(t, r, 1, wide())[0].ID] = true
			_ = r.Close(t.Context()) // failing that, the deadline passes
			unseat(conn, "SAME")
		}
		same(t, len(seen), 1)
	})

	replicasOf := func(stream string) int {
		info, err := js.Stream(within(t, time.Second), stream)
		if err != nil {
			return 0
		}
		return info.CachedInfo().Config.Replicas
	}

	t.Run("a queue has three replicas unless told otherwise", func(t *testing.T) {
		t.Parallel()
		b := start(t, Config{URL: cluster.URL, CreateQueues: true})
		persist(t, func() error { return b.Declare(t.Context(), transport.Queue{Name: "NEW"}) })
		testserver.Eventually(t, "it has three", func() bool { return replicasOf(streamName("NEW")) == 3 })
	})

	t.Run("an older queue is raised, and its messages keep their identities", func(t *testing.T) {
		t.Parallel()
		single := start(t, Config{URL: cluster.URL, CreateQueues: true, Replicas: 1, AckWait: time.Second})
		persist(t, func() error {
			return single.Send(t.Context(), []transport.Outgoing{{Queue: "OLD", Data: []byte("1"), ID: "1"}})
		})
		seen := map[transport.Identity]bool{}
		readOnce := func() {
			var r transport.Receiver
			persist(t, func() (err error) {
				r, err = single.Open(t.Context(), transport.Input{Queue: "OLD"})
				return err
			})
			seen[take(t, r, 1, wide())[0].ID] = true
			_ = r.Close(t.Context()) // failing that, the deadline passes
		}
		readOnce()
		start(t, Config{URL: cluster.URL})
		testserver.Eventually(t, "it has three", func() bool { return replicasOf(streamName("OLD")) == 3 })
		for range 2 {
			readOnce()
			unseat(conn, "OLD")
		}
		readOnce()
		same(t, len(seen), 1)
	})

	t.Run("another program's stream is warned of once, and left alone", func(t *testing.T) {
		t.Parallel()
		testserver.Eventually(t, "the stream is made", func() bool {
			_, err := js.CreateStream(within(t, time.Second), jetstream.StreamConfig{Name: "THEIRS"})
			return err == nil
		})
		var log logBuffer
		b := start(t, Config{URL: cluster.URL, Logger: zerolog.New(&log)})
		for range 2 {
			persist(t, func() error { return b.Declare(t.Context(), transport.Queue{Name: "THEIRS"}) })
		}
		same(t, strings.Count(log.String(), "nats stream edit THEIRS --replicas 3"), 1)
		same(t, replicasOf("THEIRS"), 1)
	})
}

func TestAQueueMakesDoWithTheServersThatAreUp(t *testing.T) {
	t.Parallel()
	cluster := testserver.ClusteredNATS(t, testserver.QuickElections)
	cluster.Nodes[2].Stop(t)
	b := start(t, Config{URL: cluster.URL, CreateQueues: true})
	persist(t, func() error { return b.Send(t.Context(), []transport.Outgoing{{Queue: "Q", ID: "1"}}) })
	same(t, b.queues.get("Q").replicated(), true)
}

func TestOnlyALaneOfAReplicatedQueueWaitsForEachMessage(t *testing.T) {
	flightsFor := func(replicas int, lanes ...string) int {
		q := &queue{name: "Q", stream: &jetstream.StreamInfo{Config: jetstream.StreamConfig{Replicas: replicas}}}
		flights := []flight{{lanes: map[lane]bool{}}}
		for i, name := range lanes {
			flights = board(flights, q, &transport.Outgoing{Lane: name}, nats.Msg{}, i)
		}
		return len(flights)
	}
	same(t, []int{flightsFor(3, "a", "a", "a"), flightsFor(3, "a", "b", "a", "b"), flightsFor(3, "", ""), flightsFor(1, "a", "a")}, []int{3, 2, 1, 1})
}

func TestRefusalsOfAClusterConfirmNothingAndPass(t *testing.T) {
	for answer, kind := range map[string]failure.Kind{
		`{"error":{"code":503,"description":"raft: not leader"},"stream":"S","seq":0}`:                            failure.Transient,
		`{"error":{"code":409,"err_code":10158,"description":"duplicate message id is in process"},"stream":"S"}`: failure.Transient,
		`{"error":{"code":500,"err_code":10118,"description":"stream is offline"},"stream":"S"}`:                  failure.Unreachable,
		`{"error":{"err_code":10005,"description":"no suitable peers for placement, peer offline"}}`:              failure.Unreachable,
		`{"error":{"err_code":10005,"description":"no suitable peers for placement, insufficient storage"}}`:      failure.Environment,
	} {
		if stored, err := confirmation([]byte(answer)); stored || err == nil || failure.KindOf(err) != kind {
			t.Errorf("%s: stored %t, %v", answer, stored, err)
		}
	}
}
