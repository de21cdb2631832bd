// Package browser uses the web console of the real binary in headless Chromium.
package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { harness.MainAtFullSpeed(m) }

// TestConsole runs every case in one browser, each with a server and a tab of its own.
func TestConsole(t *testing.T) {
	b := launch(t)
	for name, test := range map[string]func(*testing.T, browser){
		"deploy":       deployAndUndeploy,
		"retune":       retune,
		"outage":       outage,
		"silence":      silentServer,
		"replay":       replay,
		"kafka":        replayOnKafka,
		"trial":        trialAndTap,
		"hostile":      hostileContent,
		"keyboard":     keyboardOnly,
		"200 flows":    manyFlows,
		"sign in":      signIn,
		"prefix":       behindAPrefix,
		"two members":  twoMembers,
		"100 members":  hundredMembers,
		"ace":          aceFlows,
		"calculations": calculations,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

// local has a broker that opens no port and does not wait for the disk, and HTTP inputs on a free port.
const local = "Brokers: {default: {listen: none, sync: 2m}}\nResourceManagers: {HTTPConnector: {ListenerPort: %d}}\n"

// relayFlow copies messages from IN to OUT.
const relayFlow = `
nodes:
  - {name: read, type: queueInput, queue: IN, format: blob}
  - {name: write, type: queueOutput, queue: OUT}
`

// refuseFlow backs out every message on IN.
const refuseFlow = `
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: refuse, type: throw, message: not today}
`

// storeFlow writes the numbers on IN to the data source DB.
const storeFlow = `
nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body.n}}
`

// newServer prepares a server that deploys the application shop, whose flows are given as names and contents in turn.
func newServer(t *testing.T, config string, flows ...string) *harness.Server {
	t.Helper()
	if len(flows) > 0 {
		config += "Deploy: [shop]\n"
	}
	s := harness.NewServer(t, fmt.Sprintf(local, testserver.FreePort(t))+config)
	for i := 0; i < len(flows); i += 2 {
		s.Write("shop/"+flows[i]+".flow.yaml", flows[i+1])
	}
	return s
}

func start(t *testing.T, config string, flows ...string) *harness.Server {
	t.Helper()
	s := newServer(t, config, flows...)
	s.Start()
	return s
}

// dataSource configures DB.
func dataSource(url string) string {
	return fmt.Sprintf("DataSources: {DB: {url: %q, maxSize: 4}}\n", url)
}

// numbers is messages for storeFlow, one to a line, from 1 up.
func numbers(count int) string {
	var b strings.Builder
	for n := range count {
		fmt.Fprintf(&b, "{\"n\":%d}\n", n+1)
	}
	return b.String()
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
