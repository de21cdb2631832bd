package natsjs

import (
	"cmp"
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// defaultReplicas is the fewest that keep a queue working through the loss of any one server.
const defaultReplicas = 3

// ReplicaCounts lists the numbers of replicas to ask for, in turn, until the broker grants one.
// An ordinary account cannot see how many servers a cluster has. configured is zero if the user has not chosen.
func ReplicaCounts(configured int, clustered bool) []int {
	if configured > 0 || !clustered {
		return []int{max(configured, 1)}
	}
	return []int{defaultReplicas, 2, 1}
}

func (b *Broker) replicaCounts(l *link) []int { return ReplicaCounts(b.cfg.Replicas, l.clustered) }

// createStream makes a stream with as many of the wanted replicas as the broker grants.
func (b *Broker) createStream(ctx context.Context, l *link, cfg jetstream.StreamConfig) (*jetstream.StreamInfo, error) {
	var info *jetstream.StreamInfo
	var err error
	for _, cfg.Replicas = range b.replicaCounts(l) {
		// Servers that are away, as while a cluster starts, are no reason to make do with a single one.
		if cfg.Replicas == 1 && failure.KindOf(err) == failure.Unreachable {
			break
		}
		info, err = request[jetstream.StreamInfo](ctx, l, "STREAM.CREATE."+cfg.Name, cfg)
		if !mayGrantFewer(err) {
			break
		}
	}
	return info, err
}

// mayGrantFewer reports whether a request may have failed for its number of replicas.
func mayGrantFewer(err error) bool {
	_, refused := errors.AsType[*refusal](err)
	lasting := failure.KindOf(err) == failure.Environment || hasCode(err, codeNoPeers)
	return refused && lasting && !isMissing(err) && !hasCode(err, jetstream.JSErrCodeStreamNameInUse, codeSubjectsOverlap)
}

// raiseReplicas brings every queue that we have created up to the wanted number, as far as the broker grants that.
func (b *Broker) raiseReplicas(ctx context.Context, l *link) error {
	counts := b.replicaCounts(l)
	if counts[0] == 1 {
		return nil
	}
	streams, err := list[jetstream.StreamInfo](ctx, l, "STREAM.LIST")
	for _, stream := range streams {
		q := &queue{name: stream.Config.Metadata[queueKey], stream: stream}
		if (q.ours() || q.streamName() == logStream) && q.replicas() < counts[0] {
			err = cmp.Or(b.raise(ctx, l, q, counts), err)
		}
	}
	return err
}

func (b *Broker) raise(ctx context.Context, l *link, q *queue, counts []int) error {
	for _, count := range counts {
		if count <= q.replicas() {
			break
		}
		err := l.updateStream(ctx, q, func(cfg *jetstream.StreamConfig) { cfg.Replicas = max(cfg.Replicas, count) })
		if err == nil {
			b.cfg.Logger.Info().Str("queue", q.name).Int("replicas", count).Msg("raised the queue's replicas")
			return nil
		}
		if !mayGrantFewer(err) {
			return err
		}
	}
	b.warnOfReplicas(l, q)
	return nil
}

// checkReplicas has a queue of ours raised if it has too few, and leaves another program's stream alone.
func (b *Broker) checkReplicas(l *link, q *queue) {
	switch _, tried := b.fewReplicas.Load(q.streamName()); {
	case tried || q.replicas() >= b.replicaCounts(l)[0]:
	case q.ours():
		b.raiseDue.Store(true)
	default:
		b.warnOfReplicas(l, q)
	}
}

// warnOfReplicas warns once of each stream.
// Unless the user has asked for more, two replicas do: the cluster may have no more.
func (b *Broker) warnOfReplicas(l *link, q *queue) {
	_, warned := b.fewReplicas.LoadOrStore(q.streamName(), nil)
	if warned || b.cfg.Replicas == 0 && q.replicated() {
		return
	}
	b.cfg.Logger.Warn().Str("queue", q.name).Msgf("the queue is kept by %d of the broker's servers and not %d; "+
		"raise that with: nats stream edit %s --replicas %[2]d", q.replicas(), b.replicaCounts(l)[0], q.streamName())
}
