package value

import (
	"math"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// A DECIMAL is always finite, and has the digits and the range of IEEE 754's decimal128.
const (
	maxDigits   = 34
	maxExponent = 6144
	minExponent = -6143
)

// halfEven rounds to that many digits. Its range is wide enough for any operation on two DECIMALs.
func halfEven(digits uint32) *apd.Context {
	return &apd.Context{Precision: digits, MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Traps: apd.DefaultTraps, Rounding: apd.RoundHalfEven}
}

// Decimal is the number in an INTEGER or a DECIMAL. It must not be changed.
func (v Value) Decimal() *apd.Decimal {
	if v.kind == Decimal {
		return v.decimal()
	}
	return apd.New(v.n, 0)
}

// FromDecimal makes a DECIMAL from a copy of d, rounded to 34 digits.
func FromDecimal(d *apd.Decimal) (Value, error) { return ownDecimal(new(apd.Decimal).Set(d)) }

// ownDecimal is FromDecimal for a number that nobody else holds.
func ownDecimal(d *apd.Decimal) (Value, error) {
	if d.Form != apd.Finite {
		return Value{}, overflow(Decimal)
	}
	if d.IsZero() {
		d.Negative, d.Exponent = false, min(max(d.Exponent, minExponent), 0)
		return Value{kind: Decimal, ref: unsafe.Pointer(d)}, nil
	}
	if d.NumDigits() > maxDigits {
		if _, err := halfEven(maxDigits).Round(d, d); err != nil {
			return Value{}, overflow(Decimal)
		}
	}
	first := magnitude(d)
	if first > maxExponent || first < minExponent {
		return Value{}, overflow(Decimal)
	}
	if d.Exponent > 0 && first < maxDigits {
		d = rescale(d, 0) // so that 1E3 has the scale of 1000 in a product
	}
	return Value{kind: Decimal, ref: unsafe.Pointer(d)}, nil
}

// magnitude is the power of ten of the first digit.
func magnitude(d *apd.Decimal) int { return int(d.Exponent) + int(d.NumDigits()) - 1 }

// rescale gives d with that many digits after the point, however many that makes in all.
func rescale(d *apd.Decimal, scale int) *apd.Decimal {
	result := apd.New(0, int32(-scale))
	if digits := magnitude(d) + scale + 2; digits > 0 && !d.IsZero() {
		// Quantize fails only for want of precision, and it is given enough.
		_, _ = halfEven(uint32(digits)).Quantize(result, d, int32(-scale))
	}
	return result
}

func decimalArithmetic(op operator, a, b *apd.Decimal) (Value, error) {
	var err error
	result, context := new(apd.Decimal), halfEven(maxDigits)
	switch op {
	case plus:
		_, err = context.Add(result, a, b)
	case minus:
		_, err = context.Sub(result, a, b)
	case times:
		_, err = context.Mul(result, a, b)
	case over:
		return quotient(a, b)
	}
	if err != nil {
		return Value{}, overflow(Decimal)
	}
	return ownDecimal(result)
}

// quotient has as many digits as it needs to be exact, or else all that there are.
func quotient(a, b *apd.Decimal) (Value, error) {
	if b.IsZero() {
		return Value{}, divideByZero()
	}
	result := new(apd.Decimal)
	condition, err := halfEven(maxDigits).Quo(result, a, b)
	if err != nil {
		return Value{}, overflow(Decimal)
	}
	if !condition.Inexact() {
		result.Reduce(result)
	}
	return ownDecimal(result)
}

// exact is any number as a DECIMAL's digits. A FLOAT gives the fewest that identify it.
func (v Value) exact() (*apd.Decimal, error) {
	if v.kind != Float {
		return v.Decimal(), nil
	}
	d, err := new(apd.Decimal).SetFloat64(v.Float())
	if err != nil || d.Form != apd.Finite {
		return nil, Errorf(stateOverflow, numberCast, "%s is not a finite number", v)
	}
	return d, nil
}

// approximate is any number as the nearest float, which is infinite for a DECIMAL beyond the range.
func (v Value) approximate() float64 {
	switch v.kind {
	case Integer:
		return float64(v.n)
	case Decimal:
		f, _ := v.decimal().Float64()
		return f
	}
	return v.Float()
}

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// nearestInteger rounds half to even, and reports whether the result has 64 bits.
func nearestInteger(d *apd.Decimal) (int64, bool) {
	if magnitude(d) > 18 && !d.IsZero() {
		return 0, false
	}
	n, err := rescale(d, 0).Int64()
	return n, err == nil
}

// castNumber casts between the three kinds of number.
func castNumber(v Value, to Type) (Value, error) {
	if v.kind == to.Kind && to.Precision == 0 {
		return v, nil
	}
	if to.Kind == Float {
		if f := v.approximate(); finite(f) {
			return Real(f), nil
		}
		return Value{}, overflow(Float)
	}
	if v.kind == Float && to.Kind == Integer {
		if f := math.RoundToEven(v.Float()); f >= -1<<63 && f < 1<<63 {
			return Int(int64(f)), nil
		}
		return Value{}, overflow(Integer)
	}
	d, err := v.exact()
	switch {
	case err != nil:
		return Value{}, err
	case to.Kind == Integer:
		if n, ok := nearestInteger(d); ok {
			return Int(n), nil
		}
		return Value{}, overflow(Integer)
	case to.Precision == 0:
		return FromDecimal(d)
	case to.Precision < 0 || to.Precision > maxDigits || to.Scale < 0 || to.Scale > to.Precision:
		return Value{}, Errorf(stateOther, numberCast, "%s is not a type: the precision is 1 to %d, and the scale 0 to the precision", to, maxDigits)
	}
	if d = rescale(d, to.Scale); d.NumDigits() > int64(to.Precision) {
		return Value{}, Errorf(stateOverflow, numberCast, "%s does not fit %s", quote(v.String()), to)
	}
	return ownDecimal(d)
}

// decimal is the number in a DECIMAL.
func (v Value) decimal() *apd.Decimal { return (*apd.Decimal)(v.ref) }
