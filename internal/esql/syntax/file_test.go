package syntax

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func testdata(t testing.TB) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.esql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	files := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(data)
	}
	return files
}

// A line that causes a problem ends with "-- error COLUMN: part of the message".
func TestProblemsAreWhereTheFilesSay(t *testing.T) {
	mark := regexp.MustCompile(`-- error (\d+): (.*\S)`)
	for name, text := range testdata(t) {
		t.Run(name, func(t *testing.T) {
			wanted := map[string]string{}
			for i, line := range strings.Split(text, "\n") {
				if m := mark.FindStringSubmatch(line); m != nil {
					wanted[name+":"+strconv.Itoa(i+1)+":"+m[1]] = m[2]
				}
			}
			_, problems := Parse(name, []byte(text))
			for _, p := range problems {
				if part, ok := wanted[p.Position.String()]; ok && strings.Contains(p.Message, part) {
					delete(wanted, p.Position.String())
				} else {
					t.Errorf("unexpected: %s", p)
				}
			}
			for place, part := range wanted {
				t.Errorf("missing: %s: %s", place, part)
			}
		})
	}
}

func TestFileHoldsWhatHasNoProblem(t *testing.T) {
	files := testdata(t)
	for name, want := range map[string]string{
		"recovery.esql": "schema , COMPUTE Sound, COMPUTE AlsoSound, Whole",
		"language.esql": "schema harbour.berths, harbour.common, odd name, tide, visits, " +
			"FILTER Gate, DATABASE Store, DATABASEEVENT Watch, COMPUTE Berth plan, Reserve, Twice",
	} {
		f, _ := Parse(name, []byte(files[name]))
		got := []string{"schema " + f.Schema}
		for _, s := range f.Path {
			got = append(got, s.Name)
		}
		for _, d := range f.Variables {
			got = append(got, d.Names...)
		}
		for _, m := range f.Modules {
			got = append(got, string(m.Kind)+" "+m.Name)
		}
		for _, r := range f.Routines {
			got = append(got, r.Name)
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("%s holds\n%s, want\n%s", name, got, want)
		}
	}
}

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	const text = "-- prix\nCREATE PROCEDURE Café()\n\tSET größe = '5 €\nnet' || x;\n"
	want, problems := Parse("f", []byte(text))
	if problems != nil {
		t.Fatal(problems)
	}
	must := func(s string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for name, saved := range map[string]string{
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"no-break spaces": strings.ReplaceAll(text, " = ", "\u00a0=\u00a0"),
		"BOM":             "\uFEFF" + text,
		"UTF-16LE":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"UTF-16BE":        must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)),
		"Windows-1252":    must(charmap.Windows1252.NewEncoder().String(text)),
	} {
		got, problems := Parse("f", []byte(saved))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Literal{}, "Value")); diff != "" || problems != nil {
			t.Errorf("%s: %v\n%s", name, problems, diff)
		}
	}
}

func TestWhatIsNotESQLIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"PK\x03\x04\x00\xff":                     "f: this is not text but a zip archive",
		"\uFEFF--\n-- caf\xe9\n":                 "f:2: not valid UTF-8",
		strings.Repeat("CREATE PROCEDURE ", 900): "too many problems",
	} {
		f, problems := Parse("f", []byte(source))
		if f == nil || !strings.Contains(problems.Error(), want) || len(problems) > maxProblems+2 {
			t.Errorf("%.20q: got %.200v, want %q", source, problems.Error(), want)
		}
	}
}

func TestFragmentsMustBeWhole(t *testing.T) {
	if x, problems := ParseExpr("e", "1 2"); x != nil || problems.Error() != `e:1:3: expected the end of the expression, found "2"` {
		t.Errorf("got %v, %v", x, problems)
	}
	if b, problems := ParseStatements("e", "RETURN; END"); b != nil || problems.Error() != `e:1:9: expected a statement, found "END"` {
		t.Errorf("got %v, %v", b, problems)
	}
}

func TestNestingIsBounded(t *testing.T) {
	nest := func(open, middle, shut string) func(int) string {
		return func(n int) string { return strings.Repeat(open, n) + middle + strings.Repeat(shut, n) }
	}
	returned := func(x func(int) string) func(int) string { return func(n int) string { return "RETURN " + x(n) } }
	for name, build := range map[string]func(int) string{
		"parentheses": returned(nest("(", "1", ")")),
		"signs":       returned(nest("- ", "a", "")),
		"NOT":         returned(nest("NOT ", "a", "")),
		"chain":       returned(nest("", "a", " || a")),
		"predicates":  returned(nest("", "a", " IS NULL")),
		"left chains": returned(nest("(", "a", " + 1 + 1 + 1)")),
		"calls":       returned(nest("f(", "a", ")")),
		"types":       returned(nest("a.(", "a", ")b")),
		"indexes":     returned(nest("a[", "1", "]")),
		"queries":     returned(nest("SELECT 1 AS {", "a", "} FROM t")),
		"blocks":      nest("BEGIN ", "SET a[1] = 1;", " END;"),
		"branches":    nest("IF a THEN ", "CALL f(1);", " END IF;"),
		"handlers":    nest("DECLARE EXIT HANDLER FOR SQLSTATE 'x' BEGIN ", "", " END;"),
	} {
		// The sizes straddle the limit for shapes that take one, two and four levels a turn.
		for _, n := range []int{200, 249, 250, 498, 499, 500, 997, 998, 999, 50_000} {
			text := build(n)
			b, problems := ParseStatements("f", text)
			checkResult(t, text, b, problems)
			if refused := strings.Contains(problems.Error(), "levels deep"); refused != (b == nil) || n == 200 && refused || n > MaxNesting && !refused {
				t.Errorf("%d %s: problems are %v", n, name, problems)
			}
		}
	}
}

func TestListsAreNotNesting(t *testing.T) {
	const n = 3 * MaxNesting
	for _, text := range []string{
		"IF a THEN " + strings.Repeat("ELSEIF a + 1 THEN SET b = 1; ", n) + "END IF",
		"RETURN a IN (" + strings.Repeat("1 + 1, ", n) + "1)",
		"RETURN a" + strings.Repeat(".b[1 + 1]", n),
		strings.Repeat("PASSTHRU('a') || 'b'; ", n),
	} {
		if _, problems := ParseStatements("f", text); problems != nil {
			t.Errorf("%.30s: %v", text, problems)
		}
	}
}
