package xmlscan

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

const (
	// maxExpansion is how many bytes a DTD may add to a document, beyond doubling it.
	maxExpansion   = 1 << 20
	maxEntityDepth = 32
)

type entity struct {
	text    string
	outside bool // it names a file or a URL
	active  bool // it is being expanded
}

// reference reads from an ampersand to its semicolon. It gives a character, or else the name of an entity.
func (s *scanner) reference() (character, entity string, err error) {
	start := s.pos
	s.pos++
	if s.accept("#") {
		base := 10
		if s.accept("x") {
			base = 16
		}
		digits, err := s.until(";", "a character reference")
		if err != nil {
			return "", "", err
		}
		n, err := strconv.ParseUint(digits, base, 31)
		if err != nil || !lexical.IsXMLChar(rune(n)) {
			return "", "", fmt.Errorf("%q is not a character that XML can hold", lexical.Shorten(s.text[start:s.pos]))
		}
		return string(rune(n)), "", nil
	}
	name, err := s.name()
	if err != nil || !s.accept(";") {
		s.pos = start
		return "", "", errors.New("& starts no reference: write it as &amp;")
	}
	return "", name.Written, nil
}

// resolved is reference, with the five predefined entities given as characters.
func (s *scanner) resolved() (character, entity string, err error) {
	character, entity, err = s.reference()
	for i, name := range [...]string{"amp", "lt", "gt", "quot", "apos"} {
		if entity == name {
			return `&<>"'`[i : i+1], "", nil
		}
	}
	return character, entity, err
}

// spend counts what a DTD adds to the document.
func (d *dtd) spend(bytes int) error {
	if d.allowance -= bytes; d.allowance < 0 {
		return errors.New("the DTD's entities and defaults add more than the limit, which is the document's own size and 1 MiB")
	}
	return nil
}

// expand calls read with the scanner on an entity's text. The name of a parameter entity starts with %.
// An error is placed at the outermost reference.
func (r *reader) expand(name string, read func() error) error {
	e := r.entities[name]
	switch short := lexical.Shorten(name); {
	case e == nil && r.outside:
		return fmt.Errorf("the entity %s is not declared in the document, and its outside DTD is never read", short)
	case e == nil:
		return fmt.Errorf("the entity %s is not declared", short)
	case e.outside:
		return fmt.Errorf("the entity %s is outside the document, and such entities are never read", short)
	case e.active:
		return fmt.Errorf("the entity %s refers to itself", short)
	case r.entityDepth == maxEntityDepth:
		return fmt.Errorf("entities nest deeper than the limit of %d", maxEntityDepth)
	}
	if err := r.spend(len(e.text)); err != nil {
		return err
	}
	outer := r.scanner
	r.scanner, e.active = scanner{text: e.text}, true
	r.entityDepth++
	err := read()
	if err == nil && !r.atEnd() {
		err = fmt.Errorf("the entity %s closes what it did not open", lexical.Shorten(name))
	}
	r.entityDepth--
	r.scanner, e.active = outer, false
	return err
}

func (r *reader) contentReference(depth int) error {
	character, entity, err := r.resolved()
	if entity != "" {
		return r.expand(entity, func() error { return r.content(depth) })
	}
	r.handler.Text(character, false)
	return err
}

// normalise gives the value of an attribute from what stands between its quotes.
func (r *reader) normalise(written string) (string, error) {
	if !strings.ContainsAny(written, "&<\t\n\r") {
		return written, nil
	}
	var text strings.Builder
	outer := r.scanner
	r.scanner = scanner{text: written}
	err := r.attributeText(&text)
	r.scanner = outer
	return text.String(), err
}

func (r *reader) attributeText(text *strings.Builder) error {
	for !r.atEnd() {
		switch c := r.text[r.pos]; c {
		case '<':
			return errors.New("an attribute cannot hold <: write it as &lt;")
		case '&':
			character, entity, err := r.resolved()
			if text.WriteString(character); entity != "" {
				err = r.expand(entity, func() error { return r.attributeText(text) })
			}
			if err != nil {
				return err
			}
		default:
			text.WriteByte(max(c, ' ')) // a tab or a line's end becomes a space
			r.pos++
		}
	}
	return nil
}
