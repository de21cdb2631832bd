package admin

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/integrationserver/integrationserver/internal/auth"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/sockowner"
)

// guard decides who may use a route. It looks at headers and the connection, never at a body.
type guard struct {
	keys             *auth.Keyring
	needsCertificate bool
	crossOrigin      *http.CrossOriginProtection
	// checkAccount takes the place of credentials where none are set.
	checkAccount func(*http.Request) error
}

func newGuard(cfg config.AdminListener) guard {
	return guard{
		keys: cfg.Keyring(), needsCertificate: cfg.TLS != nil && cfg.TLS.CAFile != nil,
		crossOrigin: http.NewCrossOriginProtection(), checkAccount: checkAccount,
	}
}

// admit returns the caller, if that is known, even when it refuses them.
func (g guard) admit(route route, r *http.Request) (auth.Identity, error) {
	caller, known := g.keys.Identify(r)
	if err := g.checkOrigin(route, r); err != nil || route.role == auth.Anyone {
		return caller, err
	}
	switch {
	case g.needsCertificate && (r.TLS == nil || len(r.TLS.VerifiedChains) == 0):
		return caller, refusal{http.StatusForbidden, needsCertificate}
	case g.keys.Empty():
		if !g.needsCertificate {
			if err := g.checkAccount(r); err != nil {
				return caller, err
			}
		}
		return auth.Identity{Role: auth.Administrator}, nil
	case !known && r.Header.Get("Authorization") == "":
		return caller, refusal{http.StatusUnauthorized, "the admin API needs a user and password, or a token"}
	case !known:
		return caller, refusal{http.StatusUnauthorized, "the user and password, or the token, are wrong"}
	case !caller.Role.Includes(route.role):
		return caller, refusal{http.StatusForbidden, fmt.Sprintf("%s is a %s, and %s", caller.Name, caller.Role, needsAdministrator)}
	}
	return caller, nil
}

// Two reasons for a 403, which a client has advice on.
const (
	needsCertificate   = "the admin API needs a client certificate"
	needsAdministrator = "only an administrator may make changes or see messages"
)

// checkAccount refuses a caller who runs under another account of this machine.
func checkAccount(r *http.Request) error {
	// No socket has the zero address, so a request that lacks either one is refused.
	server, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	err := sockowner.Check(server.AddrPort(), client)
	if err == nil {
		return nil
	}
	return refusal{http.StatusForbidden, fmt.Sprintf("with no users or tokens, the admin API admits only the server's "+
		"own account and root, and %v; use sudo, or add a user or token under RestAdminListener in %s", err, config.FileName)}
}

// checkOrigin refuses what a page on another site could make a browser send.
func (g guard) checkOrigin(route route, r *http.Request) error {
	foreign := refusal{http.StatusForbidden, "the admin API takes no requests from the pages of other sites"}
	if !g.keys.Empty() {
		// A browser may add a password that it remembers, but lets no other site read the answer.
		if g.crossOrigin.Check(r) != nil {
			return foreign
		}
		return nil
	}
	// A page can point its own name at 127.0.0.1, but cannot change the name that it sends.
	host := (&url.URL{Host: r.Host}).Hostname()
	if byAddress := route.probe && net.ParseIP(host) != nil; !byAddress && !config.IsLoopback(host) {
		return refusal{http.StatusForbidden, "with no users or tokens, the admin API answers only requests addressed to a loopback host"}
	}
	if !fromOwnOrigin(r) && !followsLinkToConsole(r) {
		return foreign
	}
	return nil
}

// fromOwnOrigin is also true of a request that no page made.
func fromOwnOrigin(r *http.Request) bool {
	own := "http://" + r.Host
	if r.TLS != nil {
		own = "https://" + r.Host
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return (origin == "" || strings.EqualFold(origin, own)) && (site == "" || site == "none" || site == "same-origin")
}

func followsLinkToConsole(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Origin") == "" &&
		r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}
