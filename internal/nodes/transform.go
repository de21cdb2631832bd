package nodes

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func transformType() flow.Type {
	return flow.Type{
		Name: "transform",
		Help: "Changes the message. The variables are set first, in order. Every other expression sees them, " +
			"and the message as it arrived.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &transform{} },
	}
}

type transform struct {
	Vars    namedExpressions       `key:"vars" help:"Variables to set"`
	Body    *expression.Expression `key:"body" help:"A new body: one expression, or nested maps and lists of them"`
	Set     namedExpressions       `key:"set" help:"Fields to set, by dotted path such as customer.name"`
	Remove  []string               `key:"remove" help:"Fields to remove, by dotted path"`
	Headers namedExpressions       `key:"headers" help:"Headers to set; null removes one"`
	Format  message.Format         `key:"format" oneOf:"json,xml,blob" help:"How the body is written from here on; unchanged if not set"`

	setPaths, removePaths []fieldPath
}

func (n *transform) Prepare(s *flow.Setup) {
	s.Relays(flow.Traits{Stateless: true, SetsVariables: len(n.Vars) > 0})
	if !n.changesBody() && len(n.Vars)+len(n.Headers) == 0 {
		s.Problem("", "nothing to do: give body, set, remove, headers, vars or format")
	}
	for _, entry := range n.Set {
		n.setPaths = append(n.setPaths, parseFieldPath(s, "set", entry.Key))
	}
	for _, path := range n.Remove {
		n.removePaths = append(n.removePaths, parseFieldPath(s, "remove", path))
	}
	s.Supplies()
	for _, header := range n.Headers {
		s.Supplies(Header(header.Key))
		if queue, fixed := header.Value.Constant().(string); fixed && header.Key == transport.ReplyTo {
			s.AsksForReplies(queue)
		}
	}
}

func (n *transform) changesBody() bool {
	return n.Body != nil || len(n.Set)+len(n.Remove) > 0 || n.Format != ""
}

func (n *transform) NewNode() flow.Node { return n }

func (n *transform) Process(c *flow.Context, m *message.Message) error {
	for i := range n.Vars {
		value, err := n.Vars[i].Value.Eval(c.Scope(m))
		if err != nil {
			return fmt.Errorf("variable %s: %w", n.Vars[i].Key, err)
		}
		c.SetVar(n.Vars[i].Key, value)
	}
	out := m
	if n.changesBody() {
		body, err := n.body(c.Scope(m))
		if err != nil {
			return err
		}
		out = out.WithBody(body, cmp.Or(n.Format, m.Format()))
	}
	if len(n.Headers) > 0 {
		headers, err := n.headers(c.Scope(m))
		if err != nil {
			return err
		}
		out = out.WithHeaders(headers)
	}
	return c.Send(flow.Out, out)
}

func (n *transform) body(scope *expression.Scope) (body any, err error) {
	if n.Body != nil {
		body, err = n.Body.Eval(scope)
	} else {
		body, err = scope.Memory.Body(scope.Message)
	}
	if err != nil {
		return nil, err
	}
	values, err := evalAll(nil, n.Set, scope, "field")
	if err != nil {
		return nil, err
	}
	for i, path := range n.setPaths {
		if body, err = path.set(body, values[i]); err != nil {
			return nil, fmt.Errorf("field %s: %w", n.Set[i].Key, err)
		}
	}
	for _, path := range n.removePaths {
		body = path.remove(body)
	}
	return body, nil
}

func (n *transform) headers(scope *expression.Scope) (message.Headers, error) {
	values, err := evalAll(nil, n.Headers, scope, "header")
	if err != nil {
		return nil, err
	}
	headers := message.Headers{}
	maps.Copy(headers, scope.Message.Headers())
	for i, value := range values {
		name := n.Headers[i].Key
		if value == nil {
			delete(headers, name)
			continue
		}
		text, err := message.Text(value)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		headers[name] = []string{text}
	}
	return headers, nil
}
