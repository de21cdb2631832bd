package workload

import (
	"fmt"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/memory"
)

const (
	// windowPart is the part of the memory budget that all readers together may have asked their brokers for.
	windowPart = 8
	// roomPoll is how soon a reader looks again at a budget that had no room. Other flows do not tell it when they
	// make some.
	roomPoll = 100 * time.Millisecond
)

// feedMemory counts a feed's messages from when they are read until an instance is done with them.
type feedMemory struct {
	buffer *memory.Buffer
	// working is the size of the messages that instances have, and counted what the buffer was last told.
	working, counted int
}

func sizeOfJobs(jobs []*flowinstance.Job) (size int) {
	for _, job := range jobs {
		size += job.Size()
	}
	return size
}

// countMemory tells the budget what a feed holds.
func (f *feed) countMemory() {
	if held := f.queue.bytes + f.memory.working; held != f.memory.counted {
		f.memory.buffer.Set(held)
		f.memory.counted = held
	}
}

// memoryRoom is how many bytes a feed's readers may ask for. What they have asked for cannot be
// counted before it arrives, and may all arrive at once, so each feed has an even part of a bound.
func (s *scheduler) memoryRoom(f *feed) int {
	part := s.flow.plan.Resources.Memory.Limit() / windowPart / max(1, int(s.flow.host.feeds.Load()))
	return min(part, f.memory.buffer.Room())
}

// chargeKeys has the budget pay for parsing a large message, until the returned function is called.
func (r *reader) chargeKeys(job *flowinstance.Job) (done func()) {
	const slight = 16 << 10
	if len(job.Data) < slight || r.orderKey == nil && r.gateKey == nil {
		return func() {}
	}
	// A reader holds no lock, so it can wait for as long as it takes.
	account := r.flow.plan.Memory.Open(r.flow.work, func() time.Duration { return 0 })
	r.scope.Memory = account
	return func() {
		r.scope = expression.Scope{} // it still refers to the body
		account.Close()
	}
}

// shortOfMemory diagnoses a flow that has instances waiting for room. Those are not stuck, but others of them may be.
func (e *examination) shortOfMemory(overdue int) Diagnosis {
	use := e.plan.Resources.Memory.Status()
	const format = "%d of %d instances wait for memory: the server's messages hold %d MiB, and maxMessageMemory is %v"
	text := fmt.Sprintf(format, e.WaitingForMemory, e.Instances, use.Used>>20, document.Size(use.Limit))
	if overdue > e.WaitingForMemory {
		where, node := e.whereInstancesAre()
		return diagnosed(Stuck, "%s; %s", text, where).at(node)
	}
	return diagnosed(Limited, "%s", text)
}
