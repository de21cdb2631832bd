// Package stored opens what earlier releases have stored: each folder under testdata has one of everything.
// Before a format changes, keep one more with: go test ./test/stored -run MakeAFixture -make NAME
package stored

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	embedded     = "Brokers: {default: {listen: none, sync: 2m}}\n"
	numbersTable = "CREATE TABLE numbers (n INTEGER NOT NULL)"
)

func dataSource(db *testserver.Database) string {
	return fmt.Sprintf("DataSources: {DB: {url: %q}}\n", db.URL)
}

func member(broker *testserver.NATSServer, tags string) string {
	return fmt.Sprintf("Cluster: {name: shop, member: a, tags: [%s]}\nBrokers: {default: {url: %q}}\n", tags, broker.URL)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func eachFixture(t *testing.T, test func(t *testing.T, dir string)) {
	t.Parallel()
	dirs, _ := filepath.Glob(filepath.Join(testserver.Root(), "test/stored/testdata/*"))
	if len(dirs) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir) })
	}
}

func unpack(t *testing.T, name, into string) {
	archive, err := zip.OpenReader(name)
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(into, archive))
}

// restore gives a server the fixture's working folder, and a database its ledger.
func restore(t *testing.T, dir string, db *testserver.Database) *harness.Server {
	ddl, err := os.ReadFile(filepath.Join(dir, "ledger", db.Product+".sql"))
	must(t, err)
	s := harness.NewServer(t, embedded+fmt.Sprintf("DataSources: {DB: {url: %q, setupScript: tables.sql}}\n", db.URL))
	s.Write("tables.sql", string(ddl)+strings.Replace(numbersTable, "TABLE", "TABLE IF NOT EXISTS", 1))
	unpack(t, filepath.Join(dir, "work.zip"), s.Dir)
	s.Start() // with its flows stopped

	data, err := os.ReadFile(filepath.Join(dir, "ledger.json"))
	must(t, err)
	var rows []ledgerRow
	must(t, json.Unmarshal(data, &rows))
	for _, row := range rows {
		values := make([]any, len(row.Cells))
		for i, c := range row.Cells {
			if values[i] = c.Bytes; c.Number != nil {
				values[i] = *c.Number
			} else if c.Text != nil {
				values[i] = *c.Text
			}
		}
		db.Exec(t, db.Admin.Rebind("INSERT INTO "+row.Table+" VALUES (?"+strings.Repeat(", ?", len(values)-1)+")"), values...)
	}
	return s
}

func TestTheLedgerStillKnowsWhatWasCommitted(t *testing.T) {
	eachFixture(t, func(t *testing.T, dir string) {
		testserver.EachDatabase(t, func(t *testing.T, db *testserver.Database) {
			t.Parallel()
			s := restore(t, dir, db)
			s.Run("", "start", "shop/store")
			s.Run(`{"n": 3}`, "put", "IN", "--wait")
			if sum := db.Int(t, "SELECT sum(n) FROM numbers"); sum != 3 {
				t.Errorf("the rows add up to %d: messages that were committed have run again", sum)
			}
			want(t, s.Run("", "get", "OUT"), `{"n": 1}`, `{"n": 2}`, `{"n": 3}`)
		})
	})
}

func TestAWorkingFolderCarriesOn(t *testing.T) {
	eachFixture(t, func(t *testing.T, dir string) {
		db := testserver.SQLite(t)
		s := restore(t, dir, db)
		if state := s.Flow("shop/store").State; state != workload.Stopped {
			t.Errorf("a stopped flow is %s", state)
		}
		want(t, s.Run("", "workload", "shop/files"), "0.001", "live change")
		want(t, s.Run("", "browse", "IN.BACKOUT", "--json"), "shop/store", "NOT NULL")
		want(t, s.Run("", "replay", "IN"), "1 message")

		s.Run("", "workload", "shop/files", "maximumRateMsgsPerSec=0")
		s.Run("", "start", "shop/files")
		testserver.Eventually(t, "the file is read", func() bool { return s.Flow("shop/files").Processed >= 2 })
		s.Run("", "stop", "shop/files")
		if lines := s.Run("", "get", "LINES"); lines != "one\ntwo\nthree\n" {
			t.Errorf("the file's lines: %q", lines)
		}
		want(t, s.Run("", "deploy", filepath.Join(dir, "shop.bar")), "shop/store", "shop/files")
	})
}

func restoreCluster(t *testing.T, dir string) (*harness.Server, *testserver.NATSServer, *testserver.Database) {
	broker := testserver.NATS(t, func(o *natsserver.Options) { unpack(t, filepath.Join(dir, "cluster.zip"), o.StoreDir) })
	db := testserver.SQLite(t)
	db.Exec(t, numbersTable)
	return harness.NewServer(t, member(broker, "edge, db")+dataSource(db)), broker, db
}

func TestAClusterCarriesOn(t *testing.T) {
	eachFixture(t, func(t *testing.T, dir string) {
		s, _, db := restoreCluster(t, dir)
		s.Start()
		if f := s.Flow("shop/store"); f.State != workload.Stopped || f.MaxInstances != 3 {
			t.Errorf("the flow is %s, with %d instances", f.State, f.MaxInstances)
		}
		s.Run("", "start", "shop/store")
		testserver.Eventually(t, "the waiting messages are stored", func() bool { return db.Int(t, "SELECT count(*) FROM numbers WHERE n IN (7, 9)") == 2 })
	})
}

// The packages of archives, folders and clusters test the same of their own formats.
func TestNewerFormatsAreRefused(t *testing.T) {
	eachFixture(t, func(t *testing.T, dir string) {
		db := testserver.SQLite(t)
		s := restore(t, dir, db)
		db.Exec(t, "UPDATE integrationserver_format SET version = 999")
		want(t, s.Try("", "start", "shop/store").Stderr, "newer release", "format 999")
		s.Stop()
		s.Write("state/deployments.json", `{"format": 999, "applications": []}`)
		want(t, s.Try("", "run").Stderr, "newer release", "format 999")

		s, broker, _ := restoreCluster(t, dir)
		conn, err := nats.Connect(broker.URL)
		must(t, err)
		defer conn.Close()
		js, err := jetstream.New(conn)
		must(t, err)
		name, err := js.StreamNameBySubject(t.Context(), "IN")
		must(t, err)
		stream, err := js.Stream(t.Context(), name)
		must(t, err)
		config := stream.CachedInfo().Config
		config.Metadata["integrationserver.format"] = "999"
		_, err = js.UpdateStream(t.Context(), config)
		must(t, err)
		s.Start()
		want(t, s.Try("", "start", "shop/store").Stderr, "newer", "999")
	})
}
