// Package e2e uses the real binary as its users do, against real brokers and databases.
package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { harness.Main(m) }

// embedded is a broker that opens no port and does not wait for the disk.
const embedded = "Brokers: {default: {listen: none, sync: 2m}}\n"

// relayFlow copies messages from IN to OUT.
const relayFlow = `
nodes:
  - {name: read, type: queueInput, queue: IN, format: blob}
  - {name: write, type: queueOutput, queue: OUT}
`

// numbersTable has no key, so nothing but the server keeps repeats out of it.
const numbersTable = "CREATE TABLE numbers (n INTEGER NOT NULL, version INTEGER NOT NULL)"

// storeFlow writes the numbers on a queue to the data source DB.
func storeFlow(queue string, version int, workload string) string {
	return fmt.Sprintf(`
workload: {%s}
nodes:
  - {name: read, type: queueInput, queue: %s}
  - {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body.n, version: %d}}
`, workload, queue, version)
}

// dataSource configures DB.
func dataSource(url, settings string) string {
	return fmt.Sprintf("DataSources: {DB: {url: %q, %s}}\n", url, settings)
}

// numbers is count messages for storeFlow, one to a line.
func numbers(from, count int) string {
	var b strings.Builder
	for n := range count {
		fmt.Fprintf(&b, "{\"n\":%d}\n", from+n)
	}
	return b.String()
}

// sample is the path of something under bars/.
func sample(path ...string) string {
	return filepath.Join(append([]string{testserver.Root(), "bars"}, path...)...)
}

// start runs a server whose working folder has the files, given as names and contents in turn.
func start(t *testing.T, config string, files ...string) *harness.Server {
	t.Helper()
	s := harness.NewServer(t, config)
	for i := 0; i < len(files); i += 2 {
		s.Write(files[i], files[i+1])
	}
	s.Start()
	return s
}

// eachDatabaseServer runs a test on the databases that have sessions to count.
func eachDatabaseServer(t *testing.T, test func(*testing.T, *testserver.Database)) {
	t.Parallel()
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, testserver.Postgres(t)) })
	t.Run("mariadb", func(t *testing.T) { t.Parallel(); test(t, testserver.MariaDB(t)) })
}

func status(t *testing.T, s *harness.Server) server.Status {
	t.Helper()
	status, err := s.API.Status(t.Context())
	ok(t, err)
	return status
}

// states gives "APP/FLOW=state" for every flow.
func states(t *testing.T, s *harness.Server) string {
	t.Helper()
	var all []string
	for _, f := range status(t, s).Flows {
		all = append(all, f.Name+"="+string(f.State))
	}
	return strings.Join(all, " ")
}

// storedOnce checks that the table holds each number below count exactly once.
func storedOnce(t *testing.T, db *testserver.Database, count int) {
	t.Helper()
	same(t, "rows", db.Int(t, "SELECT count(*) FROM numbers"), int64(count))
	same(t, "distinct numbers", db.Int(t, "SELECT count(DISTINCT n) FROM numbers WHERE n < ?", count), int64(count))
}

// fails checks a command's exit status, and what it wrote to standard error.
func fails(t *testing.T, result harness.Result, status int, parts ...string) {
	t.Helper()
	if result.Status != status {
		t.Errorf("exit status %d, want %d:\n%s", result.Status, status, result.Stderr)
	}
	contains(t, result.Stderr, parts...)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}
