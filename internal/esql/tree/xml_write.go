package tree

import (
	"encoding/base64"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/lexical"
	"github.com/integrationserver/integrationserver/internal/xmlscan"
)

// An xmlWriter gives well-formed XML, or an error.
type xmlWriter struct {
	out       []byte
	scope     xmlscan.Scope
	generated int             // the number in the last prefix that was made up
	seen      xmlscan.NameSet // the attributes of the start tag that is being written
	// inherit is set under a default namespace that an element without a
	// namespace declared. Programs do that to put a whole document into one.
	inherit bool
}

func writeXML(e *Element, o Options) ([]byte, error) {
	w := xmlWriter{out: make([]byte, 0, outputCapacity)}
	var declared *declaration
	var err error
	if o.Folder && e.domain == noDomain {
		err = w.node(e, 1)
	} else if e.first != nil || !e.value.IsNull() {
		declared, err = w.document(e, o.Folder)
	}
	switch {
	case err != nil:
		return nil, err
	case declared != nil:
		return declared.before(w.out, o.CCSID)
	}
	return encode(w.out, o.CCSID)
}

func (w *xmlWriter) document(top *Element, fragment bool) (declared *declaration, err error) {
	rooted := false
	for c := top.first; c != nil && err == nil; c = c.next {
		switch {
		case c.typ == XMLDeclaration && declared != nil:
			err = c.fault("this is a second XML declaration")
		case c.typ == XMLDeclaration:
			declared, err = declarationOf(c)
		case fragment || c.typ == XMLComment || c.typ == XMLProcessingInstruction || c.typ == XMLDocumentType:
			err = w.node(c, 1)
		case c.isText() && strings.Trim(c.value.String(), " \t\n") == "":
			w.out = append(w.out, c.value.Raw()...)
		case c.isText() || !XMLElement.admits(c.Type()) && c.typ != JSONArray:
			err = c.fault("this cannot stand outside the root element")
		case rooted:
			err = c.fault("this is a second root element")
		default:
			rooted, err = true, w.node(c, 1)
		}
	}
	switch {
	case err != nil:
	case !top.value.IsNull() && !top.hollow:
		err = top.fault("a value cannot stand outside the root element")
	case !rooted && !fragment:
		err = top.fault("there is no root element")
	}
	return declared, err
}

// isText reports whether e is only text within its parent.
func (e *Element) isText() bool {
	return e.typ.family() == XMLValue || e.name == "" && e.first == nil && e.typ.family() == XMLField
}

// node writes anything that can stand between tags.
func (w *xmlWriter) node(e *Element, depth int) error {
	if len(w.out) > value.MaxLength {
		return errTooLong
	}
	if e.isText() {
		return w.text(e, lexical.EscapeText)
	}
	switch e.Type().family() {
	case XMLFolder, XMLField, JSONArray:
		return w.element(e, depth)
	case XMLDeclaration:
		return nil // it came with a whole document that was copied into another
	case XMLComment:
		return w.verbatim(e, "<!--", "--", "-->")
	case XMLProcessingInstruction:
		if !lexical.IsLocalName(e.name) || strings.EqualFold(e.name, "xml") {
			return e.fault("this is not a valid name for a processing instruction")
		}
		return w.verbatim(e, "<?"+e.name+" ", "?>", "?>")
	case XMLBitStream:
		return w.bitStream(e, depth)
	case XMLAttribute, XMLNamespaceDecl:
		return e.fault("an attribute needs an element")
	case XMLDocumentType, XMLEntityDefinition, XMLEntityReference:
		return e.fault("writing a DTD and its entities is not supported")
	}
	return e.fault("XMLNSC has no field type 0x%08X", uint32(e.typ))
}

func (w *xmlWriter) element(e *Element, depth int) error {
	if err := e.enter(depth, w.out); err != nil {
		return err
	}
	mark, inherit := w.scope.Mark(), w.inherit
	prefix, err := w.startTag(e, mark)
	if err != nil {
		return err
	}
	w.out = append(w.out, '>')
	start := len(w.out)
	if err := w.text(e, lexical.EscapeText); err != nil {
		return err
	}
	for c := e.first; c != nil; c = c.next {
		if !c.typ.inStartTag() {
			if err := w.node(c, depth+1); err != nil {
				return err
			}
		}
	}
	if len(w.out) == start && (e.value.IsNull() || e.hollow) {
		w.out = append(w.out[:start-1], "/>"...)
	} else {
		w.out = append(appendName(append(w.out, "</"...), prefix, e.name), '>')
	}
	w.scope.Leave(mark)
	w.inherit = inherit
	return nil
}

// text writes e's value.
func (w *xmlWriter) text(e *Element, escapes lexical.Escapes) (err error) {
	switch v := e.value; {
	case v.IsNull():
	case e.typ == XMLCDataField || e.typ == XMLCDataValue:
		text := plain(v)
		_, err = lexical.CheckXMLText(text)
		// What a section cannot hold goes between two of them.
		text = strings.ReplaceAll(strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>"), "\r", "]]>&#13;<![CDATA[")
		w.out = append(append(append(w.out, "<![CDATA["...), text...), "]]>"...)
	case v.Kind() == value.Character:
		w.out, err = lexical.AppendXMLText(w.out, v.Raw(), escapes|lexical.EscapeQuotes)
	case v.Kind() == value.Blob && e.typ&XMLBase64 != 0:
		w.out = base64.StdEncoding.AppendEncode(w.out, []byte(v.Raw()))
	default:
		w.out = v.AppendPlain(w.out)
	}
	if err != nil {
		return e.fault("%v", err)
	}
	return nil
}

func plain(v value.Value) string {
	if v.IsNull() || v.Kind() == value.Character {
		return v.Raw()
	}
	return string(v.AppendPlain(nil))
}

// verbatim writes a value where nothing can be escaped.
func (w *xmlWriter) verbatim(e *Element, opener, forbidden, closer string) error {
	text := plain(e.value)
	if _, err := lexical.CheckXMLText(text); err != nil {
		return e.fault("%v", err)
	}
	if strings.Contains(text+closer[:1], forbidden) {
		return e.fault("the text would put %s inside %s%s", forbidden, lexical.Shorten(opener), closer)
	}
	w.out = append(append(append(w.out, opener...), text...), closer...)
	return nil
}

// bitStream writes XML that the program supplies, once it has proved to be well-formed in this place.
func (w *xmlWriter) bitStream(e *Element, depth int) error {
	text := e.value.Raw()
	if err := xmlscan.CheckContent(text, w.scope, depth-1); err != nil {
		return e.fault("the bit stream is not XML in UTF-8: %v", err)
	}
	w.out = append(w.out, text...)
	return nil
}
