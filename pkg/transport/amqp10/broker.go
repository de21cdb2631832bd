package amqp10

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/transport"
	"github.com/integrationserver/integrationserver/pkg/transport/internal/health"
	"github.com/integrationserver/integrationserver/pkg/transport/internal/wire"
)

// Broker sends on one connection, and gives each receiver another.
type Broker struct {
	cfg      Config
	endpoint endpoint
	monitor  *health.Monitor

	// turn is held while shared is made or given a link.
	turn   chan struct{}
	shared *sharedConnection
	closed bool

	mu sync.Mutex
	// limits has the queues that have been used, each with the largest message that it takes; zero for any.
	limits    map[string]int
	receivers map[*receiver]bool
}

type sharedConnection struct {
	*connection
	senders    map[string]*amqp.Sender
	management *management // nil until it is needed
}

var _ transport.Broker = (*Broker)(nil)

// Open returns a broker even if that is down. It is then connected once it is up.
func Open(cfg Config) (*Broker, error) {
	e, err := parseURL(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("broker %s: %w", cfg.Name, err)
	}
	if e.user == "" {
		e.user, e.password = cfg.User, cfg.Password
	}
	cfg.IdleTimeout, cfg.MaxMessageSize = cmp.Or(cfg.IdleTimeout, 10*time.Second), cmp.Or(cfg.MaxMessageSize, 4<<20)
	b := &Broker{cfg: cfg, endpoint: e, turn: make(chan struct{}, 1), limits: map[string]int{}, receivers: map[*receiver]bool{}}
	b.monitor = health.Watch(cfg.Logger.With().Str("broker", cfg.Name).Logger(), func(ctx context.Context) error {
		return b.inTurn(ctx, func(*sharedConnection) error { return nil })
	})
	return b, nil
}

// URL is the broker's address, without credentials.
func (b *Broker) URL() string { return b.endpoint.scheme + "://" + b.endpoint.address }

// Guarantees implements transport.Broker.
func (b *Broker) Guarantees() transport.Guarantees { return b.cfg.Guarantees() }

// Health implements transport.Broker.
func (b *Broker) Health() error { return b.monitor.Err() }

func (b *Broker) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("broker %s: %w", b.cfg.Name, err)
}

// inTurn runs work on the shared connection, which it first makes if need be.
func (b *Broker) inTurn(ctx context.Context, work func(*sharedConnection) error) error {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return b.named(wire.Interrupted(ctx))
	}
	if b.closed {
		return b.named(wire.ErrClosed)
	}
	if b.shared == nil || !b.shared.alive() {
		c, err := b.dial(ctx)
		if err != nil {
			return b.named(err)
		}
		b.shared = &sharedConnection{connection: c, senders: map[string]*amqp.Sender{}}
	}
	return b.named(work(b.shared))
}

// Declare implements transport.Broker.
func (b *Broker) Declare(ctx context.Context, queue transport.Queue) error {
	if err := transport.CheckQueueName(queue.Name); err != nil {
		return err
	}
	_, _, err := b.sender(ctx, queue.Name)
	return err
}

// sender returns the link to a queue. Making one shows that the queue is there, and that we may send to it.
func (b *Broker) sender(ctx context.Context, queue string) (link *amqp.Sender, on *connection, err error) {
	err = b.inTurn(ctx, func(c *sharedConnection) error {
		if link, on = c.senders[queue], c.connection; link != nil {
			return nil
		}
		if err := b.ensure(ctx, c, queue); err != nil {
			return err
		}
		bounded, cancel := context.WithTimeout(ctx, replyTimeout)
		defer cancel()
		link, err = c.session.NewSender(bounded, c.address(queue), &amqp.SenderOptions{
			TargetCapabilities: queueCapability, SettlementMode: amqp.SenderSettleModeUnsettled.Ptr(),
		})
		if err != nil {
			return c.explain(ctx, queue, err)
		}
		c.senders[queue] = link
		b.mu.Lock()
		defer b.mu.Unlock()
		b.limits[queue] = int(min(link.MaxMessageSize(), 1<<30))
		return nil
	})
	return link, on, err
}

// Check implements transport.Sender.
func (b *Broker) Check(out transport.Outgoing) error {
	b.mu.Lock()
	limit := b.limits[out.Queue]
	b.mu.Unlock()
	return wire.Check(&out, b.cfg.MaxMessageSize, limit)
}

// Send implements transport.Sender.
func (b *Broker) Send(ctx context.Context, batch []transport.Outgoing) error {
	type flight struct {
		amqp.SendReceipt
		on    *connection
		queue string
	}
	flights := make([]flight, len(batch))
	// The broker has a while for each step, however many there are.
	moving, stall := context.WithCancel(ctx)
	defer stall()
	silence := time.AfterFunc(replyTimeout, stall)
	defer silence.Stop()

	for i := range batch {
		out := &batch[i]
		if err := wire.Check(out, b.cfg.MaxMessageSize, 0); err != nil {
			return err
		}
		link, on, err := b.sender(ctx, out.Queue)
		if err != nil {
			return err
		}
		silence.Reset(replyTimeout)
		receipt, err := link.SendWithReceipt(moving, encode(out, on.rabbit), nil)
		if err != nil {
			return b.named(on.explain(ctx, out.Queue, err))
		}
		flights[i] = flight{receipt, on, out.Queue}
	}
	for _, f := range flights {
		silence.Reset(replyTimeout)
		state, err := f.Wait(moving)
		if err != nil {
			return b.named(f.on.explain(ctx, f.queue, err))
		}
		if _, accepted := state.(*amqp.StateAccepted); !accepted {
			f.on.close() // a queue that was deleted is created again with the next link
			return b.named(failure.Errorf(failure.Environment, "queue %s did not take a message: %v", f.queue, state))
		}
	}
	return nil
}

// Close implements transport.Broker.
func (b *Broker) Close() error {
	b.monitor.Stop()
	b.turn <- struct{}{}
	if b.closed = true; b.shared != nil {
		b.shared.close()
	}
	<-b.turn
	for _, r := range b.openReceivers() {
		r.abort()
	}
	return nil
}

func (b *Broker) openReceivers() (all []*receiver) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for r := range b.receivers {
		all = append(all, r)
	}
	return all
}
