package fault

import (
	"testing"

	"github.com/integrationserver/integrationserver/test/harness"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestMain(m *testing.M) { harness.MainAtFullSpeed(m) }

// A product is a kind of database, and the way to get an empty one.
type product struct {
	name string
	open func(testing.TB) *testserver.Database
}

var (
	postgres = product{"postgres", testserver.Postgres}
	mariaDB  = product{"mariadb", testserver.MariaDB}
	sqlite   = product{"sqlite", testserver.SQLite}

	ownPostgres = product{"postgres", func(t testing.TB) *testserver.Database { return testserver.OwnPostgres(t) }}
	ownMariaDB  = product{"mariadb", func(t testing.TB) *testserver.Database { return testserver.OwnMariaDB(t) }}

	everyDatabase = []product{postgres, mariaDB, sqlite}
	networked     = []product{postgres, mariaDB}
)

type brokerKind string

const (
	// outside is a broker in the test's process, which the server reaches through a fault proxy.
	outside  brokerKind = "outside"
	embedded brokerKind = "embedded"
)

// on runs a case on each of the products, in parallel with all other cases.
func on(t *testing.T, products []product, test func(*testing.T, *testserver.Database)) {
	t.Parallel()
	for _, p := range products {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(t, p.open(t))
		})
	}
}

type brokerCase func(*testing.T, *testserver.Database, brokerKind)

// onBothBrokers runs a case on each product with an outside broker, and on the last with the embedded one too.
func onBothBrokers(t *testing.T, products []product, test brokerCase) {
	t.Parallel()
	for _, p := range products {
		runPair(t, p, outside, test)
	}
	runPair(t, products[len(products)-1], embedded, test)
}

func runPair(t *testing.T, p product, broker brokerKind, test brokerCase) {
	t.Run(p.name+"/"+string(broker), func(t *testing.T) {
		t.Parallel()
		test(t, p.open(t), broker)
	})
}
