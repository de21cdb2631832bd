package waiting

import (
	"container/heap"
	"slices"
	"time"
)

// index knows where on the store the messages of each order key wait. It holds no message, and does no I/O.
type index struct {
	// sequences has only the keys that have something waiting.
	sequences map[string]*sequence
	// retries has the copies that wait for a time and have not been taken.
	retries retryHeap
	// released lists the sequences whose next followers can be taken.
	released []*sequence
}

// sequence is the waiting messages of one order key: the one that failed, and its followers, which wait behind it.
type sequence struct {
	key string
	// failed counts the copies that must finish before any follower may start. There are several only after a
	// crash, or a change of the order. unstored counts those of them that are still on their way to the store.
	failed, unstored int
	// followers has their positions, in order. arriving counts more that are on their way to the store.
	followers []uint64
	arriving  int
	// taken counts the followers that the flow has. It gets no more until it has finished or returned all of them.
	taken int
	// recalled is set if a message has failed since those were taken, so that none of them may start.
	recalled bool
	// listed is set while it is among the released.
	listed bool
}

// place is where a copy lies.
type place struct {
	queue    *Queue
	position uint64
	sequence *sequence
}

func (p place) isFollower() bool { return p.queue.Delay == 0 }

type retry struct {
	place
	// due is in Unix nanoseconds.
	due int64
}

type retryHeap []retry

func (h retryHeap) Len() int           { return len(h) }
func (h retryHeap) Less(i, j int) bool { return h[i].due < h[j].due }
func (h retryHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }

func (h *retryHeap) Push(x any) {
	r, _ := x.(retry)
	*h = append(*h, r)
}

func (h *retryHeap) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h = retry{}, (*h)[:last]
	return r
}

func (x *index) sequenceOf(key string) *sequence {
	s := x.sequences[key]
	if s == nil {
		s = &sequence{key: key}
		x.sequences[key] = s
	}
	return s
}

func (s *sequence) addFailed() {
	s.failed++
	s.recalled = s.taken > 0
}

// add records a copy that was found on the store.
func (x *index) add(queue *Queue, position uint64, key string, due time.Time) {
	s := x.sequenceOf(key)
	p := place{queue: queue, position: position, sequence: s}
	if p.isFollower() {
		s.followers = append(s.followers, position)
		x.review(s)
		return
	}
	s.addFailed()
	r := retry{place: p}
	if !due.IsZero() {
		r.due = due.UnixNano()
	}
	heap.Push(&x.retries, r)
}

// take returns up to a batch of the copies that may start: first those that are due, and then followers.
func (x *index) take(now time.Time, followers *Queue) (places []place) {
	for len(places) < batchCount && len(x.retries) > 0 && x.retries[0].due <= now.UnixNano() {
		r, _ := heap.Pop(&x.retries).(retry)
		places = append(places, r.place)
	}
	for len(places) < batchCount && len(x.released) > 0 {
		s := x.released[0]
		x.released[0], x.released = nil, x.released[1:]
		s.listed = false
		if !s.mayRelease() {
			continue
		}
		s.taken = min(len(s.followers), batchCount-len(places))
		for _, position := range s.followers[:s.taken] {
			places = append(places, place{queue: followers, position: position, sequence: s})
		}
	}
	return places
}

func (s *sequence) mayRelease() bool { return s.failed == 0 && s.taken == 0 && len(s.followers) > 0 }

// giveBack undoes the taking of a copy.
func (x *index) giveBack(p place) {
	if !p.isFollower() {
		heap.Push(&x.retries, retry{place: p})
		return
	}
	p.sequence.taken--
	x.review(p.sequence)
}

// remove forgets a copy that was taken. It reports whether that was the last of its key.
func (x *index) remove(p place) (cleared bool) {
	s := p.sequence
	if !p.isFollower() {
		s.failed--
		return x.review(s)
	}
	// It is among the first few, so the others move up to close the gap.
	at := slices.Index(s.followers, p.position)
	copy(s.followers[1:at+1], s.followers[:at])
	s.followers = s.followers[1:]
	s.taken--
	return x.review(s)
}

// review follows a change to a sequence. It reports whether nothing of its key waits any more.
func (x *index) review(s *sequence) (cleared bool) {
	s.recalled = s.recalled && s.taken > 0
	if s.mayRelease() && !s.listed {
		s.listed = true
		x.released = append(x.released, s)
	}
	cleared = s.failed == 0 && s.arriving == 0 && len(s.followers) == 0
	if cleared {
		delete(x.sequences, s.key)
	}
	return cleared
}
