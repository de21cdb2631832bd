// Package expression compiles and evaluates the expressions of flows.
//
// The syntax is that of expr-lang, whose parser, compiler and VM do the work.
// Its operators and functions compute on Go ints and floats, and reach into
// values by reflection, so all of them are replaced by ones that work exactly
// on message values. docs/expressions.md describes the resulting language.
package expression

import (
	"fmt"
)

// An Expression is immutable and safe for concurrent use. The zero value
// evaluates to null.
type Expression struct {
	source string
	root   evaluator
}

// An evaluator is a constant, a path, a VM program or a template.
type evaluator interface {
	eval(s *Scope) (any, error)
}

// Compile checks an expression and prepares it for evaluation.
func Compile(source string) (*Expression, error) {
	root, err := compile(source)
	if err != nil {
		return nil, &expressionError{source, err}
	}
	return &Expression{source, root}, nil
}

// Eval returns the value of the expression, which is a message value.
func (e *Expression) Eval(s *Scope) (any, error) {
	if e.root == nil {
		return nil, nil
	}
	value, err := e.root.eval(s)
	if err != nil {
		return nil, attribute(e.source, err)
	}
	return value, nil
}

// Test evaluates a condition. Null is false, and any other value that is not a
// boolean is an error.
func (e *Expression) Test(s *Scope) (bool, error) {
	value, err := e.Eval(s)
	if err != nil {
		return false, err
	}
	holds, err := truth(value)
	if err != nil {
		return false, &expressionError{e.source, err}
	}
	return holds, nil
}

// String returns the source.
func (e *Expression) String() string { return e.source }

// Constant returns the value of an expression that is a literal, and otherwise nil.
func (e *Expression) Constant() any {
	literal, _ := e.root.(constant)
	return literal.value
}

func truth(value any) (bool, error) {
	holds, ok := value.(bool)
	if !ok && value != nil {
		return false, fmt.Errorf("a condition must be true, false or null, not %s", describe(value))
	}
	return holds, nil
}

type constant struct{ value any }

func (c constant) eval(*Scope) (any, error) { return c.value, nil }
