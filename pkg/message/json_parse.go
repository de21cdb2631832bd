package message

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/lexical"
)

// A jsonParser reads JSON into message values. FuzzJSON holds it to encoding/json.
type jsonParser struct{ lexical.JSON }

func parseJSON(data []byte) (any, error) {
	text, err := charset.Text(data, charset.Charset{})
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	p := jsonParser{lexical.NewJSON(text)}
	if p.SkipSpace(); p.AtEnd() {
		return nil, errors.New("invalid JSON: the body is empty")
	}
	value, err := p.value()
	if err != nil {
		return nil, err
	}
	if err := p.End(); err != nil {
		return nil, err
	}
	return value, nil
}

func (p *jsonParser) value() (any, error) {
	switch c := p.SkipSpace(); {
	case c == '"':
		return p.Quoted()
	case c == '-' || '0' <= c && c <= '9':
		return p.number()
	case c == '{':
		return p.object()
	case c == '[':
		return p.list()
	case p.Accept("true"):
		return true, nil
	case p.Accept("false"):
		return false, nil
	case p.Accept("null"):
		return nil, nil
	}
	return nil, p.Expected("a value")
}

func (p *jsonParser) object() (any, error) {
	// Members gather on the stack, so that most objects allocate them once.
	fields := make([]Field, 0, 16)
	var index map[string]int
	more, err := p.Open('}')
	for ; more; more, err = p.Next('}') {
		field, err := p.field()
		if err != nil {
			return nil, err
		}
		var i int
		if i, index = findField(fields, index, field.Name); i >= 0 {
			fields[i] = field
		} else {
			fields = append(fields, field)
		}
	}
	if err != nil {
		return nil, err
	}
	kept := make([]Field, len(fields))
	copy(kept, fields)
	return NewObject(kept...), nil
}

func (p *jsonParser) list() (any, error) {
	items := make([]any, 0, 16)
	more, err := p.Open(']')
	for ; more; more, err = p.Next(']') {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if err != nil {
		return nil, err
	}
	kept := make([]any, len(items))
	copy(kept, items)
	return kept, nil
}

func (p *jsonParser) field() (field Field, err error) {
	if field.Name, err = p.Name(); err == nil {
		field.Value, err = p.value()
	}
	return field, err
}

func (p *jsonParser) number() (any, error) {
	text, whole, err := p.Number()
	if err != nil {
		return nil, err
	}
	if whole && len(text) <= len("-9223372036854775808") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
	}
	return Number(text), nil
}
