package flow

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// Effects has the outcomes of a message's irreversible calls that have succeeded, by the calls' keys.
// It lasts from one attempt at the message to the next, so that a retry repeats none of them.
type Effects map[string][]byte

// Size is about the memory that they take.
func (e Effects) Size() (bytes int) {
	for key, outcome := range e {
		bytes += len(key) + len(outcome)
	}
	return bytes
}

// Effect is one call that a node makes for a message, to something that no rollback reaches.
type Effect struct {
	// Key is a UUID that is the same whenever this message comes to this call: on any
	// attempt, after a crash, and when it is replayed from a backout queue.
	Key     string
	transit *Transit
}

// NextEffect names the node's next call.
func (c *Context) NextEffect() (Effect, error) {
	item, err := c.itemName()
	if err != nil {
		return Effect{}, err
	}
	t := c.Transit()
	place := fmt.Sprintf("%q %s", c.step.Name, item)
	if t.calls == nil {
		t.calls = map[string]int{}
	}
	t.calls[place]++
	wholeFlow, _, _ := strings.Cut(c.FlowName(), "@")
	name := fmt.Appendf(nil, "%s %q %s %d", t.Identity.Lineage(), wholeFlow, place, t.calls[place])
	const customVersion = 8 // of RFC 9562
	return Effect{Key: uuid.NewHash(sha256.New(), uuid.Nil, name, customVersion).String(), transit: t}, nil
}

// Outcome returns what Succeeded was given in an earlier attempt, if it was called.
func (e Effect) Outcome() (outcome []byte, succeeded bool) {
	outcome, succeeded = (*e.transit.Effects)[e.Key]
	return outcome, succeeded
}

// Succeeded keeps the call's outcome for later attempts. The node must be declared Irreversible.
func (e Effect) Succeeded(outcome []byte) {
	if *e.transit.Effects == nil {
		*e.transit.Effects = Effects{}
	}
	(*e.transit.Effects)[e.Key] = outcome
}
