package server

import (
	"context"
	"fmt"
	"maps"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// The members of a cluster run a flow under one set of terms, which is the strictest that any of them asks for.
// A deployment settles them anew among the members of the time. One that joins can only make them stricter.

// termsFunc gives those of a flow that is being deployed; nil on a server that stands alone.
type termsFunc func(*application.Flow) (*workload.Terms, error)

// agreement asks the other members what they wish for. If lenient, it leaves out a member whose terms cannot be
// met together with this one's. That member then stands down.
func (s *Server) agreement(ctx context.Context, lenient bool) termsFunc {
	others := s.askOthers(ctx)
	return func(f *application.Flow) (*workload.Terms, error) {
		if s.cluster == nil {
			return nil, nil
		}
		terms := s.compiler.Terms(f, f.Live)
		for _, m := range others {
			theirs := s.inForce(f.Name).Terms // which cover the wishes of one that does not tell them
			if m.Wishes != nil {
				theirs = new(s.compiler.TermsUnder(f, *m.Wishes))
			}
			if theirs == nil {
				continue
			}
			merged, err := terms.Merge(*theirs)
			if err == nil {
				terms = merged
			} else if !lenient && m.Wishes != nil {
				return nil, fmt.Errorf("members %s and %s cannot run %s together: %w; "+
					"give all members the same Workload", s.cfg.Cluster.Member, m.Name, f.Name, err)
			}
		}
		return &terms, nil
	}
}

// propose gives a flow its terms, and the cuts that it then asks for.
func (s *Server) propose(f *application.Flow, termsOf termsFunc) (*application.Flow, error) {
	terms, err := termsOf(f)
	if err != nil || terms == nil && f.Layout == nil {
		return f, err
	}
	conditions := f.Conditions
	conditions.Terms, conditions.Layout = terms, nil
	changed, problems := s.compiler.Under(f, conditions)
	if len(problems) == 0 && terms != nil && *terms != s.compiler.Terms(f, f.Live) {
		others := s.flowsOutside(appName(f.Name))
		problems = application.CheckTogether(s.sized(s.state.Pools), others, []*application.Flow{changed})
	}
	return changed, problems.Err()
}

func (s *Server) flowsOutside(app string) []*application.Flow {
	others := maps.Clone(s.apps)
	delete(others, app)
	return flowsOf(others)
}

// lacksTerms reports whether this member asks more of a flow than its cluster's terms give, or there are none yet.
func (s *Server) lacksTerms(f *application.Flow) bool {
	if s.cluster == nil {
		return false
	}
	if f.Terms == nil {
		return true
	}
	merged, err := s.withOwnTerms(f, f.Conditions)
	return err != nil || *merged != *f.Terms
}

// tightenedTerms gives the cluster's terms for a flow with those of this member added.
func (s *Server) tightenedTerms(ctx context.Context, f *application.Flow) (*workload.Terms, error) {
	if f.Terms == nil {
		return s.agreement(ctx, true)(f)
	}
	return s.withOwnTerms(f, f.Conditions)
}

// withOwnTerms is tightenedTerms for some conditions. It gives nil if they have no terms.
func (s *Server) withOwnTerms(f *application.Flow, c application.Conditions) (*workload.Terms, error) {
	if c.Terms == nil {
		return nil, nil
	}
	merged, err := c.Terms.Merge(s.compiler.Terms(f, c.Live))
	if err != nil {
		return nil, fmt.Errorf("this member cannot run %s as the cluster does: %w; "+
			"give all members the same Workload, and deploy it again", f.Name, err)
	}
	return &merged, nil
}

// standDown takes an application off this member, and has status say why.
func (s *Server) standDown(ctx context.Context, app string, cause error) {
	s.forget(ctx, []string{app})
	s.adopt(s.failed(app, cause))
}
