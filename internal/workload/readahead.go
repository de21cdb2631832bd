package workload

import (
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	// maxReady bounds the messages kept ready for a feed's instances, unless one unit needs more.
	maxReady = 2048
	// lookAhead is how far a flow reads past messages that cannot start yet, to find some that can.
	lookAhead = 1000
	// brakedReadAhead is enough to probe with.
	brakedReadAhead = 8
	// maxWaitingBytes bounds all messages in the admission of a feed.
	// Past those that have failed, it reads as far as the memory budget allows.
	maxWaitingBytes = 2 * maxUnitBytes
)

// awaitRoom blocks until a reader should read, and says how much: its part among the
// readers of its input. It reports false once the flow stops.
func (s *scheduler) awaitRoom(f *feed, among int) (transport.Window, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.state == running {
		if window, hasRoom := s.window(f); hasRoom {
			if bytes := min(window.Bytes, s.memoryRoom(f)) / among; bytes > 0 {
				return transport.Window{Count: (window.Count + among - 1) / among, Bytes: bytes}, true
			}
			now := time.Now()
			s.wakeAt(now.Add(roomPoll), now)
		}
		f.room.Wait()
	}
	return transport.Window{}, false
}

// window keeps between one and two rounds of work ready. The rest of a backlog
// stays on the broker, where other servers can take it.
func (s *scheduler) window(f *feed) (w transport.Window, hasRoom bool) {
	round := min(s.sharers(f)*max(f.sizer.appetite(), s.taskLimit(f)), maxReady)
	if s.settings.MaximumRate > 0 {
		round = min(round, pacedUnit(s.pacer.rate, readAheadTime))
	}
	round = max(round, s.taskLimit(f))
	if s.brake.on {
		round = brakedReadAhead
	}
	most := 2 * round
	if s.settings.Order != QueueOrder || s.seeksEvidence() {
		most += lookAhead
	}
	w = transport.Window{Count: min(2*round-f.queue.ready, most-f.queue.count), Bytes: maxWaitingBytes - f.queue.bytes}
	if f.queue.ready == 0 && len(f.queue.postponed) > 0 {
		w.Bytes = maxWaitingBytes // or a few large messages that fail would keep all others out
	}
	return w, w.Count > round/2 && f.queue.ready < round && w.Bytes > maxUnitBytes
}

// seeksEvidence reports whether the flow is held up by a failure that only other messages can explain.
func (s *scheduler) seeksEvidence() bool { return s.brake.on && s.flow.plan.Evidence.Watching() }
