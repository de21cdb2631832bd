package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/loadtest"
)

// The plotting area within a chart's view box, which page.html shares.
const left, right, top, bottom = 44.0, 352.0, 8.0, 148.0

// A plot is one of the charts that every run has.
type plot struct {
	title, unit string
	// logarithmic plots are of milliseconds.
	logarithmic bool
	series      []series
}

type series struct {
	name, class string
	// value is NaN where there is none.
	value func(samples []loadtest.Sample, i int) float64
}

func plots() []plot {
	type sample = loadtest.Sample
	return []plot{
		{title: "Throughput", unit: "messages a second", series: []series{
			{"arriving", "guide", each(func(s sample) float64 { return s.Arrivals })},
			{"committed", "first", smoothed(func(s sample) float64 { return s.Throughput })},
		}},
		{title: "Latency", unit: "sending to commit", logarithmic: true, series: []series{
			{"p99", "third", latency(func(l *loadtest.Latency) float64 { return l.P99 })},
			{"p95", "second", latency(func(l *loadtest.Latency) float64 { return l.P95 })},
			{"p50", "first", latency(func(l *loadtest.Latency) float64 { return l.P50 })},
		}},
		{title: "Queue depth", unit: "messages", series: []series{
			{"queued", "first", each(func(s sample) float64 { return float64(s.Depth) })},
		}},
		{title: "Instances", series: []series{
			{"busy", "second", each(func(s sample) float64 { return float64(s.Busy) })},
			{"all", "first", each(func(s sample) float64 { return float64(s.Instances) })},
		}},
		{title: "Connections", series: []series{
			{"in use", "second", each(func(s sample) float64 { return float64(s.Active) })},
			{"open", "first", each(func(s sample) float64 { return float64(s.Connections) })},
		}},
		{title: "CPU", unit: "% of one core", series: []series{
			{"server", "first", smoothed(func(s sample) float64 { return s.CPU })},
		}},
	}
}

func each(value func(loadtest.Sample) float64) func([]loadtest.Sample, int) float64 {
	return func(samples []loadtest.Sample, i int) float64 { return value(samples[i]) }
}

// smoothed averages a rate with its two neighbours. Alone, a short sample mostly shows where commits happened to fall.
func smoothed(value func(loadtest.Sample) float64) func([]loadtest.Sample, int) float64 {
	return func(samples []loadtest.Sample, i int) float64 {
		var sum, seconds float64
		for j := max(0, i-1); j < min(i+2, len(samples)); j++ {
			length := samples[j].At
			if j > 0 {
				length -= samples[j-1].At
			}
			sum, seconds = sum+value(samples[j])*length, seconds+length
		}
		return sum / seconds
	}
}

func latency(value func(*loadtest.Latency) float64) func([]loadtest.Sample, int) float64 {
	return each(func(s loadtest.Sample) float64 {
		if s.Latency == nil {
			return math.NaN()
		}
		return max(value(s.Latency), 0.1)
	})
}

// axis places values between two positions.
type axis struct {
	low, high, step float64 // of the logarithm, if logarithmic
	from, to        float64
	logarithmic     bool
}

func (a axis) place(value float64) float64 {
	if a.logarithmic {
		value = math.Log10(value)
	}
	return math.Round(10*(a.from+(a.to-a.from)*(value-a.low)/(a.high-a.low))) / 10
}

// roundStep is 1, 2 or 5 times a power of ten, and divides a span into at most so many parts.
func roundStep(span, parts float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/parts)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power*parts >= span {
			return factor * power
		}
	}
	return 10 * power
}

// scale fits all the runs, so that their charts compare at a glance.
func (p plot) scale(runs []*loadtest.Run) axis {
	lowest, highest := math.Inf(1), 1.0
	for _, run := range runs {
		for _, s := range p.series {
			for i := range run.Samples {
				if value := s.value(run.Samples, i); !math.IsNaN(value) {
					lowest, highest = min(lowest, value), max(highest, value)
				}
			}
		}
	}
	a := axis{from: bottom, to: top, logarithmic: p.logarithmic}
	if p.logarithmic {
		a.low, a.step = math.Floor(math.Log10(min(lowest, highest))), 1
		a.high = max(a.low+1, math.Ceil(math.Log10(highest)))
	} else {
		a.step = max(1, roundStep(highest, 6))
		a.high = a.step * math.Ceil(highest/a.step)
	}
	return a
}

type tick struct {
	At    float64
	Label string
}

func (a axis) ticks(label func(float64) string) (ticks []tick) {
	for i := 0.0; a.low+i*a.step <= a.high; i++ {
		value := a.low + i*a.step
		if a.logarithmic {
			value = math.Pow(10, value)
		}
		ticks = append(ticks, tick{a.place(value), label(value)})
	}
	return ticks
}

func short(value float64) string {
	switch {
	case value >= 1e6:
		return short(value/1e6) + "M"
	case value >= 1e3:
		return short(value/1e3) + "k"
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

func shortMillis(ms float64) string {
	if ms >= 1000 {
		return fmt.Sprintf("%.6gs", ms/1000)
	}
	return short(ms) + "ms"
}

// chart is a plot of one run, ready to draw.
type chart struct {
	Title, Unit             string
	Across, Up              []tick
	Lines                   []line
	Faults, Windows, Bursts []band
}

type line struct{ Name, Class, Path string }

type band struct {
	X, Width float64
	Name     string
}

func (p plot) chart(run *loadtest.Run, y axis) chart {
	seconds := max(run.Seconds, 0.001)
	x := axis{high: seconds, step: roundStep(seconds, 7), from: left, to: right}
	c := chart{Title: p.title, Unit: p.unit, Across: x.ticks(func(v float64) string { return shortMillis(v * 1000) }), Up: y.ticks(short)}
	if c.Across[0].Label = "0"; p.logarithmic {
		c.Up = y.ticks(shortMillis)
	}
	for _, s := range p.series {
		c.Lines = append(c.Lines, line{s.name, s.class, s.path(run.Samples, x, y)})
	}
	stretch := func(s loadtest.Span) band {
		return band{x.place(s.From), math.Round(x.place(s.To) - x.place(s.From)), s.Name}
	}
	for _, f := range run.Faults {
		c.Faults = append(c.Faults, stretch(f))
	}
	for _, w := range run.Windows {
		c.Windows = append(c.Windows, stretch(w.Span))
	}
	for _, burst := range run.Bursts {
		c.Bursts = append(c.Bursts, band{X: x.place(burst.At), Name: burst.Text})
	}
	return c
}

// path lifts the pen where there is no value. A point alone is drawn as a dot.
func (s series) path(samples []loadtest.Sample, x, y axis) string {
	var b strings.Builder
	const start, carryOn = "M%g %gh0", "L%g %g"
	format := start
	for i, sample := range samples {
		if value := s.value(samples, i); math.IsNaN(value) {
			format = start
		} else {
			fmt.Fprintf(&b, format, x.place(sample.At), y.place(value))
			format = carryOn
		}
	}
	return b.String()
}
