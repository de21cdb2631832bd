package message

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
)

// readAsJSON parses a body and shows it as JSON.
func readAsJSON(data string, format Format) (string, error) {
	body, err := New([]byte(data), nil, format).Body()
	if err != nil {
		return "", err
	}
	text, err := AppendJSON(nil, body)
	return string(text), err
}

func write(body any, format Format) (string, error) {
	data, err := New(nil, nil, Blob).WithBody(body, format).Bytes()
	return string(data), err
}

func mustParse(t *testing.T, data string, format Format) any {
	t.Helper()
	body, err := New([]byte(data), nil, format).Body()
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// expect takes the wanted result, or "error: " and part of the message.
func expect(t *testing.T, input any, got string, err error, want string) {
	t.Helper()
	cause, wantError := strings.CutPrefix(want, "error: ")
	if err == nil && got != want || err != nil && (!wantError || !strings.Contains(err.Error(), cause) || len(err.Error()) > 400) {
		t.Errorf("%.100q: got %.300s, %v; want %.300s", input, got, err, want)
	}
}

func TestUntouchedBodyLeavesAsItCame(t *testing.T) {
	for _, data := range []string{"{ \"a\" : 1.0 }\n", "not JSON", ""} {
		m := New([]byte(data), Headers{"A": {"1"}}, JSON)
		_, first := m.Body()
		changed := m.WithHeaders(Headers{"A": {"2"}})
		if _, second := changed.Body(); (first == nil) != (second == nil) {
			t.Errorf("%q: errors %v, then %v", data, first, second)
		}
		got, err := changed.Bytes()
		expect(t, data, string(got), err, data)
		if m.Headers().Get("A") != "1" || changed.Headers().Get("A") != "2" {
			t.Errorf("headers are %v and %v", m.Headers(), changed.Headers())
		}
	}
}

func TestWithBody(t *testing.T) {
	object := NewObject(Field{"a", int64(1)})
	for _, c := range []struct {
		body   any
		format Format
		want   string
	}{
		{object, JSON, `{"a":1}`},
		{object, XML, `<a>1</a>`},
		{object, Blob, `{"a":1}`},
		{"a", JSON, `"a"`},
		{"a", Blob, "a"},
		{[]byte{0xFF}, Blob, "\xFF"},
		{object, "csv", `error: unknown message format "csv"`},
	} {
		got, err := write(c.body, c.format)
		expect(t, c.format, got, err, c.want)
	}
}

func TestObjectChangesByCopying(t *testing.T) {
	var empty *Object
	base := empty.With("b", "1").With("a", "2")
	got, err := json.Marshal([]any{
		base.With("b", Number("3.0")), base.With("c", nil), base.Without("b"), base.Without("x"), empty.Without("x"), base,
	})
	expect(t, "copies", string(got), err, `[{"b":3.0,"a":"2"},{"b":"1","a":"2","c":null},{"a":"2"},{"b":"1","a":"2"},{},{"b":"1","a":"2"}]`)
	if _, ok := empty.Get("a"); ok || empty.Len() != 0 {
		t.Error("a nil object is not empty")
	}
}

func TestTextAndTypeName(t *testing.T) {
	for _, c := range []struct {
		value      any
		text, name string
	}{
		{nil, "", "null"},
		{true, "true", "a boolean"},
		{`a"`, `a"`, "text"},
		{int64(-1), "-1", "a number"},
		{Number("1.50"), "1.50", "a number"},
		{1e6, "1000000", "a number"},
		{1e21, "1e+21", "a number"},
		{math.NaN(), "error: not a finite number", "a number"},
		{[]byte("é"), "é", "bytes"},
		{[]byte{0xFF}, "error: not UTF-8", "bytes"},
		{time.Unix(0, 5e8).UTC(), "1970-01-01T00:00:00.5Z", "a time"},
		{[]any{"a"}, `["a"]`, "a list"},
		{NewObject(), "{}", "an object"},
		{1, "error: not a message value", "a Go int"},
	} {
		got, err := Text(c.value)
		expect(t, c.name, got, err, c.text)
		expect(t, c.name, TypeName(c.value), nil, c.name)
	}
}
