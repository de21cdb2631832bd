package natsjs

import (
	"maps"
	"math"
	"net/textproto"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	maxHeaderSize = math.MaxUint16
	// maxStoredSize is the largest record in JetStream's file store, whatever the
	// server's max payload, less room for the subject.
	maxStoredSize = 32<<20 - 8<<10

	// A header block is "NATS/1.0", a "name: value" line for each value, and an empty line.
	headerFrame = len("NATS/1.0\r\n\r\n")
	lineFrame   = len(": \r\n")

	idHeader = "Nats-Msg-Id"
	maxID    = 256

	// Headers that start with steeringPrefix are orders to the broker, such as to
	// purge the stream. A message's own are sent with originalPrefix before them.
	steeringPrefix = "Nats-"
	originalPrefix = "Original-"

	// nats-server 2.10 misses a message's id if an earlier header's name ends in the same letters.
	// So there a message's own id header travels under a name that differs in case.
	originalID      = originalPrefix + idHeader
	originalIDOn210 = originalPrefix + "Nats-Msg-ID"
)

// wireHeaders returns a copy of a message's headers that is safe to publish.
func wireHeaders(headers message.Headers) message.Headers {
	wire := make(message.Headers, len(headers)+1)
	for name, values := range headers {
		switch {
		case len(values) == 0:
		case strings.HasPrefix(name, steeringPrefix):
			wire[originalPrefix+name] = slices.Concat(headers[originalPrefix+name], values)
		case wire[name] == nil:
			wire[name] = values
		}
	}
	return wire
}

// moveHeader gives a header another name, if the message has it.
func moveHeader(headers map[string][]string, from, to string) {
	if values, found := headers[from]; found {
		headers[to] = slices.Concat(headers[to], values)
		delete(headers, from)
	}
}

// wireID returns an id as it is, or its digest if a header cannot hold it exactly.
func wireID(id string) string {
	if len(id) > maxID || !exactValue(id) {
		return digest(id)
	}
	return id
}

// linesSize is the most bytes that the headers' lines take on the wire.
func linesSize(headers message.Headers) int {
	size := 0
	for name, values := range headers {
		size += lineSize(name, values...)
	}
	return size
}

func lineSize(name string, values ...string) int {
	size := 0
	for _, value := range values {
		size += len(name) + len(value) + lineFrame
	}
	return size
}

// blockSize is the size of a header block whose lines take the given bytes.
func blockSize(lines int) int {
	if lines == 0 {
		return 0
	}
	return headerFrame + lines
}

// wireSize is the size of the header block made from wireHeaders and an id.
func wireSize(headers message.Headers, id string) int {
	lines := linesSize(headers)
	for name, values := range headers {
		if strings.HasPrefix(name, steeringPrefix) {
			lines += len(values) * len(originalPrefix)
		}
	}
	if id != "" {
		lines += lineSize(idHeader, wireID(id))
	}
	return blockSize(lines)
}

func checkHeaders(headers message.Headers) error {
	for name, values := range headers {
		if !validName(name) {
			return failure.Errorf(failure.Own, "header name %.60q must be ASCII with no spaces and none of %s", name, forbiddenInName)
		}
		if slices.ContainsFunc(values, hasLineBreak) {
			return failure.Errorf(failure.Own, "header %.60s holds a line break", name)
		}
	}
	return nil
}

const forbiddenInName = `"(),/:;<=>?@[\]{}`

func validName(name string) bool {
	return name != "" && !strings.ContainsAny(name, forbiddenInName) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
}

func hasLineBreak(value string) bool { return strings.ContainsAny(value, "\r\n") }

// exactValue reports whether a header value survives publishing unchanged.
func exactValue(value string) bool {
	return !hasLineBreak(value) && textproto.TrimString(value) == value
}

// prepend adds values to headers, ahead of any of the same name.
func prepend(headers, values message.Headers) {
	for name := range values {
		headers[name] = slices.Concat(values[name], headers[name])
	}
}

// namesBySize orders headers from the smallest to the largest.
func namesBySize(headers message.Headers) []string {
	sizes := make(map[string]int, len(headers))
	for name, values := range headers {
		sizes[name] = lineSize(name, values...)
	}
	names := slices.Sorted(maps.Keys(headers))
	slices.SortStableFunc(names, func(a, b string) int { return sizes[a] - sizes[b] })
	return names
}

// shorten returns as much of the headers as fits lines of room bytes. The small
// ones go first, so that a long text is cut and the facts beside it are kept.
func shorten(headers message.Headers, room int) message.Headers {
	const ellipsis = "..."
	short := message.Headers{}
	for _, name := range namesBySize(headers) {
		for _, value := range headers[name] {
			if over := lineSize(name, value) - room; over > 0 {
				keep := len(value) - over - len(ellipsis)
				if keep <= 0 {
					continue
				}
				value = strings.ToValidUTF8(value[:keep], "") + ellipsis
			}
			short[name] = append(short[name], value)
			room -= lineSize(name, value)
		}
	}
	return short
}
