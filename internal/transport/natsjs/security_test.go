package natsjs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestTLSAndPassword(t *testing.T) {
	t.Parallel()
	serving, trusting := testserver.Certificates(t)
	var log logBuffer
	logger := zerolog.New(&log)
	host := start(t, Config{StoreDir: t.TempDir(), Listen: "127.0.0.1:0", TLS: serving, User: "u", Password: "hunter2", CreateQueues: true, Logger: logger})
	put(t, host, "Q", "a")
	address, isTLS := strings.CutPrefix(host.URL(), "tls://")
	same(t, isTLS, true)

	for _, cfg := range []Config{
		{URL: host.URL(), TLS: trusting, User: "u", Password: "hunter2", Logger: logger},
		{URL: "tls://u:hunter2@" + address, TLS: trusting, Logger: logger},
	} {
		b := start(t, cfg)
		awaitUp(t, b)
		same(t, b.URL(), host.URL())
		same(t, texts(browse(t, b, "Q")), []string{"a"})
	}
	for want, cfg := range map[string]Config{
		"certificate":   {URL: "tls://u:hunter2@" + address, Logger: logger},
		"Authorization": {URL: "tls://u:hunter3@" + address, TLS: trusting, Logger: logger},
	} {
		b := start(t, cfg)
		testserver.Eventually(t, want, func() bool { return strings.Contains(b.Health().Error(), want) })
		fails(t, b.Health(), failure.Unreachable, address)
		same(t, strings.Contains(b.Health().Error(), "hunter"), false)
	}
	same(t, strings.Contains(log.String(), "hunter"), false)
}

func TestTLSIsNotGivenUp(t *testing.T) {
	t.Parallel()
	b := start(t, Config{URL: "tls://" + testserver.NATS(t).Addr})
	testserver.Eventually(t, "the refusal", func() bool { return strings.Contains(b.Health().Error(), "secure") })
}

func TestKeepsTryingAfterARefusedToken(t *testing.T) {
	t.Parallel()
	token := "other"
	s := testserver.NATS(t, func(o *server.Options) { o.Authorization = token })
	b := start(t, Config{URL: "nats://hunter2@" + s.Addr})
	testserver.Eventually(t, "the refusal", func() bool { return strings.Contains(b.Health().Error(), "Authorization") })
	same(t, strings.Contains(b.Health().Error()+b.URL(), "hunter2"), false)
	s.Stop(t)
	token = "hunter2"
	s.Start(t)
	awaitUp(t, b)
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	pair := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		key, err := create()
		ok(t, err)
		public, err := key.PublicKey()
		ok(t, err)
		return key, public
	}
	operator, operatorID := pair(nkeys.CreateOperator)
	account, accountID := pair(nkeys.CreateAccount)
	user, userID := pair(nkeys.CreateUser)
	accountJWT, err := jwt.NewAccountClaims(accountID).Encode(operator)
	ok(t, err)
	userJWT, err := jwt.NewUserClaims(userID).Encode(account)
	ok(t, err)
	seed, err := user.Seed()
	ok(t, err)
	credentials, err := jwt.FormatUserConfig(userJWT, seed)
	ok(t, err)
	file := filepath.Join(t.TempDir(), "user.creds")
	ok(t, os.WriteFile(file, credentials, 0o600))

	resolver := &server.MemAccResolver{}
	ok(t, resolver.Store(accountID, accountJWT))
	s := testserver.NATS(t, func(o *server.Options) {
		o.JetStream, o.TrustedKeys, o.AccountResolver = false, []string{operatorID}, resolver
	})
	b := start(t, Config{URL: s.URL, CredentialsFile: file})
	awaitUp(t, b)
	fails(t, b.Declare(patient(t), transport.Queue{Name: "Q"}), failure.Environment, "JetStream")
	fails(t, start(t, Config{URL: s.URL, CredentialsFile: file + ".missing"}).Health(), failure.Unreachable, "user.creds.missing")
}

func TestPermissions(t *testing.T) {
	t.Parallel()
	s := testserver.NATS(t, func(o *server.Options) {
		deny := func(subjects ...string) *server.SubjectPermission { return &server.SubjectPermission{Deny: subjects} }
		o.Users = []*server.User{
			{Username: "u", Password: "p", Permissions: &server.Permissions{Publish: deny(
				"NO.SEND", "$JS.API.STREAM.CREATE."+streamName("NO.CREATE"),
				"$JS.API.CONSUMER.MSG.NEXT."+streamName("NO.PULL")+".*", "$JS.ACK."+streamName("NO.ACK")+".>",
			)}},
			{Username: "deaf", Password: "p", Permissions: &server.Permissions{Subscribe: deny(">")}},
		}
	})
	b := start(t, Config{URL: s.URL, User: "u", Password: "p", CreateQueues: true})
	awaitUp(t, b)
	const want = "Permissions Violation"
	fails(t, b.Send(patient(t), []transport.Outgoing{{Queue: "NO.SEND"}}), failure.Environment, want)
	fails(t, b.Declare(patient(t), transport.Queue{Name: "NO.CREATE"}), failure.Environment, want)
	_, err := read(t, b, transport.Input{Queue: "NO.PULL"}).Receive(patient(t), wide())
	fails(t, err, failure.Environment, want)
	put(t, b, "NO.ACK", "a")
	r := read(t, b, transport.Input{Queue: "NO.ACK"})
	fails(t, r.Ack(patient(t), ids(take(t, r, 1, wide()))), failure.Environment, want)

	deaf := start(t, Config{URL: s.URL, User: "deaf", Password: "p"})
	testserver.Eventually(t, "the refusal", func() bool { return strings.Contains(deaf.Health().Error(), want) })
}

func TestWithNoCredentialsOtherAccountsAreRefused(t *testing.T) {
	t.Parallel()
	asOther := nats.SetCustomDialer(testserver.OtherAccount(t))
	var log logBuffer
	b := start(t, Config{StoreDir: t.TempDir(), Listen: "127.0.0.1:0", Logger: zerolog.New(&log)})
	_, err := nats.Connect(b.URL(), asOther)
	same(t, errors.Is(err, nats.ErrAuthorization), true)
	same(t, strings.Contains(log.String(), "54321") && strings.Contains(log.String(), "give it a token"), true)
	client(t, b.URL())

	withToken := start(t, Config{StoreDir: t.TempDir(), Listen: "127.0.0.1:0", Token: "hunter2"})
	client(t, withToken.URL(), asOther, nats.Token("hunter2"))
}
