//go:build unix

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTimersFilesAndTablesRunOnOneMemberAndFailOver(t *testing.T) {
	t.Parallel()
	const count = 2000
	r, shared := start(t, setup{undeployed: true}), t.TempDir()
	var records strings.Builder
	for id := range count {
		fmt.Fprintf(&records, "{\"id\":%d}\n", -id)
	}
	must(t, os.WriteFile(filepath.Join(shared, "all.jsonl"), []byte(records.String()), 0o644))
	r.db.Exec(t, fmt.Sprintf("CREATE TABLE events AS SELECT generate_series(1, %d) AS id", count))
	const store = "workload: {maximumRateMsgsPerSec: 10}\nnodes: [{name: read, %s}, {name: save, type: insert, dataSource: DB, table: entries, columns: {id: body.id}}]"
	flows := map[string]string{
		// With no database, nothing would stop a repeat.
		"sole/timer":  "nodes: [{name: tick, type: timer, interval: 100ms}, {name: out, type: queueOutput, queue: OUT}]",
		"sole/files":  fmt.Sprintf(store, fmt.Sprintf("type: fileInput, directory: %q, quietFor: 0", shared)),
		"sole/tables": fmt.Sprintf(store, "type: databaseInput, dataSource: DB, tables: events, delete: true"),
	}
	eachRunsOnOne := func(members ...*member) {
		t.Helper()
		r.awaitMembers(members...)
		for name := range flows {
			r.worker(name, members...)
			r.holder(name, members...)
		}
	}

	// Each flow is deployed at least once through a member that does not hold it, while another does.
	for _, m := range r.members {
		for name, text := range flows {
			m.Write(name+".flow.yaml", text)
		}
		m.Run("", "deploy", "sole")
	}
	eachRunsOnOne(r.members...)
	for _, m := range r.members {
		m.Kill()
		eachRunsOnOne(r.others(m)...)
		m.Start()
	}
	eachRunsOnOne(r.members...)

	for _, name := range []string{"sole/files", "sole/tables"} {
		r.members[0].Run("", "workload", name, "maximumRateMsgsPerSec=0")
	}
	r.await("all are stored", func() bool { return r.db.Int(t, "SELECT count(DISTINCT id) FROM entries") == 2*count })
	if r.members[0].Run("", "stop", "sole"); r.rows() != 2*count {
		t.Errorf("%d records gave %d rows", 2*count, r.rows())
	}
	seen := map[string]bool{}
	for _, tick := range r.read(outputQueue) {
		if seen[string(tick)] {
			t.Errorf("%s fired twice", tick)
		}
		seen[string(tick)] = true
	}
}
