package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// A fixture is a bridge and a session in an open transaction.
type fixture struct {
	*testing.T
	bridge  *Bridge
	source  *database.Source
	session *database.Session
}

// onMySQL tells MySQL itself from MariaDB.
func (f fixture) onMySQL() bool { return f.source.Product() == database.MySQL && testserver.OnMySQL() }

// scripts has a setup script for each product that a test runs on.
type scripts map[database.Product]string

func everywhere(script string) scripts {
	return scripts{database.PostgreSQL: script, database.MySQL: script, database.SQLite: script}
}

// each runs test on the products of setup, and on PostgreSQL through PgBouncer too.
func each(t *testing.T, setup scripts, test func(f fixture)) {
	t.Parallel()
	run := func(name string, product database.Product, url func(t *testing.T) string) {
		script, ok := setup[product]
		if !ok {
			return
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture{T: t, bridge: New()}
			var err error
			f.source, err = database.Open(database.Config{Name: "DB", URL: url(t), SetupScript: script})
			f.must(err)
			t.Cleanup(func() { f.must(f.source.Close(context.Background())) })
			f.session, err = f.source.Acquire(t.Context())
			f.must(err)
			defer f.session.Release()
			f.must(f.session.Begin(t.Context(), true))
			test(f)
			f.must(f.session.Commit(t.Context()))
		})
	}
	run("postgres", database.PostgreSQL, func(t *testing.T) string { return testserver.Postgres(t).URL })
	run("pgbouncer", database.PostgreSQL, func(t *testing.T) string { return testserver.PgBouncer(t, testserver.Postgres(t)) })
	run("mariadb", database.MySQL, func(t *testing.T) string { return testserver.MariaDB(t).URL })
	run("sqlite", database.SQLite, func(t *testing.T) string { return testserver.SQLite(t).URL })
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) pick(onPostgres, onMySQL, onSQLite string) string {
	return scripts{database.PostgreSQL: onPostgres, database.MySQL: onMySQL, database.SQLite: onSQLite}[f.source.Product()]
}

func (f fixture) same(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("\n got %s\nwant %s", got, want)
	}
}

// run returns the rows of a statement, or the number that it changed.
func (f fixture) run(text string, args ...value.Value) string {
	f.Helper()
	return f.execute(esql.Statement{Text: text, Args: args})
}

func (f fixture) execute(st esql.Statement) string {
	f.Helper()
	rows, changed, err := f.bridge.Execute(f.Context(), f.session, st)
	f.must(err)
	if changed > 0 {
		return strings.TrimSpace(fmt.Sprintf("%d changed %s", changed, show(rows.Rows...)))
	}
	return show(rows.Rows...)
}

// fails runs a statement or a procedure under a savepoint, as a flow that handles errors does.
func (f fixture) fails(what any, kind failure.Kind, state, text string) {
	f.Helper()
	f.must(f.session.Savepoint(f.Context(), 0))
	var err error
	switch w := what.(type) {
	case esql.Statement:
		_, _, err = f.bridge.Execute(f.Context(), f.session, w)
	case esql.Procedure:
		_, err = f.bridge.Call(f.Context(), f.session, w)
	}
	e, ok := errors.AsType[*esql.DatabaseError](err)
	if !ok {
		f.Errorf("%v: got %v, want a DatabaseError", what, err)
	} else if failure.KindOf(err) != kind || e.State != state || !strings.Contains(err.Error(), text) {
		f.Errorf("%v:\n got %v %s %v\nwant %v %s %s", what, failure.KindOf(err), e.State, err, kind, state, text)
	}
	f.must(f.session.RollbackTo(f.Context(), 0))
}

func show(rows ...[]value.Value) string {
	var lines []string
	for _, row := range rows {
		var cells []string
		for _, v := range row {
			if v.IsNull() {
				cells = append(cells, "NULL")
			} else {
				cells = append(cells, v.Kind().String()+" "+plain(v))
			}
		}
		lines = append(lines, strings.Join(cells, ", "))
	}
	return strings.Join(lines, "; ")
}

func plain(v value.Value) string {
	if v.Kind() == value.Float {
		return fmt.Sprint(v.Float())
	}
	return string(v.AppendPlain(nil))
}

func literal(kind value.Kind, text string) value.Value {
	t := value.Type{Kind: kind}
	if kind == value.Interval {
		t.Qualifier = value.Qualifier{From: value.Day, To: value.Day}
	}
	v, err := value.ParseLiteral(t, text)
	if err != nil {
		panic(err)
	}
	return v
}

func decimal(text string) value.Value { return literal(value.Decimal, text) }

func moment(kind value.Kind) value.Value {
	return value.Moment(kind, time.Date(2031, 5, 6, 7, 8, 9, 123456000, time.UTC))
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	const table = "CREATE TABLE t (b BOOLEAN, i BIGINT, d DECIMAL(12,2), f DOUBLE PRECISION, c VARCHAR(20), x %s, dt DATE, tm TIME(6), ts %s, gt %s, gts %s)"
	each(t, scripts{
		database.PostgreSQL: fmt.Sprintf(table, "BYTEA", "TIMESTAMP", "TIMETZ", "TIMESTAMPTZ"),
		database.MySQL:      fmt.Sprintf(table, "BLOB", "DATETIME(6)", "TIME(6)", "TIMESTAMP(6) NULL"),
		database.SQLite:     fmt.Sprintf(table, "BLOB", "TIMESTAMP", "TIMETZ", "TIMESTAMP WITH TIME ZONE"),
	}, func(f fixture) {
		row := []value.Value{
			value.Bool(true), value.Int(-1 << 63), decimal("2.50"), value.Real(0.1), value.Text("é'?\\"), value.Bytes("\x00\xff"),
			moment(value.Date), moment(value.Time), moment(value.Timestamp), moment(value.GMTTime), moment(value.GMTTimestamp),
		}
		const insert = "INSERT INTO t VALUES (?,?,?,?,?,?,?,?,?,?,?)"
		f.same(f.run(insert, row...), "1 changed")
		want := show(row)
		if f.source.Product() == database.MySQL {
			want = show(append(row[:9:9], moment(value.Time), moment(value.Timestamp)))
		}
		const match = "SELECT * FROM t WHERE b=? AND i=? AND d=? AND f=? AND c=? AND x=? AND dt=? AND tm=? AND ts=? AND gt=? AND gts=?"
		f.same(f.run(match, row...), want)
		f.same(f.execute(esql.Statement{Text: "SELECT * FROM t", Dynamic: true}), want)

		nulls := make([]value.Value, len(row))
		f.run(insert, nulls...)
		f.same(f.run("SELECT * FROM t WHERE i IS NULL"), show(nulls))

		f.same(f.run("UPDATE t SET i=?, d=?, dt=?, tm=?, ts=?, x=?",
			value.Text("7"), value.Text("3.1"), value.Text("2031-05-06"), value.Text("07:08:09.123456"), value.Text("2031-05-06T07:08:09.123456"), value.Bytes("")), "2 changed")
		f.same(f.run("SELECT i, d, dt, tm, ts, x FROM t LIMIT?", value.Int(1)), show([]value.Value{value.Int(7), decimal("3.10"), row[6], row[7], row[8], value.Bytes("")}))
		f.same(f.run("SELECT count(*) FROM t WHERE i > ? AND i = ?", decimal("6.5"), decimal("7.00")), "INTEGER 2")
	})
}

func TestServersKeepDecimalsAndDatesExact(t *testing.T) {
	each(t, scripts{database.PostgreSQL: "", database.MySQL: ""}, func(f fixture) {
		row := []value.Value{decimal("12345678901234567890.1234567890"), decimal("3.00"), moment(value.Date), moment(value.Time), moment(value.Timestamp)}
		f.same(f.run("SELECT ?, ?, ?, ?, ?", row...), show(row))
		f.same(f.run("SELECT ? + ?", decimal("0.10"), decimal("0.2")), "DECIMAL 0.30")
		if f.source.Product() == database.MySQL {
			const odd = "SELECT CAST(1 AS UNSIGNED), 18446744073709551615, CAST('100:00:00' AS TIME)"
			for _, dynamic := range []bool{false, true} {
				f.same(f.execute(esql.Statement{Text: odd, Dynamic: dynamic}), "INTEGER 1, DECIMAL 18446744073709551615, CHARACTER 100:00:00")
			}
			return
		}
		f.run("SET LOCAL TIME ZONE 'Asia/Tokyo'")
		row = []value.Value{moment(value.Timestamp), moment(value.GMTTimestamp), moment(value.GMTTime)}
		f.same(f.run("SELECT ?, ?, ?", row...), show(row))
		f.same(f.run("SELECT 'infinity'::date, (ARRAY[4,5])[:n]::text FROM (SELECT 1 n) x"), "CHARACTER infinity, CHARACTER {4}")
		f.fails(esql.Statement{Text: "SELECT 'a'::text = ?", Args: []value.Value{decimal("1.5")}}, failure.Own, "42883", "operator")
		f.fails(esql.Statement{Text: "SELECT 1 --\r; COMMIT", Dynamic: true}, failure.Own, "42000", "second statement")
		f.fails(esql.Statement{Text: "CREATE VIEW v AS SELECT ?", Args: row[:1], Dynamic: true}, failure.Own, "42000", "takes no parameters")
	})
}

func TestStatements(t *testing.T) {
	each(t, everywhere("CREATE TABLE t (id INTEGER PRIMARY KEY, c VARCHAR(9))"), func(f fixture) {
		f.same(f.run("INSERT INTO t VALUES (?, '?'), (2, ':c') /* ? */ -- ?\n;", value.Int(1)), "2 changed")
		if !f.onMySQL() {
			f.same(f.run("INSERT INTO t VALUES (3, ?) RETURNING id", value.Text("x")), "1 changed INTEGER 3")
		}
		f.same(f.run("UPDATE t SET c = c WHERE id > 5"), "")
		if f.source.Product() != database.MySQL {
			f.same(f.run("WITH x AS (SELECT 3 AS id) UPDATE t SET c = c WHERE id IN (SELECT id FROM x)"), "1 changed")
		}

		d, name := DialectOf(f.source), "Wh\"a`t? ]'\\"
		text := "SELECT " + d.Concat("c", "?") + " AS " + d.Quote(name) + ", id, id FROM t WHERE id < 3 ORDER BY 2"
		rows, _, err := f.bridge.Execute(f.Context(), f.session, esql.Statement{Text: text, Args: []value.Value{value.Text("!")}, MaxRows: 2})
		f.must(err)
		f.same(strings.Join(rows.Columns, "|"), name+"|id|id")
		f.same(show(rows.Rows...), "CHARACTER ?!, INTEGER 1, INTEGER 1; CHARACTER :c!, INTEGER 2, INTEGER 2")
	})
}

func TestWhoseErrorItIs(t *testing.T) {
	each(t, everywhere("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)"), func(f fixture) {
		f.run("INSERT INTO t VALUES (3)")
		insert := func(args ...value.Value) esql.Statement {
			return esql.Statement{Text: "INSERT INTO t VALUES (?)", Args: args}
		}
		f.fails(insert(value.Int(1)), failure.Own, f.pick("23505", "23000", "23505"), "data source DB")
		notANumber := f.pick("22P02", "22007", "22018")
		if f.onMySQL() {
			notANumber = "HY000"
		}
		f.fails(insert(value.Text("one")), failure.Own, notANumber, "")
		f.fails(insert(), failure.Own, "07002", "values is 0")
		f.fails(insert(literal(value.Interval, "1")), failure.Own, "07006", "value 1: INTERVAL")
		f.fails(insert(literal(value.Bit, "1")), failure.Own, "07006", "value 1: BIT")
		f.fails(esql.Statement{Text: "SELECT * FROM t", MaxRows: 2}, failure.Own, "54000", "the limit is 2")

		mistakes := map[string]string{
			"SELECT * FROM nowhere":        f.pick("42P01", "42S02", "42S02"),
			"SELECT nought FROM t":         f.pick("42703", "42S22", "42S22"),
			"SELECT id FROM t, t u":        f.pick("42702", "23000", "HY000"),
			"DELETE FROM t WHERE max(id)":  f.pick("42803", "HY000", "HY000"),
			"SELEC 1":                      f.pick("42601", "42000", "42000"),
			"SELECT * FROM t WHERE id=:id": f.pick("42601", "42000", "42000"),
			"{call nowhere}":               f.pick("42883", "42000", "0A000"),
			"SELECT $1":                    "42000",
			"SELECT 'open":                 "42000",
			"SELECT 1; SELECT 2":           "42000",
			"COMMIT":                       "42000",
			"":                             "42000",
		}
		if f.source.Product() == database.MySQL {
			mistakes["DROP TABLE t"], mistakes["/*! COMMIT */"] = "25001", "42000"
		}
		for text, state := range mistakes {
			f.fails(esql.Statement{Text: text}, failure.Environment, state, "")
			f.fails(esql.Statement{Text: text, Dynamic: true}, failure.Own, state, "")
		}
		f.same(f.run("SELECT count(*) FROM t"), "INTEGER 3")
	})
}

func TestLargeResultIsRefused(t *testing.T) {
	each(t, scripts{database.SQLite: ""}, func(f fixture) {
		const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT zeroblob(4000000) FROM n"
		f.session.Memory = memory.New(32<<20).NewShare().Open(f.Context(), func() time.Duration { return 0 })
		f.fails(esql.Statement{Text: endless}, failure.Own, "54000", "maxMessageMemory of 32MiB")
	})
}

func TestDynamicTextsAreNotKept(t *testing.T) {
	each(t, scripts{database.PostgreSQL: "", database.MySQL: ""}, func(f fixture) {
		if f.onMySQL() {
			f.Skip("MySQL shows these counters to no query")
		}
		const status = "(SELECT variable_value FROM information_schema.session_status WHERE variable_name = 'Com_stmt_%s')"
		count := esql.Statement{Dynamic: true, Text: f.pick("SELECT count(*) FROM pg_prepared_statements",
			fmt.Sprintf("SELECT "+status+" - "+status, "prepare", "close"), "")}
		before := f.execute(count)
		for i := range 5 {
			f.execute(esql.Statement{Text: fmt.Sprintf("SELECT %d + ?", i), Args: []value.Value{value.Int(1)}, Dynamic: true})
		}
		f.same(f.execute(count), before)
		f.same(fmt.Sprint(len(f.bridge.statements)), "0")
	})
}

func TestCacheIsBounded(t *testing.T) {
	b := New()
	for i := range maxStatements + 10 {
		if _, err := b.parse(esql.Statement{Text: fmt.Sprint("SELECT ", i)}); err != nil || len(b.statements) > maxStatements {
			t.Fatalf("%d statements are kept, error %v", len(b.statements), err)
		}
	}
}

func TestCheck(t *testing.T) {
	for text, want := range map[string]string{
		`SELECT "?", '?' FROM t WHERE a = ? -- ?`: "false 1",
		"UPDATE t SET a = ?, b = ?":               "true 2",
		"{ CALL s.p(?, 1, ?) }":                   "true 2",
		"SELECT a FROM t # why?":                  "false -1",
		"{? = call f(?)}":                         "write SELECT name(...)",
		"{call}":                                  "{call name(...)}",
		"SELECT ?1":                               "write ? alone",
		"ROLLBACK":                                "control transactions",
	} {
		writes, markers, err := Check(text)
		if got := fmt.Sprint(writes, markers, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
