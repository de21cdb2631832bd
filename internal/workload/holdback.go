package workload

import (
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport/waiting"
)

// holdback stands before admission, and keeps the messages of an ordered input from overtaking one that waits for
// another attempt. It has them follow that one to the broker, so they take no room from other keys. The scheduler's
// lock guards it.
type holdback struct {
	copies *waiting.Ordered
	reader *reader
	// held has, by key, the new messages that wait here for a short while: see waiting.Changing.
	held         map[string][]*flowinstance.Job
	count, bytes int

	// Under order: queue there is no other key to read on for, so the backlog stays on the input. Reading stops
	// only once a message has left that the ledger did not know. Those before it are left over from a crash, and
	// must be acknowledged while their claims last.
	oneKey, stopped bool
}

func newHoldback(t *retrier, settings Settings) *holdback {
	r := t.reader
	h := &holdback{reader: r, held: map[string][]*flowinstance.Job{}, oneKey: settings.Order == QueueOrder}
	h.copies = t.Ordered(r.orderKeyOf, func(keys []string) {
		r.flow.scheduler.update(func(now time.Time) {
			for _, key := range keys {
				h.release(key, now)
			}
		})
	})
	return h
}

// orderKeyOf gives the empty key to a copy that has none, as keyOf does.
func (r *reader) orderKeyOf(c waiting.Copy) string {
	if r.orderKey == nil {
		return ""
	}
	m, _ := r.input.Message(c.Data, c.Headers)
	key, _ := r.orderKey(m)
	return key
}

// isFull reports whether the input should not be read. A suspect needs later messages to be compared with.
func (h *holdback) isFull(seeksEvidence bool) bool {
	return h.stopped && !seeksEvidence || h.count >= lookAhead || h.bytes >= maxUnitBytes
}

// admit passes a job on to admission, now or later.
func (h *holdback) admit(job *flowinstance.Job, now time.Time) {
	queue := h.reader.feed.queue
	isCopy := job.Receiver == h.reader.receiver
	switch {
	case isCopy && h.copies.Recall(job.ID):
		job.Abandon()
	case isCopy, job.Diverted(), h.count == 0 && h.copies.Standing(job.Key) == waiting.Clear:
		queue.add(job, now)
	default:
		h.held[job.Key] = append(h.held[job.Key], job)
		h.count, h.bytes = h.count+1, h.bytes+job.Size()
		h.release(job.Key, now)
	}
}

// release passes on the jobs that are held for a key, as far as its standing allows.
func (h *holdback) release(key string, now time.Time) {
	standing, jobs := h.copies.Standing(key), h.held[key]
	if standing == waiting.Clear {
		h.stopped = false
	}
	// One that is too large to follow stays here until its key is clear, and so do those behind it.
	for len(jobs) > 0 && (standing == waiting.Clear || standing == waiting.Blocked && jobs[0].CanWait()) {
		job := jobs[0]
		jobs = jobs[1:]
		h.count, h.bytes = h.count-1, h.bytes-job.Size()
		if standing == waiting.Blocked {
			job.Follow(h.copies.Expect(key, false))
		}
		h.reader.feed.queue.add(job, now)
	}
	if len(jobs) == 0 {
		delete(h.held, key)
	} else {
		h.held[key] = jobs
	}
}

// heldBack lists the jobs that a feed's holdbacks have.
func (f *Flow) heldBack(feed *feed) (jobs []*flowinstance.Job) {
	for _, t := range f.retriers {
		if t.order == nil || t.reader.feed != feed {
			continue
		}
		for _, held := range t.order.held {
			jobs = append(jobs, held...)
		}
	}
	return jobs
}

// holdbackOf is nil unless the job's input keeps an order, and its messages can wait.
func (f *Flow) holdbackOf(job *flowinstance.Job) *holdback {
	for _, t := range f.retriers {
		if t.reader.input == job.Input {
			return t.order
		}
	}
	return nil
}

// expectCopies blocks the keys of the jobs that have just left to wait. It comes before they are settled, so that
// no key is clear in between.
func (f *Flow) expectCopies(jobs []*flowinstance.Job) {
	for _, job := range jobs {
		if !job.BlocksKey() {
			continue
		}
		if h := f.holdbackOf(job); h != nil {
			job.AfterAcknowledgement(h.copies.Expect(job.Key, true))
		}
	}
}

// giveBack ends a task. The jobs that were admitted behind one that has left to wait go through the holdback again.
func (s *scheduler) giveBack(t task, now time.Time) {
	queue := t.feed.queue
	type sequence struct {
		*holdback
		key string
	}
	blocked := map[sequence]bool{}
	for _, job := range t.jobs {
		if job.Outcome != flowinstance.Deferred && !job.BlocksKey() {
			continue
		}
		h := s.flow.holdbackOf(job)
		if h == nil {
			continue
		}
		if h.oneKey && job.Outcome == flowinstance.Deferred && job.Receiver != h.reader.receiver {
			h.stopped = h.copies.Standing(job.Key) != waiting.Clear
		}
		if job.BlocksKey() {
			blocked[sequence{h, job.Key}] = true
		}
	}
	if len(blocked) == 0 {
		queue.giveBack(t.jobs)
		return
	}

	isBehind := func(job *flowinstance.Job) bool {
		return job.Outcome == flowinstance.Pending && blocked[sequence{s.flow.holdbackOf(job), job.Key}]
	}
	queue.returnPermits(t.jobs)
	var behind, others []*flowinstance.Job
	for _, job := range t.jobs {
		if isBehind(job) {
			behind = append(behind, job)
		} else {
			others = append(others, job)
		}
	}
	for b := range blocked {
		behind = append(behind, queue.withdraw(b.key, isBehind)...)
		behind = append(behind, b.withdraw(b.key)...)
	}
	queue.giveBack(others)
	for _, job := range behind {
		job.Undefer()
		s.flow.holdbackOf(job).admit(job, now)
	}
}

// withdraw takes out the jobs that are held for a key.
func (h *holdback) withdraw(key string) []*flowinstance.Job {
	jobs := h.held[key]
	delete(h.held, key)
	for _, job := range jobs {
		h.count, h.bytes = h.count-1, h.bytes-job.Size()
	}
	return jobs
}

// withdraw takes some jobs out of a lane that a unit has closed.
func (a *admission) withdraw(key string, wanted func(*flowinstance.Job) bool) (jobs []*flowinstance.Job) {
	l := a.lanes[key]
	l.waiting = slices.DeleteFunc(l.waiting, func(w waitingJob) bool {
		if !wanted(w.job) {
			return false
		}
		jobs = append(jobs, w.job)
		a.count, a.bytes = a.count-1, a.bytes-w.job.Size()
		return true
	})
	return jobs
}

// awaitHoldback blocks while a holdback is full.
func (s *scheduler) awaitHoldback(h *holdback) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.state == running && h.isFull(s.seeksEvidence()) {
		h.reader.feed.room.Wait()
	}
}
