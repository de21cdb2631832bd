package nodes

import (
	"container/list"
	"time"

	"github.com/integrationserver/integrationserver/internal/memory"
)

// recent is a map that keeps so many entries, for so long. It is not safe for concurrent use.
type recent[V any] struct {
	size     int
	lifetime time.Duration // zero for no limit
	entries  map[digest]*list.Element
	order    list.List // of *recentEntry, the next to go first
	// buffer, if set, counts the entries that putSized is given.
	buffer *memory.Buffer
}

type recentEntry[V any] struct {
	key   digest
	value V
	since time.Time
	bytes int
}

func newRecent[V any](size int, lifetime time.Duration) *recent[V] {
	return &recent[V]{size: size, lifetime: lifetime, entries: map[digest]*list.Element{}}
}

func (r *recent[V]) expired(e *list.Element, now time.Time) bool {
	return r.lifetime > 0 && now.Sub(e.Value.(*recentEntry[V]).since) >= r.lifetime
}

func (r *recent[V]) get(key digest, now time.Time) (value V, found bool) {
	e := r.entries[key]
	if e == nil || r.expired(e, now) {
		return value, false
	}
	return e.Value.(*recentEntry[V]).value, true
}

// touch makes an entry the last to give way. It does not lengthen its life.
func (r *recent[V]) touch(key digest) { r.order.MoveToBack(r.entries[key]) }

func (r *recent[V]) put(key digest, value V, now time.Time) {
	r.remove(key)
	r.add(&recentEntry[V]{key: key, value: value, since: now})
}

// putSized is put within the room that the buffer has. Older entries give way, and if that is not enough the value is
// not kept.
func (r *recent[V]) putSized(key digest, value V, bytes int, now time.Time) {
	r.remove(key)
	for !r.buffer.TryAdd(bytes) {
		if r.order.Len() == 0 {
			return
		}
		r.remove(r.order.Front().Value.(*recentEntry[V]).key)
	}
	r.add(&recentEntry[V]{key: key, value: value, since: now, bytes: bytes})
}

func (r *recent[V]) add(entry *recentEntry[V]) {
	now := entry.since
	r.entries[entry.key] = r.order.PushBack(entry)
	for first := r.order.Front(); r.order.Len() > r.size || r.expired(first, now); first = r.order.Front() {
		r.remove(first.Value.(*recentEntry[V]).key)
	}
}

func (r *recent[V]) remove(key digest) {
	if e := r.entries[key]; e != nil {
		entry := r.order.Remove(e).(*recentEntry[V])
		delete(r.entries, key)
		if entry.bytes > 0 {
			r.buffer.Remove(entry.bytes)
		}
	}
}

// sweep drops the expired entries that are first in line. One that was touched can outstay them.
func (r *recent[V]) sweep(now time.Time) {
	for first := r.order.Front(); first != nil && r.expired(first, now); first = r.order.Front() {
		r.remove(first.Value.(*recentEntry[V]).key)
	}
}
