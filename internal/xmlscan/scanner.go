package xmlscan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

// Space is XML's white space.
const Space = " \t\r\n"

// MaxName bounds names and namespaces, which are looked up once for each element or attribute that they cover.
const MaxName = 4096

var errLongName = errors.New("a name or a namespace is longer than the limit of 4,096 bytes")

// A scanner reads the tokens of a document, or of an entity's replacement text.
type scanner struct {
	text string
	pos  int
}

func (s *scanner) atEnd() bool           { return s.pos == len(s.text) }
func (s *scanner) rest() string          { return s.text[s.pos:] }
func (s *scanner) sees(word string) bool { return strings.HasPrefix(s.rest(), word) }

func (s *scanner) accept(word string) bool {
	if !s.sees(word) {
		return false
	}
	s.pos += len(word)
	return true
}

func (s *scanner) expect(word string) error {
	if s.accept(word) {
		return nil
	}
	return s.unexpected("'" + word + "'")
}

func (s *scanner) unexpected(wanted string) error {
	if s.atEnd() {
		return fmt.Errorf("expected %s, but the text ends", wanted)
	}
	r, _ := utf8.DecodeRuneInString(s.rest())
	return fmt.Errorf("expected %s, found %q", wanted, r)
}

// space skips white space, and reports whether there was any. All other control characters were refused at the start.
func (s *scanner) space() bool {
	start := s.pos
	for s.pos < len(s.text) && s.text[s.pos] <= ' ' {
		s.pos++
	}
	return s.pos > start
}

// A Name is a name as it is written.
type Name struct{ Written, Prefix, Local string }

func (n Name) String() string { return lexical.Shorten(n.Written) }

func (s *scanner) name() (Name, error) {
	start, simple := s.pos, true
scan:
	for ; s.pos < len(s.text); s.pos++ {
		switch c := s.text[s.pos]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_':
		case '0' <= c && c <= '9', c == '-', c == '.':
			simple = simple && s.pos > start
		case c == ':', c >= utf8.RuneSelf:
			simple = false
		default:
			break scan
		}
	}
	written := s.text[start:s.pos]
	if written == "" {
		return Name{}, s.unexpected("a name")
	}
	if len(written) > MaxName {
		s.pos = start
		return Name{}, errLongName
	}
	if simple {
		return Name{Written: written, Local: written}, nil
	}
	prefix, local, ok := lexical.SplitName(written)
	if !ok {
		s.pos = start
		return Name{}, fmt.Errorf("%q is not a valid name", lexical.Shorten(written))
	}
	return Name{written, prefix, local}, nil
}

// until reads up to end, and moves past it.
func (s *scanner) until(end, what string) (string, error) {
	text, _, found := strings.Cut(s.rest(), end)
	if !found {
		return "", fmt.Errorf("%s is not closed by %s", what, end)
	}
	s.pos += len(text) + len(end)
	return text, nil
}

// quoted reads what stands between single or double quotes, as it is written.
func (s *scanner) quoted() (text string, single bool, err error) {
	if single = s.sees("'"); !single && !s.sees(`"`) {
		return "", false, s.unexpected("a value in quotes")
	}
	s.pos++
	text, err = s.until(s.text[s.pos-1:s.pos], "a value")
	return text, single, err
}

// assigned reads the equals sign and the value that follow an attribute's name.
func (s *scanner) assigned() (text string, single bool, err error) {
	s.space()
	if err := s.expect("="); err != nil {
		return "", false, err
	}
	s.space()
	return s.quoted()
}

// aside skips a comment or a processing instruction, and reports whether there was one.
func (s *scanner) aside() (bool, error) {
	switch {
	case s.accept("<!--"):
		if _, err := s.until("--", "a comment"); err != nil {
			return true, err
		}
		if !s.accept(">") {
			return true, errors.New("a comment cannot hold --")
		}
		return true, nil
	case s.accept("<?"):
		target, err := s.name()
		switch {
		case err != nil:
		case strings.EqualFold(target.Written, "xml"):
			err = errors.New("the XML declaration must be at the very start")
		case s.space():
			_, err = s.until("?>", "a processing instruction")
		default:
			err = s.expect("?>")
		}
		return true, err
	}
	return false, nil
}
