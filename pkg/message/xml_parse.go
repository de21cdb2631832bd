package message

import (
	"errors"
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/xmlscan"
)

// An xmlBuilder maps what xmlscan reads to message values, as docs/expressions.md describes.
type xmlBuilder struct {
	// open has the document, and then the elements whose end tags are still to come.
	open []element
}

type element struct {
	fieldSet
	markup
	name string
	// Its text is pieces followed by piece. One piece, as is usual, needs no copy.
	piece       string
	pieces      []byte
	isNil       bool
	hasChildren bool
}

func parseXML(data []byte) (any, error) {
	text, err := charset.XMLText(data)
	if err != nil {
		return nil, fmt.Errorf("invalid XML: %w", err)
	}
	switch trimmed := strings.TrimLeft(text, xmlscan.Space); {
	case trimmed == "":
		return nil, errors.New("invalid XML: the body is empty")
	case strings.HasPrefix(trimmed, "<?xml"): // templates often leave a line before the declaration
		text = trimmed
	}
	b := xmlBuilder{open: make([]element, 1, 8)}
	if err := xmlscan.Read(text, false, &b); err != nil {
		return nil, err
	}
	return b.open[0].object(), nil
}

func (b *xmlBuilder) Declare(int, string) {}

func (b *xmlBuilder) Start(tag *xmlscan.Tag) {
	b.open = append(b.open, element{name: tag.Name.Local, isNil: tag.Nil})
	e := &b.open[len(b.open)-1]
	e.own.binding = binding{tag.Name.Prefix, tag.Namespace}
	e.addAttributes(tag.Attributes)
}

func (b *xmlBuilder) Text(piece string, _ bool) {
	e := &b.open[len(b.open)-1]
	e.pieces = append(e.pieces, e.piece...)
	e.piece = piece
}

func (b *xmlBuilder) End() {
	last := len(b.open) - 1
	b.open[last-1].add(b.open[last].name, &b.open[last])
	b.open = b.open[:last]
}

func (e *element) addAttributes(attributes []xmlscan.Attribute) {
	var taken map[string]bool
	for i := range attributes {
		a := &attributes[i]
		if prefix, declares := a.Declares(); declares {
			e.own.declared = append(e.own.declared, binding{prefix, a.Value})
			continue
		}
		if a.IsNilMark() {
			continue
		}
		name := attributeMark + a.Name.Local
		if a.Name.Prefix != "" { // it goes by its local name only if that is free
			if taken == nil {
				taken = unprefixedNames(attributes)
			}
			if taken[a.Name.Local] {
				name = attributeMark + a.Name.Written
			}
			taken[a.Name.Local] = true
			e.remember(member{name: name}, tag{binding: binding{a.Name.Prefix, a.Namespace}})
		}
		value, _ := e.slot(name)
		*value = a.Value
	}
}

func unprefixedNames(attributes []xmlscan.Attribute) map[string]bool {
	names := map[string]bool{"xmlns": true}
	for _, a := range attributes {
		if a.Name.Prefix == "" {
			names[a.Name.Local] = true
		}
	}
	return names
}

// add makes a finished child a field, or one more item of a repeated field.
func (e *element) add(name string, child *element) {
	e.hasChildren = true
	value, occurrence := child.value(), 0
	slot, repeated := e.slot(name)
	if repeated {
		items, ok := (*slot).([]any)
		if !ok {
			items = []any{*slot}
		}
		items = append(items, value)
		*slot, occurrence = items, len(items)-1
	} else {
		*slot = value
	}
	_, isObject := value.(*Object)
	if !isObject && (child.own.binding != e.own.binding || len(child.own.declared) > 0) {
		e.remember(member{name, occurrence}, child.own)
	}
}

func (e *element) value() any {
	whole := e.piece
	if len(e.pieces) > 0 {
		whole = string(e.pieces) + e.piece
	}
	blank := strings.Trim(whole, xmlscan.Space) == ""
	var text any = whole
	if e.isNil && blank {
		text = nil
	}
	if len(e.fields) == 0 {
		return text
	}
	// White space between child elements is only layout.
	if !e.hasChildren && text != "" || !blank {
		slot, _ := e.slot(textField)
		*slot = text
	}
	return e.object()
}

func (e *element) object() *Object {
	object := NewObject(e.fields...)
	if e.own.uri != "" || len(e.own.declared) > 0 || len(e.members) > 0 {
		object.markup = &markup{e.own, e.members}
	}
	return object
}
