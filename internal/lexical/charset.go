package lexical

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"
)

// FromUnicode removes a byte order mark and turns UTF-16 into UTF-8. It
// reports whether the bytes themselves showed their encoding.
//
// JSON and XML both start with an ASCII character, so a zero among the first
// two bytes gives away UTF-16 that has no mark.
func FromUnicode(data []byte) (text []byte, known bool, err error) {
	if len(data) < 2 {
		return data, false, nil
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case starts("\xEF\xBB\xBF"):
		text = data[3:]
	case starts("\xFF\xFE\x00\x00"), starts("\x00\x00\xFE\xFF"):
		err = errors.New("the body is UTF-32; send UTF-8 or UTF-16")
	case starts("\xFF\xFE"):
		text, err = fromUTF16(data[2:], binary.LittleEndian)
	case starts("\xFE\xFF"):
		text, err = fromUTF16(data[2:], binary.BigEndian)
	case data[0] != 0 && data[1] == 0:
		text, err = fromUTF16(data, binary.LittleEndian)
	case data[0] == 0 && data[1] != 0:
		text, err = fromUTF16(data, binary.BigEndian)
	default:
		return data, false, nil
	}
	return text, true, err
}

// fromUTF16 refuses what the decoders of x/text would silently replace.
func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	if len(data)%2 != 0 {
		return nil, errors.New("the body looks like UTF-16 but has an odd number of bytes")
	}
	text := make([]byte, 0, len(data)/2)
	for i := 0; i < len(data); i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			var low rune
			if i += 2; i < len(data) {
				low = rune(order.Uint16(data[i:]))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return nil, errors.New("the body looks like UTF-16 but holds half a surrogate pair")
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}

// XMLText gives a document in UTF-8, by its byte order mark or else by its declaration.
func XMLText(data []byte) (string, error) {
	data, known, err := FromUnicode(data)
	name := DeclaredEncoding(data)
	if err != nil || known || name == "" || strings.EqualFold(name, "UTF-8") {
		return string(data), err
	}
	return FromDeclared(name, data)
}

// DeclaredEncoding peeks at an XML declaration that is readable as ASCII. The parser checks its form later.
func DeclaredEncoding(data []byte) string {
	const space = " \t\r\n"
	if data = bytes.TrimLeft(data, space); !bytes.HasPrefix(data, []byte("<?xml")) {
		return ""
	}
	declaration, _, _ := bytes.Cut(data, []byte("?>"))
	_, rest, _ := bytes.Cut(declaration, []byte("encoding"))
	rest = bytes.TrimLeft(rest, space+`="'`)
	return string(rest[:max(bytes.IndexAny(rest, `"'`), 0)])
}

// FromDeclared converts an XML document from the encoding that its declaration names.
func FromDeclared(name string, data []byte) (string, error) {
	// The declaration was readable as ASCII, so a claim of UTF-16 is a leftover
	// from the sender's in-memory string. That is common, and harmless.
	if upper := strings.ToUpper(name); upper == "UTF8" || strings.HasPrefix(upper, "UTF-16") {
		return string(data), nil
	}
	encoding, err := ianaindex.IANA.Encoding(name)
	if err != nil || encoding == nil {
		return "", fmt.Errorf("the encoding %q is not supported", Shorten(name))
	}
	text, err := encoding.NewDecoder().Bytes(data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return "", fmt.Errorf("the body is not in its declared encoding, %s", name)
	}
	return string(text), nil
}
