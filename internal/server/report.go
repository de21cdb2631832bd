package server

import (
	"fmt"
	"slices"

	"github.com/integrationserver/integrationserver/internal/workload"
)

// Report tells what a change did, a line at a time.
type Report []Line

// Line is one line of a Report.
type Line struct {
	Text    string
	Warning bool
}

func (r *Report) warn(format string, args ...any) {
	*r = append(*r, Line{Text: fmt.Sprintf(format, args...), Warning: true})
}

func (r *Report) add(format string, args ...any) {
	*r = append(*r, Line{Text: fmt.Sprintf(format, args...)})
}

func (r *Report) addFlows(flows ...*deployedFlow) {
	var risks []string
	for _, f := range flows {
		status := f.status()
		risks = append(risks, status.Risks...)
		switch {
		case status.State == workload.Paused:
			r.warn("%s is paused: %s", f.Name, status.Cause)
		case f.standing.wanted && len(f.standing.members) == 0:
			r.warn("%s waits: %s", f.Name, f.standing.waits)
		case f.standing.wanted:
			r.add("%s is running (%s) on %s", f.Name, status.Delivery, f.standing.where())
		case status.State == workload.Running:
			r.add("%s is running (%s)", f.Name, status.Delivery)
		default:
			r.add("%s is %s", f.Name, status.State)
		}
	}
	slices.Sort(risks)
	for _, risk := range slices.Compact(risks) {
		r.warn("%s", risk)
	}
}
