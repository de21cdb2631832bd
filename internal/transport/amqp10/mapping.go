package amqp10

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// binaryID starts the text of an id that is bytes, as in JMS.
const binaryID = "ID:"

// ownID is the property of a message whose id this server has made, and so gives to no other
// message. Its value is a boolean, so no header of an output can pass for it. Readers do not see it.
const ownID = "IntegrationServerId"

// defaultPriority is that of a message which states none.
const defaultPriority = 4

// encode makes a durable message. Text goes as a string, which IBM MQ makes MQSTR and
// JMS a TextMessage; but not to RabbitMQ, whose older clients expect plain bytes.
func encode(out *transport.Outgoing, rabbit bool) *amqp.Message {
	headers := wire.Headers(out)
	field := func(name string) *string {
		if len(headers[name]) != 1 || !utf8.ValidString(headers[name][0]) {
			return nil
		}
		defer delete(headers, name)
		return &headers[name][0]
	}
	delete(headers, transport.DeliveryCount)
	m := &amqp.Message{
		Header: &amqp.MessageHeader{Durable: true, Priority: defaultPriority},
		Properties: &amqp.MessageProperties{
			MessageID: encodeID(field(transport.MessageID)), CorrelationID: encodeID(field(transport.CorrelationID)),
			ReplyTo: field(transport.ReplyTo), ContentType: field(transport.ContentType), CreationTime: new(time.Now()),
		},
	}
	m.ApplicationProperties = encodeProperties(headers)
	if m.Properties.MessageID == nil || out.ID != "" {
		m.ApplicationProperties[ownID] = true
	}
	if m.Properties.MessageID == nil {
		m.Properties.MessageID = rand.Text()
	}
	if !rabbit && utf8.Valid(out.Data) {
		m.Value = string(out.Data)
	} else {
		m.Data = [][]byte{out.Data}
	}
	return m
}

func encodeID(text *string) any {
	if text == nil {
		return nil
	}
	if digits, marked := strings.CutPrefix(*text, binaryID); marked {
		if id, err := hex.DecodeString(digits); err == nil && hex.EncodeToString(id) == digits {
			return id
		}
	}
	return *text
}

// encodeProperties names the further values of a header NAME#2, NAME#3..., since a property has one.
func encodeProperties(headers message.Headers) map[string]any {
	properties := make(map[string]any, len(headers))
	for name, values := range headers {
		for i, value := range values {
			key := strings.ToValidUTF8(name, "?")
			if i > 0 {
				key += "#" + strconv.Itoa(i+1)
			}
			if properties[key] = value; !utf8.ValidString(value) {
				properties[key] = []byte(value)
			}
		}
	}
	return properties
}

// decodeFields makes a delivery of all but the body.
func decodeFields(m *amqp.Message, rabbit bool) transport.Delivery {
	d := transport.Delivery{Headers: decodeProperties(m.ApplicationProperties), Sent: time.Now().UnixNano()}
	set := func(name string, value any) {
		if text, isText := value.(*string); value != nil && (!isText || text != nil) {
			d.Headers[name] = []string{textOf(value)}
		}
	}
	if p := m.Properties; p != nil {
		set(transport.MessageID, decodeID(p.MessageID))
		set(transport.CorrelationID, decodeID(p.CorrelationID))
		if set(transport.ReplyTo, p.ReplyTo); rabbit && p.ReplyTo != nil && strings.HasPrefix(*p.ReplyTo, rabbitQueues) {
			if name, err := url.PathUnescape(strings.TrimPrefix(*p.ReplyTo, rabbitQueues)); err == nil {
				set(transport.ReplyTo, name)
			}
		}
		set(transport.ContentType, p.ContentType)
		// These go on as properties, so that a backout copy has them, and nothing acts on them.
		set("Amqp-Subject", p.Subject)
		set("Amqp-Content-Encoding", p.ContentEncoding)
		set("Amqp-Group-Id", p.GroupID)
		set("Amqp-Reply-To-Group-Id", p.ReplyToGroupID)
		if p.GroupSequence != nil {
			set("Amqp-Group-Sequence", *p.GroupSequence)
		}
		if p.UserID != nil {
			set("Amqp-User-Id", p.UserID)
		}
		if p.CreationTime != nil {
			d.Sent = p.CreationTime.UnixNano()
		}
	}
	if h := m.Header; h != nil {
		if h.DeliveryCount > 0 {
			set(transport.DeliveryCount, h.DeliveryCount)
		}
		if h.Priority != defaultPriority {
			set("Amqp-Priority", h.Priority)
		}
		if h.TTL > 0 {
			set("Amqp-Ttl", h.TTL.Milliseconds())
		}
	}
	delete(d.Headers, ownID)
	return d
}

func decodeID(id any) any {
	if bytes, binary := id.([]byte); binary {
		return binaryID + hex.EncodeToString(bytes)
	}
	return id
}

func decodeProperties(properties map[string]any) message.Headers {
	headers, rest := message.Headers{}, maps.Clone(properties)
	for _, name := range slices.Sorted(maps.Keys(properties)) { // a name sorts before its further values
		key := name
		for value, found := rest[key]; found; value, found = rest[key] {
			delete(rest, key)
			headers[name] = append(headers[name], textOf(value))
			key = name + "#" + strconv.Itoa(len(headers[name])+1)
		}
	}
	return headers
}

// decodeBody writes a map, a list or a number as JSON.
func decodeBody(m *amqp.Message) ([]byte, error) {
	value := m.Value
	if m.Sequence != nil {
		value = slices.Concat(m.Sequence...)
	}
	switch value := value.(type) {
	case nil:
		return joinData(m), nil
	case string:
		return []byte(value), nil
	case []byte:
		return value, nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("its body cannot be written as JSON: %w", err)
	}
	return data, nil
}

func joinData(m *amqp.Message) []byte {
	if len(m.Data) == 1 {
		return m.Data[0]
	}
	return bytes.Join(m.Data, nil)
}

func textOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case *string:
		return *value
	case []byte:
		return string(value)
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
