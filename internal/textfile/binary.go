package textfile

import "bytes"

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
