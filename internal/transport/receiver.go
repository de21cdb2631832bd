package transport

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// Input says what to read.
type Input struct {
	Queue string
	// Reader names the flow and node that reads, for brokers that keep a
	// position for each reader.
	Reader string
	// Stream and Consumer bind to existing JetStream objects. On Kafka, Consumer is the group.
	Stream, Consumer string
	// Newest has a Kafka group that has no position yet start with what arrives from now on.
	Newest bool
	// ExactlyOnce is set if the caller relies on identities never changing.
	ExactlyOnce bool
	// Visiting is set for a command, which reads once and does not mean to see every message that ever comes.
	Visiting bool
	// Ordered asks for unsettled messages to arrive strictly in queue order, also
	// after a crash or a lost connection. The caller must be the only reader.
	Ordered bool
}

// Receiver reads one queue. Until a delivery is settled the receiver keeps the
// broker from redelivering it, and never returns it a second time. It recovers
// from outages by itself: after an error, call again.
//
// One goroutine at a time may call Receive; the other methods may run beside it.
type Receiver interface {
	// Receive waits for at least one message, and returns those that have
	// arrived without waiting for more. It asks the broker for no more than fits
	// the window, though a message larger than window.Bytes is still delivered.
	Receive(ctx context.Context, window Window) ([]Delivery, error)
	// Ack removes messages from the queue. A broker that confirms this has done so
	// when it returns. After an error they are still held: call again with the same identities,
	// or Close. A message that is already settled or gone is no error. Nor is one
	// that a broker which lost its place can take back only after further reading;
	// the receiver acknowledges that when it comes.
	Ack(ctx context.Context, ids []Identity) error
	// Close stops reading, and hands back at once every message still held.
	Close(ctx context.Context) error
}

// Window bounds the messages that are requested and not yet returned.
type Window struct {
	Count, Bytes int
}

// Delivery is a received message.
type Delivery struct {
	ID      Identity
	Data    []byte
	Headers message.Headers
	// Sent is when the broker stored it, or the nearest that is known, in Unix nanoseconds.
	Sent int64
	// Fault, if set, is why the message cannot be processed and belongs on the backout queue.
	Fault error
	// Unidentified is set if the message lacks what its broker would know it by, and so has another ID when it comes again.
	Unidentified bool
	// FirstDelivery, if set, reports whether it is certain that no other reader has had the message.
	// If its ID is known even so, that is because its sender has used the same id and body before.
	FirstDelivery func() bool
}

// Identity differs between messages. On a broker with StableIdentities it is the same on every delivery.
type Identity struct {
	// Source names the sequence that positions count in. It changes when the
	// queue is recreated, and is the same for all readers that share its messages.
	Source string
	// Position rises by one for each message stored.
	Position uint64
	// Stored never falls as Position rises, and tells messages apart when a broker that
	// lost data uses a position again. It is a time of storing, or a leader's epoch.
	Stored int64
	// Key stands in for Position and Stored on a broker that has neither.
	Key string
	// Fingerprint is set if the sender chose the Key, and stands for the body. A sender can use a key again
	// for another body, which is then no repeat but a mistake.
	Fingerprint uint64
	// FormerKey, if set, is the Key under which a ledger that holds no fingerprints would have the message.
	FormerKey string
}

// Progress is a Receiver whose identities are stable and have positions.
type Progress interface {
	// Acknowledged returns a floor for each Source that it reads: every message at or
	// below both its Position and its Stored has been acknowledged, by whichever reader.
	Acknowledged(ctx context.Context) ([]Identity, error)
}

// Keyed is a Receiver whose identities have keys.
type Keyed interface {
	// Source is that of all its identities.
	Source() string
}

// Poller is a Receiver that looks through a source which keeps each message until it is acknowledged.
type Poller interface {
	// ReachedEnd reports whether it has ever looked and found nothing that it had not yet delivered.
	ReachedEnd() bool
}

// Replier is a Receiver whose messages can be answered. It also gets the backout copy of one that fails.
type Replier interface {
	// Reply is called after the message's unit has committed, and before Ack.
	Reply(id Identity, reply Outgoing)
}

// Callers is a Replier whose senders wait for their answers, and send again what has failed.
type Callers interface {
	// Drop forgets a message if no one waits for its answer any more, and reports whether it has.
	// Such a message must be neither answered nor acknowledged.
	Drop(id Identity) bool
	// WillResend reports whether a reply invites the caller to send the message again under the same identity.
	WillResend(id Identity, reply Outgoing) bool
}

// The notes on what Callers get in the place of a reply.
const (
	// RetryAfter marks a failure that may pass. It holds seconds.
	RetryAfter = "Retry-After"
	// Summary is as much of the cause as the caller may be told.
	Summary = "Backout-Summary"
	// KeyReused marks a message whose Key has been used with another Fingerprint.
	KeyReused = "Backout-Key-Reused"
)

// Reference names a failure both in the answer to its caller and in the log.
func (o *Outgoing) Reference() string {
	sum := sha256.Sum256([]byte(o.ID + o.Notes.Get(BackoutTime)))
	return hex.EncodeToString(sum[:8])
}
