package amqp10

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// management is RabbitMQ's pair of links for requests in the manner of HTTP.
type management struct {
	requests *amqp.Sender
	replies  *amqp.Receiver
}

var errOvertaken = failure.Errorf(failure.Transient, "a request reached RabbitMQ before the credit for its answer")

var errConflict = errors.New("RabbitMQ does not accept its properties")

func openManagement(ctx context.Context, session *amqp.Session) (m *management, err error) {
	const address, name = "/management", "management"
	paired, settled := map[string]any{"paired": true}, amqp.SenderSettleModeSettled.Ptr()
	m = &management{}
	// The client sends a receiver's credit in its own time, and a request that overtook
	// it would be refused. Making the sender second gives it a round trip's start.
	m.replies, err = session.NewReceiver(ctx, address, &amqp.ReceiverOptions{Name: name, Properties: paired, RequestedSenderSettleMode: settled, TargetAddress: address, Credit: 1000})
	if err == nil {
		m.requests, err = session.NewSender(ctx, address, &amqp.SenderOptions{Name: name, Properties: paired, SettlementMode: settled, SourceAddress: address})
	}
	return m, err
}

// ask makes a request about a queue, and returns the queue's description. The caller has the turn.
func (c *sharedConnection) ask(ctx context.Context, method, queue string, body any) (_ description, err error) {
	bounded, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if c.management == nil {
		if c.management, err = openManagement(bounded, c.session); err != nil {
			return nil, c.explain(ctx, queue, err)
		}
	}
	request := &amqp.Message{Value: body, Properties: &amqp.MessageProperties{MessageID: rand.Text(), To: new(c.address(queue)), Subject: &method, ReplyTo: new("$me")}}
	var reply *amqp.Message
	if err = c.management.requests.Send(bounded, request, nil); err == nil {
		reply, err = c.management.replies.Receive(bounded, nil)
	}
	if refusal, refused := errors.AsType[*amqp.Error](err); refused && strings.Contains(refusal.Description, "insufficient credit") {
		c.close()
		return nil, errOvertaken
	}
	if err != nil {
		return nil, c.explain(ctx, queue, err)
	}
	status := 0
	if reply.Properties != nil && reply.Properties.Subject != nil {
		status, _ = strconv.Atoi(*reply.Properties.Subject)
	}
	answer, _ := reply.Value.(map[string]any)
	switch {
	case status == http.StatusNotFound:
		return nil, failure.Mark(failure.Environment, fmt.Errorf("queue %s: %w", queue, transport.ErrNoQueue))
	case status == http.StatusConflict:
		return nil, failure.Errorf(failure.Environment, "queue %s: %w: %v", queue, errConflict, reply.Value)
	case status/100 != 2:
		return nil, failure.Errorf(failure.Environment, "queue %s: %d %v", queue, status, reply.Value)
	}
	return answer, nil
}

// Inspect implements transport.Inspector, on RabbitMQ. That counts only the messages
// that wait, so the depth has those that this server holds, but not those of others.
func (b *Broker) Inspect(ctx context.Context, queue string) (transport.QueueState, error) {
	state, err := b.inspect(ctx, queue)
	if err == nil && state.Depth == 0 {
		// A message on its way to one of our receivers is in neither count.
		const travelTime = 20 * time.Millisecond
		time.Sleep(travelTime)
		return b.inspect(ctx, queue)
	}
	return state, err
}

func (b *Broker) inspect(ctx context.Context, queue string) (state transport.QueueState, err error) {
	state.Name = queue
	err = b.inTurn(ctx, func(c *sharedConnection) error {
		if !c.rabbit {
			return fmt.Errorf("it does not say how many messages wait on a queue: %w", errors.ErrUnsupported)
		}
		d, err := c.ask(ctx, http.MethodGet, queue, amqp.Null{})
		state.Depth = uint64(integer(d["message_count"]))
		return err
	})
	for _, r := range b.receivers.All() {
		if r.queue == queue {
			state.Held += r.holding()
		}
	}
	state.Depth += state.Held
	return state, err
}

// Queues implements transport.Inspector. It lists none on a broker that cannot count them.
func (b *Broker) Queues(ctx context.Context) (states []transport.QueueState, err error) {
	b.mu.Lock()
	names := slices.Sorted(maps.Keys(b.limits))
	b.mu.Unlock()
	for _, name := range names {
		switch state, err := b.inspect(ctx, name); {
		case err == nil:
			states = append(states, state)
		case !errors.Is(err, transport.ErrNoQueue) && !errors.Is(err, errors.ErrUnsupported):
			return nil, err
		}
	}
	return states, nil
}
