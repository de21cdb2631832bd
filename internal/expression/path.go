package expression

import (
	"fmt"
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// A root is one of the three names that an expression starts from.
type root int

const (
	bodyRoot root = iota
	headersRoot
	varsRoot
)

// rootNames returns the names in the order of the constants.
func rootNames() []string { return []string{"body", "headers", "vars"} }

// A path is a root and constant keys, as in body.lines[0].sku. Most
// expressions are nothing more, and run without the VM.
type path struct {
	root root
	keys []any
}

func (p *path) eval(s *Scope) (value any, err error) {
	keys := p.keys
	switch p.root {
	case bodyRoot:
		// An empty body is null, but a field of it is an error, or it would make a row of nulls.
		if s.Message != nil && (len(keys) > 0 || !s.Message.IsEmpty()) {
			value, err = s.Memory.Body(s.Message)
		}
	case headersRoot:
		value, keys = startInHeaders(s.Message, keys)
	case varsRoot:
		value = s.Vars
	}
	for ; err == nil && len(keys) > 0; keys = keys[1:] {
		value, err = member(value, keys[0])
	}
	return value, err
}

// startInHeaders returns the header that the first key names, and the other
// keys. Only an expression that wants all headers has them made into an object.
func startInHeaders(m *message.Message, keys []any) (any, []any) {
	var headers message.Headers
	if m != nil {
		headers = m.Headers()
	}
	if len(keys) > 0 {
		if name, ok := keys[0].(string); ok {
			if values := headers[name]; len(values) > 0 {
				return values[0], keys[1:]
			}
			return nil, keys[1:]
		}
	}
	fields := make([]message.Field, 0, len(headers))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if values := headers[name]; len(values) > 0 {
			fields = append(fields, message.Field{Name: name, Value: values[0]})
		}
	}
	return message.NewObject(fields...), keys
}

// member is value[key]. What is missing is null. Taking a list for an object,
// or the reverse, is an error: null there would hide data that is present.
func member(value, key any) (any, error) {
	if name, ok := key.(string); ok {
		return field(value, name)
	}
	if value == nil || key == nil {
		return nil, nil
	}
	index, err := asInt(key)
	if err != nil {
		return nil, expected("a field name or a whole number in brackets", key)
	}
	items, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("cannot take item %d of %s; list() makes a list of a single value, and string() makes a field name of a number",
			index, describe(value))
	}
	if index < 0 {
		index += len(items)
	}
	if index < 0 || index >= len(items) {
		return nil, nil
	}
	return items[index], nil
}

func field(value any, name string) (any, error) {
	switch v := value.(type) {
	case *message.Object:
		found, _ := v.Get(name)
		return found, nil
	case []any:
		return nil, fmt.Errorf("cannot read the field %s of a list; choose an item with [0], or use map()", quote(name))
	case []byte:
		return nil, fmt.Errorf("cannot read the field %s of bytes; read the body as json or xml, or use fromJSON()", quote(name))
	}
	// An XML element is plain text on the occasions when it has no attributes.
	if name == "#text" {
		return value, nil
	}
	return nil, nil
}

// slice is value[from:to], where a null bound is the start or the end.
func slice(_ *Scope, args []any) (any, error) {
	if items, ok := args[0].([]any); ok {
		from, to, err := bounds(args[1], args[2], len(items))
		if err != nil {
			return nil, err
		}
		return items[from:to:to], nil
	}
	if args[0] == nil {
		return nil, nil
	}
	if !isText(args[0]) {
		return nil, expected("a list or text before [:]", args[0])
	}
	text, err := asText(args[0])
	if err != nil {
		return nil, err
	}
	characters := []rune(text)
	from, to, err := bounds(args[1], args[2], len(characters))
	if err != nil {
		return nil, err
	}
	return string(characters[from:to]), nil
}

func bounds(first, second any, length int) (from, to int, err error) {
	if from, err = bound(first, 0, length); err != nil {
		return 0, 0, err
	}
	to, err = bound(second, length, length)
	return min(from, to), to, err
}

func bound(value any, fallback, length int) (int, error) {
	if value == nil {
		return fallback, nil
	}
	n, err := asInt(value)
	if n < 0 {
		n += length
	}
	return max(0, min(n, length)), err
}
