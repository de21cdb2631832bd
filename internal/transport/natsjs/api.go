package natsjs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// JetStream's API is called through a mailbox rather than the jetstream package,
// so that a forbidden or cut-off request fails at once and with its cause.
const apiPrefix = "$JS.API."

// Error codes that the jetstream package does not name.
const (
	codeNone               jetstream.ErrorCode = 0 // older servers pass on errors of replication without one
	codeIncomplete         jetstream.ErrorCode = 10004
	codeNoPeers            jetstream.ErrorCode = 10005
	codeClusterUnavailable jetstream.ErrorCode = 10008
	codeNotLeader          jetstream.ErrorCode = 10009
	codeNoResources        jetstream.ErrorCode = 10023
	codeSequenceNotFound   jetstream.ErrorCode = 10043
	codeCreateFailed       jetstream.ErrorCode = 10049
	codeDeleteFailed       jetstream.ErrorCode = 10057
	codeSubjectsOverlap    jetstream.ErrorCode = 10065
	codeSecondUnfiltered   jetstream.ErrorCode = 10099
	codeFilterNotUnique    jetstream.ErrorCode = 10100
	codeStreamOffline      jetstream.ErrorCode = 10118
	codeConsumerOffline    jetstream.ErrorCode = 10119
	codeRepeatUnderWay     jetstream.ErrorCode = 10158
	codeTooManyRequests    jetstream.ErrorCode = 10167
)

// refusal is JetStream's answer to a request that it will not carry out.
type refusal struct {
	Code        jetstream.ErrorCode `json:"err_code"`
	Description string              `json:"description"`
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s (JetStream error %d)", r.Description, r.Code)
}

func (r *refusal) marked() error {
	// Only the words tell a server that is down, or has just started, from one that is full.
	if r.Code == codeNoPeers && strings.Contains(r.Description, "peer offline") {
		return failure.Mark(failure.Unreachable, r)
	}
	switch r.Code {
	case codeClusterUnavailable, codeStreamOffline, codeConsumerOffline:
		return failure.Mark(failure.Unreachable, r)
	case codeNone, codeIncomplete, codeNotLeader, codeRepeatUnderWay:
		return failure.Mark(failure.Transient, r)
	case codeTooManyRequests:
		return failure.Mark(failure.Overload, r)
	default:
		return failure.Mark(failure.Environment, r)
	}
}

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(codes, r.Code)
}

// fields is the body of a request.
type fields map[string]any

func apiMessage(subject string, body any) (msg nats.Msg, err error) {
	msg.Subject = apiPrefix + subject
	if body != nil {
		msg.Data, err = json.Marshal(body)
	}
	return msg, failure.Mark(failure.Environment, err)
}

// request calls the API, and decodes its answer as a T.
func request[T any](ctx context.Context, l *link, subject string, body any) (*T, error) {
	msg, err := apiMessage(subject, body)
	if err != nil {
		return nil, err
	}
	r, err := l.exchange(ctx, msg)
	err = cmp.Or(l.fault(), err) // a server that is being stopped denies having what it has
	if err == nil {
		err = l.refusalIn(r)
	}
	if err != nil {
		return nil, err
	}
	answer := new(T)
	if err := json.Unmarshal(r.Data, answer); err != nil {
		return nil, failure.Mark(failure.Environment, err)
	}
	return answer, nil
}

// refusalIn returns the error that an answer of the API holds, if any.
func (l *link) refusalIn(r reply) error {
	if r.status() == statusNoResponders && l.clustered { // as from a server that is starting or stopping
		return failure.Errorf(failure.Unreachable, "JetStream does not answer; is it enabled on the cluster?")
	}
	if r.status() == statusNoResponders {
		return failure.Errorf(failure.Environment, "JetStream does not answer; is it enabled on the server?")
	}
	var answer struct{ Error *refusal }
	if err := json.Unmarshal(r.Data, &answer); err != nil {
		return failure.Errorf(failure.Environment, "cannot read JetStream's answer: %w", err)
	}
	if answer.Error != nil {
		return answer.Error.marked()
	}
	return nil
}

func (l *link) streamInfo(ctx context.Context, stream string) (*jetstream.StreamInfo, error) {
	return request[jetstream.StreamInfo](ctx, l, "STREAM.INFO."+stream, nil)
}

// updateStream changes a stream's present settings. The broker takes only the whole of them, so changes take turns.
func (l *link) updateStream(ctx context.Context, q *queue, change func(*jetstream.StreamConfig)) error {
	l.updating.Lock()
	defer l.updating.Unlock()
	info, err := q.sameStream(ctx, l)
	if err != nil {
		return err
	}
	change(&info.Config)
	_, err = request[struct{}](ctx, l, "STREAM.UPDATE."+q.streamName(), info.Config)
	return err
}

// countMessages counts a stream's messages on the subjects that match a filter.
func (l *link) countMessages(ctx context.Context, stream, filter string) (uint64, error) {
	info, err := request[jetstream.StreamInfo](ctx, l, "STREAM.INFO."+stream, fields{"subjects_filter": filter})
	if err != nil {
		return 0, err
	}
	var total uint64
	for _, n := range info.State.Subjects {
		total += n
	}
	return total, nil
}

func (l *link) consumerInfo(ctx context.Context, stream, consumer string) (*jetstream.ConsumerInfo, error) {
	return request[jetstream.ConsumerInfo](ctx, l, "CONSUMER.INFO."+stream+"."+consumer, nil)
}

// putConsumer creates a consumer, or updates it.
func (l *link) putConsumer(ctx context.Context, stream string, cfg jetstream.ConsumerConfig) (*jetstream.ConsumerInfo, error) {
	body := fields{"stream_name": stream, "config": cfg}
	info, err := request[jetstream.ConsumerInfo](ctx, l, "CONSUMER.CREATE."+stream+"."+cfg.Durable, body)
	// A cluster says this while the stream is gaining replicas, or most of its servers are away.
	if l.clustered && hasCode(err, codeNoResources) {
		err = failure.Mark(failure.Unreachable, err)
	}
	return info, err
}

func (l *link) deleteConsumer(ctx context.Context, stream, consumer string) error {
	_, err := request[struct{}](ctx, l, "CONSUMER.DELETE."+stream+"."+consumer, nil)
	return err
}

// list gathers every page of a list of streams or of consumers.
func list[T any](ctx context.Context, l *link, subject string) ([]*T, error) {
	var all []*T
	for {
		page, err := request[struct {
			Total              int
			Streams, Consumers []*T
		}](ctx, l, subject, fields{"offset": len(all)})
		if err != nil {
			return nil, err
		}
		before := len(all)
		all = append(append(all, page.Streams...), page.Consumers...)
		if len(all) >= page.Total || len(all) == before {
			return all, nil
		}
	}
}

type storedMessage struct {
	Subject  string    `json:"subject"`
	Sequence uint64    `json:"seq"`
	Header   []byte    `json:"hdrs"`
	Data     []byte    `json:"data"`
	Time     time.Time `json:"time"`
}

// nextMessage returns the first message at or after a position that matches a
// filter, or nil if there is none.
func (l *link) nextMessage(ctx context.Context, stream, filter string, from uint64) (*storedMessage, error) {
	return l.getMessage(ctx, stream, fields{"seq": from, "next_by_subj": filter})
}

// messageAt returns the message at a position, or nil if there is none.
func (l *link) messageAt(ctx context.Context, stream string, position uint64) (*storedMessage, error) {
	return l.getMessage(ctx, stream, fields{"seq": position})
}

func (l *link) getMessage(ctx context.Context, stream string, which fields) (*storedMessage, error) {
	answer, err := request[struct{ Message *storedMessage }](ctx, l, "STREAM.MSG.GET."+stream, which)
	if hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return nil, nil //nolint:nilnil // an absent message is an answer
	}
	if err != nil {
		return nil, err
	}
	return answer.Message, nil
}
