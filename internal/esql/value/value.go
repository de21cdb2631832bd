// Package value is ESQL's scalar values: their types, arithmetic, comparison and casts.
package value

import (
	"math"
	"time"
	"unsafe"
)

// Kind is a scalar type.
type Kind uint8

// The kinds. Null is also UNKNOWN.
const (
	Null Kind = iota
	Boolean
	Integer
	Decimal
	Float
	Character
	Blob
	Bit
	Date
	Time
	GMTTime
	Timestamp
	GMTTimestamp
	Interval
)

func (k Kind) String() string {
	return [...]string{
		"NULL", "BOOLEAN", "INTEGER", "DECIMAL", "FLOAT", "CHARACTER", "BLOB", "BIT", "DATE", "TIME", "GMTTIME", "TIMESTAMP", "GMTTIMESTAMP", "INTERVAL",
	}[k]
}

// Unit is a field of an interval.
type Unit uint8

// The units. The zero Unit is none.
const (
	Year Unit = iota + 1
	Month
	Day
	Hour
	Minute
	Second
)

// Qualifier is the fields of an interval, as in DAY TO SECOND. With one field, both are the same.
type Qualifier struct{ From, To Unit }

// Type is what a value can be cast to.
type Type struct {
	Kind Kind
	// Qualifier is zero for an INTERVAL that names none.
	Qualifier Qualifier
	// Precision is zero unless it is DECIMAL(Precision, Scale).
	Precision, Scale int
}

// MaxLength is the most bytes in one value.
const MaxLength = 128 << 20

// Value is immutable, and safe to share. Its zero value is NULL.
type Value struct {
	kind      Kind
	qualifier Qualifier
	// n is a BOOLEAN, an INTEGER, a FLOAT's bits, the months or microseconds of an INTERVAL, or
	// what the clock of a date or time shows, in microseconds from midnight of 1970-01-01.
	// For a long string it is the window: its offset in the upper 32 bits, and its size in the lower.
	n int64
	// s is a CHARACTER in UTF-8, a BLOB's bytes, or a BIT as zeros and ones. See strings.go, and read it through Raw.
	s string
	// ref is the *apd.Decimal of a DECIMAL, or the *flatText or *rope of a long string. They share one field because
	// with another a Value and an error would no longer be returned in registers.
	ref unsafe.Pointer
}

// Bool makes a BOOLEAN.
func Bool(b bool) Value {
	if b {
		return Value{kind: Boolean, n: 1}
	}
	return Value{kind: Boolean}
}

// Int makes an INTEGER.
func Int(n int64) Value { return Value{kind: Integer, n: n} }

// Real makes a FLOAT.
func Real(f float64) Value { return Value{kind: Float, n: int64(math.Float64bits(f))} }

// Text makes a CHARACTER.
func Text(s string) Value { return newString(Character, s) }

// Bytes makes a BLOB.
func Bytes(s string) Value { return newString(Blob, s) }

// Kind is the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether it is NULL.
func (v Value) IsNull() bool { return v.kind == Null }

// IsTrue reports whether it is TRUE, and not FALSE, UNKNOWN or of another type.
func (v Value) IsTrue() bool { return v.kind == Boolean && v.n != 0 }

// Int is the number in an INTEGER.
func (v Value) Int() int64 { return v.n }

// Float is the number in a FLOAT.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// Wall is what the clock of a date or time shows, as if that were UTC. A time of day is on 1970-01-01.
func (v Value) Wall() time.Time { return time.UnixMicro(v.n).UTC() }

// Clock is the present, as one pass through a node sees it. Its location is the local time zone.
type Clock struct{ Now time.Time }

// Error is a failure of an operation, as ESQL's handlers and exception lists see it.
type Error struct {
	// State is the SQLSTATE, such as S22012, and Number that of ACE's message, such as 2450.
	State  string
	Number int
	Text   string
}

func (e *Error) Error() string { return e.Text }
