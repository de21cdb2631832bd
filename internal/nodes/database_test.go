package nodes_test

import (
	"testing"

	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func eachDatabase(t *testing.T, test func(t *testing.T, rig *flowtest.Rig, db *testserver.Database)) {
	testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, "CREATE TABLE stock (id INTEGER PRIMARY KEY, name VARCHAR(60), qty INTEGER CHECK (qty >= 0))")
		rig := flowtest.NewRig(t)
		rig.AddSource("DB", db.URL)
		test(t, rig, db)
	})
}

const (
	save = "type: insert, dataSource: DB, table: stock, columns: {id: body.id, name: body.name, qty: body.qty}"
	// list sends on the whole table, as the transaction sees it.
	list = "\n- {name: list, type: sql, dataSource: DB, statement: 'SELECT id, qty FROM stock ORDER BY id', into: body}" + out
)

func TestAHandledErrorLeavesTheTransactionUsable(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, rig *flowtest.Rig, db *testserver.Database) {
		plan := rig.Plan(input + "- {name: save, " + save + ", wires: {failure: list}}" + list)
		expect(t, outputs(t, plan, `{"id":1,"qty":1}`, `{"id":1,"qty":2}`, `{"id":2,"qty":-1}`, `{"id":3,"qty":3}`),
			`OUT [{"id":1,"qty":1}]`, `OUT [{"id":1,"qty":1}]`)
		if n := db.Int(t, "SELECT sum(qty) FROM stock"); n != 4 {
			t.Errorf("the quantities total %d", n)
		}
	})
}

func TestACatchUndoesItsRowsAndKeepsEarlierOnes(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, rig *flowtest.Rig, _ *testserver.Database) {
		plan := rig.Plan(input + `
- {name: before, type: insert, dataSource: DB, table: stock, columns: {id: 100, qty: 0}}
- {name: guard, type: tryCatch, wires: {try: each, catch: list}}
- {name: each, type: split}
- {name: inner, type: tryCatch, wires: {try: save, catch: again}}
- {name: save, ` + save + `, wires: {}}
- {name: again, type: throw}` + list)
		expect(t, outputs(t, plan, `[{"id":1,"qty":1},{"id":2,"qty":2},{"id":3,"qty":-1}]`), `OUT [{"id":100,"qty":0}]`)
	})
}

func TestACatchNeverSeesTheErrorOfARowGatheredOutsideIt(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, rig *flowtest.Rig, _ *testserver.Database) {
		plan := rig.Plan(input + "- {name: save, " + save + "}\n- {name: guard, type: tryCatch, wires: {try: list, catch: report}}" + list + report)
		expect(t, outputs(t, plan, `{"id":1,"qty":-1}`, `{"id":2,"qty":2}`), "backout save: *", `OUT [{"id":2,"qty":2}]`)
	})
}

func TestInsertOnConflict(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]int64{"ignore": 1 + 5, "update, key: id": 3 + 5} {
		eachDatabase(t, func(t *testing.T, rig *flowtest.Rig, db *testserver.Database) {
			plan := rig.Plan(input + "- {name: save, " + save + ", onConflict: " + mode + "}")
			expect(t, outputs(t, plan, `{"id":1,"qty":1}`, `{"id":2,"qty":5}`, `{"id":1,"qty":3}`, `{"id":4,"qty":-1}`), "backout save: *")
			if n := db.Int(t, "SELECT sum(qty) FROM stock"); n != want {
				t.Errorf("%s: the quantities total %d, want %d", mode, n, want)
			}
		})
	}
}

func TestInsertReturnsColumnsOrNullWhenIgnored(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, rig *flowtest.Rig, _ *testserver.Database) {
		plan := rig.Plan(input + "- {name: save, " + save + ", onConflict: ignore, returning: id, into: row}\n- {name: t, type: transform, body: [vars.row]}" + out)
		expect(t, outputs(t, plan, `{"id":7}`, `{"id":7}`), `OUT [{"id":7}]`, "OUT [null]")
	})
}

func TestSQLResults(t *testing.T) {
	t.Parallel()
	eachDatabase(t, func(t *testing.T, rig *flowtest.Rig, db *testserver.Database) {
		db.Exec(t, "INSERT INTO stock VALUES (1, 'one', 1), (2, 'two', 2), (3, 'two', 3)")
		const query = "statement: 'SELECT id FROM stock WHERE name = :name ORDER BY id', params: {name: body}, into: body"
		const update = "statement: 'UPDATE stock SET qty = qty WHERE name = :name', params: {name: body}"
		for properties, want := range map[string][]string{
			query:                           {`OUT [{"id":1}]`, `OUT [{"id":2},{"id":3}]`, "OUT []"},
			query + ", maxRows: 1":          {`OUT [{"id":1}]`, "backout q: *", "OUT []"},
			query + ", result: row":         {`OUT {"id":1}`, "backout q: *", "backout q: the query found no row*"},
			query + ", result: optionalRow": {`OUT {"id":1}`, "backout q: *", "OUT null"},
			update + ", into: body":         {"OUT 1", "OUT 2", "OUT 0"},
			update + ", wires: {out: out, notFound: out}": {`OUT "one"`, `OUT "two"`, `OUT "' OR ''='"`},
			query + ", wires: {notFound: out}":            {`OUT "' OR ''='"`},
			update + ", wires: {notFound: out}":           {`OUT "' OR ''='"`},
		} {
			plan := rig.Plan(input + "- {name: q, type: sql, dataSource: DB, " + properties + "}" + out)
			expect(t, outputs(t, plan, `"one"`, `"two"`, `"' OR ''='"`), want...)
		}
	})
}
