package natsjs

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/transport"
)

// limit changes the stream of a queue that the broker created.
func (s *site) limit(t *testing.T, queue string, maxBytes int64, maxMsgSize int32) {
	t.Helper()
	cfg := streamConfig(queue)
	cfg.MaxBytes, cfg.MaxMsgSize = maxBytes, maxMsgSize
	_, err := s.js.UpdateStream(patient(t), cfg)
	ok(t, err)
}

func TestNothingOvertakesARefusedMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		maxBytes   int64
		maxMsgSize int32
		late       bool
	}{
		"max_bytes":         {maxBytes: 1000},
		"max_msg_size":      {maxMsgSize: 1000},
		"limit added later": {maxBytes: 1000, late: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			b := s.broker(t, never)
			want := []string{"1", strings.Repeat("2", 2000), "3", "4"}
			var batch []transport.Outgoing
			for _, text := range want {
				out := transport.Outgoing{Queue: "Q", Data: []byte(text), ID: text[:1]}
				batch = append(batch, out, transport.Outgoing{Queue: "FREE", Data: out.Data, ID: out.ID})
			}
			ok(t, b.Declare(patient(t), transport.Queue{Name: "Q"}))
			s.limit(t, "Q", c.maxBytes, c.maxMsgSize)
			if c.late {
				fails(t, b.Send(patient(t), batch[:3]), failure.Environment, "queue Q")
			} else {
				ok(t, b.Declare(patient(t), transport.Queue{Name: "Q"}))
			}
			fails(t, b.Send(patient(t), batch), failure.Environment, "queue Q")
			same(t, texts(browse(t, b, "Q")), want[:1])

			s.limit(t, "Q", 0, 0)
			send(t, b, batch...)
			same(t, texts(browse(t, b, "Q")), want)
			same(t, texts(browse(t, b, "FREE")), want)
		})
	}
}

func TestOnlyLimitedQueuesWaitForEachReply(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.broker(t, never)
	for name, c := range map[string]struct {
		cfg     *jetstream.StreamConfig
		flights int
	}{
		"ours":       {nil, 1},
		"discardOld": {&jetstream.StreamConfig{MaxMsgs: 9, MaxBytes: 999}, 1},
		"maxMsgs":    {&jetstream.StreamConfig{MaxMsgs: 9, Discard: jetstream.DiscardNew}, 3},
		"perSubject": {&jetstream.StreamConfig{MaxMsgsPerSubject: 9, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true}, 3},
	} {
		if c.cfg != nil {
			c.cfg.Name = name
			s.stream(t, *c.cfg)
		}
		flights, err := b.encodeAll(patient(t), b.state.Load().link, []transport.Outgoing{{Queue: name}, {Queue: name}, {Queue: name}})
		ok(t, err)
		same(t, len(flights), c.flights)
	}
}
