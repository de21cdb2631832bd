package callable_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/test/aceserver"
	"github.com/integrationserver/integrationserver/test/acetest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

var modules = aceserver.Module("Ask", `
	SET OutputRoot = InputRoot;
	SET OutputRoot.JSON.Data.day = DATE '2030-02-28';
	SET OutputRoot.MQRFH2.usr.tenant = 'acme';
	SET OutputLocalEnvironment.Variables.factor = 1.50;
	SET OutputLocalEnvironment.Destination.CallableFlow.Target = InputRoot.JSON.Data.target;
	SET Environment.CallableFlow.UserContext.n = InputRoot.JSON.Data.n;`,
) + aceserver.Module("Work", `
	IF InputRoot.JSON.Data.n < 0 THEN THROW USER EXCEPTION VALUES('negative'); END IF;
	IF InputRoot.JSON.Data.n = 0 THEN RETURN FALSE; END IF;
	SET OutputRoot.XMLNSC.r.(XMLNSC.Attribute)tenant = InputRoot.MQRFH2.usr.tenant;
	SET OutputRoot.XMLNSC.r.v = InputRoot.JSON.Data.n * InputLocalEnvironment.Variables.factor;
	SET OutputRoot.XMLNSC.r.next = InputRoot.JSON.Data.day + INTERVAL '1' DAY;
	SET OutputRoot.XMLNSC.r.seen = Environment.CallableFlow.UserContext.n;
	SET OutputLocalEnvironment.Variables.by = 'worker';`,
) + aceserver.Module("Show", `
	SET OutputRoot = InputRoot;
	SET OutputRoot.XMLNSC.r.by = InputLocalEnvironment.Variables.by;
	SET OutputRoot.XMLNSC.r.asked = Environment.CallableFlow.UserContext.n;`,
) + aceserver.Module("Explain", `
	DECLARE e REFERENCE TO InputExceptionList.*[<];
	WHILE e.*[<].Number IS NOT NULL DO MOVE e LASTCHILD; END WHILE;
	SET OutputRoot.JSON.Data.n = InputRoot.JSON.Data.n;
	SET OutputRoot.JSON.Data.why = e.Text;`)

const answer = `<r tenant="acme"><v>3.00</v><next>2030-03-01</next><by>worker</by><asked>2</asked></r>`

func worker(more ...string) map[string]string {
	return map[string]string{"m.esql": modules, "work.msgflow": acetest.Flow(append(more,
		"in: CallableFlowInput callableInputEndpoint=work supportedDomains[supportedMessageDomain=JSON]",
		"work: Compute computeExpression=Work computeMode=destinationAndMessage", "reply: CallableFlowReply supportedDomains[supportedMessageDomain=XMLNSC]",
		"in -> work", "work -> reply")...)}
}

// caller has a node named call, and one named got that takes its outcome.
func caller(got string, lines ...string) map[string]string {
	return map[string]string{"m.esql": modules, "ask.msgflow": acetest.Flow(append(lines,
		"in: MQInput queueName=IN messageDomainProperty=JSON", "ask: Compute computeExpression=Ask computeMode=destinationAndMessage",
		"show: Compute computeExpression=Show", "out: MQOutput queueName=OUT", "explain: Compute computeExpression=Explain", "failed: MQOutput queueName=FAILED",
		"in -> ask", "ask -> call", got+" -> show", "show -> out", got+".failure -> explain", "explain -> failed")...)}
}

func syncCaller(attributes string) map[string]string {
	return caller("call", "call: CallableFlowInvoke targetApplication=back targetEndpointName=work "+attributes)
}

func asyncCaller(attributes string) map[string]string {
	return caller("got", "got: CallableFlowAsyncResponse asyncResponseCorrelator=C",
		"call: CallableFlowAsyncInvoke asyncResponseCorrelator=C targetApplication=back targetEndpointName=work "+attributes)
}

func TestACallerGetsTheReplyTheFailureOrATimeOut(t *testing.T) {
	for name, files := range map[string]map[string]string{"sync": syncCaller("requestTimeout=1"), "async": asyncCaller("requestTimeout=1")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := aceserver.New(t)
			s.MustInstall("front", files)
			s.Put("IN", `{"n":7}`)
			absent := `{"n":7,"why":"no flow that is running here has the endpoint back\/work"}`
			s.Expect("FAILED", absent)

			s.MustInstall("back", worker())
			s.Put("IN", `{"n":2}`, `{"n":-1}`, `{"n":0}`)
			s.Expect("OUT", answer)
			s.Expect("FAILED", absent, `{"n":-1,"why":"the called flow back\/work failed at node work: `, `{"n":0,"why":"back\/work did not reply in time (1s); it took the call`)
		})
	}
}

func TestTheCalledFlowCanCatchItsFailureAndReply(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("back", worker("explain: Compute computeExpression=Explain", "in.catch -> explain", "explain -> reply"))
	s.MustInstall("front", map[string]string{"f.msgflow": acetest.Flow("in: MQInput queueName=IN messageDomainProperty=JSON",
		"call: CallableFlowInvoke targetApplication=back targetEndpointName=work", "out: MQOutput queueName=OUT", "in -> call", "call -> out")})
	s.Put("IN", `{"n":-1}`)
	s.Expect("OUT", `{"n":-1,"why":"User generated exception"}`)
}

func TestAnotherFlowCanAnswerAfterAFurtherCall(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("far", worker())
	s.MustInstall("back", map[string]string{
		"first.msgflow": acetest.Flow("in: CallableFlowInput callableInputEndpoint=work",
			"on: CallableFlowAsyncInvoke asyncResponseCorrelator='step 1' targetApplication=far targetEndpointName=work", "in -> on"),
		"second.msgflow": acetest.Flow("got: CallableFlowAsyncResponse asyncResponseCorrelator='step 1'", "reply: CallableFlowReply", "got -> reply"),
	})
	s.MustInstall("front", syncCaller(""))
	s.Put("IN", `{"n":2}`)
	s.Expect("OUT", answer)
}

func TestAResponseKeepsTheHTTPRequestThatTheCalledFlowDropped(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("back", worker())
	files := asyncCaller("")
	files["m.esql"] = aceserver.Module("Ask", `
		SET OutputRoot = InputRoot;
		SET OutputLocalEnvironment.Destination.HTTP.RequestIdentifier = X'0A0B';`,
	) + aceserver.Module("Show", `SET OutputRoot.XMLNSC.request = InputLocalEnvironment.Destination.HTTP.RequestIdentifier;`) + aceserver.Module("Explain", "")
	s.MustInstall("front", files)
	s.Put("IN", `{"n":2}`)
	s.Expect("OUT", "<request>0A0B</request>")
}

func TestAsynchronousCallsOutlastTheServerAndWaitForTheirTarget(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("front", asyncCaller(""))
	s.Put("IN", `{"n":2}`, `{"n":2}`)
	s.Await("SYSTEM.CALLS.C", 2)
	s.Restart()
	s.MustInstall("back", worker())
	s.Expect("OUT", answer, answer)
	s.Await("SYSTEM.CALLS.C", 0)
}

func TestNoCallIsLostToRedeployments(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("back", worker())
	s.MustInstall("front", syncCaller(""))
	const rounds, each = 5, 20
	for round := range rounds {
		s.Put("IN", strings.Fields(strings.Repeat(`{"n":2} `, each))...)
		changed := worker()
		changed["m.esql"] += fmt.Sprintln("--", round)
		s.MustInstall("back", changed)
	}
	s.Await("OUT", rounds*each)
}

func TestWhatHasNowhereToGoIsBackedOut(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("back", worker())
	s.MustInstall("front", map[string]string{
		"f.msgflow": acetest.Flow("in: MQInput queueName=IN messageDomainProperty=JSON", "got: CallableFlowAsyncResponse asyncResponseCorrelator=C", "reply: CallableFlowReply",
			"call: CallableFlowAsyncInvoke asyncResponseCorrelator=C targetApplication=back targetEndpointName=work", "in -> call", "got -> reply"),
	})
	for i, c := range []struct{ queue, body, why string }{
		{"IN", `{"n":-1}`, "negative"}, {"IN", `{"n":1}`, "there is no call to answer"}, {"SYSTEM.CALLS.C", "stray", "no packed message tree"},
	} {
		s.Put(c.queue, c.body)
		if got := s.Await("SYSTEM.RESPONSES.C.BACKOUT", i+1)[i].Headers.Get(transport.BackoutError); !strings.Contains(got, c.why) {
			t.Errorf("%s: got %s", c.body, got)
		}
	}
}

func TestAnAsynchronousCallIsMadeOnlyIfItsUnitCommits(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	s.MustInstall("front", map[string]string{"f.msgflow": acetest.Flow("in: MQInput queueName=IN", "fail: Throw",
		"call: CallableFlowAsyncInvoke asyncResponseCorrelator=C targetApplication=back targetEndpointName=work", "in -> call", "call -> fail")})
	s.Put("IN", "x")
	s.Await("IN.BACKOUT", 1)
	s.Await("SYSTEM.CALLS.C", 0)
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	if _, err := s.Install("front", asyncCaller("AddRequestToGroup=true")); err == nil || !strings.Contains(err.Error(), `AddRequestToGroup="true" is not supported`) {
		t.Errorf("got %v", err)
	}
	twice := worker("again: CallableFlowInput callableInputEndpoint=work")
	if _, err := s.Install("back", twice); err == nil || !strings.Contains(err.Error(), "takes the calls to back/work already") {
		t.Errorf("got %v", err)
	}
	report, err := s.Install("front", syncCaller("callPreference=RemoteOnly"))
	if s.OK(err); !strings.Contains(fmt.Sprint(report), "callPreference=RemoteOnly has no effect") {
		t.Errorf("got %v", report)
	}
	s.Put("IN", `{"n":1,"target":"elsewhere"}`)
	s.Expect("FAILED", "the override LocalEnvironment.Destination.CallableFlow.Target is not supported")
}

func TestCredentialsWaitSealedAndReachTheCalledFlow(t *testing.T) {
	t.Parallel()
	s := aceserver.New(t)
	front, back := asyncCaller(""), worker()
	front["m.esql"] = aceserver.Module("Ask", `
		SET OutputRoot.HTTPInputHeader.Authorization = 'TOP-SECRET-1';
		SET OutputLocalEnvironment.Variables.Cookie = 'TOP-SECRET-2';
		SET Environment.CallableFlow.UserContext.Authorization = 'TOP-SECRET-3';`,
	) + aceserver.Module("Show", `
		SET OutputRoot.XMLNSC.r = InputRoot.XMLNSC.r || RIGHT(Environment.CallableFlow.UserContext.Authorization, 3);`,
	) + aceserver.Module("Explain", "")
	back["m.esql"] = aceserver.Module("Work", `
		SET OutputRoot.XMLNSC.r = RIGHT(InputRoot.HTTPInputHeader.Authorization, 3) || RIGHT(InputLocalEnvironment.Variables.Cookie, 3);`)
	s.MustInstall("front", front)
	s.Put("IN", `{}`)
	if call := s.Await("SYSTEM.CALLS.C", 1)[0]; strings.Contains(string(call.Data), "TOP-SECRET") {
		t.Errorf("the queue has %q", call.Data)
	}
	s.Restart()
	s.MustInstall("back", back)
	s.Expect("OUT", "<r>T-1T-2T-3</r>")
}
