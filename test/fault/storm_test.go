package fault

import (
	"math/rand/v2"
	"time"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
)

// A fault happens once, and leaves the server running.
type fault func()

// A storm strikes a rig with faults while messages are in flight. The seed fixes
// the faults, their order and the points at which they are due; what the server is
// doing at that instant is left to chance.
type storm struct {
	*rig
	random *rand.Rand
	body   body
	// stopped counts the repeats that the ledger stopped in servers since killed.
	stopped int64
}

func newStorm(r *rig, seed uint64, b body) *storm {
	r.t.Helper()
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("run it again with -seed %d", seed)
		}
	})
	return &storm{rig: r, random: rand.New(rand.NewPCG(seed, 0)), body: b}
}

// run sends at least the given number of messages, and spreads the faults over
// them. Each waits until the flow has got over the last, and has work in hand.
func (s *storm) run(messages int, faults []fault) {
	s.t.Helper()
	s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	share := max(1, messages/(len(faults)+1))
	for i, strike := range faults {
		due := max(i*share+s.random.IntN(share), s.sent-s.depth(inputQueue)+1)
		s.send(min((i+3)*share, messages)-s.sent, s.body)
		s.awaitInFlight(due, share)
		strike()
	}
	s.send(messages-s.sent, s.body)
}

// awaitInFlight waits until some number of messages are settled and others are
// not. A flow that has run ahead gets more to do, and more each time, since it may be quicker than the test.
func (s *storm) awaitInFlight(settled, more int) {
	s.t.Helper()
	most := max(more, 4000)
	s.await("the flow gets on", func() bool {
		waiting := s.depth(inputQueue)
		if waiting == 0 {
			s.send(more, s.body)
			more = min(2*more, most)
			waiting = s.depth(inputQueue)
		}
		return waiting > 0 && s.sent-waiting >= settled
	})
}

// linger lets a fault last for a random time.
func (s *storm) linger(most time.Duration) {
	time.Sleep(time.Duration(s.random.Int64N(int64(most))))
}

func (s *storm) kill() {
	s.stopped += s.flow().Repeats
	s.rig.kill()
	s.server.Start()
}

func (s *storm) loseCommitReply() {
	lost := s.dbProxy.LoseReply(s.dialect().commit)
	s.await("a reply to COMMIT is lost", func() bool {
		if s.depth(inputQueue) == 0 {
			s.send(100, s.body)
		}
		return closed(lost)
	})
}

func (s *storm) refusal(proxy *faultproxy.Proxy) fault {
	return func() {
		proxy.Refuse()
		s.linger(300 * time.Millisecond)
		proxy.Restore()
	}
}

// briefSilence swallows packets in both directions, and then breaks the connections.
func (s *storm) briefSilence(proxy *faultproxy.Proxy) fault {
	return func() {
		proxy.Silence()
		s.linger(300 * time.Millisecond)
		proxy.Cut()
		proxy.Restore()
	}
}

// silence leaves the server to find out that its connections are dead, which takes seconds.
func (s *storm) silence(proxy *faultproxy.Proxy) fault {
	return func() {
		proxy.Silence()
		s.linger(300 * time.Millisecond)
		proxy.Restore()
	}
}

// networkFaults returns n faults of all the kinds that the rig's networks allow; none if it has no network.
func (s *storm) networkFaults(n int) []fault {
	// Of the faults in a long run, one in this many is a full silence.
	const rarity = 16
	var quick, slow []fault
	if s.dbProxy != nil {
		quick = append(quick, s.loseCommitReply, s.loseCommitReply)
	}
	for _, proxy := range []*faultproxy.Proxy{s.dbProxy, s.brokerProxy} {
		if proxy != nil {
			quick = append(quick, proxy.Cut, s.refusal(proxy), s.briefSilence(proxy))
			slow = append(slow, s.silence(proxy))
		}
	}
	if quick == nil {
		return nil
	}
	faults := make([]fault, n)
	for i := range faults {
		if i < n/rarity {
			faults[i] = slow[i%len(slow)]
		} else {
			faults[i] = quick[i%len(quick)]
		}
	}
	return faults
}
