package natsjs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A stream's generation tells it from an earlier one of the same name, and is part of its messages' identities.
// It is the stream's creation time. But before 2.14.6 a single server gives a stream another creation time when its
// settings are changed between two restarts. On such a server the first time seen is recorded in metadata that is
// deleted with the stream: in the stream's own if we created it, and otherwise in that of our consumers, which the
// stream's owner does not overwrite. A record counts on any version, so that it outlasts the broker's upgrade.

const generationKey = "integrationserver.generation"

// changesCreationTimes reports whether a server has that fault.
func changesCreationTimes(version string, clustered bool) bool {
	v := make([]int, 3)
	_, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2])
	return err == nil && !clustered && slices.Compare(v, []int{2, 14, 6}) < 0
}

func (q *queue) generation() string {
	return cmp.Or(q.stream.Config.Metadata[generationKey], q.consumersGeneration, q.creationTime())
}

func (q *queue) creationTime() string { return q.stream.Created.UTC().Format(time.RFC3339Nano) }

// withGeneration returns the queue with the generation that our consumers have recorded, if any.
func (q *queue) withGeneration(ctx context.Context, l *link) (*queue, error) {
	if q.ours() || l.clustered || q.stream.State.Consumers == 0 {
		return q, nil
	}
	consumers, err := list[jetstream.ConsumerInfo](ctx, l, "CONSUMER.LIST."+q.streamName())
	if err != nil {
		return nil, err
	}
	found := *q
	for _, c := range consumers {
		found.consumersGeneration = cmp.Or(found.consumersGeneration, c.Config.Metadata[generationKey])
	}
	return &found, nil
}

// recordGeneration writes the generation into the stream's metadata, on a server that needs that.
func (q *queue) recordGeneration(ctx context.Context, l *link) error {
	if !l.changesCreationTimes || q.stream.Config.Metadata[generationKey] != "" {
		return nil
	}
	return l.updateStream(ctx, q, func(cfg *jetstream.StreamConfig) {
		cfg.Metadata = withEntry(cfg.Metadata, generationKey, q.generation())
	})
}

func withEntry(metadata map[string]string, key, value string) map[string]string {
	if metadata == nil {
		metadata = map[string]string{}
	}
	metadata[key] = value
	return metadata
}

// keepsGeneration reports whether the binding's identities would outlast a change of the stream's creation time.
func (b *binding) keepsGeneration(l *link) bool {
	return !l.changesCreationTimes || b.ownName || b.ours()
}
