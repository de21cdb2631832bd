package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// trouble is a sentence about what is wrong, and how bad that is.
type trouble struct {
	text      string
	condition workload.Condition
}

// troubles has the worst first. What many flows depend on comes before the flows.
func troubles(status server.Status) (all []trouble) {
	add := func(condition workload.Condition, text string) {
		if text != "" {
			all = append(all, trouble{text, condition})
		}
	}
	all = clusterTroubles(status.Cluster)
	for _, app := range status.Applications {
		if app.Cause != "" {
			add(workload.Stuck, fmt.Sprintf("%s cannot run: %s", app.Name, app.Cause))
		}
	}
	for _, b := range status.Brokers {
		add(workload.Stuck, b.Cause)
		for _, damage := range b.Damage {
			add(workload.Failing, fmt.Sprintf("broker %s: %s", b.Name, damage))
		}
	}
	for _, p := range status.Pools {
		add(workload.Stuck, p.Cause)
		if p.Abandoned > 0 {
			add(workload.Limited, fmt.Sprintf("pool %s is ending %s", p.Name, plural(p.Abandoned, "abandoned session")))
		}
	}
	for _, f := range status.Flows {
		if d := f.Diagnosis; f.NotRunnable || (d.Text != "" && rank(d.Condition) < rank(workload.Healthy)) {
			add(d.Condition, f.Name+": "+d.Text)
		}
		if f.CutsPostponed != "" {
			add(workload.Limited, f.Name+": "+f.CutsPostponed)
		}
	}
	slices.SortStableFunc(all, func(a, b trouble) int { return cmp.Compare(rank(a.condition), rank(b.condition)) })
	return all
}

// rank is lower for a condition that needs attention sooner, and lowest for one that only a newer server knows.
func rank(condition workload.Condition) int {
	return slices.Index([]workload.Condition{workload.Stuck, workload.Failing, workload.Limited, workload.Healthy, workload.Idle, workload.Off}, condition)
}

// printRisks qualifies the flows' delivery. A risk is no trouble, since nothing has gone wrong yet.
func printRisks(out io.Writer, flows []server.FlowStatus) {
	var rows [][]any
	for _, f := range flows {
		for _, risk := range f.Risks {
			rows = append(rows, []any{f.Name, risk})
		}
	}
	table(out, "FLOW\tAT RISK", rows)
}
