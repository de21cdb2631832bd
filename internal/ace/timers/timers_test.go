package timers_test

import (
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/aceserver"
	"github.com/integrationserver/integrationserver/test/acetest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const queue = "SYSTEM.TIMEOUTS.T"

var modules = aceserver.Module("Ask", `
	SET OutputRoot = InputRoot;
	SET OutputRoot.MQRFH2.usr.tenant = 'acme';
	SET OutputLocalEnvironment.TimeoutRequest = InputRoot.JSON.Data;
	SET OutputLocalEnvironment.TimeoutRequest.Action = COALESCE(InputRoot.JSON.Data.Action, 'SET');
	IF InputRoot.JSON.Data.after IS NOT NULL THEN
		DECLARE due TIMESTAMP CURRENT_TIMESTAMP + CAST(InputRoot.JSON.Data.after AS INTERVAL SECOND);
		SET OutputLocalEnvironment.TimeoutRequest.StartDate = CAST(due AS DATE);
		SET OutputLocalEnvironment.TimeoutRequest.StartTime = CAST(due AS TIME);
	END IF;`,
) + aceserver.Module("Show", `
	DECLARE r REFERENCE TO InputLocalEnvironment.TimeoutRequest;
	SET OutputRoot.JSON.Data.id = r.Identifier;
	SET OutputRoot.JSON.Data.count = r."Count";
	SET OutputRoot.JSON.Data.last = FIELDNAME(InputRoot.*[<]);
	SET OutputRoot.JSON.Data.tenant = InputRoot.MQRFH2.usr.tenant;
	SET OutputRoot.JSON.Data.text = InputRoot.JSON.Data.text;`,
) + aceserver.Module("Cancel", `
	SET OutputLocalEnvironment.TimeoutRequest.Action = 'CANCEL';
	SET OutputLocalEnvironment.TimeoutRequest.Identifier = InputLocalEnvironment.TimeoutRequest.Identifier;`)

func notified(attributes string, more ...string) string {
	return acetest.Flow(append(more, "due: TimeoutNotification uniqueIdentifier=T "+attributes, "show: Compute computeExpression=Show", "out: MQOutput queueName=OUT", "due -> show", "show -> out")...)
}

func asking(attributes string, more ...string) string {
	return acetest.Flow(append(more, "in: MQInput queueName=IN messageDomainProperty=JSON", "ask: Compute computeExpression=Ask computeMode=destinationAndMessage",
		"set: TimeoutControl uniqueIdentifier=T "+attributes, "in -> ask", "ask -> set")...)
}

func run(t *testing.T, ask, due string) *aceserver.Server {
	t.Helper()
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("app", map[string]string{"m.esql": modules, "ask.msgflow": ask, "due.msgflow": due})
	return s
}

const controlled = "operationMode=controlled"

func TestAutomaticModeFiresAtOnceAndThenAtEachInterval(t *testing.T) {
	s := run(t, asking(""), notified("timeoutInterval=3600"))
	first := `{"id":"T","count":1,"last":"Properties"}`
	s.Expect("OUT", first)
	s.MustInstall("app", map[string]string{"m.esql": modules, "due.msgflow": notified("transactionMode=no")})
	s.Expect("OUT", first, first, `"count":2`)
}

func TestARequestFiresItsCountWithTheStoredMessage(t *testing.T) {
	s := run(t, asking(""), notified(controlled))
	s.Put("IN", `{"Identifier":"late","after":1}`, `{"Identifier":"a","Count":3,"text":"hello"}`)
	s.Expect("OUT", `{"id":"a","count":3,"last":"JSON","tenant":"acme","text":"hello"}`, `"count":2`, `"count":1`, `"late"`)
	s.Await(queue, 0)
}

func TestCancellingAndOverwriting(t *testing.T) {
	s := run(t, asking(""), notified(controlled))
	s.Put("IN", `{"Identifier":"gone","after":1}`, `{"Identifier":"gone","Action":"CANCEL"}`, `{"Identifier":"unknown","Action":"CANCEL"}`,
		`{"Identifier":"open","after":1,"text":"old"}`, `{"Identifier":"open","after":1,"text":"new"}`,
		`{"Identifier":"shut","after":2,"text":"kept","AllowOverwrite":false}`, `{"Identifier":"shut","text":"refused"}`)
	s.Expect("OUT", "new", "kept")
	if got := s.Await(queue+".BACKOUT", 1)[0]; !strings.Contains(got.Headers.Get(transport.BackoutError), "AllowOverwrite FALSE") || !strings.Contains(string(got.Data), "refused") {
		t.Errorf("got %v", got)
	}
	s.Await(queue, 0)
}

func TestAFlowCanCancelTheTimeoutThatStartedIt(t *testing.T) {
	s := run(t, asking(""), notified(controlled, "cancel: Compute computeExpression=Cancel computeMode=destination", "end: TimeoutControl uniqueIdentifier=T", "due -> cancel", "cancel -> end"))
	s.Put("IN", `{"Identifier":"a","Count":1000}`)
	s.Await("OUT", 1)
	s.Await(queue, 0)
	s.Expect("OUT", `"count":1000`)
}

func TestARequestGoesOnWhereItWasAfterARestart(t *testing.T) {
	s := run(t, asking(""), notified(controlled))
	s.Put("IN", `{"Identifier":"a","Count":3,"Interval":1,"IgnoreMissed":false}`)
	s.Await("OUT", 1)
	s.Restart()
	s.Expect("OUT", `"count":3`, `"count":2`, `"count":1`)
	s.Await(queue, 0)
}

func TestNothingFiresThatWasCancelledWhileTheFlowWasStopped(t *testing.T) {
	s := run(t, asking(""), notified(controlled))
	_, err := s.Stop(t.Context(), "app/due")
	s.OK(err)
	s.Put("IN", `{"Identifier":"gone"}`, `{"Identifier":"kept"}`, `{"Identifier":"gone","Action":"CANCEL"}`)
	s.Await("IN", 0)
	_, err = s.Start(t.Context(), "app/due")
	s.OK(err)
	s.Await(queue, 0)
	s.Expect("OUT", "kept")
}

func TestARequestIsSetOnlyIfItsUnitCommits(t *testing.T) {
	s := run(t, asking("", "fail: Throw", "set -> fail"), notified(controlled))
	s.Put("IN", `{"Identifier":"a","after":3600}`)
	s.Await("IN.BACKOUT", 1)
	s.Await(queue, 0)
}

func TestAPartOfTheMessageCanBeStored(t *testing.T) {
	due := acetest.Flow("due: TimeoutNotification uniqueIdentifier=T "+controlled, "out: MQOutput queueName=OUT", "due -> out")
	s := run(t, asking("storedMessageLocation=InputRoot.JSON.Data.part"), due)
	s.Put("IN", `{"Identifier":"a","part":{"list":[1,2]}}`, `{"Identifier":"none"}`)
	if got := string(s.Await("OUT", 1)[0].Data); got != `{"list":[1,2]}` {
		t.Errorf("got %s", got)
	}
	s.Expect("IN.BACKOUT", "none")

	s.MustInstall("app", map[string]string{"due.msgflow": due, "ask.msgflow": acetest.Flow("in: MQInput queueName=IN messageDomainProperty=XMLNSC", "in -> set",
		"set: TimeoutControl uniqueIdentifier=T requestLocation=InputRoot.XMLNSC.m.r storedMessageLocation=InputRoot.XMLNSC.m.sale messageDomain=XMLNSC")})
	s.Put("IN", `<m><r><Action>SET</Action><Identifier>x</Identifier></r><sale id="1"><n>2</n></sale></m>`)
	s.Expect("OUT", "list", `<sale id="1"><n>2</n></sale>`)
}

func TestAFailedTimeoutIsCaughtOrBackedOutAndTheNextStillComes(t *testing.T) {
	failing := []string{"due: TimeoutNotification uniqueIdentifier=T " + controlled, "fail: Throw", "due -> fail"}
	s := run(t, asking(""), acetest.Flow(failing...))
	s.Put("IN", `{"Identifier":"a","Count":2}`)
	s.Expect(queue+".BACKOUT", `"a"`, `"a"`)
	s.Await(queue, 0)
	s.MustInstall("app", map[string]string{"m.esql": modules, "ask.msgflow": asking(""), "due.msgflow": acetest.Flow(append(failing, "out: MQOutput queueName=OUT", "due.catch -> out")...)})
	s.Put("IN", `{"Identifier":"b"}`)
	s.Expect("OUT", `"b"`)
}
