package value

import (
	"encoding/binary"
	"slices"
)

// The part of an MQ encoding that gives the order of an integer's bytes, and its value for the lowest first.
const (
	integerEncodingMask = 0xF
	integerReversed     = 2
)

// castEncoded is a cast with a CCSID or an ENCODING.
func castEncoded(v Value, to Type, ccsid, encoding int64, c *Clock) (Value, error) {
	if encoding < 0 || encoding > 0xFFF || encoding&integerEncodingMask > integerReversed {
		return Value{}, Errorf(stateOther, numberCast, "ENCODING %d is not an MQ encoding, such as 273 or 546", encoding)
	}
	reversed := encoding&integerEncodingMask == integerReversed
	binaryKind := func(k Kind) bool { return k == Blob || k == Bit }
	switch {
	case v.kind == Character && binaryKind(to.Kind):
		data, err := encode(v.Raw(), ccsid, reversed)
		if err != nil {
			return Value{}, err
		}
		return Coerce(Bytes(data), to, c)
	case binaryKind(v.kind) && to.Kind == Character:
		data, err := Coerce(v, Type{Kind: Blob}, c)
		if err != nil {
			return Value{}, err
		}
		text, err := decode(data.Raw(), ccsid, reversed)
		if err != nil {
			return Value{}, err
		}
		return Text(text), nil
	case reversed && (v.kind == Integer && binaryKind(to.Kind) || binaryKind(v.kind) && to.Kind == Integer):
		return castBinary(v, to.Kind, binary.LittleEndian)
	}
	return Coerce(v, to, c)
}

// castBinary casts between INTEGER, BLOB and BIT, by way of bytes.
func castBinary(v Value, to Kind, order binary.ByteOrder) (Value, error) {
	var data []byte
	switch {
	case v.kind == Integer:
		data = make([]byte, 8)
		order.PutUint64(data, uint64(v.n))
	case v.kind == Blob && to == Bit && v.Size() > MaxLength/8:
		return Value{}, tooLong()
	case v.kind == Blob:
		data = []byte(v.Raw())
	case to == Integer && v.Size() != 64:
		return Value{}, Errorf(stateBadCast, numberCast, "an INTEGER has 64 bits, and this BIT has %d", v.Size())
	case v.Size()%8 != 0:
		return Value{}, Errorf(stateBadCast, numberCast, "a BIT of length %d is not a whole number of bytes", v.Size())
	default:
		data = make([]byte, v.Size()/8)
		for i, digit := range []byte(v.Raw()) {
			data[i/8] = data[i/8]<<1 | digit&1
		}
	}
	switch {
	case to == Blob:
		return Bytes(string(data)), nil
	case to == Bit:
		digits := make([]byte, 8*len(data))
		for i := range digits {
			digits[i] = '0' + data[i/8]>>(7-i%8)&1
		}
		return Bits(string(digits)), nil
	case len(data) == 0 || len(data) > 8:
		return Value{}, Errorf(stateBadCast, numberCast, "an INTEGER has 1 to 8 bytes, and this BLOB has %d", len(data))
	}
	if order == binary.LittleEndian {
		slices.Reverse(data)
	}
	var n int64
	for _, b := range data {
		n = n<<8 | int64(b)
	}
	return Int(n), nil
}
