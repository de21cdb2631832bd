package selector

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	// mostKept bounds the indexes that a Getter keeps up between gets, since messages can name the queue.
	mostKept = 256
	// closeTime bounds the last calls to a broker, and retryPause follows one that failed.
	closeTime, retryPause = 3 * time.Second, time.Second
)

// Getter gets messages for all instances of one node, which must declare Serve as a service.
type Getter struct {
	retiring, doubting chan struct{}

	mu     sync.Mutex
	kept   map[Queue]*index
	claims map[*Message]bool
	// retired are the claimed messages that Serve is to remove.
	retired []*Message
	// doubtful has the messages that Sweep is to look at.
	doubtful map[*entry]*index
}

// NewGetter returns one that has no queue yet.
func NewGetter() *Getter {
	return &Getter{
		retiring: make(chan struct{}, 1), doubting: make(chan struct{}, 1),
		kept: map[Queue]*index{}, claims: map[*Message]bool{}, doubtful: map[*entry]*index{},
	}
}

// Message is one that was asked for. Unless it was browsed, no other unit can have it until Release.
type Message struct {
	transport.Delivery
	getter  *Getter
	indexes *indexes
	index   *index
	entry   *entry
}

// Get returns nil if no message came in time.
func (g *Getter) Get(ctx context.Context, server *flow.Resources, r Request) (*Message, error) {
	all, broker := indexesOf(server), server.Brokers[r.Queue.Broker]
	x := all.use(r.Queue, broker)
	g.keep(all, x)
	r.passOver = func(e *entry) { g.doubt(x, e) }
	e, d, err := x.await(ctx, &r)
	if d == nil || r.Cursor != nil {
		all.leave(x)
	}
	if d == nil {
		return nil, err
	}
	m := &Message{Delivery: *d, getter: g, indexes: all, index: x, entry: e}
	if r.Cursor == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.claims[m] = true
	}
	return m, nil
}

func (g *Getter) keep(all *indexes, x *index) {
	var dropped *index
	g.mu.Lock()
	if g.kept[x.Queue] == nil {
		for _, other := range g.kept {
			if len(g.kept) == mostKept {
				dropped = other
				delete(g.kept, other.Queue)
			}
		}
		g.kept[x.Queue] = all.use(x.Queue, x.broker)
	}
	g.mu.Unlock()
	if dropped != nil {
		all.leave(dropped)
	}
}

// Subject is what the message's receipt knows it by.
func (m *Message) Subject() nodes.Subject { return m.entry.subject }

// GiveBack is Release for a unit that was undone. Its commit may have gone through all the same, which Sweep finds out.
func (m *Message) GiveBack() {
	m.getter.doubt(m.index, m.entry)
	m.Release()
}

// Release leaves the message on its queue, for anyone.
func (m *Message) Release() {
	g := m.getter
	g.mu.Lock()
	claimed := g.claims[m]
	delete(g.claims, m)
	g.mu.Unlock()
	if claimed {
		m.index.release(m.entry)
		m.indexes.leave(m.index)
	}
}

// Remove takes the message off its queue now. After an error it is still claimed.
func (m *Message) Remove(ctx context.Context) error { return remove(ctx, []*Message{m}) }

// Retire has the message taken off its queue soon.
func (m *Message) Retire() {
	g := m.getter
	g.mu.Lock()
	defer g.mu.Unlock()
	g.retired = append(g.retired, m)
	select {
	case g.retiring <- struct{}{}:
	default:
	}
}

func remove(ctx context.Context, messages []*Message) error {
	byIndex := map[*index][]*entry{}
	for _, m := range messages {
		byIndex[m.index] = append(byIndex[m.index], m.entry)
	}
	for x, entries := range byIndex {
		if err := x.remove(ctx, entries); err != nil {
			return err
		}
	}
	for _, m := range messages {
		m.Release()
	}
	return nil
}

// Serve is a flow.Service that removes retired messages. When the flow stops, it releases all others.
func (g *Getter) Serve(ctx context.Context, f flow.Running) error {
	defer g.close(f.Resources)
	for ctx.Err() == nil {
		if g.removeRetired(ctx) != nil {
			sleep(ctx, retryPause) // the flow reports an outage by itself
			continue
		}
		select {
		case <-g.retiring:
		case <-ctx.Done():
		}
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTime)
	defer cancel()
	if err := g.removeRetired(closing); err != nil {
		f.Log.Warn().Err(err).Msg("stopping before messages that were got have left their queue; they can be got again")
	}
	return nil
}

func (g *Getter) removeRetired(ctx context.Context) error {
	g.mu.Lock()
	retired := g.retired
	g.mu.Unlock()
	if err := remove(ctx, retired); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.retired = slices.Delete(g.retired, 0, len(retired))
	return nil
}

// close leaves the getter ready for the flow to start again.
func (g *Getter) close(server *flow.Resources) {
	g.mu.Lock()
	claims, kept := slices.Collect(maps.Keys(g.claims)), g.kept
	g.kept, g.retired = map[Queue]*index{}, nil
	clear(g.doubtful)
	g.mu.Unlock()
	for _, m := range claims {
		m.Release()
	}
	for _, x := range kept {
		indexesOf(server).leave(x)
	}
}
