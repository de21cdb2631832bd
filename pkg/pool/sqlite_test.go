package pool_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"

	"github.com/integrationserver/integrationserver/pkg/pool"
)

func TestWithARealDriver(t *testing.T) {
	connector, err := sqlite.NewConnector(filepath.Join(t.TempDir(), "test.db"))
	wantErr(t, err, nil)
	p, err := pool.New(connector, "sqlite", pool.Config{MaxSize: 1})
	wantErr(t, err, nil)
	defer func() { wantErr(t, p.Close(t.Context()), nil) }()
	ctx := t.Context()

	borrowing := func(name string, test func(*testing.T, *pool.Conn)) {
		t.Run(name, func(t *testing.T) {
			c, err := p.Acquire(ctx)
			wantErr(t, err, nil)
			defer c.Release()
			test(t, c)
		})
	}
	type item struct {
		ID   int
		Name string
	}

	borrowing("named parameters", func(t *testing.T, c *pool.Conn) {
		sqlx.MustExecContext(ctx, c, "CREATE TABLE items (id INTEGER, name TEXT)")
		_, err := sqlx.NamedExecContext(ctx, c, "INSERT INTO items VALUES (:id, :name)", item{1, "kept"})
		wantErr(t, err, nil)
	})
	borrowing("work left open", func(t *testing.T, c *pool.Conn) {
		wantErr(t, c.Begin(ctx, nil), nil)
		_, err := c.ExecPrepared(ctx, "INSERT INTO items VALUES (?, ?)", 2, "forgotten")
		wantErr(t, err, nil)
		wantErr(t, c.QueryRowxContext(ctx, "SELECT * FROM items").Err(), nil)
	})
	borrowing("is undone", func(t *testing.T, c *pool.Conn) {
		var got item
		wantErr(t, sqlx.GetContext(ctx, c, &got, "SELECT * FROM items WHERE id = 2"), sql.ErrNoRows)
		want(t, "connects", p.Stats().Connects, 1)
	})
	borrowing("prepared queries", func(t *testing.T, c *pool.Conn) {
		for range 2 {
			rows, err := c.QueryPrepared(ctx, c.Rebind("SELECT * FROM items WHERE id = ?"), 1)
			wantErr(t, err, nil)
			types, err := rows.ColumnTypes()
			wantErr(t, err, nil)
			want(t, "column type", types[1].DatabaseTypeName(), "TEXT")
			var got []item
			wantErr(t, sqlx.StructScan(rows, &got), nil)
			wantErr(t, rows.Err(), nil)
			want(t, "row", got[0], item{1, "kept"})
		}
	})
	borrowing("an endless query", func(t *testing.T, c *pool.Conn) {
		const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
		wantErr(t, sqlx.GetContext(within(t, 20*time.Millisecond), c, new(int), endless), context.DeadlineExceeded)
	})
	borrowing("leaves the pool usable", func(t *testing.T, c *pool.Conn) {
		wantErr(t, c.PingContext(ctx), nil)
	})
}
