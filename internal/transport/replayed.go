package transport

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// A replay sends a backout copy and then removes it, so a crash between the two can send one twice. Both then have
// the same header ReplayID, and a flow knows the message by that in place of its position.
const (
	// ReplayID holds the message's lineage, a dot, and a digest of the copy that was replayed. No flow sees it.
	ReplayID = "Replay-Id"
	// ReplaySource is the source of the identities that are made from it.
	ReplaySource = "replay"
)

// Lineage is a short name for a message, which it keeps when it is backed out and replayed.
func (id Identity) Lineage() string {
	if id.Source == ReplaySource {
		lineage, _, _ := strings.Cut(id.Key, ".")
		return lineage
	}
	return digest("%q %d %d %q", id.Source, id.Position, id.Stored, id.Key)
}

// ReplayIDOf gives the header ReplayID for a message on a backout queue.
func ReplayIDOf(backout Delivery) string {
	h := backout.Headers
	// A copy that was stored twice has one id and one time of failing. Another failure of the message has others.
	copyID := digest("%q %q %q %q", h.Get(BackoutLineage), h.Get(BackoutTime), h.Get(MessageID), h.Get("Nats-Msg-Id"))
	if h.Get(BackoutTime) == "" {
		copyID = digest("%d %q %d", backout.ID.Position, backout.ID.Key, backout.Sent)
	}
	return fmt.Sprintf("%.32s.%s", cmp.Or(h.Get(BackoutLineage), copyID), copyID)
}

// ReplayedIdentity is what a delivery with the header ReplayID is known by, among the readers that share a
// queue's messages. The body is part of it, so a sender who copies the header can suppress no other message.
func ReplayedIdentity(d Delivery, readers string) Identity {
	replayID := d.Headers.Get(ReplayID)
	lineage, _, _ := strings.Cut(replayID, ".")
	key := fmt.Sprintf("%.32s.%s", lineage, digest("%q %q %x", replayID, readers, sha256.Sum256(d.Data)))
	return Identity{Source: ReplaySource, Key: key}
}

func digest(format string, args ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, format, args...)))
}
