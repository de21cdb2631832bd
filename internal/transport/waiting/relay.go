package waiting

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// delayedPrefix starts the name of a queue of delayed outputs. The delay follows, then @BROKER if the outputs are
	// for another broker, and then the queue that they are for. No header can therefore send one elsewhere.
	delayedPrefix = "SYSTEM.DELAYED"
	// discoveryInterval is how soon a relay finds queues that another server has made.
	discoveryInterval = time.Minute
)

// Delayed is the outputs for one queue that have one delay.
type Delayed struct {
	// Broker and Queue are what the outputs are for.
	Broker, Queue string
	Delay         time.Duration
}

// On names the queue that they wait on, given the name of the store.
func (d Delayed) On(store string) string {
	other := ""
	if d.Broker != store {
		other = "@" + transport.NamePart(d.Broker, "")
	}
	return delayedPrefix + "." + DelayText(d.Delay) + other + "." + d.Queue
}

// IsDelayedQueue reports whether a name is like one that Delayed.On gives.
func IsDelayedQueue(name string) bool { return strings.HasPrefix(name, delayedPrefix+".") }

// DelayedHeaders gives the headers that a delayed output must have while it waits.
func DelayedHeaders(headers message.Headers) message.Headers { return escape(headers) }

// Turn decides which of several servers relays a queue.
type Turn interface {
	// Mine asks for the turn, and reports whether this server has it. Release gives it up.
	Mine() bool
	Release()
}

// Relay sends delayed outputs on when they are due, in their order and under their own ids. It belongs to the
// server, so it goes on whatever becomes of the flows that made them.
type Relay struct {
	brokers map[string]transport.Broker
	turn    func(name string) Turn
	log     zerolog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	watched map[[2]string]bool // by store and queue
}

// StartRelay starts with the queues that the stores have. turn is nil for a server that stands alone.
func StartRelay(brokers map[string]transport.Broker, turn func(name string) Turn, log zerolog.Logger) *Relay {
	r := &Relay{brokers: brokers, turn: turn, log: log, watched: map[[2]string]bool{}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for name, broker := range brokers {
		if store, ok := broker.(transport.Store); ok {
			r.running.Go(func() { r.discover(name, store) })
		}
	}
	return r
}

// Stop leaves all that waits on the stores.
func (r *Relay) Stop() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.running.Wait()
}

func (r *Relay) discover(name string, store transport.Store) {
	for pause := time.Duration(0); sleep(r.ctx, pause, nil); {
		queues, err := store.QueuesUnder(r.ctx, delayedPrefix)
		pause = discoveryInterval
		if err != nil { // the broker logs its own outages
			pause = troublePause
		}
		for _, queue := range queues {
			r.Watch(name, queue)
		}
	}
}

// Watch relays a queue of a store from now on. It passes over one whose outputs are for a broker that this server lacks.
func (r *Relay) Watch(storeName, queue string) {
	store, isStore := r.brokers[storeName].(transport.Store)
	delayed, known := r.parse(storeName, queue)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isStore || !known || r.watched[[2]string{storeName, queue}] || r.ctx.Err() != nil {
		return
	}
	r.watched[[2]string{storeName, queue}] = true
	f := &forwarder{Delayed: delayed, store: store, from: queue, to: r.brokers[delayed.Broker], log: r.log}
	if r.turn != nil {
		f.turn = r.turn("relay " + storeName + " " + queue)
	}
	r.running.Go(func() { f.run(r.ctx) })
}

// parse undoes Delayed.On.
func (r *Relay) parse(storeName, queue string) (d Delayed, known bool) {
	when, target, _ := strings.Cut(strings.TrimPrefix(queue, delayedPrefix+"."), ".")
	when, _, _ = strings.Cut(when, "@")
	delay, ok := parseDelay(when)
	for broker := range r.brokers {
		d = Delayed{Broker: broker, Queue: target, Delay: delay}
		if ok && d.On(storeName) == queue {
			return d, true
		}
	}
	return Delayed{}, false
}

// forwarder relays one queue.
type forwarder struct {
	Delayed
	store transport.Store
	from  string
	to    transport.Sender
	turn  Turn
	log   zerolog.Logger
	// refused is set while the last outputs that were sent have failed.
	refused bool
}

func (f *forwarder) run(ctx context.Context) {
	if f.turn != nil {
		defer f.turn.Release()
	}
	failing := false
	for {
		wait, err := f.step(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			f.log.Warn().Err(err).Str("queue", f.from).Msg("cannot send delayed outputs on; trying on")
		}
		failing = err != nil
		if failing {
			wait = troublePause
		}
		if !sleep(ctx, wait, nil) {
			return
		}
	}
}

// step sends on a batch of the outputs that are due, and says how long it is until more can be.
func (f *forwarder) step(ctx context.Context) (wait time.Duration, err error) {
	state, err := Inspect(ctx, f.store, f.from)
	if err != nil {
		return 0, err
	}
	if state.Depth == 0 { // what arrives from now on has the whole delay before it
		return max(f.Delay, imminent), nil
	}
	if wait := time.Until(state.Oldest.Add(f.Delay)); wait > 0 {
		return wait, nil
	}
	if f.turn != nil && !f.turn.Mine() {
		return imminent, nil
	}
	page, err := browse(ctx, f.store, f.from, 0)
	if err != nil {
		return 0, err
	}
	var outputs []transport.Outgoing
	var positions []uint64
	for _, d := range page {
		if time.Since(time.Unix(0, d.Sent)) < f.Delay {
			break
		}
		outputs = append(outputs, transport.Outgoing{
			Queue: f.Queue, Data: d.Data, Headers: unescape(d.Headers), ID: d.Headers.Get(idHeader),
			Lane: f.from, // their flow may keep an order
		})
		positions = append(positions, d.ID.Position)
	}
	if len(outputs) == 0 {
		return imminent, nil
	}
	return 0, f.forward(ctx, outputs, positions)
}

// forward sends outputs and removes them from the store. After a failure it does so one by one: a broker may have
// taken the first part of a batch, and would get that part again at every try.
func (f *forwarder) forward(ctx context.Context, outputs []transport.Outgoing, positions []uint64) error {
	size := len(outputs)
	if f.refused {
		size = 1
	}
	for from := 0; from < len(outputs); from += size {
		err := f.to.Send(ctx, outputs[from:from+size])
		f.refused = err != nil
		if err == nil {
			err = f.store.Remove(ctx, f.from, positions[from:from+size])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
