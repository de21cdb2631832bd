package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/amqp10"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
)

// BrokerKind is the protocol of a broker.
type BrokerKind string

// The kinds of broker. IBM MQ is reached by AMQP.
const (
	NATS  BrokerKind = "NATS"
	AMQP  BrokerKind = "AMQP"
	Kafka BrokerKind = "Kafka"
)

func (b *Broker) scheme() string {
	scheme, _, _ := strings.Cut(b.URL, "://")
	return strings.ToLower(strings.TrimSpace(scheme))
}

// Kind is decided by the URL.
func (b *Broker) Kind() BrokerKind {
	switch b.scheme() {
	case "amqp", "amqps", "ibmmq":
		return AMQP
	case "kafka":
		return Kafka
	}
	return NATS
}

// IDUse says what is made of the ids of an AMQP broker's messages.
func (b *Broker) IDUse() amqp10.IDUse {
	switch {
	case b.MessageIDs == nil:
		return amqp10.IDsUsed
	case *b.MessageIDs:
		return amqp10.IDsRequired
	}
	return amqp10.IDsIgnored
}

// UsesTLS reports whether the broker's connections always have TLS.
func (b *Broker) UsesTLS() bool {
	plain := func(url string) bool {
		scheme := (&Broker{URL: url}).scheme()
		return strings.Contains(url, "://") && scheme != "amqps" && scheme != "tls"
	}
	return b.TLS != nil || b.URL != "" && !slices.ContainsFunc(strings.Split(b.URL, ","), plain)
}

// Guarantees needs no connection.
func (b *Broker) Guarantees() transport.Guarantees {
	switch b.Kind() {
	case AMQP:
		return amqp10.Config{MessageIDs: b.IDUse()}.Guarantees()
	case Kafka:
		return kafka.Guarantees()
	default:
		return natsjs.Guarantees()
	}
}

func (b *Broker) checkURL() error {
	switch scheme := b.scheme(); {
	case b.Kind() == AMQP:
		return amqp10.CheckURL(b.URL)
	case b.Kind() == Kafka:
		return kafka.CheckURL(b.URL)
	case scheme != "nats" && scheme != "tls":
		return errors.New("the URL must start with nats://, tls://, kafka://, amqp://, amqps:// or ibmmq://")
	}
	return natsjs.CheckURL(b.URL)
}

// checkKind refuses the settings of other kinds of broker.
func (b *Broker) checkKind(n *document.Node, problems *document.Problems) {
	for key, kind := range map[string]BrokerKind{
		"token": NATS, "credentialsFile": NATS, "replicas": NATS, "sasl": Kafka, "messageIds": AMQP, "noDeliveryLimit": AMQP,
	} {
		if value := n.Get(key); value != nil && kind != b.Kind() {
			problems.Add(value.Pos, "%s is for %s, and this broker is %s", key, kind, b.Kind())
		}
	}
	if create := n.Get("createQueues"); create != nil && b.CreateQueues && b.scheme() == "ibmmq" {
		problems.Add(create.Pos, "IBM MQ's queues cannot be created through its AMQP channel; define them with runmqsc")
	}
}
