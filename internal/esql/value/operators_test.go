package value

import (
	"math"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOperators(t *testing.T) {
	operators := map[string]func(a, b Value, c *Clock) (Value, error){
		"+": Add, "-": Subtract, "*": Multiply, "/": Divide, "||": Concat,
		"negated": func(a, _ Value, _ *Clock) (Value, error) { return Negate(a) },
	}
	for _, row := range rows(`
		NULL | + | 'x' | NULL
		'a' | || | NULL | NULL
		-9 | / | 4 | -2
		9223372036854775807 | + | 1 | S22003 outside the range of INTEGER
		-9223372036854775808 | negated | NULL | S22003
		1 | / | 0 | S22012
		1.0 | / | 0.0 | S22012
		1e0 | / | 0 | S22012
		9 | + | 0.25 | 9.25
		1.10 | * | 3 | 3.30
		7.50 | * | 1.2 | 9.000
		1.50 | - | 1.5 | 0.00
		0.00 | negated | NULL | 0.00
		9.0 | / | 4.0 | 2.25
		10.00 | / | 4 | 2.5
		100 | / | 0.1 | 1000
		0.00 | / | 7 | 0
		20.0 | / | 3.0 | 6.666666666666666666666666666666667
		9999999999999999999999999999999998 | + | 0.5 | 9999999999999999999999999999999998
		DECIMAL '1e6000' | * | DECIMAL '1e6000' | S22003
		DECIMAL '1e-6000' | / | DECIMAL '1e6000' | S22003
		125e-1 | * | 2.5 | 3.125E+1
		1e308 | * | 10 | S22003
		' 7 ' | / | '2' | 3
		'1.10' | * | 3 | 3.30
		'2.5' | negated | NULL | -2.5
		'seven' | + | 1 | S22018 "seven" is not a number
		TRUE | + | 1 | S99999 BOOLEAN and INTEGER
		'a ' | || | 'b' | 'a b'
		X'0A' | || | X'1B' | X'0a1b'
		B'0' | || | B'1' | B'01'
		'a' | || | 1 | S99999 CHARACTER and INTEGER

		DATE '2032-01-31' | + | INTERVAL '1' MONTH | DATE '2032-02-29'
		DATE '2032-02-29' | - | INTERVAL '1' YEAR | DATE '2031-02-28'
		INTERVAL '47' HOUR | + | DATE '2031-12-31' | DATE '2032-01-01'
		TIMESTAMP '1969-12-31 23:59:59' | + | INTERVAL '1' SECOND | TIMESTAMP '1970-01-01 00:00:00'
		TIME '00:30:00' | - | INTERVAL '49' HOUR | TIME '23:30:00'
		TIME '00:30:00' | + | INTERVAL '1' MONTH | S99999
		DATE '9999-12-31' | + | INTERVAL '1' DAY | S22008 the year 10000
		DATE '2031-01-01' | + | INTERVAL '100000000' DAY | S22008
		DATE '2031-01-01' | - | INTERVAL '99999999999999999' YEAR | S22008
		DATE '2031-01-01' | - | DATE '2030-01-01' | S99999 needs a qualifier
		DATE '2031-01-01' | + | 1 | S99999 DATE and INTEGER
		INTERVAL '3 02' DAY TO HOUR | + | INTERVAL '61:05' MINUTE TO SECOND | INTERVAL '3 03:01:05' DAY TO SECOND
		INTERVAL '1' YEAR | + | INTERVAL '1' DAY | S99999 INTERVAL YEAR and INTERVAL DAY
		INTERVAL '2:30' MINUTE TO SECOND | / | 4 | INTERVAL '0:37.5' MINUTE TO SECOND
		1.5 | * | INTERVAL '5' MONTH | INTERVAL '7' MONTH
		INTERVAL '5' DAY | negated | NULL | INTERVAL '-5' DAY
		INTERVAL '5' DAY | * | 1e300 | S22015`) {
		expect(t, strings.Join(row[:3], " "), show(operators[row[1]](literal(t, row[0]), literal(t, row[2]), berlin(t))), row[3])
	}
}

func TestIntegersAreExactOrFail(t *testing.T) {
	edges := []int64{math.MinInt64, math.MinInt64 + 1, -1 << 32, -3037000500, -2, -1, 0, 1, 2, 1 << 31, 3037000500, math.MaxInt64}
	for op, exact := range map[operator]func(z, a, b *big.Int) *big.Int{plus: (*big.Int).Add, minus: (*big.Int).Sub, times: (*big.Int).Mul, over: (*big.Int).Quo} {
		for _, a := range edges {
			for _, b := range edges {
				if op == over && b == 0 {
					continue
				}
				want := exact(new(big.Int), big.NewInt(a), big.NewInt(b))
				if got, err := arithmetic(op, Int(a), Int(b)); (err == nil) != want.IsInt64() || err == nil && got.n != want.Int64() {
					t.Errorf("%d %c %d = %s, want %s", a, op, b, show(got, err), want)
				}
			}
		}
	}
}

func TestDifference(t *testing.T) {
	for _, row := range rows(`
		DATE '2031-03-01' | DATE '2031-02-01' | DAY | INTERVAL '28' DAY
		DATE '9999-12-31' | DATE '0001-01-01' | DAY | INTERVAL '3652058' DAY
		DATE '2031-05-05' | DATE '2001-05-06' | YEAR | INTERVAL '29' YEAR
		DATE '2030-01-15' | '2031-03-14' | YEAR TO MONTH | INTERVAL '-1-01' YEAR TO MONTH
		TIMESTAMP '2031-01-02 03:04:05.5' | DATE '2031-01-01' | SECOND | INTERVAL '97445.5' SECOND
		TIME '10:00:59' | TIME '11:30:00' | HOUR TO MINUTE | INTERVAL '-1:29' HOUR TO MINUTE
		TIMESTAMP '2031-01-01 12:00:00' | GMTTIMESTAMP '2031-01-01 10:00:00' | HOUR | INTERVAL '1' HOUR
		INTERVAL '2' DAY | INTERVAL '1' HOUR | HOUR | INTERVAL '47' HOUR
		NULL | DATE '2031-01-01' | DAY | NULL
		TIME '10:00:00' | TIME '09:00:00' | MONTH | S99999
		TIME '10:00:00' | DATE '2031-01-01' | HOUR | S99999
		2 | 1 | DAY | S99999 INTEGER and INTEGER`) {
		q := typeNamed(t, "INTERVAL "+row[2]).Qualifier
		expect(t, strings.Join(row[:3], " "), show(Difference(literal(t, row[0]), literal(t, row[1]), q, berlin(t))), row[3])
	}
}

func TestCompare(t *testing.T) {
	for _, row := range rows(`
		'9' | 10 | -1
		'9' | '10' | 1
		'9.5' | 9 | 1
		'a  ' | 'a' | 0
		' a' | 'a' | -1
		'a' | 'A' | 1
		1.50 | 1.5 | 0
		9007199254740993 | 9007199254740992.0 | 1
		0.1 | 1e-1 | 0
		-2e0 | -1 | -1
		'true' | TRUE | 0
		FALSE | TRUE | -1
		X'20' | X'2020' | -1
		'0a' | X'0A' | 0
		DATE '2031-05-06' | TIMESTAMP '2031-05-06 00:00:00' | 0
		DATE '2031-05-06' | '2031-05-07' | -1
		DATE '2031-05-06' | GMTTIMESTAMP '2031-05-05 22:00:00' | 0
		TIME '12:00:00' | GMTTIME '10:00:00' | 0
		TIME '12:00:00' | TIMESTAMP '2031-07-15 12:00:00' | 0
		INTERVAL '1' DAY | INTERVAL '24' HOUR | 0
		INTERVAL '3' DAY | 2 | 1
		INTERVAL '3' DAY | 3.5 | -1
		INTERVAL '3' DAY | INTERVAL '3' MONTH | S99999
		DATE '2031-05-06' | TIME '00:00:00' | S99999
		'nine' | 9 | S22018
		'unknown' | TRUE | S99999
		TRUE | 1 | S99999`) {
		a, b := literal(t, row[0]), literal(t, row[1])
		order, err := Compare(a, b, berlin(t))
		expect(t, row[0]+" with "+row[1], show(Int(int64(order)), err), row[2])
		order, err = Compare(b, a, berlin(t))
		expect(t, row[1]+" with "+row[0], show(Int(int64(-order)), err), row[2])
	}
}

func TestLikeAgreesWithRegularExpressions(t *testing.T) {
	meaning := map[string]string{"a": "a", "é": "é", " ": " ", "%": ".*", "_": ".", "!%": "%", "!_": "_", "!!": "!"}
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			text := rapid.StringOfN(rapid.SampledFrom([]rune("aaé %!")), 0, 5, -1).Draw(t, "text")
			var pattern, expression string
			for _, part := range rapid.SliceOfN(rapid.SampledFrom([]string{"%", "_", "a", "%", "é", " ", "!%", "!_", "!!"}), 0, 5).Draw(t, "pattern") {
				pattern, expression = pattern+part, expression+meaning[part]
			}
			if got, err := Like(Text(text), pattern, "!"); err != nil || got != regexp.MustCompile("^"+expression+"$").MatchString(text) {
				t.Fatalf("%q LIKE %q = %v, %v", text, pattern, got, err)
			}
		}
	})
}

func TestLikeOnBadAndHardPatterns(t *testing.T) {
	many := strings.Repeat("a", 100_000)
	for _, c := range []struct{ pattern, escape, want string }{
		{"a!", "!", "S22025 must be followed"},
		{"!a", "!", "S22025 must be followed"},
		{"a", "!!", "S22025 one character"},
		{strings.Repeat("%a", 1000) + "%b", "", "FALSE"},
		{"%" + strings.Repeat("a_", 10_000) + "b%", "", "S99999 too many steps"},
	} {
		fits, err := Like(Text(many), c.pattern, c.escape)
		expect(t, c.pattern, show(Bool(fits), err), c.want)
	}
}
