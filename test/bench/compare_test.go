//go:build linux

package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// figure is one result of one run.
type figure struct {
	name  string
	value float64
}

// results holds every round's figures, by contender and then by name.
type results map[string]map[string][]float64

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// compare runs the contenders in rounds, each round in another order, and prints the medians with their range.
func (a *arena) compare(run func(contender) []figure, contenders ...contender) results {
	all := results{}
	var columns []string
	for round := range *rounds {
		for i := range contenders {
			c := contenders[(i+round)%len(contenders)]
			if all[c.name] == nil {
				all[c.name] = map[string][]float64{}
			}
			a.reset()
			columns = nil
			for _, f := range run(c) {
				all[c.name][f.name] = append(all[c.name][f.name], f.value)
				columns = append(columns, f.name)
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\t%s\n", a.t.Name(), strings.Join(columns, "\t"))
	for _, c := range contenders {
		fmt.Fprint(table, c.name)
		for _, column := range columns {
			values := all[c.name][column]
			fmt.Fprintf(table, "\t%s (%s to %s)", digits(median(values)), digits(slices.Min(values)), digits(slices.Max(values)))
		}
		fmt.Fprintln(table)
	}
	check(a.t, table.Flush())
	return all
}

func digits(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

// ratio prints one contender's median over those of others.
func (r results) ratio(column, name string, others ...contender) {
	for _, other := range others {
		fmt.Printf("%s: %s / %s = %.2f\n", column, name, other.name, median(r[name][column])/median(r[other.name][column]))
	}
}
