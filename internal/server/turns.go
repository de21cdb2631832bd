package server

import (
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/placement"
)

// Members can disagree for a moment on where a flow belongs. One that must never run twice therefore also needs its turn,
// a quota of one, which its last member gives up once the flow has stopped there, or loses with its lease.

// standing is what a member does with a flow.
type standing struct {
	place
	// wanted is set if it is started in the cluster, placed if it belongs here, and runs if it may run here now.
	wanted, placed, runs bool
	// id is the one that this member had when it got the turn.
	id string
}

// standings is empty on a server that stands alone.
func (s *Server) standings(apps []*deployedApp) map[*deployedFlow]standing {
	if s.cluster == nil {
		return nil
	}
	standings, places := map[*deployedFlow]standing{}, s.places(apps)
	for _, app := range apps {
		for _, f := range app.flows {
			if standings[f] = (standing{}); s.isWanted(app, f) {
				standings[f] = s.standingOf(f, places[f])
			}
		}
	}
	return standings
}

func (s *Server) standingOf(f *deployedFlow, p place) standing {
	m := s.cluster
	// Without a lease, this member cannot know the others. What needs no turn stays as it is.
	id, err := m.ID()
	if err != nil && !p.sole {
		return standing{place: p, wanted: true, placed: true, runs: f.started}
	}
	placed := slices.ContainsFunc(p.members, func(member placement.Member) bool { return member.ID == id })
	if !placed || !p.sole {
		return standing{place: p, wanted: true, placed: placed, runs: placed}
	}
	st := standing{p, true, true, true, id}
	for _, name := range f.turnNames() {
		if m.turns[name] == nil {
			m.turns[name] = m.Claim(name, cluster.Terms{}, func() { signal(m.wake) })
		}
		// It counts as in use until settleTurns gives it up.
		if m.turns[name].Update(1, 1, 1) == 0 {
			st.runs = false
		}
	}
	return st
}

// turnNames go by the queues of a cut, since a change of the plan gives those to an element with another name.
func (f *deployedFlow) turnNames() (names []string) {
	if len(f.Element.Queues) == 0 {
		return []string{"flow " + f.Name}
	}
	for _, queue := range f.Element.Queues {
		names = append(names, "cut "+queue)
	}
	return names
}

// holdsTurn reports whether this member has the lease that it got a flow's turn under.
func (s *Server) holdsTurn(st standing) bool {
	id, err := s.cluster.ID()
	return err == nil && id == st.id
}

// settleTurns gives up the turns that no flow needs, and reports whether any flow waits for one.
func (s *Server) settleTurns() (awaited bool) {
	needed := map[string]bool{}
	for _, app := range s.apps {
		for _, f := range app.flows {
			if f.standing.sole && f.standing.placed {
				for _, name := range f.turnNames() {
					needed[name] = true
				}
				awaited = awaited || !f.standing.runs
			}
		}
	}
	for name, turn := range s.cluster.turns {
		if !needed[name] {
			turn.Release()
			delete(s.cluster.turns, name)
		}
	}
	return awaited
}

// where names the members that a flow is placed on.
func (p place) where() string { return strings.Join(memberNames(p.members), ", ") }

// whyNotHere is one sentence.
func (st standing) whyNotHere() string {
	switch {
	case st.placed:
		return "It waits until the member that ran it last has let go."
	case len(st.members) == 0:
		return "It has no place: " + st.waits + "."
	}
	return "It is placed on " + st.where() + "."
}
