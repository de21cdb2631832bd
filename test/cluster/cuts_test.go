//go:build unix

package cluster

import (
	"bytes"
	"slices"
	"testing"
)

// withCuts adds those of the flow's cuts to the input queue or its backout queue, once a case has cut the flow.
func (r *rig) withCuts(queue string) []string {
	if !r.recut || queue == outputQueue {
		return []string{queue}
	}
	suffix := queue[len(inputQueue):]
	return []string{queue, "books.store.CUT.save" + suffix, "books.store.CUT.confirm" + suffix}
}

// withoutCutLine gives the body of a message that may have crossed a cut.
func withoutCutLine(data []byte) []byte { return data[bytes.IndexByte(data, '\n')+1:] }

// awaitCuts waits until some members have a cut before node save, or have none.
func (r *rig) awaitCuts(cut bool, members ...*member) {
	r.t.Helper()
	for _, m := range members {
		r.await(m.name+" has the new cuts", func() bool {
			var names []string
			for _, f := range m.status().Flows {
				names = append(names, f.Name)
			}
			return slices.Contains(names, flowName+"@save") == cut
		})
	}
}

func TestCutsChangeWhileMembersAreFrozenOrKilled(t *testing.T) {
	t.Parallel()
	f := start(t, setup{}).feed()
	f.recut = true
	a, b, c := f.members[0], f.members[1], f.members[2]
	f.awaitWork(f.members...)

	t.Log("a member wakes with messages that others have finished under the cuts before")
	thaw := c.freeze()
	contains(t, a.Try("", "workload", flowName, "fusionScheme=legacy").Stderr, "it goes on with no cut until")
	f.awaitCuts(true, a, b)
	thaw()
	f.awaitMembers(f.members...)
	f.awaitCuts(true, c)

	t.Log("the member that sends to the first cut freezes, and the one that took the change is killed")
	frozen := f.holder(flowName, f.members...)
	f.awaitWork(frozen)
	thaw = frozen.freeze()
	asked, last := f.others(frozen)[0], f.others(frozen)[1]
	asked.Run("", "workload", flowName, "fusionScheme=automatic")
	asked.Kill()
	f.awaitCuts(false, last)
	thaw()
	asked.Start()
	f.awaitMembers(f.members...)
	f.awaitWork(f.members...)
	f.balance()
}
