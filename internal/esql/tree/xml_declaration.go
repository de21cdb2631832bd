package tree

import (
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/xmlscan"
)

// declarationNames are those that xmlscan.DeclarationParts have in the tree.
var declarationNames = [len(xmlscan.DeclarationParts)]string{"Version", "Encoding", "StandAlone"}

// A declaration has a value, or none, for each of declarationNames.
type declaration [len(declarationNames)]string

const versionPart, encodingPart = 0, 1

func declarationOf(e *Element) (*declaration, error) {
	d := &declaration{versionPart: "1.0"}
	for c := e.first; c != nil; c = c.next {
		i := slices.IndexFunc(declarationNames[:], func(name string) bool { return strings.EqualFold(name, c.name) })
		if i < 0 {
			return nil, c.fault("an XML declaration has only Version, Encoding and StandAlone")
		}
		d[i] = c.value.String()
		if err := xmlscan.CheckDeclared(xmlscan.DeclarationParts[i], d[i]); err != nil {
			return nil, c.fault("%v", err)
		}
	}
	return d, nil
}

// before puts the declaration in front of a document, and encodes both. An
// encoding that would mislead a reader gives way to the true one.
func (d *declaration) before(document []byte, ccsid int64) ([]byte, error) {
	text := d.join(document)
	data, err := encode(text, ccsid)
	actual := encodingName(ccsid)
	if name := d[encodingPart]; err != nil || name == "" || strings.EqualFold(name, actual) || declares(name, data, text) {
		return data, err
	}
	d[encodingPart] = actual
	return encode(d.join(document), ccsid)
}

func (d *declaration) join(document []byte) []byte {
	out := append(make([]byte, 0, 64+len(document)), "<?xml"...)
	for i, text := range d {
		if text != "" {
			out = append(out, " "+xmlscan.DeclarationParts[i]+`="`+text+`"`...)
		}
	}
	return append(append(out, "?>"...), document...)
}
