package natsjs

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	firstRedial = 50 * time.Millisecond
	lastRedial  = 2 * time.Second
	// An outage is logged when it begins, and again each time that its length has doubled.
	firstReminder = time.Minute
)

// connectionState holds the latest link, or why none could be made.
type connectionState struct {
	link *link
	err  error
}

// link returns the live link, or says why there is none.
func (b *Broker) link() (*link, error) {
	state := b.state.Load()
	switch {
	case b.ctx.Err() != nil:
		return nil, context.Cause(b.ctx)
	case state.link == nil:
		return nil, state.err
	case state.link.fault() != nil:
		return nil, state.link.fault()
	case state.link.ctx.Err() != nil:
		return nil, context.Cause(state.link.ctx)
	}
	return state.link, nil
}

// stayConnected replaces each lost link until Close. It calls tried after every attempt.
func (b *Broker) stayConnected(tried func()) {
	defer close(b.stopped)
	outage := outageLog{log: b.cfg.Logger}
	for delay := firstRedial; ; delay = min(2*delay, lastRedial) {
		l, err := b.dialAny()
		if err == nil {
			b.maxPayload.Store(l.conn.MaxPayload())
		}
		b.state.Store(&connectionState{l, err})
		tried()
		if err == nil {
			outage.end()
			began := time.Now()
			err = b.use(l)
			// A link that is dropped at once must not restart the back-off.
			if time.Since(began) > lastRedial {
				delay = firstRedial
			}
		}
		if b.ctx.Err() != nil {
			return
		}
		outage.note(err, time.Now())
		if pause(b.ctx, delay/2+rand.N(delay/2)) != nil { //nolint:gosec // jitter
			return
		}
	}
}

// use waits for a link to end, and says why it did.
func (b *Broker) use(l *link) error {
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	upkeep.Go(func() { b.keepUp(l.ctx, l) })
	if b.embedded == nil {
		l.watch()
	} else {
		b.embedded.watch(l)
		b.embedded.stop(l)
	}
	<-l.ctx.Done()
	l.conn.Close()
	return context.Cause(l.ctx)
}

// dialAny tries the servers in random order, which spreads clients over a cluster.
func (b *Broker) dialAny() (*link, error) {
	if b.embedded != nil {
		return b.dialEmbedded()
	}
	var causes []string
	for _, i := range rand.Perm(len(b.endpoints)) {
		l, err := b.dial(b.endpoints[i])
		if err == nil {
			return l, nil
		}
		causes = append(causes, fmt.Sprintf("%s: %v", b.endpoints[i], err))
	}
	return nil, failure.Errorf(failure.Unreachable, "cannot connect to %s", strings.Join(causes, "; "))
}

// outageLog logs an outage in proportion to its length.
type outageLog struct {
	log      zerolog.Logger
	since    time.Time // zero while connected
	reminder time.Duration
}

func (o *outageLog) note(cause error, now time.Time) {
	switch lasted := now.Sub(o.since); {
	case o.since.IsZero():
		o.since, o.reminder = now, firstReminder
		o.log.Warn().Err(cause).Msg("broker unreachable; will keep trying")
	case lasted >= o.reminder:
		o.reminder = 2 * lasted
		o.log.Warn().Err(cause).Stringer("for", lasted.Round(time.Second)).Msg("broker still unreachable")
	}
}

func (o *outageLog) end() {
	if !o.since.IsZero() {
		o.log.Info().Stringer("after", time.Since(o.since).Round(time.Millisecond)).Msg("broker connected")
		o.since = time.Time{}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return wire.Interrupted(ctx)
	}
}
