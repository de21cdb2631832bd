package esql

import (
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// A truth is TRUE, FALSE, or NULL for UNKNOWN.

func (p *pass) truth(x syntax.Expr) value.Value { return p.typed(x, value.Boolean) }

func (p *pass) holds(x syntax.Expr) bool { return p.truth(x).IsTrue() }

func negated(not bool, truth value.Value) value.Value {
	if !not || truth.IsNull() {
		return truth
	}
	return value.Bool(!truth.IsTrue())
}

// decides reports whether a truth settles an OR, which TRUE does, or else an AND.
func decides(truth value.Value, or bool) bool { return !truth.IsNull() && truth.IsTrue() == or }

// join is OR, or else AND.
func join(a, b value.Value, or bool) value.Value {
	if decides(a, or) || a.IsNull() && !decides(b, or) {
		return a
	}
	return b
}

func (p *pass) logic(x *syntax.Binary) value.Value {
	left, or := p.truth(x.X), x.Op == syntax.Or
	if decides(left, or) {
		return left
	}
	return join(left, p.truth(x.Y), or)
}

func (p *pass) compare(op syntax.Operator, a, b value.Value) value.Value {
	if a.IsNull() || b.IsNull() {
		return value.Value{}
	}
	order, err := value.Compare(a, b, &p.env.Clock)
	p.check(err)
	p.steps += min(a.Size(), b.Size()) / stepBytes
	switch op {
	case syntax.Equal:
		return value.Bool(order == 0)
	case syntax.NotEqual:
		return value.Bool(order != 0)
	case syntax.Less:
		return value.Bool(order < 0)
	case syntax.LessOrEqual:
		return value.Bool(order <= 0)
	case syntax.Greater:
		return value.Bool(order > 0)
	}
	return value.Bool(order >= 0)
}

func (p *pass) comparison(x *syntax.Binary) value.Value {
	if (x.Op == syntax.Equal || x.Op == syntax.NotEqual) && (isComposite(x.X) || isComposite(x.Y)) {
		a, b := p.list(x.X), p.list(x.Y)
		p.at = x
		return negated(x.Op == syntax.NotEqual, p.sameLists(a, b))
	}
	a, b := p.scalar(x.X), p.scalar(x.Y)
	p.at = x
	return p.compare(x.Op, a, b)
}

// isComposite reports whether an expression makes a comparison one of rows or lists.
func isComposite(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.RowOf, *syntax.ListOf:
		return true
	case *syntax.Path:
		return resolve.PathOf(x).List
	}
	return false
}

func (p *pass) sameLists(a, b []item) value.Value {
	same := value.Bool(len(a) == len(b))
	for i := 0; i < len(a) && !decides(same, false); i++ {
		if a[i].element != nil && b[i].element != nil {
			same = join(same, p.sameRows(a[i].element, b[i].element, 0), false)
		} else {
			same = join(same, p.compare(syntax.Equal, a[i].scalar(), b[i].scalar()), false)
		}
	}
	return same
}

// sameRows compares the values of two elements or, if they have children, the names, order and values of those.
func (p *pass) sameRows(a, b *tree.Element, depth int) value.Value {
	if p.step(); depth > maxCalls {
		p.exceeded("the rows are nested deeper than the limit of %d", maxCalls)
	}
	x, y := p.opened(a).First(), p.opened(b).First()
	if x == nil && y == nil {
		return p.compare(syntax.Equal, a.Value(), b.Value())
	}
	same := value.Bool(true)
	for ; x != nil && y != nil && x.Name() == y.Name() && x.Namespace() == y.Namespace(); x, y = x.Next(), y.Next() {
		same = join(same, p.sameRows(x, y, depth+1), false)
	}
	return join(same, value.Bool(x == nil && y == nil), false)
}

// matches is the test of a branch of IF or CASE.
func (p *pass) matches(hasSubject bool, subject value.Value, test syntax.Expr) bool {
	if !hasSubject {
		return p.holds(test)
	}
	candidate := p.scalar(test)
	p.at = test
	return p.compare(syntax.Equal, subject, candidate).IsTrue()
}

func (p *pass) between(x *syntax.Between) value.Value {
	v, low, high := p.scalar(x.X), p.scalar(x.Low), p.scalar(x.High)
	p.at = x
	within := func(low, high value.Value) value.Value {
		return join(p.compare(syntax.GreaterOrEqual, v, low), p.compare(syntax.LessOrEqual, v, high), false)
	}
	if x.Symmetric {
		return join(within(low, high), within(high, low), true)
	}
	return within(low, high)
}

// members gives the values of expressions that may be lists.
func (p *pass) members(xs ...syntax.Expr) (values []value.Value) {
	for _, x := range xs {
		if !resolve.IsList(x) {
			values = append(values, p.scalar(x))
			continue
		}
		for _, member := range p.list(x) {
			values = append(values, valueOf(member))
		}
	}
	return values
}

func (p *pass) member(x *syntax.Member) value.Value {
	v, candidates, found := p.scalar(x.X), p.members(x.List...), value.Bool(false)
	p.at = x
	for i := 0; i < len(candidates) && !found.IsTrue(); i++ {
		found = join(found, p.compare(syntax.Equal, v, candidates[i]), true)
	}
	return found
}

func (p *pass) like(x *syntax.Like) value.Value {
	text, pattern, escape := p.typed(x.X, value.Character), p.typed(x.Pattern, value.Character), p.typed(x.Escape, value.Character)
	if text.IsNull() || pattern.IsNull() || x.Escape != nil && escape.IsNull() {
		return value.Value{}
	}
	like, err := value.Like(text, pattern.Raw(), escape.Raw())
	p.at, p.steps = x, p.steps+text.Size()/stepBytes
	p.check(err)
	return value.Bool(like)
}

// quantified tests the condition for each combination of the ranges that are left.
func (p *pass) quantified(x *syntax.Quantified, ranges []*syntax.Range) value.Value {
	if len(ranges) == 0 {
		return p.truth(x.Condition)
	}
	truth := value.Bool(x.All)
	for _, member := range p.list(ranges[0].Source) {
		p.bind(ranges[0], member)
		if truth = join(truth, p.quantified(x, ranges[1:]), !x.All); decides(truth, !x.All) {
			break
		}
	}
	return truth
}
