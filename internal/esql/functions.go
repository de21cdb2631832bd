package esql

import (
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// callFunction runs a built-in function.
func (p *pass) callFunction(ref *resolve.Call, at syntax.Node, args []syntax.Expr) item {
	switch ref.Intrinsic {
	case 0:
	case resolve.The:
		return first(p.list(args[0]))
	case resolve.Coalesce:
		for _, arg := range args {
			if v := p.scalar(arg); !v.IsNull() {
				return item{value: v}
			}
		}
		return item{}
	default:
		return item{value: p.intrinsic(ref.Intrinsic, at, args)}
	}
	base, read := len(p.arguments), 0
	for _, arg := range args {
		v := p.scalar(arg)
		p.arguments, read = append(p.arguments, v), read+v.Size()
	}
	result, err := ref.Function.Call(&p.env, p.arguments[base:])
	given := p.arguments[base:]
	p.at, p.arguments, p.steps = at, p.arguments[:base], p.steps+read/stepBytes
	p.check(err)
	if read < stepBytes {
		p.charge(result.Size())
		return item{value: result}
	}
	// A function that gives a part of a string takes that string first.
	return item{value: p.madeFrom(given[0], result)}
}

func (p *pass) intrinsic(which resolve.Intrinsic, at syntax.Node, args []syntax.Expr) value.Value {
	switch which {
	case resolve.FieldName, resolve.FieldNamespace, resolve.FieldType, resolve.FieldValue:
		return aspectOf(p.item(args[0]), which)
	case resolve.Cardinality:
		return value.Int(int64(p.count(args[0])))
	case resolve.Exists:
		return value.Bool(p.count(args[0]) > 0)
	case resolve.Singular:
		return value.Bool(p.count(args[0]) == 1)
	case resolve.LastMove:
		c := p.cell(resolve.PlainVariable(args[0]))
		return value.Bool(!c.lost && (c.element == nil || !c.element.Deleted()))
	case resolve.Bitstream:
		return p.bitstream(p.item(args[0]).element, &syntax.Bitstream{})
	case resolve.SameField:
		a, b := p.item(args[0]).element, p.item(args[1]).element
		return value.Bool(a != nil && a == b)
	case resolve.NullIf:
		a, b := p.scalar(args[0]), p.scalar(args[1])
		if p.at = at; p.compare(syntax.Equal, a, b).IsTrue() {
			return value.Value{}
		}
		return a
	case resolve.Sleep:
		millis := p.typed(args[0], value.Integer)
		if p.at = at; millis.Int() > 0 {
			p.sleep(millis.Int())
		}
		return value.Bool(millis.Int() > 0)
	}
	return p.sqlStatus(which)
}

func aspectOf(it item, which resolve.Intrinsic) value.Value {
	switch e := it.element; {
	case which == resolve.FieldValue:
		return it.scalar()
	case e == nil:
		return value.Value{}
	case which == resolve.FieldName:
		return value.Text(e.Name())
	case which == resolve.FieldNamespace:
		return value.Text(e.Namespace())
	default:
		return value.Int(int64(e.Type()))
	}
}

// sqlStatus tells of the last database statement or, in a handler until there has been one, of its exception.
func (p *pass) sqlStatus(which resolve.Intrinsic) value.Value {
	e := p.lastError
	if e == nil {
		e = &Exception{State: noSQLError}
	}
	switch which {
	case resolve.SQLCode:
		return value.Int(int64(e.Code))
	case resolve.SQLNativeError:
		return value.Int(int64(e.Native))
	case resolve.SQLErrorText:
		return value.Text(e.Text)
	}
	if e != p.handled { // only handlers see the prefix
		return value.Text(strings.TrimPrefix(e.State, "D"))
	}
	return value.Text(e.State)
}
