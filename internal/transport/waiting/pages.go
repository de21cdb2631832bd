package waiting

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// nearby is how far apart two wanted copies may lie for one call to read both, and what lies between them.
const nearby = 16

// pageCache reads copies by position, in one call for those that lie close together.
type pageCache struct {
	store transport.Store
	// page is the latest that was read, and queue is where from.
	page  []transport.Delivery
	queue *Queue
}

// read returns the copy at the first of the places that are wanted, or nil if it has gone.
func (c *pageCache) read(ctx context.Context, wanted []place) (*transport.Delivery, error) {
	first := wanted[0]
	if d := c.find(first); d != nil {
		return d, nil
	}
	last := first.position
	for _, p := range wanted[1:] {
		if p.queue != first.queue || p.position < last || p.position > last+nearby {
			break
		}
		last = p.position
	}
	window := transport.Window{Count: int(last-first.position) + 1, Bytes: batchBytes}
	page, err := c.store.Browse(ctx, first.queue.Name, first.position-1, window)
	if err != nil && !errors.Is(err, transport.ErrNoQueue) {
		return nil, err
	}
	c.page, c.queue = page, first.queue
	return c.find(first), nil
}

func (c *pageCache) find(p place) *transport.Delivery {
	at, found := slices.BinarySearchFunc(c.page, p.position, func(d transport.Delivery, position uint64) int {
		return cmp.Compare(d.ID.Position, position)
	})
	if !found || c.queue != p.queue {
		return nil
	}
	return new(c.page[at])
}
