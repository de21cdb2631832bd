package tree

import (
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/xmlscan"
)

// An xmlBuilder makes XMLNSC's compact tree of what xmlscan reads.
type xmlBuilder struct {
	slab
	// open is the element whose end tag comes next, and declaration that of the document, if it has one.
	open, declaration *Element
	// childless is set until that element has a child element, and isNil if it has xsi:nil.
	childless, isNil bool

	// The text since the last start tag. One piece, as is usual, needs no copy.
	piece  string
	pieces []byte
	forms  textForms
}

type textForms struct{ plain, cdata bool }

func parseXML(top *Element, b *body) error {
	text, err := b.text()
	if err != nil {
		return fmt.Errorf("invalid XML: %w", err)
	}
	builder := xmlBuilder{open: top}
	builder.expected = strings.Count(text, "<") - strings.Count(text, "</") + strings.Count(text, "=")
	return xmlscan.Read(text, b.Folder, &builder)
}

func (b *xmlBuilder) Declare(part int, text string) {
	if b.declaration == nil {
		b.declaration = b.add(b.open, XMLDeclaration, "XmlDeclaration")
	}
	b.add(b.declaration, XMLAttribute, declarationNames[part]).value = value.Text(text)
}

func (b *xmlBuilder) Start(tag *xmlscan.Tag) {
	e := b.add(b.open, XMLFolder, tag.Name.Local)
	e.namespace = tag.Namespace
	for i := range tag.Attributes {
		a := &tag.Attributes[i]
		field := b.add(e, attributeType(a), a.Name.Local)
		field.namespace, field.value = a.Namespace, value.Text(a.Value)
	}
	b.open, b.childless, b.isNil = e, true, tag.Nil
	b.piece, b.pieces, b.forms = "", b.pieces[:0], textForms{}
}

func attributeType(a *xmlscan.Attribute) Type {
	switch _, declares := a.Declares(); {
	case declares && a.Single:
		return XMLSingleNamespaceDecl
	case declares:
		return XMLNamespaceDecl
	case a.Single:
		return XMLSingleAttribute
	}
	return XMLAttribute
}

// Text drops what stands between child elements.
func (b *xmlBuilder) Text(piece string, cdata bool) {
	if !b.childless {
		return
	}
	b.forms.cdata = b.forms.cdata || cdata
	b.forms.plain = b.forms.plain || !cdata
	b.pieces = append(b.pieces, b.piece...)
	b.piece = piece
}

func (b *xmlBuilder) End() {
	if b.childless {
		b.giveText(b.open)
	}
	b.open, b.childless = b.open.parent, false
}

// giveText makes the text the value of an element that has no child elements.
func (b *xmlBuilder) giveText(e *Element) {
	text := b.piece
	if len(b.pieces) > 0 {
		text = string(b.pieces) + text
	}
	switch {
	case b.isNil && strings.Trim(text, xmlscan.Space) == "":
		return
	case !b.forms.cdata:
		e.typ, e.hollow = XMLField, text == ""
	case b.forms.plain:
		e.typ = XMLHybridField
	default:
		e.typ = XMLCDataField
	}
	e.value = value.Text(text)
}
