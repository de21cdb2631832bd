package natsjs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs/internal/filestore"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// embeddedPending is how many bytes may wait for one client. All flows share a
// connection, so the server's default of 64 MiB would cut it off in a burst.
const embeddedPending = 1 << 30

// embeddedBroker runs a NATS server in this process.
//
// After one failed write, JetStream neither stores nor removes anything on that stream again, yet still confirms
// acknowledgements. So each run of JetStream lasts for one link. When the store fails the run is ended, and the next
// attempt to connect checks the store and begins another. To flows that is an outage like any other.
// The server stays up meanwhile, so that other clients keep their connections and are told the cause.
type embeddedBroker struct {
	cfg   Config
	store *filestore.Store
	log   *serverLog
	local *localClients
	// address is where clients connect.
	address   atomic.Pointer[string]
	current   atomic.Pointer[storeRun] // the latest; nil before the first
	confirmed confirmedOutputs

	// The rest belongs to the goroutine that keeps the broker connected.
	options *server.Options
	server  *server.Server // nil until the store has first been usable
	refuser *refuser       // nil while JetStream runs
	// stranded has the unreadable message that each stream last caused a repair for.
	stranded map[string]uint64
}

// storeRun is one run of JetStream.
type storeRun struct {
	// failed ends when the run must be replaced; its cause says why.
	failed context.Context
	fail   context.CancelCauseFunc
	// limit is how many bytes the store may hold.
	limit int64
	// droppedAtStart has the positions, by stream, that the server wrongly counts as lost.
	droppedAtStart map[string][]uint64
	// full says why no message can be stored, although no write has failed.
	full atomic.Pointer[error]
}

// fault says why nothing that JetStream answers can be trusted any more, if that is so.
func (r *storeRun) fault() error { return context.Cause(r.failed) }

func newEmbedded(cfg Config) (*embeddedBroker, error) {
	options, err := embeddedOptions(cfg)
	if err != nil {
		return nil, err
	}
	e := &embeddedBroker{
		cfg: cfg, options: options, store: filestore.New(cfg.StoreDir, queueKey), stranded: map[string]uint64{},
	}
	e.local = newLocalClients(cfg.Logger)
	if !options.DontListen && !cfg.asksForCredentials() {
		options.CustomClientAuthentication = e.local
	}
	e.log = &serverLog{log: cfg.Logger, secret: cfg.Password + cfg.Token}
	e.log.writeFailed = func(err error) { e.current.Load().fail(e.storeFailure(err)) }
	e.address.Store(&cfg.Listen)
	return e, nil
}

// start repairs the store and runs JetStream on it.
func (e *embeddedBroker) start() (*storeRun, error) {
	limit, err := e.prepareStore()
	if err != nil {
		return nil, e.storeFailure(err)
	}
	run := &storeRun{limit: limit}
	run.failed, run.fail = context.WithCancelCause(context.Background())
	e.current.Store(run)
	if e.server == nil {
		err = e.startServer(run)
	} else {
		err = e.restartJetStream(run)
	}
	return run, err
}

// prepareStore returns the limit that the store is to have.
func (e *embeddedBroker) prepareStore() (int64, error) {
	if err := e.store.TakeReserve(); err != nil {
		return 0, err
	}
	survey, err := e.store.Repair()
	for _, damage := range survey.Damage {
		e.logDamage(damage)
	}
	if err != nil {
		return 0, err
	}
	free, err := e.store.Free()
	// JetStream would not open streams whose max_bytes add up to more than its limit.
	return max(storeLimit(survey.Size, free), survey.Reserved), err
}

func (e *embeddedBroker) startServer(run *storeRun) error {
	e.options.JetStreamMaxStore = run.limit
	s, err := server.NewServer(e.options.Clone())
	if err != nil {
		return cannotStart(err.Error())
	}
	s.SetLogger(e.log, false, false)
	e.local.server.Store(s)

	// Start returns once the server is ready, and reports failure only by logging it.
	s.Start()
	if fatal := e.log.fatal.Swap(nil); fatal != nil {
		err = cannotStart(*fatal)
	} else {
		err = checkStreams(s)
	}
	if err := cmp.Or(run.fault(), err); err != nil {
		s.Shutdown()
		s.WaitForShutdown()
		return err
	}
	e.log.started.Store(true)
	e.server = s
	if addr, ok := s.Addr().(*net.TCPAddr); ok {
		e.options.Port = addr.Port
		e.address.Store(new(addr.String()))
	}
	return nil
}

func (e *embeddedBroker) restartJetStream(run *storeRun) error {
	err := e.server.EnableJetStream(&server.JetStreamConfig{StoreDir: e.cfg.StoreDir, MaxStore: run.limit})
	if err != nil {
		err = e.storeFailure(err)
	} else {
		err = checkStreams(e.server)
	}
	if err := cmp.Or(run.fault(), err); err != nil {
		e.stopJetStream()
		return err
	}
	e.refuser.close()
	e.refuser = nil
	return nil
}

// checkStreams fails if JetStream has carried on without a stream, whose folder a new queue would then take over.
func checkStreams(s *server.Server) error {
	options := &server.HealthzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT}
	health := s.Healthz(options)
	// Healthz gives the server a millisecond to show that it is ready, which a busy machine can spend elsewhere.
	for strings.HasPrefix(health.Error, "failed to be ready") && s.ReadyForConnections(connectTimeout) {
		health = s.Healthz(options)
	}
	if health.Error != "" {
		return cannotStart(health.Error + "; the log says why")
	}
	return nil
}

func cannotStart(cause string) error {
	return failure.Errorf(failure.Environment, "cannot start the embedded broker: %s", cause)
}

func (e *embeddedBroker) storeFailure(err error) error {
	if filestore.IsFull(err) {
		return failure.Mark(failure.Unreachable, fullDiskError{e.cfg.StoreDir, err})
	}
	return failure.Errorf(failure.Unreachable, "cannot use the store in %s: %w", e.cfg.StoreDir, err)
}

// fullDiskError leaves out the file that happened to be written, so that the cause stays the same while it lasts.
type fullDiskError struct {
	dir   string
	cause error
}

func (e fullDiskError) Unwrap() error { return e.cause }

func (e fullDiskError) Error() string {
	reason := e.cause
	for errors.Unwrap(reason) != nil {
		reason = errors.Unwrap(reason)
	}
	return fmt.Sprintf("the disk of %s is full (%v); the broker resumes by itself when there is room", e.dir, reason)
}

// stop ends the run of a link, and then the link.
func (e *embeddedBroker) stop(l *link) {
	streams, _, err := e.streams()
	if cause := l.fault(); cause != nil {
		e.refuse(streams, cause)
	}
	e.stopJetStream()
	if cause := l.fault(); cause != nil {
		// Senders must hear of all that was stored, as the next run may not recognise a repeat.
		l.awaitReplies()
		l.cancel(cause)
	} else if err == nil {
		_ = e.store.NoteStop(streams) // without it, the next start takes this stop for a crash
	}
}

func (e *embeddedBroker) stopJetStream() {
	e.store.ReleaseReserve()
	_ = e.server.ShutdownJetStream() // it fails only if JetStream has stopped already
}

// close shuts the server down, after the last run has been stopped.
func (e *embeddedBroker) close() {
	e.refuser.close()
	if e.server != nil {
		e.server.Shutdown()
		e.server.WaitForShutdown()
	}
}

func (e *embeddedBroker) logDamage(damage transport.Damage) {
	e.cfg.Logger.Error().Str("queue", damage.Queue).Uint64("lost", damage.Lost).Msg(damage.String())
}

// url is empty if there is no port, or none has been picked yet.
func (e *embeddedBroker) url() string {
	host, port, err := net.SplitHostPort(*e.address.Load())
	if err != nil || port == "0" {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	at := endpoint{scheme: "nats", address: net.JoinHostPort(host, port)}
	if e.cfg.TLS != nil {
		at.scheme = "tls"
	}
	return at.String()
}

func embeddedOptions(cfg Config) (*server.Options, error) {
	opts := &server.Options{
		JetStream:     true,
		StoreDir:      cfg.StoreDir,
		SyncAlways:    cfg.SyncAlways,
		SyncInterval:  cfg.SyncInterval,
		MaxPayload:    int32(min(cfg.MaxMessageSize+2*maxHeaderSize, maxStoredSize)), //nolint:gosec // at most 32 MiB
		MaxPending:    embeddedPending,
		NoSigs:        true,
		DontListen:    cfg.Listen == "",
		Authorization: cfg.Token,
		TLSConfig:     cfg.TLS,
	}
	if cfg.User != "" {
		// Raising the store's limit reloads the options, which would disconnect a user who is not in this list.
		opts.Users = []*server.User{{Username: cfg.User, Password: cfg.Password}}
	}
	if opts.DontListen {
		return opts, nil
	}
	host, portText, err := net.SplitHostPort(cfg.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("listen address %q must be host:port, such as 127.0.0.1:4222", cfg.Listen)
	}
	opts.Host, opts.Port = host, int(port)
	if port == 0 {
		opts.Port = server.RANDOM_PORT
	}
	return opts, nil
}
