package natsjs

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestBadConfig(t *testing.T) {
	t.Parallel()
	const url = "nats://127.0.0.1:1"
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{}, "folder"},
		{Config{URL: "http://u:hunter2@127.0.0.1"}, "nats://host:port"},
		{Config{URL: "nats://u:hunter2%zz@127.0.0.1"}, "nats://host:port"},
		{Config{URL: "nats://u:hunter2,x@127.0.0.1"}, "percent-encode"},
		{Config{URL: "nats://u:12/hunter2@127.0.0.1"}, "percent-encode"},
		{Config{URL: url, Password: "hunter2"}, "needs a user"},
		{Config{URL: url, User: "u", Token: "hunter2"}, "not both"},
		{Config{URL: url, AckWait: time.Millisecond}, "at least"},
		{Config{URL: url, MaxMessageSize: 65 << 20}, "64 MiB"},
		{Config{StoreDir: t.TempDir(), Listen: "4222"}, "host:port"},
		{Config{StoreDir: t.TempDir(), CredentialsFile: "x"}, "outside"},
	} {
		_, err := Open(c.cfg)
		fails(t, err, failure.Environment, c.want)
		same(t, strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestBusyPort(t *testing.T) {
	t.Parallel()
	busy, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	ok(t, err)
	defer busy.Close()
	_, err = Open(Config{StoreDir: t.TempDir(), Listen: busy.Addr().String()})
	fails(t, err, failure.Environment, busy.Addr().String())
}

func TestEmbeddedWithoutPort(t *testing.T) {
	t.Parallel()
	var log logBuffer
	b := start(t, Config{StoreDir: t.TempDir(), SyncAlways: true, CreateQueues: true, Logger: zerolog.New(&log).Level(zerolog.InfoLevel)})
	same(t, b.URL(), "")
	same(t, b.embedded.server.JetStreamConfig().SyncAlways, true)
	put(t, b, "Q", "a")
	same(t, texts(take(t, read(t, b, transport.Input{Queue: "Q"}), 1, wide())), []string{"a"})

	ok(t, b.Close())
	fails(t, b.Health(), failure.Shutdown, "closed")
	fails(t, b.Send(t.Context(), []transport.Outgoing{{Queue: "Q"}}), failure.Shutdown, "closed")
	same(t, log.String(), "")
}

func TestSourceSurvivesRestartsAndUpdates(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := start(t, Config{StoreDir: dir, SyncAlways: true, CreateQueues: true})
	put(t, first, "Q", "a")
	want := browse(t, first, "Q")

	// A copy of the store of a running broker is what kill -9 leaves behind.
	crashed := t.TempDir()
	ok(t, os.CopyFS(crashed, os.DirFS(dir)))
	for _, update := range []bool{false, true, false} {
		b := start(t, Config{StoreDir: crashed})
		ok(t, b.Declare(patient(t), transport.Queue{Name: "Q", Backout: update}))
		r := read(t, b, transport.Input{Queue: "Q", Ordered: true})
		same(t, take(t, r, 1, wide()), want)
		ok(t, r.Close(patient(t)))
		ok(t, b.Close())
	}
}

func TestARestartDeliversWhatWasLeftUnderTheFloor(t *testing.T) {
	t.Parallel()
	cfg, in := Config{StoreDir: t.TempDir(), CreateQueues: true}, transport.Input{Queue: "Q"}
	b := start(t, cfg)
	put(t, b, "Q", "a", "b")
	// This is what a crash leaves between recording an acknowledgement and removing its message.
	l, err := b.link()
	ok(t, err)
	bound, err := b.bind(patient(t), l, in)
	ok(t, err)
	_, err = request[struct{}](patient(t), l, "CONSUMER.RESET."+bound.path(), map[string]int{"seq": 2})
	ok(t, err)
	ok(t, b.Close())

	b = start(t, cfg)
	r := read(t, b, in)
	same(t, texts(take(t, r, 1, transport.Window{Count: 1})), []string{"a"})
}

func TestStartsWhileDown(t *testing.T) {
	t.Parallel()
	s := testserver.NATS(t)
	s.Stop(t)
	var log logBuffer
	b := start(t, Config{URL: s.URL, CreateQueues: true, Logger: zerolog.New(&log).Level(zerolog.InfoLevel)})
	fails(t, b.Health(), failure.Unreachable, s.Addr)
	fails(t, b.Send(t.Context(), []transport.Outgoing{{Queue: "Q", Data: []byte("stale")}}), failure.Unreachable, s.Addr)
	fails(t, b.Announce("events", nil), failure.Unreachable, s.Addr)
	_, err := b.Open(t.Context(), transport.Input{Queue: "Q"})
	fails(t, err, failure.Unreachable, s.Addr)

	s.Start(t)
	awaitUp(t, b)
	put(t, b, "Q", "fresh")
	same(t, texts(browse(t, b, "Q")), []string{"fresh"})
	ok(t, b.Close())
	same(t, strings.Count(log.String(), "\n"), 2)
}

func TestSecondServerIsTried(t *testing.T) {
	t.Parallel()
	down, up := testserver.NATS(t), testserver.NATS(t)
	down.Stop(t)
	b := start(t, Config{URL: down.URL + ", " + up.URL})
	awaitUp(t, b)
	same(t, b.URL(), down.URL+","+up.URL)
}

func TestOutageIsLoggedInProportion(t *testing.T) {
	t.Parallel()
	var log logBuffer
	outage, began := outageLog{log: zerolog.New(&log)}, time.Now()
	for since := time.Duration(0); since < 24*time.Hour; since += time.Second {
		outage.note(errors.New("refused"), began.Add(since))
	}
	same(t, strings.Count(log.String(), "\n"), 12)
}

func TestAnnounce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	sub, err := s.conn.SubscribeSync("events.>")
	ok(t, err)
	ok(t, s.conn.Flush())
	b := s.broker(t, never)
	fails(t, b.Announce("events.*", nil), failure.Own, "subject")
	fails(t, b.Announce(strings.Repeat("e", 5000), nil), failure.Own, "longer")
	fails(t, b.Announce("events.big", make([]byte, 2<<20)), failure.Own, "payload")
	ok(t, b.Announce("events.stop", []byte("last words")))
	ok(t, b.Close())
	msg, err := sub.NextMsgWithContext(patient(t))
	ok(t, err)
	same(t, string(msg.Data), "last words")
}

func TestSimilarNamesGetTheirOwnStreams(t *testing.T) {
	t.Parallel()
	b := embedded(t)
	long := strings.Repeat("x", 254)
	names := []string{"A.B", "A_B", "a.b", "A/B", "Ä.B", long + "1", long + "2"}
	streams := map[string]bool{}
	for _, name := range names {
		put(t, b, name, name)
		streams[strings.ToLower(streamName(name))] = true
	}
	same(t, len(streams), len(names))
	for _, name := range names {
		same(t, texts(take(t, read(t, b, transport.Input{Queue: name}), 1, wide())), []string{name})
	}
	// Existing stores depend on this name.
	same(t, streamName("ORDERS.IN"), "ORDERS_IN_125e5942c8e17952")
}

func TestDeclare(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.broker(t, never)
	config := func() jetstream.StreamConfig {
		stream, err := s.js.Stream(patient(t), streamName("Q"))
		ok(t, err)
		return stream.CachedInfo().Config
	}
	ok(t, b.Declare(patient(t), transport.Queue{Name: "Q"}))
	cfg := config()
	same(t, fmt.Sprint(cfg.Retention, cfg.Storage, cfg.Discard, cfg.Duplicates), "WorkQueue File DiscardNew 2m0s")

	ok(t, b.Declare(patient(t), transport.Queue{Name: "Q", Backout: true}))
	same(t, config().Duplicates, 24*time.Hour)
	ok(t, s.js.DeleteStream(patient(t), cfg.Name))
	put(t, b, "Q", "a")
	same(t, config().Duplicates, 24*time.Hour)

	cfg.Metadata[formatKey] = "2"
	_, err := s.js.UpdateStream(patient(t), cfg)
	ok(t, err)
	fails(t, b.Declare(patient(t), transport.Queue{Name: "Q"}), failure.Environment, "newer")
	fails(t, b.Declare(patient(t), transport.Queue{Name: "Q.*"}), failure.Own, "wildcard")
}

func TestMissingQueue(t *testing.T) {
	t.Parallel()
	b := start(t, Config{StoreDir: t.TempDir()})
	ctx := patient(t)
	_, openErr := b.Open(ctx, transport.Input{Queue: "Q"})
	_, streamErr := b.Open(ctx, transport.Input{Stream: "S"})
	_, inspectErr := b.Inspect(ctx, "Q")
	_, browseErr := b.Browse(ctx, "Q", 0, wide())
	for _, err := range []error{
		openErr, streamErr, inspectErr, browseErr, b.Remove(ctx, "Q", []uint64{1}),
		b.Declare(ctx, transport.Queue{Name: "Q"}), b.Send(ctx, []transport.Outgoing{{Queue: "Q"}}),
	} {
		fails(t, err, failure.Environment, "no such queue")
		same(t, errors.Is(err, transport.ErrNoQueue), true)
	}
}
