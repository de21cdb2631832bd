package value

import (
	"math"

	"github.com/cockroachdb/apd/v3"
)

// size is the months of a YEAR or a MONTH, and the microseconds of the other units.
func (u Unit) size() int64 {
	return [...]int64{1, 12, 1, microsPerDay, microsPerHour, microsPerMinute, microsPerSecond}[u]
}

// separator stands before the unit in an interval's text, unless it is the first.
func (u Unit) separator() string { return [...]string{"", "", "-", "", " ", ":", ":"}[u] }

func (q Qualifier) inMonths() bool { return q.From <= Month }

func (q Qualifier) check() error {
	switch {
	case q.From == 0:
		return Errorf(stateOther, numberCast, "the INTERVAL needs a qualifier, such as DAY")
	case q.To < q.From || q.inMonths() && q.To > Month:
		return Errorf(stateOther, numberCast, "%s is not a qualifier of an INTERVAL", q)
	}
	return nil
}

// Span makes an INTERVAL of n months or microseconds. It drops what is smaller than the last unit, unless that is SECOND.
func Span(q Qualifier, n int64) Value {
	if q.To != Second {
		n -= n % q.To.size()
	}
	return Value{kind: Interval, qualifier: q, n: n}
}

// Qualifier is the fields of an INTERVAL, whose months or microseconds Int gives.
func (v Value) Qualifier() Qualifier { return v.qualifier }

func intervalOverflow() error {
	return Errorf(stateIntervalRange, numberOperator, "the value is outside the range of INTERVAL")
}

func sumIntervals(op operator, a, b Value) (Value, error) {
	if a.qualifier.inMonths() != b.qualifier.inMonths() {
		return Value{}, WrongType(op.String(), a, b)
	}
	sum, err := integerArithmetic(op, a.n, b.n)
	if err != nil || sum.n == math.MinInt64 {
		return Value{}, intervalOverflow()
	}
	return Span(Qualifier{min(a.qualifier.From, b.qualifier.From), max(a.qualifier.To, b.qualifier.To)}, sum.n), nil
}

// scaleInterval multiplies or divides an interval by a number.
func scaleInterval(op operator, v, by Value) (Value, error) {
	by, err := numeric(by)
	if err != nil {
		return Value{}, err
	}
	factor, err := by.exact()
	if err != nil {
		return Value{}, err
	}
	result, err := decimalArithmetic(op, apd.New(v.n, 0), factor)
	if err != nil {
		return Value{}, err
	}
	whole := result.decimal()
	if v.qualifier.inMonths() {
		whole = new(apd.Decimal)
		result.decimal().Modf(whole, nil)
	}
	n, ok := nearestInteger(whole)
	if !ok || n == math.MinInt64 {
		return Value{}, intervalOverflow()
	}
	return Span(v.qualifier, n), nil
}

// castInterval casts an interval to another or to a number, or a number to an interval.
func castInterval(v Value, to Type) (Value, error) {
	from, q := v.qualifier, to.Qualifier
	if to.Kind != Interval {
		if from.From != from.To {
			return Value{}, noCast(v, to)
		}
		units, err := quotient(apd.New(v.n, 0), apd.New(from.To.size(), 0))
		if err != nil {
			return Value{}, err
		}
		return castNumber(units, to)
	}
	if v.kind == Interval && q.From == 0 {
		return v, nil
	}
	switch err := q.check(); {
	case err != nil:
		return Value{}, err
	case v.kind == Interval && from.inMonths() == q.inMonths():
		return Span(q, v.n), nil
	case v.kind.isNumber() && q.From == q.To:
		return scaleInterval(times, Span(q, q.To.size()), v)
	}
	return Value{}, noCast(v, to)
}
