package message

import (
	"slices"
	"strings"
)

// Hidden is shown in the place of a secret.
const Hidden = "(hidden)"

// IsSecret reports whether a header, or a field of ESQL's headers, holds a credential.
func IsSecret(name string) bool {
	secrets := []string{
		"Authorization", "Proxy-Authorization", "Cookie", "Set-Cookie", "IdentitySourcePassword", "IdentityMappedPassword",
		"Api-Key", "Apikey", "X-Api-Key", "X-Auth-Token", "X-Access-Token", "X-IBM-Client-Secret", "Ocp-Apim-Subscription-Key",
	}
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.EqualFold(name, secret) })
}

// Shown returns a copy of the headers with their secrets hidden.
func (h Headers) Shown() Headers {
	shown := make(Headers, len(h))
	for name, values := range h {
		if shown[name] = values; IsSecret(name) {
			shown[name] = []string{Hidden}
		}
	}
	return shown
}
