package amqp10

import (
	"bytes"
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// A backout copy that its queue cannot take as one message is sent in parts: slices of its encoding, each
// with its id and these properties. Two are numbers, so no header of an output can pass for them.
const (
	partNumber = "Backout-Part"
	partCount  = "Backout-Parts"
	// partSeries differs between attempts to send one copy.
	partSeries = "Backout-Series"
)

const (
	// partOverhead is room for all that a part has besides its slice and the id.
	partOverhead = 200
	// partWait is about how long a reader holds some of a copy's parts. Another reader may have the rest.
	partWait = 5 * time.Second
)

// encodeToFit returns the messages that stand for an output on a link. A limit of zero is none.
func encodeToFit(out *transport.Outgoing, limit int, rabbit bool) ([]*amqp.Message, error) {
	m := encode(out, rabbit)
	if out.Notes == nil || limit == 0 {
		return []*amqp.Message{m}, nil
	}
	whole, err := m.MarshalBinary()
	if err != nil || len(whole) <= limit {
		return []*amqp.Message{m}, err
	}
	if size := limit - partOverhead - len(out.ID); out.IsBackoutCopy() && size > 0 {
		return split(whole, size, m), nil
	}
	// A replay goes to a queue that other programs may read, and those could not join parts.
	m = encodeBare(wire.WithoutIDs(*out), rabbit)
	whole, err = m.MarshalBinary()
	if err == nil && len(whole) > limit {
		err = failure.Errorf(failure.Environment,
			"queue %s: the message has %d bytes; raise the broker's limit of %d", out.Queue, len(whole), limit)
	}
	return []*amqp.Message{m}, err
}

// encodeBare adds nothing of ours but durability. It leaves out the id too, which the ledger knows as backed out.
func encodeBare(out transport.Outgoing, rabbit bool) *amqp.Message {
	m := encode(&out, rabbit)
	m.Properties.MessageID, m.Properties.CreationTime = nil, nil
	if reflect.ValueOf(*m.Properties).IsZero() {
		m.Properties = nil
	}
	delete(m.ApplicationProperties, ownID)
	if len(m.ApplicationProperties) == 0 {
		m.ApplicationProperties = nil
	}
	return m
}

func split(whole []byte, size int, of *amqp.Message) (parts []*amqp.Message) {
	series, pieces := rand.Text(), slices.Collect(slices.Chunk(whole, size))
	for i, piece := range pieces {
		parts = append(parts, &amqp.Message{
			Header:     of.Header,
			Properties: &amqp.MessageProperties{MessageID: of.Properties.MessageID},
			ApplicationProperties: map[string]any{
				partNumber: int32(i + 1), partCount: int32(len(pieces)), partSeries: series,
			},
			Data: [][]byte{piece},
		})
	}
	return parts
}

// part says which slice of a copy a message is. The count is zero if it is none.
type part struct {
	number, count int32
	series        string
}

func partOf(m *amqp.Message) (p part) {
	p.number, _ = m.ApplicationProperties[partNumber].(int32)
	p.count, _ = m.ApplicationProperties[partCount].(int32)
	p.series, _ = m.ApplicationProperties[partSeries].(string)
	if p.number < 1 || p.number > p.count {
		return part{}
	}
	return p
}

// joiner gathers the parts that arrive on one link.
type joiner struct {
	link *amqp.Receiver

	mu sync.Mutex
	// copies has those that are not yet whole, by id.
	copies map[string]*partialCopy
}

type partialCopy struct {
	slices map[part][]byte
	// deliveries include those of attempts that were cut short, which are settled with the one that was not.
	deliveries []*amqp.Message
	expiry     *time.Timer
}

// add returns a copy's encoding and all its deliveries once it is whole, and until then nothing.
func (j *joiner) add(a arrival, delivery *amqp.Message) (whole []byte, deliveries []*amqp.Message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	id := a.Headers.Get(transport.MessageID)
	c := j.copies[id]
	if c == nil {
		c = &partialCopy{slices: map[part][]byte{}}
		c.expiry = time.AfterFunc(partWait+mathrand.N(partWait), func() { j.release(id, c) })
		j.copies[id] = c
	}
	c.slices[a.part], c.deliveries = a.Data, append(c.deliveries, delivery)
	if len(c.slices) < int(a.part.count) {
		return nil, nil
	}
	var pieces [][]byte
	for number := range a.part.count {
		piece, arrived := c.slices[part{number + 1, a.part.count, a.part.series}]
		if !arrived {
			return nil, nil
		}
		pieces = append(pieces, piece)
	}
	c.expiry.Stop()
	delete(j.copies, id)
	return bytes.Join(pieces, nil), c.deliveries
}

// release hands back the parts of a copy that is still not whole.
func (j *joiner) release(id string, c *partialCopy) {
	j.mu.Lock()
	waiting := j.copies[id] == c
	if waiting {
		delete(j.copies, id)
	}
	j.mu.Unlock()
	if !waiting {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
	defer cancel()
	for _, m := range c.deliveries {
		_ = j.link.ReleaseMessage(ctx, m) // failing that, the link has ended, which hands them back too
	}
}
