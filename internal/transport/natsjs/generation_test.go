package natsjs

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func TestWhichServersChangeCreationTimes(t *testing.T) {
	for version, changes := range map[string]bool{"2.10.29": true, "2.14.5": true, "2.14.6": false, "2.15.0-RC.1": false} {
		same(t, changesCreationTimes(version, false), changes)
		same(t, changesCreationTimes(version, true), false)
	}
}

// disguised connects to the site through a proxy that replaces texts, by others as long, in what the server says.
func (s *site) disguised(t *testing.T, oldAndNew ...string) *Broker {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	var group sync.WaitGroup
	t.Cleanup(group.Wait)
	t.Cleanup(func() { listener.Close() })
	group.Go(func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		upstream, err := net.Dial("tcp", s.Addr)
		if err != nil {
			return
		}
		group.Go(func() {
			_, _ = io.Copy(upstream, client)
			upstream.Close()
		})
		replacer, lines := strings.NewReplacer(oldAndNew...), bufio.NewReader(upstream)
		for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
			_, _ = replacer.WriteString(client, line)
		}
	})
	b := start(t, Config{URL: "nats://" + listener.Addr().String(), CreateQueues: true, AckWait: never})
	awaitUp(t, b)
	return b
}

const (
	thisVersion, oldVersion      = `"version":"` + server.VERSION, `"version":"2.12.4`
	createdNow, createdOtherwise = `"created":"20`, `"created":"19`
)

func TestIdentitiesOutlastANewCreationTime(t *testing.T) {
	t.Parallel()
	for name, streams := range map[string][]jetstream.StreamConfig{
		"our stream":   nil,
		"limits":       {{Name: "S", Subjects: []string{"Q"}}},
		"a work queue": {{Name: "S", Subjects: []string{"Q"}, Retention: jetstream.WorkQueuePolicy}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			for _, cfg := range streams {
				s.stream(t, cfg)
			}
			next := func(b *Broker) (transport.Receiver, transport.Delivery) {
				r := read(t, b, transport.Input{Queue: "Q", Reader: "flow", ExactlyOnce: true})
				return r, take(t, r, 1, transport.Window{Count: 1})[0]
			}
			// With this server's own version nothing is recorded, as by the first release.
			b := s.broker(t, never)
			put(t, b, "Q", "1", "2")
			r, first := next(b)
			ack(t, r, first)
			want := take(t, r, 1, wide())[0].ID
			ok(t, r.Close(patient(t)))

			for _, disguise := range [][]string{
				{thisVersion, oldVersion},
				{thisVersion, oldVersion, createdNow, createdOtherwise},
				{createdNow, createdOtherwise}, // the broker has been upgraded since
			} {
				r, got := next(s.disguised(t, disguise...))
				same(t, got.ID, want)
				ok(t, r.Close(patient(t)))
			}
		})
	}
}

func TestAnOldServerCannotGiveExactlyOnceThroughAnothersConsumer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stream(t, jetstream.StreamConfig{Name: "S"}, jetstream.ConsumerConfig{Durable: "C"})
	b := s.disguised(t, thisVersion, oldVersion)
	_, err := b.Open(patient(t), transport.Input{Stream: "S", Consumer: "C", ExactlyOnce: true})
	fails(t, err, failure.Environment, "use nats-server 2.14.6 or later")
	read(t, b, transport.Input{Stream: "S", Consumer: "C"})
}

func TestIdentitySurvivesAChangeBetweenRestarts(t *testing.T) {
	t.Parallel()
	s, cfg := newSite(t), jetstream.StreamConfig{Name: "S", Subjects: []string{"Q"}}
	s.stream(t, cfg)
	put(t, s.broker(t, never), "Q", "1")
	identity := func() transport.Identity {
		r := read(t, s.broker(t, minAckWait), transport.Input{Queue: "Q"})
		id := take(t, r, 1, wide())[0].ID
		ok(t, r.Close(patient(t)))
		return id
	}
	restart := func() {
		s.Stop(t)
		s.Start(t)
	}
	before := identity()
	restart()
	cfg.Description = "changed"
	_, js := client(t, s.URL)
	_, err := js.UpdateStream(patient(t), cfg)
	ok(t, err)
	restart()
	same(t, identity(), before)
}

func TestOn210NoHeaderHidesTheID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.disguised(t, thisVersion, `"version":"2.10.9`)
	send(t, b, transport.Outgoing{Queue: "Q", ID: "ours", Headers: message.Headers{idHeader: {"theirs"}}})
	l, err := b.link()
	ok(t, err)
	stored, err := l.messageAt(patient(t), streamName("Q"), 1)
	ok(t, err)
	same(t, strings.Count(string(stored.Header), idHeader), 1)
	same(t, browse(t, b, "Q")[0].Headers, message.Headers{idHeader: {"ours"}, "Original-Nats-Msg-Id": {"theirs"}})
}
