package natsjs

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// In a NATS cluster only the leader of a stream or consumer answers for it. What is sent
// while the lead changes hands may be dropped without a word, though the link stays up.

const (
	// clusterTimeout takes the place of replyTimeout and pullExpiry, since silence there seldom means a slow server.
	clusterTimeout = 5 * time.Second
	// firstRepeat is when a request that can do no harm is sent again.
	firstRepeat = 500 * time.Millisecond
	// A cluster lists a stream before it has made it. It gets creationTries pauses of creationPause to finish.
	creationTries = 50
	creationPause = 100 * time.Millisecond
)

// patience is the longest that a call waits for its next reply, and that a pull stays open.
func (l *link) patience() time.Duration {
	if l.clustered {
		return clusterTimeout
	}
	return replyTimeout
}

// isRepeatable reports whether a request of the API does the same if it arrives twice.
func isRepeatable(subject string) bool {
	return !strings.HasPrefix(subject, apiPrefix+"STREAM.PURGE.") && !strings.HasPrefix(subject, apiPrefix+"STREAM.MSG.DELETE.") &&
		!strings.HasPrefix(subject, apiPrefix+"CONSUMER.DELETE.")
}

// exchange returns the first reply to a request of the API, which in a cluster it repeats meanwhile.
func (l *link) exchange(ctx context.Context, request nats.Msg) (reply, error) {
	c := l.replies.begin(func(subject string) bool { return subject == request.Subject })
	defer c.end()
	wait := l.patience()
	if l.clustered && isRepeatable(request.Subject) {
		wait = firstRepeat
	}
	for left := l.patience(); ctx.Err() == nil; wait *= 2 {
		if err := c.ask(0, request); err != nil {
			return reply{}, err
		}
		replies, err := c.awaitFor(ctx, min(wait, left))
		if err == nil {
			return replies[0], nil
		}
		if left -= wait; left <= 0 || !errors.Is(err, errNoReply) {
			return reply{}, err
		}
	}
	return reply{}, wire.Interrupted(ctx)
}

// onceCreated calls find, and in a cluster again while it meets a stream that someone is creating.
func (l *link) onceCreated(ctx context.Context, find func() (*queue, error)) (*queue, error) {
	for try := 0; ; try++ {
		q, err := find()
		if !l.clustered || !hasCode(err, jetstream.JSErrCodeStreamNotFound, jetstream.JSErrCodeStreamNameInUse) {
			return q, err
		}
		if try == creationTries {
			return nil, failure.Errorf(failure.Transient, "the NATS cluster has not finished creating its stream: %v", err)
		}
		if err := pause(ctx, creationPause); err != nil {
			return nil, err
		}
	}
}
