package message

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/integrationserver/integrationserver/internal/charset"
)

func nested(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func jsonCases() map[string]string {
	return map[string]string{
		` {"z": [1, -2.50, 1E+400, true, null, {}], "a": []} `: `{"z":[1,-2.50,1E+400,true,null,{}],"a":[]}`,

		`"<&>\u00e9\ud83d\ude00\/\b\n\"\\"`: `"<&>é😀/\u0008\n\"\\"`,
		`{"a":1,"b":2,"\u0061":3}`:          `{"a":3,"b":2}`,
		"\xEF\xBB\xBF1":                     "1",
		"\"\uFFFD\"":                        "\"\uFFFD\"",
		"":                                  "error: the body is empty",
		" \r\n":                             "error: the body is empty",
		"{\n \"é\": tru}":                   "error: line 2, column 7: expected a value, found 't'",
		`{"a":1,}`:                          "error: expected a field name",
		`{"a" 1}`:                           "error: expected ':'",
		`[1 2]`:                             "error: expected ',' or ']'",
		`[1,]`:                              "error: expected a value",
		`{"a":1`:                            "error: the body ends",
		`"a`:                                "error: closing quote",
		`{} {}`:                             "error: nothing after the value",
		"{}\x00":                            "error: nothing after the value",
		"01":                                "error: malformed number",
		"1.":                                "error: malformed number",
		"-":                                 "error: malformed number",
		"1e+":                               "error: malformed number",
		"\"a\tb\"":                          "error: must be escaped",
		`"\x"`:                              "error: malformed escape",
		`"\u+123"`:                          "error: malformed escape",
		`"\ud83d"`:                          "error: half a surrogate pair",
		"\"caf\xE9\"":                       "error: column 5: byte 0xE9 is not valid UTF-8",
		"\xFF\xFE1":                         "error: UTF-16",
		"\xFF\xFE\"\x00\x3D\xD8":            "error: UTF-16",
		"\xFF\xFE\x00\x001\x00\x00\x00":     "1",
	}
}

func TestJSON(t *testing.T) {
	cases := jsonCases()
	cases[nested("[", "", "]", 1000)] = nested("[", "", "]", 1000)
	cases[nested("[", "", "]", 1001)] = "error: limit of 1,000 levels"
	cases[nested(`{"a":`, "", "", 100_000)] = "error: limit of 1,000 levels"
	for input, want := range cases {
		got, err := readAsJSON(input, JSON)
		expect(t, input, got, err, want)
	}
}

func TestJSONNumberKinds(t *testing.T) {
	got := mustParse(t, `[9223372036854775807, -9223372036854775808, 9223372036854775808, 1.0, 1e2]`, JSON)
	want := []any{int64(1<<63 - 1), int64(-1 << 63), Number("9223372036854775808"), Number("1.0"), Number("1e2")}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestUTF16(t *testing.T) {
	for format, text := range map[Format]string{JSON: `{"a":"é😀"}`, XML: `<?xml version="1.0" encoding="UTF-16"?><a>é😀</a>`} {
		for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
			for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
				input, err := unicode.UTF16(order, mark).NewEncoder().String(text)
				if err != nil {
					t.Fatal(err)
				}
				got, err := readAsJSON(input, format)
				want := `{"a":"é😀"}`
				if mark == unicode.IgnoreBOM {
					want = "error: set encoding on the input"
				}
				expect(t, input, got, err, want)
			}
		}
	}
}

func TestWideObject(t *testing.T) {
	const keys = 100_000
	var text strings.Builder
	for i := range 2 * keys {
		fmt.Fprintf(&text, `,"k%d":%d`, i%keys, i)
	}
	object, _ := mustParse(t, "{"+text.String()[1:]+"}", JSON).(*Object)
	if _, ok := object.Get("missing"); ok || object.Len() != keys {
		t.Fatalf("%d fields", object.Len())
	}
	for i := range keys {
		if got, _ := object.Get("k" + strconv.Itoa(i)); got != int64(keys+i) {
			t.Fatalf("field %d is %v", i, got)
		}
	}
}

func TestAppendJSON(t *testing.T) {
	var deep any
	for range maxDepth + 1 {
		deep = []any{deep}
	}
	for want, value := range map[string]any{
		`["/w==","1970-01-01T00:00:00Z",[],{}]`: []any{[]byte{0xFF}, time.Unix(0, 0).UTC(), []any(nil), (*Object)(nil)},
		"error: not valid UTF-8":                NewObject(Field{"\xFF", nil}),
		"error: is not a number":                Number(`1,"x":2`),
		"error: 1,000 levels":                   deep,
	} {
		got, err := write(value, JSON)
		expect(t, want, got, err, want)
	}
}

func standardDecode(t *testing.T, data []byte) any {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return withoutNegativeZero(value)
}

func withoutNegativeZero(value any) any {
	switch v := value.(type) {
	case json.Number:
		if v == "-0" {
			return json.Number("0")
		}
	case []any:
		for i := range v {
			v[i] = withoutNegativeZero(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = withoutNegativeZero(v[name])
		}
	}
	return value
}

func FuzzJSON(f *testing.F) {
	for input := range jsonCases() {
		f.Add([]byte(input))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := readAsJSON(string(data), JSON)
		decoded, _ := charset.Text(data, charset.Charset{})
		text := []byte(decoded)
		valid := json.Valid(text) && utf8.Valid(text)
		switch {
		case err == nil && !valid:
			t.Fatalf("accepted invalid JSON as %s", got)
		case err == nil && !reflect.DeepEqual(standardDecode(t, []byte(got)), standardDecode(t, text)):
			t.Fatalf("read as %s", got)
		case err != nil && valid && !strings.Contains(err.Error(), "surrogate") && !strings.Contains(err.Error(), tooDeep):
			t.Fatalf("refused valid JSON: %v", err)
		}
	})
}

func BenchmarkBody(b *testing.B) {
	for format, text := range map[Format]string{
		JSON: `{"order":{"id":1234567,"sku":"85123A","description":"WHITE HANGING HEART","qty":6,"price":2.55}}`,
		XML:  `<order id="1234567"><sku>85123A</sku><description>WHITE HANGING HEART</description><qty>6</qty><price>2.55</price></order>`,
	} {
		data := []byte(text)
		b.Run("parse/"+string(format), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := parse(data, format); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("encode/"+string(format), func(b *testing.B) {
			body, err := parse(data, format)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := encode(body, format); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
