package database

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
)

// Where a URL says nothing of TLS, a connection that leaves the machine must have it, with a certificate that is
// valid for the host. One that stays on the machine uses TLS if the database offers it.

// The remedies for a database that does not meet that default.
const (
	postgresTLSRemedy = "give the certificate of its authority with sslrootcert=FILE in the URL, " +
		"or do without the check with sslmode=require, or without TLS with sslmode=disable"
	mysqlTLSRemedy = "give the certificate of its authority with sslrootcert=FILE in the URL, " +
		"or do without the check with tls=skip-verify, or without TLS with tls=false " +
		"(in a JDBC policy, sslMode=REQUIRED or sslMode=DISABLED)"
)

// isLoopback reports whether a host can only be this machine. It looks up no name, since the answer could be forged.
func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// staysLocal is isLoopback, unless a test has another judge.
func (c Config) staysLocal(host string) bool {
	if c.loopback != nil {
		return c.loopback(host)
	}
	return isLoopback(host)
}

// postgresLeavesMachine reports whether any of the hosts that the driver may try is another machine.
func postgresLeavesMachine(c pq.Config, cfg Config) bool {
	remote := func(host string, address netip.Addr) bool {
		if address.IsValid() { // the driver dials this, and keeps the name for the certificate
			return !cfg.staysLocal(address.String())
		}
		socket := filepath.IsAbs(host) || strings.HasPrefix(host, "@")
		return !socket && !cfg.staysLocal(host)
	}
	return remote(c.Host, c.Hostaddr) ||
		slices.ContainsFunc(c.Multi, func(other pq.ConfigMultihost) bool { return remote(other.Host, other.Hostaddr) })
}

// trustAuthorities has a MySQL connection accept only certificates from the authorities in a file.
func trustAuthorities(c *gomysql.Config, file string) error {
	pem, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("sslrootcert: %w", err)
	}
	c.TLS.RootCAs = x509.NewCertPool()
	if !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
		return fmt.Errorf("sslrootcert: %s holds no certificate in PEM form", file)
	}
	return nil
}

// explainTLS adds the remedy to an error that the default caused. The remedy is empty if the URL has its own.
func explainTLS(err error, remedy string) error {
	unverified := errors.As(err, new(*tls.CertificateVerificationError))
	notOffered := errors.Is(err, pq.ErrSSLNotSupported) || errors.Is(err, gomysql.ErrNoTLS)
	if remedy == "" || !unverified && !notOffered {
		return err
	}
	return fmt.Errorf("%w; a database on another machine must prove itself by TLS: %s", err, remedy)
}
