package workload

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport/waiting"
)

// Host is what the flows of one server share. Its zero value is ready for use.
type Host struct {
	// MaxBusy bounds the instances that work at once, over all flows; zero for no bound.
	MaxBusy int
	// Publish, if set, gets every event. It must not wait long.
	Publish func(Event)
	// Done, if set, is called on a goroutine of its own when all inputs of a flow are at their end.
	Done func(flow string)
	// Quotas, if set, makes rates and gates hold over several servers.
	Quotas Quotas
	// Relay, if set, is told of the queues that delayed outputs wait on.
	Relay *waiting.Relay

	// mu is taken after a scheduler's lock.
	mu      sync.Mutex
	permits int
	// waiting lists the flows that need a permit, in order of arrival.
	waiting []*share

	gates gates
	// feeds counts those of all flows.
	feeds atomic.Int64
}

// share is one flow's part of a host's permits. The host's lock guards it.
type share struct {
	// held counts its permits; spare, those of them that no unit has yet.
	held, spare int
	// granted is called, on a goroutine of its own, when a permit that the flow waited for is there.
	granted func()
}

// take gets a permit for a unit, or puts the flow in line for one.
func (h *Host) take(s *share) bool {
	if h.MaxBusy == 0 {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case s.spare > 0:
		s.spare--
	case h.permits < h.MaxBusy:
		h.permits++
		s.held++
	default:
		if !slices.Contains(h.waiting, s) {
			h.waiting = append(h.waiting, s)
		}
		return false
	}
	return true
}

// unitEnded leaves a unit's permit with its flow for the next one, unless a
// waiting flow holds no more than this flow would without it.
func (h *Host) unitEnded(s *share) {
	if h.MaxBusy == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := h.neediest(s); i >= 0 && h.waiting[i].held < s.held {
		h.pass(s)
	} else {
		s.spare++
	}
}

// giveUpSpare passes on the permits that a flow has found no unit for.
func (h *Host) giveUpSpare(s *share) {
	if h.MaxBusy == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for ; s.spare > 0; s.spare-- {
		h.pass(s)
	}
}

func (h *Host) pass(from *share) {
	from.held--
	i := h.neediest(from)
	if i < 0 {
		h.permits--
		return
	}
	to := h.waiting[i]
	h.waiting = slices.Delete(h.waiting, i, i+1)
	to.held++
	to.spare++
	go to.granted()
}

// neediest finds the other waiting flow that holds fewest; of equals, the first to come.
func (h *Host) neediest(other *share) int {
	best := -1
	for i, s := range h.waiting {
		if s != other && (best < 0 || s.held < h.waiting[best].held) {
			best = i
		}
	}
	return best
}

// Event is something about a flow's workload that operators asked to be told.
type Event struct {
	Time time.Time `json:"time"`
	Flow string    `json:"flow"`
	Kind EventKind `json:"event"`
	Text string    `json:"text"`
	// Rate is set on threshold events, and Position, the message's place on its queue, on time-outs.
	Rate     float64 `json:"rate,omitempty"`
	Position uint64  `json:"position,omitempty"`
}

// EventKind says what an event is about.
type EventKind string

// The kinds of event.
const (
	AboveThreshold     EventKind = "aboveThreshold"
	BelowThreshold     EventKind = "belowThreshold"
	ProcessingTimeout  EventKind = "processingTimeout"
	ProcessingFinished EventKind = "processingFinished"
)

func (f *Flow) announce(e Event) {
	e.Time, e.Flow = time.Now(), f.plan.Graph.Name
	// Thresholds are crossed once a second at most, and must not be lost among time-outs.
	line := map[EventKind]func() *zerolog.Event{
		AboveThreshold: f.plan.Log.Warn, BelowThreshold: f.plan.Log.Info, ProcessingTimeout: f.log.Warn, ProcessingFinished: f.log.Info,
	}[e.Kind]
	line().Str("event", string(e.Kind)).Msg(e.Text)
	if f.host.Publish != nil {
		f.host.Publish(e)
	}
}
