//go:build unix

package cluster

import (
	"strings"
	"testing"
)

// nothingWaits looks at the queues in the order that a message can pass them.
func (f *feed) nothingWaits() bool {
	const retries = "books.store.RETRY." + inputQueue + "."
	queues := []string{retries + f.retryDelay, "SYSTEM.DELAYED." + f.retryDelay + "." + outputQueue}
	if strings.Contains(f.workload, "order") {
		queues = append([]string{retries + "behind"}, queues...)
	}
	for _, queue := range queues {
		if f.depth(queue) != 0 {
			return false
		}
	}
	return true
}

func TestRetriesAndDelayedOutputsOutliveMembers(t *testing.T) {
	t.Parallel()
	t.Run("unordered", func(t *testing.T) {
		t.Parallel()
		f := start(t, setup{retryDelay: "500ms"}).feed()
		for _, m := range f.members {
			f.awaitProgress()
			f.kill(m)
			f.awaitMembers(f.members...)
		}
		f.balance()
	})
	t.Run("ordered", func(t *testing.T) {
		t.Parallel()
		f := start(t, setup{retryDelay: "500ms", workload: "order: key, orderKey: body.lane, additionalInstances: 3"}).feed()
		for _, strike := range []func(*member){f.kill, f.freeze} {
			strike(f.worker(flowName, f.members...))
			f.awaitMembers(f.members...)
		}
		f.balanceInOrder(lanes)
	})
}
