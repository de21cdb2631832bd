package nodes_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
	"github.com/integrationserver/integrationserver/test/flowtest"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// caller returns a function that sends "METHOD PATH" to the rig's flows, and gives "STATUS BODY".
func caller(t *testing.T, rig *flowtest.Rig) func(target, body string, headers ...string) (string, http.Header) {
	server := httptest.NewServer(rig.HTTP)
	t.Cleanup(server.Close)
	return func(target, body string, headers ...string) (string, http.Header) {
		method, path, _ := strings.Cut(target, " ")
		request, _ := http.NewRequest(method, server.URL+path, strings.NewReader(body))
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		response, err := server.Client().Do(request)
		if err != nil {
			return err.Error(), nil
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(text))), response.Header
	}
}

func TestRequestsAreAnsweredAfterTheirCommit(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	db.Exec(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n > 0))")
	rig.AddSource("DB", db.URL)
	call := caller(t, rig)
	f := run(t, rig, "{}", `nodes:
- {name: post, type: httpInput, path: "/shops/{shop}/orders", maxSize: 1KiB}
- {name: save, type: insert, dataSource: DB, table: t, columns: {n: body.n}, returning: [id], into: row}
- {name: say, type: transform, body: "[vars.row.id, headers['Http-Param-shop'], headers['Http-Query-via'], headers['Authorization'], headers['Http-User']]"}
- {name: reply, type: httpReply, status: 201, headers: {Location: "'/orders/' + string(vars.row.id)"}}
- {name: ping, type: httpInput, path: /, method: GET}`)

	answer := func(target, body string, headers ...string) string {
		text, _ := call(target, body, headers...)
		return text
	}
	const post = "POST /shops/a%2Fb/orders?via=web"
	first, headers := call(post, `{"n":1}`, "Idempotency-Key", "k", "Authorization", "secret", "Http-User", "forged")
	expect(t, []string{
		first, headers.Get("Location"), headers.Get("Content-Type"),
		answer(post, `{"n":1}`, "Idempotency-Key", "k", "Authorization", "secret"),
		answer(post, `{"n":1}`), answer(post, `{"n":0}`), answer(post, `{`),
		answer(post, strings.Repeat(" ", 2000)), answer("GET /", ""), answer("GET /other", ""), answer("PUT /shops/a/orders", ""),
	}, `201 [1,"a/b","web",null,null]`, "/orders/1", "application/json",
		`201 [1,"a/b","web",null,null]`, `201 [2,*`, `422 {"detail":"node save: data source DB*`, "422 *", "413 *", "204 ", "404 *", "405 *")
	if rows := db.Int(t, "SELECT count(*) FROM t"); rows != 2 {
		t.Errorf("%d rows", rows)
	}
	f.Stop(t.Context())
	expect(t, []string{answer("GET /", "")}, `503 {"detail":"the flow is stopped*`)
}

func TestAVersionThatNeverStartsLeavesTheRouteAlone(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	call := caller(t, rig)
	version := func(parameter string, status int) *workload.Flow {
		return run(t, rig, "{}", fmt.Sprintf(`nodes: [{name: in, type: httpInput, path: "/a/{%s}"}, {name: reply, type: httpReply, status: %d}]`, parameter, status))
	}
	answer := func() string { text, _ := call("POST /a/1", "1"); return text }
	first := version("id", 201)
	version("refused", 202).Stop(t.Context())
	version("number", 203)
	before := answer()
	first.Stop(t.Context())
	expect(t, []string{before, answer()}, "201 1", "203 1")
}

func TestAFullOrSlowFlowSaysSo(t *testing.T) {
	t.Parallel()
	rig, db := flowtest.NewRig(t), testserver.SQLite(t)
	rig.AddSource("DB", db.URL)
	call, open := caller(t, rig), make(chan struct{})
	hold := flowtest.Func("hold", nil, func(*flow.Context, *message.Message) error { <-open; return nil })
	run(t, rig, "{}", `nodes:
- {name: post, type: httpInput, path: /n, maxWaiting: 1, timeout: 200ms}
- {name: hold, type: hold}
- {name: save, type: insert, dataSource: DB, table: t, columns: {n: body}}`, hold)

	slow, _ := call("POST /n", "1", "Idempotency-Key", "k")
	full, headers := call("POST /n", "2")
	expect(t, []string{slow, full, headers.Get("Retry-After")}, "504 *", `503 {"detail":"the flow is full*`, "1")

	db.Exec(t, "CREATE TABLE t (n INTEGER)")
	close(open)
	testserver.Eventually(t, "the first is answered when it is sent again", func() bool { text, _ := call("POST /n", "1", "Idempotency-Key", "k"); return text == "204 " })
	if sum := db.Int(t, "SELECT sum(n) FROM t"); sum != 1 {
		t.Errorf("the rows add up to %d", sum)
	}
}

func TestHTTPRequest(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	service := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status int
		if _, err := fmt.Sscanf(r.URL.Path, "/items/%d", &status); err == nil {
			w.Header().Set("Location", "/items/moved")
			w.WriteHeader(status)
		} else if r.URL.Path == "/items/hang" {
			<-r.Context().Done()
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `"%s %s %s %d"`, r.Method, r.RequestURI, r.Header.Get("X-Note"), len(body))
	}))
	service.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	service.Start()
	defer service.Close()
	rig := flowtest.NewRig(t)
	planOf := func(properties string) *flowinstance.Plan {
		return rig.Plan(input + `- {name: call, type: httpRequest, url: "` + service.URL + `/items/{id}?key=hunter2", params: {id: body.id}, query: {q: body.q}, headers: {X-Note: body.note}, ` +
			properties + `}` + out)
	}

	plan := planOf("")
	expect(t, outputs(t, plan, `{"id":"a/../b?c#d","q":"x&y=z"}`, `{"id":".."}`, `{"id":"a","note":"x\r\nEvil: 1"}`, `{}`, `{"id":"a","note":"hi"}`),
		`OUT "GET /items/a%2F..%2Fb%3Fc%23d?key=hunter2&q=x%26y%3Dz  0"`, "backout call: parameter id: \"..\" would lead*", "backout call: header X-Note: the value holds a line break*",
		"backout call: parameter id: body.id is null", `OUT "GET /items/a?key=hunter2 hi 0"`)
	if n := connections.Load(); n != 1 {
		t.Errorf("%d connections", n)
	}
	expect(t, outputs(t, planOf("method: POST, wires: {error: out}"), `{"id":409}`), `OUT "POST /items/409?key=hunter2  10"`)
	expect(t, outputs(t, planOf("wires: {failure: out}"), `{"id":404}`), `OUT {"id":404}`)
	expect(t, outputs(t, planOf("into: answer"), `{"id":"a"}`), `OUT {"id":"a"}`)

	expectKind := func(plan *flowinstance.Plan, id string, want failure.Kind) {
		t.Helper()
		err := flowinstance.New(plan).Run(t.Context(), flowtest.Jobs(plan, "s", `{"id":"`+id+`"}`), flowinstance.Policy{BackoutThreshold: 1}).Err
		if err == nil || failure.KindOf(err) != want || want != failure.Overload && want != failure.Doubtful && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %v", id, err, want)
		}
	}
	for _, status := range []string{"302", "403", "404", "500", "504"} {
		expectKind(planOf("into: answer"), status, failure.Doubtful)
	}
	expectKind(plan, "429", failure.Overload)
	expectKind(plan, "503", failure.Overload)
	expectKind(planOf("timeout: 100ms"), "hang", failure.Timeout)
	service.Close()
	expectKind(plan, "a", failure.Unreachable)
}
