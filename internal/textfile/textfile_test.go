package textfile_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/integrationserver/integrationserver/internal/textfile"
)

func TestEveryEncodingReadsTheSame(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		for _, want := range []string{"", "a", strings.Repeat("id,name\r\n1,Café 東京 😀 \uFFFD\n", 500)} {
			saved, err := e.NewEncoder().String(want)
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range []io.Reader{strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))} {
				if got, err := io.ReadAll(textfile.NewReader(r, textfile.Options{})); err != nil || string(got) != want {
					t.Errorf("%v: got %.30q, %v; want %.30q", e, got, err, want)
				}
			}
		}
	}
}

func TestJoinedFilesLoseEachMark(t *testing.T) {
	got, err := textfile.Decode([]byte("\uFEFF\uFEFFa\n\uFEFFb\uFEFF"))
	if want := "a\nb\uFEFF"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyAFinalCtrlZIsDropped(t *testing.T) {
	got, err := textfile.Decode([]byte("a\x1Ab\r\n\x1A"))
	if want := "a\x1Ab\r\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"a\r\nb\rCaf\xE9\n":             "line 3: not valid UTF-8: the file is damaged, or was saved in another encoding",
		"Caf\xE9":                       "line 1: not valid UTF-8",
		"a line of text\nand\x00more\n": "line 2: a NUL byte",
		"\xFF\xFEa\x00\n\x00b":          "line 2: not valid UTF-16LE",
		"\xFF\xFE\x00\xD8a\x00":         "line 1: not valid UTF-16",
		"a\x00b\x00":                    "or UTF-16; save it as UTF-8",
		"PK\x03\x04\x14\x00":            "Excel workbook (.xlsx)",
		"\x1F\x8B\x08\x00":              "gzip",
	} {
		if _, err := textfile.Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestReadErrorFollowsTheTextBeforeIt(t *testing.T) {
	broken := errors.New("broken")
	got, err := io.ReadAll(textfile.NewReader(io.MultiReader(strings.NewReader("first\n"), iotest.ErrReader(broken)), textfile.Options{}))
	if string(got) != "first\n" || !errors.Is(err, broken) {
		t.Errorf("got %q, %v", got, err)
	}
}
