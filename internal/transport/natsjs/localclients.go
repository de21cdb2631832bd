package natsjs

import (
	"crypto/tls"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/sockowner"
)

// localClients admits only this process's account and root to an embedded broker that asks for no credentials.
type localClients struct {
	log    zerolog.Logger
	server atomic.Pointer[server.Server] // set before it listens
}

func newLocalClients(log zerolog.Logger) *localClients {
	return &localClients{log: log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})}
}

// asksForCredentials reports whether the embedded broker's clients must prove who they are.
func (c Config) asksForCredentials() bool {
	return c.User != "" || c.Token != "" || c.TLS != nil && c.TLS.ClientAuth == tls.RequireAndVerifyClientCert
}

// Check implements server.Authentication. The server tells a refused client only "Authorization Violation".
func (g *localClients) Check(client server.ClientAuthentication) bool {
	remote := client.RemoteAddress()
	if remote == nil {
		return false
	}
	if remote.Network() == "pipe" { // from within this process
		return true
	}
	err := sockowner.Check(tcpAddress(g.server.Load().Addr()), tcpAddress(remote))
	if err != nil {
		g.log.Warn().Err(err).Stringer("remote", remote).Msg("refused a client: with no credentials set, the broker " +
			"admits only the server's own account and root; to admit others, give it a token, or a user and password")
	}
	return err == nil
}

// tcpAddress gives the zero address, which no socket has, for one of another kind.
func tcpAddress(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort()
}
