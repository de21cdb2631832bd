package document

import (
	"reflect"
	"slices"
)

// Key describes one declared key.
//
// Type is "string", "boolean", "integer", "number", "duration", "size", "map"
// (a struct), "any", "list of T", "map of T" ([Entries]), or whatever the
// field's type returns from a method DocumentType() string. Keys belong to the
// struct that the field is, or that its elements are.
type Key struct {
	Name, Type, Default, Help string
	Required                  bool
	OneOf                     []string
	Keys                      []Key
}

type selfNamed interface {
	DocumentType() string
}

// Describe lists the keys that [Decode] reads into v, a struct or a pointer to one.
func Describe(v any) []Key {
	if v == nil {
		return nil
	}
	_, keys := describe(reflect.TypeOf(v), nil)
	return keys
}

// describe returns the name and the keys of t. It does not enter the structs in
// within again, so that a type may contain itself.
func describe(t reflect.Type, within []reflect.Type) (string, []Key) {
	name, keys := "any", []Key(nil)
	switch {
	case t == reflect.TypeFor[*Node](), implements[Unmarshaler](t):
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem(), within)
	case t.Kind() == reflect.Struct:
		name = "map"
		if !slices.Contains(within, t) {
			keys = describeFields(t, append(within, t))
		}
	case isEntries(t):
		value, _ := t.Elem().FieldByName("Value")
		name, keys = describe(value.Type, within)
		name = "map of " + name
	case t.Kind() == reflect.Slice:
		name, keys = describe(t.Elem(), within)
		name = "list of " + name
	case scalarType(t) != "":
		name = scalarType(t)
	}
	if named, ok := reflect.TypeAssert[selfNamed](reflect.New(t)); ok {
		name = named.DocumentType()
	}
	return name, keys
}

func describeFields(t reflect.Type, within []reflect.Type) []Key {
	var keys []Key
	for _, d := range declarations(t) {
		k := Key{Name: d.key, Default: d.fallback, Help: d.help, Required: d.required, OneOf: d.oneOf}
		k.Type, k.Keys = describe(d.typ, within)
		keys = append(keys, k)
	}
	return keys
}
