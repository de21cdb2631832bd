package xmlscan

import (
	"errors"
	"strings"
)

// A dtd is what an inline DTD says that changes the tree: entities, and the
// defaults and types of attributes. Nothing is validated.
type dtd struct {
	entities    map[string]*entity
	tokenized   map[attributeOf]bool   // has every declared attribute; true unless its type is CDATA
	defaults    map[string][]Attribute // by element
	outside     bool                   // the DTD has a part outside the document
	allowance   int
	entityDepth int
}

type attributeOf struct{ element, attribute string }

func (r *reader) doctype() (err error) {
	r.entities, r.tokenized, r.defaults = map[string]*entity{}, map[attributeOf]bool{}, map[string][]Attribute{}
	if _, err := r.spacedName(); err != nil {
		return err
	}
	if r.outside, err = r.externalID(); err != nil {
		return err
	}
	if r.accept("[") {
		if err := r.subset(); err != nil {
			return err
		}
		if err := r.expect("]"); err != nil {
			return err
		}
	}
	r.space()
	return r.expect(">")
}

// spacedName reads a name, with the space that must come before it and any that follows.
func (s *scanner) spacedName() (Name, error) {
	if !s.space() {
		return Name{}, s.unexpected("a space")
	}
	name, err := s.name()
	s.space()
	return name, err
}

// externalID skips the address of something outside, and reports whether there was one.
func (s *scanner) externalID() (bool, error) {
	literals := 0
	if s.accept("SYSTEM") {
		literals = 1
	} else if s.accept("PUBLIC") {
		literals = 2
	}
	for range literals {
		s.space()
		if _, _, err := s.quoted(); err != nil {
			return true, err
		}
	}
	s.space()
	return literals > 0, nil
}

func (r *reader) subset() error {
	for r.space(); !r.atEnd() && !r.sees("]"); r.space() {
		skipped, err := r.aside()
		switch {
		case skipped:
		case r.accept("%"):
			err = r.parameterReference()
		case r.accept("<!ENTITY"):
			err = r.entityDeclaration()
		case r.accept("<!ATTLIST"):
			err = r.attributeList()
		case r.accept("<!ELEMENT"), r.accept("<!NOTATION"):
			err = r.skipDeclaration()
		default:
			err = r.unexpected("a declaration of the DTD")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) parameterReference() error {
	name, err := r.name()
	if err != nil {
		return err
	}
	if err := r.expect(";"); err != nil {
		return err
	}
	return r.expand("%"+name.Written, r.subset)
}

func (s *scanner) skipDeclaration() error {
	for !s.accept(">") {
		switch {
		case s.atEnd(), s.sees("<"):
			return s.unexpected("'>'")
		case s.sees(`"`), s.sees("'"):
			if _, _, err := s.quoted(); err != nil {
				return err
			}
		default:
			s.pos++
		}
	}
	return nil
}

func (r *reader) entityDeclaration() error {
	kind, start := "", r.pos
	if r.space() && r.accept("%") {
		kind = "%"
	} else {
		r.pos = start
	}
	name, err := r.spacedName()
	if err != nil {
		return err
	}
	e := &entity{}
	if r.entities[kind+name.Written] == nil { // the first declaration holds
		r.entities[kind+name.Written] = e
	}
	if e.outside, err = r.externalID(); err != nil {
		return err
	}
	if e.outside {
		return r.skipDeclaration()
	}
	written, _, err := r.quoted()
	if err != nil {
		return err
	}
	if e.text, err = replacementText(written); err != nil {
		return err
	}
	r.space()
	return r.expect(">")
}

// replacementText expands references to characters, and leaves those to entities for when it is used.
func replacementText(written string) (string, error) {
	var text strings.Builder
	for s := (scanner{text: written}); !s.atEnd(); {
		switch c := s.text[s.pos]; c {
		case '%':
			return "", errors.New("an entity's value cannot hold %: write it as &#37;")
		case '&':
			character, entity, err := s.reference()
			if err != nil {
				return "", err
			}
			if text.WriteString(character); entity != "" {
				text.WriteString("&" + entity + ";")
			}
		default:
			text.WriteByte(c)
			s.pos++
		}
	}
	return text.String(), nil
}

func (r *reader) attributeList() error {
	element, err := r.spacedName()
	for ; err == nil && !r.accept(">"); r.space() {
		err = r.attributeDefinition(element.Written)
	}
	return err
}

func (r *reader) attributeDefinition(element string) (err error) {
	var a Attribute
	if a.Name, err = r.name(); err != nil {
		return err
	}
	var kind Name
	if r.space(); !r.sees("(") {
		if kind, err = r.name(); err != nil {
			return err
		}
	}
	if r.space(); r.accept("(") {
		if _, err := r.until(")", "a list of values"); err != nil {
			return err
		}
	}
	r.space()
	hasDefault := !r.accept("#REQUIRED") && !r.accept("#IMPLIED")
	if hasDefault {
		r.accept("#FIXED")
		r.space()
		if a.Value, _, err = r.quoted(); err != nil {
			return err
		}
		if a.Value, err = r.normalise(a.Value); err != nil {
			return err
		}
	}
	which := attributeOf{element, a.Name.Written}
	if _, declared := r.tokenized[which]; !declared {
		if r.tokenized[which] = kind.Written != "CDATA"; hasDefault {
			r.defaults[element] = append(r.defaults[element], a)
		}
	}
	return nil
}

// applyDTD adds the defaults that a start tag lacks, and collapses the spaces in lists of tokens.
func (r *reader) applyDTD(element Name) error {
	if len(r.tokenized) == 0 {
		return nil
	}
	r.seen.Reset()
	for _, a := range r.tag.Attributes {
		r.seen.Add("", a.Name.Written)
	}
	for _, a := range r.defaults[element.Written] {
		if r.seen.Add("", a.Name.Written) {
			if err := r.spend(len(` =""`) + len(a.Name.Written) + len(a.Value)); err != nil {
				return err
			}
			r.tag.Attributes = append(r.tag.Attributes, a)
		}
	}
	for i, a := range r.tag.Attributes {
		if r.tokenized[attributeOf{element.Written, a.Name.Written}] {
			r.tag.Attributes[i].Value = strings.Join(strings.FieldsFunc(a.Value, func(r rune) bool { return r == ' ' }), " ")
		}
	}
	return nil
}
