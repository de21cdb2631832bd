package testrun

import (
	"regexp"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// value reads YAML as a message's value. A number keeps its digits, and only what JSON would take for one is one, so 007 is text.
func (s *suite) value(n *document.Node) any {
	switch n.Kind {
	case document.Null:
		return nil
	case document.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = s.value(item)
		}
		return items
	case document.Map:
		fields := make([]message.Field, len(n.Fields))
		for i, field := range n.Fields {
			fields[i] = message.Field{Name: field.Key, Value: s.value(field.Value)}
		}
		return message.NewObject(fields...)
	case document.Scalar:
	}
	switch {
	case s.quoted[n.Pos]:
	case jsonNumber.MatchString(n.Text):
		return message.Number(n.Text)
	case slices.Contains([]string{"true", "True", "TRUE", "false", "False", "FALSE"}, n.Text):
		return strings.EqualFold(n.Text, "true")
	}
	return n.Text
}

// payload is a Content as it is sent.
type payload struct {
	data    []byte
	headers message.Headers
}

// payload writes a body in a format. Text and files are sent as they are.
func (s *suite) payload(section *place, c *Content, format message.Format) payload {
	p := payload{headers: message.Headers{}}
	switch s.oneOf(section, "body", "text", "file") {
	case "body":
		var err error
		if p.data, err = message.New(nil, nil, format).WithBody(s.value(c.Body), format).Bytes(); err != nil {
			s.problems.Add(c.Body.Pos, "body: %v", err)
		}
	case "text":
		p.data = []byte(*c.Text)
	case "file":
		p.data = s.data(section, "file", c.File)
	}
	for _, header := range c.Headers {
		var values []string
		if problems := document.Decode(header.Value, &values); len(problems) > 0 || len(values) == 0 {
			s.problems.Add(header.Pos, "header %s must have a value, or a list of them", header.Key)
		}
		p.headers[header.Key] = values
	}
	return p
}

// unparsed is a body that is neither JSON nor XML.
type unparsed string

// contentOf gives a body and its headers the fields that a Match looks at.
func contentOf(data []byte, headers message.Headers, more ...message.Field) *message.Object {
	body, err := message.New(data, nil, message.JSON).Body()
	if err != nil {
		body, err = message.New(data, nil, message.XML).Body()
	}
	if err != nil {
		body = unparsed(data)
	}
	return message.NewObject(append(more,
		message.Field{Name: "body", Value: body}, message.Field{Name: "text", Value: string(data)}, message.Field{Name: "headers", Value: multiMap(headers)})...)
}

// multiMap makes an object of headers or query parameters. One with several values is a list.
func multiMap(all map[string][]string) *message.Object {
	var fields []message.Field
	for name, values := range all {
		items := make([]any, len(values))
		for i, value := range values {
			items[i] = value
		}
		field := message.Field{Name: name, Value: items}
		if len(items) == 1 {
			field.Value = items[0]
		}
		fields = append(fields, field)
	}
	slices.SortFunc(fields, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	return message.NewObject(fields...)
}
