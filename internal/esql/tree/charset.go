package tree

import (
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// text is the body in UTF-8. A byte order mark comes first, then the CCSID, then XML's declaration. Transports
// claim UTF-8 when they know nothing, so that claim gives way to the declaration if the bytes are not UTF-8.
func (b *body) text() (string, error) {
	_, markLength := charset.OfMark(b.data)
	switch {
	case markLength > 0:
	case b.CCSID != 0 && b.CCSID != ccsidUTF8:
		return value.Decode(string(b.data), b.CCSID)
	case b.domain == xmlDomain && (b.CCSID == 0 || !utf8.Valid(b.data)):
		return charset.XMLText(b.data)
	}
	return charset.Text(b.data, charset.Charset{})
}

// looksUTF8 reports whether nothing at the start of the body shows another encoding.
func (b *body) looksUTF8() bool {
	marked, _ := charset.OfMark(b.data)
	declared, err := charset.OfXML(b.data)
	return marked.IsUTF8() && declared.IsUTF8() && err == nil
}

func encode(text []byte, ccsid int64) ([]byte, error) {
	if ccsid == 0 || ccsid == ccsidUTF8 {
		return text, nil
	}
	encoded, err := value.Encode(string(text), ccsid)
	return []byte(encoded), err
}

// declares reports whether a reader who believes the name of an encoding gets text from data.
func declares(name string, data, text []byte) bool {
	named, err := charset.Named(name)
	if err != nil {
		return false
	}
	read, err := named.Decode(string(data))
	return err == nil && read == string(text)
}

// encodingName is what an XML declaration calls a CCSID. That names no byte order.
func encodingName(ccsid int64) string {
	page, _ := charset.OfCCSID(ccsid, false) // the document has been encoded in it
	return strings.TrimSuffix(strings.TrimSuffix(page.String(), "BE"), "LE")
}
