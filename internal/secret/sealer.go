package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"maps"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// KeySize is the length of a Sealer's key, in bytes.
const KeySize = 32

// sealedPrefix starts a sealed value. It is stored, so it must not change.
const sealedPrefix = "sealed-1:"

// Sealer encrypts values so that only the same server can read them. A nil Sealer leaves them as they are.
type Sealer struct{ aead cipher.AEAD }

// NewSealer uses AES-GCM.
func NewSealer(key [KeySize]byte) *Sealer {
	block, _ := aes.NewCipher(key[:])              // it fails only for another size of key
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and this only for another cipher
	return &Sealer{aead}
}

// Seal returns a value as text that a header can hold.
func (s *Sealer) Seal(value string) string {
	if s == nil {
		return value
	}
	return sealedPrefix + base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, []byte(value), nil))
}

// IsSealed reports whether text is what Seal gives.
func IsSealed(text string) bool { return strings.HasPrefix(text, sealedPrefix) }

// Open undoes Seal, and returns any other text as it is. It reports false for what another server has sealed.
func (s *Sealer) Open(text string) (value string, ok bool) {
	if s == nil || !IsSealed(text) {
		return text, true
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text[len(sealedPrefix):])
	if err != nil {
		return "", false
	}
	plain, err := s.aead.Open(nil, nil, sealed, nil)
	return string(plain), err == nil
}

// SealHeaders returns headers with their credentials sealed.
func (s *Sealer) SealHeaders(headers message.Headers) message.Headers {
	return changeCredentials(headers, func(value string) (string, bool) { return s.Seal(value), true })
}

// OpenHeaders undoes SealHeaders. It leaves out what another server has sealed.
func (s *Sealer) OpenHeaders(headers message.Headers) message.Headers {
	return changeCredentials(headers, s.Open)
}

// changeCredentials copies the headers only if they have any.
func changeCredentials(headers message.Headers, change func(string) (string, bool)) message.Headers {
	changed := headers
	for name, values := range headers {
		if !message.IsSecret(name) {
			continue
		}
		changed = maps.Clone(changed)
		delete(changed, name)
		for _, value := range values {
			if value, keep := change(value); keep {
				changed[name] = append(changed[name], value)
			}
		}
	}
	return changed
}
