package override

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/integrationserver/integrationserver/internal/bar"
)

// apply gives the overrides after a file's changes, or the error. Both applications have a flow f.
func apply(t *testing.T, chosen, file string) string {
	t.Helper()
	a, err := bar.Application{Name: "a", Files: map[string][]byte{"f.flow.yaml": nil, "eu/g.flow.yaml": nil}}.
		WithOverrides([]bar.Override{{URI: "f#in.queue", Value: "X"}, {URI: "gone#out.queue", Value: "Y"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	changes, err := parse("file", []byte(file))
	if err != nil {
		return err.Error()
	}
	result, err := Apply([]bar.Application{a, {Name: "b", Files: map[string][]byte{"f.flow.yaml": nil}}}, chosen, changes)
	if err != nil {
		return err.Error()
	}
	entries, err := List(result.Applications, "")
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(entries, result.Warnings)
}

func TestChanges(t *testing.T) {
	for _, c := range []struct{ chosen, file, want string }{
		{"", "b/f#n.p=1\nb/f#n.p = a = b ", "{b/f#n.p a = b}"},
		{"", "eu.g#My Node/2.p=C:\\dir", `{a/eu.g#My Node/2.p C:\dir}`},
		{"b", "f#n.p=", "{b/f#n.p }"},
		{"b", "a/f#in.queue=Z", "{a/f#in.queue Z}"},
		{"", "# f#n.p=1\r  ! f#n.p=1\r\rgone#out.queue", "[{a/f#in.queue X}] []"},
		{"", "b/f#n.p=1\nb/f#n.p", "[{a/f#in.queue X} {a/gone#out.queue Y}] []"},
		{"", "a/f#in.queue\na/f#in.queue=Z", "{a/f#in.queue Z}"},
		{"", "X=Y\nY=X", "[{a/f#in.queue Y} {a/gone#out.queue X}]"},
		{"a", "startMode=manual", "{a/eu.g#startMode manual} {a/f#in.queue X} {a/f#startMode manual}"},
		{"", "b/startMode=manual\nb/startMode", "[{a/f#in.queue X} {a/gone#out.queue Y}] []"},
		{"", "b/f#n.p", `] [file:1: application b has no override "f#n.p" to remove`},

		{"", "\nf#n.p=1", "file:2: this could be for a or b: write a/f#n.p"},
		{"", "startMode=manual", "this could be for a or b"},
		{"", "eu.gg#n.p=1", `no application in the archive has a flow "eu.gg" (did you mean "eu.g"?)`},
		{"", "shop/f#n.p=1", `file:1: the archive has no application "shop"`},
		{"shop", "", `the archive has no application "shop"`},
		{"b", "X=Z", `file:1: no override has the value "X"`},
		{"", "a/f#=1", "must have the form"},
		{"", " = 1", "file:1: there is no key"},
		{"", "a/f#in.queue: Z", "not KEY: VALUE"},
		{"", "<Broker>\n</Broker>", "looks like XML"},
		{"", "a/f#n.p=1\n\xe4=1", "file:2: "},
	} {
		if got := apply(t, c.chosen, c.file); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.file, got, c.want)
		}
	}
}

func TestAStrayLineIsNoRemoval(t *testing.T) {
	for _, line := range []string{"production settings", "f", "h#n.p"} {
		if got := apply(t, "a", line); !strings.HasPrefix(got, "file:1: application a has no override") {
			t.Errorf("%q: got %s", line, got)
		}
	}
}

func TestAFileFromWindows(t *testing.T) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("b/f#Größe.p = 1\r\n")
	if got := apply(t, "", text); err != nil || !strings.Contains(got, "{b/f#Größe.p 1}") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if err := os.WriteFile(path, make([]byte, maxFileSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), "limit of 1MiB") {
		t.Errorf("got %v", err)
	}
}
