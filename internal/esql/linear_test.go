package esql_test

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// stringLoop works on s, which starts as n copies of x, and leaves in i how many copies it has dealt with.
// Each x has ten characters or bytes, of which the last is sep.
type stringLoop struct{ name, code string }

func eachTurn(statements string) string {
	return "WHILE i < n DO SET i = i + 1; " + statements + " END WHILE;"
}

// growing checks that the statements add so many copies of x at each turn.
func growing(copies int, statements string) string {
	return eachTurn(statements) + fmt.Sprintf("SET i = (LENGTH(s) / 10 - n) / %d;", copies)
}

func consuming(condition, rest string) string {
	return "WHILE " + condition + " DO SET s = " + rest + "; SET i = i + 1; END WHILE;"
}

var stringLoops = []stringLoop{
	{"append", growing(1, "IF LENGTH(s) > 0 THEN SET s = s || x; END IF;")},
	{"prepend", growing(1, "IF LENGTH(s) > 0 THEN SET s = x || s; END IF;")},
	{"wrap", growing(2, "SET s = x || s || x;")},
	{"branch", growing(1, "SET t = s || sep; SET s = s || x;")},
	{"replace_end", growing(1, "SET s = LEFT(s, LENGTH(s) - 1) || sep || x;")},
	{"look_at_ends", growing(1, `IF STARTSWITH(s, x) AND RIGHT(s, 1) = sep AND s <> x THEN
		SET s = TRIM(s) || x;
	END IF;`)},
	{"function", growing(1, "SET s = extended(s, x);")},
	{"procedure", growing(1, "CALL extend(s, x);")},
	{"copy_field", growing(1, "SET Environment.a = s || x; SET Environment.b = Environment.a; SET s = Environment.b;")},
	{"overlay", eachTurn("SET s = OVERLAY(s PLACING sep FROM 10 * i - 5 FOR 1);")},
	{"rotate", eachTurn("SET s = SUBSTRING(s FROM 11) || LEFT(s, 10);")},
	{"many_strings", eachTurn(`SET Environment.{'g' || CAST(MOD(i, 20) AS CHARACTER)} =
		COALESCE(Environment.{'g' || CAST(MOD(i, 20) AS CHARACTER)}, s) || x;`)},
	{"after", consuming("LENGTH(s) > 0", "SUBSTRING(s AFTER sep)")},
	{"position", consuming("POSITION(sep IN s) > 0", "SUBSTRING(s FROM POSITION(sep IN s) + 1)")},
	{"sentinel", consuming("POSITION(sep IN s || sep) > 1", "SUBSTRING(s AFTER sep)")},
	{"left", consuming("ENDSWITH(s, sep)", "LEFT(s, LENGTH(s) - 10)")},
	{"right", consuming("CONTAINS(s, sep)", "RIGHT(s, LENGTH(s) - 10)")},
	{"forwards", "WHILE 10 * i < LENGTH(s) AND SUBSTRING(s FROM 10 * i + 10 FOR 1) = sep DO SET i = i + 1; END WHILE;"},
	{"backwards", "WHILE SUBSTRING(s FROM LENGTH(s) - 10 * i FOR 1) = sep DO SET i = i + 1; END WHILE;"},
	{"position_from", "WHILE POSITION(sep IN s FROM 10 * i + 1) = 10 * i + 10 DO SET i = i + 1; END WHILE;"},
	{"position_back", "WHILE POSITION(sep IN s FROM 10 * i + 1 REPEAT -1) > 0 DO SET i = i + 1; END WHILE;"},
	{"two_strings", `SET t = x || s;
		WHILE SUBSTRING(s FROM 10 * i + 1 FOR 10) = SUBSTRING(t FROM LENGTH(t) - 10 * i - 9 FOR 10) DO
			SET i = i + 1;
		END WHILE;`},
}

// stringType has the pieces of a loop in one type.
type stringType struct{ name, keyword, x, sep string }

var stringTypes = []stringType{
	{"ASCII", "CHARACTER", "'abcdefghi;'", "';'"},
	{"Unicode", "CHARACTER", "'abcdeé€😀i;'", "';'"},
	{"BLOB", "BLOB", "X'C3A9FF80010203040506'", "X'06'"},
}

// prepare keeps s in a place, and gives a function that runs the loop for some n.
func (l stringLoop) prepare(t testing.TB, typ stringType, place string) func(n int) {
	declarations := `DECLARE cache SHARED ROW;
		CREATE FUNCTION extended(a TYPE, b TYPE) RETURNS TYPE RETURN CAST(a AS TYPE) || b;
		CREATE PROCEDURE extend(INOUT a TYPE, IN b TYPE) SET a = b || a;`
	start := fmt.Sprintf(`DECLARE s, t %[1]s; DECLARE x %[1]s %[2]s; DECLARE sep %[1]s %[3]s;
		DECLARE i INTEGER 0; DECLARE n INTEGER Environment.n;`, typ.keyword, typ.x, typ.sep)
	loop := wordS.ReplaceAllString("SET s = REPLICATE(x, n);"+l.code, place)
	code := bind(t, strings.ReplaceAll(declarations, "TYPE", typ.keyword), start+loop+"RETURN i;")
	return func(n int) {
		pass := quietPass(t)
		pass.Environment.AddField("n", value.Int(int64(n)))
		result, _, err := code.Run(pass)
		if err != nil || result.Int() != int64(n) {
			t.Fatalf("dealt with %s of %d: %v", result, n, err)
		}
	}
}

var wordS = regexp.MustCompile(`\bs\b`)

func allocated(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

// A loop that copied its string at each turn would allocate a hundred times as much for ten times the text.
func TestStringLoopsDoNotCopyTheirStrings(t *testing.T) {
	loops := append(slices.Clone(stringLoops),
		stringLoop{"like", "SET s = x || SUBSTRING(s FROM 11);" +
			consuming("s LIKE 'a%' AND s LIKE '%;' AND s LIKE '%;%' AND s LIKE '%i_%'", "SUBSTRING(s AFTER sep)")})
	for _, loop := range loops {
		for _, typ := range stringTypes {
			if loop.name == "like" && typ.keyword == "BLOB" {
				continue
			}
			for _, place := range []string{"s", "Environment.Variables.s", "OutputRoot.JSON.Data.s", "cache.s"} {
				run := loop.prepare(t, typ, place)
				short, long := allocated(func() { run(300) }), allocated(func() { run(3000) })
				if long > 25*short {
					t.Errorf("%s on %s in %s allocates %.0f times as much", loop.name, typ.name, place, long/short)
				}
			}
		}
	}
}

// Measuring memory goes through every tree, so it must not be done every few turns.
func TestCuttingALongStringIsNotChargedAsCopyingIt(t *testing.T) {
	// The fields count in full, so the first measurement would end the pass.
	code := bind(t, "", `DECLARE s CHARACTER SPACE(4000000); DECLARE i INTEGER 0;
		WHILE i < 200 DO SET i = i + 1; SET Environment.n[i] = s; END WHILE;
		WHILE i < 1000 DO
			SET i = i + 1;
			SET s = CAST(SUBSTRING(s FROM 2) AS CHARACTER) || 'x';
			SET OutputRoot.JSON.Data.a = s;
			SET OutputRoot.JSON.Data.b = OutputRoot.JSON.Data.a;
		END WHILE;
		RETURN LENGTH(s);`)
	result, _, err := code.Run(quietPass(t))
	if err != nil || result.Int() != 4000000 {
		t.Errorf("got %s, %v", result, err)
	}
}

func timed(times int, work func()) time.Duration {
	start := time.Now()
	for range times {
		work()
	}
	return time.Since(start)
}

// A loop in linear time gives a ratio near 10, and one in quadratic time near 100. An op is one turn.
func BenchmarkStringLoop(b *testing.B) {
	const short, long = 10_000, 100_000
	for _, loop := range stringLoops {
		for _, typ := range stringTypes {
			b.Run(loop.name+"/"+typ.name, func(b *testing.B) {
				run := loop.prepare(b, typ, "s")
				var shorts, longs time.Duration
				for b.Loop() {
					shorts += timed(10, func() { run(short) })
					longs += timed(1, func() { run(long) })
				}
				b.ReportMetric(float64(longs)/float64(b.N*long), "ns/op")
				b.ReportMetric(10*float64(longs)/float64(shorts), "100k/10k")
			})
		}
	}
}

func BenchmarkShortStrings(b *testing.B) {
	code := bind(b, "", `DECLARE s, t CHARACTER ' Ada Lovelace;London '; DECLARE i INTEGER 0;
		WHILE i < 1000 DO
			SET t = SUBSTRING(s FROM 2 FOR POSITION(';' IN s) - 2) || ', ' || RIGHT(TRIM(s), 6);
			IF LENGTH(t) > 0 AND t <> s AND STARTSWITH(t, LEFT(t, 3)) THEN SET i = i + 1; END IF;
		END WHILE;
		RETURN i;`)
	for b.Loop() {
		result, _, err := code.Run(quietPass(b))
		if err != nil || result.Int() != 1000 {
			b.Fatal(result, err)
		}
	}
}
