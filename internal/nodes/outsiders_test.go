package nodes_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/test/flowtest"
)

func TestNoHeaderFromHTTPSteersAQueue(t *testing.T) {
	t.Parallel()
	steering := []string{
		"Reply-To", "Correlation-Id", "Message-Id", "Backout-Queue", "Kafka-Key", "Nats-Rollup", "Original-Message-Id",
		"Replay-Id", "Cut-Origin", "Delivery-Count", "Undecoded-Format", "Intended-Time", "Mqmd-Replytoq",
	}
	sent := []string{"Tenant", "theirs"}
	for _, name := range steering {
		sent = append(sent, strings.ToLower(name), "theirs")
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(sent); i += 2 {
			w.Header().Set(sent[i], sent[i+1])
		}
	}))
	defer service.Close()
	for _, between := range []string{"", fmt.Sprintf("\n- {name: call, type: httpRequest, url: '%s'}", service.URL)} {
		rig := flowtest.NewRig(t)
		run(t, rig, "{}", httpIn+between+"\n- {name: put, type: queueOutput, queue: OUT}")
		caller(t, rig)("POST /in", "1", sent...)
		headers := awaitMessages(t, rig, "OUT", 1)[0].Headers
		expect(t, []string{headers.Get("Tenant")}, "theirs")
		for _, name := range steering {
			if headers.Get(name) == "theirs" || headers.Get("Http-Header-"+name) != "theirs" {
				t.Errorf("%s is not renamed in %v", name, headers)
			}
		}
	}
}

func TestACallersCredentialsRestNowhere(t *testing.T) {
	t.Parallel()
	rig, db := rigWithAudit(t)
	rig.Sealer = secret.NewSealer([secret.KeySize]byte{})
	run(t, rig, "{}", httpIn+saveRow+`
- {name: put, type: queueOutput, queue: OUT}
- {name: reply, type: httpReply, headers: {Set-Cookie: "headers['X-Api-Key'] + string(int(body))"}}`)
	call := caller(t, rig)
	for range 2 {
		_, headers := call("POST /in", "1", "X-Api-Key", "TOP-SECRET", "Idempotency-Key", "k")
		expect(t, []string{headers.Get("Set-Cookie")}, "TOP-SECRET1")
	}
	failed, _ := call("POST /in", `"x"`, "X-Api-Key", "TOP-SECRET")
	expect(t, []string{failed, awaitMessages(t, rig, "OUT", 1)[0].Headers.Get("X-Api-Key")}, "422 *", "")
	if rows := db.Int(t, "SELECT count(*) FROM integrationserver_keys WHERE instr(content, CAST('TOP-SECRET' AS BLOB))"); rows != 0 {
		t.Errorf("%d rows of the ledger have the key", rows)
	}
}

func TestACallerGetsOnlyAShortCause(t *testing.T) {
	t.Parallel()
	service := newStatusService(t, "")
	for nodes, want := range map[string]string{
		"\n- {name: n, type: transform, body: body + 'x'}":                           "node n: a value is missing or is not as expected",
		"\n- {name: n, type: throw, message: no stock, detail: body}":                "node n: no stock: 404",
		"\n- {name: n, type: throw, message: no stock, detail: body + 'x'}":          "node n: no stock",
		"\n- {name: n, type: insert, dataSource: DB, table: no, columns: {n: body}}": "node n: data source DB cannot do the work at present",
		service.node(""): "node call: a service answered 404 Not Found",
	} {
		rig, _ := rigWithAudit(t)
		run(t, rig, "{}", httpIn+nodes)
		answer, _ := caller(t, rig)("POST /in", "404")
		expect(t, []string{answer[len("422 "):]}, `{"detail":"`+want+`","reference":"*`)
	}
}
