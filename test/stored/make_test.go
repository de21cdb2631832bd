package stored

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

var makeFixture = flag.String("make", "", "store what this build writes under testdata/NAME")

var shop = map[string]string{
	"shop/store.flow.yaml": `nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body.n}}
  - {name: confirm, type: queueOutput, queue: OUT}`,
	"shop/files.flow.yaml": `nodes:
  - {name: read, type: fileInput, directory: inbox, records: lines, quietFor: 1ms, pollInterval: 10ms}
  - {name: write, type: queueOutput, queue: LINES}`,
}

// cutFlow has an element that waits for a member with a tag.
const cutFlow = `nodes:
  - {name: read, type: queueInput, queue: CUT.IN, placement: {tag: edge}}
  - {name: price, type: transform, vars: {total: decimal(body.price) * 2}}
  - {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: int(vars.total)}, placement: {tag: db}}`

// ledgerRow has a number, a text or bytes for each column.
type ledgerRow struct {
	Table string
	Cells []cell
}

type cell struct {
	Number *int64  `json:",omitempty"`
	Text   *string `json:",omitempty"`
	Bytes  []byte  `json:",omitempty"`
}

func TestMakeAFixture(t *testing.T) {
	if *makeFixture == "" {
		return
	}
	dir, err := filepath.Abs(filepath.Join("testdata", *makeFixture))
	must(t, err)
	must(t, os.Mkdir(dir, 0o755)) // one that was released is never made again
	makeWorkingFolder(t, dir)
	makeCluster(t, dir)
}

// makeWorkingFolder leaves the state of a server that died between a commit and its acknowledgement.
func makeWorkingFolder(t *testing.T, dir string) {
	db := testserver.SQLite(t)
	db.Exec(t, numbersTable)
	s := harness.NewServer(t, embedded+dataSource(db))
	for name, text := range shop {
		s.Write(name, text)
	}
	s.Run("", "package", "shop", "-o", filepath.Join(dir, "shop.bar"))
	s.Start()
	s.Run("", "deploy", "shop")
	s.Run("", "workload", "shop/files", "maximumRateMsgsPerSec=0.001")
	s.Write("inbox/a.txt", "one\ntwo\nthree\n")
	testserver.Eventually(t, "a line is read", func() bool { return s.Flow("shop/files").Processed == 1 })
	s.Try(`{"n": null}`, "put", "IN", "--wait")
	s.Run("", "stop", "shop")
	s.Run(`{"n": 1}`+"\n"+`{"n": 2}`, "put", "IN")
	s.Stop()
	pack(t, filepath.Join(dir, "work.zip"), s.Dir, "state", "inbox")

	// The ledger is soon pruned, so its rows are copied as they come.
	growing := []string{"integrationserver_claims", "integrationserver_outputs"}
	for _, table := range growing {
		db.Exec(t, fmt.Sprintf("CREATE TABLE kept_%[1]s AS SELECT * FROM %[1]s WHERE 0", table))
		db.Exec(t, fmt.Sprintf("CREATE TRIGGER keep_%[1]s AFTER INSERT ON %[1]s BEGIN INSERT INTO kept_%[1]s SELECT * FROM %[1]s EXCEPT SELECT * FROM kept_%[1]s; END", table))
	}
	rows := append(dump(t, db, "", "integrationserver_format"), dump(t, db, "", "integrationserver_floors")...)
	s.Start()
	s.Run("", "start", "shop/store")
	testserver.Eventually(t, "both are stored", func() bool { return s.Flow("shop/store").Processed == 2 })
	for _, table := range growing {
		rows = append(rows, dump(t, db, "kept_", table)...)
	}
	data, err := json.Marshal(rows)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "ledger.json"), data, 0o644))
	must(t, os.CopyFS(filepath.Join(dir, "ledger"), os.DirFS(filepath.Join(testserver.Root(), "internal/flowinstance/internal/ledger/schema"))))
}

func dump(t *testing.T, db *testserver.Database, prefix, table string) (dumped []ledgerRow) {
	rows, err := db.Admin.Queryx("SELECT * FROM " + prefix + table)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		values, err := rows.SliceScan()
		must(t, err)
		row := ledgerRow{Table: table}
		for _, value := range values {
			switch value := value.(type) {
			case int64:
				row.Cells = append(row.Cells, cell{Number: &value})
			case string:
				row.Cells = append(row.Cells, cell{Text: &value})
			case []byte:
				row.Cells = append(row.Cells, cell{Bytes: value})
			}
		}
		dumped = append(dumped, row)
	}
	must(t, rows.Err())
	return dumped
}

func makeCluster(t *testing.T, dir string) {
	var store string
	broker := testserver.NATS(t, func(o *natsserver.Options) { store = o.StoreDir })
	db := testserver.SQLite(t)
	db.Exec(t, numbersTable)
	s := harness.NewServer(t, member(broker, "edge")+dataSource(db)+"Deploy: [cut]")
	s.Write("cut/store.flow.yaml", cutFlow)
	s.Start()
	s.Run(`{"price": 4.5}`, "put", "CUT.IN")
	testserver.Eventually(t, "a message is at the cut", func() bool { return s.Flow("cut/store").Processed == 1 })
	s.Run("", "deploy", filepath.Join(dir, "shop.bar"))
	s.Run("", "stop", "shop/store")
	s.Run("", "workload", "shop/store", "additionalInstances=2")
	s.Run(`{"n": 7}`, "put", "IN")
	s.Stop()
	broker.Stop(t)
	pack(t, filepath.Join(dir, "cluster.zip"), store, "jetstream")
}

func pack(t *testing.T, name, from string, folders ...string) {
	chosen := t.TempDir()
	for _, folder := range folders {
		must(t, os.CopyFS(filepath.Join(chosen, folder), os.DirFS(filepath.Join(from, folder))))
	}
	file, err := os.Create(name)
	must(t, err)
	archive := zip.NewWriter(file)
	must(t, archive.AddFS(os.DirFS(chosen)))
	must(t, archive.Close())
	must(t, file.Close())
}
