package value

import (
	"bytes"
	"math"
	"strconv"
)

// String is the value as a plain CAST to CHARACTER gives it, which for most types is the form of a literal.
func (v Value) String() string {
	switch v.kind {
	case Null:
		return "NULL"
	case Character:
		return v.Raw()
	case Integer:
		return strconv.FormatInt(v.n, 10)
	case Decimal, Float:
		return string(v.AppendPlain(nil))
	case Boolean:
		if v.n != 0 {
			return "TRUE"
		}
		return "FALSE"
	case Blob:
		return "X'" + string(appendHex(nil, v.Raw(), "0123456789abcdef")) + "'"
	case Bit:
		return "B'" + v.Raw() + "'"
	case Interval:
		return "INTERVAL '" + string(v.appendSpan(nil)) + "' " + v.qualifier.String()
	}
	return v.kind.String() + " '" + string(v.appendMoment(nil, ' ', timeOfDay(v.n)%microsPerSecond != 0)) + "'"
}

// AppendPlain writes the value as a body holds it, unescaped. NULL writes nothing.
func (v Value) AppendPlain(dst []byte) []byte {
	switch v.kind {
	case Null, Character, Bit:
		return v.appendRaw(dst, 0, v.Size())
	case Boolean:
		return strconv.AppendBool(dst, v.n != 0)
	case Integer:
		return strconv.AppendInt(dst, v.n, 10)
	case Decimal:
		return v.decimal().Append(dst, 'f')
	case Float:
		return appendFloat(dst, v.Float())
	case Blob:
		return appendHex(dst, v.Raw(), "0123456789ABCDEF")
	case Interval:
		return v.appendDuration(dst)
	}
	return v.appendMoment(dst, 'T', true)
}

func (v Value) appendMoment(dst []byte, between byte, fraction bool) []byte {
	wall := v.Wall()
	if v.kind.hasDate() {
		if dst = wall.AppendFormat(dst, "2006-01-02"); v.kind == Date {
			return dst
		}
		dst = append(dst, between)
	}
	if fraction {
		return wall.AppendFormat(dst, "15:04:05.000000")
	}
	return wall.AppendFormat(dst, "15:04:05")
}

// appendFloat writes the fewest digits that identify the number, with an exponent.
func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "INF"...)
	case math.IsInf(f, -1):
		return append(dst, "-INF"...)
	case f == 0:
		return append(dst, "0E+0"...)
	}
	dst = strconv.AppendFloat(dst, f, 'E', -1, 64)
	if first := bytes.LastIndexByte(dst, 'E') + 2; dst[first] == '0' {
		dst = append(dst[:first], dst[first+1])
	}
	return dst
}

func appendHex(dst []byte, data, digits string) []byte {
	for i := range len(data) {
		dst = append(dst, digits[data[i]>>4], digits[data[i]&15])
	}
	return dst
}

// appendPadded writes a number that is not negative, with leading zeros up to the width.
func appendPadded(dst []byte, n int64, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], n, 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
