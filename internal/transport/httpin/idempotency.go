package httpin

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/http"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const idempotencyKey = "Idempotency-Key"

// keyedIdentity is the same for all requests that one caller sends to one URL with one Idempotency-Key.
func keyedIdentity(source, user string, r *http.Request, body []byte) transport.Identity {
	request := fmt.Sprintf("%q %q %q %q", user, r.Method, r.URL.RequestURI(), r.Header.Get(idempotencyKey))
	sum := sha256.Sum256(body)
	return transport.Identity{
		Source:      source,
		Key:         digest(request + " " + callerOf(user, r)),
		Fingerprint: binary.BigEndian.Uint64(sum[:]) | 1, // zero would mean none
		FormerKey:   digest(request),
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// callerOf tells callers apart by the credentials that the server has not checked, as the flow may do that.
func callerOf(user string, r *http.Request) string {
	credentials := map[string][]string{}
	for name, values := range r.Header {
		if message.IsSecret(name) && name != "Cookie" {
			credentials[name] = values
		}
	}
	if user != "" {
		delete(credentials, "Authorization") // a user keeps their keys when their password changes
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		credentials["certificate"] = []string{r.TLS.PeerCertificates[0].Subject.String()}
	}
	// Cookies can change between a request and its repeat, so they count only where nothing else names the caller.
	if cookies := r.Header["Cookie"]; cookies != nil && user == "" && len(credentials) == 0 {
		credentials["Cookie"] = cookies
	}
	return fmt.Sprintf("%q", credentials) // which sorts them by name
}

func keyReused() *answer {
	return problem(http.StatusUnprocessableEntity, "the Idempotency-Key has been used for a request with another body")
}

// usedKeys has the fingerprints of a route's latest requests, for flows that have no ledger to ask.
// When the newer map is full, the older one is dropped.
type usedKeys struct {
	newer, older map[string]uint64
}

// keysKept is the fewest keys that a route remembers.
const keysKept = 10_000

func (u *usedKeys) add(id transport.Identity) {
	if id.Fingerprint == 0 {
		return
	}
	if u.newer == nil || len(u.newer) >= keysKept {
		u.newer, u.older = map[string]uint64{}, u.newer
	}
	u.newer[id.Key] = id.Fingerprint
}

// conflict reports whether the identity's key is known with another fingerprint.
func (u *usedKeys) conflict(id transport.Identity) bool {
	known := cmp.Or(u.newer[id.Key], u.older[id.Key])
	return known != 0 && known != id.Fingerprint
}
