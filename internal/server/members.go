package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/cluster"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// askTime is how long members get to say how they are.
const askTime = 500 * time.Millisecond

// ClusterStatus is a cluster, as one member sees it.
type ClusterStatus struct {
	Name string `json:"name"`
	// Self is the ID of that member. Without a lease it has none, and Cause says why.
	Self    string         `json:"self,omitempty"`
	Cause   string         `json:"cause,omitempty"`
	Members []MemberStatus `json:"members"`
}

// MemberStatus is a member. If it does not answer, only its ID, name and tags are known.
type MemberStatus struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Tags      []string  `json:"tags,omitempty"`
	Answers   bool      `json:"answers"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Revision is that of the cluster's state which it has acted on. AwaitsTurn is set while a flow is on its way there from another member.
	Revision   uint64 `json:"revision"`
	AwaitsTurn bool   `json:"awaitsTurn,omitempty"`
	// Flows has those that are started there, and Failed the applications that cannot run there.
	Flows  []MemberFlow        `json:"flows,omitempty"`
	Failed []ApplicationStatus `json:"failed,omitempty"`
	Pools  []PoolStatus        `json:"pools,omitempty"`
}

// MemberFlow is a flow on one member.
type MemberFlow struct {
	Name      string         `json:"name"`
	State     workload.State `json:"state"`
	Cause     string         `json:"cause,omitempty"`
	Instances int            `json:"instances"`
	Processed int64          `json:"processed"`
	BackedOut int64          `json:"backedOut"`
}

// memberAnswer is what a member tells the others. Users see only its status.
type memberAnswer struct {
	MemberStatus
	// Wishes is nil if the member runs the first release.
	Wishes *application.Wishes `json:"wishes"`
	// Doubts says, for each flow that has not recovered, why not.
	Doubts map[string]string `json:"doubts,omitempty"`
}

// describeMember is this member's answer to the others.
func (s *Server) describeMember() []byte {
	status := memberAnswer{Wishes: new(s.compiler.Wishes()), Doubts: map[string]string{}}
	status.Answers, status.StartedAt = true, s.startedAt
	s.mu.RLock()
	if s.cluster != nil {
		status.Revision, status.AwaitsTurn = s.cluster.settled, s.cluster.awaitTurn
	}
	for _, f := range flowsOf(s.apps) {
		if doubt := s.knownDoubt(f.Name); doubt != "" && !f.FromACE {
			status.Doubts[f.Name] = doubt
		}
	}
	s.mu.RUnlock()
	apps, flows := s.Deployed()
	status.Pools, status.Failed = s.Pools(), slices.DeleteFunc(apps, func(app ApplicationStatus) bool { return app.Cause == "" })
	for _, f := range flows {
		if f.State != workload.Stopped && f.State != Standby {
			status.Flows = append(status.Flows, MemberFlow{f.Name, f.State, f.Cause, f.Instances, f.Processed, f.BackedOut})
		}
	}
	answer, _ := json.Marshal(status) // of plain values
	return answer
}

// Cluster asks all members how they are. It returns nil on a server that stands alone.
func (s *Server) Cluster(ctx context.Context) *ClusterStatus {
	if s.cluster == nil {
		return nil
	}
	id, err := s.cluster.ID()
	status := &ClusterStatus{Name: s.cfg.Cluster.Name, Self: id, Cause: errorText(err), Members: []MemberStatus{}}
	for _, m := range s.ask(ctx, s.cluster.Members()) {
		status.Members = append(status.Members, m.MemberStatus)
	}
	return status
}

func (s *Server) ask(ctx context.Context, members []cluster.Member) (all []memberAnswer) {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	answers := s.cluster.Ask(ctx, members)
	for _, member := range members {
		var m memberAnswer
		_ = json.Unmarshal(answers[member.ID], &m) // without an answer, Answers stays false
		m.ID, m.Name, m.Tags = member.ID, member.Name, member.Tags
		all = append(all, m)
	}
	return all
}

// askOthers returns nil on a server that stands alone.
func (s *Server) askOthers(ctx context.Context) []memberAnswer {
	if s.cluster == nil {
		return nil
	}
	self, _ := s.cluster.ID()
	return s.ask(ctx, slices.DeleteFunc(s.cluster.Members(), func(m cluster.Member) bool { return m.ID == self }))
}

// awaitMembers waits until all have acted on a revision, and tells of those where that went wrong. One that is silent is not waited for long.
func (s *Server) awaitMembers(ctx context.Context, revision uint64) (warnings []string) {
	const silence = 4 * askTime
	for began := time.Now(); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		status := s.Cluster(ctx)
		if time.Since(began) > patience+s.cfg.ShutdownGrace || !slices.ContainsFunc(status.Members, func(m MemberStatus) bool {
			return m.Revision < revision && (m.Answers || time.Since(began) < silence) || m.AwaitsTurn && time.Since(began) < patience
		}) {
			for _, m := range status.Members {
				if m.Answers && m.Revision < revision {
					warnings = append(warnings, fmt.Sprintf("member %s has not finished the change yet", m.Name))
				}
			}
			return append(warnings, status.Troubles()...)
		}
	}
	return nil
}

// Troubles tells what is wrong on the other members.
func (c *ClusterStatus) Troubles() (lines []string) {
	for _, m := range c.Members {
		if m.ID == c.Self {
			continue
		}
		if !m.Answers {
			lines = append(lines, fmt.Sprintf("member %s does not answer; it is replaced when its lease runs out", m.Name))
		}
		for _, app := range m.Failed {
			lines = append(lines, fmt.Sprintf("%s cannot run on member %s: %s", app.Name, m.Name, app.Cause))
		}
		for _, f := range m.Flows {
			if f.State == workload.Paused {
				lines = append(lines, fmt.Sprintf("%s is paused on member %s: %s", f.Name, m.Name, f.Cause))
			}
		}
	}
	return lines
}

// Membership is what a server knows of its cluster without asking the other members.
type Membership struct {
	Cluster, Member string
	// Members counts those that have a lease, as last heard from the broker.
	Members    int
	HoldsLease bool
}

// Membership returns false on a server that stands alone.
func (s *Server) Membership() (Membership, bool) {
	if s.cluster == nil {
		return Membership{}, false
	}
	_, err := s.cluster.ID()
	return Membership{Cluster: s.cfg.Cluster.Name, Member: s.cfg.Cluster.Member, Members: len(s.cluster.Members()), HoldsLease: err == nil}, true
}
