package faultproxy

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
)

// A trap is a one-time fault that waits for a pattern in client data.
type trap struct {
	pattern []byte          // in lower case
	gate    <-chan struct{} // set for a hold, nil for a lost reply
	sprung  chan struct{}
	spring  func() // closes sprung, once
}

// traps holds the traps that are set, oldest first.
type traps struct {
	count atomic.Int32 // len(set), so that traffic takes no lock while there are none
	mu    sync.Mutex
	set   []*trap
}

func (ts *traps) add(pattern []byte, gate <-chan struct{}) *trap {
	t := &trap{pattern: appendLower(nil, pattern), gate: gate, sprung: make(chan struct{})}
	t.spring = sync.OnceFunc(func() { close(t.sprung) })
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.set = append(ts.set, t)
	ts.count.Add(1)
	return t
}

func (ts *traps) remove(t *trap) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.drop(t)
}

// drop needs ts.mu held.
func (ts *traps) drop(t *trap) {
	if i := slices.Index(ts.set, t); i >= 0 {
		ts.set = slices.Delete(ts.set, i, i+1)
		ts.count.Add(-1)
	}
}

// A watcher looks for the traps' patterns in one client's data.
type watcher struct {
	traps  *traps
	recent []byte // the end of the data so far in lower case, for patterns that span reads
	doom   *trap  // the lost reply it has taken; a connection can have only one
}

// scan takes the oldest trap of each kind whose pattern ends within data.
func (w *watcher) scan(data []byte) (hold, lose *trap) {
	if w.traps.count.Load() == 0 {
		w.recent = w.recent[:0]
		return nil, nil
	}
	old := len(w.recent)
	w.recent = appendLower(w.recent, data)

	w.traps.mu.Lock()
	defer w.traps.mu.Unlock()
	longest := 0
	for _, t := range w.traps.set {
		overlap := max(len(t.pattern)-1, 0)
		longest = max(longest, overlap)
		if !bytes.Contains(w.recent[max(old-overlap, 0):], t.pattern) {
			continue
		}
		switch {
		case t.gate != nil && hold == nil:
			hold = t
		case t.gate == nil && w.doom == nil:
			lose, w.doom = t, t
		}
	}
	w.traps.drop(hold)
	w.traps.drop(lose)
	w.recent = slices.Delete(w.recent, 0, max(len(w.recent)-longest, 0))
	return hold, lose
}

// appendLower folds ASCII letters only: bytes.ToLower would rewrite binary data.
func appendLower(dst, src []byte) []byte {
	for _, c := range src {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
