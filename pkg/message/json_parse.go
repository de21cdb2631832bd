package message

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A jsonParser reads RFC 8259 JSON into message values.
//
// It is written here because parsing is most of the CPU that a simple flow
// uses, and no library is both strict and cheap. The tokenizers of
// encoding/json and jsontext cost an allocation for every name and string
// that is kept; fastjson and jsonparser let malformed numbers, escapes and
// UTF-8 through. This parser copies the input once and slices names, strings
// and numbers out of the copy. FuzzJSON holds it to encoding/json.
type jsonParser struct {
	text  string
	pos   int
	depth int
}

func parseJSON(data []byte) (any, error) {
	data, _, err := fromUnicode(data)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	p := jsonParser{text: string(data)}
	if p.skipSpace(); p.atEnd() {
		return nil, errors.New("invalid JSON: the body is empty")
	}
	value, err := p.value()
	if err != nil {
		return nil, err
	}
	if p.skipSpace(); !p.atEnd() {
		return nil, p.expected("nothing after the value")
	}
	return value, nil
}

func (p *jsonParser) atEnd() bool { return p.pos == len(p.text) }

// skipSpace moves to the next significant byte and returns it, or 0 at the end.
func (p *jsonParser) skipSpace() byte {
	for ; p.pos < len(p.text); p.pos++ {
		if c := p.text[p.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *jsonParser) value() (any, error) {
	switch c := p.skipSpace(); {
	case c == '"':
		return p.quoted()
	case c == '-' || isDigit(c):
		return p.number()
	case c == '{':
		return p.object()
	case c == '[':
		return p.list()
	case p.accept("true"):
		return true, nil
	case p.accept("false"):
		return false, nil
	case p.accept("null"):
		return nil, nil
	}
	return nil, p.expected("a value")
}

func (p *jsonParser) accept(word string) bool {
	if !strings.HasPrefix(p.text[p.pos:], word) {
		return false
	}
	p.pos += len(word)
	return true
}

// open enters an object or a list and reports whether it has a first member.
func (p *jsonParser) open(closer byte) (more bool, err error) {
	if p.depth++; p.depth > maxDepth {
		return false, p.fail(tooDeep)
	}
	p.pos++
	return !p.close(closer), nil
}

func (p *jsonParser) close(closer byte) bool {
	if p.skipSpace() != closer {
		return false
	}
	p.pos++
	p.depth--
	return true
}

// next moves past what follows a member and reports whether another comes.
func (p *jsonParser) next(closer byte) (more bool, err error) {
	if p.skipSpace() == ',' {
		p.pos++
		return true, nil
	}
	if p.close(closer) {
		return false, nil
	}
	return false, p.expected(fmt.Sprintf("',' or '%c'", closer))
}

func (p *jsonParser) object() (any, error) {
	// Members gather on the stack, so that most objects allocate them once.
	fields := make([]Field, 0, 16)
	var index map[string]int
	more, err := p.open('}')
	for ; more; more, err = p.next('}') {
		field, err := p.field()
		if err != nil {
			return nil, err
		}
		var i int
		if i, index = findField(fields, index, field.Name); i >= 0 {
			fields[i] = field
		} else {
			fields = append(fields, field)
		}
	}
	if err != nil {
		return nil, err
	}
	kept := make([]Field, len(fields))
	copy(kept, fields)
	return NewObject(kept...), nil
}

func (p *jsonParser) field() (field Field, err error) {
	if p.skipSpace() != '"' {
		return field, p.expected("a field name in double quotes")
	}
	if field.Name, err = p.quoted(); err != nil {
		return field, err
	}
	if p.skipSpace() != ':' {
		return field, p.expected("':'")
	}
	p.pos++
	field.Value, err = p.value()
	return field, err
}

func (p *jsonParser) list() (any, error) {
	items := make([]any, 0, 16)
	more, err := p.open(']')
	for ; more; more, err = p.next(']') {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if err != nil {
		return nil, err
	}
	kept := make([]any, len(items))
	copy(kept, items)
	return kept, nil
}

func (p *jsonParser) number() (any, error) {
	length, whole := scanNumber(p.text[p.pos:])
	if length == 0 {
		return nil, p.fail("malformed number")
	}
	text := p.text[p.pos : p.pos+length]
	p.pos += length
	if whole && length <= len("-9223372036854775808") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
	}
	return Number(text), nil
}

// scanNumber returns the length of the JSON number that starts s, or 0, and
// whether it is written with neither a fraction nor an exponent.
func scanNumber(s string) (length int, whole bool) {
	i := 0
	skip := func(a, b byte) bool {
		if i < len(s) && (s[i] == a || s[i] == b) {
			i++
			return true
		}
		return false
	}
	digits := func() int {
		start := i
		for i < len(s) && isDigit(s[i]) {
			i++
		}
		return i - start
	}
	skip('-', '-')
	if n := digits(); n == 0 || n > 1 && s[i-n] == '0' {
		return 0, false
	}
	integerEnd := i
	if skip('.', '.') && digits() == 0 {
		return 0, false
	}
	if skip('e', 'E') {
		if skip('+', '-'); digits() == 0 {
			return 0, false
		}
	}
	return i, i == integerEnd
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// plainLength returns how many bytes at the start of s stand for themselves
// in a JSON string: valid UTF-8 with no quote, backslash or control character.
func plainLength(s string) int {
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRuneInString(s[i:])
			if size == 1 {
				return i
			}
			i += size - 1
		case c < ' ' || c == '"' || c == '\\':
			return i
		}
	}
	return len(s)
}

func (p *jsonParser) quoted() (string, error) {
	p.pos++
	var unescaped []byte
	for {
		rest := p.text[p.pos:]
		plain := rest[:plainLength(rest)]
		if p.pos += len(plain); p.atEnd() {
			return "", p.expected("the closing quote of a string")
		}
		switch c := p.text[p.pos]; {
		case c == '"':
			p.pos++
			if unescaped == nil {
				return plain, nil
			}
			return string(append(unescaped, plain...)), nil
		case c == '\\':
			r, err := p.escape()
			if err != nil {
				return "", err
			}
			unescaped = utf8.AppendRune(append(unescaped, plain...), r)
		case c < ' ':
			return "", p.fail(fmt.Sprintf("the control character %q must be escaped in a string", c))
		default:
			return "", p.fail(notUTF8(c))
		}
	}
}

func (p *jsonParser) escape() (rune, error) {
	rest := p.text[p.pos:]
	if len(rest) > 1 {
		if i := strings.IndexByte(`"\/bfnrt`, rest[1]); i >= 0 {
			p.pos += 2
			return rune("\"\\/\b\f\n\r\t"[i]), nil
		}
	}
	const width = len(`\u0000`)
	r, ok := unicodeEscape(rest)
	if !ok {
		return 0, p.fail("malformed escape in a string")
	}
	if utf16.IsSurrogate(r) {
		low, _ := unicodeEscape(rest[width:])
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return 0, p.fail(rest[:width] + " is half a surrogate pair")
		}
		p.pos += width
	}
	p.pos += width
	return r, nil
}

func unicodeEscape(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

func notUTF8(c byte) string { return fmt.Sprintf("byte 0x%02X is not valid UTF-8", c) }

func (p *jsonParser) expected(what string) error {
	switch r, size := utf8.DecodeRuneInString(p.text[p.pos:]); {
	case size == 0:
		return p.fail("expected " + what + ", but the body ends")
	case r == utf8.RuneError && size == 1:
		return p.fail(notUTF8(p.text[p.pos]))
	default:
		return p.fail(fmt.Sprintf("expected %s, found %q", what, r))
	}
}

func (p *jsonParser) fail(cause string) error {
	before := p.text[:p.pos]
	line := 1 + strings.Count(before, "\n")
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("invalid JSON at line %d, column %d: %s", line, column, cause)
}
