package memory

import (
	"bytes"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// About what Go takes for the parts of a value, apart from their text.
const (
	valueSize     = 32
	fieldSize     = 16
	containerSize = 48
	headerSize    = 64
)

// OfValue is about the size of a message value. A part that occurs twice counts twice, as it
// does when the value is written. That could take very long, so counting stops at most.
func OfValue(value any, most int) int {
	w := weights{value: valueSize, field: fieldSize, container: containerSize, most: most}
	return min(most, w.add(0, value))
}

// OfValues is OfValue for the items of a list.
func OfValues(values []any, most int) int {
	w := weights{value: valueSize, field: fieldSize, container: containerSize, most: most}
	return min(most, w.addAll(0, values))
}

// OfText is OfValue for the text that a value is written as.
func OfText(value any, most int) int {
	w := weights{value: 4, field: 3, container: 2, most: most}
	return min(most, w.add(0, value))
}

// weights are what the parts of a value count for, beside their text.
type weights struct{ value, field, container, most int }

func (w *weights) add(size int, value any) int {
	size += w.value
	switch v := value.(type) {
	case string:
		return size + len(v)
	case []byte:
		return size + len(v)
	case message.Number:
		return size + len(v)
	case []any:
		return w.addAll(size+w.container, v)
	case *message.Object:
		size += w.container
		for _, field := range v.Fields() {
			if size >= w.most {
				break
			}
			size = w.add(size+w.field+len(field.Name), field.Value)
		}
	}
	return size
}

func (w *weights) addAll(size int, values []any) int {
	for _, value := range values {
		if size >= w.most {
			break
		}
		size = w.add(size, value)
	}
	return size
}

// OfHeaders is about the size of a copy of some headers.
func OfHeaders(headers message.Headers) (size int) {
	if len(headers) == 0 {
		return 0
	}
	for name, values := range headers {
		for _, value := range values {
			size += headerSize + len(name) + len(value)
		}
	}
	return size
}

// Parts is about how many values a document has, and how many of those hold others.
type Parts struct{ Values, Containers int }

const (
	// countedFrom is the length from which a document's parts are worth counting. A shorter one is taken to be typical.
	countedFrom = 1 << 10
	// carefulFrom is the length from which it matters that the text within a document is not taken for its structure.
	carefulFrom = 64 << 10
)

// PartsOfJSON counts the parts of a document without parsing it.
func PartsOfJSON(data []byte) Parts {
	if len(data) < countedFrom {
		return Parts{Values: len(data) / 8, Containers: len(data) / 32}
	}
	if len(data) < carefulFrom {
		containers := count(data, '{') + count(data, '[')
		return Parts{Values: 1 + containers + count(data, ','), Containers: containers}
	}
	parts := Parts{Values: 1}
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case ',':
			parts.Values++
		case '{', '[':
			parts.Values++
			parts.Containers++
		case '"':
			i = endOfString(data, i)
		}
	}
	return parts
}

// endOfString finds the quote that closes the one at start.
func endOfString(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return len(data)
}

// PartsOfXML counts the elements and attributes of a document without parsing it.
func PartsOfXML(data []byte) Parts {
	elements := count(data, '<') - bytes.Count(data, []byte("</"))
	attributes := bytes.Count(data, []byte(`="`)) + bytes.Count(data, []byte(`='`))
	return Parts{Values: elements + attributes, Containers: elements}
}

func count(data []byte, c byte) int { return bytes.Count(data, []byte{c}) }

// OfParsed is about the size of the body that is parsed from data.
func OfParsed(data []byte, format message.Format) int {
	var parts Parts
	switch format {
	case message.JSON:
		parts = PartsOfJSON(data)
	case message.XML:
		parts = PartsOfXML(data)
	case message.Blob:
		return 0
	}
	return len(data) + parts.Values*(valueSize+fieldSize) + parts.Containers*containerSize
}

// Body is m.Body, with a scratch charge for the parsing if that is still to do.
func (a *Account) Body(m *message.Message) (any, error) {
	if a != nil && !m.HasBody() {
		data, err := a.Bytes(m)
		if err == nil {
			err = a.Charge(OfParsed(data, m.Format()))
		}
		if err != nil {
			return nil, err
		}
	}
	return m.Body()
}

// Bytes is m.Bytes, with a scratch charge for the writing if that is still to do.
func (a *Account) Bytes(m *message.Message) ([]byte, error) {
	if a == nil || m.HasBytes() {
		return m.Bytes()
	}
	mark := a.Mark()
	if m.HasBody() {
		// A small body can name one large part many times over.
		body, _ := m.Body()
		if err := a.Charge(OfText(body, a.Limit()+1)); err != nil {
			return nil, err
		}
	}
	data, err := m.Bytes()
	a.Rewind(min(a.Mark(), mark+len(data)))
	if err == nil {
		err = a.Charge(mark + len(data) - a.Mark())
	}
	return data, err
}
