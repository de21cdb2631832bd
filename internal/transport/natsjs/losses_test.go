package natsjs

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// watched is a site with the stream S, and a broker that keeps reports.
type watched struct {
	*site
	t   *testing.T
	b   *Broker
	log logBuffer
}

func newWatched(t *testing.T, cfg streamSettings, subjects ...string) *watched {
	t.Helper()
	t.Parallel()
	w := &watched{site: newSite(t), t: t}
	cfg.Name, cfg.Subjects = "S", subjects
	w.stream(t, cfg)
	w.b = start(t, Config{URL: w.URL, StoreDir: t.TempDir(), AckWait: never, Logger: zerolog.New(&w.log)})
	awaitUp(t, w.b)
	return w
}

func (w *watched) publish(subject string, count int) {
	w.t.Helper()
	for range count {
		_, err := w.js.Publish(patient(w.t), subject, nil)
		ok(w.t, err)
	}
}

func (w *watched) read(queue string) transport.Receiver {
	w.t.Helper()
	return read(w.t, w.b, transport.Input{Queue: queue, Reader: "flow"})
}

// review does at once what the broker does each second.
func (w *watched) review(r transport.Receiver) {
	w.t.Helper()
	l, err := w.b.link()
	ok(w.t, err)
	ok(w.t, r.(*receiver).review(patient(w.t), l))
}

func (w *watched) awaitReport(text string) {
	w.t.Helper()
	testserver.Eventually(w.t, "the report: "+text, func() bool {
		all := w.b.Damage()
		return len(all) == 1 && strings.Contains(all[0].String(), text) && strings.Contains(w.log.String(), text)
	})
}

func (w *watched) awaitEmpty() {
	w.t.Helper()
	testserver.Eventually(w.t, "the messages expire", func() bool {
		stream, err := w.js.Stream(patient(w.t), "S")
		return err == nil && stream.CachedInfo().State.Msgs == 0
	})
}

func TestWhatExpiredWhileAFlowWasStoppedIsReportedOnce(t *testing.T) {
	w := newWatched(t, streamSettings{MaxAge: 200 * time.Millisecond}, "Q")
	ok(t, w.read("Q").Close(patient(t)))
	w.publish("Q", 5)
	w.awaitEmpty()
	for range 2 {
		ok(t, w.read("Q").Close(patient(t)))
		w.awaitReport("in queue Q, 5 messages were lost, at positions 1-5: stream S removed them, under its max_age")
	}
}

func TestWhatWentBeforeAFlowsFirstStartIsNoLoss(t *testing.T) {
	w := newWatched(t, streamSettings{MaxMsgs: 2}, "Q")
	w.publish("Q", 5)
	r := w.read("Q")
	ack(t, r, take(t, r, 2, wide())...)
	ok(t, r.Close(patient(t)))
	same(t, w.b.Damage(), nil)
}

func TestWhatASlowReaderMissesIsCounted(t *testing.T) {
	w := newWatched(t, streamSettings{MaxMsgs: 3}, "Q")
	r := w.read("Q")
	w.publish("Q", 10)
	ack(t, r, take(t, r, 3, wide())...)
	w.awaitReport("7 messages were lost, at positions 1-7")
}

func TestHeldMessagesThatAreGoneAreReportedAtAStop(t *testing.T) {
	w := newWatched(t, streamSettings{MaxMsgs: 2}, "Q")
	r := w.read("Q")
	for range 2 {
		w.publish("Q", 2)
		take(t, r, 2, wide())
	}
	ok(t, r.Close(patient(t)))
	w.awaitReport("up to 2 messages were lost, at positions 1-2")
}

func TestOnASharedStreamOnlyTheQueuesOwnMessagesCount(t *testing.T) {
	for _, retention := range []jetstream.RetentionPolicy{jetstream.LimitsPolicy, jetstream.WorkQueuePolicy} {
		t.Run(retention.String(), func(t *testing.T) {
			w := newWatched(t, streamSettings{MaxMsgs: 4, Retention: retention}, "Q", "OTHER")
			r := w.read("Q")
			for range 3 {
				w.publish("OTHER", 3)
				w.review(r)
			}
			w.publish("Q", 1)
			w.review(r)
			same(t, w.b.Damage(), nil)
			w.publish("OTHER", 4)
			w.awaitReport("up to 1 message was lost, at position 10")
		})
	}
}

func TestWhatOtherReadersOfAWorkQueueTakeIsNoLoss(t *testing.T) {
	w := newWatched(t, streamSettings{MaxAge: time.Hour, Retention: jetstream.WorkQueuePolicy}, "A", "B")
	readers := map[string]transport.Receiver{"A": w.read("A"), "B": w.read("B")}
	for range 5 {
		for queue, r := range readers {
			w.publish(queue, 2)
			ack(t, r, take(t, r, 2, wide())...)
		}
	}
	for _, r := range readers {
		ok(t, r.Close(patient(t)))
	}
	w.read("A")
	same(t, w.b.Damage(), nil)
}

func TestOutputsThatNoConsumerWasGivenAreReported(t *testing.T) {
	w := newWatched(t, streamSettings{MaxMsgs: 3}, "Q")
	put(t, w.b, "Q", numbers(1, 5)...)
	w.awaitReport("2 messages were lost, at positions 1-2")
}

func TestAnInputStreamInMemoryIsReportedWhenItGoes(t *testing.T) {
	w := newWatched(t, streamSettings{Storage: jetstream.MemoryStorage}, "Q")
	w.publish("Q", 3)
	w.read("Q")
	w.Stop(t)
	w.Start(t)
	w.awaitReport("was kept in memory and is gone, with 3 messages")
}
