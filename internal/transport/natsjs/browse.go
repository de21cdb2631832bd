package natsjs

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// batchGetSince is the minor version of the first server to send many messages for one direct get.
const batchGetSince = 11

// page collects messages until a window is full.
type page struct {
	source   string
	room     transport.Window
	next     uint64 // the position to go on from
	messages []transport.Delivery
}

func (p *page) full() bool { return p.room.Count <= 0 || p.room.Bytes <= 0 }

func (p *page) add(subject string, header nats.Header, data []byte, position uint64, stored time.Time) {
	size := len(data) + linesSize(map[string][]string(header))
	if p.full() || size > p.room.Bytes && len(p.messages) > 0 {
		p.room = transport.Window{}
		return
	}
	p.room.Count--
	p.room.Bytes -= size
	p.next = position + 1
	id := transport.Identity{Source: p.source, Position: position, Stored: stored.UnixNano()}
	p.messages = append(p.messages, transport.Delivery{ID: id, Data: data, Headers: unpack(subject, header), Sent: id.Stored})
}

// Browse returns the messages after a position. On a stream that keeps what has
// been acknowledged, it starts no earlier than Inspect's First.
func (b *Broker) Browse(ctx context.Context, name string, after uint64, window transport.Window) ([]transport.Delivery, error) {
	p := page{room: normalise(window)}
	err := b.withQueue(ctx, name, func(l *link, q *queue) error {
		if !q.isWorkQueue() {
			reader, err := q.slowestReader(ctx, l)
			if err != nil {
				return err
			}
			if reader != nil {
				after = max(after, reader.AckFloor.Stream)
			}
		}
		if after >= q.stream.State.LastSeq {
			return nil
		}
		q, err := q.withGeneration(ctx, l)
		if err != nil {
			return err
		}
		p.source, p.next = q.source("", q.filters()), after+1
		// Any replica answers a direct get, however far behind it is.
		if q.stream.Config.AllowDirect && !q.replicated() && l.minor >= batchGetSince {
			if done, err := p.readBatch(ctx, l, q); done || err != nil {
				return err
			}
		}
		return p.readSingly(ctx, l, q)
	})
	if err != nil {
		return nil, err
	}
	return p.messages, nil
}

// readBatch fills the page with one direct get. It gives up at a reply that it
// cannot read, such as a message that was stored with malformed headers.
func (p *page) readBatch(ctx context.Context, l *link, q *queue) (done bool, err error) {
	get, err := apiMessage("DIRECT.GET."+q.streamName(), fields{
		"seq": p.next, "next_by_subj": q.pattern(), "batch": p.room.Count, "max_bytes": p.room.Bytes,
	})
	if err != nil {
		return false, err
	}
	err = l.replies.pipeline(ctx, []nats.Msg{get}, func(r reply) (bool, error) {
		position, positionErr := strconv.ParseUint(pop(r.Header, "Nats-Sequence"), 10, 64)
		stored, timeErr := time.Parse(time.RFC3339Nano, pop(r.Header, "Nats-Time-Stamp"))
		if positionErr != nil || timeErr != nil {
			done = r.status() == "204" || r.status() == "404" // the end of the batch, or nothing to send
			return true, nil
		}
		subject := pop(r.Header, "Nats-Subject")
		for _, name := range []string{"Nats-Stream", "Nats-Num-Pending", "Nats-Last-Sequence"} {
			pop(r.Header, name)
		}
		if len(r.Header) == 0 {
			r.Header = nil
		}
		p.add(subject, r.Header, r.Data, position, stored)
		return false, nil
	})
	return done, err
}

// pop removes and returns a header's last value. The server adds its own after
// any that the message was stored with.
func pop(header nats.Header, name string) string {
	values := header[name]
	if len(values) == 0 {
		return ""
	}
	if header[name] = values[:len(values)-1]; len(values) == 1 {
		delete(header, name)
	}
	return values[len(values)-1]
}

func (p *page) readSingly(ctx context.Context, l *link, q *queue) error {
	for !p.full() {
		m, err := l.nextMessage(ctx, q.streamName(), q.pattern(), p.next)
		if m == nil {
			return err
		}
		header, _ := nats.DecodeHeadersMsg(m.Header) // as on delivery, malformed headers count as none
		p.add(m.Subject, header, m.Data, m.Sequence, m.Time)
	}
	return nil
}

// Remove deletes messages by position, without overwriting them on disk.
func (b *Broker) Remove(ctx context.Context, name string, positions []uint64) error {
	return b.withQueue(ctx, name, func(l *link, q *queue) error {
		subject := apiPrefix + "STREAM.MSG.DELETE." + q.streamName()
		requests := make([]nats.Msg, len(positions))
		for i, position := range positions {
			requests[i] = nats.Msg{Subject: subject, Data: fmt.Appendf(nil, `{"seq":%d,"no_erase":true}`, position)}
		}
		return l.replies.pipeline(ctx, requests, func(r reply) (bool, error) {
			if err := l.refusalIn(r); !alreadyGone(err) {
				return true, err
			}
			return true, nil
		})
	})
}

// alreadyGone recognises the server's three ways of saying that there is no such message.
func alreadyGone(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && (r.Code == codeSequenceNotFound || r.Code == codeDeleteFailed &&
		(strings.Contains(r.Description, "no message found") || strings.Contains(r.Description, "stream store EOF")))
}
