// Package amqp10 is the transport for AMQP 1.0 brokers: RabbitMQ, IBM MQ through
// its AMQP channel, and others that address a queue by its name.
//
// It keeps to what IBM MQ allows, on every broker: one session on a connection,
// no transactions, no annotations, and ids that are text or bytes.
package amqp10

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// Config describes a broker.
type Config struct {
	// Name appears in errors and logs.
	Name string
	// URL starts with amqp://, amqps:// or ibmmq://. Its path is RabbitMQ's virtual host.
	URL string
	// User and Password serve if the URL has none.
	User, Password string
	// TLS, if set, is used whatever the scheme.
	TLS        *tls.Config
	MessageIDs IDUse
	// NoDeliveryLimit is the user's word that a policy has lifted the limit of RabbitMQ's quorum queues.
	NoDeliveryLimit bool
	// IdleTimeout is how long a connection may be silent; 10 s if not set, and never under 2 s.
	IdleTimeout time.Duration
	// CreateQueues lets missing queues be created, which only RabbitMQ offers.
	CreateQueues   bool
	MaxMessageSize int
	Logger         zerolog.Logger
}

// IDUse says what is made of the ids that messages have.
type IDUse int

const (
	// IDsUsed knows a message by its id, if it has one.
	IDsUsed IDUse = iota
	// IDsRequired also backs out a message that has none.
	IDsRequired
	// IDsIgnored takes every delivery for a new message.
	IDsIgnored
)

// Guarantees needs no connection.
func (c Config) Guarantees() transport.Guarantees {
	return transport.Guarantees{StableIdentities: c.MessageIDs != IDsIgnored, SomeUnidentified: c.MessageIDs == IDsUsed}
}

type endpoint struct {
	scheme, address, virtualHost string
	user, password               string
}

// CheckURL says what is wrong with a URL, without quoting it.
func CheckURL(text string) error {
	_, err := parseURL(text)
	return err
}

func parseURL(text string) (e endpoint, err error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return e, errors.New("the URL must be SCHEME://host:port, with one host; percent-encode any punctuation in a password")
	}
	port, known := map[string]string{"amqp": "5672", "amqps": "5671", "ibmmq": "5672"}[u.Scheme]
	e = endpoint{scheme: u.Scheme, address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)), virtualHost: strings.TrimPrefix(u.Path, "/"), user: u.User.Username()}
	e.password, _ = u.User.Password()
	switch {
	case !known:
		return e, errors.New("the URL must start with amqp://, amqps:// or ibmmq://")
	case e.isMQ() && e.virtualHost != "":
		return e, errors.New("the URL takes no path: the port of the AMQP channel selects the queue manager")
	}
	return e, nil
}

func (e endpoint) isMQ() bool { return e.scheme == "ibmmq" }
