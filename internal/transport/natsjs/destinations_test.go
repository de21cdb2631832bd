package natsjs

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

type (
	streamSettings   = jetstream.StreamConfig
	consumerSettings = jetstream.ConsumerConfig
)

// orders makes the stream ORDERS, for the subjects ORDERS.>.
func orders(cfg streamSettings) streamSettings {
	cfg.Name, cfg.Subjects = "ORDERS", []string{"ORDERS.>"}
	return cfg
}

func TestAStreamThatWouldLoseMessagesIsRefused(t *testing.T) {
	t.Parallel()
	interest := streamSettings{Retention: jetstream.InterestPolicy}
	workQueue := streamSettings{Retention: jetstream.WorkQueuePolicy}
	on := func(filter string) []consumerSettings {
		return []consumerSettings{{Durable: "C", FilterSubject: filter}}
	}
	const noConsumer = "no durable consumer for ORDERS.Q"
	s := newSite(t)
	for name, c := range map[string]struct {
		stream    streamSettings
		consumers []consumerSettings
		// These are the refusals, if any, of an output and of a queue that the server keeps.
		output, kept string
	}{
		"no limits":            {},
		"memory":               {streamSettings{Storage: jetstream.MemoryStorage}, nil, "in memory", "in memory"},
		"async":                {streamSettings{PersistMode: jetstream.AsyncPersistMode}, nil, "async", "async"},
		"age":                  {streamSettings{MaxAge: time.Hour}, nil, "", "max_age"},
		"count":                {streamSettings{MaxMsgs: 9}, nil, "", "max_msgs with discard old"},
		"bytes":                {streamSettings{MaxBytes: 999}, nil, "", "max_bytes with discard old"},
		"discard new":          {streamSettings{MaxMsgs: 9, Discard: jetstream.DiscardNew}, nil, "", ""},
		"count for a subject":  {streamSettings{MaxMsgsPerSubject: 9, Discard: jetstream.DiscardNew}, nil, "", "per_subject"},
		"no interest":          {interest, nil, noConsumer, noConsumer},
		"interest in another":  {interest, on("ORDERS.IN"), noConsumer, noConsumer},
		"interest in all":      {interest, on(""), "", noConsumer},
		"interest in this":     {interest, on("ORDERS.Q"), "", ""},
		"passing interest":     {interest, []consumerSettings{{InactiveThreshold: time.Hour}}, noConsumer, noConsumer},
		"a work queue":         {workQueue, on("ORDERS.IN"), "", ""},
		"a reader of all work": {workQueue, on("ORDERS.*"), "", "consumer C, which would remove them"},
		"renamed subjects": {
			streamSettings{SubjectTransform: &jetstream.SubjectTransformConfig{Source: "ORDERS.>", Destination: "X.>"}},
			nil, "", "another subject",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s.stream(t, orders(c.stream), c.consumers...)
			defer func() { ok(t, s.js.DeleteStream(patient(t), "ORDERS")) }()
			for queue, refusal := range map[transport.Queue]string{
				{Name: "ORDERS.Q"}: c.output, {Name: "ORDERS.Q", Backout: true}: c.kept, {Name: "ORDERS.Q", Internal: true}: c.kept,
			} {
				b := s.broker(t, never)
				for _, err := range []error{
					b.Declare(patient(t), queue), b.Send(patient(t), []transport.Outgoing{{Queue: queue.Name}}),
				} {
					if refusal == "" {
						ok(t, err)
					} else {
						fails(t, err, failure.Environment, refusal)
						same(t, errors.Is(err, transport.ErrNoReader), refusal == noConsumer)
					}
				}
			}
		})
	}
}

func TestAChangedStreamIsCheckedAgain(t *testing.T) {
	t.Parallel()
	deaf := func(o *server.Options) {
		o.NoAuthUser = "u"
		rights := &server.Permissions{Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>"}}}
		o.Users = []*server.User{{Username: "u", Password: "p", Permissions: rights}}
	}
	for name, tweak := range map[string]func(*server.Options){"announced": func(*server.Options) {}, "unheard": deaf} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, tweak)
			s.stream(t, orders(streamSettings{}))
			b := s.broker(t, never)
			put(t, b, "ORDERS.OUT", "before")
			l, err := b.link()
			ok(t, err)
			same(t, b.queues.get("ORDERS.OUT").approved(l), name == "announced")

			_, err = s.js.UpdateStream(patient(t), orders(streamSettings{Retention: jetstream.InterestPolicy}))
			ok(t, err)
			testserver.Eventually(t, "the change is heard", func() bool { return !l.hearsChanges || l.streamChanges.Load() > 0 })
			out := []transport.Outgoing{{Queue: "ORDERS.OUT", Data: []byte("after"), ID: "1"}}
			fails(t, b.Send(patient(t), out), failure.Environment, "interest retention")

			_, err = s.js.CreateConsumer(patient(t), "ORDERS", consumerSettings{Durable: "C"})
			ok(t, err)
			send(t, b, out...)
			held := texts(browse(t, b, "ORDERS.OUT"))
			same(t, held[len(held)-1], "after")

			ok(t, s.js.DeleteConsumer(patient(t), "ORDERS", "C"))
			fails(t, b.Send(patient(t), out), failure.Environment, "interest retention")
		})
	}
}

func TestAConsumerThatBecomesUnfitIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stream(t, orders(streamSettings{Retention: jetstream.InterestPolicy}), consumerSettings{Durable: "C"})
	r := read(t, s.broker(t, never), transport.Input{Stream: "ORDERS", Consumer: "C"})
	nothing(t, r, 50*time.Millisecond)
	for refusal, cfg := range map[string]consumerSettings{
		"max_deliver":        {Durable: "C", MaxDeliver: 2},
		"inactive_threshold": {Durable: "C", InactiveThreshold: time.Hour},
	} {
		_, err := s.js.UpdateConsumer(patient(t), "ORDERS", cfg)
		ok(t, err)
		_, err = r.Receive(patient(t), wide())
		fails(t, err, failure.Environment, refusal)
	}
}
