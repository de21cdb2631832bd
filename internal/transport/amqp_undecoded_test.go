package transport_test

import (
	"bytes"
	"crypto/rand"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// replacing writes other bytes in the place of some, which lets the client send what it cannot encode.
type replacing struct {
	net.Conn
	old, with []byte
}

func (c replacing) Write(p []byte) (int, error) {
	return c.Conn.Write(bytes.ReplaceAll(p, c.old, c.with))
}

// sendEncoded sends the message that build makes round an encoded value, and returns its bytes.
func (r *rig) sendEncoded(value []byte, build func(value any) *amqp.Message) []byte {
	t := r.t
	filler := bytes.Repeat([]byte{0xee}, len(value)-2)
	encodedFiller := append([]byte{0xa0, byte(len(filler))}, filler...)
	address, err := url.Parse(r.URL)
	ok(t, err)
	socket, err := net.Dial("tcp", address.Host)
	ok(t, err)
	options := &amqp.ConnOptions{ContainerID: rand.Text(), SASLType: amqp.SASLTypePlain(address.User.Username(), r.password())}
	conn, err := amqp.NewConn(t.Context(), replacing{socket, encodedFiller, value}, options)
	ok(t, err)
	defer conn.Close()
	session, err := conn.NewSession(t.Context(), nil)
	ok(t, err)
	sender, err := session.NewSender(t.Context(), "/queues/"+r.queue, nil)
	ok(t, err)

	m := build(filler)
	m.Properties = &amqp.MessageProperties{MessageID: "odd", CorrelationID: "order 7"}
	ok(t, sender.Send(t.Context(), m, nil))
	encoded, err := m.MarshalBinary()
	ok(t, err)
	return bytes.ReplaceAll(encoded, encodedFiller, value)
}

func TestAMQPSetsAsideWholeWhatItCannotDecode(t *testing.T) {
	t.Parallel()
	asBody := func(value any) *amqp.Message { return &amqp.Message{Value: value} }
	asProperty := func(value any) *amqp.Message {
		severalFrames := bytes.Repeat([]byte("body"), 50_000)
		return &amqp.Message{ApplicationProperties: map[string]any{"odd": value}, Data: [][]byte{severalFrames}}
	}
	char := []byte{0x73, 0, 0, 0, 'x'}
	for name, c := range map[string]struct {
		value  []byte
		build  func(any) *amqp.Message
		reason string
	}{
		"a char":               {char, asBody, "char"},
		"a char in a property": {char, asProperty, "char"},
		"a decimal32":          {[]byte{0x74, 1, 2, 3, 4}, asProperty, "decimal32"},
		"a decimal64":          {append([]byte{0x84}, make([]byte, 8)...), asBody, "decimal64"},
		"a decimal128":         {append([]byte{0x94}, make([]byte, 16)...), asBody, "decimal128"},
		"an array of lists":    {[]byte{0xe0, 5, 1, 0xc0, 2, 1, 0x41}, asBody, "array"},
		"a map as a key":       {[]byte{0xc1, 5, 2, 0xc1, 1, 0, 0x41}, asBody, ""},
		"a boolean as a key":   {[]byte{0xc1, 3, 2, 0x42, 0x41}, asBody, "JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rabbitRig(t, true)
			sent := r.sendEncoded(c.value, c.build)
			r.send("next")
			receiver := r.open()
			got := r.receive(receiver, 2)
			odd := got[0]
			if odd.Fault == nil || !strings.Contains(odd.Fault.Error(), c.reason) || !bytes.HasSuffix(odd.Data, sent) {
				t.Fatalf("got %.100x, with the fault %v", odd.Data, odd.Fault)
			}
			same(t, odd.Headers.Get(transport.Undecoded), "amqp-1.0")
			same(t, odd.Headers.Get(transport.CorrelationID), "order 7")
			same(t, string(got[1].Data), "next")
			ok(t, got[1].Fault)

			// The ledger must know it again, though the broker marks it as delivered before.
			r.close(receiver)
			receiver = r.open()
			same(t, identities(r.receive(receiver, 2)), identities(got))
			r.ack(receiver, got)

			backedOut := transport.Outgoing{Queue: r.queue, Data: odd.Data, Headers: odd.Headers}
			replayed := backedOut
			backedOut.Notes = message.Headers{transport.BackoutError: {"undecodable"}}
			backedOut.ID, replayed.ID = "copy", "replay"
			ok(t, r.broker.Send(t.Context(), []transport.Outgoing{backedOut, replayed}))
			copies := r.receive(receiver, 2)
			if !bytes.Equal(copies[0].Data, odd.Data) || copies[0].Fault != nil || copies[1].Fault == nil {
				t.Errorf("the copy has %d bytes and the fault %v, and once replayed %v", len(copies[0].Data), copies[0].Fault, copies[1].Fault)
			}
		})
	}
}
