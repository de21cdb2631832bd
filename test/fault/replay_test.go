package fault

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// mendedError is the reason on backout copies that would now pass.
const mendedError = "a fault that has been mended"

// backOut puts good messages on the backout queue.
func (r *rig) backOut(n int) {
	r.t.Helper()
	for range n {
		headers := nats.Header{transport.BackoutQueue: {inputQueue}, transport.BackoutError: {mendedError}}
		_, err := r.jetStream().PublishMsg(r.t.Context(), &nats.Msg{Subject: backoutQueue, Header: headers, Data: r.record(good)})
		must(r.t, err)
	}
}

func (r *rig) replayMended() error {
	_, err := r.server.API.Queue("default", backoutQueue).Replay(r.t.Context(), server.Selection{Error: mendedError})
	return err
}

// killReplay kills the server once a replay has sent some messages, and before it has removed them if that can be arranged.
func (r *rig) killReplay() {
	r.t.Helper()
	lastPosition := func() uint64 { return r.stream(inputQueue).CachedInfo().State.LastSeq }
	before := lastPosition()
	var removing <-chan struct{}
	if r.brokerProxy != nil {
		removing, _ = r.brokerProxy.HoldAt([]byte("STREAM.MSG.DELETE"))
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = r.replayMended() // the kill usually cuts it short
	}()
	if removing != nil {
		r.awaitTrap(removing)
	}
	for lastPosition() == before && !closed(ended) {
		time.Sleep(time.Millisecond) // the usual polling would miss the moment
	}
	r.crash()
	<-ended
	r.server.Start()
}

// replayAndKill is a fault. It ends with the replay that an operator would then make.
func (s *storm) replayAndKill() {
	s.backOut(250)
	s.stopped += s.flow().Repeats
	s.killReplay()
	s.await("the replay is finished", func() bool { return s.replayMended() == nil })
}

func TestAKillDuringAReplayRepeatsNothing(t *testing.T) {
	on(t, everyDatabase, func(t *testing.T, db *testserver.Database) {
		r := start(t, db, setup{workload: "idRetention: 1s"})
		// As when the second replay comes much later, the broker remembers no id.
		config := r.stream(inputQueue).CachedInfo().Config
		config.Duplicates = 100 * time.Millisecond
		_, err := r.jetStream().UpdateStream(t.Context(), config)
		must(t, err)

		r.backOut(150)
		r.killReplay()
		r.awaitEmptyQueue()
		r.await("ordinary keys would have expired", func() bool {
			r.send(1, good)
			return db.Int(t, "SELECT count(*) FROM integrationserver_keys WHERE part > 0") == 0
		})
		must(t, r.replayMended())
		r.awaitRepeats()
		r.balance()
	})
}
