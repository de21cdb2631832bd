package natsjs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// The metadata on the streams and consumers that we create.
const (
	formatKey     = "integrationserver.format"
	queueKey      = "integrationserver.queue"
	formatVersion = "1"
)

// queue is a subject and the stream that stores it, as last seen.
type queue struct {
	name   string // empty when an input reads a whole stream
	stream *jetstream.StreamInfo
	// consumersGeneration is set by withGeneration.
	consumersGeneration string
	// approval is set if the stream was found fit to send to.
	approval approval
}

func (q *queue) streamName() string { return q.stream.Config.Name }

// ours reports whether we created the stream, for this queue alone.
func (q *queue) ours() bool {
	return q.name != "" && q.stream.Config.Metadata[queueKey] == q.name && q.streamName() == streamName(q.name)
}

func (q *queue) isWorkQueue() bool { return q.stream.Config.Retention == jetstream.WorkQueuePolicy }

func (q *queue) replicas() int { return max(q.stream.Config.Replicas, 1) }

func (q *queue) replicated() bool { return q.stream.Config.Replicas > 1 }

// limited reports whether the stream's limits can refuse one message and take the next.
func (q *queue) limited() bool {
	cfg := &q.stream.Config
	return cfg.MaxMsgSize > 0 ||
		cfg.Discard == jetstream.DiscardNew && (cfg.MaxBytes > 0 || cfg.MaxMsgs > 0 || cfg.DiscardNewPerSubject)
}

// takesNotes reports whether the stream stores messages with notes in their subject.
func (q *queue) takesNotes() bool {
	return slices.Contains(q.stream.Config.Subjects, notesSubject(q.streamName(), "*", "*"))
}

// filters selects the queue's messages in its stream; none means all of them.
func (q *queue) filters() []string {
	if q.name == "" || q.ours() {
		return nil
	}
	return []string{q.name}
}

// pattern is the same selection as one subject.
func (q *queue) pattern() string { return cmp.Or(strings.Join(q.filters(), ""), ">") }

// source names the sequence that a consumer with the given filters reads. A work
// queue gives each message to one consumer only, so there the name is left out,
// and identities survive the consumer's replacement by another.
func (q *queue) source(consumer string, filters []string) string {
	if q.isWorkQueue() {
		consumer = ""
	}
	parts := []string{q.streamName(), q.generation(), consumer, strings.Join(slices.Sorted(slices.Values(filters)), " ")}
	return strings.TrimRight(strings.Join(parts, "/"), "/")
}

func streamConfig(queue string) jetstream.StreamConfig {
	name := streamName(queue)
	return jetstream.StreamConfig{
		Name:        name,
		Description: "Queue " + queue,
		Subjects:    []string{queue, notesSubject(name, "*", "*")},
		Retention:   jetstream.WorkQueuePolicy,
		Storage:     jetstream.FileStorage,
		Discard:     jetstream.DiscardNew,
		AllowDirect: true,
		Metadata:    map[string]string{formatKey: formatVersion, queueKey: queue},
	}
}

func streamName(queue string) string { return assetName(queue) }

// assetName makes a name for a stream or consumer: a readable form of label,
// then a digest of it and of more. The digest keeps A.B apart from A_B, and from
// a.b on a file system that ignores case.
func assetName(label string, more ...string) string {
	const readable, digits = 40, 16
	name := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, label)
	return name[:min(len(name), readable)] + "_" + digest(strings.Join(append([]string{label}, more...), "\x00"))[:digits]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func filtersOf(cfg *jetstream.ConsumerConfig) []string {
	if cfg.FilterSubject != "" {
		return []string{cfg.FilterSubject}
	}
	return cfg.FilterSubjects
}

// covers reports whether filters let a subject through. No filters let all through.
func covers(filters []string, subject string) bool {
	return len(filters) == 0 || subject == "" ||
		slices.ContainsFunc(filters, func(filter string) bool { return server.SubjectsCollide(filter, subject) })
}
