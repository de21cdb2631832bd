package flowinstance

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/flow"
)

// gatheredRows holds inserts until a statement, a savepoint or the commit needs them written.
type gatheredRows struct {
	rows   []gatheredRow
	values []any // of all rows, end to end
	sizes  []int // for each row, the memory of it and those before it

	batches []batch // scratch space for group
}

type gatheredRow struct {
	flow.Row // without its Values
	owner    *Job
	end      int // of its values
}

// batch is rows that can go in one statement.
type batch struct {
	flow.Row      // with the Values of all its rows
	owner    *Job // nil if the rows come from several messages
	end      int  // of its Values among all rows' values; -1 once they are a copy
}

func (g *gatheredRows) add(owner *Job, row flow.Row, size int) {
	g.sizes = append(g.sizes, g.size()+size)
	g.values = append(g.values, row.Values...)
	row.Values = nil
	g.rows = append(g.rows, gatheredRow{row, owner, len(g.values)})
}

// size is the memory of all the rows.
func (g *gatheredRows) size() int {
	if len(g.sizes) == 0 {
		return 0
	}
	return g.sizes[len(g.sizes)-1]
}

// truncate keeps the first n rows.
func (g *gatheredRows) truncate(n int) {
	g.values = slices.Delete(g.values, g.valuesBefore(n), len(g.values))
	g.rows = slices.Delete(g.rows, n, len(g.rows))
	g.sizes = g.sizes[:n]
}

func (g *gatheredRows) valuesBefore(row int) int {
	if row == 0 {
		return 0
	}
	return g.rows[row-1].end
}

// endOfJob returns the index past the last row of the job that owns a row.
func (g *gatheredRows) endOfJob(row int) int {
	end := row + 1
	for end < len(g.rows) && g.rows[end].owner == g.rows[row].owner {
		end++
	}
	return end
}

// group sorts a range of the rows into batches, to be written in the order given.
// With overtaking, a row may join an earlier batch, but only past rows that were made
// downstream of its own node: parents move ahead of children, never the reverse.
// Tables that refer to each other can still refuse that order; then the unit
// is split, down to single messages, which are written without overtaking.
func (g *gatheredRows) group(from, to int, overtaking bool) []batch {
	clear(g.batches)
	batches, start := g.batches[:0], g.valuesBefore(from)
	for _, row := range g.rows[from:to] {
		values := g.values[start:row.end:row.end]
		start = row.end
		b := joinable(batches, row.Row, overtaking)
		if b == nil {
			row.Values = values
			batches = append(batches, batch(row))
			continue
		}
		if b.owner != row.owner {
			b.owner = nil
		}
		if b.end == row.end-len(values) { // it lies right behind the batch, so nothing need be copied
			b.Values, b.end = g.values[b.end-len(b.Values):row.end:row.end], row.end
		} else {
			b.Values, b.end = append(b.Values, values...), -1
		}
	}
	g.batches = batches
	return batches
}

func joinable(batches []batch, row flow.Row, overtaking bool) *batch {
	const reach = 16 // looking further back would make grouping quadratic
	for i := len(batches) - 1; i >= max(0, len(batches)-reach); i-- {
		b := &batches[i]
		if b.Insert == row.Insert {
			return b
		}
		if !overtaking || !row.By.LeadsTo(b.By) || b.Insert.Table == row.Insert.Table {
			break
		}
	}
	return nil
}

// reset forgets the rows, and lets go of the messages that they refer to.
func (g *gatheredRows) reset() {
	g.truncate(0)
	clear(g.batches)
	const worthKeeping = 1 << 16 // values; an idle instance has no account for more
	if cap(g.values) > worthKeeping {
		*g = gatheredRows{}
	}
}
