package tree

import (
	"strings"
	"unsafe"

	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/lexical"
)

// Assign is SET e = source: e gets a deep copy of the value and the children,
// and keeps its name. Either may lie inside the other. The special types of
// one domain do not enter another, nor a tree that has none. It returns about
// the bytes of memory used; if it fails, e is as it was.
func (e *Element) Assign(source *Element) (int, error) { return e.assign(source, false) }

// AssignExact is Assign that keeps every type, for a result that is on its way
// elsewhere, such as a row of a SELECT.
func (e *Element) AssignExact(source *Element) (int, error) { return e.assign(source, true) }

func (e *Element) assign(source *Element, exact bool) (int, error) {
	if e == source {
		return 0, nil
	}
	if e.name == "" && e.domain == noDomain && e.parent != nil && e.parent.root {
		// SET OutputRoot.*[i] = InputRoot.*[i] is how programs copy headers.
		e.SetName(source.name)
		e.domain = source.domain
	}
	to, inMessage := e.place()
	c := copier{private: !inMessage}
	if source.first == nil && source.lazy == nil && e.typ.isGeneric() && source.typ.isGeneric() || e.typ.inStartTag() {
		e.Clear()
		e.take(c.value(source.value), source.typ&genericBits, source.hollow)
		return c.bytes, nil
	}

	from, _ := source.place()
	types := keepAll
	switch {
	case exact || from == to:
	case from != noDomain:
		types = keepNone
	case to == jsonDomain:
		types = keepJSON
	case to == xmlDomain:
		types = keepXML
	}
	// The copy is whole before e changes, as either may hold the other.
	made := Element{root: e.root}
	if err := c.content(&made, source, types, from == to && e.domain == source.domain, source.startDepth()); err != nil {
		return 0, err
	}
	t := types.of(source.typ)
	e.Clear()
	e.take(made.value, t, source.hollow)
	e.first, e.last, e.children = made.first, made.last, made.children
	e.lazy, e.closed, e.watched = made.lazy, made.closed, made.watched
	for child := e.first; child != nil; child = child.next {
		if child.parent = e; e.deleted {
			child.markDeleted()
		}
	}
	return c.bytes, nil
}

// take gives e the value of a source of type t, and as much of that type as
// says what the value is: an array, an object or a scalar.
func (e *Element) take(v value.Value, t Type, hollow bool) {
	e.value, e.hollow = v, hollow
	if e.given || !e.typ.isGeneric() && e.typ != JSONArray {
		return
	}
	if t != JSONArray && t != 0 {
		t = genericType(!v.IsNull() || t&genericBits != Name)
	}
	e.identify(t, e.namespace, e.name)
}

// Clone copies e with its name and type, and no parent. It also returns about the bytes of memory used.
func (e *Element) Clone() (*Element, int, error) {
	c := copier{private: !e.root}
	clone, err := c.element(e, keepAll, e.startDepth())
	if err != nil {
		return nil, 0, err
	}
	return clone, c.bytes, nil
}

// startDepth leaves out the levels above a document, so that whatever was parsed can be copied.
func (e *Element) startDepth() int {
	switch {
	case e.root:
		return -1
	case e.domain != noDomain:
		return 0
	}
	return 1
}

// A filter says which special types survive a copy.
type filter uint8

const (
	keepAll filter = iota
	keepNone
	keepJSON
	keepXML
)

func (f filter) of(t Type) Type {
	if f == keepAll || f == keepJSON && t == JSONArray || f == keepXML && t != JSONArray {
		return t
	}
	return t & genericBits
}

// drops reports whether an element is markup that means nothing outside XML.
func (f filter) drops(t Type) bool {
	if f == keepAll || f == keepXML {
		return false
	}
	switch t.family() {
	case XMLNamespaceDecl, XMLDeclaration, XMLComment, XMLProcessingInstruction, XMLDocumentType:
		return true
	}
	return false
}

// A copier allocates each element alone, so that a copy keeps no more alive than itself.
type copier struct {
	// private is for a copy outside a message, which may outlive it in a SHARED
	// variable. Its strings must not be slices of the whole body.
	private bool
	bytes   int
}

func (c *copier) element(source *Element, types filter, depth int) (*Element, error) {
	if source.domain != noDomain {
		types = keepAll // it takes its domain with it
	}
	// A namespace is shared by many elements, so the parser has made it a string of its own.
	e := &Element{
		name: c.text(source.name), namespace: source.namespace, typ: types.of(source.typ),
		domain: source.domain, hollow: source.hollow, root: source.root,
	}
	e.given = source.given && e.typ == source.typ
	c.bytes += elementSize
	return e, c.content(e, source, types, types == keepAll, depth)
}

// content fills a new element. If alike, the source's bytes can stand for its children.
func (c *copier) content(e, source *Element, types filter, alike bool, depth int) error {
	e.value = c.value(source.value)
	if l := source.lazy; l != nil && alike {
		if !l.changed {
			e.postpone(&lazy{body: l.body, fill: l.fill, origin: l.origin})
			c.bytes += l.size()
			return nil
		}
		e.SetOrigin(l.origin)
	}
	if err := source.Open(); err != nil {
		return err
	}
	if source.first != nil && depth > lexical.MaxDepth {
		return failure(numberOther, "cannot copy the tree: "+lexical.TooDeep)
	}
	for child := source.first; child != nil; child = child.next {
		if types.drops(child.typ) {
			continue
		}
		made, err := c.element(child, types, depth+1)
		if err != nil {
			return err
		}
		e.link(made, e.last, nil)
	}
	return nil
}

func (c *copier) text(s string) string {
	if c.bytes += len(s); c.private {
		return strings.Clone(s)
	}
	return s
}

func (c *copier) value(v value.Value) value.Value {
	copied := v
	if c.private {
		copied = v.Private()
	}
	c.bytes += copied.Added(v)
	return copied
}

const elementSize = int(unsafe.Sizeof(Element{}))

// Size is about the bytes of memory that the subtree holds. It opens nothing.
func (e *Element) Size() int {
	size := 0
	for d := e; d != nil; d = d.following(e) {
		size += elementSize + len(d.name) + d.value.Size() + d.lazy.size()
	}
	return size
}

func (l *lazy) size() int {
	if l == nil || l.body == nil {
		return 0
	}
	return len(l.body.data)
}
