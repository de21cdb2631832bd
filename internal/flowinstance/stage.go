package flowinstance

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// stage is an instance's nodes for one stage before the last. It works on one unit at a time.
type stage struct {
	instance *Instance
	layout   *flow.Layout
	index    int
	// hands has one element, and more once the stage has been spread.
	hands []*hand
}

func (s *stage) owns(m mark) bool {
	return m.visit.Step != nil && s.layout.StageOf(m.visit.Step) == s.index
}

// pass takes a unit through the stage, on several threads if it is large enough for that to pay.
func (s *stage) pass(ctx context.Context, t *trail, policy Policy) {
	marks, records := t.marks, 0
	for i := range marks {
		if s.owns(marks[i]) {
			records++
		}
	}
	if t.doom != nil || records == 0 {
		return
	}
	kind, width := s.layout.Stages[s.index], 1
	if kind.Shared {
		if t.doom = policy.Staging.Threads.Take(ctx); t.doom != nil {
			return
		}
		defer policy.Staging.Threads.Give()
	}
	defer func(start time.Time) { t.elapsed += time.Since(start) }(time.Now())
	if kind.Spread && records >= policy.Staging.Threshold {
		width = min(policy.Staging.Width, records)
	}
	for len(s.hands) < width {
		s.hands = append(s.hands, newHand(s))
	}
	if s.hands[0].preview(ctx, t); t.doom != nil {
		return
	}

	parts := make([]trail, width)
	work := func(i int) { s.hands[i].work(ctx, marks[i*len(marks)/width:(i+1)*len(marks)/width], &parts[i], policy) }
	var others sync.WaitGroup
	for i := 1; i < width; i++ {
		others.Go(func() { work(i) })
	}
	work(0)
	others.Wait()
	t.marks, parts[0].marks = parts[0].marks, nil
	for i := range parts {
		t.join(&parts[i])
	}
}

// hand is one thread's copy of a stage. To its nodes it is the unit of work, and it notes on a trail what they do.
type hand struct {
	stage  *stage
	walker *flow.Walker
	places places
	ids    outputIDs

	// running is held while its nodes or their hooks run, since those are called from the last stage.
	running sync.Mutex
	trail   *trail
	account *memory.Account
	current *Job
	transit flow.Transit
}

func newHand(s *stage) *hand {
	h := &hand{stage: s, places: places{plan: s.instance.plan}}
	h.walker = s.instance.walker.Stage(s.layout, s.index, len(s.hands) > 0, func(v flow.Visit) error {
		return h.note(mark{job: h.current, visit: v}, memory.OfHeaders(v.Message.Headers()))
	})
	return h
}

// note adds a mark to the trail. size is that of what the mark alone keeps in memory.
func (h *hand) note(m mark, size int) error {
	err := h.account.Hold(markSize + size)
	if err == nil {
		h.trail.marks = append(h.trail.marks, m)
	}
	return err
}

// openAccount returns one that lasts as long as a trail, and never waits.
func (h *hand) openAccount(ctx context.Context, t *trail) *memory.Account {
	account := h.stage.instance.plan.Memory.Open(ctx, nil)
	t.accounts = append(t.accounts, account)
	return account
}

func (h *hand) Memory() *memory.Account { return h.account }

func (h *hand) preview(ctx context.Context, t *trail) {
	h.running.Lock()
	defer h.running.Unlock()
	shown, err := h.walker.Preview(h.openAccount(ctx, t), func(yield func(flow.Visit) bool) {
		for _, m := range t.marks {
			if !yield(m.visit) {
				return
			}
		}
	})
	t.previewed, t.doom = t.previewed || shown, err
}

func (h *hand) work(ctx context.Context, marks []mark, out *trail, policy Policy) {
	ctx, watch := policy.Watchdog.start(ctx)
	defer watch.stop()
	defer h.walker.ForgetPassed(&out.passed)
	defer func() { h.trail, h.current = nil, nil }()
	h.trail, out.marks = out, slices.Grow(out.marks, len(marks))
	h.account = h.openAccount(ctx, out)
	start := time.Now()
	var failed *Job
	for i, m := range marks {
		if m.job == failed {
			continue
		}
		if !h.stage.owns(m) {
			if out.marks = append(out.marks, m); m.err != nil {
				failed = m.job
			}
			continue
		}
		if m.job != h.current {
			if h.current != nil && policy.CutOff > 0 && i <= len(marks)/2 && time.Since(start) > policy.CutOff {
				out.doom, out.culprit = errCut, m.job
				return
			}
			h.current, h.transit = m.job, m.job.transit(&policy)
			h.account.StartMessage()
			watch.time(m.job)
		}
		h.running.Lock()
		err := h.walker.Walk(ctx, h, m.visit)
		h.running.Unlock()
		if out.cancelled = watch.cancelled(); out.cancelled {
			err = timedOut(policy.Watchdog.Limit, err)
		}
		switch {
		case err == nil:
		case failure.KindOf(err) == failure.Own:
			out.marks, failed = append(out.marks, mark{job: m.job, err: err}), m.job
		default:
			out.doom, out.culprit = err, m.job
			return
		}
	}
}

func (h *hand) Put(_ context.Context, output flow.Output, immediate bool) error {
	if immediate {
		return errUndeclared
	}
	// Only the last stage knows its place among the message's outputs. This id is no shorter.
	output.ID = h.ids.of(h.current.origin(), 1e9) + output.Series.Item
	if _, err := h.stage.instance.plan.brokerFor(output); err != nil {
		return err
	}
	return h.note(mark{job: h.current, output: &output}, sizeOfOutput(&output, false))
}

func (h *hand) OnEnd(hook func(committed bool)) {
	h.trail.hooks = append(h.trail.hooks, func(committed bool) {
		h.running.Lock()
		defer h.running.Unlock()
		hook(committed)
	})
}

func (h *hand) OnAcknowledged(hook func()) { h.OnEnd(h.current.awaitAcknowledgement(hook)) }

func (h *hand) Enter(ctx context.Context, caps []*flow.Cap) error {
	return h.places.enter(ctx, caps, 0)
}

func (h *hand) Leave(kept []*flow.Cap) { h.places.leave(kept) }

func (h *hand) Transit() *flow.Transit { return &h.transit }

// errUndeclared meets a node that does what would have kept it in the last stage, had it said so.
var errUndeclared = failure.Mark(failure.Environment, errors.New("the node uses a data source, or has an irreversible effect, without declaring it"))

func (h *hand) Insert(context.Context, flow.Row) error { return errUndeclared }

func (h *hand) Use(context.Context, *flow.Step, string, string, func(*database.Session) error) error {
	return errUndeclared
}

func (h *hand) Flush(context.Context) error { return errUndeclared }

// Yield has nothing to give back, since only the last stage takes connections.
func (h *hand) Yield(context.Context) {}

func (h *hand) Attempt(context.Context, func() error) error { return errUndeclared }

// CountRecords has nothing to count, since nothing is written before the last stage.
func (h *hand) CountRecords(int64) {}
