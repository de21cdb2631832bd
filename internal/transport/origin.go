package transport

import (
	"net/url"
	"strconv"
)

// Origin is how a message first arrived. It stays the same while the server passes the message through queues of
// its own, where each copy has another Identity. Only such a queue may be believed about an origin: on any other,
// a sender could pose as another message.
type Origin struct {
	ID Identity
	// Sent is as in Delivery.
	Sent int64
	// Queue and Route are the queue that it was read from and the HTTP pattern that it matched, if any.
	Queue, Route string
}

// Encode gives a text that fits in a header. Queues hold it, so its form must not change.
func (o Origin) Encode() string {
	fields := url.Values{}
	add := func(name, value, unset string) {
		if value != unset {
			fields.Set(name, value)
		}
	}
	add("source", o.ID.Source, "")
	add("position", strconv.FormatUint(o.ID.Position, 10), "0")
	add("stored", strconv.FormatInt(o.ID.Stored, 10), "0")
	add("key", o.ID.Key, "")
	add("sent", strconv.FormatInt(o.Sent, 10), "0")
	add("queue", o.Queue, "")
	add("route", o.Route, "")
	return fields.Encode()
}

// ParseOrigin undoes Encode. It leaves at zero what is missing.
func ParseOrigin(text string) Origin {
	fields, _ := url.ParseQuery(text)
	o := Origin{Queue: fields.Get("queue"), Route: fields.Get("route")}
	o.ID.Source, o.ID.Key = fields.Get("source"), fields.Get("key")
	o.ID.Position, _ = strconv.ParseUint(fields.Get("position"), 10, 64)
	o.ID.Stored, _ = strconv.ParseInt(fields.Get("stored"), 10, 64)
	o.Sent, _ = strconv.ParseInt(fields.Get("sent"), 10, 64)
	return o
}
