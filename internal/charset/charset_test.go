package charset

import (
	"errors"
	"strings"
	"testing"
)

func TestEveryCCSIDHasItsEncoding(t *testing.T) {
	for name, numbers := range ccsids {
		for _, ccsid := range numbers {
			c, known := OfCCSID(ccsid, false)
			data, _, _ := c.Encode("a[1]!")
			text, err := c.Decode(data)
			if !known || c.String() != name || c.CCSID() != numbers[0] || text != "a[1]!" {
				t.Errorf("CCSID %d is %s, not %s, and gives %q, %v", ccsid, c, name, text, err)
			}
		}
	}
}

func TestAMarkDecidesAndThenWhatWasDeclared(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for _, c := range []struct{ data, declared, want string }{
		{"\xEF\xBB\xBF\xC3\xA9", "windows-1252", "é"},
		{"\xFF\xFE\xE9\x00\xFD\xFF", "Shift_JIS", "é\uFFFD"},
		{"\xFF\xFE\x00\x00\xE9\x00\x00\x00", "", "é"},
		{"\xE9\x00", "utf-16le", "é"},
		{"\x80", "CP1252", "€"},
		{"\x80", "latin1", "\u0080"},
		{"\xD6\xD0", "GB2312", "中"},
		{"\x4A\x5A", "IBM500", "[]"},
		{long + "\xE9", "ISO-8859-1", long + "é"},
	} {
		declared, err := Named(c.declared)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Text([]byte(c.data), declared); got != c.want || err != nil {
			t.Errorf("%.20q in %s gives %.20q, %v", c.data, c.declared, got, err)
		}
	}
}

func TestBytesThatDoNotFitAreRefused(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-8": "a\xE9", "US-ASCII": "a\xE9", "windows-1252": "a\x81", "Shift_JIS": "a\x82", "UTF-16LE": "a\x00\x00\xD8", "UTF-16BE": "\x00a\x00",
	} {
		c, _ := Named(name)
		if before, err := c.Decode(data); !errors.Is(err, ErrInvalid) || before != "a" {
			t.Errorf("%s gives %q, %v", name, before, err)
		}
	}
	for _, name := range []string{"klingon", "ISO-2022-KR"} {
		if _, err := Named(name); err == nil {
			t.Errorf("%s is taken", name)
		}
	}
}
