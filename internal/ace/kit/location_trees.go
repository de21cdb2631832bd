package kit

import (
	"cmp"
	"fmt"

	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// Tree names one of a message's trees.
type Tree string

// The trees. ResultRoot holds what the node itself has fetched.
const (
	Root             Tree = "Root"
	LocalEnvironment Tree = "LocalEnvironment"
	Environment      Tree = "Environment"
	ExceptionList    Tree = "ExceptionList"
	ResultRoot       Tree = "ResultRoot"
)

// Trees are those of a message at a node. Each is made when it is first read, and copied when it is first
// changed, since the nodes upstream still have the message. Only the Environment is changed in place.
type Trees struct {
	// Result is ResultRoot, which the node sets if it has one.
	Result *tree.Element

	c             *flow.Context
	m             *message.Message
	input, output map[Tree]*tree.Element
}

// TreesOf returns those of a message that has reached a node.
func TreesOf(c *flow.Context, m *message.Message) *Trees {
	return &Trees{c: c, m: m, input: map[Tree]*tree.Element{}, output: map[Tree]*tree.Element{}}
}

// Input returns a tree as it came. It must not be changed.
func (t *Trees) Input(name Tree) (e *tree.Element, err error) {
	if e = t.input[name]; e != nil {
		return e, nil
	}
	switch name {
	case Root:
		e, err = envelope.Root(t.m, compute.OriginOf(t.c))
	case LocalEnvironment:
		e = envelope.LocalEnvironment(t.m, compute.OriginOf(t.c))
	case Environment:
		e = compute.Environment(t.c)
	case ExceptionList:
		e = compute.ExceptionListOf(t.c, t.m)
	case ResultRoot:
		return t.Result, nil
	}
	t.input[name] = e
	return e, err
}

// Open is compute.Open.
func (t *Trees) Open(e *tree.Element) error { return compute.Open(t.c, e) }

// Output returns a tree to change, which starts as a copy of the one that came.
func (t *Trees) Output(name Tree) (*tree.Element, error) {
	if e := t.output[name]; e != nil {
		return e, nil
	}
	e, err := t.Input(name)
	if e == nil || name == Environment || name == ResultRoot {
		return e, err
	}
	t.output[name], _, err = e.Clone()
	return t.output[name], err
}

// Replace makes e the output Root, LocalEnvironment or ExceptionList, as for a node that starts with an empty one.
func (t *Trees) Replace(name Tree, e *tree.Element) { t.output[name] = e }

// Message returns the one to send on, which is the one that came if nothing has been changed.
func (t *Trees) Message() (m *message.Message, err error) {
	m = t.m
	if root, local := t.output[Root], t.output[LocalEnvironment]; root != nil || local != nil {
		if root == nil {
			if root, err = t.Input(Root); err != nil {
				return nil, err
			}
		}
		if m, err = envelope.Message(root, local, m); err != nil {
			return nil, err
		}
	}
	if list := t.output[ExceptionList]; list != nil {
		m = compute.WithExceptionList(t.c, m, list)
	}
	return m, nil
}

// Send passes the message on to a terminal, with the changes made.
func (t *Trees) Send(terminal string) error {
	m, err := t.Message()
	if err != nil {
		return err
	}
	return t.c.Send(terminal, m)
}

// Find returns the element, opened and for reading alone. It is nil if there is none, or if the location is not set.
func (l Location) Find(t *Trees) (e *tree.Element, err error) {
	if e = t.output[l.Tree]; e == nil || l.input {
		e, err = t.Input(l.Tree)
	}
	if e == nil {
		return nil, err
	}
	return l.follow(e, false, t.Open)
}

// Value is that of the element that Find finds, or else NULL.
func (l Location) Value(t *Trees) (value.Value, error) {
	e, err := l.Find(t)
	if e == nil {
		return value.Value{}, err
	}
	return e.Value(), nil
}

// Make returns the element in the output trees, opened, after adding whatever is missing on the way to it.
func (l Location) Make(t *Trees) (*tree.Element, error) {
	e, err := t.Output(l.Tree)
	if e == nil {
		return nil, cmp.Or(err, fmt.Errorf("nothing can be put at %q here", l))
	}
	return l.follow(e, true, t.Open)
}

// Set is ESQL's SET location = source, which copies the value and the children.
func (l Location) Set(t *Trees, source *tree.Element) error {
	e, err := l.Make(t)
	if err == nil {
		_, err = e.Assign(source)
	}
	return err
}

func (l Location) follow(e *tree.Element, create bool, open func(*tree.Element) error) (*tree.Element, error) {
	for _, at := range l.steps {
		if at.prefix != "" {
			return nil, l.unresolved(at)
		}
		if err := open(e); err != nil {
			return nil, err
		}
		count := e.Count(at.Match)
		switch index := cmp.Or(at.index, count+1); {
		case max(index, -index) <= count:
			e = e.Child(at.Match, index)
		case !create:
			return nil, nil
		case at.AnyName || max(index, -index) > count+1:
			return nil, fmt.Errorf("%s cannot be made: an element before it is missing, or has no name", l)
		default:
			child := tree.New(at.Type, at.Namespace, at.Name)
			e.Append(child)
			e = child
		}
	}
	if err := open(e); err != nil {
		return nil, err
	}
	return e, nil
}

// FindIn is Find in a tree of the caller's, which stands for the location's own.
func (l Location) FindIn(root *tree.Element) (*tree.Element, error) {
	return l.follow(root, false, (*tree.Element).Open)
}

// IsInput reports whether it names a tree as it came, as InputRoot does.
func (l Location) IsInput() bool { return l.input }
