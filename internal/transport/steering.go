package transport

import (
	"slices"
	"strings"
)

// The headers that a queue, a broker or the server acts on, in lower case. Only those who may write to a queue
// can be trusted with them. A new header of ours belongs under one of these prefixes.
var (
	steeringNames = []string{
		"message-id", "correlation-id", "reply-to", "delivery-count",
		"undecoded-format", "intended-time", "timeout-request", "call-error",
	}
	steeringPrefixes = []string{
		"backout-", "waiting-", "replay-", "cut-", "original-", "integrationserver-",
		"nats-", "kafka-", "amqp-", "jms", "mqmd-", "mqrfh2-", "esql-",
	}
)

// Steers reports whether a header, in whatever case, says where a message goes or how it is treated there.
func Steers(name string) bool {
	name = strings.ToLower(name)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.Contains(steeringNames, name) || slices.ContainsFunc(steeringPrefixes, hasPrefix)
}
