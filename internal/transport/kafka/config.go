// Package kafka is the transport for Kafka. A queue is a topic, and its readers are a consumer group.
package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// Config describes a cluster.
type Config struct {
	// Name appears in errors and logs.
	Name string
	// URL is kafka://host:port, or several of those with commas between.
	URL string
	// User and Password serve if the URL has none. SASL is plain, scram-sha-256 or scram-sha-512, which is the default.
	User, Password, SASL string
	TLS                  *tls.Config
	// SessionTimeout is how long a silent member keeps its partitions; 10 s if not set.
	SessionTimeout time.Duration
	// CreateQueues lets missing topics be created, with the cluster's numbers of partitions and replicas.
	CreateQueues   bool
	MaxMessageSize int
	// Folder is where the broker keeps its own record of offsets, and its reports of lost records.
	Folder string
	Logger zerolog.Logger
}

// Guarantees are those of Kafka.
func Guarantees() transport.Guarantees {
	return transport.Guarantees{StableIdentities: true, Consumers: true, Offsets: true}
}

// CheckURL says what is wrong with a URL, without quoting it.
func CheckURL(text string) error {
	_, _, err := parseURL(text)
	return err
}

func parseURL(text string) (seeds []string, user *url.Userinfo, err error) {
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); len(seeds) > 0 && !strings.Contains(part, "://") {
			part = "kafka://" + part
		}
		u, err := url.Parse(part)
		if err != nil || u.Scheme != "kafka" || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return nil, nil, errors.New("the URL must be kafka://host:port, or several with commas between; percent-encode any punctuation in a password")
		}
		seeds, user = append(seeds, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9092"))), cmp.Or(user, u.User)
	}
	return seeds, user, nil
}

// connectionOptions are those that all of a broker's clients have.
func (c Config) connectionOptions(seeds []string) []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.ClientID("integrationserver"), kgo.DialTimeout(replyTimeout / 2), kgo.MetadataMinAge(250 * time.Millisecond)}
	if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	if c.User != "" {
		options = append(options, kgo.SASL(c.mechanism()))
	}
	return options
}

func (c Config) mechanism() sasl.Mechanism {
	switch c.SASL {
	case "plain":
		return plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()
	case "scram-sha-256":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha256Mechanism()
	}
	return scram.Auth{User: c.User, Pass: c.Password}.AsSha512Mechanism()
}
