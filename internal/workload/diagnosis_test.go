package workload_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func awaitDiagnosis(t *testing.T, diagnose func() workload.Diagnosis, condition workload.Condition, text, node string) {
	t.Helper()
	var last workload.Diagnosis
	defer func() { t.Logf("the last diagnosis: %+v", last) }()
	testserver.Eventually(t, "the diagnosis is "+text, func() bool {
		last = diagnose()
		return last.Condition == condition && regexp.MustCompile(text).MatchString(last.Text) && last.Node == node
	})
}

func present(f *workload.Flow) func() workload.Diagnosis {
	return func() workload.Diagnosis { return f.Status().Diagnosis }
}

func TestTheDiagnosisNamesWhatMessagesWaitFor(t *testing.T) {
	t.Parallel()
	const (
		quick = "\n- {name: quick, type: filter, when: 'true'}"
		slow  = "\n- {name: slow, type: work, wait: 5ms}"
		fail  = "\n- {name: refuse, type: throw, message: '\"no\"'}"
	)
	for _, c := range []struct {
		name, settings, nodes string
		condition             workload.Condition
		text, node            string
	}{
		{"a slow node", "{}", quick + slow, workload.Limited, `^Messages wait for an instance \(1 of 1\), and \d+% of the time goes to node slow\.$`, "slow"},
		{"the rate", "{maximumRateMsgsPerSec: 20}", quick, workload.Limited, `rate limit, maximumRateMsgsPerSec: 20\.$`, ""},
		{"a gate", "{additionalInstances: 3, gate: {name: narrow, limit: 1}}", slow, workload.Limited, `at gate narrow, whose limit is 1`, ""},
		{"order", "{additionalInstances: 3, order: queue}", slow, workload.Limited, `under order: queue, and \d+% of the time goes to node slow`, "slow"},
		{"a cap", "{additionalInstances: 3, startInstancesWhenFlowStarts: true, commitCount: 1}", "\n- {name: slow, type: work, wait: 5ms, concurrentTasks: 1}", workload.Limited, `concurrentTasks`, ""},
		{"the pool", "{additionalInstances: 7, startInstancesWhenFlowStarts: true, commitCount: 1, threadingModel: manual}",
			"\n- {name: ask, type: sql, dataSource: DB, statement: SELECT 1}" + slow, workload.Limited, `goes to waiting for a connection to DB \(maxSize 1\)`, ""},
		{"retries", "{backoutThreshold: 100, order: queue}", quick + fail, workload.Limited, `to be tried again, the latest after failing at node refuse`, "refuse"},
		{"a unit that fills", "{commitCount: 10000, commitInterval: 1h}", quick, workload.Healthy, `^Filling a unit`, ""},
		{"backouts", "{maximumRateMsgsPerSec: 100}", quick + fail, workload.Failing, `^100% of messages are backed out, most of them at node refuse\.$`, "refuse"},
		{"a missing table", "{}", "\n- {name: save, type: insert, dataSource: DB, table: nowhere, columns: {id: body}}", workload.Stuck, `^Paused for \d+s: .*nowhere`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rig := flowtest.NewRig(t)
			if strings.Contains(c.nodes, "DB") {
				rig.AddSource("DB", testserver.Postgres(t).URL, poolOfOne)
			}
			rig.Put("IN", numbers(3000)...)
			f := start(t, rig, c.settings, input+c.nodes)
			awaitDiagnosis(t, present(f), c.condition, c.text, c.node)
		})
	}
}

func TestTheDiagnosisFollowsAFlowThroughItsLife(t *testing.T) {
	t.Parallel()
	rig, b := flowtest.NewRig(t), newBarrier()
	f := start(t, rig, "{}", input+hold, b.node())
	later := func() workload.Diagnosis { return f.DiagnosisAfter(time.Minute) }
	awaitDiagnosis(t, present(f), workload.Idle, "^Idle", "")
	rig.Put("IN", "1")
	b.await(t, 1)
	awaitDiagnosis(t, present(f), workload.Healthy, "first messages", "")
	awaitDiagnosis(t, later, workload.Stuck, `^1 of 1 instances finished nothing in the last 1m\d+s: work is held up in node hold\.$`, "hold")
	b.open()
	awaitDiagnosis(t, present(f), workload.Healthy, "^Keeping up", "")
	awaitDiagnosis(t, later, workload.Idle, "^Idle", "")
	f.Stop(t.Context())
	awaitDiagnosis(t, present(f), workload.Off, "^Stopped", "")
}

func TestAHungInstanceShowsBesideWorkingOnes(t *testing.T) {
	t.Parallel()
	rig, b := flowtest.NewRig(t), newBarrier()
	defer b.open()
	f := start(t, rig, "{additionalInstances: 1, commitCount: 1}", input+"\n- {name: some, type: filter, when: body == 1}"+hold, b.node())
	rig.Put("IN", "1")
	b.await(t, 1)
	rig.Put("IN", "2")
	testserver.Eventually(t, "the other has passed", func() bool { s := f.Status(); return s.Processed == 1 && s.Busy == 1 })
	awaitDiagnosis(t, func() workload.Diagnosis { return f.DiagnosisAfter(time.Minute) }, workload.Stuck, "^1 of 2 instances", "hold")
}

func TestAQuarantinedFileShows(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	if err := os.WriteFile(filepath.Join(rig.Dir, "cut.json"), []byte(`[{"a":1`), 0o644); err != nil {
		t.Fatal(err)
	}
	f := start(t, rig, "{}", "nodes: [{name: read, type: fileInput, directory: ., quietFor: 0}]")
	awaitDiagnosis(t, present(f), workload.Failing, "quarantined a file, 1 since", "read")
}

func TestTheDiagnosisNamesTheServersLimit(t *testing.T) {
	t.Parallel()
	rig, b, host := flowtest.NewRig(t), newBarrier(), &workload.Host{MaxBusy: 1}
	defer b.open()
	startOn(t, host, rig, "{}", input+hold, b.node())
	rig.Put("IN", "1")
	b.await(t, 1)
	rig.Put("OTHER", "1")
	other := startOn(t, host, rig, "{}", "nodes:\n- {name: read, type: queueInput, queue: OTHER}"+hold, b.node())
	awaitDiagnosis(t, present(other), workload.Limited, "its 1 maxBusyInstances", "")
}
