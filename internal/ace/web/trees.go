package web

import (
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// The children of a root, other than the body.
const (
	properties     = "Properties"
	inputHeader    = "HTTPInputHeader"
	responseHeader = "HTTPResponseHeader"
	requestHeader  = "HTTPRequestHeader"
	replyHeader    = "HTTPReplyHeader"
)

// Parsing is the attributes of a node that reads a body from the network.
type Parsing struct {
	Domain kit.Domain `key:"messageDomainProperty" help:"JSON, XMLNSC or BLOB"`
	Timing string     `key:"validateTiming" default:"deferred" oneOf:"deferred,immediate,complete" help:"Unless deferred, a body that cannot be parsed fails at this node"`
}

// root makes the tree of what has arrived, and shows in one of its headers the secrets that the message does not carry.
func (p Parsing) root(c *flow.Context, m *message.Message, header string, secrets message.Headers) (*tree.Element, error) {
	root, err := envelope.Root(m, compute.OriginOf(c))
	if err != nil {
		return nil, err
	}
	if data, _ := m.Bytes(); len(data) == 0 { // it was made of bytes
		root.Last().Delete()
	} else if p.Timing != "deferred" {
		if err := compute.Open(c, root.Last()); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		for _, text := range secrets[name] {
			e := child(root, header)
			if err := e.Open(); err != nil {
				return nil, err
			}
			addText(e, name, text)
		}
	}
	return root, nil
}

// child is nil if an open element has none of that name.
func child(e *tree.Element, name string) *tree.Element { return e.Child(tree.Match{Name: name}, 1) }

// bodyOf is nil if a root has none.
func bodyOf(root *tree.Element) *tree.Element {
	for e := root.Last(); e != nil; e = e.Previous() {
		if tree.IsBodyDomain(e.Domain()) {
			return e
		}
	}
	return nil
}

// fieldsNamed returns a header's fields of one name, in whatever case.
func fieldsNamed(header *tree.Element, name string) (fields []*tree.Element) {
	for e := header.First(); e != nil; e = e.Next() {
		if strings.EqualFold(e.Name(), name) {
			fields = append(fields, e)
		}
	}
	return fields
}

// folder follows names down from an open element, and adds those that are missing.
func folder(e *tree.Element, names ...string) *tree.Element {
	for _, name := range names {
		next := child(e, name)
		if next == nil {
			next = e.AddField(name, value.Value{})
		}
		e = next
	}
	return e
}

func addText(parent *tree.Element, name, text string) { parent.AddField(name, value.Text(text)) }

// textOf is empty for NULL.
func textOf(v value.Value) string {
	if v.IsNull() {
		return ""
	}
	return string(v.AppendPlain(nil))
}

// contentTypeOf is what ACE says of a body that nothing else describes.
func contentTypeOf(m *message.Message) string {
	switch stated := m.Directions().ContentType; {
	case stated != "":
		return stated
	case m.Format() == message.JSON:
		return jsonType
	}
	return xmlType
}
