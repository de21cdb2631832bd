package amqp10

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/wire"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// replyTimeout is the longest that a call waits for the broker's next answer.
const replyTimeout = 10 * time.Second

// leastIdleTimeout is what RabbitMQ can keep to. The client asks for a heartbeat in half the time, which RabbitMQ counts in whole seconds.
const leastIdleTimeout = 2 * time.Second

// rabbitQueues starts the address of a queue on RabbitMQ.
const rabbitQueues = "/queues/"

// queueCapability makes IBM MQ, and JMS brokers, take an address for a queue and not a topic.
var queueCapability = []string{"queue"}

// connection is one socket with its one session. It is never mended, only replaced.
type connection struct {
	socket  net.Conn
	conn    *amqp.Conn
	session *amqp.Session
	// rabbit is set for RabbitMQ, which has addresses and a management link of its own.
	rabbit bool
}

// dial makes a connection. If verbatim is set, its messages arrive as a verbatimConn gives them.
func (b *Broker) dial(ctx context.Context, verbatim bool) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout/2)
	defer cancel()
	e := b.endpoint
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", e.address)
	if err != nil {
		return nil, failure.Mark(failure.Unreachable, err)
	}
	c := &connection{socket: socket}
	defer context.AfterFunc(ctx, c.cut)() // the handshake does not watch ctx

	host, _, _ := net.SplitHostPort(e.address)
	if e.scheme == "amqps" || b.cfg.TLS != nil {
		secure := cmp.Or(b.cfg.TLS, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
		secure.ServerName = cmp.Or(secure.ServerName, host)
		socket = tls.Client(socket, secure)
	}
	if verbatim {
		socket = newVerbatimConn(socket)
	}
	options := &amqp.ConnOptions{
		ContainerID: "integrationserver_" + rand.Text(), // the client's own may have a hyphen, which IBM MQ does not allow
		HostName:    host, IdleTimeout: b.cfg.IdleTimeout, WriteTimeout: replyTimeout, MaxSessions: 1, SASLType: amqp.SASLTypeAnonymous(),
	}
	if e.virtualHost != "" {
		options.HostName = "vhost:" + e.virtualHost
	}
	if e.user != "" {
		options.SASLType = amqp.SASLTypePlain(e.user, e.password)
	}
	if c.conn, err = amqp.NewConn(ctx, socket, options); err == nil {
		c.rabbit = !e.isMQ() && c.conn.Properties()["product"] == "RabbitMQ"
		c.session, err = c.conn.NewSession(ctx, nil)
	}
	if err != nil {
		c.cut()
		if e.virtualHost != "" { // RabbitMQ hangs up without a word if there is none of that name
			err = fmt.Errorf("virtual host %s: %w", e.virtualHost, err)
		}
		return nil, failure.Errorf(failure.Unreachable, "cannot connect to %s: %w", e.address, err)
	}
	return c, nil
}

func (c *connection) alive() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.conn.Done():
		return false
	default:
		return true
	}
}

// cut ends the connection without a word, and with it every call that waits on it.
func (c *connection) cut() { _ = c.socket.Close() }

// close says goodbye if the broker listens.
func (c *connection) close() {
	if c != nil {
		defer time.AfterFunc(time.Second, c.cut).Stop()
		_ = c.conn.Close() // the error only says how it had ended
		c.cut()
	}
}

func (c *connection) address(queue string) string {
	if c.rabbit {
		return rabbitQueues + url.PathEscape(queue)
	}
	return queue
}

// explain gives a kind to an error of the client. Whatever it was, the connection is then in doubt, and is ended.
func (c *connection) explain(ctx context.Context, queue string, err error) error {
	if err == nil {
		return nil
	}
	defer c.close()
	refusal, stated := errors.AsType[*amqp.Error](err)
	switch {
	case ctx.Err() != nil:
		return wire.Interrupted(ctx)
	case !stated || refusal.Condition == amqp.ErrCondConnectionForced:
		return failure.Errorf(failure.Unreachable, "the connection was lost: %w", err)
	}
	return refused(queue, refusal)
}

func refused(queue string, refusal *amqp.Error) error {
	if refusal.Condition == amqp.ErrCondNotFound || refusal.Condition == amqp.ErrCondResourceDeleted {
		return failure.Mark(failure.Environment, fmt.Errorf("queue %s: %w", queue, transport.ErrNoQueue))
	}
	return failure.Errorf(failure.Environment, "queue %s: %s: %s", queue, refusal.Condition, refusal.Description)
}
