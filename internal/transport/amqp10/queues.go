package amqp10

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// deliveryLimit is how often a quorum queue takes a message back before it drops it.
// It is 20 if not set, and -1 means no limit.
const deliveryLimit = "x-delivery-limit"

// description is what RabbitMQ says of a queue. It shows the queue's own arguments, but not what policies add.
// It is nil on other brokers.
type description map[string]any

func (d description) argument(name string) any {
	arguments, _ := d["arguments"].(map[string]any)
	return arguments[name]
}

// integer takes any of AMQP's integer types, and gives zero for anything else.
func integer(value any) int64 {
	n, _ := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return n
}

// ensure describes a queue, which it creates if it is missing and that is allowed. The caller has the turn.
func (b *Broker) ensure(ctx context.Context, c *sharedConnection, queue string) (d description, err error) {
	if !c.rabbit {
		return d, nil
	}
	d, err = c.ask(ctx, http.MethodGet, queue, amqp.Null{})
	if !errors.Is(err, transport.ErrNoQueue) || !b.cfg.CreateQueues {
		return d, err
	}
	// The broker's default type is not known here. Only quorum queues
	// have the limit, and the others refuse the argument.
	unlimited := map[string]any{"durable": true, "arguments": map[string]any{deliveryLimit: int32(-1)}}
	d, err = c.ask(ctx, http.MethodPut, queue, unlimited)
	if errors.Is(err, errConflict) {
		return c.ask(ctx, http.MethodPut, queue, map[string]any{"durable": true})
	}
	return d, err
}

// checkReadable refuses a queue that would lose messages because we read it.
func (b *Broker) checkReadable(queue string, d description) error {
	const drops = "drops a message that has been handed back too often, as it is at each restart and by browse"
	var fault string
	switch limit := d.argument(deliveryLimit); {
	case d["type"] == "stream":
		fault = "is a stream, which keeps no place for its readers; use a classic or quorum queue"
	case d["auto_delete"] == true:
		fault = "is deleted with its messages when its reader stops; declare it without auto-delete"
	case d["type"] != "quorum" || integer(limit) < 0:
		return nil
	case limit != nil:
		fault = fmt.Sprintf("%s; declare it with %s: -1 in place of %v", drops, deliveryLimit, limit)
	case b.cfg.NoDeliveryLimit:
		return nil
	default:
		fault = fmt.Sprintf("%s; declare it with %s: -1, or give it a policy with delivery-limit: -1 "+
			"and set noDeliveryLimit: true on the broker", drops, deliveryLimit)
	}
	return failure.Errorf(failure.Environment, "queue %s %s", queue, fault)
}

// checkKeeps refuses a backout queue that would remove messages before someone has looked at them.
func checkKeeps(queue string, d description) error {
	refuse := func(cause string) error {
		return failure.Errorf(failure.Environment,
			"queue %s would remove backed-out messages, since it %s; change that, or name another backoutQueue",
			queue, cause)
	}
	if d["durable"] == false {
		return refuse("is not durable")
	}
	removing := []string{"x-expires"}
	if d.argument("x-dead-letter-exchange") == nil { // with one, they are only moved, as to be tried again later
		removing = append(removing, "x-message-ttl")
		if overflow := d.argument("x-overflow"); overflow == nil || overflow == "drop-head" {
			removing = append(removing, "x-max-length", "x-max-length-bytes")
		}
	}
	for _, name := range removing {
		if d.argument(name) != nil {
			return refuse("has " + name)
		}
	}
	return nil
}

// checkOnlyReader fails while a queue has another reader, to which later messages must not be preferred.
// That may be a connection of our own which has fallen silent, and whose messages the broker still keeps for it.
func checkOnlyReader(queue string, d description) error {
	if integer(d["consumer_count"]) <= 1 || d.argument("x-single-active-consumer") == true {
		return nil
	}
	return failure.Errorf(failure.Unreachable,
		"queue %s has another reader, which may hold earlier messages; order needs that one to end first", queue)
}
