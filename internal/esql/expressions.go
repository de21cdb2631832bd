package esql

import (
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// An expression is worked out in one of three ways: scalar for its value, item for the element too if it is one, and list.

// item gives the first of a list, and NULL for a field that is missing.
func (p *pass) item(x syntax.Expr) item {
	switch x := x.(type) {
	case *syntax.Path:
		return p.read(x)
	case *syntax.Call:
		return p.call(x, nil)
	case *syntax.Case:
		return p.item(p.chosen(x))
	case *syntax.RowOf:
		return p.row(x.Ref.([]resolve.Field))
	case *syntax.Eval:
		return evalExpression(p, x, p.item)
	case *syntax.Select, *syntax.ListOf, *syntax.Passthru:
		return first(p.list(x))
	}
	return item{value: p.scalar(x)}
}

func first(list []item) item {
	if len(list) == 0 {
		return item{}
	}
	return list[0]
}

// list gives one item for what is no list, and none for a field that is missing.
func (p *pass) list(x syntax.Expr) (items []item) {
	switch x := x.(type) {
	case *syntax.Path:
		if ref := resolve.PathOf(x); len(ref.Steps) > 0 {
			return p.findAll(p.start(ref), ref.Steps, nil)
		}
	case *syntax.Select:
		return p.selectRows(x)
	case *syntax.Passthru:
		return p.passthru(x)
	case *syntax.Eval:
		return evalExpression(p, x, p.list)
	case *syntax.ListOf:
		for _, member := range x.Items {
			if resolve.IsList(member) {
				items = append(items, p.list(member)...)
			} else {
				items = append(items, p.item(member))
			}
		}
		return items
	}
	return []item{p.item(x)}
}

// scalar takes nil for NULL.
func (p *pass) scalar(x syntax.Expr) value.Value {
	switch x := x.(type) {
	case nil:
		return value.Value{}
	case *syntax.Literal:
		return x.Value
	case *syntax.Path:
		return p.read(x).scalar()
	case *syntax.Binary:
		return p.binary(x)
	case *syntax.Unary:
		return p.unary(x)
	case *syntax.Cast:
		return p.cast(x)
	case *syntax.Is:
		return value.Bool(p.scalar(x.X).Is(x.What) != x.Not)
	case *syntax.Between:
		return negated(x.Not, p.between(x))
	case *syntax.Member:
		return negated(x.Not, p.member(x))
	case *syntax.Like:
		return negated(x.Not, p.like(x))
	case *syntax.Difference:
		a, b := p.scalar(x.X), p.scalar(x.Y)
		p.at = x
		return p.result(value.Difference(a, b, x.Qualifier, &p.env.Clock))
	case *syntax.Quantified:
		return p.quantified(x, x.From)
	case *syntax.AsBitstream:
		return p.bitstream(p.item(x.Field).element, &x.Bitstream)
	}
	return valueOf(p.item(x))
}

// valueOf lets a row that a SELECT has made of one column stand for that column.
func valueOf(it item) value.Value {
	if it.loose && it.element.First() != nil && it.element.First() == it.element.Last() {
		return it.element.First().Value()
	}
	return it.scalar()
}

// result takes what an operation on values returns.
func (p *pass) result(v value.Value, err error) value.Value {
	p.check(err)
	return p.made(v)
}

// typed is the value of an expression as a type, or NULL.
func (p *pass) typed(x syntax.Expr, kind value.Kind) value.Value {
	v := p.scalar(x)
	if v.Kind() == kind || v.IsNull() {
		return v
	}
	at := p.at
	p.at = x
	v = p.result(value.Coerce(v, value.Type{Kind: kind}, &p.env.Clock))
	p.at = at
	return v
}

// text is "" for NULL.
func (p *pass) text(x syntax.Expr) string { return p.raw(p.typed(x, value.Character)) }

func (p *pass) integerOr(x syntax.Expr, absent int64) int64 {
	if v := p.typed(x, value.Integer); !v.IsNull() {
		return v.Int()
	}
	return absent
}

func (p *pass) unary(x *syntax.Unary) value.Value {
	if x.Op == syntax.Not {
		return negated(true, p.truth(x.X))
	}
	v := p.scalar(x.X)
	if p.at = x; x.Op == syntax.Plus {
		v = p.result(value.Negate(v)) // twice, which checks the type
	}
	return p.result(value.Negate(v))
}

func (p *pass) binary(x *syntax.Binary) value.Value {
	if x.Op == syntax.And || x.Op == syntax.Or {
		return p.logic(x)
	}
	if x.Op < syntax.Add {
		return p.comparison(x)
	}
	a, b := p.scalar(x.X), p.scalar(x.Y)
	p.at = x
	switch clock := &p.env.Clock; x.Op {
	case syntax.Add:
		return p.result(value.Add(a, b, clock))
	case syntax.Subtract:
		return p.result(value.Subtract(a, b, clock))
	case syntax.Multiply:
		return p.result(value.Multiply(a, b, clock))
	case syntax.Divide:
		return p.result(value.Divide(a, b, clock))
	default:
		return p.concat(a, b)
	}
}

func (p *pass) concat(a, b value.Value) value.Value {
	joined, err := value.Concat(a, b, &p.env.Clock)
	p.check(err)
	switch {
	case joined.Size() < stepBytes:
		p.charge(joined.Size())
		return joined
	case a.Size() < b.Size():
		return p.madeFrom(b, joined)
	}
	return p.madeFrom(a, joined)
}

func (p *pass) cast(x *syntax.Cast) value.Value {
	var source, cast value.Value
	var err error
	if len(x.From) == 1 {
		source = p.scalar(x.From[0])
		options := value.CastOptions{CCSID: p.typed(x.CCSID, value.Integer), Encoding: p.typed(x.Encoding, value.Integer), Format: p.scalar(x.Format)}
		cast, err = value.Cast(source, x.To, options, &p.env.Clock)
	} else {
		parts := make([]value.Value, len(x.From))
		for i, part := range x.From {
			parts[i] = p.scalar(part)
		}
		cast, err = value.CastParts(parts, x.To, &p.env.Clock)
	}
	if err != nil && x.Default != nil {
		cast, err = value.Coerce(p.scalar(x.Default), x.To, &p.env.Clock)
	}
	p.at = x
	p.check(err)
	return p.madeFrom(source, cast)
}

// chosen returns the result of a CASE that applies, which may be nil.
func (p *pass) chosen(x *syntax.Case) syntax.Expr {
	subject := p.scalar(x.Subject)
	for _, when := range x.Whens {
		if p.matches(x.Subject != nil, subject, when.Test) {
			return when.Result
		}
	}
	return x.Else
}
