package compute

import (
	"cmp"
	"errors"
	"strings"

	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// ACE's numbers for the exceptions that it wraps others in.
const (
	inNode, inStatement    = 2230, 2488
	inOperator, divideZero = 2439, 2450
)

// causeOf is nil, and not a nil *flow.Error, where there is none.
func causeOf(c *flow.Context) error {
	if cause := c.Cause(); cause != nil {
		return cause
	}
	return nil
}

// WithExceptionList returns the message with a list that holds until the next failure.
func WithExceptionList(c *flow.Context, m *message.Message, list *tree.Element) *message.Message {
	return envelope.WithExceptionList(m, list, causeOf(c))
}

// withSQLState lets ESQL see a database's error as one, though it met a node of another type.
func withSQLState(c *flow.Context, err error) error {
	if _, has := errors.AsType[*esql.DatabaseError](err); has {
		return err
	}
	for _, source := range c.Resources().DataSources {
		if state, native := source.ErrorCode(err); state != "" {
			return &esql.DatabaseError{State: state, Native: native, Err: err}
		}
	}
	return err
}

// ExceptionListOf prefers the list that an earlier node has sent on, unless there has been a failure since.
func ExceptionListOf(c *flow.Context, m *message.Message) *tree.Element {
	cause := c.Cause()
	if list, about := envelope.ExceptionList(m); list != nil && errors.Is(about, causeOf(c)) {
		return list
	}
	list := tree.New(0, "", "Root")
	if cause == nil {
		return list
	}
	e := esql.ExceptionOf(withSQLState(c, cause.Err))
	wrapper := func(number int, text string, inserts ...value.Value) *esql.Exception {
		return &esql.Exception{Pos: e.Pos, Routine: e.Routine, Kind: esql.Recoverable, Catalog: "BIPmsgs", Severity: 3, Number: number, Text: text, Inserts: inserts}
	}
	chain := []*esql.Exception{wrapper(inNode, "Node throwing exception", value.Text(LabelOf(c.FlowName(), cause.Node)))}
	if e.Pos.Line > 0 {
		chain = append(chain, wrapper(inStatement, "Error detected, rethrowing", value.Text(e.Routine), value.Text(e.Pos.String())))
	}
	if e.Number == divideZero {
		chain = append(chain, wrapper(inOperator, "Error performing arithmetic operation", value.Text(e.Routine), value.Text(e.Pos.String())))
	}
	parent := list
	for _, link := range append(chain, e) {
		element := describe(c, link)
		parent.Append(element)
		parent = element
	}
	return list
}

// describe makes the element of an exception. Its cause goes last among its children.
func describe(c *flow.Context, e *esql.Exception) *tree.Element {
	element, node := tree.New(0, "", e.Kind), c.Cause().Node
	_, flowName, _ := strings.Cut(c.FlowName(), "/")
	secrets := c.Resources().Secrets
	element.AddField("File", value.Text(e.Pos.File))
	element.AddField("Line", value.Int(int64(e.Pos.Line)))
	element.AddField("Function", value.Text(e.Routine))
	element.AddField("Type", value.Text(nodeType(c.TypeOf(node))))
	element.AddField("Name", value.Text(flowName+"#"+node))
	element.AddField("Label", value.Text(LabelOf(c.FlowName(), node)))
	element.AddField("Catalog", value.Text(e.Catalog))
	element.AddField("Severity", value.Int(int64(e.Severity)))
	element.AddField("Number", value.Int(int64(e.Number)))
	element.AddField("Text", value.Text(secrets.Text(cmp.Or(e.Heading, e.Text))))
	for _, v := range e.Inserts {
		const integerInsert, textInsert = 2, 5
		insert, kind := element.AddField("Insert", value.Value{}), int64(textInsert)
		if v.Kind() == value.Integer {
			kind = integerInsert
		}
		insert.AddField("Type", value.Int(kind))
		insert.AddField("Text", value.Text(secrets.Text(v.String())))
	}
	return element
}

// LabelOf is how exceptions name a node of the flow APP/FLOW: FLOW.node.
func LabelOf(flowName, node string) string {
	_, short, _ := strings.Cut(flowName, "/")
	return short + "." + node
}

// nodeType is ACE's name for a type. Ours, which start in lower case, keep their own.
func nodeType(name string) string {
	switch name {
	case "compute":
		name = "Compute"
	case "HTTPInput", "HTTPReply", "HTTPRequest":
		name = "WS" + strings.TrimPrefix(name, "HTTP")
	}
	if name == "" || name[0] >= 'a' {
		return name
	}
	return "ComIbm" + name + "Node"
}
