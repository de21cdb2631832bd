package flowinstance

import (
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
)

// trail is a unit on its way through the stages: what has come of its messages so
// far, in the order that one thread would have done it. Each stage replaces the
// visits to its own nodes with what they lead to, and the last stage acts on the rest.
type trail struct {
	jobs  []*Job
	marks []mark
	// hooks are those of the nodes that it has passed; passed, their names.
	hooks  []func(committed bool)
	passed []string
	// previewed is set if a node has seen the unit as a whole.
	previewed bool
	// accounts have paid for the marks.
	accounts []*memory.Account

	// doom ends the unit at the last stage. culprit, if known, caused it.
	doom      error
	culprit   *Job
	cancelled bool
	elapsed   time.Duration
	began     time.Time
}

// mark is one thing left to do for a job: a visit, an output or a failure.
type mark struct {
	job    *Job
	visit  flow.Visit
	output *flow.Output
	err    error
}

func newTrail(jobs []*Job) *trail {
	t := &trail{jobs: jobs, marks: make([]mark, 0, len(jobs)), began: time.Now()}
	for _, job := range jobs {
		if job.runs() && job.Outcome == Pending {
			job.uses = nil // those of a trail that was discarded
			t.marks = append(t.marks, mark{job: job, visit: job.arrival()})
		}
	}
	return t
}

// entangled reports whether what became of one message may rest on another. None
// can then leave the unit, or the units behind it, unless all are run again.
func (t *trail) entangled() bool { return t != nil && (t.previewed || len(t.hooks) > 0) }

// join adds what a stage has made of the next part of the unit.
func (t *trail) join(part *trail) {
	t.marks, t.hooks, t.passed = append(t.marks, part.marks...), append(t.hooks, part.hooks...), append(t.passed, part.passed...)
	t.accounts = append(t.accounts, part.accounts...)
	if t.doom == nil {
		t.doom, t.culprit, t.cancelled = part.doom, part.culprit, part.cancelled
	}
}

// take removes the marks of a job, which must be the next that has any.
func (t *trail) take(job *Job) []mark {
	n := slices.IndexFunc(t.marks, func(m mark) bool { return m.job != job })
	if n < 0 {
		n = len(t.marks)
	}
	taken := t.marks[:n]
	t.marks = t.marks[n:]
	return taken
}

func (t *trail) end(committed bool) {
	if t != nil {
		runHooks(t.hooks, committed)
		for _, account := range t.accounts {
			account.Close()
		}
		t.hooks, t.accounts = nil, nil
	}
}

// runHooks goes in order after a commit, and backwards to undo.
func runHooks(hooks []func(committed bool), committed bool) {
	if !committed {
		slices.Reverse(hooks)
	}
	for _, hook := range hooks {
		hook(committed)
	}
}
