// Package xmlscan reads XML 1.0 with namespaces, for whatever builds values or trees from it. It checks that a
// document is well-formed, expands the entities of an inline DTD within limits, and never fetches anything.
//
// encoding/xml cannot serve: it does not tell CDATA from text, read a DTD or normalise attributes, and it
// allocates for every token.
package xmlscan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

// Handler is told what a document holds, in order. Comments and processing instructions are left out.
type Handler interface {
	// Declare gets each part of the XML declaration that is there, by its index in DeclarationParts.
	Declare(part int, value string)
	// Start must not keep the tag, which is used again.
	Start(tag *Tag)
	// Text can come in several pieces between two tags.
	Text(piece string, cdata bool)
	End()
}

// Tag is a start tag.
type Tag struct {
	Name      Name
	Namespace string
	// Attributes has the declarations of namespaces too, and the defaults that a DTD gives.
	Attributes []Attribute
	// Nil is set if it has xsi:nil="true".
	Nil bool
}

// Attribute is one of a Tag, with its value normalised.
type Attribute struct {
	Name             Name
	Namespace, Value string
	// Single is set if it was written in single quotes.
	Single bool
}

// Declares reports whether the attribute binds a prefix, which is empty for the default namespace.
func (a *Attribute) Declares() (prefix string, ok bool) {
	if a.Name.Prefix == "xmlns" {
		return a.Name.Local, true
	}
	return "", a.Name.Written == "xmlns"
}

// IsNilMark reports whether the attribute is xsi:nil, whatever its value.
func (a *Attribute) IsNilMark() bool {
	return a.Name.Local == "nil" && a.Namespace == lexical.XSINamespace
}

// Read scans a document in UTF-8. A fragment may have several root elements.
// What the handler gets may be a part of the text, and so keeps all of that alive.
func Read(text string, fragment bool, h Handler) error {
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	r := reader{scanner: scanner{text: text}, handler: h}
	r.allowance = maxExpansion + len(text)
	var err error
	r.pos, err = lexical.CheckXMLText(text)
	if err == nil {
		err = r.document(fragment)
	}
	if err != nil {
		line, column := lexical.Place(text[:r.pos])
		return fmt.Errorf("invalid XML at line %d, column %d: %w", line, column, err)
	}
	return nil
}

// CheckContent says why a text cannot stand between two tags, at a depth and under some namespaces.
func CheckContent(text string, scope Scope, depth int) error {
	if _, err := lexical.CheckXMLText(text); err != nil {
		return err
	}
	r := reader{scanner: scanner{text: text}, scope: scope, handler: discard{}}
	if err := r.content(depth); err != nil {
		return err
	}
	if !r.atEnd() {
		return errors.New("an end tag closes nothing")
	}
	return nil
}

type discard struct{}

func (discard) Declare(int, string) {}
func (discard) Start(*Tag)          {}
func (discard) Text(string, bool)   {}
func (discard) End()                {}
