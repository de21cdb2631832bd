package workload

import (
	"strconv"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/integrationserver/integrationserver/pkg/flowinstance"
)

// IntendedTimeHeader is when a load test meant to send a message, in Unix
// nanoseconds. Latency counts from then, and otherwise from when the broker stored it.
const IntendedTimeHeader = "Intended-Time"

const maxLatency = 24 * time.Hour

// LatencyBucket counts the messages that committed after about so many microseconds, to within 1%.
type LatencyBucket struct {
	Micros int64 `json:"micros"`
	Count  int64 `json:"count"`
}

// recordLatency needs the counters' lock.
func (c *counters) recordLatency(job *flowinstance.Job, now time.Time) {
	if c.latency == nil {
		c.latency = hdrhistogram.New(1, maxLatency.Microseconds(), 2)
	}
	sent := job.Sent
	if text := job.Headers.Get(IntendedTimeHeader); text != "" {
		if intended, err := strconv.ParseInt(text, 10, 64); err == nil {
			sent = intended
		}
	}
	_ = c.latency.RecordValue(min(max(now.Sub(time.Unix(0, sent)), 0), maxLatency).Microseconds()) // it is in range
}

// Latency returns the times from sending to commit of all messages applied since the flow started.
func (f *Flow) Latency() []LatencyBucket {
	f.counters.mu.Lock()
	defer f.counters.mu.Unlock()
	buckets := []LatencyBucket{}
	if f.counters.latency != nil {
		for _, bar := range f.counters.latency.Distribution() {
			if bar.Count > 0 {
				buckets = append(buckets, LatencyBucket{bar.To, bar.Count})
			}
		}
	}
	return buckets
}
