package workload

import (
	"time"

	"github.com/integrationserver/integrationserver/pkg/flowinstance"
)

const (
	// maxAutoUnit is where larger units stop paying, and only hold more locks.
	maxAutoUnit = 1000
	// maxUnitBytes closes a unit of large messages early.
	maxUnitBytes = 8 << 20
	// readAheadTime is how much work is kept ready for each instance.
	readAheadTime = 50 * time.Millisecond
)

// sizer learns from finished units how large the next may be, and how fast messages go.
type sizer struct {
	// limit is the most messages in the next unit.
	limit int
	// perMessage is a moving average of an instance's time for one message.
	perMessage time.Duration
}

func newSizer(s Settings) sizer {
	return sizer{limit: max(1, int(s.CommitCount))} // auto starts at one, since a message may be slow
}

// observe takes in a unit of size messages that committed.
func (z *sizer) observe(s Settings, size int, t flowinstance.Timing) {
	sample := t.Elapsed / time.Duration(size)
	if z.perMessage == 0 {
		z.perMessage = sample
	}
	z.perMessage += (sample - z.perMessage) / 4

	if s.CommitCount != Auto {
		z.limit = min(2*z.limit, int(s.CommitCount))
		return
	}
	// When beginning and committing alone use up the target, a small unit would
	// still miss it, and waste a slow database's time as well.
	budget := max(s.TargetDuration-t.Overhead, t.Overhead)
	fits := float64(size) * float64(budget) / float64(max(t.Elapsed-t.Overhead, time.Microsecond))
	switch {
	case fits < float64(size):
		z.limit = max(1, int(fits))
	case 2*size > z.limit: // a unit far below the limit says little about a full one
		z.limit = int(min(fits, float64(2*size), maxAutoUnit))
	}
}

// halve makes the unit after one of size messages less likely to deadlock.
func (z *sizer) halve(size int) { z.limit = max(1, size/2) }

// appetite is how many messages to keep ready for one instance.
func (z *sizer) appetite() int {
	if z.perMessage == 0 {
		return z.limit
	}
	return max(z.limit, int(min(readAheadTime/z.perMessage, maxAutoUnit)))
}
