package database

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestTargets(t *testing.T) {
	for text, want := range map[string]string{
		"INSERT IGNORE INTO `a b`.T (x) SELECT f(y) FROM u FOR UPDATE": "[INSERT a b.T FUNCTION f]",
		"INSERT t SET x = 1 ON DUPLICATE KEY UPDATE x = VALUES(x)":     "[INSERT t UPDATE t]",
		"REPLACE t VALUES (replace('a', 'b', 'c'))":                    "[INSERT t DELETE t]",
		"UPDATE LOW_PRIORITY t AS a SET x = a.update":                  "[UPDATE t]",
		"BEGIN DELETE FROM t; CALL s.p(1); END":                        "[DELETE t PROCEDURE s.p]",
		"UPDATE t, u SET u.x = t.x":                                    "[]",
		"DELETE u FROM t JOIN u":                                       "[]",
	} {
		var got []string
		for _, target := range readBody(text, MySQL).targets() {
			got = append(got, fmt.Sprint(target.action, " ", target))
		}
		same(t, text, fmt.Sprint(got), want)
	}
}

func TestATransactionThatOnlyReadsCannotWrite(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, "CREATE TABLE t (id INTEGER);"+pick(db,
			"CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1) RETURNING id'; CREATE VIEW v AS SELECT f()",
			"CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN INSERT INTO t VALUES (1); RETURN 1; END; CREATE VIEW v AS SELECT f()", ""))
		write := pick(db, "SELECT * FROM v", "SELECT * FROM v", "INSERT INTO t VALUES (1)")
		must(t, s.Begin(t.Context(), false))
		wantKind(t, try(t, s, write), failure.Environment, "writes: true")
		must(t, s.Rollback(t.Context()))
		same(t, "usable", s.Usable(), true)
		must(t, try(t, s, write))
		wantRows(t, s, "SELECT count(*) FROM t", nil, int64(1))
	})
}

func TestCommitsWaitForTheDisk(t *testing.T) {
	t.Parallel()
	for set, want := range map[string]string{"off": "on", "local": "local", "remote_apply": "remote_apply"} {
		db := testserver.Postgres(t)
		db.Exec(t, "ALTER ROLE "+db.User+" SET synchronous_commit = "+set)
		for _, url := range []string{db.URL, testserver.PgBouncer(t, db)} {
			s := acquire(t, openSource(t, Config{URL: url}))
			wantRows(t, s, "SHOW synchronous_commit", nil, want)
			must(t, try(t, s, "SET synchronous_commit = "+set)) // as a reload would
			must(t, s.Begin(t.Context(), true))
			wantRows(t, s, "SHOW synchronous_commit", nil, want)
			s.Release()
		}
	}
	wantError(t, CheckURL("postgres://h/d?synchronous_commit=off"), "cannot turn")
}

func TestSettingsThatLoseCommits(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		source := openSource(t, Config{URL: db.URL})
		acquire(t, source)
		if remedy := pick(db, "fsync", "innodb_flush_log_at_trx_commit", ""); remedy != "" { // as test servers run
			wantError(t, fmt.Errorf("%s", source.Risk()), remedy)
			return
		}
		same(t, "risk", source.Risk(), "")
		for _, option := range []string{"_synchronous=NORMAL", "_pragma=synchronous(0)", "_journal_mode=OFF"} {
			source := openSource(t, Config{URL: "sqlite:a.db?" + option, Dir: t.TempDir()})
			s, g := acquire(t, source), source.NewGuard()
			wantKind(t, g.Check(t.Context(), s), failure.Environment, "out of the URL", "atLeastOnce")
			wantKind(t, s.BeginGuarded(t.Context(), g), failure.Environment, "out of the URL")
		}
	})
	safe := map[string]string{"innodb_flush_log_at_trx_commit": "1", "log_bin": "OFF", "sync_binlog": "0"}
	same(t, "no binary log", mysqlRisk(safe), "")
	safe["log_bin"] = "ON"
	same(t, "a binary log", mysqlRisk(safe), "set sync_binlog to 1")
}

// guarded runs a statement in a guarded transaction, and commits if that works.
func guarded(t *testing.T, s *Session, g *Guard, text string) error {
	t.Helper()
	if err := s.BeginGuarded(t.Context(), g); err != nil {
		return err
	}
	if err := try(t, s, text); err != nil {
		must(t, s.Rollback(t.Context()))
		return err
	}
	return s.Commit(t.Context())
}

func expecting(s *Session, statements ...SQL) *Guard {
	g := s.source.NewGuard()
	g.Expect(statements)
	return g
}

func TestWritesOutsideTransactionsAreRefusedAhead(t *testing.T) {
	t.Parallel()
	s := connectTo(t, testserver.MariaDB(t), `
		CREATE TABLE m (id INTEGER) ENGINE = MyISAM; CREATE TABLE h (id INTEGER) ENGINE = MEMORY;
		CREATE TABLE t (id INTEGER); CREATE TABLE fired (id INTEGER);
		CREATE VIEW v AS SELECT id FROM m; CREATE VIEW w AS SELECT id FROM v;
		CREATE PROCEDURE p() INSERT INTO w VALUES (1);
		CREATE FUNCTION f() RETURNS INTEGER DETERMINISTIC BEGIN CALL p(); RETURN 1; END;
		CREATE TRIGGER g AFTER UPDATE ON fired FOR EACH ROW INSERT INTO m VALUES (1);
		CREATE PROCEDURE scratch() BEGIN CREATE TEMPORARY TABLE x (id INTEGER); INSERT INTO x VALUES (1); DROP TEMPORARY TABLE x; END`)
	for text, want := range map[string]string{
		"INSERT INTO m VALUES (1)":       "MyISAM",
		"DELETE FROM h":                  "MEMORY",
		"INSERT INTO w VALUES (1)":       "view w",
		"UPDATE fired SET id = 2":        "trigger g",
		"CALL p()":                       "procedure p",
		"SELECT f()":                     "function f",
		"INSERT INTO fired VALUES (1)":   "",
		"INSERT INTO t SELECT id FROM m": "",
		"CALL scratch()":                 "",
	} {
		g := expecting(s, parse(t, text))
		for _, err := range []error{g.Check(t.Context(), s), guarded(t, s, g, text), guarded(t, s, g, text)} {
			if want == "" {
				must(t, err)
			} else {
				wantKind(t, err, failure.Environment, want, "ENGINE = InnoDB", "atLeastOnce")
			}
		}
	}
	wantRows(t, s, "SELECT count(*) FROM m", nil, int64(0))
	must(t, try(t, s, "INSERT INTO m VALUES (1)")) // without a guard
}

func TestSequencesPassTheGuard(t *testing.T) {
	t.Parallel()
	db := testserver.MariaDB(t)
	if onMySQL(db) {
		t.Skip("MySQL has no sequences")
	}
	s := connectTo(t, db, "CREATE TABLE t (id INTEGER); CREATE SEQUENCE q NOCACHE")
	g := expecting(s, TableName("t"))
	for range 2 {
		must(t, guarded(t, s, g, "INSERT INTO t VALUES (NEXTVAL(q))"))
	}
}

func TestATableThatIsAlteredLaterIsRefusedUntilItIsMended(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, "CREATE TABLE t (id INTEGER)")
		insert := &Insert{Table: "t", Columns: []string{"id"}}
		g := expecting(s, insert)
		write := func() error {
			must(t, s.BeginGuarded(t.Context(), g))
			defer s.cleanUp(t.Context())
			return s.Insert(t.Context(), insert, []any{int64(1)})
		}
		must(t, g.Check(t.Context(), s))
		db.Exec(t, pick(db, "ALTER TABLE t SET UNLOGGED", "ALTER TABLE t ENGINE = MyISAM", ""))
		wantKind(t, write(), failure.Environment, pick(db, "SET LOGGED", "ENGINE = InnoDB", ""))
		wantKind(t, g.Check(t.Context(), s), failure.Environment, "ALTER TABLE")
		db.Exec(t, pick(db, "ALTER TABLE t SET LOGGED", "ALTER TABLE t ENGINE = InnoDB", ""))
		must(t, write())
	})
}

func TestAnUnloggedTableBehindATriggerIsNeverCommittedTo(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.Exec(t, `CREATE TABLE t (id int); CREATE UNLOGGED TABLE u (id int);
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO u VALUES (1); RETURN NEW; END';
		CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`)
	for _, url := range []string{db.URL, testserver.PgBouncer(t, db)} {
		s := acquire(t, openSource(t, Config{URL: url}))
		g := expecting(s, TableName("t"))
		for range 2 {
			wantKind(t, guarded(t, s, g, "INSERT INTO t VALUES (1)"), failure.Environment, "ALTER TABLE u SET LOGGED")
			must(t, guarded(t, s, g, "SELECT * FROM u"))
		}
		wantRows(t, s, "SELECT count(*) FROM t", nil, int64(0))
	}
}

func TestAWriteThatNoTextShowsBarsFurtherTransactions(t *testing.T) {
	t.Parallel()
	s := connectTo(t, testserver.MariaDB(t), `CREATE TABLE m (id INTEGER) ENGINE = MyISAM; CREATE TABLE t (id INTEGER);
		CREATE PROCEDURE hidden(fails BOOLEAN) BEGIN
			PREPARE s FROM 'INSERT INTO m VALUES (1)'; EXECUTE s; INSERT INTO t VALUES (1);
			IF fails THEN SIGNAL SQLSTATE '45000'; END IF;
		END`)
	g := expecting(s)
	must(t, guarded(t, s, g, "CALL hidden(false)"))
	wantKind(t, s.BeginGuarded(t.Context(), g), failure.Environment, "no rollback undoes", "stop and start")
	must(t, g.Check(t.Context(), s))
	wantKind(t, guarded(t, s, g, "CALL hidden(true)"), failure.Own)
	wantKind(t, s.BeginGuarded(t.Context(), g), failure.Environment, "remove the rows")
	wantRows(t, s, "SELECT count(*) FROM t", nil, int64(1))
}

func TestAProcedureCannotEndAGuardedTransaction(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, "CREATE TABLE t (id INTEGER);"+pick(db,
			"CREATE PROCEDURE p(ends boolean) LANGUAGE plpgsql AS 'BEGIN INSERT INTO t VALUES (1); IF ends THEN COMMIT; END IF; END'",
			"CREATE PROCEDURE p(ends boolean) BEGIN INSERT INTO t VALUES (1); IF ends THEN COMMIT; END IF; END", ""))
		g := expecting(s, parse(t, "CALL p(true)"))
		wantKind(t, guarded(t, s, g, "CALL p(true)"), failure.Environment, "may not commit")
		wantRows(t, s, "SELECT count(*) FROM t", nil, int64(0))
		must(t, guarded(t, s, g, "CALL p(false)"))
		wantRows(t, s, "SELECT count(*) FROM t", nil, int64(1))
	})
}

func TestADeadlockInAnXATransactionIsADeadlock(t *testing.T) {
	t.Parallel()
	source := openSource(t, Config{
		URL: testserver.MariaDB(t).URL, SetupScript: "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (0), (1)",
	})
	sessions, lock := []*Session{acquire(t, source), acquire(t, source)}, parse(t, "DELETE FROM t WHERE id = :id")
	g, errs := expecting(sessions[0]), make(chan error)
	for i, s := range sessions {
		must(t, s.BeginGuarded(t.Context(), g))
		must(t, try(t, s, "DELETE FROM t WHERE id = :id", int64(i)))
	}
	for i, s := range sessions {
		go func() {
			_, err := s.Exec(t.Context(), lock, []any{int64(1 - i)})
			errs <- err
		}()
	}
	wantKind(t, cmp.Or(<-errs, <-errs), failure.Deadlock)
	for _, s := range sessions {
		must(t, s.Rollback(t.Context()))
		wantRows(t, s, "SELECT count(*) FROM t WHERE id < 0", nil, int64(0))
	}
}
