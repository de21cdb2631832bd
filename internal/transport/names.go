package transport

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const maxQueueName = 255

// CheckQueueName refuses, as failure.Own, a name that cannot be a queue. One
// rule serves all brokers, so that a flow can move between them.
func CheckQueueName(name string) error {
	if name == "" {
		return failure.Errorf(failure.Own, "the queue name is empty")
	}
	if len(name) > maxQueueName {
		return failure.Errorf(failure.Own, "queue name %.40q... has %d bytes; the limit is %d", name, len(name), maxQueueName)
	}
	if fault := queueNameFault(name); fault != "" {
		return failure.Errorf(failure.Own, "queue name %q %s", name, fault)
	}
	return nil
}

func queueNameFault(name string) string {
	first, _, _ := strings.Cut(name, ".")
	switch {
	case !utf8.ValidString(name):
		return "is not valid UTF-8"
	case strings.ContainsAny(name, "*>"):
		return "holds a wildcard (* or >)"
	case strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return "holds a space or a control character"
	case first == "" || strings.HasSuffix(name, ".") || strings.Contains(name, ".."):
		return "has an empty part: a dot must stand between two words"
	case name[0] == '$':
		return "starts with $, which brokers reserve"
	case strings.HasPrefix(name, "_INBOX") || slices.Contains([]string{"_R_", "_GR_"}, first):
		return "starts with " + first + ", which brokers reserve"
	}
	return ""
}

// NamePart makes any name fit for a part of a queue's name or of a path. A name that has to change gains a digest,
// so that it stays distinct.
func NamePart(name, alsoAllowed string) string {
	const longest = 60
	fit := strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' || strings.ContainsRune(alsoAllowed, r) {
			return r
		}
		return '_'
	}, name)
	if fit == name && len(name) <= longest && !slices.Contains(strings.Split(name, "."), "") && name[0] != '_' {
		return name
	}
	fit = strings.Trim(strings.ReplaceAll(fit[:min(len(fit), longest)], ".", "_"), "_")
	return fmt.Sprintf("%s-%.4x", fit, sha256.Sum256([]byte(name)))
}

// The headers that stand for a message's standard fields, on brokers that have those.
const (
	MessageID     = "Message-Id"
	CorrelationID = "Correlation-Id"
	ReplyTo       = "Reply-To"
	ContentType   = "Content-Type"
	// DeliveryCount is how often the broker says that a delivery has failed. It is never sent on.
	DeliveryCount = "Delivery-Count"
)
