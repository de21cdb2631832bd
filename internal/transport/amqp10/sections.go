package amqp10

import (
	"cmp"
	"fmt"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// undecodedFormat is the value of the header transport.Undecoded.
const undecodedFormat = "amqp-1.0"

// decode makes a delivery of an encoded message. One that cannot be decoded has a fault, all its
// bytes as the body, and the headers that could be read. content is the same on every delivery.
func decode(encoded []byte, rabbit bool) (d transport.Delivery, content []byte) {
	m, err := decodeSections(encoded)
	d = decodeFields(m, rabbit)
	if err == nil {
		d.Data, err = decodeBody(m)
	}
	if err == nil {
		d.Fault = transport.CheckDecoded(d.Headers)
		return d, d.Data
	}
	d.Data, d.Fault = encoded, fmt.Errorf("the AMQP message cannot be decoded: %w", err)
	d.Headers[transport.Undecoded] = []string{undecodedFormat}
	return d, bareMessage(encoded)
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
