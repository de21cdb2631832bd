package server

import (
	"context"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// change runs one alteration of what is deployed or set. In a cluster, alter may run again after it has failed to save,
// and change returns once the other members have followed, with what went wrong there.
func (s *Server) change(ctx context.Context, alter func() error) (elsewhere []string, err error) {
	revision, err := s.changeLatest(ctx, alter)
	if err != nil || s.cluster == nil {
		return nil, err
	}
	return s.awaitMembers(ctx, revision), nil
}

// changeLatest is change without the wait for other members. It returns the revision that they are to follow.
func (s *Server) changeLatest(ctx context.Context, alter func() error) (revision uint64, err error) {
	m := s.cluster
	if m == nil {
		return 0, s.changeHere(alter)
	}
	err = s.changeHere(func() error {
		if !m.following {
			return failure.Errorf(failure.Unreachable, "the server has not joined cluster %s yet", s.cfg.Cluster.Name)
		}
		err := s.alterLatest(ctx, alter)
		revision = m.saved.Revision
		return err
	})
	return revision, err
}

// report is change for an alteration that tells what it did.
func (s *Server) report(ctx context.Context, alter func(*Report) error) (report Report, err error) {
	elsewhere, err := s.change(ctx, func() error {
		report = nil
		return alter(&report)
	})
	for _, warning := range elsewhere {
		report.warn("%s", warning)
	}
	return report, err
}

// changeHere runs one alteration of this server, after those before it.
func (s *Server) changeHere(alter func() error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.closed {
		return failure.Errorf(failure.Shutdown, "the server is shutting down")
	}
	if s.cluster != nil {
		defer s.settleMembership()
	}
	defer s.dropUnusedRoutes()
	defer s.settlePools()
	defer s.endHalts()
	return alter()
}
