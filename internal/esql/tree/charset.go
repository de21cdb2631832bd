package tree

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/lexical"
)

// text is the body in UTF-8. A byte order mark comes first, then the CCSID,
// then XML's declaration. Transports claim UTF-8 when they know nothing, so
// that claim gives way to the declaration if the bytes are not UTF-8.
func (b *body) text() (string, error) {
	data, known, err := lexical.FromUnicode(b.data)
	switch {
	case known && err == nil && encodingName(b.CCSID) != "UTF-32":
		return string(data), nil
	case b.CCSID != 0 && b.CCSID != ccsidUTF8:
		text, err := value.Decode(string(b.data), b.CCSID)
		return strings.TrimPrefix(text, "\uFEFF"), err
	case err != nil:
		return "", err
	}
	if name := b.declaredEncoding(); !isUTF8(name) && (b.CCSID == 0 || !utf8.Valid(data)) {
		return lexical.FromDeclared(name, data)
	}
	return string(data), nil
}

// looksUTF8 reports whether nothing at the start of the body shows another encoding.
func (b *body) looksUTF8() bool {
	start := b.data[:min(len(b.data), 2)]
	return !bytes.ContainsRune(start, 0) && bytes.IndexByte(start, 0xFF) < 0 && isUTF8(b.declaredEncoding())
}

func (b *body) declaredEncoding() string {
	if b.domain != xmlDomain {
		return ""
	}
	return lexical.DeclaredEncoding(b.data)
}

func isUTF8(name string) bool { return name == "" || strings.EqualFold(name, "UTF-8") }

func encode(text []byte, ccsid int64) ([]byte, error) {
	if ccsid == 0 || ccsid == ccsidUTF8 {
		return text, nil
	}
	encoded, err := value.Encode(string(text), ccsid)
	return []byte(encoded), err
}

// declares reports whether a reader who believes the name of an encoding gets text from data.
func declares(name string, data, text []byte) bool {
	if strings.HasPrefix(strings.ToUpper(name), "UTF-16") {
		read, known, _ := lexical.FromUnicode(data)
		return known && bytes.Equal(read, text)
	}
	read, err := lexical.FromDeclared(name, data)
	return err == nil && read == string(text)
}

var encodingNames = map[int64]string{
	0: "UTF-8", ccsidUTF8: "UTF-8", 367: "US-ASCII", 1232: "UTF-32", 1234: "UTF-32",
	1200: "UTF-16", 1201: "UTF-16", 1202: "UTF-16", 1203: "UTF-16", 13488: "UTF-16", 13490: "UTF-16", 17584: "UTF-16", 17586: "UTF-16",
	819: "ISO-8859-1", 912: "ISO-8859-2", 913: "ISO-8859-3", 914: "ISO-8859-4", 915: "ISO-8859-5", 1089: "ISO-8859-6",
	813: "ISO-8859-7", 916: "ISO-8859-8", 920: "ISO-8859-9", 921: "ISO-8859-13", 923: "ISO-8859-15",
	858: "IBM00858", 1140: "IBM01140", 1148: "IBM01148", 874: "windows-874", 878: "KOI8-R", 1168: "KOI8-U", 1275: "macintosh",
	932: "Shift_JIS", 943: "Shift_JIS", 954: "EUC-JP", 970: "EUC-KR", 1363: "EUC-KR", 950: "Big5", 1386: "GBK", 1392: "GB18030", 5488: "GB18030",
}

// encodingName is what an XML declaration calls a CCSID.
func encodingName(ccsid int64) string {
	switch name, ok := encodingNames[ccsid]; {
	case ok:
		return name
	case 1250 <= ccsid && ccsid <= 1258:
		return fmt.Sprintf("windows-%d", ccsid)
	case 5346 <= ccsid && ccsid <= 5354:
		return fmt.Sprintf("windows-%d", ccsid-4096)
	}
	return fmt.Sprintf("IBM%03d", ccsid)
}
