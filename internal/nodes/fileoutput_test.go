package nodes_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

const writeFile = `- {name: write, type: fileOutput, directory: out, fileName: "'a'"`

func contentOfA(t *testing.T, rig *flowtest.Rig) string {
	data, err := os.ReadFile(filepath.Join(rig.Dir, "out", "a"))
	must(t, err)
	return string(data)
}

func TestOnlyTheSameMessageReplacesAFile(t *testing.T) {
	t.Parallel()
	const taken = `backout write: file "a": another file has that name*`
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + writeFile + "}")
	deliver := func(bodies ...string) []string { // under the same identities each time
		jobs := flowtest.Jobs(plan, "source", bodies...)
		must(t, flowinstance.New(plan).Run(t.Context(), jobs, flowinstance.Policy{BackoutThreshold: 1}).Err)
		return linesOf(jobs)
	}
	expect(t, deliver("1", "2"), taken)
	expect(t, deliver("1"))
	expect(t, append(filesIn(rig, "out"), contentOfA(t, rig)), "a", "1")

	if atomicfile.Origin(filepath.Join(rig.Dir, "out", "a")) == "" {
		t.Log("this file system keeps no extended attributes, so content alone tells messages apart")
		return
	}
	// The first message makes other content this time, and the second the same as that.
	expect(t, deliver("3", "3"), taken)
	expect(t, append(filesIn(rig, "out"), contentOfA(t, rig)), "a", "3")
}

func TestTheRecordsOfOneMessageDoNotReplaceEachOther(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + "- {name: each, type: split, items: body}\n" + writeFile + "}")
	expect(t, append(outputs(t, plan, "[1,2]"), contentOfA(t, rig)), "backout write: *", "1")
}

func TestAReplayedMessageFindsItsFile(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	expect(t, outputs(t, rig.Plan(input+writeFile+"}\n- {name: later, type: throw}"), "1"), "backout later: *")
	mended := rig.Plan(input + writeFile + "}")
	expect(t, append(outputs(t, mended, "2", "1"), contentOfA(t, rig)), "backout write: *", "1")
}

func TestAFileIsReplacedOnRequest(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	plan := rig.Plan(input + writeFile + ", ifExists: replace}")
	expect(t, append(outputs(t, plan, "1", "2"), contentOfA(t, rig)), "2")
}

func TestAFlowRemovesTheTemporaryFilesOfACrash(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	dir := filepath.Join(rig.Dir, "out")
	left, others := filepath.Join(dir, ".ABCDEFGHIJKLMNOPQRSTUVWXYZ.tmp"), filepath.Join(dir, ".others.tmp")
	must(t, os.Mkdir(dir, 0o755))
	must(t, os.WriteFile(left, nil, 0o600))
	must(t, os.WriteFile(others, nil, 0o600))
	run(t, rig, "{}", input+writeFile+"}")
	testserver.Eventually(t, "the file is gone", func() bool {
		_, err := os.Stat(left)
		return os.IsNotExist(err)
	})
	_, err := os.Stat(others)
	must(t, err)
}
