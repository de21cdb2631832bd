// Package charset is the one way from bytes to text: a byte order mark decides, else the encoding that was
// declared or configured, else it is UTF-8. Nothing is guessed, and bytes that do not fit are an error.
package charset

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"
)

// ErrInvalid is wrapped by the error for bytes that are no text in their encoding.
var ErrInvalid = errors.New("not valid")

// Charset is an encoding. Its zero value is UTF-8.
type Charset struct {
	name     string
	encoding encoding.Encoding
}

// Named finds an encoding by a name that IANA or browsers know, in any letter case. No name is UTF-8.
func Named(name string) (Charset, error) {
	name = strings.TrimSpace(name)
	if name == "" || strings.EqualFold(name, "UTF-8") || strings.EqualFold(name, "UTF8") {
		return Charset{}, nil
	}
	for _, c := range unregistered {
		if strings.EqualFold(c.name, name) {
			return c, nil
		}
	}
	found, _ := ianaindex.IANA.Encoding(name) // it is nil for a name that x/text knows and has no tables for
	if found == nil {
		found, _ = htmlindex.Get(name)
	}
	if found == nil || found == encoding.Replacement {
		return Charset{}, fmt.Errorf("the encoding %.60q is not supported", name)
	}
	if usual, err := ianaindex.MIME.Name(found); err == nil && usual != "" {
		name = usual
	}
	return Charset{name, found}, nil
}

// OfContentType finds the encoding that a Content-Type names, and reports whether it names one.
func OfContentType(contentType string) (c Charset, named bool, err error) {
	if !strings.Contains(contentType, ";") {
		return c, false, nil
	}
	_, parameters, _ := mime.ParseMediaType(contentType) // one that is malformed names none
	c, err = Named(parameters["charset"])
	return c, parameters["charset"] != "", err
}

// Label returns a Content-Type with the encoding as its charset.
func (c Charset) Label(contentType string) string {
	media, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return contentType
	}
	parameters["charset"] = strings.ToLower(c.String())
	return mime.FormatMediaType(media, parameters)
}

// OfXML finds the encoding that a document declares in ASCII. A claim of UTF-16 cannot be true then. It is
// left over from a string in the sender's memory, which is common and harmless.
func OfXML(data []byte) (Charset, error) {
	const space = " \t\r\n"
	data = bytes.TrimLeft(data, space)
	if !bytes.HasPrefix(data, []byte("<?xml")) {
		return Charset{}, nil
	}
	declaration, _, _ := bytes.Cut(data, []byte("?>"))
	_, rest, _ := bytes.Cut(declaration, []byte("encoding"))
	rest = bytes.TrimLeft(rest, space+`="'`)
	name := string(rest[:max(bytes.IndexAny(rest, `"'`), 0)])
	if strings.HasPrefix(strings.ToUpper(name), "UTF-16") {
		return Charset{}, nil
	}
	return Named(name)
}

// OfMark finds the encoding that a byte order mark shows, and the length of that mark, which is zero if there is none.
func OfMark(data []byte) (c Charset, length int) {
	for _, m := range marks {
		if bytes.HasPrefix(data, []byte(m.mark)) {
			return m.charset, len(m.mark)
		}
	}
	return Charset{}, 0
}

// Text gives bytes as UTF-8 with no byte order mark. What is UTF-8 already is not checked,
// since the parser that comes next does that, and can say where it fails.
func Text(data []byte, declared Charset) (string, error) {
	if marked, length := OfMark(data); length > 0 {
		declared, data = marked, data[length:]
	}
	if declared.IsUTF8() {
		return string(data), nil
	}
	return declared.Decode(string(data))
}

// XMLText is Text for a document that may declare its encoding.
func XMLText(data []byte) (string, error) {
	declared, err := OfXML(data)
	if err != nil {
		return "", err
	}
	return Text(data, declared)
}

// IsUTF8 reports whether it is UTF-8.
func (c Charset) IsUTF8() bool { return c.encoding == nil }

func (c Charset) String() string {
	if c.IsUTF8() {
		return "UTF-8"
	}
	return c.name
}

// Decode converts exactly the bytes given. On an error it returns the text before the fault.
func (c Charset) Decode(data string) (string, error) {
	if c.IsUTF8() && utf8.ValidString(data) {
		return data, nil
	}
	text, _, err := transform.String(c.Decoder(), data)
	return text, err
}

// Encode fails on a character that the encoding lacks, and then says how many bytes of the text come before that.
func (c Charset) Encode(text string) (data string, done int, err error) {
	if c.IsUTF8() {
		return text, len(text), nil
	}
	return transform.String(c.encoding.NewEncoder(), text)
}

// Decoder converts a stream. Its error wraps ErrInvalid.
func (c Charset) Decoder() transform.Transformer {
	if c.IsUTF8() {
		return strictDecoder{encoding.UTF8Validator, c}
	}
	return strictDecoder{c.encoding.NewDecoder(), c}
}

// strictDecoder fails where a decoder of x/text puts U+FFFD for what it cannot read.
type strictDecoder struct {
	transform.Transformer
	charset Charset
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	invalid := errors.Is(err, encoding.ErrInvalidUTF8)
	if first := bytes.Index(dst[:written], []byte("\uFFFD")); first >= 0 && !d.charset.IsUTF8() {
		// The bytes are sound only if they really held that character.
		again, _, _ := d.charset.Encode(string(dst[:written]))
		if again != string(src[:read]) {
			written, invalid = first, true
		}
	}
	if invalid {
		err = fmt.Errorf("%w %s", ErrInvalid, d.charset)
	}
	return written, read, err
}
