package database

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	tokenEOF       tokenKind = iota
	tokenWord                // a keyword, name or number
	tokenQuoted              // a string, a quoted name, or a comment that MySQL runs
	tokenParam               // :name
	tokenSymbol              // any other byte, or ::
	tokenDelimiter           // ends a statement
)

type token struct {
	kind       tokenKind
	start, end int
	text       string // in upper case for a word
}

// is reports whether t is the given symbol or upper-case word.
func (t token) is(text string) bool {
	return (t.kind == tokenWord || t.kind == tokenSymbol) && t.text == text
}

// A lexer finds the tokens of SQL by one product's rules, skipping comments.
type lexer struct {
	text      string
	product   Product
	delimiter string
	pos       int
}

func (l *lexer) errorAt(pos int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", 1+strings.Count(l.text[:pos], "\n"), fmt.Sprintf(format, args...))
}

func (l *lexer) next() (token, error) {
	if err := l.skipBlanks(); err != nil {
		return token{}, err
	}
	start := l.pos
	kind, size := l.scan(l.text[start:])
	if size < 0 {
		return token{}, l.errorAt(start, "a string, quoted name or comment is not closed")
	}
	l.pos += size
	t := token{kind, start, l.pos, l.text[start:l.pos]}
	if i := strings.IndexFunc(t.text, isPasted); i >= 0 && (kind == tokenWord || kind == tokenParam) {
		r, _ := utf8.DecodeRuneInString(t.text[i:])
		return token{}, l.errorAt(start, "a non-breaking space, curly quote or the like (%U) stands outside a string, as in text copied from a web page: type a plain one", r)
	}
	if kind == tokenWord {
		t.text = strings.ToUpper(t.text)
	}
	return t, nil
}

// isPasted reports a character that a database would take for part of a name, and a reader would not.
func isPasted(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\u200B\uFEFF‘’“”", r)
}

func (l *lexer) skipBlanks() error {
	for l.pos < len(l.text) {
		rest := l.text[l.pos:]
		switch {
		case rest[0] <= ' ':
			l.pos++
		case l.startsLineComment(rest):
			l.restOfLine()
		case strings.HasPrefix(rest, "/*") && !l.startsLiveComment(rest):
			size := commentSize(rest, l.product == PostgreSQL)
			if size < 0 {
				return l.errorAt(l.pos, "a comment is not closed")
			}
			l.pos += size
		default:
			return nil
		}
	}
	return nil
}

func (l *lexer) restOfLine() string {
	line, ends := l.text[l.pos:], "\n"
	if l.product == PostgreSQL {
		ends = "\r\n"
	}
	if end := strings.IndexAny(line, ends); end >= 0 {
		line = line[:end]
	}
	l.pos += len(line)
	return line
}

func (l *lexer) startsLineComment(rest string) bool {
	if l.product == MySQL {
		return rest[0] == '#' || strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' ')
	}
	return strings.HasPrefix(rest, "--")
}

func (l *lexer) startsLiveComment(rest string) bool {
	return l.product == MySQL && (strings.HasPrefix(rest, "/*!") || strings.HasPrefix(rest, "/*M!"))
}

// scan returns the kind and size of the token that starts rest. The size is
// negative if the token is not closed.
func (l *lexer) scan(rest string) (tokenKind, int) {
	if rest == "" {
		return tokenEOF, 0
	}
	postgres := l.product == PostgreSQL
	switch c := rest[0]; {
	case strings.HasPrefix(rest, l.delimiter):
		return tokenDelimiter, len(l.delimiter)
	case c == '\'' || c == '"':
		return tokenQuoted, quotedSize(rest, 1, c, l.product == MySQL)
	case c == '`' && !postgres:
		return tokenQuoted, quotedSize(rest, 1, c, false)
	case c == '[' && l.product == SQLite:
		return tokenQuoted, quotedSize(rest, 1, ']', false)
	case postgres && (strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'")):
		return tokenQuoted, quotedSize(rest, 2, '\'', true)
	case postgres && dollarTag(rest) != "":
		return tokenQuoted, dollarQuotedSize(rest)
	case l.startsLiveComment(rest):
		return tokenQuoted, commentSize(rest, false)
	case strings.HasPrefix(rest, "::"):
		return tokenSymbol, 2
	case c == ':' && len(rest) > 1 && isLetter(rest[1]) && (l.pos == 0 || !isWordByte(l.text[l.pos-1])):
		return tokenParam, 1 + l.wordSize(rest[1:]) // not the colon in a slice such as a[1:n]
	case isWordByte(c):
		return tokenWord, l.wordSize(rest)
	}
	return tokenSymbol, 1
}

func (l *lexer) wordSize(rest string) int {
	n := 0
	for n < len(rest) && isWordByte(rest[n]) && !strings.HasPrefix(rest[n:], l.delimiter) {
		n++
	}
	return n
}

func quotedSize(text string, from int, closer byte, backslashes bool) int {
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes:
			i++
		case text[i] != closer:
		case i+1 < len(text) && text[i+1] == closer:
			i++
		default:
			return i + 1
		}
	}
	return -1
}

func commentSize(text string, nests bool) int {
	depth := 1
	for i := 2; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "*/":
			if depth--; depth == 0 {
				return i + 2
			}
			i++
		case pair == "/*" && nests:
			depth++
			i++
		}
	}
	return -1
}

// dollarTag returns the $$ or $tag$ that starts text, if there is one.
func dollarTag(text string) string {
	if text[0] != '$' {
		return ""
	}
	for i := 1; i < len(text); i++ {
		if text[i] == '$' {
			return text[:i+1]
		}
		if !isLetter(text[i]) && (i == 1 || !isDigit(text[i])) {
			break
		}
	}
	return ""
}

func dollarQuotedSize(text string) int {
	tag := dollarTag(text)
	body := strings.Index(text[len(tag):], tag)
	if body < 0 {
		return -1
	}
	return body + 2*len(tag)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c >= 0x80
}

func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' }
