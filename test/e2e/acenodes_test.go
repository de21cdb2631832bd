package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/aceserver"
	"github.com/integrationserver/integrationserver/test/acetest"
	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// explaining is a module that makes the body the text of the innermost exception.
var explaining = aceserver.Module("Explain", `
	DECLARE e REFERENCE TO InputExceptionList.*[<];
	WHILE e.*[<].Number IS NOT NULL DO MOVE e LASTCHILD; END WHILE;
	SET OutputRoot.BLOB.BLOB = CAST(e.Text AS BLOB CCSID 1208);`)

func TestHTTPRequestOverTLS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes its trust from SSL_CERT_FILE")
	}
	t.Parallel()
	s := harness.NewServer(t, embedded+"Deploy: [app]\nResourceManagers: {HTTPSConnector: {tls: {certFile: own.crt, keyFile: own.key}}}")
	own := writeCertificate(t, s, "own")
	writeCertificate(t, s, "trusted")
	writeCertificate(t, s, "stranger")
	s.Env = append(s.Env, "SSL_CERT_FILE="+s.Dir+"/trusted.crt")
	service := func(name string, secure *tls.Config) string {
		certificate, err := tls.LoadX509KeyPair(s.Dir+"/"+name+".crt", s.Dir+"/"+name+".key")
		ok(t, err)
		secure.Certificates = []tls.Certificate{certificate}
		far := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "answered") }))
		far.TLS, far.Config.ErrorLog = secure, log.New(io.Discard, "", 0)
		far.StartTLS()
		t.Cleanup(far.Close)
		return far.URL
	}
	trusted, stranger := service("trusted", &tls.Config{}), service("stranger", &tls.Config{})
	older := service("trusted", &tls.Config{MaxVersion: tls.VersionTLS12})
	mutual := service("trusted", &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: own.RootCAs, MaxVersion: tls.VersionTLS12})
	misnamed := strings.Replace(trusted, "127.0.0.1", "localhost", 1)
	cases := []struct{ attributes, want string }{
		{trusted, "answered"},
		{stranger, "unknown authority"},
		{stranger + " hostnameChecking=false", "unknown authority"},
		{misnamed, "wanted to match localhost"},
		{misnamed + " hostnameChecking=false", "answered"},
		{older + " allowedCiphers=SSL_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "answered"},
		{older + " allowedCiphers=SSL_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "handshake failure"},
		{older + " protocol=TLSv1.3", "protocol version"},
		{mutual, "handshake failure"},
		{mutual + " keyAlias=own", "answered"},
	}
	s.Write("app/m.esql", explaining)
	for i, c := range cases {
		s.Write(fmt.Sprintf("app/f%d.msgflow", i), acetest.Flow(fmt.Sprint("in: MQInput queueName=IN", i), "call: WSRequest URLSpecifier="+c.attributes,
			"why: Compute computeExpression=Explain", fmt.Sprint("out: MQOutput queueName=OUT", i), "in -> call", "call -> out", "call.failure -> why", "why -> out"))
	}
	s.Start()
	for i, c := range cases {
		ok(t, s.API.Queue("default", fmt.Sprint("IN", i)).Put(t.Context(), []server.Message{{Data: []byte("x")}}))
		if got := awaitBodies(t, s, fmt.Sprint("OUT", i), 1)[0]; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", c.attributes, got)
		}
	}
}

// awaitBodies returns all that is on a queue, once that is at least a number of messages.
func awaitBodies(t *testing.T, s *harness.Server, queue string, count int) (bodies []string) {
	t.Helper()
	testserver.Eventually(t, fmt.Sprint(queue, " has ", count, " messages"), func() bool {
		messages, err := s.API.Queue("default", queue).Browse(t.Context(), 0, 1000)
		bodies = nil
		for _, m := range messages {
			bodies = append(bodies, string(m.Data))
		}
		return err == nil && len(bodies) >= count
	})
	return bodies
}

func TestACallerThatHoldsTheLastConnectionTimesOut(t *testing.T) {
	t.Parallel()
	s := start(t, embedded+"Deploy: [app]\nDataSources: {DB: {maxSize: 1, setupScript: setup.sql}}", "setup.sql", "CREATE TABLE t (who TEXT)",
		"app/m.esql", explaining+
			aceserver.Module("Front", "SET OutputRoot = InputRoot; IF InputRoot.JSON.Data.front THEN INSERT INTO Database.t (who) VALUES ('front'); END IF;")+
			aceserver.Module("Back", "SET OutputRoot = InputRoot; IF InputRoot.JSON.Data.back THEN INSERT INTO Database.t (who) VALUES ('back'); END IF;"),
		"app/front.msgflow", acetest.Flow("in: MQInput queueName=IN messageDomainProperty=JSON", "c: Compute computeExpression=Front dataSource=DB",
			"call: CallableFlowInvoke targetApplication=app targetEndpointName=e requestTimeout=2", "why: Compute computeExpression=Explain",
			"out: MQOutput queueName=OUT", "in -> c", "c -> call", "call -> out", "call.failure -> why", "why -> out"),
		"app/back.msgflow", acetest.Flow("in: CallableFlowInput callableInputEndpoint=e", "c: Compute computeExpression=Back dataSource=DB",
			"reply: CallableFlowReply", "in -> c", "c -> reply"))
	contains(t, s.Log(), "finds the pool empty, the call times out")
	s.Run(`{"front":true,"back":true}`+"\n"+`{"back":true}`+"\n"+`{"back":false}`+"\n", "put", "IN")
	got := awaitBodies(t, s, "OUT", 3)
	contains(t, got[0], "did not reply in time")
	same(t, "the calls that come before any statement", got[1:], []string{`{"back":true}`, `{"back":false}`})
}

func TestMQGetLosesNothingToKills(t *testing.T) {
	t.Parallel()
	const count = 300
	s := start(t, embedded+"Deploy: [app]\nWorkload: {app/f: {additionalInstances: 3, maximumRateMsgsPerSec: 150}}",
		"app/f.msgflow", acetest.Flow("in: MQInput queueName=IN", "get: MQGet queueName=STORE getWithCorrelID=true waitInterval=0 copyMessage=copyEntireMessage",
			"out: MQOutput queueName=OUT", "in -> get", "get -> out", "get.noMessage -> out"))
	var asks, states []server.Message
	var want []string
	for i := range count {
		headers := message.Headers{"Correlation-Id": {strconv.Itoa(i)}}
		want = append(want, fmt.Sprintf("state %03d", i))
		asks, states = append(asks, server.Message{Headers: headers, Data: []byte("missed")}), append(states, server.Message{Headers: headers, Data: []byte(want[i])})
	}
	ok(t, s.API.Queue("default", "STORE").Put(t.Context(), states))
	ok(t, s.API.Queue("default", "IN").Put(t.Context(), asks))
	for done := count / 5; done < count; done += count / 5 {
		awaitBodies(t, s, "OUT", done)
		s.Kill()
		s.Start()
	}
	testserver.Eventually(t, "the input is done", func() bool {
		detail, err := s.API.Queue("default", "IN").Inspect(t.Context())
		return err == nil && detail.Depth == 0
	})
	same(t, "the outputs", slices.Sorted(slices.Values(awaitBodies(t, s, "OUT", count))), want)
}

func TestMQGetRepeatsNothingThroughKills(t *testing.T) {
	t.Parallel()
	const count = 300
	s := start(t, embedded+"Deploy: [app]\nWorkload: {app/f: {additionalInstances: 3, maximumRateMsgsPerSec: 150}}",
		"app/f.msgflow", acetest.Flow("in: MQInput queueName=IN", "get: MQGet queueName=STORE waitInterval=-1",
			"out: MQOutput queueName=OUT", "in -> get", "get -> out"))
	var messages []server.Message
	var want []string
	for i := range count {
		want = append(want, fmt.Sprintf("state %03d", i))
		messages = append(messages, server.Message{Data: []byte(want[i])})
	}
	ok(t, s.API.Queue("default", "STORE").Put(t.Context(), messages))
	ok(t, s.API.Queue("default", "IN").Put(t.Context(), messages))
	for done := count / 5; done < count; done += count / 5 {
		awaitBodies(t, s, "OUT", done)
		s.Kill()
		s.Start()
	}
	for _, queue := range []string{"IN", "STORE"} {
		testserver.Eventually(t, queue+" is empty", func() bool {
			detail, err := s.API.Queue("default", queue).Inspect(t.Context())
			return err == nil && detail.Depth == 0
		})
	}
	same(t, "the outputs", slices.Sorted(slices.Values(awaitBodies(t, s, "OUT", count))), want)
}
