package value

import "cmp"

// Compare is negative if a comes before b, zero if they are equal, and otherwise positive. Neither is NULL.
func Compare(a, b Value, c *Clock) (int, error) {
	if a.kind != b.kind {
		var err error
		if a, b, err = align(a, b, c); err != nil {
			return 0, err
		}
	}
	switch max(a.kind, b.kind) {
	case Character:
		return compareText(a, b), nil
	case Blob, Bit:
		return compareBytes(a, b), nil
	case Decimal:
		return a.Decimal().Cmp(b.Decimal()), nil
	case Float:
		return cmp.Compare(a.approximate(), b.approximate()), nil
	case Interval:
		if a.qualifier.inMonths() != b.qualifier.inMonths() {
			return 0, WrongType("a comparison", a, b)
		}
	}
	return cmp.Compare(a.n, b.n), nil
}

// align makes two numbers, or two values of one kind, out of values of different kinds.
func align(a, b Value, c *Clock) (x, y Value, err error) {
	if x, err = toward(a, b, c); err != nil {
		return x, y, err
	}
	if y, err = toward(b, a, c); err != nil {
		return x, y, err
	}
	switch {
	case x.kind == y.kind || x.kind.isNumber() && y.kind.isNumber():
		return x, y, nil
	case x.kind.isMoment() && y.kind.isMoment():
		if x, y, ok := alignMoments(x, y, c); ok {
			return x, y, nil
		}
	}
	return x, y, WrongType("a comparison", a, b)
}

// toward casts v to the type of other, if v is the side of a comparison that gives way.
func toward(v, other Value, c *Clock) (Value, error) {
	switch {
	case v.kind == Character && other.kind.isNumber():
		return numeric(v)
	case v.kind == Character && other.kind != Null:
		return Coerce(v, other.typ(), c)
	case v.kind == Interval && other.kind.isNumber():
		return Coerce(v, Type{Kind: Decimal}, c)
	}
	return v, nil
}
