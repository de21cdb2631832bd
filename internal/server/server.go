// Package server holds the brokers, data sources and deployed applications of one working folder.
package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/calls"
	"github.com/integrationserver/integrationserver/internal/workdir"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// patience is how long a start or a deployment waits for a database or broker
	// that does not answer. Its flows then start paused.
	patience = 10 * time.Second
	// closeTime bounds the closing of a pool whose database does not answer.
	closeTime = 3 * time.Second
)

// Server is a running integration server.
type Server struct {
	cfg       *config.Config
	log       zerolog.Logger
	compiler  application.Compiler
	folder    *workdir.Folder
	keeper    keeper
	cluster   *membership // nil on a server that stands alone
	resources flow.Resources
	connector *connector
	tracing   tracing
	host      *workload.Host
	addresses map[string]string // of the brokers, without credentials
	startedAt time.Time

	recoveries recoveries
	// watchers end with stopWatching.
	watchers     sync.WaitGroup
	watching     context.Context
	stopWatching context.CancelFunc

	leases    leases
	replaying sync.Mutex

	// changing is held for the whole of a deployment, start, stop or shutdown, and guards the three after it.
	changing sync.Mutex
	// halted names the applications with a flow that the change under way has stopped.
	halted   []string
	provided []*database.Source
	closed   bool
	// ownLogs is nil if the default broker keeps logs.
	ownLogs *ownLogs

	// mu is taken after changing, and briefly. Writing what follows takes both; reading, either.
	mu    sync.RWMutex
	apps  map[string]*deployedApp
	state workdir.State
}

// Open locks the working folder and opens the brokers and pools. It starts no flow.
func Open(cfg *config.Config, types []flow.Type, log zerolog.Logger) (_ *Server, err error) {
	folder, err := workdir.Open(cfg.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{
		cfg: cfg, log: log, folder: folder, keeper: folder, compiler: application.Compiler{Types: types, Config: cfg},
		resources: flow.Resources{Brokers: map[string]transport.Broker{}, DataSources: map[string]*database.Source{}, Dir: cfg.Dir, MaxMessageSize: int(cfg.MaxMessageSize)},
		connector: newConnector(cfg.ResourceManagers.HTTPConnector, cfg.ResourceManagers.HTTPSConnector, log),
		addresses: map[string]string{}, apps: map[string]*deployedApp{}, startedAt: time.Now(),
	}
	s.recoveries.wake, s.recoveries.byFlow = make(chan struct{}, 1), map[string]*recovery{}
	s.watching, s.stopWatching = context.WithCancel(context.Background())
	if notice := cfg.Notice(); notice != "" {
		log.Warn().Msg(notice)
	}
	for _, name := range cfg.MakePrivate() {
		log.Info().Str("file", name).Msg("other accounts could read the configuration, and no longer can")
	}
	s.host = &workload.Host{MaxBusy: cfg.MaxBusyInstances, Publish: s.publish, Done: s.stopFinished}
	s.resources.HTTP, s.resources.Calls, s.resources.Common = &s.connector.router, &calls.Exchange{}, &sync.Map{}
	s.resources.Memory = memory.New(cfg.MessageMemory())
	s.connector.router.Memory = s.resources.Memory
	defer func() {
		if err != nil {
			s.Close(context.Background())
		}
	}()
	if s.state, err = folder.Load(); err != nil {
		return nil, err
	}
	key, err := folder.SealingKey()
	if err != nil {
		return nil, err
	}
	s.resources.Secrets, s.resources.Sealer = cfg.Secrets(), secret.NewSealer(key)
	if cfg.Cluster != nil {
		s.setOwnStateAside()
	}
	if s.tracing, err = openTracing(cfg.ResourceManagers.OpenTelemetry, log); err != nil {
		return nil, err
	}
	if err := s.dropUnfitMinIdle(); err != nil {
		return nil, err
	}
	// Pools first: they connect in the background while the brokers open.
	for _, entry := range s.sized(s.state.Pools).DataSources {
		settings := cfg.Database(entry)
		settings.Logger, settings.Owner = log, s.sessionOwner(entry.Value)
		source, err := database.Open(settings)
		if err != nil {
			return nil, err
		}
		s.resources.DataSources[entry.Key] = source
	}
	for _, entry := range cfg.Brokers {
		broker, err := s.openBroker(entry.Key, entry.Value)
		if err != nil {
			return nil, err
		}
		s.resources.Brokers[entry.Key], s.addresses[entry.Key] = broker, broker.URL()
	}
	s.resources.Logs = s.openLogs()
	if cfg.Cluster != nil {
		if err := s.openCluster(); err != nil {
			return nil, err
		}
	}
	s.startRelay()
	return s, nil
}

// awaitDataSources runs the setup scripts. A database that is down is only logged.
func (s *Server) awaitDataSources(ctx context.Context) error {
	var group sync.WaitGroup
	errs := make([]error, len(s.cfg.DataSources))
	for i, entry := range s.cfg.DataSources {
		group.Go(func() {
			switch err := s.resources.DataSources[entry.Key].Ready(ctx); {
			case err == nil, errors.Is(ctx.Err(), context.Canceled):
			case failure.KindOf(err) == failure.Environment:
				errs[i] = err
			default:
				s.log.Warn().Err(err).Str("dataSource", entry.Key).Msg("starting without the database; its flows wait for it")
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// DataSource returns a data source by name, or nil.
func (s *Server) DataSource(name string) *database.Source {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, sources := s.dataSources()
	return sources[name]
}

// MaxMessageSize is the largest message, in bytes.
func (s *Server) MaxMessageSize() int { return int(s.cfg.MaxMessageSize) }

// Close drains the flows, for the grace period or until ctx ends, and closes everything.
func (s *Server) Close(ctx context.Context) {
	s.stopWatching()
	defer s.watchers.Wait()
	if s.cluster != nil {
		s.cluster.stop()
		defer s.cluster.follower.Wait()
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	var flows []*deployedFlow
	for _, app := range s.apps {
		flows = append(flows, app.flows...)
	}
	s.stopFlows(ctx, flows)
	s.leases.close()
	if s.host.Relay != nil {
		s.host.Relay.Stop()
	}

	closing, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	s.connector.close(closing)
	var errs []error
	for _, source := range slices.AppendSeq(s.provided, maps.Values(s.resources.DataSources)) {
		errs = append(errs, source.Close(closing))
	}
	if s.cluster != nil {
		s.cluster.Leave()
	}
	for _, broker := range s.resources.Brokers {
		errs = append(errs, broker.Close())
	}
	if err := errors.Join(append(errs, s.ownLogs.close(), s.folder.Close(), s.tracing.close())...); err != nil {
		s.log.Warn().Err(err).Msg("not everything closed cleanly")
	}
}

// NotFoundError is about a name that the server does not have.
type NotFoundError struct{ text string }

func (e *NotFoundError) Error() string { return e.text }

func notFound(format string, args ...any) error {
	return &NotFoundError{fmt.Sprintf(format, args...)}
}
