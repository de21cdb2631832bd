package xmlscan

import (
	"fmt"
	"strings"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

// DeclarationParts are those of an XML declaration, in the order that it must have them.
var DeclarationParts = [...]string{"version", "encoding", "standalone"}

// CheckDeclared says why a part of the declaration cannot have a value. Any version 1.x is read as 1.0.
func CheckDeclared(part, text string) error {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var ok bool
	switch part {
	case "version":
		ok = len(text) > 2 && text[:2] == "1." && strings.Trim(text[2:], digits) == ""
	case "encoding":
		ok = text != "" && strings.Contains(letters, text[:1]) && strings.Trim(text, letters+digits+"._-") == ""
	default:
		ok = text == "yes" || text == "no"
	}
	if !ok {
		return fmt.Errorf("%q is not a valid %s in an XML declaration", lexical.Shorten(text), part)
	}
	return nil
}

func (r *reader) declaration() error {
	if !r.accept("<?xml") || !r.space() {
		r.pos = 0
		return nil
	}
	for i, part := range DeclarationParts {
		if !r.accept(part) {
			if i == 0 {
				return r.unexpected("version")
			}
			continue
		}
		text, _, err := r.assigned()
		if err == nil {
			err = CheckDeclared(part, text)
		}
		if err != nil {
			return err
		}
		r.handler.Declare(i, text)
		if !r.space() {
			break
		}
	}
	return r.expect("?>")
}
