package value

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/apd/v3"
)

// ErrDamaged is what reading gives for bytes that were not written by Pack.
var ErrDamaged = errors.New("the bytes are no packed message tree")

// Pack appends a form of the value from which Unpack makes the very same.
func (v Value) Pack(dst []byte) []byte {
	if dst = append(dst, byte(v.kind)); v.kind == Null {
		return dst
	}
	number, text := v.n, ""
	switch v.kind {
	case Character, Blob, Bit:
		number, text = 0, v.Raw()
	case Decimal:
		text = v.decimal().String()
	case Interval:
		dst = append(dst, byte(v.qualifier.From), byte(v.qualifier.To))
	default:
	}
	dst = binary.AppendVarint(dst, number)
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// Unpack reads a value, and returns what follows it.
func Unpack(data []byte) (v Value, rest []byte, err error) {
	if len(data) == 0 || Kind(data[0]) > Interval {
		return Value{}, nil, ErrDamaged
	}
	if v.kind, data = Kind(data[0]), data[1:]; v.kind == Null {
		return v, data, nil
	}
	if v.kind == Interval {
		if len(data) < 2 || data[0] == 0 || data[0] > data[1] || Unit(data[1]) > Second {
			return Value{}, nil, ErrDamaged
		}
		v.qualifier, data = Qualifier{Unit(data[0]), Unit(data[1])}, data[2:]
	}
	var size int
	if v.n, size = binary.Varint(data); size <= 0 {
		return Value{}, nil, ErrDamaged
	}
	data = data[size:]
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return Value{}, nil, ErrDamaged
	}
	v.s, rest = string(data[size:][:length]), data[size:][length:]
	if v.kind.isString() {
		return newString(v.kind, v.s), rest, nil
	}
	if v.kind != Decimal {
		return v, rest, nil
	}
	if len(v.s) > 2*maxDigits {
		return Value{}, nil, ErrDamaged
	}
	d, _, err := apd.NewFromString(v.s)
	if err != nil {
		return Value{}, nil, ErrDamaged
	}
	v, err = ownDecimal(d)
	return v, rest, err
}
