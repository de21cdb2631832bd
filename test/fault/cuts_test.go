package fault

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/internal/workload"
)

// Under fusionScheme: legacy the flow is cut before every node. The books take its elements for one flow.

func (r *rig) isCut() bool { return strings.Contains(r.control().workload, "legacy") }

// withCuts adds those of the cuts to the input queue or its backout queue, in the order that messages pass them.
func (r *rig) withCuts(queue string) []string {
	queues := []string{queue}
	suffix, isInput := strings.CutPrefix(queue, inputQueue)
	for _, node := range []string{"parse", "once", "think", "save", "confirm"} {
		cut := "books.store.CUT." + node + suffix
		if isInput && (r.isCut() && (node != "confirm" || !r.noOutput) || r.recut && r.exists(cut)) {
			queues = append(queues, cut)
		}
	}
	return queues
}

// readBackouts passes on each body, without the line that a cut puts before it.
func (r *rig) readBackouts(each func(data []byte)) {
	r.t.Helper()
	for _, queue := range r.withCuts(backoutQueue) {
		r.read(queue, func(data []byte) {
			if queue != backoutQueue {
				_, data, _ = bytes.Cut(data, []byte("\n"))
			}
			each(data)
		})
	}
}

// joinElements is the status of the element that writes, with the troubles of all.
func (r *rig) joinElements() server.FlowStatus {
	r.t.Helper()
	joined := r.server.Flow(flowName + "@save")
	status, err := r.server.API.Status(r.t.Context())
	must(r.t, err)
	for _, f := range status.Flows {
		if f.Name != joined.Name {
			joined.Retries += f.Retries
		}
		if joined.Cause = cmp.Or(joined.Cause, f.Cause); f.State != workload.Running {
			joined.State = f.State
		}
	}
	return joined
}
