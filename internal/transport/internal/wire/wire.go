// Package wire has what several transports do alike.
package wire

import (
	"context"
	"fmt"
	"maps"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// originalID is where a backout copy keeps the id of the message that it is a copy of.
const originalID = "Original-" + transport.MessageID

// Headers returns all that an output must carry. Its own id replaces that of the message it was made from.
func Headers(out *transport.Outgoing) message.Headers {
	headers := make(message.Headers, len(out.Headers)+len(out.Notes)+1)
	maps.Copy(headers, out.Headers)
	maps.Copy(headers, out.Notes)
	if out.ID != "" {
		if id := headers[transport.MessageID]; id != nil && out.Notes != nil && headers[originalID] == nil {
			headers[originalID] = id
		}
		headers[transport.MessageID] = []string{out.ID}
	}
	return headers
}

// WithoutIDs returns a replayed message with the id that it had before it was backed out, and no other.
func WithoutIDs(out transport.Outgoing) transport.Outgoing {
	out.ID, out.Headers, out.Notes = "", maps.Clone(out.Headers), message.Headers{}
	delete(out.Headers, transport.MessageID)
	if id := out.Headers[originalID]; id != nil {
		out.Headers[transport.MessageID] = id
		delete(out.Headers, originalID)
	}
	return out
}

// Size is at least what an output takes on the wire, without its notes.
func Size(out *transport.Outgoing) int {
	const perMessage, perValue = 200, 16
	size := perMessage + len(out.Data) + len(out.ID)
	for name, values := range out.Headers {
		for _, value := range values {
			size += perValue + len(name) + len(value)
		}
	}
	return size
}

// Check refuses an output that is past the server's limit, or its queue's if that is not zero.
// A backout copy is never refused: it has nowhere else to go, so a limit has to give way.
func Check(out *transport.Outgoing, serverLimit, queueLimit int) error {
	switch err := transport.CheckQueueName(out.Queue); {
	case err != nil || out.Notes != nil:
		return err
	case len(out.Data) > serverLimit:
		return failure.Errorf(failure.Own, "queue %s: the message has %d bytes; the message size limit is %d", out.Queue, len(out.Data), serverLimit)
	case queueLimit > 0 && Size(out) > queueLimit:
		return failure.Errorf(failure.Own, "queue %s: the message has about %d bytes with its headers; the broker takes %d", out.Queue, Size(out), queueLimit)
	}
	return nil
}

// Interrupted is the error for a call whose caller has given up.
func Interrupted(ctx context.Context) error {
	if ctx.Err() == context.Canceled {
		return failure.Mark(failure.Shutdown, ctx.Err())
	}
	return failure.Mark(failure.Transient, ctx.Err())
}

// ErrClosed is the error for a call on what has been closed.
var ErrClosed = failure.Errorf(failure.Shutdown, "it has been closed")

// Named says which broker an error is about. It is nil if err is.
func Named(broker string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("broker %s: %w", broker, err)
}
