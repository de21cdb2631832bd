package message

import (
	"strings"
	"unicode/utf8"
)

// The names that an element's object gives to what is not a child element.
const (
	attributeMark = "@"
	textField     = "#text"
)

const (
	xmlNamespace = "http://www.w3.org/XML/1998/namespace"
	xsiNamespace = "http://www.w3.org/2001/XMLSchema-instance"
)

// A binding ties a prefix to a namespace. The empty prefix is the default one.
type binding struct{ prefix, uri string }

// A tag is how a name was qualified, and what its element declared.
type tag struct {
	binding
	declared []binding
}

// markup is what an element's object remembers about namespaces. Keeping it
// out of the fields lets a flow see the same values whichever prefixes the
// sender chose, while the element can still be written as it was read.
type markup struct {
	own tag
	// members covers the fields that are not objects, and so have no markup of
	// their own. A child element that is missing here is qualified like its parent.
	members map[member]tag
}

// A member is one occurrence of a field.
type member struct {
	name       string
	occurrence int
}

func (m *markup) remember(at member, t tag) {
	if m.members == nil {
		m.members = map[member]tag{}
	}
	m.members[at] = t
}

// namespaces holds, for each prefix in scope, its bindings from the outermost
// to the innermost.
type namespaces map[string][]string

func newNamespaces() namespaces { return namespaces{"xml": {xmlNamespace}} }

func (n namespaces) lookup(prefix string) string {
	if uris := n[prefix]; len(uris) > 0 {
		return uris[len(uris)-1]
	}
	return ""
}

func (n namespaces) enter(bindings ...binding) {
	for _, b := range bindings {
		n[b.prefix] = append(n[b.prefix], b.uri)
	}
}

func (n namespaces) leave(bindings []binding) {
	for _, b := range bindings {
		n[b.prefix] = n[b.prefix][:len(n[b.prefix])-1]
	}
}

func qualify(prefix, local string) string {
	if prefix == "" {
		return local
	}
	return prefix + ":" + local
}

// splitName takes a qualified name apart and reports whether it is valid.
func splitName(name string) (prefix, local string, ok bool) {
	prefix, local, found := strings.Cut(name, ":")
	if !found {
		return "", name, isLocalName(name)
	}
	return prefix, local, isLocalName(prefix) && isLocalName(local)
}

// isLocalName checks the NCName production of XML namespaces.
func isLocalName(name string) bool {
	for i, r := range name {
		if !startsName(r) && (i == 0 || !continuesName(r)) {
			return false
		}
	}
	return name != "" && utf8.ValidString(name)
}

func startsName(r rune) bool {
	in := func(low, high rune) bool { return low <= r && r <= high }
	return in('a', 'z') || in('A', 'Z') || r == '_' ||
		in(0xC0, 0x2FF) && r != 0xD7 && r != 0xF7 || in(0x370, 0x1FFF) && r != 0x37E ||
		in(0x200C, 0x200D) || in(0x2070, 0x218F) || in(0x2C00, 0x2FEF) || in(0x3001, 0xD7FF) ||
		in(0xF900, 0xFDCF) || in(0xFDF0, 0xFFFD) || in(0x10000, 0xEFFFF)
}

func continuesName(r rune) bool {
	return '0' <= r && r <= '9' || r == '-' || r == '.' || r == 0xB7 ||
		0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}
