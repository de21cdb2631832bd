package loadtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/loadtest/scenario"
)

// nearEnough is the share of the best throughput at which a smaller setting is preferred.
const nearEnough = 0.95

// judge applies the thresholds and concludes the sweeps. The runs are those of the plans, in order.
func (r *Result) judge(plans []*scenario.Plan) {
	for i, plan := range plans {
		run := r.Runs[i]
		for _, t := range plan.Thresholds {
			if t.Applies(plan) {
				r.apply(t, run, t.Windows(plan))
			}
		}
		if plan.Swept != "" && (i == 0 || plans[i-1].Variant != plan.Variant) {
			for _, w := range run.Windows {
				r.Findings = append(r.Findings, r.find(plan.Variant, w.Name))
			}
		}
	}
	r.Passed = !slices.ContainsFunc(r.Verdicts, func(v Verdict) bool { return !v.Met }) &&
		!slices.ContainsFunc(r.Runs, func(run *Run) bool { return !run.Books.Balanced })
}

// find relies on a variant's runs coming from the smallest setting up.
func (r *Result) find(variant, window string) Finding {
	var choices []Choice
	for _, run := range r.Runs {
		if run.Variant == variant {
			w := run.window(window)
			choices = append(choices, Choice{cmp.Or(run.Swept, run.Name), w.Throughput, w.Connections})
		}
	}
	best := slices.MaxFunc(choices, func(a, b Choice) int { return cmp.Compare(a.Throughput, b.Throughput) })
	smallest := slices.IndexFunc(choices, func(c Choice) bool { return c.Throughput >= nearEnough*best.Throughput })
	return Finding{Variant: variant, Window: window, Best: best, Smallest: choices[smallest]}
}

func (r *Result) apply(t scenario.Threshold, run *Run, windows []string) {
	for _, name := range windows {
		w := run.window(name)
		verdicts := slices.Concat(judgeThroughput(t, w), judgeLatency(t, run, w))
		if most := t.MaxConnections; most != nil {
			verdicts = append(verdicts, connectionsVerdict(w, float64(*most), ""))
		}
		if t.Versus != "" {
			verdicts = append(verdicts, judgeRatios(t, w, r.find(t.Versus, name))...)
		}
		for _, v := range verdicts {
			if v.Run, v.Window = run.Name, name; w.To == w.From {
				v.Measured, v.Met = "the run ended before the window", false
			}
			r.Verdicts = append(r.Verdicts, v)
		}
	}
	if longest := t.MaxDrainTime; longest != nil {
		v := Verdict{Run: run.Name, Measure: "time to drain", Limit: "at most " + longest.String(), Measured: "it never drained"}
		if took := run.DrainSeconds; took != nil {
			v.Measured, v.Met = Millis(*took*1000), *took <= longest.Seconds()
		}
		r.Verdicts = append(r.Verdicts, v)
	}
}

func judgeThroughput(t scenario.Threshold, w Window) (verdicts []Verdict) {
	if least := t.MinThroughput; least != nil {
		verdicts = append(verdicts, throughputVerdict(w, fmt.Sprintf("at least %g/s", *least), w.Throughput >= *least))
	}
	if most := t.MaxThroughput; most != nil {
		verdicts = append(verdicts, throughputVerdict(w, fmt.Sprintf("at most %g/s", *most), w.Throughput <= *most))
	}
	return verdicts
}

// judgeLatency also counts the messages that are still waiting. A flow that stalls
// would otherwise be judged only by those that it committed before.
func judgeLatency(t scenario.Threshold, run *Run, w Window) (verdicts []Verdict) {
	latency := cmp.Or(w.Latency, &Latency{})
	for _, limit := range []struct {
		name     string
		longest  *time.Duration
		measured float64
		// excused is the share of the messages that may take longer.
		excused float64
	}{
		{"p50 latency", t.MaxP50, latency.P50, 0.5}, {"p95 latency", t.MaxP95, latency.P95, 0.05},
		{"p99 latency", t.MaxP99, latency.P99, 0.01}, {"longest latency", t.MaxLatency, latency.Max, 0},
	} {
		if limit.longest == nil {
			continue
		}
		v := Verdict{Measure: limit.name, Limit: "at most " + limit.longest.String(), Measured: "no message committed"}
		if w.Latency != nil {
			v.Measured, v.Met = Millis(limit.measured), limit.measured <= milliseconds(*limit.longest)
		}
		overdue, committed := float64(run.overdue(w.To, *limit.longest)), w.Throughput*(w.To-w.From)
		if v.Met && overdue > limit.excused*(committed+overdue) {
			v.Measured, v.Met = fmt.Sprintf("%s, but %.0f still queued had waited longer", v.Measured, overdue), false
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// overdue is the fewest messages that, at a time, can have been waiting for longer than a limit.
func (r *Run) overdue(at float64, limit time.Duration) int64 {
	var sent, settled int64
	for _, s := range r.Samples {
		if s.At < at-limit.Seconds() {
			sent = s.Sent
		}
		if s.At <= at {
			settled = s.Settled
		}
	}
	return max(0, sent-settled)
}

// judgeRatios takes connections from the smallest good setting. On a plateau the
// very best is a matter of noise, and could be one with any number of them.
func judgeRatios(t scenario.Threshold, w Window, other Finding) (verdicts []Verdict) {
	if ratio := t.MinThroughputRatio; ratio != nil {
		least := *ratio * other.Best.Throughput
		limit := fmt.Sprintf("at least %s/s (%g × %s)", Rate(least), *ratio, other.Best.Setting)
		verdicts = append(verdicts, throughputVerdict(w, limit, w.Throughput >= least && w.Throughput > 0))
	}
	if ratio := t.MaxConnectionsRatio; ratio != nil {
		origin := fmt.Sprintf(" (%g × %s)", *ratio, other.Smallest.Setting)
		verdicts = append(verdicts, connectionsVerdict(w, *ratio*float64(other.Smallest.Connections), origin))
	}
	return verdicts
}

func throughputVerdict(w Window, limit string, met bool) Verdict {
	return Verdict{Measure: "throughput", Limit: limit, Measured: Rate(w.Throughput) + "/s", Met: met}
}

func connectionsVerdict(w Window, most float64, origin string) Verdict {
	return Verdict{
		Measure: "peak connections", Limit: fmt.Sprintf("at most %g%s", most, origin),
		Measured: fmt.Sprint(w.Connections), Met: float64(w.Connections) <= most,
	}
}

// Rate writes messages a second to a useful precision.
func Rate(perSecond float64) string {
	if perSecond < 1000 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return fmt.Sprintf("%.0f", perSecond)
}

// Millis writes a time that is given in milliseconds.
func Millis(ms float64) string {
	switch {
	case ms < 100:
		return fmt.Sprintf("%.1fms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	}
	return fmt.Sprintf("%.2fs", ms/1000)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
