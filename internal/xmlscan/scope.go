package xmlscan

import (
	"errors"
	"fmt"
	"iter"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

// mostHidden bounds the search for a prefix.
const mostHidden = 48

// A Scope is the namespace declarations in force. The empty prefix is the
// default namespace. Its zero value is ready, and allocates nothing for a
// document without namespaces.
type Scope struct {
	bindings []binding
	// The newest binding of each prefix and of each namespace, counted from 1.
	byPrefix, byURI map[string]int
}

type binding struct {
	prefix, uri         string
	samePrefix, sameURI int // the bindings that were the newest before this one
}

// Bind declares a prefix on the element whose bindings start at mark.
func (s *Scope) Bind(mark int, prefix, uri string) error {
	switch {
	case prefix == "xmlns" || uri == lexical.XMLNSNamespace || (prefix == "xml") != (uri == lexical.XMLNamespace):
		return errors.New("the prefixes xml and xmlns, and their namespaces, are reserved")
	case len(uri) > MaxName:
		return errLongName
	case prefix != "" && uri == "":
		return fmt.Errorf("the prefix %s is declared with no namespace", lexical.Shorten(prefix))
	case s.byPrefix[prefix] > mark:
		return fmt.Errorf("the prefix %q is declared twice", lexical.Shorten(prefix))
	case s.byPrefix == nil:
		s.byPrefix, s.byURI = map[string]int{}, map[string]int{}
	}
	s.bindings = append(s.bindings, binding{prefix, uri, s.byPrefix[prefix], s.byURI[uri]})
	s.byPrefix[prefix], s.byURI[uri] = len(s.bindings), len(s.bindings)
	return nil
}

// Mark is where the bindings of the next element start.
func (s *Scope) Mark() int { return len(s.bindings) }

// Leave ends the bindings made since mark.
func (s *Scope) Leave(mark int) {
	for i := len(s.bindings) - 1; i >= mark; i-- {
		b := s.bindings[i]
		s.byPrefix[b.prefix], s.byURI[b.uri] = b.samePrefix, b.sameURI
	}
	s.bindings = s.bindings[:mark]
}

// Since yields the prefix and the namespace of each binding that was made since mark.
func (s *Scope) Since(mark int) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, b := range s.bindings[mark:] {
			if !yield(b.prefix, b.uri) {
				return
			}
		}
	}
}

// URI is empty if the prefix is not bound.
func (s *Scope) URI(prefix string) string {
	if at := s.byPrefix[prefix]; at > 0 {
		return s.bindings[at-1].uri
	}
	if prefix == "xml" {
		return lexical.XMLNamespace
	}
	return ""
}

// Prefix finds one that means uri here. It gives up among many hidden ones, as a new prefix does as well.
func (s *Scope) Prefix(uri string, mayBeDefault bool) (string, bool) {
	for at, tries := s.byURI[uri], 0; at > 0 && tries < mostHidden; at, tries = s.bindings[at-1].sameURI, tries+1 {
		if b := s.bindings[at-1]; s.byPrefix[b.prefix] == at && (mayBeDefault || b.prefix != "") {
			return b.prefix, true
		}
	}
	return "xml", uri == lexical.XMLNamespace
}

type key struct{ namespace, local string }

// A NameSet finds a repeated attribute, without a map while there are few.
type NameSet struct {
	few  []key
	many map[key]bool
}

// Reset empties the set.
func (s *NameSet) Reset() { s.few, s.many = s.few[:0], nil }

// Add reports whether the name is new.
func (s *NameSet) Add(namespace, local string) bool {
	k := key{namespace, local}
	for _, other := range s.few {
		if other == k {
			return false
		}
	}
	switch {
	case s.many[k]:
		return false
	case len(s.few) < 16:
		s.few = append(s.few, k)
	case s.many == nil:
		s.many = map[key]bool{k: true}
	default:
		s.many[k] = true
	}
	return true
}
