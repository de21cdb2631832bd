package builtin

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// What each function gives is tested in ESQL, by the files in ../testdata/functions.

func words(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, regexp.MustCompile(`\w+\*?`).FindAllString(string(text), -1)...)
	}
	return all
}

const manual = "../../../docs/esql-functions.md"

func TestEveryFunctionIsTestedAndDocumented(t *testing.T) {
	for _, pattern := range []string{"../testdata/functions/*.esql", manual} {
		found := words(t, pattern)
		for _, name := range Names() {
			for _, word := range append(Forms(name), name) {
				if word != "" && !slices.Contains(found, word) {
					t.Errorf("%s lacks %s, of the function %s", pattern, word, name)
				}
			}
		}
	}
}

func TestEveryConstantIsDocumented(t *testing.T) {
	found := words(t, manual)
	for _, name := range ConstantNames() {
		if !slices.ContainsFunc(found, func(word string) bool {
			prefix, family := strings.CutSuffix(word, "*")
			return word == name || family && strings.HasPrefix(name, prefix)
		}) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestUnknownNamesAreNotFound(t *testing.T) {
	if Lookup("ROUND", "ROUND_SIDEWAYS") != nil || Lookup("LENGTH", "FROM") != nil || Lookup("WIDTH", "") != nil {
		t.Error("found a function that does not exist")
	}
	if _, ok := Constant("mqmt_reply"); ok {
		t.Error("found a constant in the wrong case")
	}
	for _, name := range unsupported {
		if !Unsupported(name) || Lookup(name, "") != nil || !slices.Contains(words(t, manual), name) {
			t.Errorf("%s is not both refused and documented", name)
		}
	}
}

func TestGMTDateIsNotTheLocalOne(t *testing.T) {
	env := &Env{Clock: value.Clock{Now: time.Date(2031, 12, 31, 22, 0, 0, 0, time.FixedZone("", -(3*3600+1800)))}}
	for name, want := range map[string]value.Value{
		"CURRENT_DATE":    value.Moment(value.Date, time.Date(2031, 12, 31, 0, 0, 0, 0, time.UTC)),
		"CURRENT_GMTDATE": value.Moment(value.Date, time.Date(2032, 1, 1, 0, 0, 0, 0, time.UTC)),
		"LOCAL_TIMEZONE":  value.Span(value.Qualifier{From: value.Hour, To: value.Minute}, -210*minute),
	} {
		if got, err := Lookup(name, "").Call(env, nil); err != nil || got != want {
			t.Errorf("%s = %v, %v; want %v", name, got, err, want)
		}
	}
}
