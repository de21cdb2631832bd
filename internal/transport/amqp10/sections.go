package amqp10

import (
	"cmp"
	"fmt"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// undecodedFormat is the value of the header transport.Undecoded.
const undecodedFormat = "amqp-1.0"

// arrival is a delivery, with what the receiver needs to identify it.
type arrival struct {
	transport.Delivery
	// content is the same on every delivery.
	content []byte
	// ours is set if this server made its id, and first if the broker vouches that no reader has had it.
	ours, first bool
	part        part
}

// decode reads an encoded message. One that cannot be decoded has a fault, all its
// bytes as the body, and the headers that could be read.
func decode(encoded []byte, rabbit bool) arrival {
	m, err := decodeSections(encoded)
	a := arrival{Delivery: decodeFields(m, rabbit), ours: m.ApplicationProperties[ownID] == true}
	a.first = rabbit && m.Header != nil && m.Header.FirstAcquirer // other brokers may pass on what the sender set
	if err == nil {
		a.Data, err = decodeBody(m)
	}
	if err == nil {
		a.content, a.part, a.Fault = a.Data, partOf(m), transport.CheckDecoded(a.Headers)
		return a
	}
	a.Data, a.Fault = encoded, fmt.Errorf("the AMQP message cannot be decoded: %w", err)
	a.Headers[transport.Undecoded] = []string{undecodedFormat}
	a.content = bareMessage(encoded)
	return a
}

// decodeSections goes on past a section that it cannot decode, and returns the first error.
func decodeSections(encoded []byte) (m *amqp.Message, first error) {
	m = &amqp.Message{}
	for len(encoded) > 0 {
		rest, err := skipValue(encoded, 0)
		if err != nil {
			return m, cmp.Or(first, err)
		}
		first = cmp.Or(first, decodeSection(m, encoded[:len(encoded)-len(rest)]))
		encoded = rest
	}
	return m, first
}

func decodeSection(m *amqp.Message, section []byte) (err error) {
	defer func() {
		// The client panics on some values, such as a map that has a map in a key.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return m.UnmarshalBinary(section)
}

// bareMessage leaves out the header, the annotations and the footer, which a broker may change between deliveries.
func bareMessage(encoded []byte) (bare []byte) {
	for len(encoded) > 0 {
		rest, err := skipValue(encoded, 0)
		if err != nil {
			return append(bare, encoded...)
		}
		code := descriptorOf(encoded)
		if code == 0 || code >= propertiesSection && code != footerSection {
			bare = append(bare, encoded[:len(encoded)-len(rest)]...)
		}
		encoded = rest
	}
	return bare
}
