package callable

import (
	"encoding/hex"
	"fmt"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

type reply struct{}

func (*reply) Prepare(s *flow.Setup) {
	s.Needs(kit.Direction("Destination.CallableFlow.Reply.ReplyIdentifier"))
	s.Supplies()
}

func (n *reply) NewNode() flow.Node { return n }

func (*reply) Process(c *flow.Context, m *message.Message) error {
	t := kit.TreesOf(c, m)
	id, err := callInHand(c, t)
	switch {
	case err != nil:
		return err
	case id.IsNull():
		return fmt.Errorf("there is no call to answer: the message did not come from a CallableFlowInput, and has no %s", replyIdentifier)
	case id.Kind() != value.Blob:
		return fmt.Errorf("%s must be a BLOB, and is %s", replyIdentifier, id.Kind())
	}
	parcel, err := pack(c, t)
	if err != nil {
		return err
	}
	if key := hex.EncodeToString([]byte(id.Raw())); key != c.Identity().Key {
		answerOnCommit(c, key, parcel)
	} else if err := c.Reply(message.New(parcel, nil, message.Blob)); err != nil { // which the ledger keeps for a repeat
		return err
	}
	return c.Send(flow.Out, m)
}

func answerOnCommit(c *flow.Context, key string, parcel []byte) {
	exchange, log := c.Resources().Calls, c.Log()
	c.OnEnd(func(committed bool) {
		if committed && !exchange.Answer(key, parcel) {
			log.Warn().Msg("dropped a reply, since its call had timed out or been answered")
		}
	})
}

// callInHand is the identifier of the call that the message is to answer, or NULL.
func callInHand(c *flow.Context, t *kit.Trees) (value.Value, error) {
	id, err := replyIdentifier.Value(t)
	if in := c.Transit().Input; id.IsNull() && in != nil && in.Step.Type == "CallableFlowInput" {
		id = identifierOf(c.Identity().Key)
	}
	return id, err
}
