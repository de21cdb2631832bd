package tree

import (
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/lexical"
)

// startTag writes all but the tag's closing bracket, and returns the element's prefix.
func (w *xmlWriter) startTag(e *Element, mark int) (prefix string, err error) {
	if err := w.bindDeclared(e, mark); err != nil {
		return "", err
	}
	declared := w.scope.Mark()
	if prefix, _, err = w.prefixOf(e, mark, true); err != nil {
		return "", err
	}
	w.out = appendName(append(w.out, '<'), prefix, e.name)
	if err := w.declareSince(declared, e); err != nil {
		return "", err
	}
	w.seen.Reset()
	for c := e.first; c != nil; c = c.next {
		if c.typ.inStartTag() {
			if err := w.attribute(c, mark); err != nil {
				return "", err
			}
		}
	}
	return prefix, nil
}

// declaredPrefix reports whether e declares a namespace, in any of the ways that programs spell it.
func (e *Element) declaredPrefix() (prefix string, ok bool) {
	switch {
	case !e.typ.inStartTag():
		return "", false
	case e.name == "xmlns" && (e.namespace == "" || e.namespace == lexical.XMLNSNamespace):
		return "", true
	case e.namespace == "" && strings.HasPrefix(e.name, "xmlns:"):
		return e.name[len("xmlns:"):], true
	}
	return e.name, e.namespace == lexical.XMLNSNamespace || e.typ.family() == XMLNamespaceDecl
}

func (w *xmlWriter) bindDeclared(e *Element, mark int) error {
	for c := e.first; c != nil; c = c.next {
		prefix, ok := c.declaredPrefix()
		if !ok {
			continue
		}
		if c.name == "xmlns" && prefix == "" {
			w.inherit = e.namespace == ""
		} else if !lexical.IsLocalName(prefix) {
			return c.fault("this is not a valid prefix")
		}
		if err := w.scope.Bind(mark, prefix, plain(c.value)); err != nil {
			return c.fault("%v", err)
		}
	}
	return nil
}

// prefixOf finds the prefix to put before e's name, and binds a new one if there
// is none. It also gives the name as a reader will understand it.
func (w *xmlWriter) prefixOf(e *Element, mark int, isElement bool) (prefix string, read key, err error) {
	spelled, local, ok := lexical.SplitName(e.name)
	read = key{e.namespace, local}
	switch {
	case !ok || spelled != "" && e.namespace != "":
		return "", read, e.fault("this is not a valid XML name")
	case spelled != "":
		if read.namespace = w.scope.URI(spelled); read.namespace == "" {
			return "", read, e.fault("the prefix in this name is not declared")
		}
		return "", read, nil
	case e.namespace != "":
		if prefix, ok = w.scope.Prefix(e.namespace, isElement); ok {
			return prefix, read, nil
		}
		for prefix = ""; prefix == "" || w.scope.URI(prefix) != ""; {
			w.generated++
			prefix = "NS" + strconv.Itoa(w.generated)
		}
	case !isElement || w.inherit || w.scope.URI("") == "":
		return "", read, nil
	}
	if err := w.scope.Bind(mark, prefix, e.namespace); err != nil {
		return "", read, e.fault("%v", err)
	}
	return prefix, read, nil
}

// declareSince writes the bindings that the writer has added for e.
func (w *xmlWriter) declareSince(mark int, e *Element) (err error) {
	for prefix, uri := range w.scope.Since(mark) {
		w.out = append(appendDeclarationName(append(w.out, ' '), prefix), `="`...)
		if w.out, err = lexical.AppendXMLText(w.out, uri, lexical.EscapeAttribute); err != nil {
			return e.fault("in the namespace: %v", err)
		}
		w.out = append(w.out, '"')
	}
	return nil
}

func (w *xmlWriter) attribute(e *Element, mark int) error {
	if len(w.out) > value.MaxLength {
		return errTooLong
	}
	if e.first != nil {
		return e.fault("an attribute cannot have children")
	}
	if prefix, ok := e.declaredPrefix(); ok {
		w.out = appendDeclarationName(append(w.out, ' '), prefix)
	} else {
		declared := w.scope.Mark()
		prefix, read, err := w.prefixOf(e, mark, false)
		if err != nil {
			return err
		}
		if !w.seen.Add(read.namespace, read.name) {
			return e.fault("the attribute is repeated")
		}
		if err := w.declareSince(declared, e); err != nil {
			return err
		}
		w.out = appendName(append(w.out, ' '), prefix, e.name)
	}
	quote := byte('"')
	if t := e.typ &^ XMLBase64; t == XMLSingleAttribute || t == XMLSingleNamespaceDecl {
		quote = '\''
	}
	w.out = append(w.out, '=', quote)
	err := w.text(e, lexical.EscapeAttribute)
	w.out = append(w.out, quote)
	return err
}

func appendName(out []byte, prefix, local string) []byte {
	if prefix != "" {
		out = append(append(out, prefix...), ':')
	}
	return append(out, local...)
}

func appendDeclarationName(out []byte, prefix string) []byte {
	if prefix == "" {
		return append(out, "xmlns"...)
	}
	return appendName(out, "xmlns", prefix)
}
