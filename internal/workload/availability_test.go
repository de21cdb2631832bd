package workload

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAvailabilityAndItsAdvice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// cycle has the state for each second, and is repeated for ten minutes.
		cycle  []crewState
		mean   float64
		advice string
	}{
		"idle":          {[]crewState{{}}, 8, ""},
		"just right":    {[]crewState{{busy: 8, short: true}, {busy: 7}, {busy: 6}, {busy: 7}}, 1, ""},
		"too few":       {[]crewState{{busy: 8, short: true}}, 0, "too few instances: messages waited for an instance 100%"},
		"pool-bound":    {[]crewState{{busy: 8, short: true, held: true}}, 0, "more of them will not help"},
		"too many":      {[]crewState{{busy: 1}, {busy: 3}}, 6, "too many instances: 5 of 8 were nearly always free; additionalInstances: 2"},
		"rare, but all": {append(slices.Repeat([]crewState{{}}, 9), crewState{busy: 8}), 7.2, ""},
	} {
		var a availability
		now := time.Unix(1, 0)
		a.elapse(now, crewState{allowed: 8})
		a.elapse(now.Add(time.Minute), crewState{allowed: 8, busy: 8, short: true}) // too long ago to count
		now = now.Add(time.Minute)
		for second := range 600 {
			state := c.cycle[second%len(c.cycle)]
			state.allowed, now = 8, now.Add(time.Second)
			a.elapse(now, state)
		}
		got := a.report(Settings{AdditionalInstances: 7})
		if math.Abs(got.Mean-c.mean) > 0.01 || !strings.Contains(got.Advice, c.advice) || (got.Advice == "") != (c.advice == "") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAvailabilityForgetsWhatPrecededALongQuiet(t *testing.T) {
	var a availability
	start := time.Unix(1, 0)
	a.elapse(start, crewState{allowed: 1})
	a.elapse(start.Add(time.Minute), crewState{allowed: 1, busy: 1, short: true})
	a.elapse(start.Add(1000*time.Hour), crewState{allowed: 1})
	if got := a.report(Settings{}); !slices.Equal(got.Histogram, []float64{0, 1}) || got.Advice != "" {
		t.Errorf("%+v", got)
	}
}
