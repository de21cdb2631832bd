package workload_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

var retrySeeds = flag.Int("retry.seeds", 6, "how many seeds TestRetriesKeepCountOrderAndExactlyOnce tries")

const retryPrefix = "app.test.RETRY.IN"

var errNotYet = errors.New("not yet")

// waitingCount is how many messages of IN wait on the broker.
func waitingCount(t *testing.T, rig *flowtest.Rig) (count uint64) {
	t.Helper()
	queues, err := waiting.NewRetries(rig.Brokers, "default", retryPrefix).Occupied(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, queue := range queues {
		count += queue.Depth
	}
	return count
}

func awaitAllFinished(t *testing.T, rig *flowtest.Rig) {
	t.Helper()
	awaitEmpty(t, rig, "IN")
	testserver.Eventually(t, "nothing waits", func() bool { return waitingCount(t, rig) == 0 })
}

func contentOf(t *testing.T, rig *flowtest.Rig, queue string) []transport.Delivery {
	t.Helper()
	all, err := rig.Broker.Browse(t.Context(), queue, 0, transport.Window{Count: 10_000, Bytes: 32 << 20})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func numberOf(m *message.Message) int {
	data, _ := m.Bytes()
	id, _ := strconv.Atoi(string(data))
	return id
}

// flaky is a node type that fails a message until as many attempts have been counted as failures says.
func flaky(failures func(id int) int) flow.Type {
	return flowtest.Relay("call", flow.Traits{Stateless: true}, func(c *flow.Context, m *message.Message) error {
		if c.Transit().Failures < failures(numberOf(m)) {
			return errNotYet
		}
		return nil
	})
}

func tableOf(t *testing.T, rig *flowtest.Rig, check string) (rows func() []int) {
	db := testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER "+check+")")
	rig.AddSource("DB", db.URL)
	return func() (ids []int) {
		if err := db.Admin.SelectContext(t.Context(), &ids, "SELECT id FROM t ORDER BY rowid"); err != nil {
			t.Fatal(err)
		}
		return ids
	}
}

// lossy is a store that can lose a part of a send, or only its confirmation.
type lossy struct {
	transport.Store
	// down has every send fail, after a part of it is stored.
	down atomic.Bool
}

func (l *lossy) Send(ctx context.Context, batch []transport.Outgoing) error {
	// The broker has forgotten every id, as after a long outage.
	batch = slices.Clone(batch)
	for i := range batch {
		if batch[i].IsWaitingCopy() {
			batch[i].ID = ""
		}
	}
	if !l.down.Load() {
		return l.Store.Send(ctx, batch)
	}
	// The queues store their messages independently, so one may get none.
	lost := batch[rand.N(len(batch))].Queue
	kept := slices.DeleteFunc(batch, func(out transport.Outgoing) bool { return out.Queue == lost && len(batch)%2 == 0 })
	_ = l.Store.Send(ctx, kept)
	return failure.Errorf(failure.Unreachable, "the broker is gone")
}

// Messages fail a number of times each, while the flow is stopped at bad moments and its delays change.
func TestRetriesKeepCountOrderAndExactlyOnce(t *testing.T) {
	t.Parallel()
	for seed := range *retrySeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			mixRetries(t, uint64(seed))
		})
	}
}

func mixRetries(t *testing.T, seed uint64) {
	shapes := []struct {
		settings string
		keys     int
	}{
		{"additionalInstances: 2", 0},
		{"order: queue", 1},
		{"order: key, orderKey: body % 7, additionalInstances: 2", 7},
		{"order: key, orderKey: body % 3, threadingModel: dedicated, commitCount: 5", 3},
		{"threadingModel: dedicated", 0},
		{"order: key, orderKey: body % 2, gate: {limit: 2}", 2},
	}
	const messages, attempts = 600, 3
	random, shape := rand.New(rand.NewPCG(seed, 0)), shapes[seed%uint64(len(shapes))]
	failures := map[int]int{}
	for range 25 {
		failures[random.IntN(messages)] = 1 + random.IntN(attempts)
	}
	isBad := func(id int) bool { return failures[id] == attempts || id%100 == 99 }

	rig := flowtest.NewRig(t)
	rows := tableOf(t, rig, "CHECK (id % 100 <> 99)")
	broker := &lossy{Store: rig.Broker}
	rig.Brokers["default"] = broker
	run := func(delays string) *workload.Flow {
		settings := fmt.Sprintf("{%s, backoutThreshold: %d, retryDelays: %s}", shape.settings, attempts, delays)
		return start(t, rig, settings, input+call+save, flaky(func(id int) int { return failures[id] }))
	}
	for bodies := range slices.Chunk(numbers(messages), messages/6) {
		rig.Put("IN", bodies...)
		f := run([]string{"[5ms]", "[1ms, 20ms]", "[10ms, 2ms]"}[random.IntN(3)])
		finished := random.Int64N(messages / 6)
		testserver.Eventually(t, "the flow gets on", func() bool {
			status := f.Status()
			return status.Processed+status.Deferred+status.BackedOut+status.Repeats >= finished
		})
		broker.down.Store(true)
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond) // any moment will do
		f.Stop(cancelled())
		broker.down.Store(false)
	}
	// A busy machine may take long over all of them, but never over the next one.
	f := run("[3ms]")
	for seen := (workload.Counts{}); rig.Queue("IN").Depth+waitingCount(t, rig) > 0; seen = f.Status().Counts {
		testserver.Eventually(t, "the flow gets on", func() bool {
			return f.Status().Counts != seen || rig.Queue("IN").Depth+waitingCount(t, rig) == 0
		})
	}
	awaitAllFinished(t, rig)

	times, last := map[int]int{}, map[int]int{}
	for _, id := range rows() {
		times[id]++
		if isBad(id) {
			t.Errorf("message %d was applied", id)
		}
		if shape.keys == 0 {
			continue
		}
		if last[id%shape.keys] > id {
			t.Errorf("message %d overtook message %d", last[id%shape.keys], id)
		}
		last[id%shape.keys] = id
	}
	for _, d := range contentOf(t, rig, "IN.BACKOUT") {
		id, _ := strconv.Atoi(string(d.Data))
		times[id]++
		if got := d.Headers.Get(transport.BackoutAttempts); !isBad(id) || got != strconv.Itoa(attempts) {
			t.Errorf("message %d was backed out after %s attempts", id, got)
		}
	}
	for id := range messages {
		if times[id] != 1 {
			t.Errorf("message %d was finished %d times", id, times[id])
		}
	}
}

func TestEveryAttemptSeesTheMessageAsItCame(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"none", "queue"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			type attempt struct {
				Headers  message.Headers
				Origin   transport.Origin
				Size     int
				Failures int
			}
			var mu sync.Mutex
			var attempts []attempt
			var times []time.Time
			rig := flowtest.NewRig(t)
			const text = "nodes:\n- {name: read, type: queueInput, queue: IN, format: blob}" + call
			start(t, rig, "{retryDelays: [30ms, 60ms], order: "+order+"}", text,
				flowtest.Func("call", nil, func(c *flow.Context, m *message.Message) error {
					mu.Lock()
					defer mu.Unlock()
					data, _ := m.Bytes()
					attempts = append(attempts, attempt{m.Headers(), c.Transit().Origin(), len(data), c.Transit().Failures})
					times = append(times, time.Now())
					return errNotYet
				}))
			// A sender's headers count for nothing, even with the names of ours.
			sent := message.Headers{
				"Waiting-Attempts": {"2"}, "Waiting-Origin": {"source=other&position=9"}, "Waiting-Header": {"QQ:Qg"},
				"Trace": {"one", "two"}, "Odd.Name": {"a\tb"}, "Backout-Queue": {"ELSEWHERE"},
			}
			out := transport.Outgoing{Queue: "IN", Data: make([]byte, 4<<20), Headers: sent, ID: "first"}
			if err := rig.Broker.Send(t.Context(), []transport.Outgoing{out}); err != nil {
				t.Fatal(err)
			}
			awaitAllFinished(t, rig)

			mu.Lock()
			defer mu.Unlock()
			first := attempt{Headers: maps.Clone(sent), Origin: attempts[0].Origin, Size: 4 << 20}
			first.Headers["Nats-Msg-Id"] = []string{"first"}
			want := []attempt{first, first, first}
			want[1].Failures, want[2].Failures = 1, 2
			if diff := cmp.Diff(want, attempts); diff != "" || first.Origin.ID.Position != 1 {
				t.Fatalf("the attempts at %+v (-want +got):\n%s", first.Origin, diff)
			}
			if times[1].Sub(times[0]) < 30*time.Millisecond || times[2].Sub(times[1]) < 60*time.Millisecond {
				t.Errorf("the attempts were at %v", times)
			}
			copied := contentOf(t, rig, "IN.BACKOUT")[0]
			for name, want := range map[string][]string{
				transport.BackoutAttempts: {"3"}, transport.BackoutQueue: {"IN", "ELSEWHERE"},
				"Original-Nats-Msg-Id": {"first"}, "Waiting-Attempts": {"2"}, "Waiting-Until": nil, "Odd.Name": {"a\tb"},
			} {
				if !slices.Equal(copied.Headers[name], want) {
					t.Errorf("the backout copy has %s: %q", name, copied.Headers[name])
				}
			}
		})
	}
}

func TestOtherKeysGoOnHoweverManyWaitBehindOne(t *testing.T) {
	// It keeps the processors busy, which would starve the tests that wait on a database, so it runs alone.
	const messages = 8000
	rig := flowtest.NewRig(t)
	rows := tableOf(t, rig, "")
	var mended atomic.Bool
	node := flowtest.Func("call", nil, func(_ *flow.Context, m *message.Message) error {
		if numberOf(m) == 0 && !mended.Load() {
			return errNotYet
		}
		return nil
	})
	const settings = "{order: key, orderKey: body % 2, retryDelays: [200ms], backoutThreshold: 1000}"
	f := start(t, rig, settings, input+call+save, node)
	rig.Put("IN", numbers(messages)...)
	awaitEmpty(t, rig, "IN")
	if status := f.Status(); status.Processed != messages/2 || status.ReadAhead > 1 {
		t.Fatalf("%d were processed, and %d are in memory", status.Processed, status.ReadAhead)
	}

	f.Stop(t.Context())
	rig.Put("IN", fmt.Sprint(messages))
	mended.Store(true)
	start(t, rig, "{order: key, orderKey: body % 2}", input+call+save, node)
	awaitAllFinished(t, rig)
	if ids := rows(); len(ids) != messages+1 || !slices.IsSorted(ids[messages/2:]) {
		t.Errorf("%d rows, or the key that waited is out of order", len(ids))
	}
}

func TestUnderQueueOrderTheBacklogStaysOnTheInput(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rig.Put("IN", numbers(20_000)...)
	const settings = "{order: queue, retryDelays: [50ms], backoutThreshold: 1000, commitCount: 10}"
	var attempts atomic.Int32
	f := start(t, rig, settings, input+call, flaky(func(int) int {
		attempts.Add(1)
		return 1000
	}))
	testserver.Eventually(t, "there are several attempts", func() bool { return attempts.Load() > 5 })
	if depth := rig.Queue("IN").Depth; depth < 15_000 || f.Status().Processed > 0 {
		t.Errorf("%d are left on the input, and %d were processed", depth, f.Status().Processed)
	}
}

func TestWaitingMessagesOutliveAChangeOfOrder(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	rows := tableOf(t, rig, "")
	node := flaky(func(id int) int { return 1 - min(id, 1) })
	f := start(t, rig, "{order: key, orderKey: '1', retryDelays: [500ms]}", input+call+save, node)
	rig.Put("IN", numbers(50)...)
	awaitEmpty(t, rig, "IN")
	f.Stop(t.Context())
	start(t, rig, "{}", input+call+save, node)
	awaitAllFinished(t, rig)
	if ids := rows(); len(ids) != 50 {
		t.Errorf("the rows are %v", ids)
	}
}

func TestRemovingTheFailedMessageFreesItsKey(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	node := flaky(func(id int) int { return 1000 * (1 - min(id, 1)) })
	const settings = "{order: key, orderKey: '1', retryDelays: [1h]}"
	f := start(t, rig, settings, input+call, node)
	rig.Put("IN", numbers(5)...)
	awaitEmpty(t, rig, "IN")
	f.Stop(t.Context())
	if err := rig.Broker.Remove(t.Context(), retryPrefix+".1h", []uint64{1}); err != nil {
		t.Fatal(err)
	}
	f = start(t, rig, settings, input+call, node)
	statusWhen(t, f, "the others are processed", func(s workload.Status) bool { return s.Processed == 4 })
}

// On its later attempts nothing else can run, so there is no new evidence to be had.
func TestAMessageStaysBlamedWhileItWaits(t *testing.T) {
	t.Parallel()
	for _, kind := range doubtfulKinds {
		t.Run(fmt.Sprint(kind), func(t *testing.T) {
			t.Parallel()
			rig := flowtest.NewRig(t)
			rig.Put("IN", append([]string{"-1"}, numbers(20)...)...)
			f := start(t, rig, "{order: queue, retryDelays: [10ms, 10ms]}", input+call, service(false, failsNegative(kind)))
			awaitAllFinished(t, rig)
			attempts := contentOf(t, rig, "IN.BACKOUT")[0].Headers.Get(transport.BackoutAttempts)
			if status := f.Status(); status.Processed != 20 || attempts != "3" {
				t.Errorf("%s attempts, and %+v", attempts, status)
			}
		})
	}
}

// The input is not read while a message waits, so the one that comes back has no other beside it.
func TestAMessageThatHasWaitedUnderQueueOrderCanBeBlamed(t *testing.T) {
	t.Parallel()
	for name, bodies := range map[string][]string{"the failed one": {"-1", "1"}, "its last follower": {"0", "-2"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := flowtest.NewRig(t)
			node := flowtest.Func("call", nil, func(c *flow.Context, m *message.Message) error {
				if id := numberOf(m); (id == 0 || id == -1) && c.Transit().Failures == 0 {
					return errNotYet
				}
				return failsNegative(failure.Doubtful)(numberOf(m))
			})
			f := start(t, rig, "{order: queue, retryDelays: [1s]}", input+call, node)
			for _, body := range bodies {
				rig.Put("IN", body)
				awaitEmpty(t, rig, "IN")
			}
			statusWhen(t, f, "it is a suspect", func(s workload.Status) bool { return s.SuspectCount == 1 })
			for range 3 {
				rig.Put("IN", "1")
			}
			statusWhen(t, f, "it is backed out, and the others follow", func(s workload.Status) bool {
				return s.BackedOut == 1 && s.Processed == int64(len(bodies)+2)
			})
		})
	}
}

func TestAnOutageUsesUpNoAttempt(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	var refusals atomic.Int32
	f := start(t, rig, "{retryDelays: [10ms]}", input+call, flowtest.Func("call", nil, func(c *flow.Context, _ *message.Message) error {
		switch {
		case c.Transit().Failures == 0:
			return errNotYet
		case refusals.Add(1) <= 3:
			return failure.Errorf(failure.Unreachable, "connection refused")
		}
		return nil
	}))
	rig.Put("IN", "1")
	awaitAllFinished(t, rig)
	if status := f.Status(); status.Processed != 1 || status.Deferred != 1 {
		t.Errorf("%+v", status)
	}
}

func TestClaimsOfRetriesArePrunedOnceNothingOlderWaits(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER)")
	rig.AddSource("DB", db.URL)
	start(t, rig, "{retryDelays: [10ms], idRetention: 1s}", input+call+save, flaky(func(int) int { return 1 }))
	rig.Put("IN", numbers(10)...)
	awaitAllFinished(t, rig)
	claims := func() int64 { return db.Int(t, "SELECT count(*) FROM integrationserver_keys") }
	if db.Int(t, "SELECT count(*) FROM t") != 10 {
		t.Fatal("not all were applied")
	}
	testserver.Eventually(t, "the claims are pruned", func() bool { return claims() == 0 })
}

func TestRetryDelaysImplyTheThreshold(t *testing.T) {
	t.Parallel()
	graph, _ := flowtest.Build(t, input)
	for settings, want := range map[string]string{
		"{retryDelays: [10s, 10m, 1h]}":               "4 [10s 10m0s 1h0m0s]",
		"{retryDelays: '[10s, 48h]'}":                 "3 [10s 48h0m0s]",
		"{retryDelays: '10,1m', backoutThreshold: 9}": "9 [10s 1m0s]",
		"{retryDelays: 5s}":                           "2 [5s]",
		"{retryDelays: []}":                           "1 []",
		"{retryDelays: none}":                         "1 []",
		"{retryDelays: [10s, 0]}":                     "item 2 of retryDelays must be",
		"{retryDelays: [soon]}":                       "item 1 of retryDelays must be",
		"{retryDelays: [[1s]]}":                       "item 1 of retryDelays must be",
		"{retryDelays: {a: 1s}}":                      "retryDelays must be a list",
		"{retryDelays: [1s], backoutThreshold: 1}":    "no effect with backoutThreshold: 1",
	} {
		r, problems := workload.Resolve(graph, workload.Layer{Origin: "flow file", Values: flowtest.YAML(t, settings)})
		if got := fmt.Sprint(r.BackoutThreshold, r.RetryDelays, r.Notes, problems); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", settings, got, want)
		}
	}
}
