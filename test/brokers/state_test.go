package brokers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// The table has no key, and each message is [key, copy].
const deduplicating = `workload: {additionalInstances: 2, commitCount: 10, delivery: %[2]s}
nodes:
- {name: read, type: queueInput, queue: %[1]sIN}
- {name: once, type: deduplicate, key: "body[0]"}
- {name: slow, type: work, wait: 2ms}
- {name: save, type: insert, dataSource: DB, table: kept, columns: {n: "body[0]", nth: "body[1]"}}`

func TestDeduplicateThroughKills(t *testing.T) {
	onEach(t, func(t *testing.T, b broker) {
		for _, delivery := range []string{"exactlyOnce", "atLeastOnce"} {
			t.Run(delivery, func(t *testing.T) { deduplicateThroughKills(t, b, delivery) })
		}
	})
}

func deduplicateThroughKills(t *testing.T, b broker, delivery string) {
	const rounds, fresh = 3, 200
	db, prefix := testserver.Postgres(t), b.Prefix+delivery
	db.Exec(t, "CREATE TABLE kept (n INTEGER, nth INTEGER)")
	s := harness.NewServer(t, b.config()+fmt.Sprintf("DataSources: {DB: {url: %q}}\nDeploy: [app]", db.URL))
	s.Write("app/once.flow.yaml", fmt.Sprintf(deduplicating, prefix, delivery))
	s.Start()
	for round := range rounds {
		testserver.Eventually(t, "the flow runs", func() bool { return s.Flow("app/once").State == workload.Running })
		// Each round has copies of all earlier keys, and two of each new one.
		var lines strings.Builder
		for key := range (round + 1) * fresh {
			fmt.Fprintf(&lines, "[%d,%d]\n[%[1]d,%[3]d]\n", key, 2*round, 2*round+1)
		}
		s.Run(lines.String(), "put", prefix+"IN", "--format", "lines")
		testserver.Eventually(t, "it is in the middle of them", func() bool {
			return db.Int(t, "SELECT count(*) FROM kept WHERE n >= ?", round*fresh) > 20
		})
		s.Kill()
		s.Start()
	}
	testserver.Eventually(t, "the queue is empty", func() bool {
		status, err := s.API.Status(t.Context())
		for _, q := range status.Queues {
			if q.Name == prefix+"IN" {
				return err == nil && q.Depth == 0 && db.Int(t, "SELECT count(DISTINCT n) FROM kept") == rounds*fresh
			}
		}
		return false
	})
	s.Run("", "stop", "app")

	// At least once, a kill may repeat the row of a message. It never lets another message with that key through.
	query := map[string]string{
		"exactlyOnce": "SELECT count(*) FROM kept",
		"atLeastOnce": "SELECT count(DISTINCT (n, nth)) FROM kept",
	}
	if got := db.Int(t, query[delivery]); got != rounds*fresh {
		t.Errorf("%d were kept, for %d keys", got, rounds*fresh)
	}
}
