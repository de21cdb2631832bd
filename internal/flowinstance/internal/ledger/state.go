package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/state"
)

// The state of nodes is kept in the table of keys, a row for each key. Its table stands for the source,
// and the record's stamp for the time of the claim.

const (
	// listLength is the most keys that one statement names.
	listLength = 1000
	pageRows   = "10000"
)

// StateRows keeps the state of nodes through a session.
func (l *Ledger) StateRows(s *database.Session) state.Rows { return stateRows{l, s} }

type stateRows struct {
	*Ledger
	session *database.Session
}

func stateSource(table string) string { return "state " + table }

// run does not keep its statement prepared. PostgreSQL would go on with a plan that was made for an empty table.
func (r stateRows) run(ctx context.Context, text string, args []any) (rows []state.Row, changed int64, err error) {
	statement, err := database.ParsePositional(text)
	if err != nil {
		return nil, 0, r.fault(err)
	}
	table, changed, err := r.session.Run(ctx, statement, args, database.Options{Dynamic: true})
	if err != nil {
		return nil, 0, r.fault(err)
	}
	rows = make([]state.Row, len(table.Rows))
	for i, columns := range table.Rows {
		digest, _ := columns[0].([]byte)
		content, _ := columns[1].([]byte)
		copy(rows[i].Key[:], digest)
		rows[i].Record, _, err = state.ParseRecord(content)
		if err != nil {
			return nil, 0, r.fault(err)
		}
	}
	return rows, changed, nil
}

func markers(count int) string { return strings.Repeat(",?", count)[1:] }

func (r stateRows) Get(ctx context.Context, keys []state.Key) (map[state.Key]state.Record, error) {
	found := map[state.Key]state.Record{}
	for list := range slices.Chunk(keys, listLength) {
		args := make([]any, len(list))
		for i := range list {
			args[i] = list[i][:]
		}
		text := `SELECT digest, content FROM integrationserver_keys WHERE digest IN (` + markers(len(list)) + `)`
		rows, _, err := r.run(ctx, text, args)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[row.Key] = row.Record
		}
	}
	return found, nil
}

func (r stateRows) Replace(ctx context.Context, table string, old, fresh []state.Row) error {
	for list := range slices.Chunk(old, listLength) {
		err := r.delete(ctx, list)
		if err != nil {
			return err
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	var source any = sourceID(stateSource(table))
	values := make([]any, 0, len(r.keys.insert.Columns)*len(fresh))
	for i := range fresh {
		row := &fresh[i]
		values = append(values, row.Key[:], int64(0), source, row.Stamp, row.Append(nil))
	}
	err := r.session.Insert(ctx, r.keys.insert, values)
	if database.IsDuplicate(err) {
		return state.ErrStale
	}
	return r.fault(err)
}

// delete names the stamps too, so that it misses a row which another unit has replaced since it was read.
func (r stateRows) delete(ctx context.Context, rows []state.Row) error {
	args := make([]any, 2*len(rows))
	for i := range rows {
		args[i], args[len(rows)+i] = rows[i].Key[:], rows[i].Stamp
	}
	text := fmt.Sprintf(`DELETE FROM integrationserver_keys WHERE digest IN (%s) AND part = 0 AND claimed IN (%[1]s)`,
		markers(len(rows)))
	_, deleted, err := r.run(ctx, text, args)
	if err == nil && deleted != int64(len(rows)) {
		return state.ErrStale
	}
	return err
}

func (r stateRows) List(ctx context.Context, table string, after int64) ([]state.Row, error) {
	const text = `SELECT digest, content FROM integrationserver_keys WHERE source_id = ? AND claimed > ?
		ORDER BY claimed LIMIT ` + pageRows
	rows, _, err := r.run(ctx, text, []any{sourceID(stateSource(table)), after})
	return rows, err
}

func (r stateRows) Prune(ctx context.Context, table string, horizon int64) error {
	return r.PruneKeys(ctx, r.session, stateSource(table), time.Unix(0, horizon+1))
}
