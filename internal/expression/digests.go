package expression

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"

	"github.com/google/uuid"
)

func newUUID(*Scope, []any) (any, error) { return uuid.NewString(), nil }

// sha256Of is sha256(data) or sha256(data, encoding).
func sha256Of(_ *Scope, args []any) (any, error) { return digest(sha256.New(), args[0], args[1:]) }

// hmacOf is hmac(data, key) or hmac(data, key, encoding). Its errors never show the key.
func hmacOf(_ *Scope, args []any) (any, error) {
	if !isText(args[1]) || len(rawBytes(args[1])) == 0 {
		return nil, errors.New("the key must be text or bytes, and not empty")
	}
	return digest(hmac.New(sha256.New, rawBytes(args[1])), args[0], args[2:])
}

func digest(h hash.Hash, data any, rest []any) (any, error) {
	if data == nil {
		return nil, nil
	}
	if !isText(data) {
		return nil, fmt.Errorf("%w; string() or toJSON() gives text", expected("text or bytes", data))
	}
	h.Write(rawBytes(data))
	if len(rest) == 0 {
		return hex.EncodeToString(h.Sum(nil)), nil
	}
	switch encoding, _ := rest[0].(string); encoding {
	case "hex":
		return hex.EncodeToString(h.Sum(nil)), nil
	case "base64":
		return base64.StdEncoding.EncodeToString(h.Sum(nil)), nil
	}
	return nil, errors.New(`the last argument must be "hex" or "base64"`)
}
