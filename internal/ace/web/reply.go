package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// badIdentifier is ACE's number for a reply that has no request.
const badIdentifier = 3740

var requestIdentifier = kit.MustLocation("LocalEnvironment.Destination.HTTP.RequestIdentifier")

type reply struct {
	IgnoreFailures bool `key:"ignoreTransportFailures" default:"true" help:"false: the message fails if the client is no longer waiting"`
	DefaultHeaders bool `key:"generateDefaultHttpHeaders" default:"true" help:"Use an HTTPResponseHeader if there is no HTTPReplyHeader, and add a Content-Type"`
}

func (n *reply) Prepare(s *flow.Setup) {
	s.Needs(kit.Direction("Destination.HTTP.RequestIdentifier"))
	s.Supplies()
}

func (n *reply) NewNode() flow.Node { return n }

func (n *reply) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	id, err := identifierOf(c, trees)
	if err != nil {
		return err
	}
	answer, err := n.answer(trees, m)
	if err != nil {
		return err
	}
	switch err := send(c, id, answer); {
	case err == nil:
	case errors.Is(err, httpin.ErrGone) && n.IgnoreFailures:
		c.Log().Debug().Err(err).Msg("dropped a reply")
	case errors.Is(err, httpin.ErrAnswered) && !c.Guarded():
		// ACE fails here with the first reply sent. Ours is not yet, and failing would undo it.
		c.Log().Warn().Err(err).Msg("dropped a reply")
	default:
		text := "the reply cannot be sent: " + err.Error()
		return failure.Public(&value.Error{State: "S99999", Number: badIdentifier, Text: text})
	}
	return c.Send(flow.Out, m)
}

// identifierOf falls back on the flow's own request, as for a local environment that was not copied.
func identifierOf(c *flow.Context, trees *kit.Trees) (string, error) {
	given, err := requestIdentifier.Value(trees)
	switch {
	case err != nil:
		return "", err
	case given.Kind() == value.Blob:
		return given.Raw(), nil
	case !given.IsNull():
		return "", fmt.Errorf("%s must be a BLOB, not %s", requestIdentifier, given.Kind())
	}
	if own := httpin.RequestID(c.Identity()); own != "" {
		return own, nil
	}
	return "", fmt.Errorf("the message did not come from an HTTPInput, and has no %s", requestIdentifier)
}

func (n *reply) answer(trees *kit.Trees, m *message.Message) (transport.Outgoing, error) {
	directions, headers := m.Directions(), message.Headers{}
	if n.DefaultHeaders {
		headers[transport.ContentType] = []string{contentTypeOf(m)}
	} else if root, err := trees.Input(kit.Root); err != nil {
		return transport.Outgoing{}, err
	} else if headers[transport.ContentType] = []string{"application/octet-stream"}; child(root, replyHeader) == nil {
		directions.ReplyHeaders = nil
	}
	maps.Copy(headers, directions.ReplyHeaders)
	status := cmp.Or(headers.Get(httpin.Status), directions.ReplyStatus, "200")
	if code, _ := strconv.Atoi(status); code < 200 || code > 599 {
		return transport.Outgoing{}, fmt.Errorf("the status %.20q is not from 200 to 599", status)
	}
	headers[httpin.Status] = []string{status}
	data, err := m.Bytes()
	return transport.Outgoing{Data: data, Headers: headers}, err
}

// send holds an answer until the commit. One that tells of a failure is sent even if the message then fails.
func send(c *flow.Context, id string, answer transport.Outgoing) error {
	held, err := c.Resources().HTTP.Held(id)
	if err != nil {
		return err
	}
	own, afterFailure := id == httpin.RequestID(c.Identity()), c.Cause() != nil
	if own && afterFailure {
		held.Keep(answer)
	}
	if err := held.Claim(); err != nil {
		return err
	}
	c.OnEnd(func(committed bool) {
		switch {
		case committed:
		case afterFailure && !own:
			held.Answer(answer)
		default:
			held.Unclaim()
		}
	})
	if own { // as an output, which the ledger keeps through a commit that is in doubt
		return c.Reply(message.New(answer.Data, answer.Headers, message.Blob))
	}
	c.OnAcknowledged(func() { held.Answer(answer) })
	return nil
}
