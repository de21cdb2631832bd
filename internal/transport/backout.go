package transport

import (
	"strings"
	"unicode"
)

// The headers that a backout copy gains.
const (
	BackoutFlow     = "Backout-Flow"
	BackoutNode     = "Backout-Node"
	BackoutError    = "Backout-Error"
	BackoutAttempts = "Backout-Attempts"
	BackoutTime     = "Backout-Time"
	// BackoutQueue is the queue that the message came from.
	BackoutQueue = "Backout-Queue"
	// BackoutLineage is the message's Identity.Lineage.
	BackoutLineage = "Backout-Lineage"
)

// WaitingOrigin is the note that marks the copy of a message that waits for another attempt.
const WaitingOrigin = "Waiting-Origin"

// IsBackoutCopy reports whether the message is set aside for good.
func (o *Outgoing) IsBackoutCopy() bool {
	return len(o.Notes) > 0 && !o.IsWaitingCopy() && o.Notes[ReplayID] == nil
}

// IsWaitingCopy reports whether the message is to come back to the input that it has left.
func (o *Outgoing) IsWaitingCopy() bool { return o.Notes[WaitingOrigin] != nil }

// IsBackoutHeader reports whether a header is one that a backout copy gains.
func IsBackoutHeader(name string) bool {
	switch name {
	case BackoutFlow, BackoutNode, BackoutError, BackoutAttempts, BackoutTime, BackoutQueue, BackoutLineage:
		return true
	}
	return false
}

// HeaderText makes one short line of any text, such as an error that quotes a message.
func HeaderText(text string) string {
	const limit = 1000
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, "?")))
}
