package workload

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
)

func TestLatencyHistogramAgreesWithTheLatencies(t *testing.T) {
	t.Parallel()
	bounds := []float64{0.001, 0.1, 1, 60}
	rapid.Check(t, func(t *rapid.T) {
		var f Flow
		var sum float64
		now := time.Now()
		micros := rapid.SliceOf(rapid.Int64Range(0, 200e6)).Draw(t, "micros")
		for _, m := range micros {
			var job flowinstance.Job
			job.Sent = now.UnixNano() - 1000*m
			f.counters.recordLatency(&job, now)
			sum += float64(m) / 1e6
		}
		atMost := func(bound float64) (n uint64) {
			for _, m := range micros {
				if float64(m)/1e6 <= bound {
					n++
				}
			}
			return n
		}
		h := f.LatencyHistogram(bounds)
		if h.Count != uint64(len(micros)) || math.Abs(h.Seconds-sum) > 0.004*sum {
			t.Fatalf("got %+v, want %d with a sum of %v", h, len(micros), sum)
		}
		for _, bound := range bounds {
			if got, has := h.AtMost[bound]; !has || got < atMost(bound*0.996) || got > atMost(bound*1.004) {
				t.Fatalf("got %d within %v s, want %d", got, bound, atMost(bound))
			}
		}
	})
}
