package workload

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
)

// quietTime is how long a broker that cannot count its messages must deliver none to be taken for empty.
const quietTime = time.Second

// backlog tells when a reader has finished all that its input held, for an input that cannot be asked for its depth.
type backlog struct {
	// watched is false for the other inputs, which then pay nothing for this.
	watched bool
	poller  transport.Poller
	// unfinished counts the jobs from the backlog that are not yet acknowledged.
	unfinished atomic.Int64
	// askedAt is when the reader began to wait for messages, in Unix nanoseconds; zero while it does not.
	askedAt atomic.Int64
	// begun is set once watched and poller are.
	begun atomic.Bool
}

// watchBacklog comes before the reader's first Receive.
func (r *reader) watchBacklog() {
	b := &r.backlog
	b.poller, b.watched = r.receiver.(transport.Poller)
	if r.input.ReadsQueue() {
		b.watched = !transport.SeesAllReaders(r.flow.plan.Resources.Brokers[r.input.Broker])
	}
	b.begun.Store(true)
}

func (b *backlog) asking() {
	if b.watched {
		b.askedAt.Store(time.Now().UnixNano())
	}
}

func (b *backlog) answered() {
	if b.watched {
		b.askedAt.Store(0)
	}
}

func (b *backlog) add(jobs []*flowinstance.Job) {
	if !b.watched || b.poller != nil && b.poller.ReachedEnd() {
		return
	}
	b.unfinished.Add(int64(len(jobs)))
	finished := func() { b.unfinished.Add(-1) }
	for _, job := range jobs {
		job.AfterAcknowledgement(finished)
	}
}

func (b *backlog) isFinished() bool {
	if b.poller != nil {
		return b.poller.ReachedEnd() && b.unfinished.Load() == 0
	}
	askedAt := b.askedAt.Load()
	return askedAt != 0 && time.Since(time.Unix(0, askedAt)) >= quietTime && b.unfinished.Load() == 0
}

// CaughtUp reports whether this run has finished all that an input node found at its start. It is for a folder,
// a table, or a queue on a broker that cannot count its messages.
func (f *Flow) CaughtUp(node string) bool {
	return !slices.ContainsFunc(f.readers, func(r *reader) bool {
		if r.input.Step.Name != node || r.readsCopies() {
			return false
		}
		_, trouble := r.trouble.current()
		return !r.backlog.begun.Load() || trouble != nil || !r.backlog.isFinished()
	})
}
