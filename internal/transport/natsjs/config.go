package natsjs

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	defaultAckWait     = 10 * time.Second
	minAckWait         = 100 * time.Millisecond
	defaultMessageSize = 4 << 20
	largestMessageSize = 64 << 20
)

// Config describes a broker.
type Config struct {
	// Name appears in errors and logs.
	Name string
	// URL lists an outside broker's servers, nats:// or tls://, separated by
	// commas. Without it the broker is embedded in this process.
	URL string

	// User, Password and Token are presented to an outside broker, and required
	// of the embedded broker's clients. Credentials in the URL come first.
	User, Password, Token string
	// CredentialsFile holds a user JWT and its seed, for an outside broker.
	CredentialsFile string
	// TLS is the client's configuration for an outside broker, and the server's
	// for the embedded one.
	TLS *tls.Config

	// Listen is the embedded broker's host:port. Port 0 picks a free one, and
	// an empty Listen opens none.
	Listen string
	// StoreDir is where the embedded broker keeps its messages, and any broker its reports of lost ones.
	StoreDir string
	// SyncAlways makes the embedded broker sync each write before confirming it.
	// Otherwise it syncs every SyncInterval, by default two minutes.
	SyncAlways   bool
	SyncInterval time.Duration

	// AckWait is how long the messages of a reader that died wait before they
	// are delivered again. The default is ten seconds.
	AckWait time.Duration
	// CreateQueues allows missing queues to be created.
	CreateQueues bool
	// Replicas is how many servers keep each queue that is created. The default is three, or as many as there are.
	Replicas int
	// MaxMessageSize limits the body of a message sent. The default is 4 MiB.
	MaxMessageSize int

	Logger zerolog.Logger
}

func (c Config) withDefaults() Config {
	c.Name = cmp.Or(c.Name, "default")
	c.AckWait = cmp.Or(c.AckWait, defaultAckWait)
	c.MaxMessageSize = cmp.Or(c.MaxMessageSize, defaultMessageSize)
	c.Logger = c.Logger.With().Str("broker", c.Name).Logger()
	return c
}

func (c Config) validate() error {
	switch {
	case c.AckWait < minAckWait:
		return fmt.Errorf("the acknowledgement wait must be at least %s", minAckWait)
	case c.MaxMessageSize < 0 || c.MaxMessageSize > largestMessageSize:
		return errors.New("the message size limit must be between 1 byte and 64 MiB")
	case c.SyncInterval < 0:
		return errors.New("the sync interval must not be negative")
	case c.Password != "" && c.User == "":
		return errors.New("a password needs a user")
	case c.Token != "" && c.User != "":
		return errors.New("give a user or a token, not both")
	case c.URL == "" && c.StoreDir == "":
		return errors.New("the embedded broker needs a folder for its store")
	case c.URL == "" && c.CredentialsFile != "":
		return errors.New("a credentials file is only for an outside broker")
	case c.URL == "" && c.User != "" && c.Password == "":
		return errors.New("the embedded broker's user needs a password")
	}
	return nil
}

// endpoint is one server of a broker.
type endpoint struct {
	scheme, address       string
	user, password, token string
}

func (e endpoint) String() string { return e.scheme + "://" + e.address }

// CheckURL reports why text cannot be Config.URL, without quoting it.
func CheckURL(text string) error {
	_, err := Config{URL: text}.endpoints()
	return err
}

func validPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return text == "" || err == nil
}

// endpoints parses the URL. Its errors quote none of it, because in a malformed
// URL there is no telling which part is the password.
func (c Config) endpoints() ([]endpoint, error) {
	var endpoints []endpoint
	for text := range strings.SplitSeq(c.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || (u.Scheme != "nats" && u.Scheme != "tls") || u.Hostname() == "" || !validPort(u.Port()) ||
			strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
			return nil, errors.New("the URL must be nats://host:port or tls://host:port, or several with commas between; " +
				"percent-encode any punctuation in a password")
		}
		e := c.endpoint(u.Scheme, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "4222")))
		if password, ok := u.User.Password(); ok {
			e.user, e.password, e.token = u.User.Username(), password, ""
		} else if u.User != nil {
			e.user, e.password, e.token = "", "", u.User.Username()
		}
		endpoints = append(endpoints, e)
	}
	return endpoints, nil
}

func (c Config) endpoint(scheme, address string) endpoint {
	return endpoint{scheme: scheme, address: address, user: c.User, password: c.Password, token: c.Token}
}

// Guarantees are those of JetStream.
func Guarantees() transport.Guarantees {
	return transport.Guarantees{StableIdentities: true, DropsRepeats: true, Streams: true, Consumers: true}
}

// Guarantees implements transport.Broker.
func (*Broker) Guarantees() transport.Guarantees { return Guarantees() }
