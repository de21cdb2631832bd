package state

import (
	"container/heap"
	"time"
)

// cache holds a table's newest records, within its count and lifetime. It is not safe for concurrent use.
type cache struct {
	count    int
	lifetime time.Duration

	items  map[Key]*item
	oldest byStamp
	// pending counts the pending records. They may yet be withdrawn, so no other record gives way to them.
	pending int
	// horizon is the stamp up to which records are forgotten, and newest the highest that has been seen.
	horizon, newest int64
	// evicted counts the records that have given way.
	evicted int
}

type item struct {
	Row
	index int // in the heap
	// position is that of the log's entry which has the record.
	position uint64
	// awaitedSince is when a reader first met the record as another unit's pending one.
	awaitedSince time.Time
}

func newCache(spec Spec) *cache {
	return &cache{count: spec.Count, lifetime: spec.Lifetime, items: map[Key]*item{}}
}

// forgotten is also true of the zero record.
func (c *cache) forgotten(r Record, now time.Time) bool {
	return r.Stamp <= c.horizon || c.lifetime > 0 && now.UnixNano()-r.Time >= int64(c.lifetime)
}

// same reports whether a reader would decide alike on two records.
func (c *cache) same(a, b Record, now time.Time) bool {
	return a == b || c.forgotten(a, now) && c.forgotten(b, now)
}

func (c *cache) get(key Key) Record {
	if it := c.items[key]; it != nil {
		return it.Record
	}
	return Record{}
}

// put replaces a key's record. The zero record removes it.
func (c *cache) put(row Row, position uint64) {
	if it := c.items[row.Key]; it != nil {
		c.remove(it)
	}
	if row.Stamp <= c.horizon {
		return
	}
	it := &item{Row: row, position: position}
	c.items[row.Key], c.newest = it, max(c.newest, row.Stamp)
	heap.Push(&c.oldest, it)
	if row.Pending {
		c.pending++
	}
	for len(c.items)-c.pending > c.count {
		c.evictOldest()
	}
}

func (c *cache) remove(it *item) {
	delete(c.items, it.Key)
	heap.Remove(&c.oldest, it.index)
	if it.Pending {
		c.pending--
	}
}

func (c *cache) evictOldest() {
	it := c.oldest[0]
	c.remove(it)
	c.horizon = max(c.horizon, it.Stamp)
	c.evicted++
}

// sweep frees the oldest records, as far as they are forgotten.
func (c *cache) sweep(now time.Time) {
	for len(c.oldest) > 0 && c.forgotten(c.oldest[0].Record, now) {
		c.evictOldest()
	}
}

func (c *cache) nextStamp(now time.Time) int64 {
	c.newest = max(now.UnixNano(), c.newest+1, c.horizon+1)
	return c.newest
}

// byStamp is a heap with the oldest record on top.
type byStamp []*item

func (h byStamp) Len() int           { return len(h) }
func (h byStamp) Less(i, j int) bool { return h[i].Stamp < h[j].Stamp }

func (h byStamp) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byStamp) Push(x any) {
	it := x.(*item)
	it.index = len(*h)
	*h = append(*h, it)
}

func (h *byStamp) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return it
}
