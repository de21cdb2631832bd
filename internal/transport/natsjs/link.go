package natsjs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	connectTimeout = 5 * time.Second
	pingInterval   = time.Second
	// silentPings is how many ping intervals with no traffic end a link.
	silentPings = 5
)

// link is one connection to one server. It never reconnects: nats.go would dial
// while holding its lock, and would hide from us that deliveries were lost.
type link struct {
	conn    *nats.Conn
	socket  *socket
	replies *mailbox
	minor   int // the server's version is 2.minor
	// clustered is set if the server is one of several.
	clustered bool
	// changesCreationTimes is set if the server needs streams' generations recorded.
	changesCreationTimes bool
	run                  *storeRun // nil for an outside broker

	// streamChanges counts the changes and deletions of streams that the server has announced, if hearsChanges is set.
	streamChanges atomic.Uint64
	hearsChanges  bool
	updating      sync.Mutex // held while a stream's settings are changed

	ctx    context.Context // ends with the link; its cause says why
	cancel context.CancelCauseFunc

	mailboxes sync.Map // the set of *mailbox, to tell of refusals
}

func (b *Broker) dial(e endpoint) (*link, error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	conn, err := dialer.DialContext(b.ctx, "tcp", e.address)
	if err != nil {
		return nil, err
	}
	return b.newLink(conn, e)
}

// dialEmbedded starts JetStream, and connects to it in memory.
func (b *Broker) dialEmbedded() (*link, error) {
	run, err := b.embedded.start()
	if err != nil {
		return nil, err
	}
	var l *link
	conn, err := b.embedded.server.InProcessConn()
	if err == nil {
		l, err = b.newLink(conn, b.cfg.endpoint("nats", "embedded"))
	}
	if err != nil {
		b.embedded.stopJetStream()
		return nil, failure.Errorf(failure.Unreachable, "cannot connect to the embedded broker: %v", err)
	}
	l.run = run
	run.droppedAtStart = b.embedded.droppedAtStart(l)
	if err := l.reclaimAll(b.ctx); err != nil && l.fault() == nil {
		b.cfg.Logger.Warn().Err(err).Msg("messages that were unfinished at the last stop must wait out ackWait")
	}
	return l, nil
}

func (b *Broker) newLink(conn net.Conn, e endpoint) (_ *link, err error) {
	l := &link{socket: newSocket(conn)}
	l.ctx, l.cancel = context.WithCancelCause(b.ctx)
	context.AfterFunc(l.ctx, func() { _ = l.socket.Close() })

	if l.conn, err = nats.Connect(e.String(), b.connectOptions(l, e)...); err != nil {
		l.lose(err)
		return nil, err
	}
	if err := l.prepare(); err != nil {
		l.close(err)
		return nil, err
	}
	return l, nil
}

func (b *Broker) connectOptions(l *link, e endpoint) []nats.Option {
	opts := []nats.Option{
		nats.Name("integrationserver"),
		nats.SetCustomDialer(l.socket),
		nats.SkipHostLookup(),
		nats.NoReconnect(),
		nats.Timeout(connectTimeout),
		nats.UserInfo(e.user, e.password),
		nats.Token(e.token),
		// A pong can wait behind megabytes of messages, so watch judges silence instead.
		nats.MaxPingsOutstanding(math.MaxInt),
		nats.ClosedHandler(func(conn *nats.Conn) { l.lose(cmp.Or(conn.LastError(), io.EOF)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.cfg.Logger.Debug().Err(err).Msg("the broker reported an error")
			l.refused(err)
		}),
	}
	if b.embedded != nil {
		return opts
	}
	return append(append(opts, nats.PingInterval(pingInterval)), b.securityOptions()...)
}

func (b *Broker) securityOptions() (opts []nats.Option) {
	if b.cfg.TLS != nil {
		opts = append(opts, nats.Secure(b.cfg.TLS))
	}
	if b.cfg.CredentialsFile != "" {
		opts = append(opts, nats.UserCredentials(b.cfg.CredentialsFile))
	}
	return opts
}

// prepare checks that the server is new enough, and that it lets us hear replies.
func (l *link) prepare() (err error) {
	var major int
	version := l.conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &l.minor); err != nil || major > 2 {
		l.minor = math.MaxInt
	} else if major < 2 || l.minor < 10 {
		return fmt.Errorf("the server is version %s; 2.10 or later is needed", version)
	}
	l.clustered = l.conn.ConnectedClusterName() != ""
	l.changesCreationTimes = changesCreationTimes(version, l.clustered)
	l.replies = l.newMailbox("")
	if err := l.replies.listen(nil); err != nil {
		return err
	}
	if err := cmp.Or(l.conn.FlushTimeout(connectTimeout), l.conn.LastError()); err != nil {
		return err
	}
	return l.listenForChanges()
}

// watch returns when the link has ended, and ends it if it falls silent. It
// counts ticks, not time, so that a pause of this process is not taken for silence.
func (l *link) watch() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for quiet := 0; quiet < silentPings; {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
			quiet++
			if l.socket.moved.Swap(false) {
				quiet = 0
			}
		}
	}
	l.lose(fmt.Errorf("no answer to pings for %s", silentPings*pingInterval))
}

// fault says why the embedded server's answers no longer count, if that is so.
func (l *link) fault() error {
	if l.run == nil {
		return nil
	}
	return l.run.fault()
}

// storeFull says why the embedded server refuses messages, if it does.
func (l *link) storeFull() error {
	if l.run == nil {
		return nil
	}
	if full := l.run.full.Load(); full != nil {
		return *full
	}
	return nil
}

// awaitReplies returns when the calls under way have been given all that the server has sent so far.
func (l *link) awaitReplies() {
	passed := make(chan struct{})
	if l.conn.FlushTimeout(connectTimeout) != nil || l.conn.Barrier(func() { close(passed) }) != nil {
		return
	}
	select {
	case <-passed:
	case <-l.ctx.Done():
	case <-time.After(connectTimeout):
	}
}

// lose ends the link. Only the first cause is kept.
func (l *link) lose(cause error) {
	if errors.Is(cause, io.EOF) {
		cause = errors.New("closed by the other side")
	}
	l.cancel(failure.Errorf(failure.Unreachable, "the connection was lost: %w", cause))
}

func (l *link) close(cause error) {
	l.lose(cause)
	l.conn.Close()
}

// explain gives a kind to an error from nats.go.
func (l *link) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nats.ErrMaxPayload), errors.Is(err, nats.ErrBadSubject), errors.Is(err, nats.ErrBadHeaderMsg):
		return failure.Mark(failure.Own, err)
	}
	l.lose(cmp.Or(l.conn.LastError(), err))
	return context.Cause(l.ctx)
}

// refused fails the calls that a permissions violation is about. The server
// sends them no reply, so they would otherwise seem to time out.
func (l *link) refused(err error) {
	if errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		l.lose(err)
	}
	text := err.Error()
	start := strings.IndexByte(text, '"')
	if start < 0 || !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	quoted, _ := strconv.QuotedPrefix(text[start:])
	subject, _ := strconv.Unquote(quoted)
	for m := range l.mailboxes.Range {
		if m, ok := m.(*mailbox); ok {
			m.refuse(subject, failure.Mark(failure.Environment, err))
		}
	}
}
