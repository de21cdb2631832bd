package bar

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/textfile"
	"github.com/integrationserver/integrationserver/pkg/document"
)

// A real broker.xml is three levels deep and a few hundred kilobytes at most.
const (
	maxXMLDepth = 32
	maxXMLSize  = 16 << 20
)

// element keeps all that an XML file says, except its layout. One without a
// name is the file itself, a comment or a run of text.
type element struct {
	name     string
	attrs    []xml.Attr
	children []*element
	markup   string // of a comment or text
	pos      document.Position
}

// parseXML returns the file as an element whose children are its root and any comments.
func parseXML(file string, data []byte) (*element, document.Problems) {
	fail := func(line int, format string, args ...any) (*element, document.Problems) {
		var problems document.Problems
		problems.Add(document.Position{File: file, Line: line}, format, args...)
		return nil, problems
	}
	if len(data) > maxXMLSize {
		return fail(0, "the file is larger than the limit of %v", document.Size(maxXMLSize))
	}
	text, err := textfile.Decode(data)
	if bad, ok := errors.AsType[*textfile.Error](err); ok {
		return fail(bad.Line, "%s", bad.Cause)
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// The text is UTF-8 by now, whatever its declaration says.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }

	for open := []*element{{}}; ; {
		line, column := decoder.InputPos()
		parent := open[len(open)-1]
		token, err := decoder.RawToken() // which leaves prefixes as they are written
		switch {
		case errors.Is(err, io.EOF) && len(open) == 1:
			return parent, nil
		case errors.Is(err, io.EOF):
			return fail(parent.pos.Line, "not valid XML: <%s> is never closed", parent.name)
		case err != nil:
			line, _ = decoder.InputPos()
			return fail(line, "not valid XML: %s", xmlCause(err))
		}
		switch token := token.(type) {
		case xml.StartElement:
			e := &element{name: qualified(token.Name), attrs: token.Attr, pos: document.Position{File: file, Line: line, Column: column}}
			parent.children = append(parent.children, e)
			if open = append(open, e); len(open) > maxXMLDepth+1 {
				return fail(line, "the nesting is deeper than the limit of %d levels", maxXMLDepth)
			}
		case xml.EndElement:
			if qualified(token.Name) != parent.name {
				return fail(line, "not valid XML: </%s> does not close the element that is open", qualified(token.Name))
			}
			open = open[:len(open)-1]
		case xml.Comment:
			parent.children = append(parent.children, &element{markup: "<!--" + string(token) + "-->"})
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); text != "" {
				parent.children = append(parent.children, &element{markup: escape(text)})
			}
		}
	}
}

func xmlCause(err error) string {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case !ok:
		return err.Error()
	case strings.Contains(syntax.Msg, "entity"): // it quotes the value, which may be secret
		return `write "&" as "&amp;"`
	default:
		return syntax.Msg
	}
}

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (e *element) attr(name string) (string, bool) {
	for _, a := range e.attrs {
		if qualified(a.Name) == name {
			return a.Value, true
		}
	}
	return "", false
}

func (e *element) removeAttr(name string) {
	e.attrs = slices.DeleteFunc(e.attrs, func(a xml.Attr) bool { return qualified(a.Name) == name })
}

func (e *element) setAttr(name, value string) {
	e.removeAttr(name)
	e.attrs = append(e.attrs, xml.Attr{Name: xml.Name{Local: name}, Value: value})
}

func (e *element) add(name string) *element {
	child := &element{name: name}
	e.children = append(e.children, child)
	return child
}

// find returns the elements of that name beneath e, in the file's order.
func (e *element) find(name string) []*element {
	var found []*element
	for _, child := range e.children {
		if child.name == name {
			found = append(found, child)
		}
		found = append(found, child.find(name)...)
	}
	return found
}

func (e *element) write(b *bytes.Buffer, indent string) {
	if e.name == "" {
		b.WriteString(indent + e.markup + "\n")
		return
	}
	b.WriteString(indent + "<" + e.name)
	for _, a := range e.attrs {
		b.WriteString(" " + qualified(a.Name) + `="` + escape(a.Value) + `"`)
	}
	if len(e.children) == 0 {
		b.WriteString("/>\n")
		return
	}
	b.WriteString(">\n")
	for _, child := range e.children {
		child.write(b, indent+"  ")
	}
	b.WriteString(indent + "</" + e.name + ">\n")
}

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder does not fail
	return b.String()
}

// fitsXML reports whether text survives escaping, which replaces what XML cannot hold.
func fitsXML(text string) bool {
	return strings.Count(escape(text), "\uFFFD") == strings.Count(text, "\uFFFD")
}
