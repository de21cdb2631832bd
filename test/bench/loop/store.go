package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"

	_ "github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	_ "github.com/lib/pq"
	"github.com/nats-io/nats.go/jetstream"
	_ "modernc.org/sqlite"
)

type order struct {
	ID       int64   `json:"id"`
	Customer string  `json:"customer"`
	SKU      string  `json:"sku"`
	Qty      int64   `json:"qty"`
	Price    float64 `json:"price"`
	Note     string  `json:"note"`
}

type store struct {
	db       *sqlx.DB
	ledger   bool
	prepared sync.Map // of *sql.Stmt, by shape
}

type shape struct {
	table         string
	columns, rows int
}

func openStore(address string, connections int, ledger bool) *store {
	u := must(url.Parse(address))
	driver := u.Scheme
	switch driver {
	case "mysql":
		password, _ := u.User.Password()
		address = fmt.Sprintf("%s:%s@tcp(%s)%s", u.User.Username(), password, u.Host, u.Path)
	case "sqlite":
		address = u.Path + "?_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=busy_timeout(10000)"
	}
	db := must(sqlx.Open(driver, address))
	db.SetMaxIdleConns(connections + 1) // one more for preparing
	return &store{db: db, ledger: ledger}
}

func (s *store) write(batch []jetstream.Msg) {
	rows := make([]any, 0, 7*len(batch))
	var claims []any
	for _, m := range batch {
		var o order
		check(json.Unmarshal(m.Data(), &o))
		rows = append(rows, o.ID, o.Customer, o.SKU, o.Qty, o.Price, float64(o.Qty)*o.Price, o.Note)
		if s.ledger {
			meta := must(m.Metadata())
			claims = append(claims, meta.Stream, int64(meta.Sequence.Stream))
		}
	}
	if !s.ledger && (len(batch) == 1 || len(batch) == 500) { // a lone statement needs no BEGIN and COMMIT
		must(s.statement(shape{"orders", 7, len(batch)}).Exec(rows...))
		return
	}
	tx := must(s.db.Begin())
	s.insert(tx, "loop_ledger", 2, claims)
	s.insert(tx, "orders", 7, rows)
	check(tx.Commit())
}

// insert keeps to a few row counts, so that every statement can stay prepared.
func (s *store) insert(tx *sql.Tx, table string, columns int, values []any) {
	sizes := []int{500, 64, 8, 1}
	if s.db.DriverName() == "sqlite" {
		sizes = []int{20, 4, 1} // this driver binds long statements slowly
	}
	for _, rows := range sizes {
		for ; len(values) >= rows*columns; values = values[rows*columns:] {
			must(tx.Stmt(s.statement(shape{table, columns, rows})).Exec(values[:rows*columns]...))
		}
	}
}

func (s *store) statement(sh shape) *sql.Stmt {
	statement, ok := s.prepared.Load(sh)
	if !ok {
		row := ",(?" + strings.Repeat(",?", sh.columns-1) + ")"
		text := "INSERT INTO " + sh.table + " VALUES " + strings.Repeat(row, sh.rows)[1:]
		statement, _ = s.prepared.LoadOrStore(sh, must(s.db.Prepare(s.db.Rebind(text))))
	}
	return statement.(*sql.Stmt)
}
