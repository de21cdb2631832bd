package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// unitOf describes a flow's recent units.
func unitOf(f server.FlowStatus) string {
	if f.UnitMessages == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f in %s", f.UnitMessages, time.Duration(f.UnitSeconds*float64(time.Second)).Round(100*time.Microsecond))
}

// printConcurrency shows the gates, and how many instances were free in the flows that are running.
func printConcurrency(out io.Writer, flows []server.FlowStatus) {
	var available, gates [][]any
	for _, f := range flows {
		if a := f.Available; a != nil && f.State != workload.Stopped {
			shares := histogramText(a.Histogram)
			if a.Advice != "" && f.Cause == "" {
				shares += " (" + a.Advice + ")"
			}
			available = append(available, []any{f.Name, fmt.Sprintf("%.1f", a.Mean), shares})
		}
		if g := f.Gate; g != nil {
			gates = append(gates, []any{g.Name, f.Name, g.Limit, g.InProgress, g.FullKeys, g.Waiting})
		}
	}
	table(out, "FLOW\tMEAN AVAILABLE\tAVAILABLE INSTANCES: SHARE OF THE TIME", available)
	table(out, "GATE\tFLOW\tLIMIT\tIN PROGRESS\tFULL KEYS\tWAITING", gates)
}

// printWaiting shows the messages that wait on a broker for a later time.
func printWaiting(out io.Writer, flows []server.FlowStatus) {
	var rows [][]any
	for _, f := range flows {
		for _, w := range f.Waiting {
			next := "-"
			if !w.Next.IsZero() {
				next = max(0, time.Until(w.Next)).Round(time.Second).String()
			}
			rows = append(rows, []any{f.Name, w.For, w.Messages, next, w.Queue})
		}
	}
	table(out, "FLOW\tWAITING FOR\tMESSAGES\tNEXT IN\tQUEUE", rows)
}

// histogramText fits on a line however many instances there are, and leaves out what rounds to nothing.
func histogramText(shares []float64) string {
	const mostBars = 8
	var bars []string
	first := 0
	for bar := range slices.Chunk(shares, max(1, (len(shares)+mostBars-1)/mostBars)) {
		label, share := fmt.Sprint(first), 0.0
		if first += len(bar); len(bar) > 1 {
			label += fmt.Sprint("-", first-1)
		}
		for _, s := range bar {
			share += s
		}
		if share >= 0.005 {
			bars = append(bars, fmt.Sprintf("%s: %.0f%%", label, 100*share))
		}
	}
	return strings.Join(bars, ", ")
}
