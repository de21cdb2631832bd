package database

import (
	"context"
	"database/sql/driver"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/pool"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestSavepointsSurviveErrors(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s, ctx := connectTo(t, db, keyedTable), t.Context()
		ins := keyed(Fail)
		must(t, s.Begin(ctx, true))
		must(t, s.Insert(ctx, ins, []any{int64(1), "kept"}))
		must(t, s.Savepoint(ctx, 1))
		must(t, s.Insert(ctx, ins, []any{int64(2), "kept"}))
		for _, badKey := range []any{int64(1), "many"} {
			must(t, s.Savepoint(ctx, 2))
			must(t, s.Insert(ctx, ins, []any{int64(3), "undone"}))
			wantKind(t, s.Insert(ctx, ins, []any{badKey, "bad"}), failure.Own)
			must(t, s.RollbackTo(ctx, 2))
		}
		must(t, s.ReleaseSavepoint(ctx, 1))
		must(t, s.Commit(ctx))
		wantRows(t, s, "SELECT v FROM t", nil, "kept", "kept")

		must(t, s.Begin(ctx, true))
		must(t, try(t, s, "DELETE FROM t"))
		s.Release()
		wantKind(t, try(t, s, "DELETE FROM t"), failure.Transient)
		wantRows(t, acquire(t, s.source), "SELECT v FROM t", nil, "kept", "kept")
	})
}

func TestNothingRunsOutsideASpoiledTransaction(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s, ctx := connectTo(t, db, keyedTable+pick(db, "",
			"CREATE PROCEDURE p() BEGIN ROLLBACK; SIGNAL SQLSTATE '45000'; END",
			"CREATE TRIGGER g BEFORE DELETE ON t BEGIN SELECT RAISE(ROLLBACK, 'no'); END")), t.Context()
		must(t, s.Begin(ctx, true))
		must(t, try(t, s, "INSERT INTO t VALUES (1, 'a')"))
		must(t, s.Savepoint(ctx, 1))
		wantKind(t, try(t, s, pick(db, "SELECT k / 0 FROM t", "CALL p()", "DELETE FROM t")), failure.Own)
		if db.Product != "postgres" {
			wantKind(t, s.RollbackTo(ctx, 1), failure.Own, "earlier error")
		}
		wantKind(t, try(t, s, "INSERT INTO t VALUES (2, 'b')"), failure.Own, "earlier error")
		wantKind(t, s.Commit(ctx), failure.Own, "earlier error")
		same(t, "in a transaction", s.InTransaction(), false)
		wantRows(t, s, "SELECT count(*) FROM t", nil, int64(0))
	})
}

func TestMySQLCannotCommitUnnoticed(t *testing.T) {
	t.Parallel()
	s := connectTo(t, testserver.MariaDB(t), keyedTable+"CREATE PROCEDURE p() COMMIT; CREATE PROCEDURE q() SELECT 7")
	must(t, s.Begin(t.Context(), true))
	wantKind(t, try(t, s, "TRUNCATE t"), failure.Environment, "would commit")
	wantRows(t, s, "CALL q()", nil, int64(7))
	wantKind(t, try(t, s, "CALL p()"), failure.Environment, "procedure committed")
	wantKind(t, s.Commit(t.Context()), failure.Environment)
}

func TestDeferredConstraintFailsTheCommit(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		if db.Product == "mysql" {
			wantKind(t, try(t, connectTo(t, db, keyedTable+"CREATE TABLE c (k INTEGER, FOREIGN KEY (k) REFERENCES t (k))"), "INSERT INTO c VALUES (1)"), failure.Own)
			return
		}
		s := connectTo(t, db, keyedTable+"CREATE TABLE c (k INTEGER REFERENCES t (k) DEFERRABLE INITIALLY DEFERRED)")
		must(t, s.Begin(t.Context(), true))
		must(t, try(t, s, "INSERT INTO c VALUES (1)"))
		wantKind(t, s.Commit(t.Context()), failure.Own)
		wantRows(t, s, "SELECT count(*) FROM c", nil, int64(0))
	})
}

func TestErrorKinds(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, keyedTable+"CREATE TABLE c (n INTEGER CHECK (n > 0));"+pick(db,
			`CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN RAISE 'no' USING ERRCODE = 'ZZ001'; END $$ LANGUAGE plpgsql;
			 CREATE TRIGGER g BEFORE UPDATE ON c FOR EACH ROW EXECUTE FUNCTION f();`,
			"CREATE TRIGGER g BEFORE UPDATE ON c FOR EACH ROW SIGNAL SQLSTATE 'ZZ001';",
			"CREATE TRIGGER g BEFORE UPDATE ON c BEGIN SELECT RAISE(ABORT, 'no'); END;")+"INSERT INTO c VALUES (1)")
		for text, want := range map[string]failure.Kind{
			"INSERT INTO c VALUES (0)":     failure.Own,
			"UPDATE c SET n = 2":           failure.Own,
			"INSERT INTO t (k) VALUES (1)": pick(db, failure.Own, failure.Environment, failure.Own),
			pick(db, "SELECT '{'::json", "INSERT INTO c VALUES ('1x')", "SELECT json('{')"): failure.Own,
			"SELECT nope FROM t":            failure.Environment,
			"SELECT nope(k) FROM t":         failure.Environment,
			"SELECT k FROM t, t u":          failure.Environment,
			"INSERT INTO c VALUES (1, 2)":   failure.Environment,
			"SELEKT 1":                      failure.Environment,
			`SELECT '\'; DELETE FROM c; #'`: pick(db, failure.Environment, -1, failure.Environment),
		} {
			if err := try(t, s, text); want >= 0 {
				wantKind(t, err, want)
			}
		}
		wantRows(t, s, "SELECT n FROM c", nil, int64(1))
	})
}

// MySQL gives these no SQLSTATE of their own. Taken for faults of the environment, one message would pause its flow for good.
func TestBadValuesWithoutAStateOnMySQL(t *testing.T) {
	t.Parallel()
	db := testserver.MariaDB(t)
	s := connectTo(t, db, "CREATE TABLE t (n INTEGER, j JSON); CREATE VIEW positive AS SELECT n FROM t WHERE n > 0 WITH CHECK OPTION")
	cases := map[string]any{
		"INSERT INTO positive VALUES (:n)": int64(-1),
		"SELECT 'a' REGEXP :pattern":       "(",
	}
	if testserver.OnMySQL() {
		db.Exec(t, "CREATE INDEX short ON t ((CAST(j->>'$.s' AS CHAR(3))))")
		cases["INSERT INTO t (j) VALUES (:j)"] = `{"s": "too long"}`
		cases["SELECT ST_GeomFromGeoJSON(:shape)"] = "{}"
		cases["WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < :last) SELECT max(n) FROM c"] = int64(5000)
	}
	for text, value := range cases {
		wantKind(t, try(t, s, text, value), failure.Own)
	}
}

func slowQuery(db *testserver.Database) string {
	return pick(db, "SELECT pg_sleep(600)", "SELECT count(*) FROM (SELECT 1 n UNION SELECT 2 UNION SELECT 3) s WHERE SLEEP(600 + n) >= 0",
		// The first row comes at once, and the second never.
		"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c WHERE n = 1")
}

func TestSlowStatementIsATimeout(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		source := openSource(t, Config{URL: db.URL, StatementTimeout: 500 * time.Millisecond})
		_, err := acquire(t, source).Query(t.Context(), parse(t, slowQuery(db)), nil, 5)
		wantKind(t, err, failure.Timeout)
		must(t, acquire(t, source).Ping(t.Context()))
	})
}

func TestSlowWriteIsATimeoutOnMySQL(t *testing.T) {
	t.Parallel()
	db := testserver.MariaDB(t)
	source := openSource(t, Config{URL: db.URL, SetupScript: keyedTable})
	for want, inTransaction := range map[failure.Kind]bool{failure.Timeout: true, failure.Doubtful: false} {
		s := acquire(t, source)
		same(t, "writes have no limit", s.backend.unlimitedWrites, onMySQL(db))
		if inTransaction {
			must(t, s.Begin(t.Context(), true))
		}
		s.backend.unlimitedWrites, s.backend.deadline = true, 100*time.Millisecond
		wantKind(t, try(t, s, "INSERT INTO t VALUES (SLEEP(600), 'a')"), want, "no answer")
	}
	testserver.Eventually(t, "the statements stopped", func() bool { return source.Pool().Stats().Abandoned == 0 })
}

func TestLockWaitIsTransient(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		holder := connectTo(t, db, keyedTable+"INSERT INTO t VALUES (1, 'a')")
		must(t, holder.Begin(t.Context(), true))
		must(t, try(t, holder, "UPDATE t SET v = 'b'"))
		s := acquire(t, openSource(t, Config{URL: db.URL, StatementTimeout: time.Second}))
		wantKind(t, try(t, s, "UPDATE t SET v = 'c'"), failure.Transient, "ock")
		must(t, holder.Commit(t.Context()))
		must(t, try(t, s, "UPDATE t SET v = 'c'"))
	})
}

func TestDeadlock(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		a := connectTo(t, db, keyedTable+"INSERT INTO t VALUES (0, 'a'), (1, 'a')")
		sessions, update := []*Session{a, acquire(t, a.source)}, parse(t, "UPDATE t SET v = 'b' WHERE k = :k")
		for i, s := range sessions {
			must(t, s.Begin(t.Context(), true))
			_, err := s.Exec(t.Context(), update, []any{int64(i)})
			must(t, err)
		}
		var group errgroup.Group
		for i, s := range sessions {
			group.Go(func() error {
				_, _ = s.Exec(t.Context(), update, []any{int64(1 - i)})
				return s.Commit(t.Context())
			})
		}
		wantKind(t, group.Wait(), failure.Deadlock)
	})
}

func TestSQLiteWritersQueue(t *testing.T) {
	t.Parallel()
	db := testserver.SQLite(t)
	source := openSource(t, Config{URL: db.URL, SetupScript: "CREATE TABLE t (n); INSERT INTO t VALUES (0)", Pool: pool.Config{MaxSize: 8}})
	add := parse(t, "UPDATE t SET n = n + 1")
	var group errgroup.Group
	for range 8 {
		s := acquire(t, source)
		group.Go(func() (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				_, err = s.Exec(t.Context(), add, nil)
			}
			return err
		})
	}
	must(t, group.Wait())
	same(t, "updates", db.Int(t, "SELECT n FROM t"), 80)

	source = openSource(t, Config{URL: db.URL, StatementTimeout: time.Second})
	holder, waiter := acquire(t, source), acquire(t, source)
	must(t, holder.Begin(t.Context(), true))
	wantRows(t, waiter, "SELECT n FROM t", nil, int64(80))
	wantKind(t, waiter.Begin(t.Context(), true), failure.Transient, "other writers")
	holder.Release()
	must(t, waiter.Begin(t.Context(), true))
}

func TestAnEndedContextLeavesTheSessionClean(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, keyedTable)
		ctx, cancel := context.WithCancel(t.Context())
		must(t, s.Begin(ctx, true))
		must(t, try(t, s, "INSERT INTO t VALUES (1, 'a')"))
		cancel()
		wantKind(t, s.Commit(ctx), failure.Shutdown)
		wantRows(t, s, "SELECT count(*) FROM t", nil, int64(0))
	})
}

func TestPreparedStatementsHealAfterAlterTable(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, "CREATE TABLE t (n INTEGER)")
		// heals runs a statement as the engine would: once more if it fails in passing.
		heals := func(run func() error) {
			t.Helper()
			must(t, s.Begin(t.Context(), true))
			if err := run(); err != nil {
				wantKind(t, err, failure.Transient)
				s.Release()
				s = acquire(t, s.source)
				must(t, s.Begin(t.Context(), true))
				must(t, run())
			}
			must(t, s.Commit(t.Context()))
		}
		must(t, try(t, s, "INSERT INTO t (n) VALUES (:n)", int64(1)))
		db.Exec(t, pick(db, "ALTER TABLE t ALTER n TYPE BIGINT", "ALTER TABLE t MODIFY n BIGINT", "SELECT 1"))
		heals(func() error { return try(t, s, "INSERT INTO t (n) VALUES (:n)", int64(1<<40)) })

		wantRows(t, s, "SELECT * FROM t WHERE n = 1", nil, int64(1))
		db.Exec(t, "ALTER TABLE t ADD m INTEGER")
		heals(func() error { return try(t, s, "SELECT * FROM t WHERE n = 1") })
		wantRows(t, s, "SELECT * FROM t WHERE n = 1", nil, int64(1), nil)
	})
}

func TestPostgresStatementsAreRenewed(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	s := connectTo(t, db, "CREATE TABLE t (at DATE)")
	moment := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	must(t, try(t, s, "INSERT INTO t VALUES (:at)", moment))
	db.Exec(t, "ALTER TABLE t ALTER at TYPE TIMESTAMP")
	must(t, s.conn.Raw(func(raw driver.Conn) error {
		raw.(*link).renewer.every = 0
		return nil
	}))
	must(t, try(t, s, "INSERT INTO t VALUES (:at)", moment))
	wantRows(t, s, "SELECT max(at) FROM t", nil, moment)
}
