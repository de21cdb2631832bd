package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// identity is a certificate for 127.0.0.1 that is its own authority.
type identity struct {
	certPEM, keyPEM string
	// config serves either side of a connection, and demands the certificate of the other.
	config *tls.Config
}

func newIdentity(t *testing.T) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ok(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	ok(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	ok(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	ok(t, err)
	authorities := x509.NewCertPool()
	authorities.AddCert(pair.Leaf)
	return identity{string(certPEM), string(keyPEM), &tls.Config{
		Certificates: []tls.Certificate{pair}, RootCAs: authorities, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
	}}
}

const tlsFiles = "tls: {caFile: cert.pem, certFile: cert.pem, keyFile: key.pem}"

// startRelay runs relayFlow on a default broker with the given settings.
func startRelay(t *testing.T, broker string, id identity) *harness.Server {
	t.Helper()
	return start(t, "Log: {level: debug}\nDeploy: [app]\nBrokers: {default: {"+broker+"}}",
		"app/relay.flow.yaml", relayFlow, "cert.pem", id.certPEM, "key.pem", id.keyPEM)
}

// passesThrough publishes as a plain NATS client, and finds the message on the far side of the flow.
func passesThrough(t *testing.T, s *harness.Server, url string, options ...nats.Option) {
	t.Helper()
	client, err := nats.Connect(url, options...)
	ok(t, err)
	defer client.Close()
	ok(t, client.Publish("IN", []byte("from outside")))
	ok(t, client.Flush())
	testserver.Eventually(t, "the message passes through", func() bool { return s.Run("", "get", "OUT") == "from outside\n" })
}

func TestAnyNATSClientCanPublishToTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	s := startRelay(t, `listen: "127.0.0.1:0"`, identity{})
	passesThrough(t, s, status(t, s).Brokers[0].URL)
}

func TestTheEmbeddedBrokerDemandsCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	s := startRelay(t, `listen: "127.0.0.1:0", user: feed, password: `+secret+", "+tlsFiles, id)
	url := status(t, s).Brokers[0].URL
	for lacking, options := range map[string][]nats.Option{
		"the password":  {nats.Secure(id.config), nats.UserInfo("feed", secret+"-not")},
		"a certificate": {nats.Secure(&tls.Config{RootCAs: id.config.RootCAs}), nats.UserInfo("feed", secret)},
	} {
		if client, err := nats.Connect(url, options...); err == nil {
			client.Close()
			t.Errorf("a client got in without %s", lacking)
		}
	}
	passesThrough(t, s, url, nats.Secure(id.config), nats.UserInfo("feed", secret))
	keepsSecret(t, s, secret)
}

func TestAnOutsideBrokerWithCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	broker := testserver.NATS(t, func(o *natsserver.Options) {
		o.Username, o.Password, o.TLSConfig, o.TLSVerify, o.TLSTimeout = "flows", secret, id.config, true, 30
	})
	url := "tls://" + broker.Addr
	s := startRelay(t, fmt.Sprintf("url: %q, user: flows, password: %s, %s", url, secret, tlsFiles), id)
	passesThrough(t, s, url, nats.Secure(id.config), nats.UserInfo("flows", secret))
	keepsSecret(t, s, secret)

	for cause, settings := range map[string]string{
		"Authorization": fmt.Sprintf(`url: "tls://flows:%s-not@%s", %s`, secret, broker.Addr, tlsFiles),
		"certificate":   fmt.Sprintf(`url: "tls://flows:%s@%s"`, secret, broker.Addr),
	} {
		s := startRelay(t, settings, id)
		testserver.Eventually(t, "status names the cause", func() bool { return strings.Contains(s.Flow("app/relay").Cause, cause) })
		same(t, "flows", states(t, s), "app/relay=paused")
		keepsSecret(t, s, secret)
	}
}
