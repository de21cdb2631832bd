package testserver

import (
	"fmt"
	"syscall"
	"testing"
)

// pgBouncerConfig keeps the stock rules for start-up parameters. Round robin
// moves a client between backends as often as it can, which shows up any
// reliance on session state.
const pgBouncerConfig = `[databases]
%[1]s = host=%[2]s port=%[3]s dbname=%[1]s

[pgbouncer]
listen_addr = %[2]s
listen_port = %[4]s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
server_round_robin = 1
max_client_conn = 300
`

// PgBouncer starts PgBouncer in transaction mode in front of a PostgreSQL
// database for the rest of the test, and returns the URL that leads through it.
func PgBouncer(t testing.TB, db *Database) (url string) {
	t.Helper()
	if db.Product != "postgres" {
		t.Fatalf("testserver: PgBouncer cannot serve %s", db.Product)
	}
	program, err := findProgram("pgbouncer", "pgbouncer")
	require(t, err)
	dir, err := newFolder()
	require(t, err)
	t.Cleanup(dir.remove)
	require(t, dir.write("users.txt", fmt.Sprintf("%q %q\n", db.User, db.Password)))

	bouncer := command{path: program, args: []string{"pgbouncer.ini"}, ready: "process up", kill: syscall.SIGKILL}
	var running *process
	listening, err := onFreePort(func(p port) error {
		err := dir.write("pgbouncer.ini", fmt.Sprintf(pgBouncerConfig, db.Name, loopback, db.Server.port, p))
		if err == nil {
			running, err = bouncer.serve(dir)
		}
		return err
	})
	require(t, err)
	t.Cleanup(listening.release)
	t.Cleanup(running.kill)
	return db.URLVia(listening.addr())
}
