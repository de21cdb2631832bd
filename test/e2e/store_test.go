package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestTheEmbeddedBrokerOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	const cause = "is full (no space left on device); the broker resumes by itself"
	s := harness.NewServer(t, embedded)
	disk := testserver.NewDiskAt(t, filepath.Join(s.Dir, "state"), 16<<20)
	s.Start()
	s.Run(numbers(0, 100), "put", "Q")

	disk.Fill(0)
	fails(t, s.Try(strings.Repeat("x", 10_000), "put", "Q"), 1, cause)
	same(t, "status has the cause", strings.Contains(s.Run("", "status"), cause), true)
	s.Stop()
	disk.Fill(0)
	s.Start()
	same(t, "status has the cause after a restart", strings.Contains(s.Run("", "status"), cause), true)

	disk.Free()
	testserver.Eventually(t, "the broker resumes", func() bool { return !strings.Contains(s.Run("", "status"), cause) })
	s.Run(numbers(100, 100), "put", "Q")
	same(t, "the queue", s.Run("", "get", "Q"), numbers(0, 200))
}

func TestStatusSaysWhatADamagedStoreLost(t *testing.T) {
	t.Parallel()
	const report = "queue Q was damaged, and 1 message was lost, at position 2"
	s := start(t, embedded)
	s.Run("first\nsecond\nthird\n", "put", "Q")
	s.Stop()
	blocks, _ := filepath.Glob(filepath.Join(s.Dir, "state/brokers/default/jetstream/*/streams/Q_*/msgs/1.blk"))
	same(t, "blocks", len(blocks), 1)
	block, err := os.ReadFile(blocks[0])
	if err == nil {
		err = os.WriteFile(blocks[0], bytes.Replace(block, []byte("second"), []byte("sec0nd"), 1), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}

	s.Start()
	same(t, "the log has the report", strings.Contains(s.Log(), report), true)
	same(t, "status has the report", strings.Contains(s.Run("", "status"), report), true)
	asJSON := strings.Join(strings.Fields(s.Run("", "status", "--json")), "")
	same(t, "JSON has the loss", strings.Contains(asJSON, `"lost":1,"positions":[{"first":2,"last":2}]`), true)
	same(t, "the queue", s.Run("", "get", "Q"), "first\nthird\n")
}
