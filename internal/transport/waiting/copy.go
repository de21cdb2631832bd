package waiting

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// The headers that a Copy gains.
const (
	originHeader   = transport.WaitingOrigin
	attemptsHeader = ownPrefix + "Attempts"
	dueHeader      = ownPrefix + "Until"
	nodeHeader     = ownPrefix + "Node"
	blamedHeader   = ownPrefix + "Blamed-At"
	errorHeader    = ownPrefix + "Error"
	effectsHeader  = ownPrefix + "Effects"
)

// Copy is a message that has left its input to wait, with what is known of its attempts.
type Copy struct {
	// Data and Headers are exactly as the input delivered them.
	Data    []byte
	Headers message.Headers
	Origin  transport.Origin
	// Attempts counts those that have failed. The last failed at Node, with Error.
	Attempts    int
	Node, Error string
	// Blamed is set once evidence has shown that its doubtful failures at the node BlamedAt are its own.
	Blamed   bool
	BlamedAt string
	// Effects has the outcomes of its calls that have succeeded, and that must not be made again.
	Effects map[string][]byte
	// Due is when it may be tried again. It is zero for a copy that waits behind another of its order key.
	Due time.Time
}

// outgoing keeps its facts in notes, so that a message at the size limit can wait too.
func (c Copy) outgoing(queue, id string) transport.Outgoing {
	notes := message.Headers{originHeader: {c.Origin.Encode()}, attemptsHeader: {strconv.Itoa(c.Attempts)}}
	if !c.Due.IsZero() {
		notes[dueHeader] = []string{c.Due.UTC().Format(time.RFC3339Nano)}
	}
	if c.Attempts > 0 {
		notes[nodeHeader] = []string{transport.HeaderText(c.Node)}
		notes[errorHeader] = []string{transport.HeaderText(c.Error)}
	}
	if c.Blamed {
		notes[blamedHeader] = []string{transport.HeaderText(c.BlamedAt)}
	}
	return transport.Outgoing{Queue: queue, Data: c.Data, Headers: storedHeaders(c.Headers, c.Effects), ID: id, Notes: notes}
}

// storedHeaders has the effects among the headers, since notes may be cut short.
func storedHeaders(headers message.Headers, effects map[string][]byte) message.Headers {
	stored := escape(headers)
	if len(effects) > 0 {
		encoded, _ := json.Marshal(effects) // it has only text and bytes
		stored[effectsHeader] = []string{string(encoded)}
	}
	return stored
}

// IsFollower reports whether a copy is to wait behind another, and not for a time.
func IsFollower(out *transport.Outgoing) bool { return out.Notes[dueHeader] == nil }

// Read gives the Copy that a retry queue has delivered. A message that someone put there by hand is its own
// origin, and is due at once.
func Read(d transport.Delivery) Copy {
	c := Copy{
		Data: d.Data, Headers: unescape(d.Headers), Origin: transport.ParseOrigin(d.Headers.Get(originHeader)),
		Node: d.Headers.Get(nodeHeader), Error: d.Headers.Get(errorHeader), Due: dueAt(d),
		Blamed: d.Headers[blamedHeader] != nil, BlamedAt: d.Headers.Get(blamedHeader),
	}
	if c.Origin.ID.Source == "" {
		c.Origin = transport.Origin{ID: d.ID, Sent: d.Sent}
	}
	_ = json.Unmarshal([]byte(d.Headers.Get(effectsHeader)), &c.Effects) // most copies have none
	attempts, _ := strconv.Atoi(d.Headers.Get(attemptsHeader))
	c.Attempts = max(0, attempts)
	return c
}

// BackoutHeaders gives the headers that would tell a replay where the message came from, and why it failed.
func (c Copy) BackoutHeaders() message.Headers {
	headers := message.Headers{}
	maps.Copy(headers, c.Headers)
	headers[transport.BackoutQueue] = []string{c.Origin.Queue}
	headers[transport.BackoutError] = []string{c.Error}
	headers[transport.BackoutLineage] = []string{c.Origin.ID.Lineage()}
	return headers
}

func dueAt(d transport.Delivery) time.Time {
	due, _ := time.Parse(time.RFC3339Nano, d.Headers.Get(dueHeader))
	return due
}

// claimKey is what the ledger knows a copy by. Repeats share it, because they are sent from the ledger. It covers
// the body, so that no other message can use up the claim of this one.
func claimKey(d transport.Delivery) string {
	digest := sha256.New()
	origin := d.Headers.Get(originHeader)
	if origin == "" {
		origin = fmt.Sprint(d.ID)
	}
	fmt.Fprintf(digest, "%q %q %q ", origin, d.Headers.Get(attemptsHeader), d.Headers.Get(dueHeader))
	digest.Write(d.Data)
	return fmt.Sprintf("%.16x", digest.Sum(nil))
}
