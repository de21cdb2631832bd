package builtin

import (
	"math"

	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// call is one call of a function. None of its arguments is NULL.
type call struct {
	env  *Env
	name string
	args []value.Value
}

// alike checks that the first n arguments, as far as they were given, are strings of one type.
func (c call) alike(n int) error {
	kind := c.args[0].Kind()
	if kind != value.Character && kind != value.Blob && kind != value.Bit {
		return c.wrongType()
	}
	for _, arg := range c.args[1:min(n, len(c.args))] {
		if arg.Kind() != kind {
			return c.wrongType()
		}
	}
	return nil
}

// number is argument i as an INTEGER, DECIMAL or FLOAT. Text is read as arithmetic reads it, since all fields of XML are text.
func (c call) number(i int) (value.Value, error) {
	switch v := c.args[i]; v.Kind() {
	case value.Integer, value.Decimal, value.Float:
		return v, nil
	case value.Character:
		return value.Multiply(v, value.Int(1), &c.env.Clock)
	}
	return value.Value{}, c.wrongType()
}

// integer is argument i, which may be any number that has no fraction.
func (c call) integer(i int) (int64, error) {
	v, err := c.number(i)
	if err != nil || v.Kind() == value.Integer {
		return v.Int(), err
	}
	if d, finite := decimalOf(v); finite {
		if n, err := d.Int64(); err == nil {
			return n, nil
		}
	}
	return 0, c.invalid("needs an INTEGER, not %s", v)
}

// count is argument i as a position or a length, or otherwise if it was left out.
func (c call) count(i, otherwise int) (int, error) {
	if i >= len(c.args) {
		return otherwise, nil
	}
	n, err := c.integer(i)
	return int(max(-farthest, min(n, farthest))), err
}

// farthest is beyond the end of any string, yet two such counts can be added.
const farthest = math.MaxInt / 2

func (c call) cast(v value.Value, to value.Kind) (value.Value, error) {
	return value.Cast(v, value.Type{Kind: to}, value.CastOptions{}, &c.env.Clock)
}

// result makes a string of the first argument's type.
func (c call) result(s string) (value.Value, error) {
	if len(s) > value.MaxLength {
		return value.Value{}, c.tooLong()
	}
	switch c.args[0].Kind() {
	case value.Blob:
		return value.Bytes(s), nil
	case value.Bit:
		return value.Bits(s), nil
	}
	return value.Text(s), nil
}

// bounded checks the size of a part of an argument. A message's body may be longer than a result may be.
func (c call) bounded(part value.Value) (value.Value, error) {
	if part.Size() > value.MaxLength {
		return value.Value{}, c.tooLong()
	}
	return part, nil
}

// functionFailed is the number of the message for a failure inside a function.
const functionFailed = 2439

func (c call) fail(state, format string, args ...any) error {
	return value.Errorf(state, functionFailed, c.name+" "+format, args...)
}

func (c call) wrongType() error { return value.WrongType(c.name, c.args...) }

func (c call) invalid(format string, args ...any) error { return c.fail("S22023", format, args...) }

func (c call) overflow(kind value.Kind) error {
	return c.fail("S22003", "overflows: the result does not fit in the type %s", kind)
}

func (c call) tooLong() error {
	return c.fail("S22001", "would make a value longer than %d MiB", value.MaxLength>>20)
}
