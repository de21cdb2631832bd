package database

import (
	"testing"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/test/testserver"
)

func TestAListInINStandsForItsValues(t *testing.T) {
	each(t, func(t *testing.T, db *testserver.Database) {
		s := connectTo(t, db, "CREATE TABLE t (id INTEGER, name VARCHAR(9), price DECIMAL(9,2));"+
			"INSERT INTO t VALUES (1, 'a', 0.1), (2, 'b', 0.2), (4, 'c', 0.3)")
		one, two, none := int64(1), int64(2), []any{}
		for _, c := range []struct {
			where string
			args  []any
			count int64
		}{
			{"id IN (:l)", []any{[]any{one, two}}, 2},
			{"id NOT IN (:l)", []any{[]any{one, two}}, 1},
			{"id not /* ( */ in( :l )", []any{none}, 3},
			{"id IN (:l) OR id = :n", []any{none, two}, 1},
			{"id >= :n AND name IN (:l) AND id IN (:n, (4))", []any{two, []any{"a", "b", "c')"}}, 1},
			{"id IN (4, :l)", []any{[]any{one, two}}, 3},
			{"price IN (:l)", []any{[]any{number("0.10"), number("0.3")}}, 2},
			{"id IN (:l)", []any{one}, 1},
		} {
			wantRows(t, s, "SELECT count(*) AS n FROM t WHERE "+c.where, c.args, c.count)
		}
		const remove = "DELETE FROM t WHERE id NOT IN (:l)"
		wantKind(t, try(t, s, remove, []any{[]any{one}}), failure.Own, ":l", "a list in a list")
		wantKind(t, try(t, s, remove, make([]any, maxParams+1)), failure.Own, ":l", "more than 32766")
		wantKind(t, try(t, s, "DELETE FROM t WHERE id IN (1, :l)", none), failure.Own, "the only item")
	})
}
