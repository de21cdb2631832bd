package kit

import (
	"context"
	"slices"
	"strconv"

	"github.com/antchfx/xpath"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// forest is the trees of one message, as one evaluation sees them.
type forest struct {
	open func(*tree.Element) error
	ctx  context.Context //nolint:containedctx // the library has no way to pass it
	// tops has the top of each tree in names. The first is Root.
	names    []Tree
	tops     []*tree.Element
	prefixes map[string]string
	// err is the first failure to read one. From then on they look empty.
	err        error
	identities map[position]uint64
}

// usable lets the watchdog end a pattern that takes too long.
func (f *forest) usable() bool {
	if f.err == nil {
		f.err = f.ctx.Err()
	}
	return f.err == nil
}

// first opens an element, and returns its first child.
func (f *forest) first(e *tree.Element) *tree.Element {
	if f.usable() && e != nil {
		if f.err = f.open(e); f.err == nil {
			return e.First()
		}
	}
	return nil
}

// body is nil if the message has none.
func (f *forest) body() *tree.Element {
	if f.first(f.tops[0]) == nil || !tree.IsBodyDomain(f.tops[0].Last().Domain()) {
		return nil
	}
	return f.tops[0].Last()
}

type level uint8

const (
	atDocument level = iota // the body, as /
	aboveTrees              // the parent of that, and of the trees
	atElement
	atValue // an element's own value, as its first child
)

type position struct {
	level level
	e     *tree.Element
	// inDocument is set if it was reached from /, and not from a variable.
	inDocument bool
}

// navigator is an xpath.NodeNavigator.
type navigator struct {
	*forest
	position
}

// typeOf reports false for what XPath does not see among elements and attributes, such as declarations.
func typeOf(e *tree.Element) (xpath.NodeType, bool) {
	is := func(t tree.Type) bool { return tree.Match{Type: t, AnyName: true, AnyNamespace: true}.Fits(e) }
	switch {
	case is(tree.XMLElement) || is(tree.JSONArray) || is(tree.XMLBitStream):
		return xpath.ElementNode, true
	case is(tree.XMLAttribute):
		return xpath.AttributeNode, true
	case is(tree.XMLAnyValue):
		return xpath.TextNode, true
	}
	return xpath.CommentNode, is(tree.XMLComment)
}

// seek returns the first attribute, or else the first child node, from e on in one direction.
func seek(e *tree.Element, attribute bool, onward func(*tree.Element) *tree.Element) *tree.Element {
	for ; e != nil; e = onward(e) {
		if t, seen := typeOf(e); seen && (t == xpath.AttributeNode) == attribute {
			break
		}
	}
	return e
}

// textOf writes numbers as XPath reads them, with no exponent.
func textOf(v value.Value) string {
	if v.Kind() == value.Float {
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return string(v.AppendPlain(nil))
}

func hasText(e *tree.Element) bool {
	v := e.Value()
	return !v.IsNull() && (v.Kind() != value.Character || v.Raw() != "")
}

func (n *navigator) NodeType() xpath.NodeType {
	switch n.level {
	case atElement:
		t, _ := typeOf(n.e)
		return t
	case atValue:
		return xpath.TextNode
	}
	return xpath.RootNode
}

// treeIndex is -1 unless it is at the top of one.
func (n *navigator) treeIndex() int {
	if n.level != atElement {
		return -1
	}
	return slices.Index(n.tops, n.e)
}

func (n *navigator) LocalName() string {
	if i := n.treeIndex(); i >= 0 {
		return string(n.names[i])
	}
	if n.level != atElement {
		return ""
	}
	return n.e.Name()
}

func (n *navigator) NamespaceURL() string {
	if n.level != atElement {
		return ""
	}
	return n.e.Namespace()
}

// Prefix is never empty for a name in a namespace, since a test with no prefix would then match it.
func (n *navigator) Prefix() string {
	uri := n.NamespaceURL()
	if prefix := n.prefixes[uri]; prefix != "" && uri != "" {
		return prefix
	}
	return uri
}

// Value is all the text beneath an element.
func (n *navigator) Value() string {
	if t := n.NodeType(); t != xpath.ElementNode && t != xpath.RootNode {
		return textOf(n.e.Value())
	}
	var text []byte
	for at, depth := *n, 0; ; {
		if at.NodeType() == xpath.TextNode {
			text = append(text, at.Value()...)
		}
		if at.MoveToChild() {
			depth++
			continue
		}
		for ; depth > 0 && !at.MoveToNext(); depth-- {
			at.MoveToParent()
		}
		if depth == 0 {
			return string(text)
		}
	}
}

// Identity spares the library a walk over all earlier siblings, to tell nodes apart.
func (n *navigator) Identity() uint64 {
	at := position{level: n.level, e: n.e}
	if n.identities == nil {
		n.identities = map[position]uint64{}
	}
	if n.identities[at] == 0 {
		n.identities[at] = uint64(len(n.identities)) + 1
	}
	return n.identities[at]
}

func (n *navigator) Copy() xpath.NodeNavigator { return &navigator{n.forest, n.position} }

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	to, ours := other.(*navigator)
	if ours {
		*n = *to
	}
	return ours
}

func (n *navigator) MoveToRoot() { n.position = position{} }

// visit moves to an element, unless that is nil.
func (n *navigator) visit(e *tree.Element) bool {
	if e == nil || !n.usable() {
		return false
	}
	n.level, n.e = atElement, e
	return true
}

func (n *navigator) MoveToParent() bool {
	switch {
	case n.level == aboveTrees:
		return false
	case n.level == atValue:
		n.level = atElement
	case n.level == atDocument || n.treeIndex() >= 0:
		n.position = position{level: aboveTrees}
	case n.inDocument && n.e.Parent().Parent() == n.tops[0]:
		n.MoveToRoot()
	default:
		n.e = n.e.Parent()
	}
	return true
}

func (n *navigator) MoveToChild() bool {
	switch {
	case n.level == aboveTrees:
		return n.visit(n.tops[0])
	case n.level == atDocument:
		n.inDocument = n.visit(seek(n.first(n.body()), false, (*tree.Element).Next))
		return n.inDocument
	case n.NodeType() != xpath.ElementNode:
		return false
	case hasText(n.e):
		n.level = atValue
		return true
	}
	return n.visit(seek(n.first(n.e), false, (*tree.Element).Next))
}

func (n *navigator) MoveToNextAttribute() bool {
	switch n.NodeType() {
	case xpath.ElementNode:
		return n.visit(seek(n.first(n.e), true, (*tree.Element).Next))
	case xpath.AttributeNode:
		return n.visit(seek(n.e.Next(), true, (*tree.Element).Next))
	}
	return false
}

func (n *navigator) hasSiblings() bool {
	return n.level == atElement && n.NodeType() != xpath.AttributeNode
}

func (n *navigator) MoveToNext() bool {
	switch i := n.treeIndex(); {
	case n.level == atValue:
		return n.visit(seek(n.first(n.e), false, (*tree.Element).Next))
	case i >= 0:
		return i+1 < len(n.tops) && n.visit(n.tops[i+1])
	}
	return n.hasSiblings() && n.visit(seek(n.e.Next(), false, (*tree.Element).Next))
}

func (n *navigator) MoveToPrevious() bool {
	switch i := n.treeIndex(); {
	case !n.hasSiblings():
		return false
	case i >= 0:
		return i > 0 && n.visit(n.tops[i-1])
	case n.visit(seek(n.e.Previous(), false, (*tree.Element).Previous)):
		return true
	case n.usable() && hasText(n.e.Parent()):
		n.level, n.e = atValue, n.e.Parent()
		return true
	}
	return false
}

func (n *navigator) MoveToFirst() bool {
	return n.hasSiblings() && n.MoveToParent() && n.MoveToChild()
}
