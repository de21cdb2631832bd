package builtin

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/value"
)

func base64Encode(c call) (value.Value, error) {
	v, err := c.args[0], c.alike(1)
	if v.Kind() == value.Bit {
		if v.Size()%8 != 0 {
			return value.Value{}, c.invalid("needs whole bytes, not %d bits", v.Size())
		}
		v, err = c.cast(v, value.Blob)
	}
	if err != nil {
		return value.Value{}, err
	}
	if base64.StdEncoding.EncodedLen(v.Size()) > value.MaxLength {
		return value.Value{}, c.tooLong()
	}
	return value.Text(base64.StdEncoding.EncodeToString([]byte(v.Raw()))), nil
}

func base64Decode(c call) (value.Value, error) {
	if c.args[0].Kind() != value.Character {
		return value.Value{}, c.wrongType()
	}
	// Mail and XML break base64 into lines and indent them, and tokens leave out the padding.
	text := strings.Map(func(r rune) rune {
		if r == ' ' || r == '\t' || r == '\r' || r == '\n' {
			return -1
		}
		return r
	}, c.args[0].Raw())
	encoding := base64.RawStdEncoding
	if strings.HasSuffix(text, "=") {
		encoding = base64.StdEncoding
	}
	bytes, err := encoding.DecodeString(text)
	if err != nil {
		// The text is not shown, since it is often a credential.
		return value.Value{}, c.invalid("was given %v", err)
	}
	return value.Bytes(string(bytes)), nil
}

const uuidSize = 16

// newUUID is of version 4.
func newUUID() string {
	var id [uuidSize]byte
	rand.Read(id[:])
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return string(id[:])
}

func formatUUID(id string) string {
	digits := hex.EncodeToString([]byte(id))
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

func uuidAsChar(c call) (value.Value, error) {
	switch {
	case len(c.args) == 0:
		return value.Text(formatUUID(newUUID())), nil
	case c.args[0].Kind() != value.Blob:
		return value.Value{}, c.wrongType()
	case c.args[0].Size() != uuidSize:
		return value.Value{}, c.invalid("needs %d bytes, not %d", uuidSize, c.args[0].Size())
	}
	return value.Text(formatUUID(c.args[0].Raw())), nil
}

func uuidAsBlob(c call) (value.Value, error) {
	if len(c.args) == 0 {
		return value.Bytes(newUUID()), nil
	}
	if c.args[0].Kind() != value.Character {
		return value.Value{}, c.wrongType()
	}
	text := c.args[0].Raw()
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(id) != uuidSize || !strings.EqualFold(formatUUID(string(id)), text) {
		return value.Value{}, c.invalid("needs hexadecimal digits in groups of 8-4-4-4-12, not %.40q", text)
	}
	return value.Bytes(string(id)), nil
}
