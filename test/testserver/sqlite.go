package testserver

import (
	"fmt"
	"os"
	"testing"

	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite" // registers "sqlite"
)

// SQLite returns a new database in a file. It is in WAL mode and Admin waits
// for locks, so a test can read it while the product writes.
func SQLite(t testing.TB) *Database {
	t.Helper()
	// Not t.TempDir: a test's name can hold characters that mean something in a URL.
	dir, err := os.MkdirTemp("", "testserver-")
	require(t, err)
	t.Cleanup(folder(dir).remove)

	path := folder(dir).path("test.db")
	admin, err := sqlx.Connect("sqlite", fmt.Sprintf(
		"%s?_pragma=busy_timeout(%d)&_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)&_txlock=immediate",
		path, patience.Milliseconds()))
	require(t, err)
	t.Cleanup(func() { admin.Close() })
	return &Database{Product: "sqlite", URL: "sqlite:" + path, Name: path, Admin: admin}
}
