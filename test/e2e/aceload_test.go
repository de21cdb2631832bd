package e2e

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/loadtest"
	"github.com/integrationserver/integrationserver/test/acetest"
	"github.com/integrationserver/integrationserver/test/harness"
)

func sendingTo(queue string) string {
	return acetest.Flow("Input: source", "out: MQOutput queueName="+queue, "Input -> out")
}

// aceWorkspace has an application with a flow that can run and one that cannot, and its shared library.
func aceWorkspace() []string {
	return []string{
		"ws/Shop/application.descriptor", "<d><sharedLibraryReference><libraryName>Lib</libraryName></sharedLibraryReference></d>",
		"ws/Shop/relay.msgflow", acetest.Flow("in: MQInput queueName=IN", "send: Send.subflow", "in -> send"),
		"ws/Shop/java.msgflow", acetest.Flow("in: MQInput queueName=J", "j: JavaCompute", "in -> j"),
		"ws/Shop/relay.test.yaml", "cases: [{name: relays, input: [{text: a}], expect: {queues: {FIRST: [{text: a}]}}}]",
		"ws/Lib/library.descriptor", `<d type="com.ibm.etools.msgbroker.tooling.sharedLibraryNature"/>`,
		"ws/Lib/Send.subflow", sendingTo("FIRST"),
	}
}

func TestWatchFollowsALibraryBesideAProjectAndTheRunFolder(t *testing.T) {
	t.Parallel()
	a := watching(t, "Deploy: [ws/Shop]", aceWorkspace()...)
	a.Write("ws/Lib/Send.subflow", sendingTo("SECOND"))
	a.logs("redeployed", 1)
	a.Run("one\n", "put", "IN", "--wait")
	same(t, "the output", a.Run("", "get", "SECOND"), "one\n")

	a.Write("run/late.bar", zipOf(t, "late/f.flow.yaml", stamping("LATE", 1)))
	a.logs("redeployed", 2)
	a.runs("LATE", 1)

	status := a.Run("", "status")
	for _, want := range []string{"not runnable", "Shop/java: Not runnable: ", "shared library"} {
		if !strings.Contains(status, want) {
			t.Errorf("the status lacks %q:\n%s", want, status)
		}
	}
	fails(t, a.Try("", "undeploy", "Lib"), 1, "shared library Lib is in use: first undeploy Shop")
}

func TestACEsProjectsWithoutAServer(t *testing.T) {
	t.Parallel()
	s, files := harness.NewServer(t, embedded), aceWorkspace()
	for i := 0; i < len(files); i += 2 {
		s.Write(files[i], files[i+1])
	}
	s.Run("", "test", "ws/Shop")
	s.Run("", "package", "ws/Shop", "-o", "all.bar")
	s.Run("", "override", "all.bar", "Send#out.queueName=OTHER")
	fails(t, s.Try("", "override", "all.bar", "relay#inn.queueName=X"), 1, "relay#inn.queueName")

	s.Run("", "package", "ws/Lib", "-o", "lib.bar")
	s.Write("app.bar", zipOf(t, "Shop.appzip", zipOf(t, "application.descriptor", files[1], "relay.msgflow", files[3])))
	fails(t, s.Try("", "validate", "app.bar"), 1, "the shared library Lib is missing")
	contains(t, s.Run("", "validate", "app.bar", "lib.bar"), "Shop/relay: runnable\n  at least once: outputs to ")
}

func TestAWorkspaceIsDeployedWithoutItsEmptyApplication(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+"Deploy: [ws]", append(aceWorkspace(), "ws/Empty/application.descriptor", "<d/>")...)
	contains(t, s.Log(), "application Empty is left out")
	contains(t, s.Try("", "package", "ws", "-o", "all.bar").Stderr, "application Empty has no flows")
	for _, path := range []string{"ws", "all.bar"} {
		result := s.Try("", "deploy", path)
		contains(t, result.Stdout+result.Stderr, "Shop/relay is running", "application Empty is left out")
	}
	fails(t, s.Try("", "deploy", "ws/Empty"), 1, "application Empty has no flows")
}

func TestLoadtestBringsLibrariesAndPolicies(t *testing.T) {
	t.Parallel()
	const load = "phases: [{burst: 20}, {drain: 2m}]\n"
	s := start(t, embedded, append(aceWorkspace(), "ws/Empty/application.descriptor", "<d/>")...)
	s.Write("books.yaml", load+"application: "+sample("books")+"\nsetup: {sqlite: "+sample("books", "schema.sql")+"}\ntable: entries\n"+
		`message: {template: '{"id": {{seq}}, "lane": 1, "qty": 1}'}`)
	same(t, "the books", decode[loadtest.Result](t, s.Run("", "loadtest", "books.yaml", "--json")).Runs[0].Books, balanced(20))

	s.Run("", "package", "ws", "-o", "all.bar")
	s.Write("s.yaml", load+"application: all.bar\nmessage: {template: x}")
	s.Run("", "loadtest", "s.yaml")
	s.Run("", "loadtest", "s.yaml", "--server", s.URL)
	same(t, "what is left on the server", len(status(t, s).Applications), 0)

	s.Write("ws/Lib/Send.subflow", sendingTo("THEIRS"))
	s.Run("", "deploy", "ws/Lib")
	s.Run("", "loadtest", "s.yaml", "--server", s.URL)
	same(t, "the output through the server's own library", s.Run("", "get", "THEIRS", "--max", "1"), "x\n")
	same(t, "what is left on the server", len(status(t, s).Applications), 1)

	s.Write("s.yaml", load+"application: all.bar\nflow: Shop/java\nmessage: {template: x}")
	fails(t, s.Try("", "loadtest", "s.yaml"), 1, "JavaCompute")
}
