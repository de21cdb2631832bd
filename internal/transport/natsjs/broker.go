// Package natsjs is the transport for NATS JetStream, embedded or outside.
//
// A Broker holds one link, a connection that is replaced when it is lost. What
// is under way on a link fails with it, so nothing stale reaches the server
// after an outage. A receiver reads in sessions, each tied to one link and one
// consumer, and carries the messages that it holds from one session to the next.
package natsjs

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/reports"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs/internal/filestore"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// openWait is how long Open waits for an outside broker's first answer.
	openWait = 2 * time.Second
	// closeWait is how long Close waits for the last announcements to leave.
	closeWait = time.Second
	// announceBacklog is how many unsent bytes make Announce refuse.
	announceBacklog = 64 << 20
	maxSubject      = 1024
)

// Broker is a NATS JetStream broker.
type Broker struct {
	cfg       Config
	endpoints []endpoint
	embedded  *embeddedBroker // nil for an outside broker
	queues    catalogue
	refreshes singleflight.Group // by queue
	// fewReplicas is the set of streams that have too few and cannot be raised for now.
	fewReplicas sync.Map
	raiseDue    atomic.Bool // one of our queues was seen to have too few replicas

	receivers    sync.Map // the set of open *receiver
	destinations sync.Map // the *lossWatch, by name, of each queue sent to whose limits remove messages
	lossLog      zerolog.Logger

	ctx      context.Context // ends at Close
	cancel   context.CancelCauseFunc
	stopped  chan struct{} // closed when stayConnected has returned
	stopOnce sync.Once

	state      atomic.Pointer[connectionState]
	maxPayload atomic.Int64 // as of the latest link; 0 before the first
}

var (
	_ transport.Broker      = (*Broker)(nil)
	_ transport.Browser     = (*Broker)(nil)
	_ transport.StoreKeeper = (*Broker)(nil)
)

// Open starts the embedded broker, or begins connecting to an outside one. It
// succeeds while an outside broker is down, or the embedded one's disk is full; Health then says why.
func Open(cfg Config) (*Broker, error) {
	b := &Broker{cfg: cfg.withDefaults(), stopped: make(chan struct{})}
	if err := b.locate(); err != nil {
		return nil, b.named(failure.Mark(failure.Environment, err))
	}
	b.lossLog = b.cfg.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})
	b.ctx, b.cancel = context.WithCancelCause(context.Background())
	b.state.Store(&connectionState{err: failure.Errorf(failure.Unreachable, "no answer yet from %s", b.URL())})

	tried := make(chan struct{})
	go b.stayConnected(sync.OnceFunc(func() { close(tried) }))
	if b.embedded == nil {
		select {
		case <-tried:
		case <-time.After(openWait):
		}
		return b, nil
	}
	<-tried
	if err := b.Health(); err != nil && !filestore.IsFull(err) {
		b.stop()
		return nil, failure.Mark(failure.Environment, err)
	}
	return b, nil
}

// locate finds the servers to connect to.
func (b *Broker) locate() (err error) {
	if err := b.cfg.validate(); err != nil {
		return err
	}
	if b.cfg.URL != "" {
		b.endpoints, err = b.cfg.endpoints()
		return err
	}
	b.embedded, err = newEmbedded(b.cfg)
	return err
}

// URL says where clients connect, without credentials. It is empty for an
// embedded broker with no port.
func (b *Broker) URL() string {
	if b.embedded != nil {
		return b.embedded.url()
	}
	urls := make([]string, len(b.endpoints))
	for i, e := range b.endpoints {
		urls[i] = e.String()
	}
	return strings.Join(urls, ",")
}

// Health is nil while connected, and otherwise says why not.
func (b *Broker) Health() error {
	_, err := b.link()
	return b.named(err)
}

// StoreFull implements transport.StoreKeeper.
func (b *Broker) StoreFull() error {
	l, err := b.link()
	if err != nil {
		return nil //nolint:nilerr // Health tells of that
	}
	return b.named(l.storeFull())
}

// Damage implements transport.DamageReporter.
func (b *Broker) Damage() []transport.Damage {
	if b.cfg.StoreDir == "" {
		return nil
	}
	return reports.List(b.cfg.StoreDir)
}

// Announce publishes to whoever listens now. Nothing is stored or confirmed.
func (b *Broker) Announce(subject string, data []byte) error {
	if len(subject) > maxSubject {
		return failure.Errorf(failure.Own, "subject %.40q... is longer than %d bytes", subject, maxSubject)
	}
	if !server.IsValidPublishSubject(subject) {
		return failure.Errorf(failure.Own, "cannot publish to subject %q", subject)
	}
	l, err := b.link()
	if err != nil {
		return b.named(err)
	}
	if l.socket.backlog() > announceBacklog {
		return b.named(failure.Errorf(failure.Overload, "the connection is too far behind to announce on %s", subject))
	}
	return b.named(l.explain(l.conn.Publish(subject, data)))
}

// Close ends the connection, and the broker too if it is embedded.
func (b *Broker) Close() error {
	if l, err := b.link(); err == nil {
		_ = l.conn.FlushTimeout(closeWait) // announcements carry no promise
	}
	b.stop()
	return nil
}

func (b *Broker) stop() {
	b.stopOnce.Do(func() {
		b.cancel(failure.Errorf(failure.Shutdown, "the connection has been closed"))
		<-b.stopped
		if b.embedded != nil {
			b.embedded.close()
		}
	})
}

func (b *Broker) named(err error) error { return wire.Named(b.cfg.Name, err) }
