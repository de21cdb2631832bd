package config

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
)

const defaultListen = "127.0.0.1:4222"

// Broker is an entry under Brokers.
type Broker struct {
	URL          string        `key:"url" secret:"true" help:"An outside broker: nats:// or tls:// for NATS, kafka://, amqp://, amqps:// or ibmmq://. NATS and Kafka take several, with commas between. Without it the broker is embedded"`
	Listen       string        `key:"listen" help:"Where the embedded broker takes clients, or none. The default broker listens on 127.0.0.1:4222 unless told otherwise"`
	Sync         Sync          `key:"sync" default:"always" help:"When the embedded broker syncs to disk: always, or an interval such as 2m, which is faster but lets a power cut lose that much"`
	AckWait      time.Duration `key:"ackWait" default:"10s" min:"100ms" max:"1h" help:"How long the messages of a crashed server wait to be delivered again"`
	CreateQueues bool          `key:"createQueues" default:"true" help:"false: a missing queue is an error"`
	Replicas     int           `key:"replicas" min:"1" max:"5" help:"An outside NATS cluster: how many of its servers keep each queue that we create, and the state of our cluster. If not set, three, or as many as it has"`
	MessageIDs   *bool         `key:"messageIds" help:"AMQP and IBM MQ: if not set, a message that has an id is processed exactly once. true: one that has none is backed out. false: ids are ignored, and delivery is at least once"`

	NoDeliveryLimit bool `key:"noDeliveryLimit" default:"false" help:"RabbitMQ: a policy gives its quorum queues delivery-limit -1, which cannot be seen over AMQP"`

	User            string `key:"user" help:"With password: what an outside broker is given, or the embedded one demands"`
	Password        string `key:"password" secret:"true" help:"The user's password"`
	SASL            string `key:"sasl" oneOf:"plain,scram-sha-256,scram-sha-512" help:"Kafka: how the user is checked; scram-sha-512 if not set"`
	Token           string `key:"token" secret:"true" help:"NATS: a token, in place of user and password"`
	CredentialsFile *Path  `key:"credentialsFile" help:"A NATS .creds file, for an outside broker"`
	TLS             *TLS   `key:"tls" help:"TLS to an outside broker, or for the embedded one's clients"`
}

// TLS names the PEM files of a TLS connection.
type TLS struct {
	CAFile   *Path `key:"caFile" help:"The authority that signed the other side; a listener then demands client certificates"`
	CertFile *Path `key:"certFile" help:"This side's certificate"`
	KeyFile  *Path `key:"keyFile" help:"Its private key"`

	// Config is made from the files.
	Config *tls.Config
}

// Sync is the time between syncs to disk; zero means after every write.
type Sync time.Duration

// UnmarshalDocument reads "always" or a duration.
func (s *Sync) UnmarshalDocument(n *document.Node) document.Problems {
	var problems document.Problems
	var interval time.Duration
	if n.Text != "always" && (len(document.Decode(n, &interval)) > 0 || interval <= 0) {
		problems.Add(n.Pos, "sync must be always, or an interval such as 2m")
	}
	*s = Sync(interval)
	return problems
}

// DocumentType names the type on reference pages.
func (Sync) DocumentType() string { return "always or duration" }

// DocumentShape tells schemas what Sync.UnmarshalDocument accepts.
func (Sync) DocumentShape() document.Shape {
	return document.Shape{Form: document.DurationForm, Min: "1ns", Words: []string{"always"}}
}

// Check refuses settings that do not apply to the kind of broker.
func (b *Broker) Check(n *document.Node) document.Problems {
	var problems document.Problems
	if b.Token != "" && b.User != "" {
		problems.Add(n.Get("token").Pos, "give a token or a user, not both")
	}
	if (b.User == "") != (b.Password == "") {
		problems.Add(n.Pos, "user and password go together")
	}
	b.checkKind(n, &problems)
	if n.Get("url") == nil {
		b.checkEmbedded(n, &problems)
		return problems
	}
	for _, key := range []string{"listen", "sync"} {
		if value := n.Get(key); value != nil {
			problems.Add(value.Pos, "%s is for the embedded broker, and this one has a url", key)
		}
	}
	return problems
}

func (b *Broker) checkEmbedded(n *document.Node, problems *document.Problems) {
	if b.CredentialsFile != nil {
		problems.Add(b.CredentialsFile.Pos, "credentialsFile is for an outside broker, and this one has no url")
	}
	if b.Replicas > 1 {
		problems.Add(n.Get("replicas").Pos, "replicas is for an outside broker, and this one has no url")
	}
	if b.TLS != nil && b.TLS.CertFile == nil {
		problems.Add(n.Get("tls").Pos, "the embedded broker needs certFile and keyFile to serve TLS")
	}
	if b.Listen == "" || b.Listen == "none" {
		return
	}
	switch host, port, err := net.SplitHostPort(b.Listen); {
	case err != nil || !isPort(port):
		problems.Add(n.Get("listen").Pos, "listen must be host:port, such as %s, or none", defaultListen)
	case !IsLoopback(host) && b.User == "" && b.Token == "":
		problems.Add(n.Get("listen").Pos, "a broker that listens beyond loopback needs user and password, or token")
	}
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// Check demands a key with a certificate.
func (t *TLS) Check(n *document.Node) document.Problems {
	var problems document.Problems
	if (t.CertFile == nil) != (t.KeyFile == nil) {
		problems.Add(n.Pos, "certFile and keyFile go together")
	}
	return problems
}

func (c *Config) completeBrokers(section *document.Node, problems *document.Problems) {
	if !slices.Contains(Names(c.Brokers), DefaultBroker) {
		entry := document.Entry[Broker]{Key: DefaultBroker}
		*problems = append(*problems, document.Decode(nil, &entry.Value)...)
		c.Brokers = slices.Insert(c.Brokers, 0, entry)
	}
	checkEntryNames("broker", c.Brokers, problems)
	for i := range c.Brokers {
		entry := &c.Brokers[i]
		b := &entry.Value
		if given := section.Get(entry.Key).Get("url"); given != nil {
			if err := b.checkURL(); err != nil {
				problems.Add(given.Pos, "url: %v; leave it out for the embedded broker", err)
			}
		}
		if c.signIn(entry.Key, b); b.SASL != "" && b.Kind() == Kafka && b.User == "" && !strings.Contains(b.URL, "@") {
			problems.Add(section.Get(entry.Key).Get("sasl").Pos, "sasl needs user and password")
		}
		switch {
		case b.Listen == "none":
			b.Listen = ""
		case b.Listen == "" && b.URL == "" && entry.Key == DefaultBroker:
			b.Listen = defaultListen
		}
		if b.CredentialsFile != nil {
			c.read(*b.CredentialsFile, problems)
		}
		if b.TLS != nil {
			c.loadTLS(b.TLS, b.URL == "", problems)
		}
	}
}

func (c *Config) loadTLS(t *TLS, serving bool, problems *document.Problems) {
	t.Config = &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CAFile != nil {
		authorities := x509.NewCertPool()
		if pem := c.read(*t.CAFile, problems); pem != nil && !authorities.AppendCertsFromPEM(pem) {
			problems.Add(t.CAFile.Pos, "%s holds no certificate in PEM form", t.CAFile.Name)
		}
		if serving {
			t.Config.ClientCAs, t.Config.ClientAuth = authorities, tls.RequireAndVerifyClientCert
		} else {
			t.Config.RootCAs = authorities
		}
	}
	if t.CertFile == nil || t.KeyFile == nil {
		return
	}
	certPEM, keyPEM := c.read(*t.CertFile, problems), c.read(*t.KeyFile, problems)
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil && certPEM != nil && keyPEM != nil {
		problems.Add(t.CertFile.Pos, "%v", err)
	}
	t.Config.Certificates = []tls.Certificate{certificate}
}
