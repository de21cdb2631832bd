package amqp10

import (
	"bytes"
	"errors"
	"testing"

	"github.com/Azure/go-amqp"
	"pgregory.net/rapid"

	"github.com/integrationserver/integrationserver/internal/transport"
)

func TestADamagedMessageIsDecodedOrKeptWhole(t *testing.T) {
	sound, err := (&amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true},
		Properties:            &amqp.MessageProperties{MessageID: "id"},
		ApplicationProperties: map[string]any{"n": int32(500)},
		Value:                 []any{map[string]any{"a": []string{"b", "c"}}, []int64{1, 2}, []string{}, 1.5, nil},
	}).MarshalBinary()
	d := decode(sound, false)
	if err != nil || d.Fault != nil {
		t.Fatal(err, d.Fault)
	}
	rapid.Check(t, func(t *rapid.T) {
		damaged := bytes.Clone(sound)
		for range rapid.IntRange(1, 4).Draw(t, "changes") {
			damaged[rapid.IntRange(0, len(sound)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
		}
		d := decode(bytes.Clone(damaged), false)
		if d.Fault != nil && (!bytes.Equal(d.Data, damaged) || d.Headers.Get(transport.Undecoded) == "") {
			t.Errorf("%x became %x, with %v", damaged, d.Data, d.Headers)
		}
	})
}

func TestNestingCannotOverflowTheStack(t *testing.T) {
	deep := append([]byte{0x00, 0x53, 0x77}, bytes.Repeat([]byte{0x00, 0x44}, 8<<20)...)
	d := decode(append(deep, 0x40), false)
	if !errors.Is(d.Fault, errTooDeep) {
		t.Errorf("got %v", d.Fault)
	}
}
