package placement

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// A message crosses a cut as one line of exact JSON, and then its body: the bytes that it came with, or else
// exact JSON too. Its headers are in that line, since a broker's own would limit and change them.
//
//	{"format":"json","headers":{"Tenant":["a"]},"vars":{"index":0}}
//	{"id": 1}

func seal(m *message.Message, vars *message.Object) ([]byte, error) {
	head := []message.Field{{Name: "format", Value: string(m.Format())}}
	add := func(given bool, name string, value any) {
		if given {
			head = append(head, message.Field{Name: name, Value: value})
		}
	}
	add(m.Encoded(), "changed", true)
	add(len(m.Headers()) > 0, "headers", headersValue(m.Headers()))
	add(vars.Len() > 0, "vars", vars)
	if r := m.Response(); r != nil {
		add(true, "response", []any{int64(r.Status), r.Line, headersValue(r.Headers), r.Replaced, headersValue(r.Input)})
	}
	data, err := message.AppendExact(nil, message.NewObject(head...))
	if err != nil {
		return nil, err
	}
	if data = append(data, '\n'); m.Encoded() {
		body, _ := m.Body() // it was made from its body
		return message.AppendExact(data, body)
	}
	body, err := m.Bytes()
	return append(data, body...), err
}

func unseal(data []byte) (m *message.Message, vars *message.Object, err error) {
	line, body, _ := bytes.Cut(data, []byte{'\n'})
	value, err := message.ParseExact(line)
	if err != nil {
		return nil, nil, err
	}
	head, _ := value.(*message.Object)
	format := message.Format(field[string](head, "format"))
	if format == "" {
		return nil, nil, errors.New("its first line names no format")
	}
	m = message.New(body, valueHeaders(field[any](head, "headers")), format)
	if field[bool](head, "changed") {
		if value, err = message.ParseExact(body); err != nil {
			return nil, nil, err
		}
		m = m.WithBody(value, format)
	}
	if r := field[[]any](head, "response"); len(r) == 5 {
		m = m.WithResponse(&message.Response{
			Status: int(as[int64](r[0])), Line: as[string](r[1]), Headers: valueHeaders(r[2]), Replaced: as[bool](r[3]), Input: valueHeaders(r[4]),
		})
	}
	return m, field[*message.Object](head, "vars"), nil
}

// as gives the zero value for one of another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func field[T any](o *message.Object, name string) T {
	value, _ := o.Get(name)
	return as[T](value)
}

func headersValue(headers message.Headers) *message.Object {
	var fields []message.Field
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		values := make([]any, len(headers[name]))
		for i, value := range headers[name] {
			values[i] = value
		}
		fields = append(fields, message.Field{Name: name, Value: values})
	}
	return message.NewObject(fields...)
}

func valueHeaders(value any) message.Headers {
	headers := message.Headers{}
	for _, f := range as[*message.Object](value).Fields() {
		for _, item := range as[[]any](f.Value) {
			headers[f.Name] = append(headers[f.Name], as[string](item))
		}
	}
	return headers
}

// originHeader says how a message entered its flow.
const originHeader = "Cut-Origin"
