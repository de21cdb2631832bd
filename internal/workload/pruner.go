package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	pruneInterval = time.Second
	// longPrune is a pass that an instance should not be kept from its messages for.
	longPrune = 30 * time.Millisecond
)

// pruner keeps the ledger small: it asks the brokers what is acknowledged, and
// has an instance drop that from the ledger. It rests while nothing is acknowledged, but for keys, which expire by time.
type pruner struct {
	flow     *Flow
	progress chan struct{}
	// took is the time that the last pass spent on the database.
	took time.Duration
	// replaysPrunedAt is when a pass last took in the keys of replayed messages, which any input can have.
	replaysPrunedAt time.Time
	// turn is held for a pass.
	turn sync.Mutex
}

// chore asks a worker to prune.
type chore struct {
	floors     []transport.Identity
	keysBefore map[string]time.Time
	done       chan error
	took       time.Duration
}

func (c *chore) run(ctx context.Context, instance *flowinstance.Instance) {
	start := time.Now()
	err := instance.Prune(ctx, c.floors, c.keysBefore)
	c.took = time.Since(start)
	c.done <- err
}

func newPruner(f *Flow) *pruner { return &pruner{flow: f, progress: make(chan struct{}, 1)} }

func (p *pruner) progressed() {
	select {
	case p.progress <- struct{}{}:
	default:
	}
}

func (p *pruner) run() {
	if p.flow.scheduler.currentSettings().Delivery != ExactlyOnce {
		return
	}
	ctx := p.flow.intake
	var pruned []transport.Identity
	// After a long stop, what was in flight has this long to come back before its keys go.
	keysDue := time.NewTicker(max(pruneInterval, min(p.flow.scheduler.currentSettings().IDRetention, time.Minute)))
	defer keysDue.Stop()
	failures, keysToo := 0, false
	for {
		select {
		case <-keysDue.C:
			keysToo = p.hasKeys()
			if !keysToo {
				continue
			}
		case <-p.progress:
		case <-ctx.Done():
			return
		}
		if !sleep(ctx, pruneInterval<<min(failures, 6)) {
			return
		}
		floors, err := p.prune(ctx, keysToo)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if failures++; failures == 3 { // a passing fault is not worth a line
				p.flow.log.Warn().Err(err).Msg("cannot prune the ledger; trying on")
			}
			p.progressed()
		default:
			// Rows go one pass after their floor rises, so a pass that raised one needs another.
			if !slices.EqualFunc(floors, pruned, samePosition) {
				p.progressed()
			}
			pruned, failures = floors, 0
		}
	}
}

func samePosition(a, b transport.Identity) bool {
	return a.Source == b.Source && a.Position == b.Position
}

// claimsKeys reports whether the ledger may know a reader's messages by keys.
func claimsKeys(r *reader) bool {
	_, keyed := r.receiver.(transport.Keyed)
	return keyed && (!r.readsCopies() || r.retrier.inUse())
}

func (p *pruner) hasKeys() bool {
	return p.flow.scheduler.currentSettings().Delivery == ExactlyOnce && slices.ContainsFunc(p.flow.readers, claimsKeys)
}

// expiredKeys tells, for each source, before when its keys must have been claimed to be dropped.
func (p *pruner) expiredKeys(ctx context.Context) (map[string]time.Time, error) {
	before, retention := map[string]time.Time{}, p.flow.scheduler.currentSettings().IDRetention
	for _, r := range p.flow.readers {
		keyed, ok := r.receiver.(transport.Keyed)
		if !ok || !claimsKeys(r) {
			continue
		}
		since := time.Now()
		if r.readsCopies() { // the repeat of a copy can wait for much longer than the retention
			var err error
			since, err = r.retrier.waitingSince(ctx)
			if err != nil {
				return nil, err
			}
		}
		before[keyed.Source()] = since.Add(-retention)
	}
	return before, nil
}

func (p *pruner) prune(ctx context.Context, keysToo bool) ([]transport.Identity, error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	c := &chore{keysBefore: map[string]time.Time{}, done: make(chan error, 1)}
	if keysToo {
		var err error
		c.keysBefore, err = p.expiredKeys(ctx)
		if err != nil {
			return nil, err
		}
	}
	retention := p.flow.scheduler.currentSettings().IDRetention
	if time.Since(p.replaysPrunedAt) > min(retention, time.Minute) {
		p.replaysPrunedAt = time.Now()
		c.keysBefore[transport.ReplaySource] = time.Now().Add(-retention)
	}
	for _, r := range p.flow.readers {
		progress, positioned := r.receiver.(transport.Progress)
		if !positioned {
			continue
		}
		floors, err := progress.Acknowledged(ctx)
		if err != nil {
			return nil, err
		}
		c.floors = append(c.floors, floors...)
	}
	if p.took > longPrune && p.flow.plan.CanPruneAside() {
		c.run(ctx, flowinstance.New(p.flow.plan))
	} else {
		p.flow.scheduler.update(func(time.Time) { p.flow.scheduler.chore = c })
	}
	select {
	case err := <-c.done:
		p.took = c.took
		return c.floors, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
