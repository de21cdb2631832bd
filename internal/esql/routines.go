package esql

import (
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// maxEval bounds the text of an EVAL, which is compiled each time.
const maxEval = 1 << 20

// enter makes a frame the present one, at a depth in its caller's syntax.
func (p *pass) enter(f *frame, nesting int) {
	f.caller, f.calls, f.nesting = p.frame, p.frame.calls+1, p.frame.nesting+nesting
	if f.calls > maxCalls || f.nesting > maxNesting {
		p.exceeded("calls are nested deeper than the limit of %d", min(maxCalls, p.frame.calls))
	}
	p.step()
	p.frame = f
}

// call runs a routine or a function. statement is nil unless it is called by CALL.
func (p *pass) call(x *syntax.Call, statement *syntax.CallStmt) item {
	ref := resolve.CallOf(x)
	routine := ref.Routine
	switch {
	case routine == nil:
		return p.callFunction(ref, x, x.Args)
	case routine.Language == syntax.Database:
		return item{value: p.callProcedure(x, statement)}
	}
	cells := make([]cell, routine.Slots)
	for i, param := range routine.Locals {
		cells[i] = p.argument(routine.Params[i].Direction, param, x.Args[i])
	}
	p.at = x
	result := p.invoke(routine, cells, ref.Nesting)
	p.at = x
	for i, param := range routine.Locals {
		if routine.Params[i].Direction != syntax.In {
			p.passBack(&cells[i], param, x.Args[i])
		}
	}
	return result
}

func (p *pass) argument(direction syntax.Direction, param *resolve.Variable, arg syntax.Expr) cell {
	switch class := param.Type.Class; {
	case class == syntax.Reference:
		return p.reference(arg)
	case class == syntax.Row:
		return cell{item: p.rowArgument(direction, param, arg)}
	case direction == syntax.Out:
		return cell{}
	case class == syntax.Untyped:
		given := p.item(arg)
		return cell{item: item{element: given.element, value: given.value}}
	}
	given := p.scalar(arg)
	p.at = arg
	return cell{item: item{value: p.fit(param.Type, given)}}
}

// rowArgument lends the caller's tree, unless the routine would change what is only passed in.
func (p *pass) rowArgument(direction syntax.Direction, param *resolve.Variable, arg syntax.Expr) item {
	if direction != syntax.In {
		if row := p.reach(resolve.PathOf(arg.(*syntax.Path))); row != nil {
			if direction == syntax.Out {
				p.assignElement(row, item{})
			}
			return item{element: row}
		}
	}
	given := p.item(arg)
	if given.element != nil && (given.loose || !param.Changed) {
		return item{element: given.element}
	}
	row := p.newElement(0, "", param.Name)
	p.assignElement(row, given)
	return item{element: row}
}

// passBack gives the caller the last value of an OUT or INOUT parameter.
func (p *pass) passBack(c *cell, param *resolve.Variable, arg syntax.Expr) {
	switch v := resolve.PlainVariable(arg); {
	case param.Type.Class == syntax.Reference:
		if v != nil && v.Type.Class == syntax.Reference {
			*p.cell(v) = *c
		}
	case c.element == nil:
		p.assign(resolve.PathOf(arg.(*syntax.Path)), item{value: c.value})
	}
}

// invoke runs the body of a routine whose parameters are in the first cells.
func (p *pass) invoke(routine *resolve.Routine, cells []cell, nesting int) (result item) {
	p.enter(&frame{cells: cells, routine: routine}, nesting)
	switch module := p.code.module; {
	case p.exec(routine.Body) == returning && routine.Returns != nil:
		result, p.returned = p.returned, item{}
	case module != nil && routine == module.Main && module.Kind != syntax.FilterModule:
		result.value = value.Bool(true) // a Main that returns nothing sends its message on
	}
	p.frame = p.frame.caller
	return result
}

func (p *pass) returnStatement(s *syntax.Return) signal {
	switch returns := p.frame.routine.Returns; {
	case s.X == nil:
		p.returned = item{}
	case returns.Class == syntax.Reference || returns.Class == syntax.Row:
		p.returned = p.item(s.X)
	default:
		result := p.scalar(s.X)
		p.at = s
		p.returned = item{value: p.fit(*returns, result)}
	}
	return returning
}

// evalCode compiles the text of an EVAL, and enters its frame. It returns nil, and enters none, for a text that is NULL.
func (p *pass) evalCode(x *syntax.Eval, parse func(name, text string) (syntax.Node, error)) syntax.Node {
	text := p.scalar(x.Text)
	if p.at = x; text.IsNull() {
		return nil
	}
	if text.Kind() != value.Character || text.Size() > maxEval {
		p.fail(badEval, "EVAL takes a CHARACTER of up to %d bytes", maxEval)
	}
	p.made(text)
	code, err := parse(x.Pos.String()+": EVAL", text.Raw())
	var fragment resolve.Fragment
	if err == nil {
		fragment = x.Ref.(*resolve.Scope).Resolve(code)
		err = fragment.Problems.Err()
	}
	if err != nil {
		p.fail(badEval, "%v", err)
	}
	p.enter(&frame{cells: make([]cell, fragment.Slots), level: fragment.Level, routine: p.frame.routine}, syntax.MaxNesting)
	return code
}

func evalExpression[T any](p *pass, x *syntax.Eval, as func(syntax.Expr) T) (result T) {
	code := p.evalCode(x, func(name, text string) (syntax.Node, error) {
		code, problems := syntax.ParseExpr(name, text)
		return code, problems.Err()
	})
	if code != nil {
		result = as(code.(syntax.Expr))
		p.frame = p.frame.caller
	}
	return result
}

func (p *pass) evalStatements(x *syntax.Eval) (outcome signal) {
	code := p.evalCode(x, func(name, text string) (syntax.Node, error) {
		code, problems := syntax.ParseStatements(name, text)
		return code, problems.Err()
	})
	if code != nil {
		outcome = p.exec(code.(syntax.Stmt))
		p.frame = p.frame.caller
	}
	return outcome
}
