package value

import (
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/charset"
)

// Encode gives the bytes of a text in a code page. A CCSID of 0 means UTF-8.
func Encode(text string, ccsid int64) (string, error) { return encode(text, ccsid, false) }

// Decode gives the text of bytes in a code page. A CCSID of 0 means UTF-8.
func Decode(bytes string, ccsid int64) (string, error) { return decode(bytes, ccsid, false) }

// codePage takes reversed as the byte order of the CCSIDs that leave it open.
func codePage(ccsid int64, reversed bool) (charset.Charset, error) {
	page, known := charset.OfCCSID(ccsid, reversed)
	if !known {
		return page, Errorf(stateOther, numberCast, "CCSID %d is not supported", ccsid)
	}
	return page, nil
}

func encode(text string, ccsid int64, reversed bool) (string, error) {
	page, err := codePage(ccsid, reversed)
	if err != nil {
		return "", err
	}
	data, done, err := page.Encode(text)
	switch {
	case err != nil:
		lacking, _ := utf8.DecodeRuneInString(text[done:])
		return "", Errorf(stateBadCast, numberCast, "CCSID %d has no character %#U", ccsid, lacking)
	case len(data) > MaxLength:
		return "", tooLong()
	}
	return data, nil
}

func decode(data string, ccsid int64, reversed bool) (string, error) {
	page, err := codePage(ccsid, reversed)
	if err != nil {
		return "", err
	}
	text, err := page.Decode(data)
	switch {
	case err != nil:
		sound, _, _ := page.Encode(text) // it has just been decoded
		return "", Errorf(stateBadCast, numberCast, "the data is not valid in CCSID %d at byte %d", page.CCSID(), len(sound)+1)
	case len(text) > MaxLength:
		return "", tooLong()
	}
	return text, nil
}
