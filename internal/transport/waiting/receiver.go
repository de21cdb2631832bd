package waiting

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
)

// imminent is how soon a copy must be due for a reader to keep it. It is also the least time between two looks
// at a queue.
const imminent = 250 * time.Millisecond

// Receiver returns the copies of all queues as they come due, in no order. Servers that read the same queues
// share the copies. It is a transport.Keyed.
func (r *Retries) Receiver() transport.Receiver {
	m := &merger{retries: r, arrivals: make(chan arrival), readers: map[string]*dueReader{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return transport.WithKeys(m, r.Source(), claimKey)
}

// merger joins the readers of the queues into one receiver.
type merger struct {
	retries  *Retries
	arrivals chan arrival
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	readers map[string]*dueReader
}

// arrival is copies that are due, or why a queue cannot be read.
type arrival struct {
	deliveries []transport.Delivery
	err        error
}

// Receive returns up to one batch, whatever the window.
func (m *merger) Receive(ctx context.Context, _ transport.Window) ([]transport.Delivery, error) {
	for {
		m.startReaders()
		select {
		case a := <-m.arrivals:
			return a.deliveries, a.err
		case <-m.retries.changed:
		case <-ctx.Done():
			return nil, wire.Interrupted(ctx)
		}
	}
}

func (m *merger) startReaders() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, queue := range m.retries.Queues() {
		if m.readers[queue.Name] != nil || m.ctx.Err() != nil {
			continue
		}
		reader := &dueReader{
			store: m.retries.store, queue: queue, arrivals: m.arrivals,
			unsettled: map[transport.Identity]bool{}, settled: make(chan struct{}, 1),
		}
		m.readers[queue.Name] = reader
		m.running.Go(func() { reader.run(m.ctx) })
	}
}

func (m *merger) each(do func(*dueReader) error) error {
	m.mu.Lock()
	readers := slices.Collect(maps.Values(m.readers))
	m.mu.Unlock()
	var errs []error
	for _, reader := range readers {
		errs = append(errs, do(reader))
	}
	return errors.Join(errs...)
}

func (m *merger) Ack(ctx context.Context, ids []transport.Identity) error {
	return m.each(func(reader *dueReader) error { return reader.ack(ctx, ids) })
}

func (m *merger) Close(ctx context.Context) error {
	m.cancel()
	m.running.Wait()
	return m.each(func(reader *dueReader) error { return reader.close(ctx) })
}

// dueReader reads one queue. While nothing is due it holds no copy, since a server that died holding some would
// leave the others asleep over later ones.
type dueReader struct {
	store    transport.Store
	queue    Queue
	arrivals chan<- arrival

	mu sync.Mutex
	// receiver is nil while nothing is due. It stays while unsettled has any of its deliveries.
	receiver  transport.Receiver
	unsettled map[transport.Identity]bool
	// settled is signalled after each acknowledgement.
	settled chan struct{}
}

func (r *dueReader) run(ctx context.Context) {
	for ctx.Err() == nil {
		err := r.open(ctx)
		if err == nil {
			err = r.deliver(ctx)
		}
		if err != nil && ctx.Err() == nil {
			r.send(ctx, arrival{err: err})
			sleep(ctx, troublePause, nil)
		}
	}
}

// open waits until the oldest copy is due, or finds that there is none, and then starts to read.
func (r *dueReader) open(ctx context.Context) error {
	if r.receiver != nil {
		return nil
	}
	state, err := Inspect(ctx, r.store, r.queue.Name)
	if err != nil {
		return err
	}
	if state.Depth > 0 && !sleep(ctx, min(time.Until(state.Oldest), 0)+r.queue.Delay, nil) {
		return ctx.Err()
	}
	receiver, err := r.store.Open(ctx, transport.Input{Queue: r.queue.Name, Reader: "retry"})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.receiver = receiver
	return nil
}

// deliver passes copies on as they come due. When the next is far off, it hands back what it holds and returns.
func (r *dueReader) deliver(ctx context.Context) error {
	var held []transport.Delivery
	for ctx.Err() == nil {
		if len(held) == 0 {
			var err error
			held, err = r.receiver.Receive(ctx, batch())
			if err != nil {
				return err
			}
		}
		due, later, next := splitDue(held, time.Now())
		held = later
		switch wait := time.Until(next); {
		case len(due) > 0:
			r.track(due)
			r.send(ctx, arrival{deliveries: due})
		case wait <= imminent || r.hasUnsettled():
			sleep(ctx, wait, r.settled)
		default:
			_ = r.close(ctx) // failing that, the copies come again when their deadline passes
			sleep(ctx, imminent, nil)
			return nil
		}
	}
	return nil
}

// splitDue sets apart the copies that are due, and tells when the first of the others will be.
func splitDue(held []transport.Delivery, now time.Time) (due, later []transport.Delivery, next time.Time) {
	for _, d := range held {
		at := dueAt(d)
		if !at.After(now) {
			due = append(due, d)
			continue
		}
		later = append(later, d)
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return due, later, next
}

func (r *dueReader) send(ctx context.Context, a arrival) {
	select {
	case r.arrivals <- a:
	case <-ctx.Done():
	}
}

func (r *dueReader) track(deliveries []transport.Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range deliveries {
		r.unsettled[d.ID] = true
	}
}

func (r *dueReader) hasUnsettled() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.unsettled) > 0
}

// ack acknowledges those of the messages that came from its queue.
func (r *dueReader) ack(ctx context.Context, ids []transport.Identity) error {
	r.mu.Lock()
	receiver := r.receiver
	own := slices.DeleteFunc(slices.Clone(ids), func(id transport.Identity) bool { return !r.unsettled[id] })
	r.mu.Unlock()
	if len(own) == 0 {
		return nil
	}
	if err := receiver.Ack(ctx, own); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range own {
		delete(r.unsettled, id)
	}
	signal(r.settled)
	return nil
}

func (r *dueReader) close(ctx context.Context) error {
	r.mu.Lock()
	receiver := r.receiver
	r.receiver = nil
	clear(r.unsettled)
	r.mu.Unlock()
	if receiver == nil {
		return nil
	}
	return receiver.Close(ctx)
}
