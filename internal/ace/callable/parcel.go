package callable

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var (
	destination     = kit.MustLocation("LocalEnvironment.Destination.CallableFlow")
	replyIdentifier = kit.MustLocation("LocalEnvironment.Destination.CallableFlow.Reply.ReplyIdentifier")
)

// newKey is a call's reply identifier in hexadecimal. That fits a CorrelId, where flows may keep it.
func newKey() string {
	id := make([]byte, 24)
	_, _ = rand.Read(id) // it never fails
	return hex.EncodeToString(id)
}

func identifierOf(key string) value.Value {
	id, _ := hex.DecodeString(key) // what is no key of ours identifies no call
	return value.Bytes(string(id))
}

// pack makes a parcel: the message and the local environment, which is all that goes from flow to flow.
func pack(c *flow.Context, t *kit.Trees) (dst []byte, _ error) {
	for _, name := range []kit.Tree{kit.Root, kit.LocalEnvironment} {
		e, err := t.Input(name)
		if err == nil {
			dst, err = packSealed(dst, e, c.Resources().Sealer)
		}
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// unpack returns the message in a parcel, in the place of m. replyTo is the call that it is then to answer, if any.
func unpack(c *flow.Context, m *message.Message, parcel []byte, replyTo value.Value) (*message.Message, error) {
	t := kit.TreesOf(c, m)
	for _, name := range []kit.Tree{kit.Root, kit.LocalEnvironment} {
		e, rest, err := tree.Unpack(parcel)
		if err != nil {
			return nil, err
		}
		unseal(c, e)
		t.Replace(name, e)
		parcel = rest
	}
	stale, err := destination.Find(t)
	if err != nil {
		return nil, err
	}
	if stale != nil {
		stale.Delete()
	}
	if !replyTo.IsNull() {
		e, err := replyIdentifier.Make(t)
		if err != nil {
			return nil, err
		}
		e.SetValue(replyTo)
	}
	return t.Message()
}

// headersOf go beside a parcel. With the Content-Type there, it counts as copied from the input in the flow that gets it.
func headersOf(c *flow.Context, m *message.Message) message.Headers {
	headers := message.Headers{}
	if given := m.Headers()[transport.ContentType]; given != nil {
		headers[transport.ContentType] = given
	}
	return c.Traced(headers)
}

// refuseOverrides keeps a call from going to the node's own target when the message asks for something else.
func refuseOverrides(t *kit.Trees) error {
	folder, err := destination.Find(t)
	if folder == nil {
		return err
	}
	for child := folder.First(); child != nil; child = child.Next() {
		if child.Name() != "Reply" {
			return fmt.Errorf("the override %s.%.60s is not supported", destination, child.Name())
		}
	}
	return nil
}
