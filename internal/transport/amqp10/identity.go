package amqp10

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/maphash"
	mathrand "math/rand/v2"
	"sync"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// AMQP gives a message no position, so it is known by its id and its body. Two messages can share both.
// Ours are then copies of one output, and count as one. Those of other senders are kept apart wherever
// the broker shows that the second is no redelivery.

var errNoID = errors.New("the message has no message id, which the broker's setting messageIds demands")

// identify gives an arrival its identity. The caller holds r.mu.
func (r *receiver) identify(a *arrival, on *connection) {
	id, ids := a.Headers.Get(transport.MessageID), r.broker.cfg.MessageIDs
	switch {
	case ids == IDsIgnored:
		r.numbered++
		a.ID = transport.Identity{Source: r.source, Position: r.numbered}
		return
	case id == "":
		// The key still keeps a commit whose answer was lost from being repeated.
		a.ID, a.Unidentified = transport.Identity{Source: r.source, Key: rand.Text()}, true
		if ids == IDsRequired {
			a.Fault = cmp.Or(a.Fault, errNoID)
		}
		return
	}
	body := sha256.Sum256(a.content)
	key := sha256.Sum256(append(body[:], id...))
	a.ID = transport.Identity{Source: r.source, Key: hex.EncodeToString(key[:16])}
	if a.ours {
		return
	}
	alsoHeld, seen := len(r.held[a.ID]) > 0, r.broker.recent.add(a.ID)
	if a.first || alsoHeld {
		a.FirstDelivery = on.alive // once that is lost, another reader may have had the message
	}
	if a.first && seen || alsoHeld {
		// The ledger goes by the key alone. The position gives the message's outputs ids of their own.
		a.ID.Position = 1 + mathrand.Uint64N(1<<48)
	}
}

// recentCount is the least number of identities that a recentSet has once it is full.
const recentCount = 1 << 16

// recentSet has the identities lately seen. It is safe for concurrent use, and its zero value is empty.
type recentSet struct {
	mu           sync.Mutex
	seed         maphash.Seed
	newer, older map[uint64]struct{}
}

// add reports whether the identity was there already.
func (s *recentSet) add(id transport.Identity) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newer == nil {
		s.seed = maphash.MakeSeed()
	}
	if s.newer == nil || len(s.newer) == recentCount {
		s.newer, s.older = map[uint64]struct{}{}, s.newer
	}
	sum := maphash.Comparable(s.seed, id)
	_, inNewer := s.newer[sum]
	_, inOlder := s.older[sum]
	s.newer[sum] = struct{}{}
	return inNewer || inOlder
}
