package esql

import (
	"github.com/integrationserver/integrationserver/internal/esql/builtin"
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// naming works out the clauses of CREATE or MOVE. What they leave open is any; REPEAT takes it from an element.
func (p *pass) naming(n *syntax.Naming, repeated *tree.Element) tree.Match {
	if n.Identity != nil {
		return p.matchToWrite(n.Ref.(*resolve.Step))
	}
	name, namespace := p.typed(n.Name, value.Character), p.typed(n.Namespace, value.Character)
	m := tree.Match{
		Type: tree.Type(p.integerOr(n.Type, 0)), Namespace: p.raw(namespace), Name: p.raw(name), AnyName: name.IsNull(),
	}
	m.AnyNamespace = n.AnyNamespace || namespace.IsNull()
	if n.RepeatType {
		m.Type = repeated.Type()
	}
	if n.RepeatName {
		m.Namespace, m.Name, m.AnyNamespace, m.AnyName = repeated.Namespace(), repeated.Name(), false, false
	}
	return m
}

func (p *pass) create(s *syntax.Create) {
	// What the clauses read must not include the element that is being made.
	v, source := p.scalar(s.Value), (*tree.Element)(nil)
	if s.From != nil {
		if source = p.read(s.From).element; source != nil && s.Where != syntax.Field {
			source = p.clone(source)
		}
	}
	p.at = s
	target := p.reach(resolve.PathOf(s.Target))
	if target == nil {
		return
	}
	m, e := p.naming(&s.Naming, target), target
	switch {
	case s.Where == syntax.Field && source != nil:
		p.assignElement(e, item{element: source})
		m = tree.Match{Type: source.Type(), Namespace: source.Namespace(), Name: source.Name()}
	case s.Where == syntax.Field:
	case source != nil && s.Domain == nil:
		e = source
	case source != nil:
		e = p.newField(s, target, m)
		p.assignElement(e, item{element: source})
		m = tree.Match{Namespace: source.Namespace(), Name: source.Name()}
	default:
		e = p.newField(s, target, m)
	}
	rename(e, m)
	if s.Value != nil {
		p.setValue(e, v)
	}
	if p.at = s; s.Where != syntax.Field {
		p.place(e, s.Where, target)
	}
	if s.As != nil {
		*p.cell(resolve.PathOf(s.As).Variable) = cell{item: item{element: e}}
	}
}

func rename(e *tree.Element, m tree.Match) {
	if m.Type != 0 {
		e.SetType(m.Type)
	}
	if !m.AnyNamespace {
		e.SetNamespace(m.Namespace)
	}
	if !m.AnyName {
		e.SetName(m.Name)
	}
}

// newField makes the element of a CREATE, with its DOMAIN and PARSE.
func (p *pass) newField(s *syntax.Create, target *tree.Element, m tree.Match) *tree.Element {
	domain, isKnown := resolve.Domain(p.text(s.Domain))
	if s.Parse == nil && (domain == "" || isKnown && !tree.IsBodyDomain(domain)) {
		return p.newElement(m.Type, "", domain)
	}
	if s.Parse == nil {
		e, err := tree.NewDomain(domain)
		p.check(err)
		p.charge(elementSize)
		return e
	}
	data, options := p.scalar(s.Parse), p.options(&s.Bitstream)
	if p.at = s; data.Kind() == value.Character {
		options.CCSID = 1208
	} else if data.Kind() != value.Blob {
		p.fail(wrongType, "PARSE takes a BLOB, not %s", data.Kind())
	}
	inherited := domain == ""
	if inherited {
		domain = target.Domain()
	}
	parsed, err := tree.Parse(domain, []byte(data.Raw()), options)
	p.check(err)
	p.charge(data.Size())
	// Within its target's domain, what is parsed is a field and not a document.
	if field := parsed; inherited || options.Folder && m.AnyName {
		if parsed = p.opened(field).Last(); parsed == nil {
			p.fail(badArgument, "PARSE was given no bytes")
		}
		parsed.Detach()
	}
	return parsed
}

func (p *pass) options(b *syntax.Bitstream) tree.Options {
	if set := p.text(b.Set); set != "" {
		p.fail(badArgument, "message sets, such as %.60s, are not supported", set)
	}
	options := p.integerOr(b.Options, 0)
	if options&builtin.Validation != 0 {
		p.fail(badArgument, "validation against a schema is not supported")
	}
	return tree.Options{CCSID: p.integerOr(b.CCSID, 0), Folder: options&builtin.FolderBitStream == builtin.FolderBitStream}
}

func (p *pass) bitstream(e *tree.Element, b *syntax.Bitstream) value.Value {
	if e != nil && e.IsRoot() {
		e = e.Last()
	}
	if e == nil {
		return value.Value{}
	}
	data, err := tree.Write(e, p.options(b))
	return p.result(value.Bytes(string(data)), err)
}

// place adds an element at a place seen from another.
func (p *pass) place(e *tree.Element, where syntax.Place, beside *tree.Element) {
	switch {
	case where == syntax.FirstChild:
		p.opened(beside).Prepend(e)
	case where == syntax.LastChild:
		p.opened(beside).Append(e)
	case beside.Parent() == nil:
		p.fail(badTarget, "the root of a tree can have no siblings")
	case where == syntax.PreviousSibling:
		beside.InsertBefore(e)
	default:
		beside.InsertAfter(e)
	}
}

// neighbour finds the nearest element in a direction that fits; nil if there is none.
func (p *pass) neighbour(e *tree.Element, where syntax.Place, m tree.Match) *tree.Element {
	onward := (*tree.Element).Next
	switch where {
	case syntax.Field:
		return e
	case syntax.Parent:
		return e.Parent()
	case syntax.FirstChild:
		return p.opened(e).Child(m, 1)
	case syntax.LastChild:
		return p.opened(e).Child(m, -1)
	case syntax.PreviousSibling:
		onward = (*tree.Element).Previous
	case syntax.NextSibling:
	}
	for e = onward(e); e != nil && !m.Fits(e); e = onward(e) {
		p.steps++
	}
	return e
}

func (p *pass) move(s *syntax.Move) {
	c := p.cell(resolve.PathOf(s.Cursor).Variable)
	moved := cell{lost: true}
	if s.To != nil {
		moved = p.reference(s.To)
	} else if from := c.content().element; from != nil {
		if m := p.naming(&s.Naming, from); s.Name == nil || !m.AnyName { // nothing has the name NULL
			moved.element = p.neighbour(from, s.Where, m)
		}
		moved.lost = moved.element == nil
	}
	if c.lost = moved.lost; !moved.lost {
		*c = moved
	}
}

func (p *pass) delete(s *syntax.Delete) {
	if e := p.read(s.Target).element; e != nil {
		p.remove(p.neighbour(e, s.Where, tree.Match{AnyName: true, AnyNamespace: true}))
	}
}

func (p *pass) detach(s *syntax.Detach) {
	e := p.read(s.Cursor).element
	if e == nil || e.Parent() == nil {
		return
	}
	if !p.isShared(e) {
		e.Detach()
		return
	}
	// Other instances may have references into it, so it must not leave the lock's care.
	if v := resolve.PlainVariable(s.Cursor); v != nil {
		p.cell(v).element = p.clone(e)
	}
	e.Delete()
}

func (p *pass) attach(s *syntax.Attach) {
	c := p.cell(resolve.PathOf(s.Cursor).Variable)
	target := p.reach(resolve.PathOf(s.Target)) // first, since it may call what moves the reference
	e := c.content().element
	switch p.at = s; {
	case e == nil || target == nil:
		return
	case e.Parent() != nil || p.isRoot(e):
		p.fail(badTarget, "only a field that has been taken out by DETACH can be attached")
	case rootOf(target) == e:
		p.fail(badTarget, "a field cannot be attached to itself")
	case p.isShared(target): // nodes upstream may have references into it, and they have no lock
		*c = cell{item: item{element: p.clone(e)}}
		e.Delete()
	}
	p.place(c.content().element, s.Where, target)
}

func (p *pass) isRoot(e *tree.Element) bool {
	for _, trees := range [...]Trees{p.Input, p.output} {
		if e == trees.Root || e == trees.LocalEnvironment || e == trees.ExceptionList {
			return true
		}
	}
	return e == p.Environment || p.isShared(e)
}
