// Package report presents the result of a load test: as text, and as JSON and HTML files.
package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/integrationserver/integrationserver/internal/loadtest"
)

// table is a set of rows as both the text and the page show them.
type table struct {
	Heading []string
	Rows    []row
}

type row struct {
	Cells []string
	Bad   bool
	// Run is the number of the row's run, from 1, and Share its throughput in per cent of the window's highest.
	Run   int
	Share float64
}

// measuresTable groups by window, since those are the rows that compare.
func measuresTable(r *loadtest.Result) table {
	t := table{Heading: []string{"Run", "Window", "Msg/s", "p50", "p95", "p99", "Max", "Instances", "Connections", "CPU", "Drain"}}
	var names []string
	highest := map[string]float64{}
	for _, run := range r.Runs {
		for _, w := range run.Windows {
			if !slices.Contains(names, w.Name) {
				names = append(names, w.Name)
			}
			highest[w.Name] = max(highest[w.Name], w.Throughput, 1e-9)
		}
	}
	for _, name := range names {
		for i, run := range r.Runs {
			for _, w := range run.Windows {
				if w.Name == name {
					t.Rows = append(t.Rows, row{Cells: measuresCells(run, w), Run: i + 1, Share: 100 * w.Throughput / highest[name]})
				}
			}
		}
	}
	return t
}

func measuresCells(run *loadtest.Run, w loadtest.Window) []string {
	latencies, drain := []string{"-", "-", "-", "-"}, "-"
	if l := w.Latency; l != nil {
		latencies = []string{loadtest.Millis(l.P50), loadtest.Millis(l.P95), loadtest.Millis(l.P99), loadtest.Millis(l.Max)}
	}
	if run.DrainSeconds != nil {
		drain = loadtest.Millis(*run.DrainSeconds * 1000)
	}
	return slices.Concat([]string{run.Name, w.Name, loadtest.Rate(w.Throughput)}, latencies,
		[]string{fmt.Sprint(w.Instances), fmt.Sprint(w.Connections), fmt.Sprintf("%.0f%%", w.CPU), drain})
}

func booksTable(r *loadtest.Result) table {
	t := table{Heading: []string{"Run", "Sent", "Processed", "Backed out", "Queued", "Rows", "Books"}}
	for _, run := range r.Runs {
		b, rows, verdict := run.Books, "-", "balanced"
		if b.Rows != nil {
			if rows = fmt.Sprint(*b.Rows); *b.Rows != *b.ExpectedRows {
				rows += fmt.Sprintf(", not %d", *b.ExpectedRows)
			}
		}
		if !b.Balanced {
			verdict = "UNBALANCED"
		}
		cells := []string{run.Name, fmt.Sprint(b.Sent), fmt.Sprint(b.Processed), fmt.Sprint(b.BackedOut), fmt.Sprint(b.Queued), rows, verdict}
		t.Rows = append(t.Rows, row{Cells: cells, Bad: !b.Balanced})
	}
	return t
}

func thresholdsTable(r *loadtest.Result) table {
	t := table{Heading: []string{"Run", "Window", "Measure", "Limit", "Measured", "Threshold"}}
	for _, v := range r.Verdicts {
		verdict := "met"
		if !v.Met {
			verdict = "MISSED"
		}
		t.Rows = append(t.Rows, row{Cells: []string{v.Run, v.Window, v.Measure, v.Limit, v.Measured, verdict}, Bad: !v.Met})
	}
	return t
}

func findings(r *loadtest.Result) (sentences []string) {
	for _, f := range r.Findings {
		where := strings.TrimPrefix(f.Variant+", "+f.Window, ", ")
		best := "which is the best"
		if f.Best != f.Smallest {
			best = fmt.Sprintf("where %s gives %s/s", f.Best.Setting, loadtest.Rate(f.Best.Throughput))
		}
		sentences = append(sentences, fmt.Sprintf("%s: the smallest setting within 5%% of the best is %s, at %s/s, %s.",
			where, f.Smallest.Setting, loadtest.Rate(f.Smallest.Throughput), best))
	}
	return sentences
}

func notes(r *loadtest.Result) []string {
	all := slices.Clone(r.Notes)
	for _, run := range r.Runs {
		for _, note := range run.Notes {
			all = append(all, run.Name+": "+note)
		}
	}
	return all
}

// Outcome says in a phrase how the test went.
func Outcome(r *loadtest.Result) string {
	var faults []string
	if r.Incomplete != "" {
		faults = append(faults, "the test did not finish")
	}
	if missed := thresholdsTable(r).bad(); missed > 0 {
		faults = append(faults, fmt.Sprintf("%d of %d thresholds missed", missed, len(r.Verdicts)))
	}
	if booksTable(r).bad() > 0 {
		faults = append(faults, "the books do not balance")
	}
	switch {
	case len(faults) > 0:
		return strings.Join(faults, ", and ")
	case len(r.Verdicts) > 0:
		return "every threshold is met, and the books balance"
	}
	return "the books balance"
}

func (t table) bad() (count int) {
	for _, r := range t.Rows {
		if r.Bad {
			count++
		}
	}
	return count
}

// Text is the result for a terminal. It ends with what the sweeps found.
func Text(r *loadtest.Result) string {
	var b strings.Builder
	for _, t := range []table{measuresTable(r), booksTable(r), thresholdsTable(r)} {
		if len(t.Rows) == 0 {
			continue
		}
		columns := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(columns, strings.ToUpper(strings.Join(t.Heading, "\t")))
		for _, row := range t.Rows {
			fmt.Fprintln(columns, strings.Join(row.Cells, "\t"))
		}
		_ = columns.Flush() // a strings.Builder does not fail
		b.WriteString("\n")
	}
	for _, note := range notes(r) {
		fmt.Fprintf(&b, "Note: %s.\n", note)
	}
	fmt.Fprintf(&b, "Result: %s.\n", Outcome(r))
	for _, sentence := range findings(r) {
		fmt.Fprintln(&b, "Sweep", sentence)
	}
	return b.String()
}
