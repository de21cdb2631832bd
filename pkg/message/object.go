package message

import (
	"slices"
	"sync/atomic"
)

// A Field is a named value of an [Object].
type Field struct {
	Name  string
	Value any
}

// An Object is an immutable list of fields with distinct names, safe for
// concurrent use. A nil *Object is an empty object.
type Object struct {
	fields []Field
	index  atomic.Pointer[map[string]int] // built by the first lookup in a large object
	markup *markup                        // set on an XML element that uses namespaces
}

// scanLimit is the number of fields up to which a scan beats building a map.
const scanLimit = 48

// NewObject returns an object that keeps the slice. Names must be distinct.
func NewObject(fields ...Field) *Object {
	return &Object{fields: fields}
}

// Fields returns the fields in order. They must not be changed.
func (o *Object) Fields() []Field {
	if o == nil {
		return nil
	}
	return slices.Clip(o.fields)
}

// Len returns the number of fields.
func (o *Object) Len() int { return len(o.Fields()) }

// Get returns the value of a field, and whether there is such a field.
func (o *Object) Get(name string) (any, bool) {
	if i := o.find(name); i >= 0 {
		return o.fields[i].Value, true
	}
	return nil, false
}

// With returns a copy in which a field has the value. A new field goes last.
func (o *Object) With(name string, value any) *Object {
	fields := append(make([]Field, 0, o.Len()+1), o.Fields()...)
	if i := scan(fields, name); i >= 0 {
		fields[i].Value = value
	} else {
		fields = append(fields, Field{name, value})
	}
	return o.WithFields(fields...)
}

// Without returns a copy that lacks a field.
func (o *Object) Without(name string) *Object {
	fields := slices.Clone(o.Fields())
	if i := scan(fields, name); i >= 0 {
		fields = slices.Delete(fields, i, i+1)
	}
	return o.WithFields(fields...)
}

// WithFields is like [NewObject], but the result keeps the XML namespaces of o.
func (o *Object) WithFields(fields ...Field) *Object {
	changed := NewObject(fields...)
	if o != nil {
		changed.markup = o.markup
	}
	return changed
}

// MarshalJSON lets encoding/json write an object with its fields in order.
func (o *Object) MarshalJSON() ([]byte, error) { return AppendJSON(nil, o) }

func (o *Object) find(name string) int {
	if o.Len() <= scanLimit {
		return scan(o.Fields(), name)
	}
	index := o.index.Load()
	if index == nil {
		built := indexOf(o.fields)
		index = &built
		o.index.Store(index)
	}
	if i, ok := (*index)[name]; ok {
		return i
	}
	return -1
}

func scan(fields []Field, name string) int {
	for i := range fields {
		if fields[i].Name == name {
			return i
		}
	}
	return -1
}

func indexOf(fields []Field) map[string]int {
	index := make(map[string]int, len(fields))
	for i := range fields {
		index[fields[i].Name] = i
	}
	return index
}

// A fieldSet gathers the fields of an object for a parser, which must notice
// repeated names in time linear in their number.
type fieldSet struct {
	fields []Field
	index  map[string]int
}

// findField returns the position of name among fields, or -1 after noting
// that the caller is about to append it. The caller keeps the returned index
// for its next call.
func findField(fields []Field, index map[string]int, name string) (int, map[string]int) {
	if len(fields) <= scanLimit {
		return scan(fields, name), nil
	}
	if index == nil {
		index = indexOf(fields)
	}
	if i, ok := index[name]; ok {
		return i, index
	}
	index[name] = len(fields)
	return -1, index
}

// slot returns the value of a field, adding the field if it is new.
func (s *fieldSet) slot(name string) (value *any, existed bool) {
	var i int
	if i, s.index = findField(s.fields, s.index, name); i >= 0 {
		return &s.fields[i].Value, true
	}
	s.fields = append(s.fields, Field{Name: name})
	return &s.fields[len(s.fields)-1].Value, false
}
