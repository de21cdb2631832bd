package value

import (
	"errors"
	"testing"
	"unicode/utf8"
)

func everyType() []Type {
	types := []Type{{Kind: Decimal, Precision: 9, Scale: 2}}
	for kind := Boolean; kind <= Interval; kind++ {
		types = append(types, Type{Kind: kind})
	}
	for _, q := range []Qualifier{{Year, Year}, {Year, Month}, {Day, Day}, {Day, Second}, {Second, Second}} {
		types = append(types, Type{Kind: Interval, Qualifier: q})
	}
	return types
}

// checkOutcome wants an *Error, or a value whose text reads back as the same value.
func checkOutcome(t *testing.T, c *Clock, v Value, err error) {
	t.Helper()
	if failure := (*Error)(nil); err != nil && !errors.As(err, &failure) {
		t.Fatalf("%v is not an *Error", err)
	}
	if err != nil || v.IsNull() {
		return
	}
	again, err := Coerce(Text(v.String()), v.typ(), c)
	if err != nil || again.String() != v.String() {
		t.Fatalf("%s reads back as %s", v, show(again, err))
	}
}

func FuzzCast(f *testing.F) {
	for _, seed := range []string{"12", "-1.50", "1e-7", "9E6144", "TRUE", "X'0A'", "0101", "2031-05-06", "07:08:09.5Z", "9999-12-31 23:59:59", "1 02:03:04", "INTERVAL '1-2' YEAR TO MONTH"} {
		f.Add(seed, "3", uint16(1200))
	}
	c, types := berlin(f), everyType()
	f.Fuzz(func(t *testing.T, first, second string, ccsid uint16) {
		read := func(text string) (values []Value) {
			for _, to := range types {
				v, err := Coerce(Text(text), to, c)
				if checkOutcome(t, c, v, err); !v.IsNull() {
					values = append(values, v)
				}
			}
			return values
		}
		check := func(v Value, err error) { checkOutcome(t, c, v, err) }
		others := read(second)
		for _, a := range read(first) {
			for _, to := range types {
				check(Coerce(a, to, c))
			}
			for _, b := range others {
				for _, op := range []operator{plus, minus, times, over} {
					check(arithmetic(op, a, b))
				}
				check(Difference(a, b, Qualifier{Day, Second}, c))
				check(CastParts([]Value{a, b, b}, Type{Kind: Time}, c))
				order, _ := Compare(a, b, c)
				if reverse, _ := Compare(b, a, c); order != -reverse {
					t.Fatalf("%s and %s compare as %d and %d", a, b, order, reverse)
				}
			}
		}
		if text, err := Decode(first, int64(ccsid)); err == nil && !utf8.ValidString(text) {
			t.Fatalf("CCSID %d gives %q", ccsid, text)
		}
	})
}

func FuzzPatterns(f *testing.F) {
	f.Add("#,##0.00;(#):groupsep=.:decsep=,", "(1.234,50)")
	f.Add("*x##0.0#E+00", "-12345.678")
	f.Add("yyyy-MM-dd'T'hh:mm:ss.SSS a ZZZU", "2031-05-06T07:08:09.123 PM Z")
	f.Add("YYYY ww EEE", "2031 07 Tue")
	f.Add("IU", "2031-05-06 07:08:09")
	f.Add("%a_!%", "a-%")
	c, types := berlin(f), everyType()
	f.Fuzz(func(t *testing.T, pattern, text string) {
		options := CastOptions{Format: Text(pattern)}
		for _, to := range types {
			v, err := Cast(Text(text), to, options, c)
			checkOutcome(t, c, v, err)
			if v, err = Coerce(Text(text), to, c); err == nil {
				v, err = Cast(v, Type{Kind: Character}, options, c)
				checkOutcome(t, c, v, err)
			}
		}
		_, err := Like(Text(text), pattern, "!")
		checkOutcome(t, c, Value{}, err)
	})
}
