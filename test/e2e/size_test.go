package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestSizeMeasuresARunningFlow(t *testing.T) {
	t.Parallel()
	const slowFlow = `
workload: {commitCount: 1}
nodes:
  - {name: read, type: queueInput, queue: %s}
  - {name: call, type: work, wait: 20ms}
`
	s := start(t, embedded+dataSource("sqlite:db.sqlite", "")+"Deploy: [app]",
		"app/slow.flow.yaml", fmt.Sprintf(slowFlow, "SLOW"), "app/other.flow.yaml", fmt.Sprintf(slowFlow, "OTHER"))
	fails(t, s.Try("", "size", "--from", "app/slwo"), 1, `did you mean "app/slow"`)
	fails(t, s.Try("", "size", "--from", "app/slow", "--for", "10ms"), 1, "app/slow: it processed no message")

	s.Run(numbers(0, 5000), "put", "SLOW")
	s.Run(numbers(0, 5000), "put", "OTHER")
	testserver.Eventually(t, "both flows work", func() bool { return s.Flow("app/slow").Processed > 0 && s.Flow("app/other").Processed > 0 })
	got := decode[struct {
		CPUSecondsPerMessage, WaitSecondsPerMessage float64
		Measured, Warnings                          []string
		Settings                                    string
	}](t, s.Run("", "size", "--from", "app/slow", "--for", "2s", "--json"))
	// A unit that straddles the window is counted whole, so no machine is fast enough to get below the node's wait.
	if got.CPUSecondsPerMessage <= 0 || got.CPUSecondsPerMessage+got.WaitSecondsPerMessage < 0.019 {
		t.Errorf("got %+v", got)
	}
	contains(t, fmt.Sprint(got.Measured), "the server's process", "the steady rate is taken to be the measured one")
	contains(t, fmt.Sprint(got.Warnings), "other flows were busy (app/other)")
	contains(t, got.Settings, "  app/slow:")
	same(t, "a pool that the flow does not use is resized", strings.Contains(got.Settings, "DataSources"), false)

	s.Run("", "stop", "app/slow")
	fails(t, s.Try("", "size", "--from", "app/slow"), 1, "app/slow is stopped")
}

func TestSizeNamesTheDataSourceOfTheFlow(t *testing.T) {
	t.Parallel()
	const flow = `
workload: {maximumRateMsgsPerSec: 50}
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: ask, type: sql, dataSource: USED, statement: SELECT 1}
`
	s := start(t, embedded+"DataSources: {OTHER: {url: 'sqlite:a.db'}, USED: {url: 'sqlite:b.db'}}\nDeploy: [app]", "app/ask.flow.yaml", flow)
	s.Run(numbers(0, 5000), "put", "IN")
	var result harness.Result
	testserver.Eventually(t, "a message is measured", func() bool {
		result = s.Try("", "size", "--from", "app/ask", "--for", "200ms")
		return result.Stdout != ""
	})
	contains(t, result.Stdout, "  USED:")
}
