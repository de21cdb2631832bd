// Package transport is what the engine needs from a message broker. Each broker
// has a subpackage that implements it. Every error carries a failure.Kind.
package transport

import (
	"context"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// Broker is a connection to one broker, safe for concurrent use. It outlives
// outages: calls fail as failure.Unreachable until the broker is back.
type Broker interface {
	Sender
	// Guarantees does no I/O.
	Guarantees() Guarantees
	// Declare makes sure that a queue exists, creating it if that is allowed.
	Declare(ctx context.Context, queue Queue) error
	// Open starts reading a queue. It takes no message before the first Receive.
	Open(ctx context.Context, input Input) (Receiver, error)
	// Health is nil while connected, and otherwise says why not. It does no I/O.
	Health() error
	// Close ends the connection, and the broker too if it is embedded.
	Close() error
}

// Guarantees is what a broker promises besides keeping each message until it is acknowledged.
type Guarantees struct {
	// StableIdentities is set if a message has the same Identity on every delivery, which exactly once needs.
	StableIdentities bool
	// SomeUnidentified is set if that does not hold for a delivery which is Unidentified.
	SomeUnidentified bool
	// DropsRepeats is set if a message that is sent again under its ID is stored once.
	// Otherwise that reaches readers as the header MessageID.
	DropsRepeats bool
	// Streams and Consumers are set if an Input may name one.
	Streams, Consumers bool
	// Offsets is set if a group of readers keeps one place in each partition, and no record of each message.
	// A reader that joins can then move that place past what another has not finished.
	Offsets bool
}

// Sender puts messages on queues.
type Sender interface {
	// Check refuses, as failure.Own and without waiting for I/O, what Send could
	// never deliver. It knows the limits of a queue that has been declared.
	// Outputs are checked before their unit commits.
	Check(out Outgoing) error
	// Send returns once the broker has stored every message, each queue's in the
	// order given, or each partition's. After an error any of them may be stored; send them all again.
	Send(ctx context.Context, batch []Outgoing) error
}

// Queue names a queue to declare.
type Queue struct {
	Name string
	// Backout asks the broker to remember message ids for as long as it can
	// afford, so that a copy sent again after a long outage is still dropped.
	Backout bool
	// Internal is set for a queue on which the server keeps messages for itself, so that none may expire.
	Internal bool
}

// Outgoing is a message to send.
type Outgoing struct {
	Queue   string
	Data    []byte
	Headers message.Headers
	// ID, if set, lets the broker drop a message that it has already stored.
	ID string
	// Notes, which backout copies have, reach readers as further headers. Neither
	// they nor the ID may then stop a message that the broker once accepted from
	// being stored again, however close it is to the size limit.
	Notes message.Headers
	// Lane, if set, names a sequence within the queue. The message is not stored ahead of an earlier
	// one of its lane even while a replicated queue changes its leader. That costs a round trip for each.
	Lane string
}
