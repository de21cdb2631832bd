package server

import (
	"crypto/tls"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/amqp10"
	"github.com/integrationserver/integrationserver/internal/transport/kafka"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
)

type addressedBroker interface {
	transport.Broker
	// URL has no credentials.
	URL() string
}

func (s *Server) openBroker(name string, b config.Broker) (addressedBroker, error) {
	var secure *tls.Config
	if b.TLS != nil {
		secure = b.TLS.Config
	}
	switch b.Kind() {
	case config.AMQP:
		return amqp10.Open(amqp10.Config{
			Name: name, URL: b.URL, User: b.User, Password: b.Password, TLS: secure,
			MessageIDs: b.IDUse(), NoDeliveryLimit: b.NoDeliveryLimit,
			IdleTimeout: b.AckWait, CreateQueues: b.CreateQueues, MaxMessageSize: s.MaxMessageSize(), Logger: s.log,
		})
	case config.Kafka:
		return kafka.Open(kafka.Config{
			Name: name, URL: b.URL, User: b.User, Password: b.Password, SASL: b.SASL, TLS: secure,
			Folder:         filepath.Join(s.folder.BrokerDir(name), "kafka"),
			SessionTimeout: b.AckWait, CreateQueues: b.CreateQueues, MaxMessageSize: s.MaxMessageSize(), Logger: s.log,
		})
	}
	settings := natsjs.Config{
		Name: name, URL: b.URL, User: b.User, Password: b.Password, Token: b.Token, TLS: secure, StoreDir: s.folder.BrokerDir(name),
		AckWait: b.AckWait, Replicas: b.Replicas, CreateQueues: b.CreateQueues, MaxMessageSize: s.MaxMessageSize(), Logger: s.log,
	}
	if b.URL == "" {
		settings.Listen = b.Listen
		settings.SyncAlways, settings.SyncInterval = b.Sync == 0, time.Duration(b.Sync)
	}
	if b.CredentialsFile != nil {
		settings.CredentialsFile = s.cfg.Locate(*b.CredentialsFile)
	}
	broker, err := natsjs.Open(settings)
	if err != nil && settings.Listen != "" && strings.Contains(err.Error(), settings.Listen) {
		return nil, fmt.Errorf("%w; set Brokers.%s.listen in %s to another address, or to none", err, name, config.FileName)
	}
	return broker, err
}
