package message

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/lexical"
)

const xsi = `xmlns:xsi="` + lexical.XSINamespace + `"`

func xmlCases() map[string]string {
	declared := func(encoding, rest string) string { return `<?xml version="1.0" encoding="` + encoding + `"?>` + rest }
	return map[string]string{
		"<a>\n <b> 1 </b>\n <c/><b>2</b><!-- x --></a>\n":         `{"a":{"b":[" 1 ","2"],"c":""}}`,
		`<a id="1">x&amp;<![CDATA[<y>]]>&#233;</a>`:               `{"a":{"@id":"1","#text":"x&<y>é"}}`,
		`<a>x<b id="1"/>y</a>`:                                    `{"a":{"b":{"@id":"1"},"#text":"xy"}}`,
		`<p:a xmlns:p="u"><p:b>1</p:b><b xmlns="u">2</b></p:a>`:   `{"a":{"b":["1","2"]}}`,
		`<a xmlns:p="u" p:id="1" id="2" xml:lang="en"/>`:          `{"a":{"@p:id":"1","@id":"2","@lang":"en"}}`,
		`<a ` + xsi + `><b xsi:nil="1"/><b xsi:nil="0"/></a>`:     `{"a":{"b":[null,""]}}`,
		`<a ` + xsi + ` xsi:nil="true" why="x"/>`:                 `{"a":{"@why":"x","#text":null}}`,
		`<!DOCTYPE a [<!ENTITY e "x">]><a/>`:                      `{"a":""}`,
		`<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>`:                `{"a":"x"}`,
		`<!DOCTYPE a [<!ENTITY e SYSTEM "other.xml">]><a>&e;</a>`: "error: such entities are never read",
		"<a b='one\ntwo&#10;'/>":                                  `{"a":{"@b":"one two\n"}}`,
		"\n<?xml version='1.1'?><a/>":                             `{"a":""}`,

		declared("ISO-8859-1", "<a>\xE9</a>"):      `{"a":"é"}`,
		declared("windows-1252", "<a>\x80</a>"):    `{"a":"€"}`,
		declared("utf-16", "<a>é</a>"):             `{"a":"é"}`,
		declared("US-ASCII", "<a>\xE9</a>"):        "error: not valid US-ASCII",
		declared("klingon", "<a/>"):                `error: the encoding "klingon" is not supported`,
		"\xEF\xBB\xBF" + declared("UTF-8", "<a/>"): `{"a":""}`,

		" ":                "error: the body is empty",
		"<!-- -->":         "error: no root element",
		"<a>\xE9</a>":      "error: not valid UTF-8",
		"<a>\n<b></a>":     "error: line 2, column 7: <b> is closed by </a>",
		"<a>":              "error: ends before </a>",
		"<a/></a>":         "error: closes nothing",
		"<a/><a/>":         "error: second root",
		`{"a":1}`:          "error: text outside the root",
		`<a b="1" b="2"/>`: "error: repeated",
		"<p:a/>":           "error: not declared",
		"<a:/>":            "error: not a valid name",
		`<a xmlns:p=""/>`:  "error: declared with no namespace",
	}
}

func TestParseXML(t *testing.T) {
	cases := xmlCases()
	cases[nested("<a>", "", "</a>", 1000)] = nested(`{"a":`, `""`, "}", 1000)
	cases[nested("<a>", "", "</a>", 1001)] = "error: limit of 1,000 levels"
	cases["<a>&"+strings.Repeat("x", 10_000)+";</a>"] = "error: starts no reference"
	for input, want := range cases {
		got, err := readAsJSON(input, XML)
		expect(t, input, got, err, want)
	}
}

func TestXMLRoundTrip(t *testing.T) {
	var attributes, children strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&attributes, ` xmlns:p%d="u"`, i)
		fmt.Fprintf(&children, `<p%d:e%[1]d/>`, i)
	}
	for _, input := range []string{
		`<s:E xmlns:s="soap" xmlns:unused="x"><s:B><o xmlns="orders" s:id="1"><id>1</id><n xmlns="">2</n></o></s:B></s:E>`,
		`<p:a xmlns:p="u"><p:b>1</p:b><b>2</b><q:b xmlns:q="v">3</q:b></p:a>`,
		`<p:a xmlns:p="u">1</p:a>`,
		`<a xmlns:p="u" p:id="1" id="2" xml:lang="en"/>`,
		`<a ` + xsi + `><b xsi:nil="true"/><c why="x" xsi:nil="true"/></a>`,
		"<a b=\"&quot;&#10;&#9;\">&lt;&amp;]]&gt;&#13;\n\"</a>",
		nested("<a>", "x", "</a>", 1000),
		"<a" + attributes.String() + ">" + children.String() + "</a>",
	} {
		got, err := write(mustParse(t, input, XML), XML)
		expect(t, input, got, err, input)
	}
}

func TestMovedElementKeepsItsNamespace(t *testing.T) {
	body := mustParse(t, `<p:a xmlns:p="u"><p:b><p:c>1</p:c><p:d/></p:b></p:a>`, XML)
	for _, name := range []string{"a", "b"} {
		object, _ := body.(*Object)
		body, _ = object.Get(name)
	}
	b, _ := body.(*Object)
	got, err := write(NewObject(Field{"moved", b.Without("d").With("e", int64(2))}), XML)
	expect(t, "moved", got, err, `<p:moved xmlns:p="u"><p:c>1</p:c><p:e>2</p:e></p:moved>`)
}

func TestEncodeXML(t *testing.T) {
	for input, want := range map[string]string{
		`{"a":{"b":[1,2.50],"@c":true,"@d":null,"e":[]}}`: `<a c="true"><b>1</b><b>2.50</b></a>`,
		`{"p:a":{"p:b":"","@xmlns:p":"u","@xmlns":"v"}}`:  `<p:a xmlns:p="u" xmlns="v"><p:b/></p:a>`,

		`{"a":null}`:             `<a ` + xsi + ` xsi:nil="true"/>`,
		`[]`:                     "error: but it is a list",
		`{"a":1,"b":2}`:          "error: but it has 2 fields",
		`{"a":[1]}`:              "error: cannot be a list",
		`{"a":{"b":[[1]]}}`:      `error: element "b": a list cannot be written as text`,
		`{"a":{"@b":{}}}`:        `error: attribute "b": an object cannot`,
		`{"a b":1}`:              "error: not a valid XML name",
		`{"a":{"1st":1}}`:        "error: not a valid XML name",
		`{"a":{"@x=\"1\" y":1}}`: "error: not a valid XML name",
		`{"p:a":1}`:              `error: add a field "@xmlns:p"`,
		`{"a":{"@xmlns:":"u"}}`:  "error: not a valid namespace declaration",
		`{"a":"\u0000"}`:         "error: cannot hold the character U+0000",
	} {
		got, err := write(mustParse(t, input, JSON), XML)
		expect(t, input, got, err, want)
	}
}

// Whatever is read can be written, and reads back as the same values.
func FuzzXML(f *testing.F) {
	for input := range xmlCases() {
		f.Add([]byte(input))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		body, err := parseXML(data)
		if err != nil {
			return
		}
		encoded, err := write(body, XML)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := Text(body)
		if got, _ := Text(mustParse(t, encoded, XML)); got != want {
			t.Fatalf("%s was written as %s, which reads as %s", want, encoded, got)
		}
	})
}
