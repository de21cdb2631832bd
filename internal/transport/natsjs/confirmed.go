package natsjs

import (
	"slices"
	"sync"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// confirmedOutputs remembers which messages of a failed Send were stored, until they are sent again.
// The broker would not drop those repeats after a long wait for room, or if it has restarted since they were read.
type confirmedOutputs struct {
	mu  sync.Mutex
	ids map[outputID]bool
}

type outputID struct{ queue, id string }

// sendRest passes on the messages that no earlier attempt has stored. send must call stored for each that it stores.
func (c *confirmedOutputs) sendRest(
	batch []transport.Outgoing, send func(rest []transport.Outgoing, stored func(*transport.Outgoing)) error,
) error {
	rest := c.unconfirmed(batch)
	var stored []outputID
	err := send(rest, func(out *transport.Outgoing) {
		if out.ID != "" {
			stored = append(stored, outputID{out.Queue, out.ID})
		}
	})
	switch {
	case err != nil:
		c.remember(stored)
	case len(rest) < len(batch):
		c.forget(batch)
	}
	return err
}

func (c *confirmedOutputs) unconfirmed(batch []transport.Outgoing) []transport.Outgoing {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.ids) == 0 {
		return batch
	}
	return slices.DeleteFunc(slices.Clone(batch), func(out transport.Outgoing) bool {
		return c.ids[outputID{out.Queue, out.ID}]
	})
}

func (c *confirmedOutputs) remember(stored []outputID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ids == nil {
		c.ids = map[outputID]bool{}
	}
	for _, id := range stored {
		c.ids[id] = true
	}
}

func (c *confirmedOutputs) forget(batch []transport.Outgoing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range batch {
		delete(c.ids, outputID{batch[i].Queue, batch[i].ID})
	}
}
