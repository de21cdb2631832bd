package value

import "math"

type operator byte

const (
	plus  operator = '+'
	minus operator = '-'
	times operator = '*'
	over  operator = '/'
)

func (op operator) String() string { return "the operator " + string(rune(op)) }

// Add is a + b.
func Add(a, b Value, _ *Clock) (Value, error) {
	if a.kind == Integer && b.kind == Integer {
		return integerArithmetic(plus, a.n, b.n)
	}
	return arithmetic(plus, a, b)
}

// Subtract is a - b. Two dates or times need Difference.
func Subtract(a, b Value, _ *Clock) (Value, error) {
	if a.kind == Integer && b.kind == Integer {
		return integerArithmetic(minus, a.n, b.n)
	}
	return arithmetic(minus, a, b)
}

// Multiply is a * b.
func Multiply(a, b Value, _ *Clock) (Value, error) { return arithmetic(times, a, b) }

// Divide is a / b. A quotient of INTEGERs is cut toward zero.
func Divide(a, b Value, _ *Clock) (Value, error) { return arithmetic(over, a, b) }

// Negate is -v.
func Negate(v Value) (Value, error) {
	v, err := numeric(v)
	switch {
	case err != nil || v.kind == Null:
		return Value{}, err
	case v.kind == Float:
		return Real(-v.Float()), nil
	case v.kind.isNumber() || v.kind == Interval:
		return arithmetic(times, v, Int(-1))
	}
	return Value{}, WrongType(minus.String(), v)
}

// Concat is a || b, for two CHARACTERs, BLOBs or BITs.
func Concat(a, b Value, _ *Clock) (Value, error) {
	switch {
	case a.kind == Null || b.kind == Null:
		return Value{}, nil
	case a.kind != b.kind || !a.kind.isString():
		return Value{}, WrongType("the operator ||", a, b)
	case a.ref == nil && b.ref == nil && len(a.s)+len(b.s) <= maxLeaf:
		return Value{kind: a.kind, s: a.s + b.s}, nil
	case a.Size()+b.Size() > MaxLength:
		return Value{}, tooLong()
	}
	return concatLong(a, b), nil
}

func arithmetic(op operator, a, b Value) (Value, error) {
	switch {
	case a.kind == Null || b.kind == Null:
		return Value{}, nil
	case a.kind >= Date || b.kind >= Date:
		return calendarArithmetic(op, a, b)
	}
	x, err := numeric(a)
	if err != nil {
		return Value{}, err
	}
	y, err := numeric(b)
	switch {
	case err != nil:
		return Value{}, err
	case !x.kind.isNumber() || !y.kind.isNumber():
		return Value{}, WrongType(op.String(), a, b)
	case x.kind == Float || y.kind == Float:
		return floatArithmetic(op, x, y)
	case x.kind == Decimal || y.kind == Decimal:
		return decimalArithmetic(op, x.Decimal(), y.Decimal())
	}
	return integerArithmetic(op, x.n, y.n)
}

func integerArithmetic(op operator, a, b int64) (Value, error) {
	var n int64
	var fits bool
	switch op {
	case plus:
		n = a + b
		fits = (n > a) == (b > 0)
	case minus:
		n = a - b
		fits = (n < a) == (b > 0)
	case times:
		n = a * b
		fits = b == 0 || n/b == a && (a != math.MinInt64 || b != -1)
	case over:
		if b == 0 {
			return Value{}, divideByZero()
		}
		n, fits = a/b, a != math.MinInt64 || b != -1
	}
	if !fits {
		return Value{}, Errorf(stateOverflow, numberOperator, "%d %c %d is outside the range of INTEGER", a, op, b)
	}
	return Int(n), nil
}

func floatArithmetic(op operator, x, y Value) (Value, error) {
	a, b := x.approximate(), y.approximate()
	var f float64
	switch op {
	case plus:
		f = a + b
	case minus:
		f = a - b
	case times:
		f = a * b
	case over:
		if b == 0 {
			return Value{}, divideByZero()
		}
		f = a / b
	}
	if !finite(f) && x.Is("NUM") && y.Is("NUM") {
		return Value{}, overflow(Float)
	}
	return Real(f), nil
}

// calendarArithmetic is arithmetic in which a date, a time or an interval takes part.
func calendarArithmetic(op operator, a, b Value) (Value, error) {
	additive := op == plus || op == minus
	switch {
	case additive && a.kind.isMoment() && b.kind == Interval:
		return shift(op, a, b)
	case op == plus && a.kind == Interval && b.kind.isMoment():
		return shift(op, b, a)
	case additive && a.kind == Interval && b.kind == Interval:
		return sumIntervals(op, a, b)
	case !additive && a.kind == Interval && (b.kind.isNumber() || b.kind == Character):
		return scaleInterval(op, a, b)
	case op == times && b.kind == Interval && (a.kind.isNumber() || a.kind == Character):
		return scaleInterval(op, b, a)
	case op == minus && a.kind.isMoment() && b.kind.isMoment():
		return Value{}, Errorf(stateOther, numberOperator, "a difference of dates or times needs a qualifier, as in (a - b) DAY")
	}
	return Value{}, WrongType(op.String(), a, b)
}
