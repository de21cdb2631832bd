package xmlscan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

// A reader goes through one document.
type reader struct {
	scanner
	dtd
	scope   Scope
	handler Handler

	// These are of the start tag that is being read.
	tag  Tag
	seen NameSet
}

func (r *reader) document(fragment bool) error {
	if err := r.declaration(); err != nil {
		return err
	}
	rooted, typed := false, false
	for r.space(); !r.atEnd(); r.space() {
		skipped, err := r.aside()
		switch {
		case skipped:
		case !rooted && !typed && r.accept("<!DOCTYPE"):
			typed, err = true, r.doctype()
		case !r.sees("<"):
			err = errors.New("there is text outside the root element")
		case r.sees("</"):
			err = errors.New("this end tag closes nothing")
		case rooted && !fragment:
			err = errors.New("there is a second root element")
		default:
			rooted, err = true, r.element(1)
		}
		if err != nil {
			return err
		}
	}
	if !rooted {
		return errors.New("there is no root element")
	}
	return nil
}

func (r *reader) element(depth int) error {
	if depth > lexical.MaxDepth {
		return errors.New(lexical.TooDeep)
	}
	r.pos++
	name, err := r.name()
	if err != nil {
		return err
	}
	mark := r.scope.Mark()
	empty, err := r.startTag(name)
	if err != nil {
		return err
	}
	if err := r.qualify(mark); err != nil {
		return err
	}
	r.handler.Start(&r.tag)
	if !empty {
		if err := r.content(depth); err != nil {
			return err
		}
		if err := r.endTag(name); err != nil {
			return err
		}
	}
	r.handler.End()
	r.scope.Leave(mark)
	return nil
}

// startTag gathers the attributes, and reports whether the tag is also the element's end.
func (r *reader) startTag(element Name) (empty bool, err error) {
	r.tag = Tag{Name: element, Attributes: r.tag.Attributes[:0]}
	for {
		spaced := r.space()
		if empty = r.accept("/>"); empty || r.accept(">") {
			return empty, r.applyDTD(element)
		}
		if !spaced {
			return false, r.unexpected(fmt.Sprintf("the end of the tag <%s>", element))
		}
		var a Attribute
		if a.Name, err = r.name(); err != nil {
			return false, err
		}
		if a.Value, a.Single, err = r.assigned(); err != nil {
			return false, err
		}
		if a.Value, err = r.normalise(a.Value); err != nil {
			return false, err
		}
		r.tag.Attributes = append(r.tag.Attributes, a)
	}
}

// qualify resolves the prefixes of the start tag, whose own bindings start at mark.
func (r *reader) qualify(mark int) (err error) {
	tag := &r.tag
	for i := range tag.Attributes {
		if prefix, ok := tag.Attributes[i].Declares(); ok {
			// Copies of elements share their namespace, and must not keep the whole text alive.
			if err := r.scope.Bind(mark, prefix, strings.Clone(tag.Attributes[i].Value)); err != nil {
				return err
			}
		}
	}
	if tag.Namespace, err = r.resolve(tag.Name); err != nil {
		return err
	}
	r.seen.Reset()
	for i := range tag.Attributes {
		a := &tag.Attributes[i]
		if a.Name.Prefix == "xmlns" {
			a.Namespace = lexical.XMLNSNamespace
		} else if a.Name.Prefix != "" {
			if a.Namespace, err = r.resolve(a.Name); err != nil {
				return err
			}
		}
		if !r.seen.Add(a.Namespace, a.Name.Local) {
			return fmt.Errorf("the attribute %s is repeated", a.Name)
		}
		if a.IsNilMark() {
			text := strings.Trim(a.Value, Space)
			tag.Nil = text == "true" || text == "1"
		}
	}
	return nil
}

func (r *reader) resolve(name Name) (string, error) {
	uri := r.scope.URI(name.Prefix)
	if uri == "" && name.Prefix != "" {
		return "", fmt.Errorf("the prefix of %s is not declared", name)
	}
	return uri, nil
}

func (r *reader) endTag(name Name) error {
	if !r.accept("</") {
		return fmt.Errorf("the text ends before </%s>", name)
	}
	closer, err := r.name()
	if err != nil {
		return err
	}
	if closer.Written != name.Written {
		return fmt.Errorf("<%s> is closed by </%s>", name, closer)
	}
	r.space()
	return r.expect(">")
}

// content reads up to an end tag, or to the end of the text.
func (r *reader) content(depth int) (err error) {
	for err == nil && !r.atEnd() && !r.sees("</") {
		switch c := r.text[r.pos]; {
		case c == '&':
			err = r.contentReference(depth)
		case c != '<':
			err = r.characters()
		case r.accept("<![CDATA["):
			var text string
			text, err = r.until("]]>", "a CDATA section")
			r.handler.Text(text, true)
		default:
			var skipped bool
			if skipped, err = r.aside(); !skipped {
				err = r.element(depth + 1)
			}
		}
	}
	return err
}

func (r *reader) characters() error {
	start := r.pos
	for ; r.pos < len(r.text) && r.text[r.pos] != '<' && r.text[r.pos] != '&'; r.pos++ {
		if r.text[r.pos] == ']' && r.sees("]]>") {
			return errors.New("text cannot hold ]]>: write > as &gt;")
		}
	}
	r.handler.Text(r.text[start:r.pos], false)
	return nil
}
