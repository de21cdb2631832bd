package waiting

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/message"
)

const (
	// ownPrefix starts the name of every header that is added to a waiting message.
	ownPrefix = "Waiting-"
	// escapedHeader has one value for each value of a header that cannot travel as it is: NAME:VALUE, both in base64.
	escapedHeader = ownPrefix + "Header"
	// storePrefix starts the headers that the store takes as orders, and idHeader is where it keeps an output's id.
	storePrefix = "Nats-"
	idHeader    = storePrefix + "Msg-Id"
)

// escape hides the headers that the store would refuse or alter, and those that could pass for ours.
func escape(headers message.Headers) message.Headers {
	safe := make(message.Headers, len(headers))
	for name, values := range headers {
		if isPlainName(name) && !slices.ContainsFunc(values, isOddValue) {
			safe[name] = values
			continue
		}
		for _, value := range values {
			safe[escapedHeader] = append(safe[escapedHeader], encode(name)+":"+encode(value))
		}
	}
	return safe
}

// unescape gives the headers that a message had before it waited.
func unescape(stored message.Headers) message.Headers {
	headers := make(message.Headers, len(stored))
	for name, values := range stored {
		if !isReserved(name) {
			headers[name] = values
		}
	}
	for _, pair := range stored[escapedHeader] {
		name, value, _ := strings.Cut(pair, ":")
		name = decode(name)
		headers[name] = append(headers[name], decode(value))
	}
	if len(headers) == 0 {
		return nil
	}
	return headers
}

func isReserved(name string) bool {
	return strings.HasPrefix(name, ownPrefix) || strings.HasPrefix(name, storePrefix)
}

func isPlainName(name string) bool {
	return name != "" && !isReserved(name) && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '-' && r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}

func isOddValue(value string) bool {
	return strings.TrimSpace(value) != value || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' })
}

func encode(text string) string { return base64.RawStdEncoding.EncodeToString([]byte(text)) }

func decode(text string) string {
	decoded, _ := base64.RawStdEncoding.DecodeString(text) // only an edit by hand can have damaged it
	return string(decoded)
}

// headerBytes is at least what headers take on the store.
func headerBytes(headers message.Headers) (size int) {
	for name, values := range headers {
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return size
}
