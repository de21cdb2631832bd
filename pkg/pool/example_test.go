package pool_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

func Example() {
	if err := takeOrders(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output: 7 sold
}

func takeOrders(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder

	connector, err := sqlite.NewConnector(filepath.Join(dir, "orders.db"))
	if err != nil {
		return err
	}
	orders, err := pool.New(connector, "sqlite", pool.Config{Name: "ORDERS", InitialSize: 1, MaxSize: 4})
	if err != nil {
		return err
	}
	defer orders.Close(ctx)

	conn, err := orders.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release() // rolls back, if we return before Commit

	if err := conn.Begin(ctx, nil); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "CREATE TABLE orders (qty INTEGER)"); err != nil {
		return err
	}
	for _, qty := range []int{3, 4} {
		if _, err := conn.ExecPrepared(ctx, "INSERT INTO orders VALUES (?)", qty); err != nil {
			return err
		}
	}
	if err := conn.Commit(ctx); err != nil {
		return err
	}

	var sold int
	if err := sqlx.GetContext(ctx, conn, &sold, "SELECT sum(qty) FROM orders"); err != nil {
		return err
	}
	fmt.Println(sold, "sold")
	return nil
}
