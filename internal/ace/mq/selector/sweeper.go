package selector

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
)

// sweepPause leaves time for a message's own unit to remove it, or to find out how its commit went.
const sweepPause = 250 * time.Millisecond

// Sweep returns a service that removes messages which were used, and which a crash has left on their queue.
// It looks at all of one queue when the flow starts, and then at those that gets pass over or give back.
func (g *Getter) Sweep(receipts nodes.Receipts, queue Queue) flow.Service {
	return func(ctx context.Context, f flow.Running) error {
		all := indexesOf(f.Resources)
		if !receipts.Empty() {
			x := all.use(queue, f.Brokers[queue.Broker])
			defer all.leave(x)
			for g.doubtAll(ctx, x) != nil && sleep(ctx, retryPause) {
				continue // the flow reports an outage by itself
			}
		}
		for {
			select {
			case <-g.doubting:
			case <-ctx.Done():
				return nil
			}
			if sleep(ctx, sweepPause) {
				g.sweep(ctx, receipts)
			}
		}
	}
}

// doubt has a message looked at by the next sweep.
func (g *Getter) doubt(x *index, e *entry) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.doubtful[e] = x
	select {
	case g.doubting <- struct{}{}:
	default:
	}
}

func (g *Getter) doubtAll(ctx context.Context, x *index) (err error) {
	if x.holder != nil {
		sleep(ctx, x.holder.patience(0))
	}
	for start, complete := time.Now(), false; !complete; {
		complete, err = x.scan(ctx, start)
		if err != nil {
			return err
		}
	}
	x.mu.Lock()
	entries := slices.Clone(x.lines[key{}])
	x.mu.Unlock()
	for _, e := range entries {
		g.doubt(x, e)
	}
	return nil
}

func (g *Getter) sweep(ctx context.Context, receipts nodes.Receipts) {
	_ = receipts.Refresh(ctx) // failing that, what is reserved stays so until the next sweep
	g.mu.Lock()
	doubtful := maps.Clone(g.doubtful)
	clear(g.doubtful)
	g.mu.Unlock()
	spent := map[*index][]*entry{}
	for e, x := range doubtful {
		switch receipts.Standing(e.subject) {
		case nodes.Spent:
			spent[x] = append(spent[x], e)
		case nodes.Reserved:
			g.doubt(x, e)
		case nodes.Free:
		}
	}
	for x, entries := range spent {
		_ = x.remove(ctx, entries) // failing that, they are passed over and doubted again
	}
}
