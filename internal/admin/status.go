package admin

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/auth"
	"github.com/integrationserver/integrationserver/internal/metrics"
	"github.com/integrationserver/integrationserver/internal/server"
)

type liveness struct {
	Alive bool `json:"alive"`
}

type readiness struct {
	Ready bool `json:"ready"`
}

func alive(*http.Request) (any, error) { return liveness{true}, nil }

// ready is reached only while the server is.
func ready(*http.Request) (any, error) { return readiness{true}, nil }

func whoami(r *http.Request) (any, error) { return visitOf(r).caller, nil }

func (h *Handler) metricsHandler() http.Handler {
	if h.metrics {
		return metrics.Handler(h.server)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, refusal{http.StatusNotFound, "metrics are switched off by Metrics.enabled: false"})
	})
}

func (h *Handler) status(r *http.Request) (any, error) {
	status := h.server.Status(r.Context())
	if !seesMessages(r) {
		for i := range status.Flows {
			withholdErrors(&status.Flows[i], status)
		}
		if status.Cluster != nil {
			withholdMemberErrors(status.Cluster)
		}
	}
	return status, nil
}

func seesMessages(r *http.Request) bool { return visitOf(r).caller.Role.Includes(auth.Administrator) }

// failedNode finds the place at the start of an error.
var failedNode = regexp.MustCompile(`^node [^\s:]+: `)

// withholdErrors takes from a flow's status the errors that it met in its work. A database, a web service or a
// file system may quote a value in any of them. An outage is found with no message at hand, so that is shown.
func withholdErrors(f *server.FlowStatus, outages server.Status) {
	cause, last := f.Cause, f.LastError
	if last != "" {
		f.LastError = withheld(last)
	}
	if cause != "" {
		f.Cause = cmp.Or(outageOf(f, outages), withheld(cause))
	}
	type quote struct{ text, shown string }
	quotes := []quote{{cause, f.Cause}}
	f.Suspects = slices.Clone(f.Suspects)
	for i, suspect := range f.Suspects {
		f.Suspects[i].Error = withheld(suspect.Error)
		quotes = append(quotes, quote{suspect.Error, f.Suspects[i].Error})
	}
	// A diagnosis ends in one of these, with a full stop if it had none.
	for _, quoted := range append(quotes, quote{last, f.LastError}) {
		if before, _, found := strings.Cut(f.Diagnosis.Text, strings.TrimSuffix(quoted.text, ".")); found && quoted.text != "" {
			f.Diagnosis.Text = before + strings.TrimSuffix(quoted.shown, ".") + "."
			break
		}
	}
}

// withholdMemberErrors does the same for the flows on each member, whose pools still tell of an outage.
func withholdMemberErrors(cluster *server.ClusterStatus) {
	for _, member := range cluster.Members {
		for i, f := range member.Flows {
			if f.Cause != "" {
				member.Flows[i].Cause = withheld(f.Cause)
			}
		}
	}
}

func withheld(text string) string {
	return failedNode.FindString(text) + "an error that only administrators see, as it may quote a message"
}

// outageOf is why a database or a broker of the flow cannot be reached, or "".
func outageOf(f *server.FlowStatus, status server.Status) string {
	for _, pool := range status.Pools {
		if pool.Cause != "" && slices.Contains(f.DataSources, pool.Name) {
			return pool.Cause
		}
	}
	for _, broker := range status.Brokers {
		if broker.Cause != "" && slices.ContainsFunc(f.Inputs, func(in server.InputStatus) bool { return in.Broker == broker.Name }) {
			return broker.Cause
		}
	}
	return ""
}
