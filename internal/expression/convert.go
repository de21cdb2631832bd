package expression

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// readNumeral reads a number, or text that holds one.
func readNumeral(value any) (numeral, error) {
	if !isText(value) {
		return numeralOf(value)
	}
	text, err := asText(value)
	if err != nil {
		return numeral{}, err
	}
	return parseNumeral(strings.TrimSpace(text))
}

func toInt(value any) (any, error) {
	if is[int64](value) {
		return value, nil
	}
	n, err := readNumeral(value)
	if err != nil {
		return nil, err
	}
	return n.integer()
}

func toDecimal(value any) (any, error) {
	if is[message.Number](value) {
		return value, nil
	}
	n, err := readNumeral(value)
	if err != nil {
		return nil, err
	}
	return n.number(), nil
}

func toFloat(value any) (_ any, err error) {
	if isText(value) {
		if value, err = toDecimal(value); err != nil {
			return nil, err
		}
	}
	return asFloat(value)
}

func toString(value any) (any, error) { return message.Text(value) }

func toList(_ *Scope, args []any) (any, error) {
	switch args[0].(type) {
	case nil:
		return []any{}, nil
	case []any:
		return args[0], nil
	}
	return []any{args[0]}, nil
}

// typeOf keeps expr's names for the types that expr has.
func typeOf(_ *Scope, args []any) (any, error) {
	switch args[0].(type) {
	case nil:
		return "nil", nil
	case bool:
		return "bool", nil
	case string:
		return "string", nil
	case int64:
		return "int", nil
	case message.Number:
		return "decimal", nil
	case float64:
		return "float", nil
	case []byte:
		return "bytes", nil
	case time.Time:
		return "time", nil
	case []any:
		return "array", nil
	case *message.Object:
		return "map", nil
	}
	return nil, expected("a message value", args[0])
}

func toJSON(_ *Scope, args []any) (any, error) {
	data, err := message.AppendJSON(nil, args[0])
	return string(data), err
}

func fromJSON(s *Scope, text string, _ []any) (any, error) {
	data := []byte(text)
	if err := s.spend(memory.OfParsed(data, message.JSON), 1); err != nil {
		return nil, err
	}
	return message.New(data, nil, message.JSON).Body()
}

func toBase64(value any) (any, error) {
	if !isText(value) {
		return nil, expected("text or bytes", value)
	}
	return base64.StdEncoding.EncodeToString(rawBytes(value)), nil
}

// fromBase64 gives text where it can, since text must be valid UTF-8.
func fromBase64(_ *Scope, text string, _ []any) (any, error) {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not base64", quote(text))
	}
	if utf8.Valid(data) {
		return string(data), nil
	}
	return data, nil
}
