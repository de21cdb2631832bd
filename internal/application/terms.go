package application

import (
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// ClusterOrigin is the origin of a setting that a member has from the others.
const ClusterOrigin = "the cluster"

// Wishes is what a server's configuration says about the terms of flows, in a form that other members can be told.
type Wishes struct {
	Workload map[string]map[string]string `json:"workload,omitempty"`
	Policies map[string]map[string]string `json:"policies,omitempty"`
}

// Wishes gives those of the compiler's server.
func (c Compiler) Wishes() Wishes {
	pick := func(entries document.Entries[*document.Node]) map[string]map[string]string {
		picked := map[string]map[string]string{}
		for _, entry := range entries {
			picked[entry.Key] = workload.TermsIn(entry.Value)
		}
		return picked
	}
	return Wishes{pick(c.Config.Workload), pick(c.Config.WorkloadPolicies)}
}

// Terms gives what this server's configuration asks of a flow. Live changes stand above terms, and are the same on
// all members, so they count only by the policy that they name.
func (c Compiler) Terms(f *Flow, live map[string]string) workload.Terms {
	policy := map[string]string{}
	if name, given := live["wlmPolicy"]; given {
		policy["wlmPolicy"] = name
	}
	layers := append(c.layers(f), workload.Layer{Origin: LiveOrigin, Values: LiveDocument(policy)})
	return workload.TermsOf(f.Graph, layers...)
}

// TermsUnder is Terms on a server with other wishes.
func (c Compiler) TermsUnder(f *Flow, w Wishes) workload.Terms {
	entries := func(all map[string]map[string]string) (list document.Entries[*document.Node]) {
		for _, key := range slices.Sorted(maps.Keys(all)) {
			list = append(list, document.Entry[*document.Node]{Key: key, Value: LiveDocument(all[key])})
		}
		return list
	}
	cfg := *c.Config
	cfg.Workload, cfg.WorkloadPolicies = entries(w.Workload), entries(w.Policies)
	c.Config = &cfg
	return c.Terms(f, f.Live)
}
