package testserver

import (
	"crypto/rand"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
)

// superuser is the account behind Database.Admin.
const superuser = "admin"

// An engine knows one database product.
type engine interface {
	// install fills the server's folder, and returns the program that serves it.
	install(s *Server) (program string, err error)
	command(s *Server, p port) command
	// open connects as the superuser; with no name, to no database of a test's.
	open(s *Server, database string) (*sqlx.DB, error)
	dialect() dialect
}

// A dialect is the text that differs between products.
type dialect struct {
	product  string // also the URL's scheme
	urlQuery string
	// create and drop are scripts over {name}, {user} and {password}.
	create, drop []string
	sessions     string // counts the sessions of the user given as its parameter
}

// An Option changes how a test's own server runs.
type Option int

// Durable keeps the product's default durability and buffer sizes, for
// benchmarks and long fault runs. Without it a server is small and never waits
// for the disk; what it has committed still survives [Server.Kill].
const Durable Option = 1

// OffersTLS has the server offer TLS, with a certificate that [Server.Authority] vouches for.
const OffersTLS Option = 2

// A Server is a PostgreSQL or MariaDB server. Only one from [OwnPostgres] or
// [OwnMariaDB] may be stopped, and by one goroutine at a time.
type Server struct {
	engine    engine
	durable   bool
	offersTLS bool
	password  string // the superuser's
	dir       folder
	program   string
	port      port
	process   *process // nil while stopped
	admin     *sqlx.DB
	databases atomic.Int64 // how many it has made
	owner     *Database    // nil on a shared server
}

func newServer(e engine, options ...Option) (_ *Server, err error) {
	s := &Server{engine: e, password: rand.Text()}
	s.durable, s.offersTLS = slices.Contains(options, Durable), slices.Contains(options, OffersTLS)
	if s.dir, err = newFolder(); err != nil {
		return nil, err
	}
	s.program, err = e.install(s)
	if err == nil && s.offersTLS {
		err = s.writeCertificate()
	}
	if err == nil {
		s.port, err = onFreePort(s.start)
	}
	if err != nil {
		s.dir.remove()
		return nil, err
	}
	if s.admin, err = e.open(s, ""); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// Stop shuts the server down cleanly, ending its sessions.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	if p := s.takeProcess(t); p != nil {
		require(t, p.stop())
	}
}

// Kill ends the server as a crash would, so that its next start must recover.
func (s *Server) Kill(t testing.TB) {
	t.Helper()
	if p := s.takeProcess(t); p != nil {
		p.kill()
	}
}

// Start brings a stopped server back with the same port and data, and returns
// when it accepts connections.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	if s.process != nil {
		t.Fatal("testserver: the server is running already")
	}
	require(t, s.start(s.port))
}

func (s *Server) start(p port) (err error) {
	s.process, err = s.engine.command(s, p).serve(s.dir)
	return err
}

func (s *Server) takeProcess(t testing.TB) *process {
	t.Helper()
	if s.owner == nil {
		t.Fatal("testserver: other tests share this server; use OwnPostgres or OwnMariaDB")
	}
	// Drop Admin's idle connections, so that it works at once after Start.
	s.owner.Admin.SetMaxIdleConns(0)
	s.owner.Admin.SetMaxIdleConns(2)
	p := s.process
	s.process = nil
	return p
}

func (s *Server) close() {
	if s.admin != nil {
		s.admin.Close()
	}
	if s.process != nil {
		s.process.kill()
	}
	s.port.release()
	s.dir.remove()
}
