package natsjs

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/testserver"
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

func TestCheckFollowsTheStreamsSizeLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stream(t, streamConfig("Q"))
	s.limit(t, "Q", 0, 1000)
	b := s.broker(t, never)
	ok(t, b.Declare(patient(t), transport.Queue{Name: "Q"}))
	sized := func(size int) transport.Outgoing {
		const block = "NATS/1.0\r\nH: v\r\nNats-Msg-Id: id\r\n\r\n"
		return transport.Outgoing{Queue: "Q", Data: make([]byte, size-len(block)), Headers: message.Headers{"H": {"v"}}, ID: "id"}
	}
	ok(t, b.Check(sized(1000)))
	send(t, b, sized(1000))

	s.limit(t, "Q", 0, 500)
	fails(t, b.Send(patient(t), []transport.Outgoing{sized(501)}), failure.Environment, "exceeds maximum")
	fails(t, b.Check(sized(501)), failure.Own, "max_msg_size is 500")

	s.limit(t, "Q", 0, 2000)
	testserver.Eventually(t, "the raised limit is seen", func() bool { return b.Check(sized(2000)) == nil })
	b.queues.forget("Q") // as any failed Send does
	fails(t, b.Check(sized(2001)), failure.Own, "max_msg_size is 2000")

	ok(t, s.js.DeleteStream(patient(t), streamName("Q")))
	testserver.Eventually(t, "the limit has gone with its stream", func() bool { return b.Check(sized(2001)) == nil })
}

func TestBackoutCopyFitsTheStreamsSizeLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stream(t, jetstream.StreamConfig{Name: "THEIRS", MaxMsgSize: 1000})
	s.stream(t, streamConfig("OURS"))
	s.limit(t, "OURS", 0, 1000)
	b := s.broker(t, never)
	for _, queue := range []string{"THEIRS", "OURS"} {
		ok(t, b.Declare(patient(t), transport.Queue{Name: queue, Backout: true}))
		out := transport.Outgoing{
			Queue: queue, Headers: message.Headers{"H": {"v"}, "Nats-Custom": {strings.Repeat("v", 40)}},
			Notes: message.Headers{"Error": {strings.Repeat("e", 2000)}},
		}
		var bodies, stored []string
		for _, size := range numbers(880, 1000) {
			body := strings.Repeat("x", 880+len(bodies))
			out.Data, out.ID, bodies = []byte(body), size, append(bodies, body)
			ok(t, b.Check(out))
			if queue == "THEIRS" && len(body)+wireSize(out.Headers, "") > 1000 {
				fails(t, b.Send(patient(t), []transport.Outgoing{out}), failure.Environment, "raise its max_msg_size")
				continue
			}
			send(t, b, out)
			stored = append(stored, body)
		}
		copies := browse(t, b, queue)
		same(t, texts(copies), stored)
		same(t, copies[len(copies)-1].Headers["Original-Nats-Custom"], out.Headers["Nats-Custom"])
		out.Data = make([]byte, 1001)
		fails(t, b.Check(out), failure.Own, "max_msg_size is 1000")
	}
}

func TestNothingIsSentToAStreamThatNeverConfirms(t *testing.T) {
	t.Parallel()
	s, cfg := newSite(t), jetstream.StreamConfig{Name: "S", Subjects: []string{"Q"}, NoAck: true}
	s.stream(t, cfg)
	b := s.broker(t, never)
	fails(t, b.Send(patient(t), []transport.Outgoing{{Queue: "Q", Data: []byte("1")}}), failure.Environment, "no_ack")

	cfg.NoAck = false
	_, err := s.js.UpdateStream(patient(t), cfg)
	ok(t, err)
	put(t, b, "Q", "2")
	same(t, texts(browse(t, b, "Q")), []string{"2"})
}
