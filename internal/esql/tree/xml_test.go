package tree

import (
	"fmt"
	"strings"
	"testing"

	"github.com/integrationserver/integrationserver/internal/esql/value"

	"github.com/integrationserver/integrationserver/internal/xmlscan"
)

// A case without written text is written as it was read.
var xmlCases = []struct{ text, tree, written string }{
	{`<r a="1" b='2'><e/><f></f><g> </g></r>`, `r(a#3000100="1" b#3000101="2" e="" f="" g=" ")`, `<r a="1" b='2'><e/><f/><g> </g></r>`},
	{`<?xml version="1.0" encoding="UTF-8" standalone="no"?><r/>`, `XmlDeclaration#1000400(Version#3000100="1.0" Encoding#3000100="UTF-8" StandAlone#3000100="no") r=""`, ""},
	{`<p:r xmlns:p="u" xmlns="d" p:a="1"><b><c xmlns=""/></b></p:r>`, `{u}r({http://www.w3.org/2000/xmlns/}p#3000103="u" xmlns#3000103="d" {u}a#3000100="1" {d}b(c=""(xmlns#3000103="")))`, ""},
	{`<r xmlns:x="http://www.w3.org/2001/XMLSchema-instance" x:nil="true"/>`, `r({http://www.w3.org/2000/xmlns/}x#3000103="http://www.w3.org/2001/XMLSchema-instance" {http://www.w3.org/2001/XMLSchema-instance}nil#3000100="true")`, ""},
	{`<r xml:lang="en"><![CDATA[<&]]></r>`, `r#3000001="<&"({http://www.w3.org/XML/1998/namespace}lang#3000100="en")`, ""},
	{"<!--c--><r>\n mixed <?pi x?><a>1<!--c-->2<![CDATA[3]]></a></r>\n", `r(a#3000002="123")`, `<r><a>123</a></r>`},
	{"<r a=\"x\r\n&#10;\">&lt;&#x1F600;'\r\n&#13;</r>", `r="<😀'\n\r"(a#3000100="x \n")`, "<r a=\"x &#10;\">&lt;😀&apos;\n&#13;</r>"},
	{
		`<!DOCTYPE r [<!ELEMENT r ANY><!ENTITY % p "<!ENTITY who 'I&amp;'>">%p;<!ENTITY e "<b>&who;</b>"><!ATTLIST r d CDATA "&who;" t (x|y) #IMPLIED>]><r t=" x ">&e;</r>`,
		`r(t#3000100="x" d#3000100="I&" b="I&")`, `<r t="x" d="I&amp;"><b>I&amp;</b></r>`,
	},
	{`<!DOCTYPE r SYSTEM "unread.dtd"><r/>`, `r=""`, `<r/>`},
	{"\xFE\xFF\x00<\x00\xE9\x00/\x00>", `é=""`, `<é/>`},
	{
		"<?xml version='1.0' encoding='ISO-8859-1'?><r>\xE9</r>", `XmlDeclaration#1000400(Version#3000100="1.0" Encoding#3000100="ISO-8859-1") r="é"`,
		`<?xml version="1.0" encoding="UTF-8"?><r>é</r>`,
	},
}

func TestXML(t *testing.T) {
	for _, c := range xmlCases {
		e := touched(unopened("XMLNSC", c.text))
		equal(t, outline(e), c.tree)
		if c.written == "" {
			c.written = c.text
		}
		equal(t, written(e), c.written)
	}
}

func TestXMLRefused(t *testing.T) {
	growing := `<!ENTITY e0 "text">`
	for i := range 12 {
		growing += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for _, c := range [][2]string{
		{"<a>\n<b></a>", "line 2, column 7: <b> is closed by </a>"},
		{"<a>", "ends before </a>"}, {"<a/><b/>", "second root"}, {"<a/>x", "text outside"}, {" ", "no root element"},
		{"<p:a/>", "prefix of p:a is not declared"}, {"<1/>", "not a valid name"}, {"<a b=1/>", "in quotes"}, {`<a b="<"/>`, "cannot hold <"},
		{`<a xmlns:p="u" xmlns:q="u" p:b="" q:b=""/>`, "q:b is repeated"}, {`<a xmlns:p=""/>`, "no namespace"}, {`<a xmlns:xml="u"/>`, "reserved"},
		{"<a>x & y</a>", "&amp;"}, {"<a>&#0;</a>", "not a character"}, {"<a>\x01</a>", "column 4: XML cannot hold the character U+0001"},
		{"<a>\xE9</a>", "not valid UTF-8"}, {"<a>]]></a>", "cannot hold ]]>"}, {"<a><!-- -- --></a>", "cannot hold --"},
		{` <?xml version="1.0"?><a/>`, "very start"}, {`<?xml version="1.0" encoding="nope"?><a/>`, `"nope" is not supported`},
		{"<" + strings.Repeat("a", xmlscan.MaxName+1) + "/>", "4,096 bytes"}, {`<a xmlns="` + strings.Repeat("u", xmlscan.MaxName+1) + `"/>`, "4,096 bytes"},
		{"<a>&e;</a>", "e is not declared"},
		{`<!DOCTYPE a SYSTEM "a.dtd"><a>&e;</a>`, "outside DTD is never read"},
		{`<!DOCTYPE a [<!ENTITY e SYSTEM "e.txt">]><a>&e;</a>`, "never read"},
		{`<!DOCTYPE a [<!ENTITY % e SYSTEM "e.dtd">%e;]><a/>`, "never read"},
		{`<!DOCTYPE a [<!ENTITY e "&e;">]><a>&e;</a>`, "refers to itself"},
		{`<!DOCTYPE a [<!ENTITY e "</a>">]><a>&e;`, "closes what it did not open"},
		{`<!DOCTYPE a [` + growing + `]><a>&e12;</a>`, "add more than the limit"},
		{`<!DOCTYPE a [` + growing + `]><a b="&e12;"/>`, "add more than the limit"},
		{`<!DOCTYPE a [<!ATTLIST b c CDATA "` + strings.Repeat("x", 2000) + `">]><a>` + strings.Repeat("<b/>", 2000) + "</a>", "add more than the limit"},
	} {
		fails(t, unopened("XMLNSC", c[0]).Open(), 5009, c[1])
	}
}

func TestWriteXML(t *testing.T) {
	for want, e := range map[string]*Element{
		`<NS1:a xmlns:NS1="u"><NS1:b/><NS2:c xmlns:NS2="v"/><NS3:c xmlns:NS3="v"/></NS1:a>`: el("u a", el("u b"), el("v c"), el("v c")),

		`<p:a xmlns:p="u" p:b="1"/>`:                     el("u a", el("xmlns p", XMLNamespaceDecl, "u"), el("u b", XMLAttribute, "1")),
		`<a xmlns="u" xmlns:NS1="u" NS1:b=""/>`:          el("u a", el("xmlns", XMLNamespaceDecl, "u"), el("u b", XMLAttribute)),
		`<NS2:a xmlns:NS2="v" xmlns:NS1="u"/>`:           el("v a", el("xmlns NS1", XMLNamespaceDecl, "u")),
		`<a xmlns="u"><b xmlns=""/></a>`:                 el("u a", el("xmlns", XMLNamespaceDecl, "u"), el("b")),
		`<a xmlns="u"><b/></a>`:                          el("a", el("xmlns", XMLAttribute, "u"), el("b")),
		`<p:a xmlns:p="u"/>`:                             el("p:a", el("xmlns:p", XMLAttribute, "u")),
		`<a late="1"><b></b>text<!--c--><?p q?></a>`:     el("a", el("b", ""), el("", XMLValue, "text"), el("", XMLComment, "c"), el("p", XMLProcessingInstruction, "q"), el("late", XMLAttribute, "1")),
		`<a><![CDATA[]]]]><![CDATA[>]]></a>`:             el("a", XMLCDataField, "]]>"),
		`<a><b>4142</b><c>QUI=</c><d>true</d><raw/></a>`: el("a", el("b", value.Bytes("AB")), el("c", XMLBase64, value.Bytes("AB")), el("d", value.Bool(true)), el("", XMLBitStream, value.Bytes("<raw/>"))),
	} {
		equal(t, written(in("XMLNSC", e)), want)
	}
}

func TestWriteXMLRefused(t *testing.T) {
	for want, top := range map[string][]*Element{
		"XMLNSC.b: this is a second root":      {el("a"), el("b")},
		"no root element":                      {el("", XMLDeclaration)},
		"outside the root":                     {el("a", XMLAttribute)},
		`XMLNSC.a."1st": this is not a valid`:  {el("a", el("1st"))},
		"prefix in this name is not declared":  {el("p:a")},
		"cannot hold the character U+0000":     {el("a", "\x00")},
		"XMLNSC.a.b: the attribute is repeat":  {el("a", el("b", XMLAttribute), el("b", XMLSingleAttribute))},
		"declared twice":                       {el("a", el("xmlns p", XMLNamespaceDecl, "u"), el("xmlns p", XMLNamespaceDecl, "v"))},
		"not a valid prefix":                   {el("a", el("xmlns ", XMLNamespaceDecl, "u"))},
		"an attribute cannot have children":    {el("a", el("b", XMLAttribute, el("c")))},
		"would put -- inside":                  {el("a", el("", XMLComment, "x-"))},
		"the bit stream is not XML":            {el("a", el("", XMLBitStream, "</a>"))},
		"not a valid version":                  {el("", XMLDeclaration, el("Version", `"`)), el("a")},
		"a DTD and its entities is not suppor": {el("a", XMLDocumentType), el("a")},
	} {
		_, err := Write(in("XMLNSC", top...), Options{})
		fails(t, err, 5010, want)
	}
}

func TestXMLFragments(t *testing.T) {
	folder := Options{Folder: true}
	r := at(unopened("XMLNSC", `<r><a>1</a></r>`), "r")
	equal(t, string(must(Write(r, folder))), `<r><a>1</a></r>`)
	equal(t, written(r), `<a>1</a>`)
	several := must(Parse("XMLNSC", []byte("<a/><b/>"), folder))
	equal(t, outline(several), `a="" b=""`)
	_, err := Write(several, Options{})
	fails(t, err, 5010, "second root")
}

func TestXMLCharacterSets(t *testing.T) {
	const latin = "<?xml version=\"1.0\" encoding=\"latin1\"?><r>\xE9</r>"
	for _, ccsid := range []int64{0, 819, 1208} {
		e := must(Parse("XMLNSC", []byte(latin), Options{CCSID: ccsid}))
		equal(t, at(e, "r").Value().Raw(), "é")
		equal(t, string(must(Write(touched(e), Options{CCSID: 819}))), latin)
	}
	equal(t, string(must(Write(unopened("XMLNSC", latin), Options{CCSID: 1208}))), `<?xml version="1.0" encoding="UTF-8"?><r>é</r>`)
	equal(t, must(value.Decode(string(must(Write(unopened("XMLNSC", latin), Options{CCSID: 37}))), 37)), `<?xml version="1.0" encoding="IBM037"?><r>é</r>`)
	_, err := Write(unopened("XMLNSC", "<r>€</r>"), Options{CCSID: 819})
	fails(t, err, 5010, "CCSID 819 has no character")
}

func FuzzXML(f *testing.F) {
	for _, c := range xmlCases {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) { survives(t, "XMLNSC", data) })
}
