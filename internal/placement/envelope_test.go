package placement

import (
	"reflect"
	"testing"

	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func TestAMessageCrossesWhole(t *testing.T) {
	headers := message.Headers{"Nats-Msg-Id": {"1"}, "odd name": {"a\nb", " ", "\xff"}, "$time": {""}}
	vars := message.NewObject(message.Field{Name: "price", Value: message.Number("5")})
	malformed := message.New([]byte("{\n\xff"), headers, message.JSON)
	for _, m := range []*message.Message{
		malformed,
		malformed.WithBody([]any{1.5, []byte{1}}, message.XML),
		malformed.WithResponse(&message.Response{Status: 200, Line: "HTTP/1.1 200 OK", Headers: headers, Replaced: true, Input: headers}),
	} {
		data, err := seal(m, vars)
		if err != nil {
			t.Fatal(err)
		}
		if got, gotVars, err := unseal(data); err != nil || !reflect.DeepEqual(got, m) || !reflect.DeepEqual(gotVars, vars) {
			t.Errorf("%s gave %+v, %v", data, got, err)
		}
	}
	for _, foreign := range []string{"", `{"id":1}`, "[]", `{"format":"json","changed":true}`} {
		if _, _, err := unseal([]byte(foreign)); err == nil {
			t.Errorf("%q was taken for a message", foreign)
		}
	}
}

func TestAMessageKeepsItsOrigin(t *testing.T) {
	entry := &flow.Transit{
		Identity: transport.Identity{Source: "a b\n", Position: 7, Stored: -1, Key: "0"}, Sent: 9,
		Input: &flow.Input{Source: transport.Input{Queue: "Q"}, Route: "POST /a"},
	}
	behind := &flow.Transit{Input: &flow.Input{Cut: &entrance{}}, Headers: message.Headers{originHeader: {entry.Origin().Encode()}}}
	if got := behind.AtEntry(); !reflect.DeepEqual(got, entry) {
		t.Errorf("got %+v", got)
	}
}
