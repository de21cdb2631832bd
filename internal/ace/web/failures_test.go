package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestAnErrorResponseWithNoWireIsBackedOut(t *testing.T) {
	r := newRig(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.ContentLength == int64(len("bad")) {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer service.Close()
	call := "call: WSRequest URLSpecifier=" + service.URL
	r.flow("queue", "in: MQInput queueName=IN", call, "out: MQOutput queueName=OUT", "in -> call -> out")
	r.flow("caught", "in: MQInput queueName=CAUGHT", call, "out: MQOutput queueName=FAILED", "in -> call", "call.failure -> out")
	r.flow("web", "in: WSInput URLSpecifier=/in", call, "reply: WSReply", "in -> call -> reply")
	r.start()
	r.put("IN", "bad")
	r.put("CAUGHT", "bad")
	testserver.Eventually(t, "both messages are kept", func() bool {
		r.put("IN", "good") // which shows that the service is not at fault
		return len(r.queued("IN.BACKOUT")) == 1 && len(r.queued("FAILED")) == 1
	})
	fault := r.answer("POST /in", "bad")
	contains(t, fault, "500 ", "node call: a service answered 400 Bad Request (reference ")
	if strings.Contains(fault, "127.0.0.1") {
		t.Errorf("the fault has the address: %s", fault)
	}
}

func TestAFaultHasOnlyTheAuthorsWords(t *testing.T) {
	r := newRig(t)
	r.flow("esql", "in: WSInput URLSpecifier=/esql faultFormat=JSON", "in -> check",
		r.module("check", "THROW USER EXCEPTION MESSAGE 2950 VALUES('no such customer', 'SELECT ' || 'secret');"))
	r.flow("node", "in: WSInput URLSpecifier=/node faultFormat=JSON", "refuse: Throw messageText=Sorry",
		r.says("fail", "CAST(1 / 0 AS CHARACTER)"), "in -> fail", "fail.failure -> refuse")
	r.start()
	contains(t, r.answer("POST /esql", ""), `"node check: message 2950: no such customer (reference `)
	contains(t, r.answer("POST /node", ""), `"node refuse: message 3001: Sorry (reference `)
}

func TestESQLSeesAClientsSteeringHeadersUnderTheirOwnNames(t *testing.T) {
	r := newRig(t)
	r.flow("f", "in: WSInput URLSpecifier=/in", r.says("say", `InputRoot.HTTPInputHeader."Reply-To"`), "reply: WSReply", "in -> say -> reply")
	r.start()
	equal(t, r.answer("POST /in", "", "Reply-To", "theirs"), "200 theirs")
}
