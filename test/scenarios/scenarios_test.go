// Package scenarios checks the load tests under scenarios/, and on request runs them.
package scenarios

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/integrationserver/integrationserver/internal/loadtest/scenario"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

var reports = flag.String("reports", "", "run the scenarios, and put their reports in this `folder`, counted from the top of the source tree")

func TestMain(m *testing.M) {
	if flag.Parse(); *reports != "" {
		harness.Main(m)
	}
	os.Exit(m.Run())
}

func each(t *testing.T, pattern string, test func(t *testing.T, path string, s *scenario.Scenario)) {
	paths, err := filepath.Glob(filepath.Join(testserver.Root(), "scenarios", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenario matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".yaml"), func(t *testing.T) {
			s, err := scenario.Load(path, nodes.Builtin())
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, s)
		})
	}
}

func TestEveryScenarioLoadsAndStatesAThreshold(t *testing.T) {
	each(t, "*.yaml", func(t *testing.T, _ string, s *scenario.Scenario) {
		if last := s.Plans[len(s.Plans)-1]; len(last.Thresholds) == 0 {
			t.Errorf("%s has no threshold", last.Name())
		}
	})
}

func TestAutoHasOneConfiguration(t *testing.T) {
	var first []map[string]string
	each(t, "auto-*.yaml", func(t *testing.T, _ string, s *scenario.Scenario) {
		auto := s.Plans[len(s.Plans)-1]
		settings := []map[string]string{auto.SettingsOf(scenario.OfWorkload), auto.SettingsOf(scenario.OfDataSource)}
		if first == nil {
			first = settings
		}
		if diff := cmp.Diff(first, settings); diff != "" || settings[0]["additionalInstances"] != "auto" {
			t.Errorf("its last run has %v:\n%s", settings, diff)
		}
	})
}

// TestMeasure is a benchmark: its thresholds hold only on a quiet machine.
func TestMeasure(t *testing.T) {
	if *reports == "" {
		t.Skip("takes about ten minutes; -reports FOLDER runs it")
	}
	each(t, "*.yaml", func(t *testing.T, path string, s *scenario.Scenario) {
		cmd := exec.Command(harness.Binary(), "loadtest", path, "--out", *reports)
		if s.DataSource != "" {
			cmd.Args = append(cmd.Args, "--database", testserver.OwnPostgres(t, testserver.Durable).URL)
		}
		cmd.Dir, cmd.Stdout, cmd.Stderr = testserver.Root(), os.Stdout, os.Stderr
		exited, err := harness.Spawn(cmd)
		if err != nil {
			t.Fatal(err)
		}
		if <-exited; !cmd.ProcessState.Success() {
			t.Error(cmd.ProcessState)
		}
	})
}
