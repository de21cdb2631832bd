package nodes

import (
	"fmt"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// textEncoding is the property of an input whose messages may be text in another encoding than UTF-8.
type textEncoding struct {
	Encoding string `key:"encoding" help:"The encoding of text that does not name its own, such as windows-1252; UTF-8 if not set"`
}

// decoder is a flow.Input's Decode, which gives the flow a message in UTF-8. It is nil if there is nothing to do.
// With labelled, the charset of a message's Content-Type counts even if the property is not set.
func (t textEncoding) decoder(s *flow.Setup, format message.Format, labelled bool) flow.Decoder {
	configured, err := charset.Named(t.Encoding)
	if err != nil {
		s.Problem("encoding", "%v", err)
	}
	// A blob is bytes, unless the property says that it is text.
	if t.Encoding == "" && (!labelled || format == message.Blob) {
		return nil
	}
	return func(data []byte, headers message.Headers) ([]byte, message.Headers, error) {
		text, headers, err := toUTF8(data, headers, format, configured)
		return text, headers, failure.Public(err)
	}
}

func toUTF8(
	data []byte, headers message.Headers, format message.Format, configured charset.Charset,
) ([]byte, message.Headers, error) {
	contentType := headers.Get(transport.ContentType)
	encoding, labelled, err := charset.OfContentType(contentType)
	if err != nil {
		return nil, nil, fmt.Errorf("the Content-Type: %w", err)
	}
	declared, _ := charset.OfXML(data) // the parser reports one that is unknown
	declaresItsOwn := format == message.XML && !declared.IsUTF8()
	if !labelled && !declaresItsOwn {
		encoding = configured
	}
	if encoding.IsUTF8() {
		return data, headers, nil
	}
	text, err := charset.Text(data, encoding)
	if err != nil {
		return nil, nil, fmt.Errorf("the body is %w: correct its Content-Type, or encoding on the input", err)
	}
	// The declaration is now out of date, and a byte order mark overrules it.
	if stale, _ := charset.OfXML([]byte(text)); format == message.XML && !stale.IsUTF8() {
		text = "\uFEFF" + text
	}
	if labelled {
		headers = withHeader(headers, transport.ContentType, charset.Charset{}.Label(contentType))
	}
	return []byte(text), headers, nil
}
