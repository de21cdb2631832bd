//go:build unix

package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/server"
)

// The table has no key, and each message is [key, copy].
const deduplicating = `workload: {additionalInstances: 1, commitCount: 5, delivery: %s}
nodes:
- {name: read, type: queueInput, queue: COPIES}
- {name: once, type: deduplicate, key: "body[0]"}
- {name: slow, type: work, wait: 5ms}
- {name: save, type: insert, dataSource: DB, table: entries, columns: {id: "body[0]", qty: "body[1]"}}`

func TestMembersDropEachOthersCopies(t *testing.T) {
	t.Parallel()
	// At least once, a kill may repeat the row of a message. It never lets another message with that key through.
	for delivery, kept := range map[string]string{"exactlyOnce": "*", "atLeastOnce": "DISTINCT (id, qty)"} {
		t.Run(delivery, func(t *testing.T) {
			const keys, copies = 600, 3
			r := start(t, setup{undeployed: true})
			first := r.members[0]
			first.Write("copies/once.flow.yaml", fmt.Sprintf(deduplicating, delivery))
			first.Run("", "deploy", filepath.Join(first.Dir, "copies"))
			var lines strings.Builder
			for i := range keys * copies { // copies are a few units apart, and so reach different members
				fmt.Fprintf(&lines, "[%d,%d]\n", i/(20*copies)*20+i%20, i/20%copies+1)
			}
			first.Run(lines.String(), "put", "COPIES", "--format", "lines")
			r.await("some are written", func() bool { return r.rows() > keys/10 })
			r.members[2].Kill()
			r.await("the queue is empty", func() bool { return isEmpty(first.status(), "COPIES") })
			got := r.db.Int(t, "SELECT count("+kept+") FROM entries")
			distinct := r.db.Int(t, "SELECT count(DISTINCT id) FROM entries")
			if got != keys || distinct != keys {
				t.Errorf("%d messages were kept, for %d of %d keys", got, distinct, keys)
			}
		})
	}
}

func isEmpty(status server.Status, queue string) bool {
	for _, q := range status.Queues {
		if q.Name == queue {
			return q.Depth == 0
		}
	}
	return false
}
