package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// A crash is a server that was killed after its flow had finished a message, and before it could acknowledge that.
type crash struct {
	*harness.Server
	t    *testing.T
	db   *testserver.Database
	link *faultproxy.Proxy
	js   jetstream.JetStream
}

// itemsFlow writes a row for each item of a message. It takes further properties of two nodes.
func itemsFlow(mark, save string) string {
	return fmt.Sprintf(`nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: mark, type: transform, vars: {version: "1"}, %s}
  - {name: items, type: split, items: body.items}
  - {name: save, type: subflow, subflow: save, %s}
`, mark, save)
}

const (
	saveSubflow = "nodes: [{name: row, type: insert, dataSource: DB, table: numbers, " +
		"columns: {n: body.n, version: vars.version}}]"
	threeItems = `{"items": [{"n": 0}, {"n": 1}, {"n": 2}]}`
	isolated   = "placement: {isolate: true}"
)

func beforeCrash(t *testing.T, flow string) *crash {
	t.Helper()
	broker := testserver.NATS(t)
	link, err := faultproxy.Start(broker.Addr)
	ok(t, err)
	t.Cleanup(link.Close)
	conn, err := nats.Connect(broker.Addr)
	ok(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	ok(t, err)
	c := &crash{t: t, db: numbersDB(t), link: link, js: js}
	config := fmt.Sprintf("Brokers: {default: {url: 'nats://%s', ackWait: 1s}}\nDeploy: [app]\n", link.Addr())
	c.Server = start(t, config+dataSource(c.db.URL, ""), "app/f.flow.yaml", flow, "app/save.subflow.yaml", saveSubflow)
	return c
}

// happen leaves the flow to start by hand, so that the message waits until the test lets it come again.
func (c *crash) happen() {
	c.t.Helper()
	c.Run("", "workload", "app/f", "startMode=manual")
	c.happenAfter(func() {})
}

// happenAfter takes a step between the sending of the message and the kill.
func (c *crash) happenAfter(step func()) {
	c.t.Helper()
	stream, err := c.js.StreamNameBySubject(c.t.Context(), "IN")
	ok(c.t, err)
	reached, _ := c.link.HoldAt([]byte("PUB $JS.ACK." + stream + "."))
	_, err = c.js.Publish(c.t.Context(), "IN", []byte(threeItems))
	ok(c.t, err)
	step()
	select {
	case <-reached:
	case <-time.After(time.Minute):
		c.t.Fatal("the message was not acknowledged")
	}
	c.Kill()
	c.link.Cut()
}

func (c *crash) finish() {
	c.t.Helper()
	c.Run("", "start", "app/f")
	awaitDrained(c.t, c.Server)
	testserver.Eventually(c.t, "the cuts change", func() bool { return c.Flow("app/f").CutsPostponed == "" })
	awaitDrained(c.t, c.Server)
	storedOnce(c.t, c.db, 3)
}

// asFirstRelease takes from the saved state what that release did not write.
func (c *crash) asFirstRelease() {
	c.t.Helper()
	data, err := os.ReadFile(filepath.Join(c.Dir, "state/deployments.json"))
	ok(c.t, err)
	var state struct {
		Format       int                       `json:"format"`
		Applications map[string]map[string]any `json:"applications"`
	}
	ok(c.t, json.Unmarshal(data, &state))
	delete(state.Applications["app"], "inForce")
	data, err = json.Marshal(state)
	ok(c.t, err)
	c.Write("state/deployments.json", string(data))
}

func TestANewVersionKeepsTheCutsOfTheOneThatCrashed(t *testing.T) {
	t.Parallel()
	uncut, beforeSplit, afterSplit := itemsFlow("", ""), itemsFlow(isolated, ""), itemsFlow("", isolated)
	narrow, wide := itemsFlow("", "parallel: {width: 2}"), itemsFlow("", "parallel: {width: 3}")
	for name, c := range map[string]struct{ from, to, meanwhile, queue string }{
		"a cut before a split": {uncut, beforeSplit, "no cut", "app.f.CUT.items"},
		"a cut after a split":  {uncut, afterSplit, "no cut", "app.f.CUT.save"},
		"over a split":         {afterSplit, beforeSplit, "a cut before node save", "app.f.CUT.items"},
		"no region":            {narrow, uncut, "a cut before node save (width 2)", "app/f@save@earlier"},
		"a wider region":       {narrow, wide, "a cut before node save (width 2)", "app.f.CUT.save.3-of-3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := beforeCrash(t, c.from)
			s.happen()
			s.Start()
			s.Write("app/f.flow.yaml", c.to)
			contains(t, s.Try("", "deploy", "app").Stderr, "it goes on with "+c.meanwhile+" until", "queue IN")
			contains(t, s.Try("", "status").Stdout, "its cuts then change by themselves")
			s.finish()
			contains(t, s.Run("", "status"), c.queue)
		})
	}
}

func TestAVersionThatCannotKeepTheCutsWaitsForTheRecovery(t *testing.T) {
	t.Parallel()
	cut := itemsFlow("", isolated)
	s := beforeCrash(t, cut)
	s.happen()
	renamed := strings.Replace(cut, "name: save", "name: store", 1)
	s.Write("app/f.flow.yaml", renamed)
	s.Start()
	contains(t, s.Log(), "keeping the stored version", "it has no node save")

	s.Write("other/app/g.flow.yaml", cut)
	s.Write("other/app/save.subflow.yaml", saveSubflow)
	s.Try("", "get", "app.f.CUT.save") // what waits there would be another reason to refuse
	fails(t, s.Try("", "deploy", "app"), 1, "app/f cannot change its cuts yet", "queue IN", "it has no node save")
	fails(t, s.Try("", "deploy", "other/app"), 1, "app/g would read them with other cuts")
	s.Run("", "start", "app/f")
	awaitDrained(t, s.Server)
	s.Run("", "deploy", "app")
}

// The element before the cut writes nothing, so it runs the message again. This time it sends it another way.
func TestARerunThatSendsOtherOutputsRepeatsAndLosesNothing(t *testing.T) {
	t.Parallel()
	flow := func(extra, when string) string {
		return strings.NewReplacer("  - {name: items", extra+"  - {name: items", "  - {name: save",
			"  - {name: some, type: filter, when: "+when+"}\n  - {name: save").Replace(itemsFlow("", isolated))
	}
	s := beforeCrash(t, flow("", "body.n > 0"))
	s.happen()
	s.Write("app/f.flow.yaml", flow("  - {name: copy, type: queueOutput, queue: COPIES}\n", "body.n >= 0"))
	s.Start()
	s.Run("", "start", "app/f")
	testserver.Eventually(t, "it has run again", func() bool { return s.Flow("app/f").Processed == 1 })
	s.Run("", "get", "COPIES") // so that all queues can be empty
	s.finish()
}

func TestCutsWaitInAFolderThatTheFirstReleaseLeftAfterACrash(t *testing.T) {
	t.Parallel()
	uncut, cut := itemsFlow("", ""), itemsFlow("", isolated)
	for name, c := range map[string]struct{ from, to string }{
		"added": {uncut, cut}, "removed": {cut, uncut}, "kept": {cut, cut},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := beforeCrash(t, c.from)
			s.Run("", "workload", "app/f", "startMode=manual")
			s.Stop()
			s.asFirstRelease()
			// The message waits at the start, so it is run with the ids of that release.
			s.happenAfter(func() {
				s.Start()
				s.Run("", "start", "app/f")
			})
			s.asFirstRelease()
			s.Write("app/f.flow.yaml", c.to)
			s.Start()
			s.finish()
		})
	}
}

func TestFilesAndRowsAreReadToTheirEndBeforeCutsChange(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"folder": "type: fileInput, directory: in, records: lines, format: json, pollInterval: 20ms, quietFor: 0",
		"table":  "type: databaseInput, dataSource: DB, tables: events, key: n, delete: true, pollInterval: 20ms",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := numbersDB(t)
			db.Exec(t, "CREATE TABLE events (n INTEGER PRIMARY KEY)")
			flow := strings.Replace(storeFlow("IN", 1, "startMode: manual"), "type: queueInput, queue: IN", input, 1)
			config := embedded + dataSource(db.URL, "") + "Deploy: [app]\n"
			s := start(t, config, "app/f.flow.yaml", flow, "in/a", numbers(0, 3))
			db.Exec(t, "INSERT INTO events VALUES (0), (1), (2)")
			s.Kill()
			s.Configure(config + "Workload: {app/f: {fusionScheme: legacy}}")
			s.Start()
			contains(t, s.Flow("app/f").CutsPostponed, "node read has not been read to its end")
			s.Run("", "start", "app/f")
			testserver.Eventually(t, "the cuts change", func() bool { return len(status(t, s).Flows) == 2 })
			storedOnce(t, db, 3)
		})
	}
}

func TestACutFlowCannotShareItsQueueAndDataSource(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+dataSource(numbersDB(t).URL, "")+"Deploy: [app]",
		"app/f.flow.yaml", storeFlow("IN", 1, ""), "app/g.flow.yaml", storeFlow("IN", 2, ""))
	fails(t, s.Try("", "workload", "app/f", "fusionScheme=legacy"), 1, "app/g also reads IN", "a queue of its own")
}
