package value

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// numeral is a number as it was written.
type numeral struct {
	negative        bool
	whole, fraction string
	exponent        int
	// kind is that of a literal of this form.
	kind Kind
}

func scanNumeral(text string) (numeral, bool) {
	s := scanner{text}
	n := numeral{negative: s.negative(), kind: Integer}
	n.whole = s.digits(math.MaxInt)
	if s.take(".") {
		n.kind, n.fraction = Decimal, s.digits(math.MaxInt)
	}
	if s.takeWord("E") && !n.scanExponent(&s) {
		return n, false
	}
	return n, s.rest == "" && len(n.whole)+len(n.fraction) > 0
}

func (n *numeral) scanExponent(s *scanner) bool {
	negative := s.negative()
	digits := s.digits(math.MaxInt)
	for i := range len(digits) {
		// No text has enough digits to bring an exponent at this cap back into range.
		n.exponent = min(n.exponent*10+int(digits[i]-'0'), MaxLength+2*maxExponent)
	}
	if negative {
		n.exponent = -n.exponent
	}
	n.kind = Float
	return digits != ""
}

// ParseDecimal reads a number with an optional sign, point and exponent. It keeps the scale, and rounds to 34 digits.
func ParseDecimal(text string) (Value, error) {
	n, ok := scanNumeral(trim(text))
	if !ok {
		return Value{}, badText(text, Type{Kind: Decimal}, "it is not a number")
	}
	return n.decimal()
}

func (n numeral) decimal() (Value, error) {
	digits := strings.TrimLeft(n.whole+n.fraction, "0")
	exponent := n.exponent - len(n.fraction)
	// Past the digit that decides the rounding, it matters only whether any is not zero.
	// Big numbers would take quadratic time over the rest.
	if keep := maxDigits + 1; len(digits) > keep+1 {
		last := "0"
		if strings.TrimLeft(digits[keep:], "0") != "" {
			last = "1"
		}
		exponent += len(digits) - keep - 1
		digits = digits[:keep] + last
	}
	d := apd.New(0, int32(min(max(exponent, 2*minExponent), 2*maxExponent)))
	if digits != "" {
		d.Coeff.SetString(digits, 10)
	}
	d.Negative = n.negative
	return ownDecimal(d)
}

func parseInteger(text string) (Value, error) {
	digits := trim(text)
	n, err := strconv.ParseInt(digits, 10, 64)
	if s := (scanner{digits}); err != nil && s.takeWord("0x") {
		var bits uint64
		bits, err = strconv.ParseUint(s.rest, 16, 64)
		n = int64(bits)
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return Value{}, Errorf(stateOverflow, numberCast, "%s is outside the range of INTEGER", quote(text))
	case err != nil:
		return Value{}, badText(text, Type{Kind: Integer}, "it is not a whole number")
	}
	return Int(n), nil
}

func parseFloat(text string) (Value, error) {
	digits := trim(text)
	if _, ok := scanNumeral(digits); ok {
		f, err := strconv.ParseFloat(digits, 64)
		if err != nil {
			return Value{}, Errorf(stateOverflow, numberCast, "%s is outside the range of FLOAT", quote(text))
		}
		return Real(f), nil
	}
	s, sign := scanner{digits}, 1
	if s.negative() {
		sign = -1
	}
	switch {
	case strings.EqualFold(digits, "NAN"):
		return Real(math.NaN()), nil
	case strings.EqualFold(s.rest, "INF"), strings.EqualFold(s.rest, "INFINITY"):
		return Real(math.Inf(sign)), nil
	}
	return Value{}, badText(text, Type{Kind: Float}, "it is not a number")
}

// numeric gives a CHARACTER as the number that a literal of its form would be. Other values stay as they are.
func numeric(v Value) (Value, error) {
	if v.kind != Character {
		return v, nil
	}
	text := trim(v.Raw())
	n, ok := scanNumeral(text)
	switch {
	case !ok:
		return Value{}, Errorf(stateBadCast, numberCast, "%s is not a number", quote(v.Raw()))
	case n.kind == Float:
		return parseFloat(text)
	case n.kind == Integer:
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(whole), nil
		}
	}
	return n.decimal()
}
