package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// encoding is UTF-8, UTF-16 or UTF-32, by the width of its code unit in bytes.
type encoding struct {
	width int
	order binary.ByteOrder
}

// detect goes by the byte order mark or, without one, by where the zero bytes
// fall: commas, digits and line ends are ASCII in any language.
func detect(head []byte) encoding {
	var zeros [4]int
	for i, b := range head {
		if b == 0 {
			zeros[i%4]++
		}
	}
	quads, even, odd := len(head)/4, zeros[0]+zeros[2], zeros[1]+zeros[3]
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case starts("\xFF\xFE\x00\x00"):
		return encoding{4, binary.LittleEndian}
	case starts("\x00\x00\xFE\xFF"):
		return encoding{4, binary.BigEndian}
	case starts("\xFF\xFE"):
		return encoding{2, binary.LittleEndian}
	case starts("\xFE\xFF"):
		return encoding{2, binary.BigEndian}
	case quads > 0 && zeros[3] == quads && zeros[2] > quads/2:
		return encoding{4, binary.LittleEndian}
	case quads > 0 && zeros[0] == quads && zeros[1] > quads/2:
		return encoding{4, binary.BigEndian}
	case odd > len(head)/8 && odd > 4*even:
		return encoding{2, binary.LittleEndian}
	case even > len(head)/8 && even > 4*odd:
		return encoding{2, binary.BigEndian}
	default:
		return encoding{width: 1}
	}
}

// next decodes one character. The size is 0 if src holds only part of it, and
// the rune is negative if the bytes are not valid.
func (e encoding) next(src []byte) (r rune, size int) {
	switch {
	case len(src) < e.width, e.width == 1 && !utf8.FullRune(src):
		return 0, 0
	case e.width == 1:
		if r, size = utf8.DecodeRune(src); r == utf8.RuneError && size == 1 {
			return -1, 1
		}
		return r, size
	case e.width == 4:
		if unit := e.order.Uint32(src); unit <= utf8.MaxRune && utf8.ValidRune(rune(unit)) {
			return rune(unit), 4
		}
		return -1, 4
	}
	if r = rune(e.order.Uint16(src)); !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(src) < 4 {
		return 0, 0
	}
	if r = utf16.DecodeRune(r, rune(e.order.Uint16(src[2:]))); r == utf8.RuneError {
		return -1, 4
	}
	return r, 4
}

func (e encoding) invalid() string {
	if e.width == 1 {
		return "not valid UTF-8: the file was probably saved as Windows-1252 (ANSI) or another code page; save it as UTF-8"
	}
	return fmt.Sprintf("not valid UTF-%d: the file is damaged, or mixes encodings; save it as UTF-8", 8*e.width)
}

func (e encoding) cutShort() string {
	if e.width == 1 {
		// The last accented letter of a Windows-1252 file looks the same.
		return e.invalid()
	}
	return fmt.Sprintf("the UTF-%d text ends in the middle of a character: the file is cut short", 8*e.width)
}

// binaryKind names the kinds of file that get mistaken for text, by their first bytes.
func binaryKind(head []byte) string {
	for _, kind := range []struct{ magic, name string }{
		{"PK\x03\x04", "a zip archive or an Excel workbook (.xlsx): unpack it, or save the sheet as CSV UTF-8"},
		{"PK\x05\x06", "an empty zip archive"},
		{"\xD0\xCF\x11\xE0", "an Excel workbook (.xls) or another Office file: save the sheet as CSV UTF-8"},
		{"\x1F\x8B", "a gzip file: unpack it first"},
		{"\x28\xB5\x2F\xFD", "a zstd file: unpack it first"},
		{"\xFD7zX", "an xz file: unpack it first"},
		{"7z\xBC\xAF", "a 7-Zip archive: unpack it first"},
		{"%PDF-", "a PDF document"},
		{`{\rtf`, "an RTF document: save it as plain text"},
		{"PAR1\x15", "a Parquet file"},
		{"SQLite format 3\x00", "an SQLite database"},
		{"\x89PNG", "a PNG image"},
		{"\xFF\xD8\xFF", "a JPEG image"},
		{"\x7FELF", "a program"},
	} {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return kind.name
		}
	}
	return ""
}
