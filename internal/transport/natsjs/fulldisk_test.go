package natsjs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const resumesByItself = "is full (no space left on device); the broker resumes by itself"

func onSmallDisk(t *testing.T) (*testserver.Disk, Config) {
	t.Helper()
	disk := testserver.NewDisk(t, 32<<20)
	return disk, Config{StoreDir: disk.Dir, Listen: "127.0.0.1:0", SyncAlways: true, CreateQueues: true, AckWait: never}
}

// withIDs makes a message on Q for each text, which is also its id, padded to a size.
func withIDs(size int, texts []string) []transport.Outgoing {
	batch := make([]transport.Outgoing, len(texts))
	for i, text := range texts {
		batch[i] = transport.Outgoing{Queue: "Q", ID: text, Data: []byte(text + strings.Repeat(" ", size))}
	}
	return batch
}

func trimmed(batch []transport.Delivery) []string {
	return strings.Fields(strings.Join(texts(batch), " "))
}

// keepTrying repeats a call until it succeeds, as a flow does.
func keepTrying(t *testing.T, call func() error) {
	t.Helper()
	ctx := patient(t)
	for err := call(); err != nil; err = call() {
		if failure.KindOf(err) == failure.Own || pause(ctx, 5*time.Millisecond) != nil {
			t.Errorf("gave up: %v", err)
			return
		}
	}
}

func TestDiskFillsDuringASend(t *testing.T) {
	t.Parallel()
	disk, cfg := onSmallDisk(t)
	b := start(t, cfg)
	url := b.URL()
	ok(t, b.Declare(patient(t), transport.Queue{Name: "Q"}))
	batch := withIDs(1000, numbers(1, 500))

	disk.Fill(100 << 10)
	fails(t, b.Send(patient(t), batch), failure.Unreachable, resumesByItself)
	fails(t, b.Health(), failure.Unreachable, resumesByItself)
	fails(t, b.Send(patient(t), batch), failure.Unreachable, resumesByItself)
	disk.Free()
	awaitUp(t, b)
	same(t, b.URL(), url)

	// What was stored is read, and the broker forgets its ids, before the sender tries again.
	r := read(t, b, transport.Input{Queue: "Q"})
	early := take(t, r, len(browse(t, b, "Q")), wide())
	if len(early) == 0 || len(early) == len(batch) {
		t.Fatalf("%d messages were stored, and not just some", len(early))
	}
	ack(t, r, early...)
	disk.Fill(0)
	fails(t, b.Send(patient(t), withIDs(10_000, []string{"refused"})), failure.Unreachable, resumesByItself)
	disk.Free()
	awaitUp(t, b)

	send(t, b, batch...)
	same(t, trimmed(slices.Concat(early, browse(t, b, "Q"))), numbers(1, 500))
	same(t, b.Damage(), nil)
}

func TestOtherClientsAreToldOfAFullDisk(t *testing.T) {
	t.Parallel()
	disk, cfg := onSmallDisk(t)
	cfg.User, cfg.Password = "user", "password"
	b := start(t, cfg)
	put(t, b, "Q", "a")
	conn, js := client(t, b.URL(), nats.UserInfo(cfg.User, cfg.Password))

	disk.Fill(0)
	fails(t, b.Send(patient(t), withIDs(10_000, []string{"refused"})), failure.Unreachable, resumesByItself)
	_, err := js.Publish(patient(t), "Q", []byte("refused"))
	same(t, strings.Contains(fmt.Sprint(err), resumesByItself), true)
	_, err = conn.Request(apiPrefix+"CONSUMER.MSG.NEXT.stream.consumer", nil, 50*time.Millisecond)
	same(t, errors.Is(err, nats.ErrTimeout), true)
	_, err = js.Stream(patient(t), streamName("Q"))
	same(t, strings.Contains(fmt.Sprint(err), resumesByItself), true)

	disk.Free()
	awaitUp(t, b)
	_, err = js.Publish(patient(t), "Q", []byte("b"))
	ok(t, err)
	same(t, texts(browse(t, b, "Q")), []string{"a", "b"})
	same(t, conn.Stats().Reconnects, 0)
	same(t, b.embedded.server.JetStreamConfig().SyncAlways, true)
}

func TestDiskFillsDuringAcknowledgements(t *testing.T) {
	t.Parallel()
	disk, cfg := onSmallDisk(t)
	b := start(t, cfg)
	put(t, b, "Q", numbers(1, 1000)...)
	r := read(t, b, transport.Input{Queue: "Q"})
	held := take(t, r, 1000, wide())

	disk.Fill(0)
	fails(t, r.Ack(patient(t), ids(held[:900])), failure.Unreachable, resumesByItself)
	disk.Free()
	keepTrying(t, func() error { return r.Ack(patient(t), ids(held[:900])) })
	same(t, texts(browse(t, b, "Q")), numbers(901, 1000))
	ack(t, r, held[900:]...)
	nothing(t, r, 100*time.Millisecond)
	same(t, floor(t, r).Position, 1000)
	same(t, b.Damage(), nil)
}

// On a stream that keeps its messages, only the consumer's state says what has been acknowledged.
func TestDiskFillsBeforeAConsumersStateIsWritten(t *testing.T) {
	t.Parallel()
	disk, cfg := onSmallDisk(t)
	b := start(t, cfg)
	_, js := client(t, b.URL())
	_, err := js.CreateStream(patient(t), jetstream.StreamConfig{Name: "LOG", Subjects: []string{"Q"}})
	ok(t, err)
	put(t, b, "Q", numbers(1, 10)...)
	r := read(t, b, transport.Input{Queue: "Q"})
	held := take(t, r, 10, wide())

	disk.Fill(0)
	ack(t, r, held...)
	testserver.Eventually(t, "the full disk is noticed", func() bool {
		disk.Fill(0)
		return b.StoreFull() != nil
	})
	fails(t, b.Send(patient(t), withIDs(10_000, []string{"refused"})), failure.Unreachable, resumesByItself)
	testserver.Eventually(t, "JetStream has stopped", func() bool { return b.state.Load().link == nil })
	disk.Free()
	awaitUp(t, b)
	put(t, b, "Q", "11")
	same(t, texts(take(t, r, 1, wide())), []string{"11"})
	ok(t, b.StoreFull())
}

func TestStartsOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk, cfg := onSmallDisk(t)
	b := start(t, cfg)
	put(t, b, "Q", "a")
	want := browse(t, b, "Q")
	ok(t, b.Close())

	disk.Fill(0)
	b = start(t, cfg)
	fails(t, b.Health(), failure.Unreachable, resumesByItself)
	disk.Free()
	awaitUp(t, b)
	same(t, browse(t, b, "Q"), want)
}

func TestTheStoresLimitFollowsTheDisk(t *testing.T) {
	t.Parallel()
	disk, cfg := onSmallDisk(t)
	cfg.User, cfg.Password = "user", "password"
	disk.Fill(5 << 20)
	b := start(t, cfg)
	before, err := b.link()
	ok(t, err)
	batch := withIDs(100_000, numbers(1, 100))
	fails(t, b.Send(patient(t), batch), failure.Environment, "insufficient resources")
	testserver.Eventually(t, "the full store is noticed", func() bool { return b.StoreFull() != nil })
	fails(t, b.Send(patient(t), batch), failure.Environment, "is full, with three quarters of the disk space")
	same(t, len(take(t, read(t, b, transport.Input{Queue: "Q"}), 1, transport.Window{Count: 1})), 1)

	disk.Free()
	testserver.Eventually(t, "there is room", func() bool { return b.StoreFull() == nil })
	send(t, b, batch...)
	same(t, trimmed(browse(t, b, "Q")), numbers(1, 100))
	ok(t, before.ctx.Err())

	// A run that begins with little room gets more in the same way.
	disk.Fill(0)
	fails(t, b.Send(patient(t), withIDs(10_000, []string{"refused"})), failure.Unreachable, resumesByItself)
	disk.Fill(2500 << 10)
	testserver.Eventually(t, "the broker runs with a full store", func() bool { return b.StoreFull() != nil })
	disk.Free()
	testserver.Eventually(t, "there is room", func() bool { return b.StoreFull() == nil })
	put(t, b, "Q", "taken")
}

func TestNothingIsLostOrRepeatedThroughManyFullDisks(t *testing.T) {
	t.Parallel()
	const rounds, perRound = 6, 600
	disk, cfg := onSmallDisk(t)
	b := start(t, cfg)
	firstLink, err := b.link()
	ok(t, err)
	r := read(t, b, transport.Input{Queue: "Q", Ordered: true})
	var got []string
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for len(got) < rounds*perRound && !t.Failed() {
			var batch []transport.Delivery
			keepTrying(t, func() (err error) {
				batch, err = r.Receive(patient(t), transport.Window{Count: 70})
				return err
			})
			got = append(got, trimmed(batch)...)
			keepTrying(t, func() error { return r.Ack(patient(t), ids(batch)) })
		}
	})
	for round := range rounds {
		disk.Fill(int64(round) * 30_000)
		var sender sync.WaitGroup
		var sent atomic.Bool
		sender.Go(func() {
			defer sent.Store(true)
			batch := withIDs(8000, numbers(round*perRound+1, (round+1)*perRound))
			keepTrying(t, func() error { return b.Send(patient(t), batch) })
		})
		// A reader that is still emptying the last round's files can make room for all of this one.
		testserver.Eventually(t, "the disk is full, or all is sent", func() bool { return b.Health() != nil || sent.Load() })
		disk.Free()
		sender.Wait()
	}
	group.Wait()
	same(t, firstLink.fault() != nil, true)
	same(t, got, numbers(1, rounds*perRound))
	same(t, inspect(t, b, "Q").Depth, 0)
	same(t, b.Damage(), nil)
}
