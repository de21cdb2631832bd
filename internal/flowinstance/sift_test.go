package flowinstance_test

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestRefusedMessagesAreSiftedOutWithAllTheirRowsAndOutputs(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		plan := rigOn(t, db).Plan(input + "- {name: tell, type: queueOutput, queue: OUT}\n- {name: each, type: split}" + save)
		instance := flowinstance.New(plan)
		const good, bad = `{"id":1},`, `{"id":-1},`
		list := func(items string) string { return "[" + strings.TrimSuffix(items, ",") + "]" }
		bodies := []string{list(bad), list(good), list(strings.Repeat(good, 300) + bad), list(good + bad), list(""), list(strings.Repeat(good, 200)), list(bad)}

		// The first unit is rolled back before it is sifted, and the next expects refusals.
		for unit, transactions := range []int{2, 1} {
			jobs := flowtest.Jobs(plan, strings.Repeat("s", unit+1), bodies...)
			if result := instance.Run(t.Context(), jobs, once); result.Err != nil || result.Transactions != transactions {
				t.Fatalf("%+v", result)
			}
			for i, job := range jobs {
				queue, node := "OUT", ""
				if strings.Contains(bodies[i], "-1") {
					queue, node = "IN.BACKOUT", "save"
				}
				if len(job.Outputs) != 1 || job.Outputs[0].Queue != queue || job.Outputs[0].Notes.Get(transport.BackoutNode) != node {
					t.Errorf("message %d has the outputs %v", i, job.Outputs)
				}
			}
			if rows := db.Int(t, "SELECT count(*) FROM t"); rows != int64(201*(unit+1)) {
				t.Errorf("%d rows", rows)
			}
		}
	})
}

// The second is refused only because of the first, whose deferred constraint then fails the commit.
func TestAMessageSiftedOutOfAUnitThatFailsIsNotBlamed(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.Exec(t, `CREATE TABLE parent (id INTEGER PRIMARY KEY); INSERT INTO parent VALUES (1);
		CREATE TABLE child (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES parent DEFERRABLE INITIALLY DEFERRED)`)
	plan := rigOn(t, db).Plan(input + "- {name: save, type: insert, dataSource: DB, table: child, columns: {id: 7, parent: body}}")
	jobs := flowtest.Jobs(plan, "s", "99", "1")
	mustRun(t, plan, jobs)
	if jobs[0].Outcome != flowinstance.BackedOut || jobs[1].Outcome != flowinstance.Applied || db.Int(t, "SELECT parent FROM child") != 1 {
		t.Errorf("the outcomes are %v and %v", jobs[0].Outcome, jobs[1].Outcome)
	}
}
