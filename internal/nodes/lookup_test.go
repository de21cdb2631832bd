package nodes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func lookupFlow(before, properties string) string {
	return input + before + `- {name: find, type: lookup, dataSource: DB, statement: "SELECT name FROM people WHERE id = :id", params: {id: body.id}, into: who, ` +
		properties + `, wires: {out: say, notFound: other}}
- {name: say, type: transform, body: "body.fail ? 1 / 0 : vars.who.name"}` + out + other
}

func TestLookup(t *testing.T) {
	t.Parallel()
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		rig := flowtest.NewRig(t)
		rig.AddSource("DB", db.URL)
		db.Exec(t, "CREATE TABLE people (id INTEGER, name VARCHAR(20))")
		rename := func(name string) {
			db.Exec(t, fmt.Sprintf("DELETE FROM people; INSERT INTO people VALUES (1, '%[1]s'), (2, '%[1]s'), (3, '%[1]s')", name))
		}
		const one, two, three, four = `{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":4}`

		t.Run("each instance keeps the rows that it used last", func(t *testing.T) {
			plan := rig.Plan(lookupFlow("", "cacheSize: 2"))
			first := flowinstance.New(plan)
			rename("old")
			expect(t, outputsOn(t, first, plan, one, two, one, three), `OUT "old"`, `OUT "old"`, `OUT "old"`, `OUT "old"`)
			rename("new")
			expect(t, outputsOn(t, first, plan, one, three, two), `OUT "old"`, `OUT "old"`, `OUT "new"`)
			expect(t, outputs(t, plan, three), `OUT "new"`)
		})
		t.Run("rows expire", func(t *testing.T) {
			plan := rig.Plan(lookupFlow("", "cacheExpiry: 5ms"))
			instance := flowinstance.New(plan)
			rename("old")
			outputsOn(t, instance, plan, one)
			rename("new")
			testserver.Eventually(t, "the new name is read", func() bool { return outputsOn(t, instance, plan, one)[0] == `OUT "new"` })
		})
		for misses, want := range map[bool]string{false: `OUT "late"`, true: "OTHER " + four} {
			t.Run(fmt.Sprint("cacheMisses ", misses), func(t *testing.T) {
				plan := rig.Plan(lookupFlow("", fmt.Sprint("cacheMisses: ", misses)))
				instance := flowinstance.New(plan)
				rename("old")
				expect(t, outputsOn(t, instance, plan, four), "OTHER "+four)
				db.Exec(t, "INSERT INTO people VALUES (4, 'late')")
				expect(t, outputsOn(t, instance, plan, four), want)
			})
		}
		t.Run("a row that was rolled back is forgotten", func(t *testing.T) {
			rename("old")
			plan := rig.Plan(lookupFlow("- {name: add, type: insert, dataSource: DB, table: people, columns: {id: body.id, name: body.name}}\n", "cacheSize: 9"))
			expect(t, outputs(t, plan, `{"id":9,"name":"ghost","fail":true}`, `{"id":9,"name":"real"}`), "backout say: *", `OUT "real"`)
		})
	})
}

func TestALookupMayNotWrite(t *testing.T) {
	t.Parallel()
	_, problems := flowtest.Build(t, input+`- {name: find, type: lookup, dataSource: DB, statement: "DELETE FROM t RETURNING id", into: x}`)
	if !strings.Contains(problems.Error(), "only reads") {
		t.Error(problems)
	}
}
