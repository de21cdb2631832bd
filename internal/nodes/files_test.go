package nodes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// drop puts a file in the rig's folder "in" that was finished that long ago.
func drop(t *testing.T, rig *flowtest.Rig, name, text string, age time.Duration) {
	t.Helper()
	hidden := filepath.Join(rig.Dir, "in", ".writing")
	must(t, os.MkdirAll(filepath.Dir(hidden), 0o755))
	must(t, os.WriteFile(hidden, []byte(text), 0o644))
	must(t, os.Chtimes(hidden, time.Time{}, time.Now().Add(-age)))
	must(t, os.Rename(hidden, filepath.Join(rig.Dir, "in", name)))
}

func filesIn(rig *flowtest.Rig, dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(rig.Dir, dir))
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

const fromFolder = "nodes:\n- {name: read, type: fileInput, directory: in, quietFor: 10m, pollInterval: 5ms, %s}"

func TestFinishedFilesAreReadInOrderAndPutAway(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	drop(t, rig, "z.csv", "\ufeffid;name\r\n1;Zoë\r\n\r\n2;\r\n", 4*time.Hour)
	drop(t, rig, "broken.json", "[{\"id\":3},\n{\"id\":", 3*time.Hour)
	drop(t, rig, "a.json", `[{"id":5}]`, 2*time.Hour)
	drop(t, rig, "growing.json", `[{"id":6}]`, 0)
	drop(t, rig, "upload.part", `[{"id":7}]`, time.Hour)
	run(t, rig, "{order: queue}", fmt.Sprintf(fromFolder, "")+out)

	testserver.Eventually(t, "three are put away", func() bool { return len(filesIn(rig, "in/archive"))+len(filesIn(rig, "in/quarantine")) == 4 })
	got := awaitMessages(t, rig, "OUT", 4)
	expect(t, bodiesOf(got), `{"id":"1","name":"Zoë"}`, `{"id":"2","name":null}`, `{"id":3}`, `{"id":5}`)
	reason, err := os.ReadFile(filepath.Join(rig.Dir, "in", "quarantine", "broken.json.error"))
	must(t, err)
	expect(t, []string{fmt.Sprint(got[1].Headers["File-Name"], got[1].Headers["File-Record"]), string(reason), fmt.Sprint(filesIn(rig, "in"))},
		"[z.csv] [2]", "broken.json:2*", "[growing.json upload.part]")

	drop(t, rig, "a.json", `[{"id":5}]`, time.Hour)
	awaitMessages(t, rig, "OUT", 5)
	testserver.Eventually(t, "the second of its name is archived too", func() bool { return len(filesIn(rig, "in/archive")) == 3 })
}

func TestAFileIsFinishedAsItWasBegun(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	drop(t, rig, "a.csv", "n\n"+strings.Repeat("1\n", 99), time.Hour)
	asLines := fmt.Sprintf(fromFolder, "records: lines") + out
	slow := run(t, rig, "{maximumRateMsgsPerSec: 1}", asLines)
	testserver.Eventually(t, "it is begun", func() bool { return slow.Status().Processed > 0 })
	slow.Stop(t.Context())

	changed := run(t, rig, "{}", fmt.Sprintf(fromFolder, "records: csv")+out)
	testserver.Eventually(t, "the changed flow says why it waits", func() bool {
		return strings.Contains(changed.Status().Cause, "a.csv was begun with records: lines")
	})
	changed.Stop(t.Context())
	run(t, rig, "{}", asLines)
	awaitMessages(t, rig, "OUT", 100)
}

func TestOneFlowAtATimeHasAFolder(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	drop(t, rig, "one.txt", "a\nb\n", time.Hour)
	first := run(t, rig, "{}", fmt.Sprintf(fromFolder, "records: lines")+out)
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 2)), "a", "b")
	second := run(t, rig, "{}", fmt.Sprintf(fromFolder, "records: whole, pattern: '*.bin'")+other)
	testserver.Eventually(t, "the second waits", func() bool {
		return second.Status().State == workload.Paused && strings.Contains(second.Status().Cause, "another flow or server is reading")
	})
	first.Stop(t.Context())
	drop(t, rig, "two.txt", "c\n", time.Hour)
	drop(t, rig, "two.bin", "\x00\xff\n", time.Hour)
	expect(t, bodiesOf(awaitMessages(t, rig, "OTHER", 1)), "\x00\xff\n")
}

func TestAFileNameFromAMessageStaysInItsFolder(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	outside := filepath.Join(rig.Dir, "outside")
	must(t, os.MkdirAll(filepath.Join(rig.Dir, "out", "taken"), 0o755))
	must(t, os.WriteFile(outside, []byte("kept"), 0o644))
	must(t, os.Symlink(outside, filepath.Join(rig.Dir, "out", "link")))
	plan := rig.Plan(input + "- {name: write, type: fileOutput, directory: out, fileName: body}")

	bad := []string{`"../outside"`, fmt.Sprintf("%q", outside), `"a\\b"`, `".hidden"`, `""`, `null`, `"a\u0000"`, `"taken"`, `"` + strings.Repeat("x", 300) + `"`}
	expect(t, outputs(t, plan, append(bad, `"good.json"`, `"link"`)...), slices.Repeat([]string{"backout write: *"}, len(bad)+1)...)
	good, _ := os.ReadFile(filepath.Join(rig.Dir, "out", "good.json"))
	kept, _ := os.ReadFile(outside)
	expect(t, append(filesIn(rig, "out"), string(good), string(kept)), "good.json", "link", `"good.json"`, "kept")
}
