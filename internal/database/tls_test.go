package database

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lib/pq"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

// This test opens no connection.
func TestWhichURLsVerifyTLS(t *testing.T) {
	for url, want := range map[string]bool{
		"postgres://db.example/d":                         true,
		"postgres://localhost.example/d":                  true,
		"postgres://localhost,db.example/d":               true,
		"postgres:///d?host=db.example":                   true,
		"postgres://localhost/d?hostaddr=192.0.2.1":       true,
		"postgres://db.example/d?sslnegotiation=direct":   true,
		"postgres://db.example/d?sslmode=prefer":          false,
		"postgres://db.example/d?hostaddr=127.0.0.1":      false,
		"postgres://LOCALHOST,127.0.0.2,[::1]/d":          false,
		"postgres:///d?host=/run/postgresql":              false,
		"mysql://db.example/d":                            true,
		"mariadb://127.0.0.1.example/d":                   true,
		"mysql://[2001:db8::1]/d":                         true,
		"mysql://localhost/d?sslrootcert=ca.pem":          true,
		"mysql://db.example/d?tls=false":                  false,
		"mysql://db.example/d?tls=skip-verify":            false,
		"mysql://db.example/d?socket=/run/mysqld/my.sock": false,
		"mysql://[::1]/d":                                 false,
		"mysql:///d":                                      false,
	} {
		a, err := parseURL(url)
		must(t, err)
		d, err := newDialect(a, Config{})
		must(t, err)
		switch d := d.(type) {
		case *postgres:
			same(t, url, d.driver.SSLMode == pq.SSLModeVerifyFull, want)
		case *mysql:
			c := d.driver
			same(t, url, c.TLS != nil && !c.TLS.InsecureSkipVerify && !c.AllowFallbackToPlaintext, want)
		}
	}
	wantError(t, CheckURL("mysql://h/d?tls=preferred&sslrootcert=ca.pem"), "no effect")
}

func asRemote(url string) Config {
	return Config{URL: url, loopback: func(string) bool { return false }}
}

func withoutOptions(url string) string {
	bare, _, _ := strings.Cut(url, "?")
	return bare
}

func TestTLSIsUsedWhereOfferedAndVerifiedBeyondLoopback(t *testing.T) {
	t.Parallel()
	for _, start := range []func(testing.TB, ...testserver.Option) *testserver.Database{
		testserver.OwnPostgres, testserver.OwnMariaDB,
	} {
		db := start(t, testserver.OffersTLS)
		url := withoutOptions(db.URL)
		encrypted := pick(db, "SELECT count(*) FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl",
			"SELECT count(*) FROM information_schema.session_status WHERE variable_name = 'SSL_CIPHER' AND variable_value <> ''", "")
		for _, cfg := range []Config{
			{URL: url},
			asRemote(url + "?sslrootcert=" + db.Server.Authority()),
			asRemote(url + pick(db, "?sslmode=require", "?tls=skip-verify", "")),
		} {
			wantRows(t, acquire(t, openSource(t, cfg)), encrypted, nil, int64(1))
		}
		_, err := openSource(t, asRemote(url)).Acquire(t.Context())
		wantKind(t, err, failure.Unreachable, "certificate", "sslrootcert=FILE")
	}
}

func TestADatabaseWithoutTLSIsRefusedBeyondLoopback(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testserver.Database) {
		url, remedy := withoutOptions(db.URL), pick(db, "sslmode=disable", "tls=false", "")
		_, err := openSource(t, asRemote(url)).Acquire(t.Context())
		wantKind(t, err, failure.Unreachable, remedy)
		acquire(t, openSource(t, asRemote(url+"?"+remedy)))
		acquire(t, openSource(t, Config{URL: url}))
	})
}

func TestNewSQLiteFilesArePrivate(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes here")
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "shared.db"), nil, 0o600))
	must(t, os.Chmod(filepath.Join(dir, "shared.db"), 0o660))
	for name, want := range map[string]fs.FileMode{"new.db": 0o600, "shared.db": 0o660} {
		acquire(t, openSource(t, Config{URL: "sqlite:" + name, Dir: dir, SetupScript: "CREATE TABLE t (a)"}))
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(filepath.Join(dir, name+suffix))
			must(t, err)
			same(t, name+suffix, info.Mode().Perm(), want)
		}
	}
	_, err := openSource(t, Config{URL: "sqlite:absent.db?mode=rw", Dir: dir}).Acquire(t.Context())
	wantKind(t, err, failure.Unreachable, "absent.db")
}
