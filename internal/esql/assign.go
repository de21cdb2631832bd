package esql

import (
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

func (p *pass) set(s *syntax.Set) {
	target := resolve.PathOf(s.Target)
	switch {
	case s.Aspect != syntax.Whole:
		p.setAspect(s, target)
	case target.List:
		items := p.list(s.Source)
		if p.at = s; !resolve.IsList(s.Source) && first(items).isNull() {
			items = nil
		}
		p.assignList(p.start(target), target.Steps, items)
	default:
		source := p.item(s.Source)
		p.at = s
		p.assign(target, source)
	}
}

func (p *pass) setAspect(s *syntax.Set, target *resolve.Path) {
	kind := [...]value.Kind{syntax.NameAspect: value.Character, syntax.NamespaceAspect: value.Character, syntax.TypeAspect: value.Integer}[s.Aspect]
	var v value.Value
	if s.Aspect == syntax.ValueAspect {
		v = p.scalar(s.Source)
	} else if v = p.typed(s.Source, kind); v.IsNull() && s.Aspect != syntax.NamespaceAspect {
		p.at = s
		p.fail(badArgument, "the name or type of a field cannot be NULL")
	}
	p.at = s
	switch e := p.reach(target); {
	case e == nil && s.Aspect == syntax.ValueAspect:
		p.assign(target, item{value: v})
	case e == nil:
	case s.Aspect == syntax.ValueAspect:
		p.setValue(e, v)
	case s.Aspect == syntax.NameAspect:
		e.SetName(p.raw(v))
	case s.Aspect == syntax.NamespaceAspect:
		e.SetNamespace(p.raw(v))
	default:
		e.SetType(tree.Type(v.Int()))
	}
}

// assign is SET for a target that is no list.
func (p *pass) assign(target *resolve.Path, source item) {
	if v := target.Variable; v != nil && len(target.Steps) == 0 {
		c := p.cell(v)
		if c.alias != nil {
			c, v = c.alias.cell, c.alias.of
		}
		if c.element == nil && v.Type.Class != syntax.Reference {
			c.value = p.fit(v.Type, valueOf(source))
			return
		}
	}
	p.assignBelow(p.start(target), target.Steps, source)
}

func (it item) isNull() bool { return it.element == nil && it.value.IsNull() }

// assignBelow assigns to the field that steps lead to from an element. NULL deletes it.
func (p *pass) assignBelow(start *tree.Element, steps []resolve.Step, source item) {
	if start == nil {
		return
	}
	last := len(steps) - 1
	switch {
	case source.isNull() && last >= 0:
		p.remove(p.child(p.reachFrom(start, steps[:last]), &steps[last]))
	case source.isNull():
		p.remove(start)
	case last >= 0 && steps[last].Match.AnyName && source.element != nil && !source.loose:
		p.replace(p.reachFrom(start, steps), p.clone(source.element))
	default:
		p.assignElement(p.reachFrom(start, steps), source)
	}
}

// replace is how a target with * for its name takes that of the source.
func (p *pass) replace(old, replacement *tree.Element) {
	old.InsertBefore(replacement)
	old.Delete()
}

// remove deletes an element, or empties one that is the root of a tree.
func (p *pass) remove(e *tree.Element) {
	switch {
	case e == nil:
	case e.Parent() == nil:
		p.assignElement(e, item{})
	default:
		e.Delete()
	}
}

// assignElement gives an element a value, or the value and children of another. With NULL it is left with neither.
func (p *pass) assignElement(e *tree.Element, source item) {
	switch {
	case source.isNull() || source.loose:
		e.Clear()
		e.SetValue(source.scalar())
		for source.loose && source.element.First() != nil {
			moved := source.element.First()
			moved.Detach()
			e.Append(moved)
		}
	case source.element != nil:
		size, err := e.Assign(source.element)
		p.check(err)
		p.charge(size)
	default:
		p.setValue(e, source.value)
	}
}

// assignList is SET for a path that ends in []. The items take the places of the fields that are there, and the surplus goes.
func (p *pass) assignList(start *tree.Element, steps []resolve.Step, items []item) {
	if start == nil {
		return
	}
	last := len(steps) - 1
	parent, m := p.reachFrom(start, steps[:last]), p.matchToWrite(&steps[last])
	existing := p.children(parent, m)
	for i, source := range items { // one that holds the target must be copied as it is now
		if source.element != nil && !source.loose && source.element.Contains(parent) {
			items[i].element = p.clone(source.element)
		}
	}
	made := make([]*tree.Element, len(items))
	for i, source := range items { // all before any is placed, since they may be among those that are replaced
		if m.AnyName && source.element != nil && !source.loose {
			made[i] = p.clone(source.element)
			parent.Append(made[i])
			continue
		}
		made[i] = p.newElement(m.Type, m.Namespace, m.Name)
		parent.Append(made[i]) // first, so that it is filled in its domain
		p.assignElement(made[i], source)
	}
	for i, old := range existing {
		if i < len(made) {
			made[i].Detach()
			old.InsertBefore(made[i])
		}
		old.Delete()
	}
}
