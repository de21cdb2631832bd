package testserver

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jmoiron/sqlx"
	_ "github.com/lib/pq" // registers "postgres"
)

// Postgres returns a new database on the PostgreSQL server that the test binary shares.
func Postgres(t testing.TB) *Database {
	t.Helper()
	return grantAdminsObjects(t, sharedDatabase(t, &binary.postgres, postgres{}))
}

// OwnPostgres returns a new database on a PostgreSQL server that the test may stop.
func OwnPostgres(t testing.TB, options ...Option) *Database {
	t.Helper()
	return grantAdminsObjects(t, ownDatabase(t, postgres{}, options))
}

// grantAdminsObjects lets the test's account use what Admin creates, as it can
// on the other products.
func grantAdminsObjects(t testing.TB, db *Database) *Database {
	t.Helper()
	db.Exec(t, fmt.Sprintf(`
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO %[1]s;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO %[1]s;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO %[1]s`, db.User))
	return db
}

type postgres struct{}

func (postgres) install(s *Server) (string, error) {
	// Client-only packages can have initdb, but never the server.
	program, err := findProgram("postgres", "postgresql")
	if err != nil {
		return "", err
	}
	if err := s.dir.write("password", s.password); err != nil {
		return "", err
	}
	return program, command{
		path: filepath.Join(filepath.Dir(program), "initdb"),
		args: []string{
			"--pgdata", s.dir.path("data"), "--no-sync", "--encoding=UTF8", "--locale=C",
			"--auth=scram-sha-256", "--username", superuser, "--pwfile", s.dir.path("password"),
		},
		kill: syscall.SIGKILL,
	}.run(s.dir)
}

func (postgres) command(s *Server, p port) command {
	args := []string{
		"-D", s.dir.path("data"), "-h", loopback, "-p", p.String(),
		"--unix_socket_directories=", "--max_connections=300",
	}
	if s.offersTLS {
		args = append(args, "--ssl=on", "--ssl_cert_file="+s.Authority(), "--ssl_key_file="+s.dir.path("key.pem"))
	}
	if !s.durable {
		args = append(args, "--fsync=off", "--full_page_writes=off", "--shared_buffers=32MB")
	}
	return command{
		path:  s.program,
		args:  args,
		ready: "database system is ready to accept",
		stop:  syscall.SIGINT,
		// SIGQUIT skips the checkpoint as a crash does. SIGKILL would leave
		// the backends and their shared memory behind.
		kill: syscall.SIGQUIT,
	}
}

func (postgres) open(s *Server, database string) (*sqlx.DB, error) {
	if database == "" {
		database = "postgres"
	}
	return sqlx.Open("postgres", fmt.Sprintf("host=%[1]s hostaddr=%[1]s port=%s user=%s password=%s dbname=%s sslmode=disable",
		loopback, s.port, superuser, s.password, database))
}

func (postgres) dialect() dialect {
	return dialect{
		product:  "postgres",
		urlQuery: "sslmode=disable",
		create:   []string{"CREATE USER {user} PASSWORD '{password}'", "CREATE DATABASE {name} OWNER {user}"},
		drop:     []string{"DROP DATABASE IF EXISTS {name} WITH (FORCE)", "DROP USER IF EXISTS {user}"},
		sessions: "SELECT count(*) FROM pg_stat_activity WHERE usename = ? AND backend_type = 'client backend'",
	}
}
