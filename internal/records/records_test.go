package records_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/records"
)

func readAll(r io.Reader, o records.Options) (messages []string, err error) {
	reader, err := records.NewReader(r, o)
	for err == nil {
		var message []byte
		if message, err = reader.Next(); err == nil {
			messages = append(messages, string(message))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return messages, err
}

// expect reads the text at once and a byte at a time.
func expect(t *testing.T, o records.Options, text string, want ...string) {
	t.Helper()
	for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		if got, err := readAll(r, o); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v %q:\n got %q, %v\nwant %q", o, text, got, err, want)
			return
		}
	}
}

func TestLinesAreSentAsTheyAre(t *testing.T) {
	for _, lines := range [][]string{
		nil,
		{`{"a": 1, "b": 2}`, `{"a": 3, "b": 4}`},
		{`{"a":`, `{"a":1}`, `{"a":2}`},
		{`{`, `{"a":1}`},
		{`{"a":1`, `{"a":2`},
		{`not json, at all`, `{"a":1,"b":2}`, `{"a":3,"b":4}`},
		{`[1,2]`, `[3,4]`},
		{`[1,2`},
		{`[INFO] up`, `[WARN] down`},
		{`hello, world`, `goodbye, world`},
		{`1,a`, `2,b`},
		{`<a>1,2</a>`, `<a>3,4</a>`},
		{`  spaces stay `},
	} {
		for _, name := range []string{"", "x.txt", "x.jsonl", "x.NDJSON"} {
			expect(t, records.Options{Name: name}, strings.Join(lines, "\n"), lines...)
			expect(t, records.Options{Name: name}, "\uFEFF\r\n"+strings.Join(lines, "\r\n \r")+"\r\n", lines...)
		}
	}
}

func TestJSON(t *testing.T) {
	want := []string{`{"a":"x, ]\" <y>","n":1.10}`, `{"b":[1,{}]}`}
	for _, text := range []string{
		`[{"a":"x, ]\" <y>", "n": 1.10} , {"b":[1,{}]}]`,
		"[\r\n  {\r\n    \"a\": \"x, ]\\\" <y>\",\r\n    \"n\": 1.10\r\n  },\r\n  {\"b\": [1, {}]}\r\n]\r\n",
		"[" + want[0] + ",\n" + want[1] + "]",
		"[\n" + want[0] + "\n]\n[]\n[\n" + want[1] + "\n]",
		"{\n  \"a\": \"x, ]\\\" <y>\",\n  \"n\": 1.10\n}\n{\n  \"b\": [1, {}]\n}",
		want[0] + "\n" + want[1],
	} {
		expect(t, records.Options{}, text, want...)
		expect(t, records.Options{Name: "x.json"}, text, want...)
	}
	expect(t, records.Options{}, `[1,"a",null,[2]]`, "1", `"a"`, "null", "[2]")
	expect(t, records.Options{}, "[]")
	expect(t, records.Options{MaxSize: 5}, "[1,2,3,4]", "1", "2", "3", "4")
	expect(t, records.Options{Name: "x.json"}, "[1]\n[2]", "[1]", "[2]")
	expect(t, records.Options{Name: "x.jsonl"}, "[1,2]", "[1,2]")
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := []string{`{"id":"1","name":"Café","price":"2,5"}`, `{"id":"2","name":"5\" disk","price":null}`}
	for _, text := range []string{
		"id,name,price\n1,Café,\"2,5\"\n2,\"5\"\" disk\",\n",
		"\uFEFFid;name;price\r\n1;Café;2,5\r\n;;\r\n\r\n2;5\" disk;",
		"id\tname\tprice\r1\tCafé\t2,5\r2\t5\" disk\t\r",
		" id |name|price\n1|Café|2,5\n2|5\" disk|\n",
		"sep=:\nid:name:price\n1:Café:2,5\n2:5\" disk:\n",
		"id;name;price;\n1;Café;2,5;\n2;5\" disk;;\n",
		"id;name;price\n1;Café;2,5;\n2;5\" disk;;\n",
		"id, name, price\n1, Café, \"2,5\"\n2, 5\" disk, \n",
		"id, name, price\n1, Café,\"2,5\"\n2, 5\" disk, \n",
		"Orders, March\nDraft;;\n\nid;name;price\n1;Café;2,5\n2;5\" disk;\n",
		"id;name;price\n1;Café;2,5\n\uFEFFid;name;price\n2;5\" disk;\n",
	} {
		expect(t, records.Options{}, text, want...)
		expect(t, records.Options{Name: "x.CSV"}, text, want...)
	}
	named := records.Options{Name: "x.csv"}
	expect(t, named, "a,b\n\"x\r\n\r\ny\", z \n", `{"a":"x\r\n\r\ny","b":" z "}`)
	expect(t, named, "a,b\r\n\"x\ny\rz\",\"\"\r\n\x1a", `{"a":"x\ny\rz","b":""}`)
	expect(t, named, ",a\n0,x\n", `{"":"0","a":"x"}`)
	given := records.Options{Header: []string{"id", "name"}}
	expect(t, given, "1;x\n2;y\n", `{"id":"1","name":"x"}`, `{"id":"2","name":"y"}`)
	expect(t, given, "id,name\n1,x\n", `{"id":"1","name":"x"}`)
	expect(t, named, "note\nx;y\nz\n", `{"note":"x;y"}`, `{"note":"z"}`)
	expect(t, named, "region,2024\nEU,5\n", `{"region":"EU","2024":"5"}`)
	expect(t, named, "a,b\n")
	expect(t, named, "")
	expect(t, records.Options{Format: "csv"}, "1,2,3\nTotal,,4", `{"1":"Total","2":null,"3":"4"}`)
	expect(t, records.Options{Delimiter: '§'}, "a,b§c\n1,2§3", `{"a,b":"1,2","c":"3"}`)
}

func TestCellsSurviveAnyText(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("a1é ,;|\t\"\\\n<\x01")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(cell, 1, 30).Draw(t, "cells")
		rows := [][]string{{"id", "text", "end"}}
		for _, text := range cells {
			rows = append(rows, []string{"1", text, "z"})
		}
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma = rapid.SampledFrom([]rune(",;|\t")).Draw(t, "delimiter")
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		messages, err := readAll(&file, records.Options{Name: "x.csv"})
		if err != nil || len(messages) != len(cells) {
			t.Fatalf("got %q, %v", messages, err)
		}
		for i, message := range messages {
			var got struct{ Text string }
			if err := json.Unmarshal([]byte(message), &got); err != nil || got.Text != cells[i] {
				t.Fatalf("got %s, %v; want %q", message, err, cells[i])
			}
		}
	})
}

func TestWholeKeepsTheExactBytes(t *testing.T) {
	const data = "\xFF\xFE\x00\r\n\xE9"
	expect(t, records.Options{Format: "whole", MaxSize: len(data)}, data, data)
	expect(t, records.Options{Format: "whole"}, "", "")
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"x.csv", "a,b\n1,2\n3\n", "x.csv:3: the row has 1 cell, but the header on line 1 has 2 names"},
		{"x.csv", "a,b,c\n1,2,3\n4,Smith, John,\n", "x.csv:3: the row has 4 cells"},
		{"x.csv", "name\nSmith, John\nDoe, Jane\n", "x.csv:2: the row has 2 cells"},
		{"x.csv", "Report,March\na,b,c\n1,2,3\n", "if line 1 is a title"},
		{"x.csv", "a,b,a\n1,2,3\n", `x.csv:1: columns 1 and 3 are both named "a"`},
		{"x.csv", "a,,c\n1,2,3\n", "x.csv:1: column 2 has no name"},
		{"x.csv", "1,a\n2,b\n", "x.csv:1: this looks like data"},
		{"x.csv", "a,b,c\nx,y,1\nTotal,,1\n", "x.csv:3: this looks like a row of totals"},
		{"x.csv", "a,b;c\n1,2;3\n", "--delimiter"},
		{"x.csv", "a,b\n1,\"open\n2,x\n", "x.csv:2: the quote that opens on this line is never closed"},
		{"x.csv", "a,b\n1,\"open\n2,\"x\"\n", "x.csv:2: column 2 has text after its closing quote"},
		{"x.csv", "a,b\n1,Caf\xE9\n", "x.csv:2: not valid UTF-8"},
		{"x.csv", "{\"a\":1,\"b\":2}\n", "looks like JSON"},
		{"x.xlsx", "PK\x03\x04\x14\x00", "x.xlsx: this is not text but a zip archive or an Excel workbook"},
		{"", "Group,,Other,\na,b,c,d\n1,2,3,4\n", "standard input:1: column 2 has no name"},
		{"", "[\n  {\"a\": 1},\n]", "standard input:2: not valid JSON: remove the comma"},
		{"", "{\r\n  \"a\": 1,\r\n}", "standard input:2: not valid JSON: remove the comma"},
		{"", "// note\n[\n1\n]", "standard input:1: not valid JSON: comments"},
		{"", "```json\n{}\n```", "Markdown fence"},
		{"x.json", "[\n1\n2]", `x.json:3: not valid JSON: expected ","`},
		{"x.json", "[1,,2]", "x.json:1: not valid JSON"},
		{"x.json", "[12x]", "x.json:1: not valid JSON: text follows"},
		{"x.json", "\n[1,\n2", "x.json:2: the array that begins here is never closed"},
		{"x.json", "{}\n{\"a\":\n1", "x.json:2: not valid JSON: the value that begins here is incomplete"},
		{"x.json", "{\n\n'a': 1}", "x.json:3: not valid JSON: strings need straight double quotes"},
		{"x.xml", "<?xml version=\"1.0\"?>\n<a/>", "--whole"},
	} {
		if _, err := readAll(strings.NewReader(c.text), records.Options{Name: c.name}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
	for _, o := range []records.Options{{Format: "cvs"}, {Format: "json", Delimiter: ';'}, {Delimiter: '"'}, {MaxSize: -1}} {
		if _, err := records.NewReader(strings.NewReader(""), o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), max(1, len(p)/len(e)))), nil
}

func TestEndlessRecordIsRefused(t *testing.T) {
	for _, c := range []struct {
		format, start string
		rest          endless
		place         string
	}{
		{"auto", "{}\n", "x", "f:2: "},
		{"auto", "[1,\n\"", "x", "f:2: "},
		{"json", "{", "\n", "f:1: "},
		{"csv", "a,b\n1,\"", "x\n", "f:2: "},
		{"csv", strings.Repeat("a", 1020) + ",b\n", "1,2\n", "f:2: "},
		{"whole", "", "x", "f: "},
	} {
		_, err := readAll(io.MultiReader(strings.NewReader(c.start), c.rest), records.Options{Name: "f", Format: c.format, MaxSize: 1024})
		if err == nil || !strings.HasPrefix(err.Error(), c.place) || !strings.Contains(err.Error(), "limit of 1KiB") {
			t.Errorf("%s %.20q: got %v", c.format, c.start, err)
		}
	}
}

func TestFirstMessageComesBeforeTheEnd(t *testing.T) {
	for start, rest := range map[string]io.Reader{"[": endless(`{"a":"1"},`), "a,b\n": endless("1,2\n"), "{\"a\":\"1\"}\n": nil} {
		// A nil reader panics: a line of JSON must not wait for the next.
		r, err := records.NewReader(io.MultiReader(strings.NewReader(start), rest), records.Options{MaxSize: 1024})
		if err != nil {
			t.Fatal(err)
		}
		if message, err := r.Next(); err != nil || !bytes.HasPrefix(message, []byte(`{"a":"1"`)) {
			t.Errorf("%q: got %q, %v", start, message, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add("Title\n\nsep=;\na;b\n1;\"x\"\n")
	f.Add("[\n {\"a\": [1, \"\\\"\"]},\n 2]")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"", "x.csv", "x.json"} {
			messages, _ := readAll(strings.NewReader(text), records.Options{Name: name, MaxSize: 64})
			for _, message := range messages {
				if len(message) > 64 || (name != "" && !json.Valid([]byte(message))) {
					t.Errorf("%q gave the message %q", name, message)
				}
			}
		}
	})
}

func TestADelimiterDoesNotMakeCSVOfJSON(t *testing.T) {
	if _, err := readAll(strings.NewReader("{\"a\":1}\n{\"a\":2}\n"), records.Options{Delimiter: ';'}); err == nil || !strings.Contains(err.Error(), "looks like JSON") {
		t.Errorf("got %v", err)
	}
}
