package nodes_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/integrationserver/integrationserver/test/flowtest"
)

func TestAResponseIsReadByItsType(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.FormValue("type"))
		fmt.Fprint(w, r.FormValue("text"))
	}))
	defer service.Close()
	rig := flowtest.NewRig(t)
	flowWith := func(properties string) string {
		return input + `- {name: call, type: httpRequest, url: "` + service.URL + `", query: {type: "body[0]", text: "body[1]"}, ` + properties + `}
- {name: show, type: transform, format: json, body: "[body]"}` + out
	}
	expect(t, outputs(t, rig.Plan(flowWith("")),
		`["text/html", "{\"a\":1}"]`, `["application/soap+xml", "<a>1</a>"]`, `["text/plain", "OK"]`,
		`["application/json", ""]`, `["application/json", "OK"]`),
		`OUT [{"a":1}]`, `OUT [{"a":"1"}]`, `OUT ["T0s="]`,
		`OUT [null]`, "backout show: *")
	expect(t, outputs(t, rig.Plan(flowWith("format: json")), `["text/plain", "OK"]`), "backout show: *")
}

func TestAnEmptyBodyIsNullAndHasNoFields(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	const guarded = `nodes:
- {name: in, type: queueInput, queue: IN, wires: {out: show, failure: out}}
- {name: show, type: transform, body: "body == null ? 'gone' : body.id"}`
	expect(t, outputs(t, rig.Plan(guarded+out), "", `{"id":1}`), `OUT "gone"`, "OUT 1")
	expect(t, outputs(t, rig.Plan(input+"- {name: show, type: transform, body: body.id}"+out), ""),
		"backout show: *")
}
