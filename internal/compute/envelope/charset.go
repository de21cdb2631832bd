package envelope

import "github.com/integrationserver/integrationserver/internal/charset"

const utf8CCSID = charset.UTF8CCSID

// charsetOf is zero if the type names no charset that has a CCSID.
func charsetOf(contentType string) int64 {
	stated, named, err := charset.OfContentType(contentType)
	if !named || err != nil {
		return 0
	}
	return stated.CCSID()
}

// labelled returns a type whose charset agrees with the bytes.
func labelled(contentType string, ccsid int64) string {
	actual, known := charset.OfCCSID(ccsid, false)
	if stated := charsetOf(contentType); !known || stated == actual.CCSID() || stated == 0 && actual.IsUTF8() {
		return contentType
	}
	if actual.String() == "UTF-16" { // under that name, readers would look for a byte order mark
		actual, _ = charset.Named("UTF-16BE")
	}
	return actual.Label(contentType)
}
