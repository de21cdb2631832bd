package memory

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// heapCheck is the time between two looks at the heap.
const heapCheck = 2 * time.Second

// LimitHeap sets Go's soft memory limit until stop is called. No budget covers some memory, such as an embedded
// broker's. If that keeps the heap past the limit, the collector would run without pause, so the limit rises with it,
// up to most.
func LimitHeap(limit, most int) (stop func()) {
	before := debug.SetMemoryLimit(int64(limit))
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(heapCheck)
		defer ticker.Stop()
		live, earlier := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
		for {
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
			metrics.Read(live)
			now := int(live[0].Value.Uint64()) //nolint:gosec // a size of memory
			debug.SetMemoryLimit(int64(heapLimit(limit, most, min(now, earlier))))
			earlier = now
		}
	}()
	return func() {
		close(stopping)
		<-stopped
		debug.SetMemoryLimit(before)
	}
}

// heapLimit leaves the collector a fifth more than the heap that has stayed in use.
func heapLimit(limit, most, lasting int) int { return max(limit, min(lasting+lasting/5, most)) }
