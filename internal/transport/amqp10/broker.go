package amqp10

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/health"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// The links and the list of queues grow with each requester that names its own.
const (
	// mostLinks leaves room for our other links within the 256 that RabbitMQ allows a session.
	mostLinks  = 250
	mostQueues = 1000
)

// Broker sends on one connection, and gives each receiver another.
type Broker struct {
	cfg       Config
	endpoint  endpoint
	monitor   *health.Monitor
	receivers wire.Set[*receiver]
	recent    recentSet

	// turn is held while shared is made or given a link.
	turn   chan struct{}
	shared *sharedConnection
	closed bool

	mu sync.Mutex
	// limits has the queues that have been used, each with the largest message that it takes; zero for any.
	limits map[string]int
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
	cfg.IdleTimeout, cfg.MaxMessageSize = max(cmp.Or(cfg.IdleTimeout, 10*time.Second), leastIdleTimeout), cmp.Or(cfg.MaxMessageSize, 4<<20)
	b := &Broker{cfg: cfg, endpoint: e, turn: make(chan struct{}, 1), limits: map[string]int{}}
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

func (b *Broker) named(err error) error { return wire.Named(b.cfg.Name, err) }

var errFull = errors.New("the connection has no room for another link")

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
	for triesLeft := 5; ; triesLeft-- {
		if b.shared == nil || !b.shared.alive() {
			c, err := b.dial(ctx, false)
			if err != nil {
				return b.named(err)
			}
			b.shared = &sharedConnection{connection: c, senders: map[string]*amqp.Sender{}}
		}
		switch err := work(b.shared); {
		case errors.Is(err, errFull):
			time.AfterFunc(replyTimeout, b.shared.close) // once what is on its way has been confirmed
			b.shared = nil
		case !errors.Is(err, errOvertaken) || triesLeft <= 0:
			return b.named(err)
		}
	}
}

// Declare implements transport.Broker.
func (b *Broker) Declare(ctx context.Context, queue transport.Queue) error {
	if err := transport.CheckQueueName(queue.Name); err != nil {
		return err
	}
	// A link that is there already says nothing about the queue now.
	return b.inTurn(ctx, func(c *sharedConnection) error {
		link, err := b.attach(ctx, c, queue)
		if err != nil {
			return err
		}
		bounded, cancel := context.WithTimeout(ctx, replyTimeout)
		defer cancel()
		return c.explain(ctx, queue.Name, link.Close(bounded))
	})
}

// attach makes a link to a queue, which shows that it is there, and that we may send to it. The caller has the turn.
func (b *Broker) attach(ctx context.Context, c *sharedConnection, to transport.Queue) (*amqp.Sender, error) {
	queue := to.Name
	d, err := b.ensure(ctx, c, queue)
	if err == nil && to.Backout {
		err = checkKeeps(queue, d)
	}
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	link, err := c.session.NewSender(bounded, c.address(queue), &amqp.SenderOptions{
		TargetCapabilities: queueCapability, SettlementMode: amqp.SenderSettleModeUnsettled.Ptr(),
	})
	if refusal, ofLinkAlone := err.(*amqp.Error); ofLinkAlone { //nolint:errorlint // wrapped, it is the session's end or the connection's
		return nil, refused(queue, refusal)
	}
	if err != nil {
		return nil, c.explain(ctx, queue, err)
	}
	b.note(queue, limitOf(link))
	return link, nil
}

func limitOf(link *amqp.Sender) int { return int(min(link.MaxMessageSize(), 1<<30)) }

// note remembers a queue. A limit of zero is none, or an unknown one.
func (b *Broker) note(queue string, limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if known, listed := b.limits[queue]; listed || len(b.limits) < mostQueues {
		b.limits[queue] = cmp.Or(limit, known)
	}
}

// links returns one for each message, all on one connection. Nothing is sent until all are
// there: a batch that went on over a new connection would be out of order.
func (b *Broker) links(ctx context.Context, batch []transport.Outgoing) (links []*amqp.Sender, on *connection, err error) {
	err = b.inTurn(ctx, func(c *sharedConnection) error {
		links, on = nil, c.connection
		for i := range batch {
			queue := batch[i].Queue
			if c.senders[queue] == nil {
				if len(c.senders) == mostLinks {
					return errFull
				}
				link, err := b.attach(ctx, c, transport.Queue{Name: queue})
				if err != nil {
					return err
				}
				c.senders[queue] = link
			}
			links = append(links, c.senders[queue])
		}
		return nil
	})
	return links, on, err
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
	for i := range batch {
		if err := wire.Check(&batch[i], b.cfg.MaxMessageSize, 0); err != nil {
			return err
		}
	}
	for len(batch) > 0 {
		count := withinOneConnection(batch)
		if err := b.send(ctx, batch[:count]); err != nil {
			return err
		}
		batch = batch[count:]
	}
	return nil
}

// withinOneConnection counts the messages at the start of a batch that need no more than mostLinks.
func withinOneConnection(batch []transport.Outgoing) int {
	queues := map[string]bool{}
	for i := range batch {
		if queues[batch[i].Queue] = true; len(queues) > mostLinks {
			return i
		}
	}
	return len(batch)
}

// transfer is a message on its way to the broker.
type transfer struct {
	queue   string
	link    *amqp.Sender
	message *amqp.Message
	receipt amqp.SendReceipt
}

func (b *Broker) send(ctx context.Context, batch []transport.Outgoing) error {
	links, on, err := b.links(ctx, batch)
	if err != nil {
		return err
	}
	// Nothing is sent until all is encoded, or each try would store the first messages again.
	var transfers []transfer
	for i := range batch {
		messages, err := encodeToFit(&batch[i], limitOf(links[i]), on.rabbit)
		if err != nil {
			return b.named(err)
		}
		for _, m := range messages {
			transfers = append(transfers, transfer{queue: batch[i].Queue, link: links[i], message: m})
		}
	}
	moving, moved, stop := wire.UntilStalled(ctx, replyTimeout)
	defer stop()
	for i, t := range transfers {
		moved()
		transfers[i].receipt, err = t.link.SendWithReceipt(moving, t.message, nil)
		if err != nil {
			return b.named(on.explain(ctx, t.queue, err))
		}
	}
	for _, t := range transfers {
		moved()
		state, err := t.receipt.Wait(moving)
		if err != nil {
			return b.named(on.explain(ctx, t.queue, err))
		}
		if _, accepted := state.(*amqp.StateAccepted); !accepted {
			on.close() // a queue that was deleted is created again with the next link
			return b.named(failure.Errorf(failure.Environment, "queue %s did not take a message: %v", t.queue, state))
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
	for _, r := range b.receivers.All() {
		r.abort()
	}
	return nil
}
