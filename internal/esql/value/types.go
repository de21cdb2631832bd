package value

import (
	"fmt"
	"math"
)

func (k Kind) isNumber() bool { return k >= Integer && k <= Float }
func (k Kind) isString() bool { return k >= Character && k <= Bit }
func (k Kind) isMoment() bool { return k >= Date && k <= GMTTimestamp }
func (k Kind) isGMT() bool    { return k == GMTTime || k == GMTTimestamp }
func (k Kind) hasDate() bool  { return k == Date || k == Timestamp || k == GMTTimestamp }
func (k Kind) hasTime() bool  { return k >= Time && k <= GMTTimestamp }

func (u Unit) keyword() string {
	return [...]string{"", "YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}[u]
}

func (q Qualifier) String() string {
	if q.From == q.To {
		return q.From.keyword()
	}
	return q.From.keyword() + " TO " + q.To.keyword()
}

func (t Type) String() string {
	switch {
	case t.Kind == Interval && t.Qualifier.From != 0:
		return "INTERVAL " + t.Qualifier.String()
	case t.Precision != 0:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}

func (v Value) typ() Type { return Type{Kind: v.kind, Qualifier: v.qualifier} }

// Bits makes a BIT from zeros and ones.
func Bits(digits string) Value { return newString(Bit, digits) }

// Is reports whether the value is NULL, UNKNOWN, TRUE, FALSE, INF, +INF, -INF, NAN or NUM.
func (v Value) Is(what string) bool {
	var f float64
	if v.kind == Float {
		f = v.Float()
	}
	switch what {
	case "NULL", "UNKNOWN":
		return v.IsNull()
	case "TRUE":
		return v.IsTrue()
	case "FALSE":
		return v.kind == Boolean && v.n == 0
	case "INF":
		return math.IsInf(f, 0)
	case "+INF":
		return math.IsInf(f, 1)
	case "-INF":
		return math.IsInf(f, -1)
	case "NAN":
		return math.IsNaN(f)
	case "NUM":
		return v.kind.isNumber() && finite(f)
	}
	return false
}
