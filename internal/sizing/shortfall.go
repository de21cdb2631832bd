package sizing

import (
	"fmt"
	"math"
	"strings"
)

// Shortfall is why a load cannot be carried with the means allowed.
type Shortfall struct {
	Cause string `json:"cause"`
	// Remedies are changes to the load. Unless the load has several faults, each is enough by itself.
	Remedies []string `json:"remedies"`
}

func (s *Shortfall) Error() string {
	return s.Cause + ". It would take one of these:\n  " + strings.Join(s.Remedies, "\n  ")
}

func (s *Shortfall) suggest(format string, args ...any) {
	s.Remedies = append(s.Remedies, fmt.Sprintf(format, args...))
}

func (p *Plan) shortfall(l Load) *Shortfall {
	goal := "meet the deadline"
	switch {
	case l.Batch == 0:
		goal = "keep up with the steady rate"
	case l.Deadline == 0:
		goal = "drain the batch"
	}
	var s Shortfall
	switch {
	case l.Deadline > 0 && l.Deadline < l.CPU+l.Wait:
		s.Cause = fmt.Sprintf("no number of instances can meet a deadline of %s, since one message takes %s", Span(l.Deadline.Seconds()), Span(l.service()))
	case p.Instances <= l.allowedInstances():
		return nil
	case p.Instances > maxInstances:
		s.Cause = fmt.Sprintf("a flow may have %d instances on a server, and it needs %d to %s", maxInstances, p.Instances, goal)
		s.suggestServers(l)
	default:
		s.Cause = fmt.Sprintf("a budget of %s cannot %s", count(l.Connections, "connection"), goal)
		s.suggest("a budget of %d connections", p.Connections)
	}
	s.suggestLessWork(l)
	return &s
}

func (s *Shortfall) suggestServers(l Load) {
	busy := l.requiredRate() * l.service()
	survivors := roundDown(busy/maxInstances) + 1
	if l.Connections == 0 {
		s.suggest("%d servers", survivors+1)
		return
	}
	s.suggest("%d servers and a budget of %d connections", survivors+1, (survivors+1)*(roundDown(busy/float64(survivors))+1))
}

// suggestLessWork offers what the instances allowed could do.
func (s *Shortfall) suggestLessWork(l Load) {
	instances := float64(l.allowedInstances()) * l.survivors()
	capacity := instances / l.service()
	switch spare := capacity - l.Rate; {
	case l.Deadline > 0 && spare > capacity*tolerance:
		s.suggest("a deadline of %s", Span(threeDigits(max(l.service(), float64(l.Batch)/spare), math.Ceil)))
		if batch := roundDown(spare * l.Deadline.Seconds()); batch > 0 && l.Deadline >= l.CPU+l.Wait {
			s.suggest("a batch of %d", batch)
		}
	case l.Deadline > 0 && l.Deadline < l.CPU+l.Wait:
		s.suggest("a deadline of at least %s", Span(l.service()))
	case instances > 0 && l.Rate >= capacity*(1-tolerance):
		s.Cause += fmt.Sprintf(": the instances allowed handle %s/s, and %s/s keep arriving", Figure(capacity), Figure(l.Rate))
	}
	if instances > 0 && l.requiredRate() > 0 && (l.Deadline == 0 || l.Deadline >= l.CPU+l.Wait) {
		s.suggest("a time per message under %s", Span(threeDigits(instances/l.requiredRate(), math.Floor)))
	}
}
