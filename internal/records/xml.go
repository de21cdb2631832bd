package records

import (
	"bytes"
	"io"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// isLinesOfXML reports whether the first line is a whole document, and another begins on the next.
func isLinesOfXML(text io.Reader, maxSize int) bool {
	lines := newLineReader(text, maxSize)
	first, err := lines.next()
	if err != nil {
		return false
	}
	second, err := lines.next()
	if err != nil || bytes.HasPrefix(bytes.TrimSpace(second), []byte("<!--")) {
		return false
	}
	_, err = message.New(first, nil, message.XML).Body()
	return err == nil
}
