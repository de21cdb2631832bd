package natsjs

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// A message that filled the broker's limits has no room for notes, but its
// subject does not count towards them. So our streams also store the subjects
// $NOTES.STREAM.KEY.PACKED, where KEY is a digest of the message's id and PACKED
// holds further headers.
const (
	notesPrefix = "$NOTES."
	// packedRoom keeps the subject, in base64, within a protocol line of 4 KiB.
	packedRoom = 2700
	// notesReserve is the least room in which notes travel as headers. The choice
	// ignores their real size, so that a repeat with another error text goes the
	// same way as the first copy, and is recognised.
	notesReserve = 4 << 10
	// compactPrefix stands for "Original-Nats-" beside packed notes, since even
	// that renaming could take a message past the limit.
	compactPrefix = "Nats~"
)

func notesSubject(stream, key, packed string) string {
	return notesPrefix + stream + "." + key + "." + packed
}

func notesKey(id string) string { return digest(id)[:32] }

// annotate encodes a message with notes, whose headers may take room bytes.
func annotate(q *queue, out *transport.Outgoing, room int) (nats.Msg, error) {
	room -= headerFrame
	headers := wireHeaders(out.Headers)
	notes := wireHeaders(out.Notes)
	for name, values := range notes {
		notes[name] = oneLine(values)
	}
	id := message.Headers{}
	if out.ID != "" {
		id[idHeader] = []string{wireID(out.ID)}
	}

	spare := room - linesSize(headers)
	if q.takesNotes() && (spare < notesReserve || !allExact(headers)) {
		packed := pack(headers, notes, id, room)
		subject := notesSubject(q.streamName(), notesKey(out.ID), packed)
		return nats.Msg{Subject: subject, Header: nats.Header(headers), Data: out.Data}, nil
	}

	// On a stream that is not ours there may be no room. The notes give way, and then the id.
	// The headers do not, since the copy must be whole.
	maps.DeleteFunc(headers, func(name string, _ []string) bool { return !validName(name) })
	if len(headers) > 0 && linesSize(headers) > room {
		return nats.Msg{}, failure.Errorf(failure.Environment, "stream %s lacks %d bytes of room for a backout copy with "+
			"its headers; raise its max_msg_size or the broker's max_payload, or use a queue outside this stream",
			q.streamName(), linesSize(headers)-room)
	}
	if linesSize(headers)+linesSize(id) <= room {
		prepend(headers, id)
	}
	prepend(headers, shorten(notes, room-linesSize(headers)))
	return nats.Msg{Subject: q.name, Header: nats.Header(headers), Data: out.Data}, nil
}

func oneLine(values []string) []string {
	lines := make([]string, len(values))
	for i, value := range values {
		lines[i] = strings.Join(strings.FieldsFunc(value, func(r rune) bool { return r == '\r' || r == '\n' }), " ")
	}
	return lines
}

func allExact(headers message.Headers) bool {
	for name, values := range headers {
		if !exact(name, values) {
			return false
		}
	}
	return true
}

// exact reports whether nats.go can publish a header unchanged. Other clients
// can store headers that it cannot.
func exact(name string, values []string) bool {
	return validName(name) && !slices.ContainsFunc(values, func(v string) bool { return !exactValue(v) })
}

// pack encodes notes and id for the subject. It moves there too whatever keeps
// headers from being published exactly in room bytes: a client that writes no
// space after the colon can have stored more than we can.
func pack(headers, notes, id message.Headers, room int) string {
	moved := message.Headers{}
	move := func(name string) {
		moved[name] = headers[name]
		delete(headers, name)
	}
	for name, values := range headers {
		if !exact(name, values) || strings.HasPrefix(name, compactPrefix) {
			move(name)
		}
	}
	size := 0
	for name, values := range headers {
		size += lineSize(compact(name), values...)
	}
	for _, name := range namesBySize(headers) {
		if size > room {
			size -= lineSize(compact(name), headers[name]...)
			move(name)
		}
	}
	rename(headers, compact)

	packed := shorten(moved, packedRoom*3/4)
	prepend(packed, id)
	prepend(packed, shorten(notes, packedRoom-linesSize(packed)))
	text := []byte{'\n'} // a subject has no empty parts
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		for _, value := range packed[name] {
			text = append(text, name+":"+value+"\n"...)
		}
	}
	return base64.RawURLEncoding.EncodeToString(text)
}

// unpack returns a stored message's headers, with any that its subject holds.
func unpack(subject string, stored nats.Header) message.Headers {
	moveHeader(stored, originalIDOn210, originalID)
	headers := message.Headers(stored)
	if !strings.HasPrefix(subject, notesPrefix) {
		return headers
	}
	text, err := base64.RawURLEncoding.DecodeString(subject[strings.LastIndexByte(subject, '.')+1:])
	if err != nil {
		return headers
	}
	packed := message.Headers{}
	for line := range strings.SplitSeq(string(text), "\n") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			packed[name] = append(packed[name], value)
		}
	}
	if headers == nil {
		return packed
	}
	rename(headers, expand)
	prepend(headers, packed)
	return headers
}

func compact(name string) string {
	if rest, ok := strings.CutPrefix(name, originalPrefix+steeringPrefix); ok {
		return compactPrefix + rest
	}
	return name
}

func expand(name string) string {
	if rest, ok := strings.CutPrefix(name, compactPrefix); ok {
		return originalPrefix + steeringPrefix + rest
	}
	return name
}

func rename(headers message.Headers, newName func(string) string) {
	for _, name := range slices.Collect(maps.Keys(headers)) {
		if to := newName(name); to != name {
			headers[to] = headers[name]
			delete(headers, name)
		}
	}
}
