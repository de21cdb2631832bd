package flowinstance_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestAMessageWithAKeyIsAppliedOnceUntilThatIsPruned(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		plan := rigOn(t, db).Plan(input + save + "\n- {name: some, type: filter, when: body.id > 0}\n- {name: tell, type: queueOutput, queue: OUT}")
		// The last has a position, as from another input of the flow.
		deliver := func(keys ...string) []*flowinstance.Job {
			jobs := flowtest.Jobs(plan, "s", numbered(len(keys)+1)...)
			for i, key := range keys {
				jobs[i].ID = transport.Identity{Source: "keyed", Key: key}
			}
			mustRun(t, plan, jobs)
			return jobs
		}
		expectRows := func(want int64) {
			t.Helper()
			if rows := db.Int(t, "SELECT count(*) FROM t"); rows != want {
				t.Fatalf("%d rows, want %d", rows, want)
			}
		}
		first, again := deliver("a", "b", "c"), deliver("a", "b", "d")
		expectRows(5)
		if again[0].Outcome != flowinstance.Repeated || fmt.Sprint(again[1].Outputs) != fmt.Sprint(first[1].Outputs) || again[2].Outputs[0].ID == first[2].Outputs[0].ID {
			t.Errorf("the outputs were %v, and are now %v and %v", first[1].Outputs, again[1].Outputs, again[2].Outputs)
		}

		instance := flowinstance.New(plan)
		for rows, before := range []time.Time{time.Now().Add(-time.Hour), time.Now().Add(time.Hour)} {
			if err := instance.Prune(t.Context(), nil, map[string]time.Time{"keyed": before, "another": time.Now().Add(time.Hour)}); err != nil {
				t.Fatal(err)
			}
			deliver("a", "new"+fmt.Sprint(rows), "d")
			expectRows([]int64{6, 9}[rows])
		}
	})
}
