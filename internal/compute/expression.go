package compute

import (
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// BindExpression readies an ESQL expression in a property of a node, and declares what follows from it.
func (f *Flow) BindExpression(s *flow.Setup, property, text string) *esql.Code {
	code, problems := f.TryExpression(s, property, text)
	s.Report(problems)
	return code
}

// TryExpression is BindExpression that leaves the problems to the caller. Code that has any must not be run.
func (f *Flow) TryExpression(s *flow.Setup, property, text string) (*esql.Code, document.Problems) {
	code := f.setting(s).BindExpression(f.Program, s.Position(property).String()+" "+property, text)
	if len(code.Problems) > 0 {
		return code, f.Program.Explain(code.Problems)
	}
	return f.declare(s, code), nil
}

// Evaluate works out an expression for a node, which has no data source. The element is nil unless the expression finds one.
func (f *Flow) Evaluate(c *flow.Context, m *message.Message, nodeName string, code *esql.Code) (value.Value, *tree.Element, error) {
	pass, err := NewPass(c, m, code)
	if err != nil {
		return value.Value{}, nil, err
	}
	v := &visit{node: &node{properties: &properties{flow: f, name: nodeName}}, c: c, from: m}
	pass.Host, pass.Databases = v, v
	scalar, found, err := code.Run(pass)
	pass.Memory.Leave()
	return scalar, found.Root, err
}
