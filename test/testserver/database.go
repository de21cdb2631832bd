package testserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/integrationserver/integrationserver/internal/faultproxy"
)

// A Database is empty at first, belongs to one test, and goes when that test ends.
type Database struct {
	// Product is "postgres", "mysql" or "sqlite".
	Product string
	// URL is written as in server.conf.yaml. Its account is an ordinary one,
	// made for this database and with all rights in it.
	URL string
	// Addr, Name, User and Password are the parts of URL. SQLite has only a
	// Name: the path of its file.
	Addr, Name, User, Password string
	// Admin is connected to this database as a superuser.
	Admin *sqlx.DB
	// Server is nil for SQLite.
	Server *Server
}

// EachDatabase runs test as the subtests postgres, mariadb and sqlite.
func EachDatabase(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
	t.Run("mariadb", func(t *testing.T) { test(t, MariaDB(t)) })
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
}

func sharedDatabase(t testing.TB, shared *sharedServer, e engine) *Database {
	t.Helper()
	db := newDatabase(t, shared.get(t, e))
	t.Cleanup(func() {
		db.Admin.Close()
		if err := db.administer(e.dialect().drop); err != nil {
			t.Errorf("testserver: %v", err)
		}
	})
	return db
}

func ownDatabase(t testing.TB, e engine, options []Option) *Database {
	t.Helper()
	s, err := newServer(e, options...)
	require(t, err)
	t.Cleanup(s.close)
	s.owner = newDatabase(t, s)
	t.Cleanup(func() { s.owner.Admin.Close() })
	s.admin.Close() // it has no more to do, and would show among the sessions
	return s.owner
}

func newDatabase(t testing.TB, s *Server) *Database {
	t.Helper()
	n, dialect := s.databases.Add(1), s.engine.dialect()
	db := &Database{
		Product:  dialect.product,
		Addr:     s.port.addr(),
		Name:     fmt.Sprint("test", n),
		User:     fmt.Sprint("user", n),
		Password: rand.Text(),
		Server:   s,
	}
	db.URL = db.URLVia(db.Addr)
	require(t, db.administer(dialect.create))
	var err error
	db.Admin, err = s.engine.open(s, db.Name)
	require(t, err)
	return db
}

// administer runs one of a dialect's scripts for this database.
func (db *Database) administer(script []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	fill := strings.NewReplacer("{name}", db.Name, "{user}", db.User, "{password}", db.Password)
	for _, statement := range script {
		if _, err := db.Server.admin.ExecContext(ctx, fill.Replace(statement)); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// URLVia returns URL with addr as its host:port. SQLite's URL has none to replace.
func (db *Database) URLVia(addr string) string {
	if db.Server == nil {
		return db.URL
	}
	u := url.URL{
		Scheme:   db.Product,
		User:     url.UserPassword(db.User, db.Password),
		Host:     addr,
		Path:     db.Name,
		RawQuery: db.Server.engine.dialect().urlQuery,
	}
	return u.String()
}

// Sessions returns how many sessions the server has for URL's account. SQLite
// has no sessions, so there it fails the test.
func (db *Database) Sessions(t testing.TB) int {
	t.Helper()
	db.needServer(t, "sessions to count")
	return int(db.Int(t, db.Server.engine.dialect().sessions, db.User))
}

// CountSessions is Sessions for a goroutine other than the test's.
func (db *Database) CountSessions(ctx context.Context) (sessions int64, err error) {
	err = db.Admin.GetContext(ctx, &sessions, db.Admin.Rebind(db.Server.engine.dialect().sessions), db.User)
	return sessions, err
}

// Exec runs SQL through Admin and fails the test on an error. A ? marks an
// argument on every product; with no arguments there may be several statements.
//
// On PostgreSQL what it creates belongs to the superuser. URL's account may use
// such tables and sequences, but not alter or drop them.
func (db *Database) Exec(t testing.TB, sql string, args ...any) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := db.Admin.ExecContext(ctx, db.bind(sql, args), args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Int runs a query for one integer, in the manner of Exec.
func (db *Database) Int(t testing.TB, sql string, args ...any) int64 {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var n int64
	if err := db.Admin.GetContext(ctx, &n, db.bind(sql, args), args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return n
}

// Proxy starts a fault proxy in front of the server for the rest of the test,
// and returns it with the URL that leads through it. On SQLite it fails the test.
func (db *Database) Proxy(t testing.TB) (proxy *faultproxy.Proxy, url string) {
	t.Helper()
	db.needServer(t, "network to put a proxy in")
	proxy, err := faultproxy.Start(db.Addr)
	require(t, err)
	t.Cleanup(proxy.Close)
	return proxy, db.URLVia(proxy.Addr())
}

func (db *Database) bind(sql string, args []any) string {
	if len(args) == 0 {
		return sql // any ? in it is text or an operator
	}
	return db.Admin.Rebind(sql)
}

func (db *Database) needServer(t testing.TB, what string) {
	t.Helper()
	if db.Server == nil {
		t.Fatalf("testserver: SQLite has no %s", what)
	}
}
