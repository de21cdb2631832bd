package brokers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestRetriesAndDelayedOutputs(t *testing.T) {
	onEach(t, func(t *testing.T, b broker) {
		db := testserver.SQLite(t)
		db.Exec(t, "CREATE TABLE numbers (n INTEGER CHECK (n <> 7))")
		sources := fmt.Sprintf("DataSources: {DB: {url: %q}}\n", db.URL)
		s := harness.NewServer(t, b.config()+sources)
		s.Write("app/store.flow.yaml", fmt.Sprintf(`workload: {retryDelays: [50ms, 100ms], order: queue}
nodes:
- {name: read, type: queueInput, queue: %[1]sIN}
- {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body}}
- {name: tell, type: queueOutput, queue: %[1]sOUT, delay: 100ms}`, b.Prefix))
		s.Start()
		if !strings.HasPrefix(b.URL, "nats") {
			contains(t, s.Try("", "deploy", "app").Stderr, "cannot have retryDelays", "cannot have a delay", "waiting: {listen: none}")
			s.Stop()
			s.Configure(strings.Replace(b.config(), "{default:", "{waiting: {listen: none}, default:", 1) + sources)
			s.Start()
		}
		s.Run("", "deploy", "app")
		s.Run(numbers(0, 20), "put", b.Prefix+"IN")
		testserver.Eventually(t, "all are finished", func() bool {
			f := s.Flow("app/store")
			return f.Processed == 19 && f.BackedOut == 1 && len(f.Waiting) == 0
		})
		var outputs string
		testserver.Eventually(t, "the outputs arrive", func() bool {
			outputs += s.Run("", "get", b.Prefix+"OUT")
			return distinctLines(outputs) == 19
		})
		contains(t, s.Run("", "browse", b.Prefix+"IN.BACKOUT", "--json"), `"Backout-Attempts":["3"]`, `"Backout-Queue":["`+b.Prefix+`IN"]`)
	})
}
