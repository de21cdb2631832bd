package charset

import (
	"sync"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	utf16BE = Charset{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	utf16LE = Charset{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	utf32BE = Charset{"UTF-32BE", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}
	utf32LE = Charset{"UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}
)

// marks has UTF-32's ahead of UTF-16's, which is a prefix of one.
var marks = []struct {
	mark    string
	charset Charset
}{
	{"\xEF\xBB\xBF", Charset{}},
	{"\xFF\xFE\x00\x00", utf32LE}, {"\x00\x00\xFE\xFF", utf32BE},
	{"\xFF\xFE", utf16LE}, {"\xFE\xFF", utf16BE},
}

// unregistered has the encodings that the indexes of x/text lack, or that would write a byte order mark there.
var unregistered = []Charset{
	utf16BE, utf16LE, utf32BE, utf32LE,
	{"UTF-16", utf16BE.encoding}, {"UTF-32", utf32BE.encoding},
	{"IBM500", international{charmap.CodePage037}}, {"IBM01148", international{charmap.CodePage1140}},
}

// UTF8CCSID is IBM's number for UTF-8.
const UTF8CCSID = 1208

// ccsids has IBM's numbers for each encoding, the usual one first.
var ccsids = map[string][]int64{
	"UTF-8": {UTF8CCSID, 0}, "US-ASCII": {367},
	"UTF-16": {1200, 13488, 17584}, "UTF-16BE": {1201}, "UTF-16LE": {1202, 1203, 13490, 17586},
	"UTF-32BE": {1232}, "UTF-32LE": {1234},

	"IBM037": {37}, "IBM500": {500}, "IBM1047": {1047}, "IBM01140": {1140}, "IBM01148": {1148},
	"IBM437": {437}, "IBM850": {850}, "IBM852": {852}, "IBM855": {855}, "IBM00858": {858}, "IBM860": {860},
	"IBM862": {862}, "IBM863": {863}, "IBM865": {865}, "IBM866": {866},
	"KOI8-R": {878}, "KOI8-U": {1168}, "macintosh": {1275},

	"ISO-8859-1": {819}, "ISO-8859-2": {912}, "ISO-8859-3": {913}, "ISO-8859-4": {914}, "ISO-8859-5": {915},
	"ISO-8859-6": {1089}, "ISO-8859-7": {813}, "ISO-8859-8": {916}, "ISO-8859-9": {920}, "ISO-8859-13": {921},
	"ISO-8859-15": {923},

	"windows-874": {874}, "windows-1250": {1250, 5346}, "windows-1251": {1251, 5347}, "windows-1252": {1252, 5348},
	"windows-1253": {1253, 5349}, "windows-1254": {1254, 5350}, "windows-1255": {1255, 5351},
	"windows-1256": {1256, 5352}, "windows-1257": {1257, 5353}, "windows-1258": {1258, 5354},

	"Shift_JIS": {943, 932}, "EUC-JP": {954}, "EUC-KR": {970, 1363}, "Big5": {950}, "GBK": {1386}, "GB18030": {1392, 5488},
}

var byCCSID = sync.OnceValue(func() map[int64]Charset {
	all := map[int64]Charset{}
	for name, numbers := range ccsids {
		c, _ := Named(name) // a test sees to it that each is known
		for _, ccsid := range numbers {
			all[ccsid] = c
		}
	}
	return all
})

// OfCCSID finds an encoding by IBM's number for it. Reversed is the byte order of those that leave it open.
func OfCCSID(ccsid int64, reversed bool) (c Charset, known bool) {
	if ccsid == 0 || ccsid == UTF8CCSID {
		return Charset{}, true
	}
	c, known = byCCSID()[ccsid]
	if reversed && c.name == "UTF-16" {
		return utf16LE, true
	}
	return c, known
}

// CCSID is IBM's number for the encoding, or zero if it has none here.
func (c Charset) CCSID() int64 {
	if numbers := ccsids[c.String()]; numbers != nil {
		return numbers[0]
	}
	return 0
}
