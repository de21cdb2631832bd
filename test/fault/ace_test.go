package fault

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/yamlfile"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// aceSample is the entry of controls under which the flow is bars/books, in ACE's formats.
const aceSample = "ace"

// aceOverrides point the sample at the rig's queues and database.
const aceOverrides = `Overrides: {"books/store#read.queueName": IN, "books/store#confirm.queueName": OUT, "books/store#save.dataSource": DB}` + "\n"

// writeACESample copies the sample. Its policy gets the case's settings, over the defaults that the cases are written for.
func (r *rig) writeACESample(s *harness.Server) {
	sample := os.DirFS(filepath.Join(testserver.Root(), "bars"))
	must(r.t, fs.WalkDir(sample, "books", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(sample, name)
		text := string(data)
		if path.Ext(name) == ".policyxml" {
			text = r.policy()
		}
		text = strings.Replace(text, `coordinatedTransaction" override="yes"`, `coordinatedTransaction"`, 1) // as most flows come
		if r.noOutput {
			text = strings.Replace(text, "RETURN TRUE", "RETURN FALSE", 1)
		}
		if r.mended {
			text = strings.Replace(text, "entry.qty", "1", 1)
		}
		s.Write(name, text)
		return err
	}))
}

func (r *rig) policy() string {
	settings, problems := yamlfile.Parse("workload", []byte("{"+r.workload+"}"))
	must(r.t, problems.Err())
	elements := "<commitCount>auto</commitCount>"
	for _, field := range settings.Fields {
		elements += fmt.Sprintf("<%s>%s</%[1]s>", field.Key, field.Value.Text)
	}
	return `<policies><policy policyType="WorkloadManagement" policyName="Store">` + elements + "</policy></policies>"
}

// This is the short form of running the whole suite with -under ace.
func TestFaultsOnTheACESample(t *testing.T) {
	on(t, everyDatabase, func(t *testing.T, db *testserver.Database) {
		r := start(t, db, setup{under: aceSample, workload: "additionalInstances: 3, commitCount: 20"})
		s := newStorm(r, *seed, badEvery(250))
		faults := []fault{s.kill, s.kill, r.redeploy, r.brokerProxy.Cut}
		if r.dbProxy != nil {
			faults = slices.Concat(faults, []fault{r.dbProxy.Cut, s.loseCommitReply})
		}
		s.run(600, faults)
		r.balance()
	})
}
