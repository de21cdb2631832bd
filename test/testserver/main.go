// Package testserver gives tests real, throw-away servers on loopback:
// PostgreSQL, MariaDB, PgBouncer, NATS, RabbitMQ and a stand-in for Kafka, and SQLite files to match.
//
// It reads none of the machine's database settings and connects only to servers
// that it started. Where a program is not installed the test is skipped, or
// fails if the environment variable CI is set.
//
// A package that uses it calls [Main] from its TestMain.
package testserver

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

// binary is what the tests of one test binary share. Tests have no way to pass
// it to each other, so it is a package variable.
var binary struct {
	postgres, mariaDB sharedServer
	rabbit            sharedRabbit
	builds            builds
	skips             skips
}

// Main runs the tests, stops the shared servers, says what was skipped, fails
// on leaked goroutines, and exits.
func Main(m *testing.M, leakOptions ...goleak.Option) {
	os.Exit(run(m, leakOptions))
}

func run(m *testing.M, leakOptions []goleak.Option) int {
	forgetPostgresEnvironment()
	// Tests of servers mostly wait, so more can run than there are cores. -parallel overrides this.
	if !flag.Parsed() {
		_ = flag.Set("test.parallel", strconv.Itoa(max(8, runtime.GOMAXPROCS(0)))) // a number is always accepted
	}
	status := m.Run()
	binary.postgres.close()
	binary.mariaDB.close()
	binary.rabbit.close()
	binary.builds.remove()
	binary.skips.report()
	if status != 0 {
		return status
	}
	if err := goleak.Find(leakOptions...); err != nil {
		fmt.Fprintln(os.Stderr, "testserver: the tests passed but leaked goroutines:", err)
		return 1
	}
	return 0
}

// forgetPostgresEnvironment keeps a developer's PGHOSTADDR or PGSERVICE from
// sending the driver to a real database.
func forgetPostgresEnvironment() {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name) // fails only for a malformed name
		}
	}
}

// A sharedServer starts when a test first needs it.
type sharedServer struct {
	once   sync.Once
	server *Server
	err    error
}

func (s *sharedServer) get(t testing.TB, e engine) *Server {
	t.Helper()
	s.once.Do(func() { s.server, s.err = newServer(e) })
	require(t, s.err)
	return s.server
}

func (s *sharedServer) close() {
	if s.server != nil {
		s.server.close()
	}
}
