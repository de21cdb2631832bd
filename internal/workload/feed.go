package workload

import (
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
)

// feed is the messages of some inputs on their way to instances. Most flows have one for all their inputs. Each feed
// reads ahead by itself and always has an instance, so none can hold up another. The scheduler's lock guards it.
//
// Workers belong to no feed: a feed's instances are a number that it may keep busy.
type feed struct {
	inputs []*flow.Input
	room   sync.Cond // signalled when its readers may have room
	queue  *admission
	sizer  sizer
	policy flowinstance.Policy
	memory feedMemory

	// own counts the instances that no other feed can take. Unless it is separate, it competes for the flow's additional ones too.
	own      int
	separate bool
	busy     int
	// short is set while a unit waits for an instance, and probing while the feed has a probe running.
	short, probing bool
}

func (s *scheduler) newFeed(inputs []*flow.Input, settings Settings) *feed {
	f := &feed{inputs: inputs, own: 1, queue: newAdmission(settings.Order != Unordered)}
	f.memory.buffer = s.flow.plan.Resources.Memory.NewInput()
	if f.room.L = &s.mu; len(inputs) == 1 {
		f.separate, f.queue.ordered = isSeparate(inputs[0]), settings.Ordered(inputs[0])
	}
	return f
}

// adopt puts new settings in force.
func (f *feed) adopt(settings, old Settings, now time.Time) {
	if f.separate {
		f.own = settings.InstancesOf(f.inputs[0])
	}
	if f.queue.expiration = settings.GateExpiration; f.queue.user != nil {
		f.queue.user.setLimit(settings.GateLimit)
		f.queue.nextExpiry = now
	}
	if settings.CommitCount != old.CommitCount {
		f.sizer = newSizer(settings)
	}
}

// level is one more than the additional instances that the feeds may share now.
func (s *scheduler) level() int {
	if s.tuner != nil {
		return s.tuner.level
	}
	return s.settings.level()
}

// borrowed counts the flow's additional instances that are at work.
func (s *scheduler) borrowed() (count int) {
	for _, f := range s.feeds {
		if !f.separate {
			count += max(0, f.busy-f.own)
		}
	}
	return count
}

// spare counts the idle workers beyond one for each feed that has none at work.
func (s *scheduler) spare() int {
	spare := len(s.crew.idle)
	for _, f := range s.feeds {
		if f.busy == 0 {
			spare--
		}
	}
	return spare
}

// findWorker reports whether an idle worker may take a unit of the feed, and hires one if it must and may.
func (s *scheduler) findWorker(f *feed, now time.Time) bool {
	switch {
	case f.busy == 0:
		return len(s.crew.idle) > 0 || s.grow(now)
	case f.busy >= f.own && (f.separate || s.borrowed() >= s.level()-1):
		return false
	}
	return s.spare() > 0 || s.grow(now) && s.spare() > 0
}

// sharers is how many instances can work on a feed at once.
func (s *scheduler) sharers(f *feed) int {
	if s.settings.Order == QueueOrder {
		return 1
	}
	sharers := max(1, s.crew.size-(len(s.feeds)-1))
	if f.separate {
		return min(sharers, f.own)
	}
	return sharers
}

// tuned is the part of the crew that auto has a say in: a first instance and the shared additional ones.
func (s *scheduler) tuned() tunedCrew {
	c := tunedCrew{size: s.crew.size - (len(s.feeds) - 1), busy: s.crew.size - len(s.crew.idle), fresh: s.crew.fresh}
	apart := 0
	for _, f := range s.feeds {
		if f.separate {
			c.size, c.busy, apart = c.size-max(0, f.busy-1), c.busy-f.busy, apart+f.own-1
		} else {
			c.short = c.short || f.short
		}
	}
	if apart > 0 { // idle workers beyond the level are theirs
		c.size = min(c.size, max(s.level(), 1+s.borrowed()))
	}
	c.size = max(1, c.size)
	return c
}

// InputShare is the part of a flow's work that belongs to an input with instances or an order of its own.
type InputShare struct {
	Node string `json:"node"`
	// Own counts the instances that no other input can take. Without Separate it competes for the flow's additional ones too.
	Own       int  `json:"own"`
	Separate  bool `json:"separate"`
	Busy      int  `json:"busy"`
	ReadAhead int  `json:"readAhead"`
	Ordered   bool `json:"ordered"`
}

// addTo adds the feed's part to the flow's status.
func (f *feed) addTo(status *Status) {
	status.ReadAhead += f.queue.count
	if gate := f.queue.gateStatus(); status.Gate == nil {
		status.Gate = gate
	} else if gate != nil {
		status.Gate.Waiting += gate.Waiting
	}
	for _, input := range f.inputs {
		if input.Own != nil || input.OrderKey != nil {
			status.Shares = append(status.Shares, InputShare{
				Node: input.Step.Name, Own: f.own, Separate: f.separate, Busy: f.busy, ReadAhead: f.queue.count, Ordered: f.queue.ordered,
			})
		}
	}
}
