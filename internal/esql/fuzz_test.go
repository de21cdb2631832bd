package esql_test

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
)

// quietHost has no script to bear out.
type quietHost struct{ *host }

func (quietHost) Log(*esql.Exception, bool) {}

// noDatabases refuses the first thing that any statement asks.
type noDatabases struct{ esql.Databases }

func (noDatabases) Dialect(string) (esql.Dialect, error) { return nil, errors.ErrUnsupported }

func quietPass(t testing.TB) esql.Pass {
	h := &host{t: t, environment: tree.New(0, "", "Root")}
	pass := h.pass(t.Context(), "JSON", input)
	pass.Host, pass.Databases = quietHost{h}, noDatabases{}
	return pass
}

// FuzzRun demands that no source makes the resolver or the interpreter panic, or hang.
func FuzzRun(f *testing.F) {
	paths, _ := filepath.Glob("testdata/[^l]*/*.esql")
	module := regexp.MustCompile(`(?s)CREATE \w+ MODULE.*?END MODULE;`)
	failing := regexp.MustCompile(`(?m)^(.*)-- fails:.*$`)
	for _, path := range paths {
		for _, seed := range module.FindAllString(readFile(f, path), -1) {
			if !strings.Contains(seed, "00000") {
				f.Add(failing.ReplaceAllString(seed, "BEGIN DECLARE EXIT HANDLER FOR SQLSTATE LIKE '%' BEGIN END; $1 END;"))
			}
		}
	}
	library := esql.Source{Name: "trees.esql", Data: []byte(readFile(f, "testdata/library/trees.esql"))}
	f.Fuzz(func(t *testing.T, source string) {
		source = "PATH lib.trees; CREATE PROCEDURE check(got, want) BEGIN END;\n" + source
		program := esql.Compile([]esql.Source{{Name: "fuzz.esql", Data: []byte(source)}, library})
		setting := &esql.Setting{}
		for _, m := range program.Modules() {
			if code := setting.Bind(m); len(code.Problems) == 0 {
				pass := quietPass(t)
				pass.Limit = 5 * time.Millisecond
				_, _, _ = code.Run(pass)
			}
		}
	})
}
