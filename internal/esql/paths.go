package esql

import (
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

func (p *pass) read(x *syntax.Path) item {
	switch ref := resolve.PathOf(x); {
	case len(ref.Steps) > 0:
		return item{element: p.find(p.start(ref), ref.Steps)}
	case ref.Known != nil:
		return item{value: *ref.Known}
	case ref.Variable != nil:
		return p.cell(ref.Variable).content()
	case ref.Call != nil:
		return p.callFunction(ref.Call, x, nil)
	case ref.Property != "":
		return item{value: p.Host.Property(ref.Property)}
	default:
		return item{element: p.tree(ref.Tree)}
	}
}

// start is the element that a path's steps start from; nil if there is none.
func (p *pass) start(ref *resolve.Path) *tree.Element {
	if ref.Variable != nil {
		return p.cell(ref.Variable).content().element
	}
	return p.tree(ref.Tree)
}

// opened parses an element that is lazy, so that its children can be used.
func (p *pass) opened(e *tree.Element) *tree.Element {
	p.expect(e.OpenCost())
	p.check(e.Open())
	return e
}

// match works out what a step asks for. ok is false if a part of it is NULL.
func (p *pass) match(step *resolve.Step) (m tree.Match, ok bool) {
	m, ok = step.Match, true
	if step.Type == nil && step.Namespace == nil && step.Name == nil {
		return m, true
	}
	part := func(x syntax.Expr, kind value.Kind) value.Value {
		v := p.typed(x, kind)
		ok = ok && !v.IsNull()
		return v
	}
	if step.Type != nil {
		m.Type = tree.Type(part(step.Type, value.Integer).Int())
	}
	if step.Namespace != nil {
		m.Namespace = p.raw(part(step.Namespace, value.Character))
	}
	if step.Name != nil {
		m.Name = p.raw(part(step.Name, value.Character))
	}
	return m, ok
}

// position counts from 1, and from the end if it is negative. It is 0 for an index that is NULL or less than 1.
func (p *pass) position(index *syntax.Index) int {
	n := 1
	if index.N != nil {
		n = int(min(max(p.integerOr(index.N, 0), 0), 1<<31-1))
	}
	if index.FromEnd {
		return -n
	}
	return n
}

// child is nil if the parent is, or has none such.
func (p *pass) child(parent *tree.Element, step *resolve.Step) *tree.Element {
	if step.Plain && parent != nil {
		return p.opened(parent).Child(step.Match, 1)
	}
	m, ok := p.match(step)
	n := p.position(&step.Index)
	if parent == nil || !ok || n == 0 {
		return nil
	}
	return p.opened(parent).Child(m, n)
}

// find creates nothing. Of a list it takes the first.
func (p *pass) find(e *tree.Element, steps []resolve.Step) *tree.Element {
	for i := 0; i < len(steps) && e != nil; i++ {
		e = p.child(e, &steps[i])
	}
	return e
}

// findAll appends every element that the steps lead to.
func (p *pass) findAll(e *tree.Element, steps []resolve.Step, found []item) []item {
	for ; e != nil && len(steps) > 0 && !steps[0].Index.All; steps = steps[1:] {
		e = p.child(e, &steps[0])
	}
	if e == nil {
		return found
	}
	if len(steps) == 0 {
		return append(found, item{element: e})
	}
	if m, ok := p.match(&steps[0]); ok {
		for _, member := range p.children(e, m) {
			found = p.findAll(member, steps[1:], found)
		}
	}
	return found
}

func (p *pass) children(parent *tree.Element, m tree.Match) []*tree.Element {
	all := make([]*tree.Element, 0, p.opened(parent).Count(m))
	for c := parent.First(); len(all) < cap(all); c = c.Next() {
		if p.steps++; m.Fits(c) {
			all = append(all, c)
		}
	}
	return all
}

// count is len(p.list(x)), without going through a long list.
func (p *pass) count(x syntax.Expr) int {
	path, isPath := x.(*syntax.Path)
	if !isPath || len(resolve.PathOf(path).Steps) == 0 {
		items := p.list(x)
		if !resolve.IsList(x) && len(items) == 1 && items[0].element == nil && items[0].value.IsNull() {
			return 0
		}
		return len(items)
	}
	ref := resolve.PathOf(path)
	last := len(ref.Steps) - 1
	if !ref.Steps[last].Index.All {
		return len(p.list(x))
	}
	total := 0
	for _, parent := range p.findAll(p.start(ref), ref.Steps[:last], nil) {
		if m, ok := p.match(&ref.Steps[last]); ok {
			total += p.opened(parent.element).Count(m)
		}
	}
	return total
}

// reach is find for writing, which creates what is missing. It is nil only if the path starts at nothing.
func (p *pass) reach(ref *resolve.Path) *tree.Element { return p.reachFrom(p.start(ref), ref.Steps) }

func (p *pass) reachFrom(e *tree.Element, steps []resolve.Step) *tree.Element {
	for i := 0; i < len(steps) && e != nil; i++ {
		e = p.reachChild(e, &steps[i])
	}
	return e
}

func (p *pass) matchToWrite(step *resolve.Step) tree.Match {
	m, ok := p.match(step)
	if !ok {
		p.fail(badTarget, "a name in the path to write to is NULL")
	}
	return m
}

func (p *pass) reachChild(parent *tree.Element, step *resolve.Step) *tree.Element {
	m, n := p.matchToWrite(step), p.position(&step.Index)
	if n == 0 {
		p.fail(badTarget, "the index of %s is NULL or less than 1", describe(m))
	}
	if found := p.opened(parent).Child(m, n); found != nil {
		return found
	}
	if n != 1 && n != -1 {
		if have := parent.Count(m); max(n, -n) > have+1 {
			p.fail(badTarget, "%s[%d] cannot be created, since there are only %d", describe(m), max(n, -n), have)
		}
	}
	made := p.newElement(m.Type, m.Namespace, m.Name)
	if n < -1 {
		parent.Child(m, 1).InsertBefore(made)
	} else {
		parent.Append(made)
	}
	return made
}

func describe(m tree.Match) string {
	if m.AnyName {
		return "*"
	}
	return string([]rune(m.Name[:min(len(m.Name), 60)]))
}

func (p *pass) newElement(t tree.Type, namespace, name string) *tree.Element {
	if p.charge(elementSize); p.sharing {
		name = strings.Clone(name)
	}
	return tree.New(t, namespace, name)
}

func (p *pass) clone(e *tree.Element) *tree.Element {
	copied, size, err := e.Clone()
	p.check(err)
	p.charge(size)
	return copied
}
