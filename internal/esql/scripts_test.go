package esql_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/memory"
)

// The language is tested in itself. Each module under testdata is a test, in a program made of its file and
// of testdata/library. It can CALL check(got, want), which demands the same type and the very same value.
// A comment at the end of a line says what that line must do:
//
//	-- fails: TEXT     throw, after which the test goes on
//	-- stops: TEXT     end the module, whatever handlers it has
//	-- refused: TEXT   be a problem at deployment
//
// What is propagated is noted under Environment.sent, and all that goes to out4 fails.
const input = `{"name":"Ada","tags":["a","b","c"],"size":{"w":3,"h":4},"none":null}`

var (
	present  = time.Date(2031, 5, 6, 7, 8, 9, 123456000, time.FixedZone("", 2*3600))
	expected = regexp.MustCompile(`^(.*?)-- (fails|stops|refused): (.*)$`)
)

func TestScripts(t *testing.T) {
	libraries, _ := filepath.Glob("testdata/library/*.esql")
	paths, _ := filepath.Glob("testdata/[^l]*/*.esql")
	if len(paths) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, "testdata/"), func(t *testing.T) {
			t.Parallel()
			s := readScript(t, path)
			sources := []esql.Source{s.source}
			for _, library := range libraries {
				sources = append(sources, esql.Source{Name: library, Data: []byte(readFile(t, library))})
			}
			s.run(t, esql.Compile(sources))
		})
	}
}

func readFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

type script struct {
	source esql.Source
	// wanted has the comments that are not yet borne out, by their line.
	wanted map[int][2]string
}

// readScript rewrites checks, and lines that must fail, as LOG statements, and moves no line.
func readScript(t *testing.T, path string) *script {
	s := &script{wanted: map[int][2]string{}}
	lines := strings.Split(readFile(t, path), "\n")
	for i := range lines {
		if match := expected.FindStringSubmatch(strings.TrimSpace(lines[i])); match != nil {
			if s.wanted[i+1] = [2]string{match[2], match[3]}; match[2] == "fails" {
				lines[i] = fmt.Sprintf("BEGIN DECLARE EXIT HANDLER FOR SQLSTATE LIKE '%%' LOG EVENT EXCEPTION CATALOG 'failed' MESSAGE %d; %s END;", i+1, match[1])
			}
		}
		lines[i] = strings.ReplaceAll(lines[i], "CALL check(", fmt.Sprintf("CALL check(%d, ", i+1))
	}
	lines = append(lines, "CREATE PROCEDURE check(line INTEGER, got, want) LOG USER TRACE CATALOG 'check' MESSAGE line VALUES(got, want);")
	s.source = esql.Source{Name: path, Data: []byte(strings.Join(lines, "\n"))}
	return s
}

// saw ticks off the comment that an error bears out.
func (s *script) saw(t *testing.T, how string, line int, text string) {
	if want := s.wanted[line]; want[0] == how && strings.Contains(text, want[1]) && strings.Contains(text, fmt.Sprintf("%s:%d:", s.source.Name, line)) {
		delete(s.wanted, line)
		return
	}
	t.Errorf("%s:%d %s: %s", s.source.Name, line, how, text)
}

func (s *script) run(t *testing.T, program *esql.Program) {
	setting := &esql.Setting{External: func(name string) (string, bool) { return strings.CutPrefix(name, "given") }}
	problems := map[string]int{}
	for _, p := range program.Problems() {
		problems[p.String()] = p.Line
	}
	for _, module := range program.Modules() {
		code := setting.Bind(module)
		for _, p := range code.Problems {
			problems[p.String()] = p.Line
		}
		if len(code.Problems) > 0 {
			continue
		}
		h := &host{t: t, script: s, environment: tree.New(0, "", "Root")}
		_, _, err := code.Run(h.pass(t.Context(), "JSON", input))
		if e, ok := errors.AsType[*esql.Exception](err); ok {
			s.saw(t, "stops", e.Pos.Line, e.Error())
		} else if err != nil {
			t.Errorf("%s: %v", module.Name, err)
		}
	}
	for text, line := range problems {
		s.saw(t, "refused", line, text)
	}
	for line, want := range s.wanted {
		t.Errorf("%s:%d: wanted: %s: %s", s.source.Name, line, want[0], want[1])
	}
}

type host struct {
	t           testing.TB
	script      *script
	environment *tree.Element
}

func (h *host) pass(ctx context.Context, domain, body string) esql.Pass {
	root := tree.NewRoot()
	root.Append(tree.New(0, "", "Properties"))
	parsed, err := tree.Parse(domain, []byte(body), tree.Options{})
	if err != nil {
		h.t.Fatal(err)
	}
	root.Append(parsed)
	usage := &esql.Usage{Account: memory.New(512<<20).NewShare().Open(ctx, func() time.Duration { return 0 })}
	return esql.Pass{Context: ctx, Memory: usage, Host: h, Input: esql.Trees{Root: root}, Environment: h.environment, Mode: esql.Mode{Message: true}, Now: present}
}

func (h *host) Property(name string) value.Value { return value.Text("the " + name) }

func (h *host) note(name, text string) {
	e := tree.New(0, "", name)
	e.SetValue(value.Text(text))
	h.environment.Append(e)
}

func (h *host) Propagate(terminal, label string, trees esql.Trees, guarded bool) (err error) {
	var body []byte
	if last := trees.Root.Last(); last != nil {
		body, err = tree.Write(last, tree.Options{})
	}
	if h.note("sent", terminal+label+" "+string(body)); terminal == "out4" {
		return errors.New("refused downstream, guarded " + strconv.FormatBool(guarded))
	}
	return err
}

func (h *host) Log(entry *esql.Exception, trace bool) {
	switch entry.Catalog {
	case "failed":
		h.script.saw(h.t.(*testing.T), "fails", entry.Number, entry.Text[strings.Index(entry.Text, ": ")+2:])
	case "check":
		if got, want := entry.Inserts[0], entry.Inserts[1]; got.Kind() != want.Kind() || got.String() != want.String() {
			h.t.Errorf("%s:%d: got %s %q, want %s %q", h.script.source.Name, entry.Number, got.Kind(), got, want.Kind(), want)
		}
	default:
		h.note("logged", fmt.Sprint(trace, " ", entry.Severity, " ", entry.Text))
	}
}
