package database

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/pool"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func recovered(t *testing.T, source *Source) (s *Session) {
	t.Helper()
	testserver.Eventually(t, "a working session", func() bool {
		var err error
		if s, err = source.Acquire(t.Context()); err != nil {
			return false
		}
		t.Cleanup(s.Release)
		return s.Ping(t.Context()) == nil
	})
	return s
}

func TestNoCallOutlivesASilentNetwork(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		db.Exec(t, keyedTable)
		proxy, url := db.Proxy(t)
		ctx, ins, query := t.Context(), keyed(Fail), parse(t, "SELECT k FROM t")
		calls := []func(s *Session) error{
			func(s *Session) error { return s.Insert(ctx, ins, []any{int64(9), "prepared"}) },
			func(s *Session) error { _, err := s.Query(ctx, query, nil, 9); return err },
			func(s *Session) error { return s.Savepoint(ctx, 1) },
			func(s *Session) error { return s.Commit(ctx) },
			func(s *Session) error { return s.Rollback(ctx) },
			func(s *Session) error { return s.Ping(ctx) },
		}
		source := openSource(t, Config{URL: url, StatementTimeout: time.Second, IdleTransactionTimeout: time.Hour, Pool: pool.Config{MaxSize: len(calls)}})
		var sessions []*Session
		for i := range calls {
			s := acquire(t, source)
			must(t, s.Begin(ctx, true))
			must(t, s.Insert(ctx, ins, []any{int64(i), "locked"}))
			sessions = append(sessions, s)
		}

		proxy.Silence()
		errs := make(chan error)
		for i, call := range calls {
			go func() { errs <- call(sessions[i]) }()
		}
		kinds, want := map[failure.Kind]int{}, map[failure.Kind]int{failure.Doubtful: len(calls)}
		if onMySQL(db) { // where the two statements could as well be slow ones
			want = map[failure.Kind]int{failure.Timeout: 2, failure.Doubtful: len(calls) - 2}
		}
		for range calls {
			err := <-errs
			wantError(t, err, "no answer")
			kinds[failure.KindOf(err)]++
		}
		same(t, "kinds", kinds, want)
		same(t, "sessions on the database", db.Sessions(t), len(calls))
		same(t, "sessions counted as abandoned", source.Pool().Stats().Abandoned, len(calls))

		proxy.Restore()
		s := recovered(t, source)
		testserver.Eventually(t, "abandoned sessions ended", func() bool {
			stats := source.Pool().Stats()
			return stats.Abandoned == 0 && db.Sessions(t) == stats.Open
		})
		must(t, s.Insert(ctx, ins, []any{int64(0), "free again"}))
	})
}

func TestSilentLoginIsUnreachable(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		proxy, url := db.Proxy(t)
		proxy.Silence()
		source := openSource(t, Config{URL: url, Pool: pool.Config{ConnectTimeout: 200 * time.Millisecond}})
		wantKind(t, source.Ready(t.Context()), failure.Unreachable, "no answer")
	})
}

func TestLostCommitReply(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		proxy, url := db.Proxy(t)
		lost := proxy.LoseReply([]byte(pick(db, "COMMIT\x00", "COMMIT", "")))
		source := openSource(t, Config{URL: url, SetupScript: keyedTable})
		s, row := acquire(t, source), []any{int64(1), "a"}
		must(t, s.Begin(t.Context(), true))
		must(t, s.Insert(t.Context(), keyed(Fail), row))
		wantKind(t, s.Commit(t.Context()), failure.Doubtful, "connection lost")
		<-lost
		same(t, "usable", s.Usable(), false)
		same(t, "the retry is a duplicate", IsDuplicate(recovered(t, source).Insert(t.Context(), keyed(Fail), row)), true)
	})
}

func TestALoneStatementIsNeverSentTwice(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		proxy, url := db.Proxy(t)
		s := acquire(t, openSource(t, Config{URL: url, SetupScript: "CREATE TABLE t (v TEXT)"}))
		proxy.LoseReply([]byte("only once"))
		wantKind(t, try(t, s, "INSERT INTO t VALUES (:v)", "only once"), failure.Doubtful)
		testserver.Eventually(t, "one row", func() bool { return db.Int(t, "SELECT count(*) FROM t") == 1 })
	})
}

func TestCancellingStopsTheStatementOnTheDatabase(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		source := openSource(t, Config{URL: db.URL, StatementTimeout: time.Hour, Pool: pool.Config{MaxSize: 1}})
		s, slow := acquire(t, source), parse(t, slowQuery(db))
		running := func(want int64) func() bool {
			count := pick(db, "SELECT count(*) FROM pg_stat_activity WHERE usename = ? AND wait_event = 'PgSleep'",
				"SELECT count(*) FROM information_schema.processlist WHERE user = ? AND state = 'User sleep'", "")
			return func() bool { return count == "" || db.Int(t, count, db.User) == want }
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		done := make(chan error, 1)
		go func() {
			_, err := s.Exec(ctx, slow, nil)
			done <- err
		}()
		testserver.Eventually(t, "the statement running", running(1))
		cancel()
		wantKind(t, <-done, failure.Shutdown)
		s.Release()
		must(t, source.Close(t.Context()))
		same(t, "sessions left to run on", source.Pool().Stats().Abandoned, 0)
		testserver.Eventually(t, "the statement stopped", running(0))
	})
}

func TestIdleTransactionIsEnded(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		if onMySQL(db) {
			t.Skip("MySQL has no limit on an idle transaction")
		}
		s := acquire(t, openSource(t, Config{URL: db.URL, SetupScript: keyedTable, IdleTransactionTimeout: time.Second}))
		must(t, s.Begin(t.Context(), true))
		must(t, try(t, s, "INSERT INTO t VALUES (1, 'a')"))
		testserver.Eventually(t, "the session ended", func() bool { return db.Sessions(t) == 0 })
		wantKind(t, s.Commit(t.Context()), failure.Doubtful)
	})
}

func TestOnlyTheAbandonedSessionIsEnded(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		bystander := connectTo(t, db, "")
		via := acquire(t, bystander.source)
		var namesakes []any // sessions that once had the bystander's id
		switch id := bystander.backend.identity.(type) {
		case postgresSession:
			namesakes = []any{postgresSession{id.pid, "1"}}
		case mysqlSession:
			namesakes = []any{
				mysqlSession{id.id, id.client, id.server, id.booted - 60},
				mysqlSession{id.id, id.client, "other:3306", id.booted},
				mysqlSession{id.id, "user@other:1", id.server, id.booted},
			}
		}
		for _, identity := range namesakes {
			gone, err := via.source.dialect.(sessionEnder).end(t.Context(), via.conn, &backend{identity: identity})
			must(t, err)
			same(t, "gone", gone, true)
		}
		must(t, bystander.Ping(t.Context()))
	})
}

func TestFailoverAndOutage(t *testing.T) {
	t.Parallel()
	for name, own := range map[string]func(testing.TB, ...testserver.Option) *testserver.Database{"postgres": testserver.OwnPostgres, "mariadb": testserver.OwnMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := own(t)
			source := openSource(t, Config{URL: db.URL, SetupScript: keyedTable})
			s, other := acquire(t, source), acquire(t, source)
			const insert = "INSERT INTO t VALUES (1, 'a')"

			if db.Product == "postgres" {
				must(t, try(t, s, "SET default_transaction_read_only = on"))
			} else {
				db.Exec(t, "SET GLOBAL read_only = ON")
			}
			must(t, s.Begin(t.Context(), true))
			wantKind(t, try(t, s, insert), failure.Environment, "read-only")
			same(t, "usable after a demotion", []bool{s.Usable(), other.Usable()}, []bool{false, false})
			other.Release()

			s = acquire(t, source)
			db.Server.Kill(t)
			wantKind(t, s.Ping(t.Context()), failure.Doubtful)
			_, err := source.Acquire(t.Context())
			wantKind(t, err, failure.Unreachable)
			wantKind(t, source.Health(), failure.Unreachable)

			db.Server.Start(t)
			must(t, try(t, recovered(t, source), insert))
			must(t, source.Health())
			testserver.Eventually(t, "no abandoned session", func() bool { return source.Pool().Stats().Abandoned == 0 })
		})
	}
}

func TestPostgresTriesEachHost(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	proxy, _ := db.Proxy(t)
	proxy.Refuse()
	url, _, _ := strings.Cut(db.URLVia(proxy.Addr()+","+db.Addr), "?")
	must(t, openSource(t, Config{URL: url + "?target_session_attrs=read-write"}).Ready(t.Context()))
}

func TestPostgresAccountThatSwitchesRole(t *testing.T) {
	t.Parallel()
	db := testserver.Postgres(t)
	db.Exec(t, strings.ReplaceAll("GRANT pg_read_all_data TO $user; ALTER ROLE $user SET role = pg_read_all_data", "$user", db.User))
	victim := connectTo(t, db, "")
	via := acquire(t, victim.source)
	testserver.Eventually(t, "the session gone", func() bool {
		gone, err := via.source.dialect.(sessionEnder).end(t.Context(), via.conn, victim.backend)
		must(t, err)
		return gone
	})
	wantKind(t, victim.Ping(t.Context()), failure.Doubtful)
	wantRows(t, via, "SELECT current_user", nil, "pg_read_all_data")
}
