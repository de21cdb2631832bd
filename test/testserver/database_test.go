package testserver

import (
	"database/sql"
	"fmt"
	"testing"
)

// connect opens the database as the test's ordinary account.
func connect(t *testing.T, db *Database, addr string) *sql.DB {
	t.Helper()
	source := db.URLVia(addr)
	switch db.Product {
	case "mysql":
		source = fmt.Sprintf("%s:%s@tcp(%s)/%s", db.User, db.Password, addr, db.Name)
	case "sqlite":
		source = db.Name
	}
	conn, err := sql.Open(db.Product, source)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t *testing.T, conn interface {
	Exec(string, ...any) (sql.Result, error)
}, statement string) {
	t.Helper()
	_, err := conn.Exec(statement)
	must(t, err)
}

func eachServer(t *testing.T, test func(*testing.T, *Database)) {
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
	t.Run("mariadb", func(t *testing.T) { test(t, MariaDB(t)) })
}

func TestAccountAndAdminShareAFreshDatabase(t *testing.T) {
	for range 2 { // the second round would meet the first one's tables
		EachDatabase(t, func(t *testing.T, db *Database) {
			db.Exec(t, "CREATE TABLE admins (n int); INSERT INTO admins VALUES (1)")
			conn := connect(t, db, db.Addr)
			execute(t, conn, "CREATE TABLE owned (n int)")
			execute(t, conn, "INSERT INTO admins VALUES (2)")

			tx, err := conn.Begin()
			must(t, err)
			execute(t, tx, "INSERT INTO admins VALUES (4)")
			if got := db.Int(t, "SELECT sum(n) FROM admins WHERE n > ?", 0); got != 3 {
				t.Errorf("beside an open transaction Admin reads %d, want 3", got)
			}
			must(t, tx.Rollback())
		})
	}
}

func TestAccountIsOrdinaryAndNeedsItsPassword(t *testing.T) {
	eachServer(t, func(t *testing.T, db *Database) {
		conn := connect(t, db, db.Addr)
		must(t, conn.Ping())
		if _, err := conn.Exec("CREATE USER another"); err == nil {
			t.Error("the account could create a user")
		}
		mistyped := *db
		mistyped.Password = "mistyped"
		if connect(t, &mistyped, db.Addr).Ping() == nil {
			t.Error("a wrong password was accepted")
		}
	})
}

func TestSessionsCountsOnlyTheAccount(t *testing.T) {
	eachServer(t, func(t *testing.T, db *Database) {
		proxy, url := db.Proxy(t)
		if url != db.URLVia(proxy.Addr()) || url == db.URL {
			t.Errorf("the proxy's URL is %s", url)
		}
		must(t, connect(t, db, db.Addr).Ping())
		must(t, connect(t, db, proxy.Addr()).Ping())
		if got := db.Sessions(t); got != 2 {
			t.Errorf("%d sessions, want 2", got)
		}
		proxy.Cut()
		Eventually(t, "the cut session to end", func() bool { return db.Sessions(t) == 1 })
	})
}

func TestDatabaseIsDroppedDespiteAnOpenTransaction(t *testing.T) {
	for name, open := range map[string]func(testing.TB) *Database{"postgres": Postgres, "mariadb": MariaDB} {
		t.Run(name, func(outer *testing.T) {
			open(outer) // skips here if need be
			var tx *sql.Tx
			outer.Run("leaves it open", func(t *testing.T) {
				db := open(t)
				db.Exec(t, "CREATE TABLE locked (n int)")
				var err error
				tx, err = connect(outer, db, db.Addr).Begin()
				must(t, err)
				execute(t, tx, "INSERT INTO locked VALUES (1)")
			})
			if tx != nil && tx.Commit() == nil {
				outer.Error("the session outlived its database")
			}
		})
	}
}
