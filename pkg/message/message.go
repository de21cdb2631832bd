// Package message holds what travels through a flow: the original bytes, the
// headers, and a body that is parsed on first use.
//
// A body, like a variable, is one of these values: nil, bool, string, int64,
// [Number], float64, []byte, time.Time, []any or *[Object]. Values are shared
// freely, so they are never changed in place.
package message

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Format says how a body is read from bytes and written to them.
type Format string

// The formats of a body.
const (
	JSON Format = "json"
	XML  Format = "xml"
	Blob Format = "blob"
)

// A Message is immutable apart from its caches, which are not locked: one
// goroutine uses it at a time.
type Message struct {
	headers Headers
	format  Format

	// A message starts with either its bytes or its body, and derives the
	// other at most once; or with a Source, and derives both. err is the failure of that step.
	data    []byte
	body    any
	hasData bool
	hasBody bool
	encoded bool
	err     error

	// extras is nil for most messages, which keeps them small.
	extras *extras
}

// New returns a message that keeps data and headers; the caller must not
// change them afterwards.
func New(data []byte, headers Headers, format Format) *Message {
	return &Message{headers: headers, format: format, data: data, hasData: true}
}

// Headers returns the headers, which must not be changed.
func (m *Message) Headers() Headers { return m.headers }

// Format returns the format of the body.
func (m *Message) Format() Format { return m.format }

// Body returns the body, parsing it on first use. The body of a blob that was
// made from bytes is those bytes.
func (m *Message) Body() (any, error) {
	if m.hasBody {
		return m.body, nil
	}
	if data, err := m.Bytes(); err == nil && m.err == nil {
		m.body, m.err = parse(data, m.format)
		m.err = withEncodingAdvice(m.err, data)
		m.hasBody = m.err == nil
		m.err = failure.Public(m.err) // a sender may be told what is wrong with its syntax
	}
	return m.body, m.err
}

// Bytes returns the original bytes, or the encoded body if it was replaced.
// A blob's text or bytes leave as they are, and any other value as JSON.
func (m *Message) Bytes() ([]byte, error) {
	if m.hasData {
		return m.data, nil
	}
	if m.err == nil {
		if source := m.Source(); source != nil {
			m.data, m.err = source.Bytes()
		} else {
			m.data, m.err = encode(m.body, m.format)
		}
		m.hasData = m.err == nil
	}
	return m.data, m.err
}

// IsEmpty reports whether it has no bytes where JSON or XML is expected, as a Kafka tombstone has.
// [Message.Body] fails on such a message, so that it is not taken for one whose fields are all missing.
func (m *Message) IsEmpty() bool { return m.hasData && len(m.data) == 0 && m.format != Blob }

// HasBody reports whether Body would return without parsing.
func (m *Message) HasBody() bool { return m.hasBody }

// HasBytes reports whether Bytes would return without encoding.
func (m *Message) HasBytes() bool { return m.hasData }

// Compact frees a body that was parsed from bytes. Body parses it again.
func (m *Message) Compact() {
	if !m.encoded {
		m.body, m.hasBody = nil, false
	}
}

// Encoded reports whether the body was given to WithBody. Its text is then UTF-8, whatever the headers say.
func (m *Message) Encoded() bool { return m.encoded }

// WithBody returns a message with the same headers and another body.
func (m *Message) WithBody(body any, format Format) *Message {
	return &Message{headers: m.headers, format: format, body: body, hasBody: true, encoded: true, extras: m.extras.forAnotherBody()}
}

// WithBytes returns a message with the same headers and another body, which is parsed from data.
func (m *Message) WithBytes(data []byte, format Format) *Message {
	return &Message{headers: m.headers, format: format, data: data, hasData: true, extras: m.extras.forAnotherBody()}
}

// WithHeaders returns a message with the same body and other headers.
func (m *Message) WithHeaders(headers Headers) *Message {
	changed := *m
	changed.headers = headers
	return &changed
}

func parse(data []byte, format Format) (any, error) {
	switch format {
	case JSON:
		return parseJSON(data)
	case XML:
		return parseXML(data)
	case Blob:
		return data, nil
	}
	return nil, unknownFormat(format)
}

// withEncodingAdvice adds the remedy to the error for a body that is not in UTF-8, and does not say so.
func withEncodingAdvice(err error, data []byte) error {
	if err == nil || utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return err
	}
	marked, _ := charset.OfMark(data)
	if declared, _ := charset.OfXML(data); !marked.IsUTF8() || !declared.IsUTF8() {
		return err
	}
	return fmt.Errorf("%w; if it is text in another encoding than UTF-8, set encoding on the input", err)
}

// encodeCapacity holds a typical message without growing.
const encodeCapacity = 256

func encode(body any, format Format) ([]byte, error) {
	switch format {
	case JSON:
		return AppendJSON(make([]byte, 0, encodeCapacity), body)
	case XML:
		return encodeXML(body)
	case Blob:
		switch body := body.(type) {
		case []byte:
			return body, nil
		case string:
			return []byte(body), nil
		}
		return AppendJSON(nil, body)
	}
	return nil, unknownFormat(format)
}

func unknownFormat(format Format) error {
	return fmt.Errorf("unknown message format %q: use json, xml or blob", string(format))
}
