package server

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
	"github.com/integrationserver/integrationserver/internal/workdir"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// permitTurn is how long a member keeps a gate's permits, or its part of a rate, while another has none.
const permitTurn = 250 * time.Millisecond

// keeper keeps what is deployed: the working folder, or else the cluster.
type keeper interface {
	Store(workdir.Archive) error
	Save(workdir.State) error
	Application(digest string) (bar.Application, error)
}

// membership is a server's part in a cluster. Server.changing guards it.
type membership struct {
	*cluster.Cluster
	// saved is what Server.state was read from, or saved as.
	saved cluster.State
	// fetched has archives for the change that is under way.
	fetched map[string]bar.Application
	// turns has the claims of the flows that run on one member at a time and are placed here, by their turnNames.
	turns map[string]*cluster.Claim
	// following is set once the server has resumed. It then follows the cluster, and looks again at each signal of wake.
	following bool
	wake      chan struct{}
	follower  sync.WaitGroup
	ctx       context.Context
	stop      context.CancelFunc

	// informed is the ID that this member had when it last took the latest state from the broker.
	informed atomic.Value

	// Server.mu guards these as well. settled is the revision that flows have been started and stopped for.
	settled   uint64
	awaitTurn bool
}

// setOwnStateAside leaves the working folder's deployments as they are, for a start without the cluster.
func (s *Server) setOwnStateAside() {
	if own := slices.Sorted(maps.Keys(s.state.Applications)); len(own) > 0 {
		s.log.Warn().Strs("applications", own).Msg("what was deployed to this server alone does not run in the cluster; deploy it there")
	}
	s.state = workdir.State{Applications: map[string]workdir.Deployment{}}
}

// openCluster is the last step of Open, since the others may ask questions from then on.
func (s *Server) openCluster() error {
	settings := s.cfg.Cluster
	conn, err := s.resources.Brokers[config.DefaultBroker].(*natsjs.Broker).Client()
	if err != nil {
		return err
	}
	broker, _ := s.cfg.Brokers.Lookup(config.DefaultBroker)
	c, err := cluster.New(conn, cluster.Config{
		Name: settings.Name, Member: cluster.Member{Name: settings.Member, Tags: settings.Tags, Lease: settings.Lease},
		Replicas: broker.Replicas, Log: s.log, Answer: s.describeMember,
	})
	if err != nil {
		conn.Close()
		return err
	}
	m := &membership{Cluster: c, fetched: map[string]bar.Application{}, turns: map[string]*cluster.Claim{}, wake: make(chan struct{}, 1)}
	m.ctx, m.stop = context.WithCancel(context.Background())
	s.host.Quotas = func(name string, changed func()) workload.Quota {
		return c.Claim(name, cluster.Terms{Turn: permitTurn}, changed)
	}
	s.mu.Lock() // against describeMember
	defer s.mu.Unlock()
	s.cluster, s.keeper = m, m
	return nil
}

// sessionOwner gives the name that a data source's sessions carry. Under a shared cap there are none without a lease.
func (s *Server) sessionOwner(d config.DataSource) func() (string, error) {
	switch {
	case s.cfg.Cluster == nil:
		return nil
	case d.ClusterMaxSize == nil:
		return func() (string, error) { return cluster.Label(s.cfg.Cluster.Member), nil }
	}
	return func() (string, error) { return s.cluster.ID() }
}

// resume is the first change of a server. In a cluster it joins first, and follows the others from then on.
func (s *Server) resume(ctx context.Context, alter func() error) (err error) {
	defer func() {
		if err == nil {
			s.watchers.Go(func() { s.watchRecoveries(s.watching) })
		}
	}()
	m := s.cluster
	if m == nil {
		return s.changeHere(alter)
	}
	if err := m.Join(ctx); err != nil {
		return err
	}
	for _, entry := range s.cfg.DataSources {
		if source := s.resources.DataSources[entry.Key]; entry.Value.ClusterMaxSize != nil {
			m.ShareConnections(source, *entry.Value.ClusterMaxSize, func() int { return s.waitingFor(source) })
		}
	}
	return s.changeHere(func() error {
		err := s.alterLatest(ctx, alter)
		for errors.Is(err, cluster.ErrUnavailable) && ctx.Err() == nil { // a start waits for the broker, as Join does
			s.log.Warn().Err(err).Msg("cannot start yet; still trying")
			err = s.alterLatest(ctx, alter)
		}
		if m.following = err == nil; m.following {
			m.follower.Go(s.follow)
		}
		return err
	})
}

// alterLatest runs alter on the cluster's latest state, and again if another member saved first.
func (s *Server) alterLatest(ctx context.Context, alter func() error) (err error) {
	const tries = 20
	for range tries {
		err = s.inform(ctx)
		if err == nil {
			err = alter()
		}
		if !errors.Is(err, cluster.ErrConflict) {
			break
		}
	}
	return err
}

// inform is catchUp with the broker's latest state, which this member's copy may lag behind.
func (s *Server) inform(ctx context.Context) error {
	id, _ := s.cluster.ID()
	if err := s.cluster.Refresh(ctx); err != nil {
		return err
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if id != "" {
		s.cluster.informed.Store(id)
	}
	return nil
}

// isInformed reports whether this member knows of every halt. One that has lost its lease may have missed one.
func (m *membership) isInformed() bool {
	id, err := m.ID()
	return err == nil && m.informed.Load() == id
}

func (m *membership) Store(archive workdir.Archive) error {
	return m.Cluster.Store(m.ctx, archive.Digest, archive.Data)
}

func (m *membership) Save(state workdir.State) error {
	data, err := json.Marshal(state.Stamped())
	if err != nil {
		return err
	}
	saved, err := m.Cluster.Save(m.ctx, m.saved, data)
	if err != nil {
		return err
	}
	m.saved = saved
	var digests []string
	for _, record := range state.Applications {
		digests = append(digests, record.Archive)
	}
	m.Prune(m.ctx, digests)
	return nil
}

func (m *membership) Application(digest string) (bar.Application, error) {
	if app, fetched := m.fetched[digest]; fetched {
		return app, nil
	}
	data, err := m.Archive(m.ctx, digest)
	if err != nil {
		return bar.Application{}, err
	}
	apps, err := bar.Read(digest+".bar", data)
	if err != nil {
		return bar.Application{}, err
	}
	m.fetched[digest] = apps[0]
	return apps[0], nil
}

// settleMembership ends each change.
func (s *Server) settleMembership() {
	m := s.cluster
	clear(m.fetched)
	awaitTurn := s.settleTurns()
	m.SetUnfit(slices.DeleteFunc(slices.Sorted(maps.Keys(s.apps)), func(name string) bool { return s.apps[name].failure == nil }))
	s.mu.Lock()
	defer s.mu.Unlock()
	m.settled, m.awaitTurn = m.saved.Revision, awaitTurn
}
