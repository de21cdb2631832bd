package natsjs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// All logs share one stream, in which each has a subject.
const (
	logStream  = "integrationserver-state"
	logSubject = "$integrationserver.state."

	// logHeaderRoom is left for the header of an append.
	logHeaderRoom = 256

	codeWrongLastSequence jetstream.ErrorCode = 10071
	codeAppendUnderWay    jetstream.ErrorCode = 10164
)

var _ transport.Logs = (*Broker)(nil)

func subjectOfLog(log string) string {
	sum := sha256.Sum256([]byte(log))
	return fmt.Sprintf("%s%x", logSubject, sum[:16])
}

// DeclareLogs makes sure of the stream that has the logs.
func (b *Broker) DeclareLogs(ctx context.Context) (maxSize int, err error) {
	l, err := b.link()
	if err != nil {
		return 0, b.named(err)
	}
	info, err := l.streamInfo(ctx, logStream)
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) && b.cfg.CreateQueues {
		info, err = b.createLogStream(ctx, l)
	}
	if err == nil && !keepsLogs(&info.Config) {
		err = failure.Errorf(failure.Environment, "it has other subjects, or removes entries by itself")
	}
	if failure.KindOf(err) == failure.Environment {
		err = fmt.Errorf("the state of nodes needs stream %s: %w; have it created with the subject %s*, "+
			"file storage, limits retention and no limits", logStream, err, logSubject)
	}
	if err != nil {
		return 0, b.named(err)
	}
	maxSize = int(l.conn.MaxPayload())
	if limit := int(info.Config.MaxMsgSize); limit > 0 {
		maxSize = min(maxSize, limit)
	}
	return maxSize - logHeaderRoom, nil
}

func (b *Broker) createLogStream(ctx context.Context, l *link) (*jetstream.StreamInfo, error) {
	info, err := b.createStream(ctx, l, jetstream.StreamConfig{
		Name: logStream, Description: "What the nodes of integrationserver remember",
		Subjects: []string{logSubject + "*"}, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
		Metadata: map[string]string{formatKey: formatVersion},
	})
	if hasCode(err, jetstream.JSErrCodeStreamNameInUse) {
		return l.streamInfo(ctx, logStream) // another server was quicker
	}
	if err == nil && b.embedded != nil {
		b.embedded.store.CopySettings(logStream)
	}
	return info, l.withStoreFull(err)
}

func keepsLogs(cfg *jetstream.StreamConfig) bool {
	discards := cfg.MaxAge > 0 || cfg.MaxMsgsPerSubject > 0 ||
		cfg.Discard == jetstream.DiscardOld && (cfg.MaxMsgs > 0 || cfg.MaxBytes > 0)
	durable := cfg.Storage == jetstream.FileStorage && cfg.Retention == jetstream.LimitsPolicy
	return durable && !discards && covers(cfg.Subjects, subjectOfLog(""))
}

// ReadLog asks the stream's leader, since a replica can be behind.
func (b *Broker) ReadLog(ctx context.Context, log string, after uint64) ([]transport.LogEntry, error) {
	l, err := b.link()
	if err != nil {
		return nil, b.named(err)
	}
	m, err := l.nextMessage(ctx, logStream, subjectOfLog(log), after+1)
	if m == nil {
		return nil, b.aboutLogs(err)
	}
	return []transport.LogEntry{{Position: m.Sequence, Data: m.Data}}, nil
}

// AppendLog adds an entry after the one at last.
func (b *Broker) AppendLog(ctx context.Context, log string, last uint64, data []byte) (uint64, error) {
	l, err := b.link()
	if err != nil {
		return 0, b.named(err)
	}
	header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(last, 10)}}
	r, err := l.exchange(ctx, nats.Msg{Subject: subjectOfLog(log), Header: header, Data: data})
	if err == nil {
		err = l.refusalIn(r)
	}
	if hasCode(err, codeWrongLastSequence, codeAppendUnderWay) {
		return 0, transport.ErrLogMoved
	}
	if err != nil {
		return 0, b.aboutLogs(l.withStoreFull(err))
	}
	var stored jetstream.PubAck
	err = json.Unmarshal(r.Data, &stored)
	return stored.Sequence, b.aboutLogs(failure.Mark(failure.Environment, err))
}

// TrimLog removes the entries before a position.
func (b *Broker) TrimLog(ctx context.Context, log string, before uint64) error {
	l, err := b.link()
	if err != nil {
		return b.named(err)
	}
	_, err = request[struct{}](ctx, l, "STREAM.PURGE."+logStream, fields{"filter": subjectOfLog(log), "seq": before})
	return b.aboutLogs(err)
}

func (b *Broker) aboutLogs(err error) error {
	if err == nil {
		return nil
	}
	return b.named(fmt.Errorf("stream %s: %w", logStream, err))
}
