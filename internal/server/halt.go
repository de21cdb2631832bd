package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// lookTime is how long other members get to find that a flow has recovered, as just after one has joined.
const lookTime = time.Second

// halt stops a flow on every member, or says what may leave its messages in doubt.
func (s *Server) halt(ctx context.Context, f *application.Flow) (obstacle string, err error) {
	if obstacle := s.doubtAnywhere(ctx, f, 0); obstacle != "" {
		return obstacle, nil
	}
	if err := s.saveHalt(f.Name); err != nil {
		return "", err
	}
	if app, running, err := s.find(f.Name); err == nil {
		s.halted = append(s.halted, app.name)
		s.stopFlows(context.WithoutCancel(ctx), app.elementsOf(running.whole))
	}
	// A stop can itself leave a message in doubt.
	if s.cluster == nil {
		return s.doubtAnywhere(ctx, f, 0), ctx.Err()
	}
	s.settleMembership() // another member may be waiting for this one in the same way
	return s.doubtAnywhere(ctx, f, s.cluster.saved.Revision), ctx.Err()
}

// saveHalt tells the other members to stop a flow. It leaves another member's halt as it is, since two that
// overwrote each other's would never get to save their change.
func (s *Server) saveHalt(name string) error {
	record, deployed := s.state.Applications[appName(name)]
	if s.cluster == nil || !deployed || s.haltedBy(name) != "" {
		return nil
	}
	id, err := s.cluster.ID()
	if err != nil {
		return fmt.Errorf("%w: %w", cluster.ErrUnavailable, err)
	}
	return s.save(func(applications map[string]workdir.Deployment) {
		applications[appName(name)] = record.WithHalt(shortName(name), id)
	})
}

// endHalts ends each change. It starts the flows that it has halted to no purpose.
func (s *Server) endHalts() {
	for _, name := range s.halted {
		if app := s.apps[name]; app != nil {
			s.reconcile(context.Background(), app)
		}
	}
	s.halted = nil
	signal(s.recoveries.wake)
}

// doubtAnywhere asks all members, once they have acted on a revision of the cluster's state.
func (s *Server) doubtAnywhere(ctx context.Context, f *application.Flow, revision uint64) (obstacle string) {
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if obstacle := s.doubt(ctx, f.Name, s.backlogs(f)); obstacle != "" || s.cluster == nil {
			return obstacle
		}
		obstacle, stopping := s.doubtElsewhere(ctx, f.Name, revision)
		limit := lookTime
		if stopping {
			limit = patience + s.cfg.ShutdownGrace
		}
		if obstacle == "" {
			return s.knownDoubt(f.Name) // the members may have changed meanwhile
		}
		if time.Since(began) > limit || ctx.Err() != nil {
			return obstacle
		}
	}
}

// doubtElsewhere reports stopping if the obstacle is only a member that is still finishing its units.
func (s *Server) doubtElsewhere(ctx context.Context, name string, revision uint64) (obstacle string, stopping bool) {
	for _, m := range s.askOthers(ctx) {
		switch {
		case !m.Answers:
			return "member " + m.Name + " does not answer", false
		case m.Wishes == nil:
			return "member " + m.Name + " runs an earlier release", false
		case m.Doubts[name] != "":
			return m.Doubts[name], false
		case m.Revision < revision:
			obstacle, stopping = "member "+m.Name+" has not stopped it", true
		}
	}
	return obstacle, stopping
}

// isLeftHalted reports whether no other member is going to end a flow's halt.
func (s *Server) isLeftHalted(name string) bool {
	by := s.haltedBy(name)
	if by == "" || s.cluster == nil {
		return false
	}
	self, _ := s.cluster.ID()
	return by == self || !slices.ContainsFunc(s.cluster.Members(), func(m cluster.Member) bool { return m.ID == by })
}

func (s *Server) haltedBy(name string) string {
	return s.state.Applications[appName(name)].Halts[shortName(name)]
}
