package flowinstance

import (
	"crypto/rand"
	"errors"

	"github.com/integrationserver/integrationserver/internal/flow"
)

var errReusedID = errors.New("an earlier message had the same id and body, and this is no redelivery of it. " +
	"Replay it unless its sender sent one message twice; set messageIds: false on the broker if senders reuse ids")

// reusesID reports whether the claim that the ledger has for a job must be another message's.
func (j *Job) reusesID() bool {
	return j.FirstDelivery != nil && j.replayedAs == nil && !j.mayHaveCommitted && j.FirstDelivery()
}

// backOutReused finishes a job that reuses an id. Only its sender knows whether it
// is a repeat, so to run it might do the work twice, and to drop it might lose it.
func (r *run) backOutReused(job *Job) {
	job.Condemn(errReusedID)
	backout := job.backoutCopy(r.plan.Graph.Name, &r.unit.ids)
	backout.ID += "-" + rand.Text() // the earlier message may have a copy too
	job.Outcome, job.Outputs = BackedOut, []flow.Output{backout}
}
