package natsjs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Check refuses what Send could never deliver. Until an outside broker has been
// reached once, its own size limit is not known, nor is a queue's before Declare.
func (b *Broker) Check(out transport.Outgoing) error {
	if err := transport.CheckQueueName(out.Queue); err != nil {
		return err
	}
	err := b.checkContent(&out)
	if err == nil {
		err = b.checkStreamLimit(&out)
	}
	return aboutQueue(out.Queue, err)
}

// checkStreamLimit applies the destination's max_msg_size as last seen. Send
// leaves that to the stream, so that raising the limit frees a waiting output.
func (b *Broker) checkStreamLimit(out *transport.Outgoing) error {
	limit := b.queues.maxSize(out.Queue)
	if limit <= 0 {
		return nil
	}
	size := len(out.Data)
	if out.Notes == nil { // otherwise the headers give way
		size += wireSize(out.Headers, out.ID)
	}
	if size <= limit {
		return nil
	}
	b.refreshSoon(out.Queue) // nothing else would show that the limit has been raised
	return failure.Errorf(failure.Own, "the message has %d bytes with its headers; its stream's max_msg_size is %d", size, limit)
}

func (b *Broker) checkContent(out *transport.Outgoing) error {
	if out.Notes != nil {
		for name := range out.Notes {
			if !validName(name) {
				return failure.Errorf(failure.Own, "%.60q cannot be the name of a note", name)
			}
		}
		return b.checkPayload(len(out.Data))
	}
	if len(out.Data) > b.cfg.MaxMessageSize {
		return failure.Errorf(failure.Own, "the message has %d bytes; the message size limit is %d", len(out.Data), b.cfg.MaxMessageSize)
	}
	headers := wireSize(out.Headers, out.ID)
	if headers > maxHeaderSize {
		return failure.Errorf(failure.Own, "the headers have %d bytes; JetStream's limit is %d (64 KiB)", headers, maxHeaderSize)
	}
	if err := checkHeaders(out.Headers); err != nil {
		return err
	}
	if size := len(out.Data) + headers; size > maxStoredSize {
		return failure.Errorf(failure.Own, "the message has %d bytes with its headers; JetStream stores at most %d (just under 32 MiB)", size, maxStoredSize)
	}
	return b.checkPayload(len(out.Data) + headers)
}

func (b *Broker) checkPayload(size int) error {
	if limit := b.maxPayload.Load(); limit > 0 && int64(size) > limit {
		return failure.Errorf(failure.Own, "the message has %d bytes with its headers; the max payload of broker %s is %d", size, b.cfg.Name, limit)
	}
	return nil
}

// Send returns once the broker has stored every message, each queue's in the order given.
func (b *Broker) Send(ctx context.Context, batch []transport.Outgoing) error {
	if len(batch) == 0 {
		return nil
	}
	l, err := b.link()
	if err != nil {
		return b.named(err)
	}
	for i := range batch {
		if i == 0 || batch[i].Queue != batch[i-1].Queue {
			if err := transport.CheckQueueName(batch[i].Queue); err != nil {
				return err
			}
		}
		if err := b.checkContent(&batch[i]); err != nil {
			if batch[i].Notes != nil {
				// A backout copy has nowhere else to go, so the limit has to give way.
				err = failure.Mark(failure.Environment, err)
			}
			return aboutQueue(batch[i].Queue, err)
		}
	}
	if b.embedded == nil {
		return b.named(b.send(ctx, l, batch, func(*transport.Outgoing) {}))
	}
	err = b.embedded.confirmed.sendRest(batch, func(rest []transport.Outgoing, stored func(*transport.Outgoing)) error {
		return b.send(ctx, l, rest, stored)
	})
	if err != nil {
		err = cmp.Or(l.fault(), l.withStoreFull(err))
	}
	return b.named(err)
}

// send calls stored for each message that the broker confirms.
func (b *Broker) send(ctx context.Context, l *link, batch []transport.Outgoing, stored func(*transport.Outgoing)) error {
	// A queue that was deleted since we last looked is found again or created.
	homeless, err := b.publish(ctx, l, batch, stored)
	if err == nil && len(homeless) > 0 {
		homeless, err = b.publish(ctx, l, homeless, stored)
	}
	if err == nil && len(homeless) > 0 {
		err = aboutQueue(homeless[0].Queue, failure.Errorf(failure.Transient, "its stream is not taking messages"))
	}
	return err
}

// flight is publications that may all await their replies at once.
type flight struct {
	requests []nats.Msg
	origins  []int         // the index of each in its batch
	lanes    map[lane]bool // those that have had their one publication
}

// lane is publications of which a later must wait until the earlier is stored.
type lane struct{ queue, name string }

// board adds a publication to the last flight, or begins another where the first of two could fail and the second be stored.
// A limited queue can refuse one and take the next, and a replicated one drops what arrives while its leader changes.
func board(flights []flight, q *queue, out *transport.Outgoing, msg nats.Msg, origin int) []flight {
	if q.limited() || q.replicated() && out.Lane != "" {
		key := lane{q.name, out.Lane}
		if q.limited() {
			key.name = ""
		}
		if flights[len(flights)-1].lanes[key] {
			flights = append(flights, flight{lanes: map[lane]bool{}})
		}
		flights[len(flights)-1].lanes[key] = true
	}
	f := &flights[len(flights)-1]
	f.requests, f.origins = append(f.requests, msg), append(f.origins, origin)
	return flights
}

// publish sends a batch once, and returns the messages that no stream listened for.
func (b *Broker) publish(ctx context.Context, l *link, batch []transport.Outgoing,
	stored func(*transport.Outgoing),
) ([]transport.Outgoing, error) {
	flights, err := b.encodeAll(ctx, l, batch)
	if err != nil {
		return nil, err
	}
	var unheard []int
	for _, f := range flights {
		if len(unheard) > 0 { // it must not overtake those
			unheard = append(unheard, f.origins...)
			continue
		}
		var refuser string
		err := l.replies.pipeline(ctx, f.requests, func(r reply) (bool, error) {
			if r.status() == statusNoResponders {
				unheard = append(unheard, f.origins[r.n])
				return true, nil
			}
			out := &batch[f.origins[r.n]]
			confirmed, err := confirmation(r.Data)
			if confirmed {
				stored(out)
			}
			if err != nil {
				refuser = out.Queue
			}
			return confirmed, aboutQueue(refuser, err)
		})
		if err != nil {
			// A deleted queue shows only as silence if something else subscribes to its subject.
			for i := range batch {
				b.queues.forget(batch[i].Queue)
			}
			if refuser != "" {
				b.refresh(ctx, l, refuser)
			}
			return nil, err
		}
	}
	slices.Sort(unheard)
	var homeless []transport.Outgoing
	for _, i := range unheard {
		b.queues.forget(batch[i].Queue)
		homeless = append(homeless, batch[i])
	}
	return homeless, nil
}

// confirmation reads the reply to a publication. A reply that is not a stream's,
// from some other subscriber to the subject, confirms nothing.
func confirmation(data []byte) (stored bool, err error) {
	if bytes.HasPrefix(data, []byte(`{"stream":"`)) && !bytes.Contains(data, []byte(`"error"`)) {
		return true, nil
	}
	var ack struct {
		Error  *refusal
		Stream string
	}
	if json.Unmarshal(data, &ack) == nil && ack.Error != nil && (ack.Error.Code != 0 || ack.Stream != "") {
		return false, ack.Error.marked()
	}
	return ack.Stream != "", nil
}

// encodeAll returns the publications for a batch, in flights to send one after another.
func (b *Broker) encodeAll(ctx context.Context, l *link, batch []transport.Outgoing) ([]flight, error) {
	flights := []flight{{make([]nats.Msg, 0, len(batch)), make([]int, 0, len(batch)), map[lane]bool{}}}
	packed := map[string]bool{}
	queues := map[string]*queue{}
	for i := range batch {
		out := &batch[i]
		q := queues[out.Queue]
		if q == nil {
			var err error
			if q, err = b.destination(ctx, l, out); err != nil {
				return nil, err
			}
			queues[out.Queue] = q
		}
		msg, err := b.encode(q, out)
		if err != nil {
			return nil, aboutQueue(q.name, err)
		}
		if l.minor == 10 {
			moveHeader(msg.Header, originalID, originalIDOn210)
		}
		if msg.Subject != q.name && out.ID != "" {
			// The id is in the subject, where the broker does not look for repeats.
			copies := notesSubject(q.streamName(), notesKey(out.ID), "*")
			n, err := l.countMessages(ctx, q.streamName(), copies)
			if err != nil && !isMissing(err) {
				return nil, aboutQueue(q.name, err)
			}
			if n > 0 || packed[copies] {
				continue
			}
			packed[copies] = true
		}
		flights = board(flights, q, out, msg, i)
	}
	return flights, nil
}

func (b *Broker) destination(ctx context.Context, l *link, out *transport.Outgoing) (*queue, error) {
	if out.IsBackoutCopy() && !b.queues.isBackout(out.Queue) {
		b.queues.markBackout(out.Queue)
	} else if q := b.queues.get(out.Queue); q != nil && q.approved(l) {
		return q, nil
	}
	return b.ensureDestination(ctx, l, out.Queue)
}

func (b *Broker) encode(q *queue, out *transport.Outgoing) (nats.Msg, error) {
	if out.Notes != nil {
		limit := min(int(b.maxPayload.Load()), maxStoredSize)
		if size := int(q.stream.Config.MaxMsgSize); size > 0 {
			limit = min(limit, size)
		}
		return annotate(q, out, min(limit-len(out.Data), maxHeaderSize))
	}
	msg := nats.Msg{Subject: out.Queue, Data: out.Data}
	if len(out.Headers) > 0 || out.ID != "" {
		msg.Header = nats.Header(wireHeaders(out.Headers))
	}
	if out.ID != "" {
		msg.Header.Set(idHeader, wireID(out.ID))
	}
	return msg, nil
}
