package testserver

import (
	"database/sql"
	"net"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestOwnServerKeepsItsDataThroughStopAndKill(t *testing.T) {
	for name, own := range map[string]func(testing.TB, ...Option) *Database{"postgres": OwnPostgres, "mariadb": OwnMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := own(t)
			db.Exec(t, "CREATE TABLE kept (n int)")
			for i, end := range []func(testing.TB){db.Server.Stop, db.Server.Kill} {
				db.Exec(t, "INSERT INTO kept VALUES (?)", i)
				end(t)
				if db.Admin.Ping() == nil {
					t.Fatal("a stopped server answered")
				}
				db.Server.Start(t)
				if got := db.Int(t, "SELECT count(*) FROM kept"); got != int64(i+1) {
					t.Fatalf("%d rows after the restart, want %d", got, i+1)
				}
				must(t, connect(t, db, db.Addr).Ping())
			}
		})
	}
}

func TestDurableServersWaitForTheDisk(t *testing.T) {
	check := func(t *testing.T, shared, durable *Database, query string) {
		if shared.Int(t, query) != 0 || durable.Int(t, query) != 1 {
			t.Errorf("%s: want 0 on the shared server and 1 on the durable one", query)
		}
	}
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		check(t, Postgres(t), OwnPostgres(t, Durable), "SELECT current_setting('fsync')::bool::int")
	})
	t.Run("mariadb", func(t *testing.T) {
		t.Parallel()
		check(t, MariaDB(t), OwnMariaDB(t, Durable), "SELECT @@innodb_flush_log_at_trx_commit = 1")
	})
}

func TestLostRaceForAPortIsRetried(t *testing.T) {
	retried := func(t *testing.T, start func(port) error) {
		attempts := 0
		p, err := onFreePort(func(p port) error {
			if attempts++; attempts == 1 {
				rival, err := net.Listen("tcp", p.addr())
				must(t, err)
				defer rival.Close()
			}
			return start(p)
		})
		must(t, err)
		t.Cleanup(p.release)
		if attempts != 2 {
			t.Errorf("%d attempts, want 2", attempts)
		}
	}
	for name, own := range map[string]func(testing.TB, ...Option) *Database{"postgres": OwnPostgres, "mariadb": OwnMariaDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := own(t).Server
			s.Stop(t)
			retried(t, s.start)
		})
	}
	t.Run("nats", func(t *testing.T) {
		n := NATS(t)
		n.Stop(t)
		retried(t, n.start)
	})
}

func TestPgBouncerSharesBackendsBetweenClients(t *testing.T) {
	db := Postgres(t)
	url := PgBouncer(t, db)
	backends := map[int]bool{}
	const clients = 5
	for range clients {
		conn, err := sql.Open("postgres", url)
		must(t, err)
		defer conn.Close()
		var pid int
		must(t, conn.QueryRow("SELECT pg_backend_pid()").Scan(&pid))
		backends[pid] = true
	}
	if len(backends) == clients {
		t.Error("each client has a backend of its own")
	}
}

func TestNATSKeepsItsStoreAndTweaksThroughARestart(t *testing.T) {
	broker := NATS(t, func(o *server.Options) { o.ServerName = "tweaked" })
	dial := func() jetstream.JetStream {
		conn, err := nats.Connect(broker.URL, nats.NoReconnect())
		must(t, err)
		t.Cleanup(conn.Close)
		if name := conn.ConnectedServerName(); name != "tweaked" {
			t.Errorf("the server is named %q", name)
		}
		js, err := jetstream.New(conn)
		must(t, err)
		return js
	}
	_, err := dial().CreateStream(t.Context(), jetstream.StreamConfig{Name: "KEPT"})
	must(t, err)
	broker.Stop(t)
	broker.Start(t)
	_, err = dial().Stream(t.Context(), "KEPT")
	must(t, err)
}
