package database

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Conflict is what an insert does with a row whose key is taken.
type Conflict string

// The choices for [Insert.OnConflict]. The empty string means Fail.
const (
	Fail   Conflict = "fail"
	Ignore Conflict = "ignore"
	Update Conflict = "update"
)

const (
	// Inserts take 1, 2, 4... up to batchRows rows a statement, so that few
	// statements need preparing.
	rowCounts = 10
	batchRows = 1 << (rowCounts - 1)

	// maxPlans keeps a connection from collecting the plans of old deployments.
	maxPlans = 256
)

// An Insert describes rows to be added to a table. It must not change once it
// has been used, since its SQL is cached under its address.
//
// A name reaches what it would reach in SQL without quotes. Written in double
// quotes, it is exact.
type Insert struct {
	Table      string // or schema.table
	Columns    []string
	OnConflict Conflict
	Key        []string // the columns of the unique key; Update needs it
	Returning  []string // for InsertReturning
}

// Validate reports what is wrong with the description, without a database.
func (i *Insert) Validate() error {
	_, err := i.parse()
	return failure.Mark(failure.Environment, err)
}

// insertNames is an Insert with its names parsed.
type insertNames struct {
	table, columns, returning []identifier
	key                       []int // indexes in columns
}

func (i *Insert) parse() (n insertNames, err error) {
	switch {
	case !slices.Contains([]Conflict{"", Fail, Ignore, Update}, i.OnConflict):
		return n, fmt.Errorf("on a conflict an insert can fail, ignore or update, not %q", i.OnConflict)
	case len(i.Columns) == 0:
		return n, errors.New("an insert needs at least one column")
	case len(i.Columns) > maxParams:
		return n, fmt.Errorf("an insert can have at most %d columns", maxParams)
	case i.OnConflict == Update && len(i.Key) == 0:
		return n, errors.New("updating on a conflict needs the columns of the key")
	}
	if n.table, err = parseName(i.Table, true); err != nil {
		return n, fmt.Errorf("table: %w", err)
	}
	var indexes map[string]int
	if n.columns, indexes, err = parseColumns(i.Columns); err != nil {
		return n, fmt.Errorf("columns: %w", err)
	}
	if n.returning, _, err = parseColumns(i.Returning); err != nil {
		return n, fmt.Errorf("returning: %w", err)
	}
	key, _, err := parseColumns(i.Key)
	if err != nil {
		return n, fmt.Errorf("key: %w", err)
	}
	for _, name := range key {
		index, ok := indexes[name.folded()]
		if !ok {
			return n, fmt.Errorf("key: %s is not among the inserted columns", name.text)
		}
		n.key = append(n.key, index)
	}
	return n, nil
}

func parseColumns(names []string) (columns []identifier, indexes map[string]int, err error) {
	indexes = make(map[string]int, len(names))
	for i, name := range names {
		parts, err := parseName(name, false)
		if err != nil {
			return nil, nil, err
		}
		if _, twice := indexes[parts[0].folded()]; twice {
			return nil, nil, fmt.Errorf("%s is named twice", name)
		}
		indexes[parts[0].folded()] = i
		columns = append(columns, parts[0])
	}
	return columns, indexes, nil
}

// An insertPlan is an Insert in one product's SQL, for one connection.
type insertPlan struct {
	*Insert
	product  Product
	targets  []target
	table    string
	columns  []string // quoted
	key      []int
	conflict string   // the clause, if any
	results  string   // the Returning columns, quoted and joined
	fields   []string // their names in the returned object

	texts       [rowCounts]string // by log2 of the number of rows
	oneRow      string            // the statement of InsertReturning
	textColumns []bool            // SQLite: looked up when bytes are first bound
	serial      string            // MySQL: the auto-increment column, looked up when needed
}

func (s *Session) plan(ins *Insert) (*insertPlan, error) {
	b := s.backend
	if p := b.plans[ins]; p != nil {
		return p, nil
	}
	names, err := ins.parse()
	if err != nil {
		return nil, s.source.mark(failure.Environment, err)
	}
	if b.plans == nil || len(b.plans) >= maxPlans {
		b.plans = map[*Insert]*insertPlan{}
	}
	b.plans[ins] = newPlan(ins, names, s.source.Product(), s.source.dialect)
	return b.plans[ins], nil
}

func newPlan(ins *Insert, names insertNames, product Product, d writing) *insertPlan {
	quote := func(names []identifier) (quoted []string) {
		for _, name := range names {
			quoted = append(quoted, d.quote(name))
		}
		return quoted
	}
	p := &insertPlan{
		Insert:  ins,
		product: product,
		targets: ins.traitsOn(product).targets,
		table:   strings.Join(quote(names.table), "."),
		columns: quote(names.columns),
		key:     names.key,
		results: strings.Join(quote(names.returning), ", "),
	}
	for _, name := range names.returning {
		p.fields = append(p.fields, name.text)
	}
	if ins.OnConflict == Ignore || ins.OnConflict == Update {
		var key, others []string
		for i, column := range p.columns {
			if slices.Contains(p.key, i) {
				key = append(key, column)
			} else {
				others = append(others, column)
			}
		}
		if len(others) == 0 {
			others = key // an update must set something
		}
		p.conflict = d.onConflict(ins.OnConflict, key, others)
	}
	return p
}

// text returns the statement for a number of rows that is a power of two.
func (p *insertPlan) text(rows int) string {
	cached := &p.texts[bits.TrailingZeros(uint(rows))]
	if *cached == "" {
		*cached = p.values(rows) + p.conflict
	}
	return *cached
}

// values returns the statement up to the end of its rows.
func (p *insertPlan) values(rows int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "INSERT INTO %s (%s) VALUES (", p.table, strings.Join(p.columns, ", "))
	for n := range rows * len(p.columns) {
		switch {
		case n == 0:
		case n%len(p.columns) == 0:
			b.WriteString("),(")
		default:
			b.WriteByte(',')
		}
		b.WriteString(placeholder(p.product, n+1))
	}
	b.WriteByte(')')
	return b.String()
}

// standardOnConflict is the clause that PostgreSQL and SQLite share.
func standardOnConflict(action Conflict, key, overwrite []string) string {
	clause := " ON CONFLICT"
	if len(key) > 0 {
		clause += " (" + strings.Join(key, ", ") + ")"
	}
	if action == Ignore {
		return clause + " DO NOTHING"
	}
	return clause + " DO UPDATE SET " + assignments(overwrite, "%[1]s = excluded.%[1]s")
}

func assignments(columns []string, format string) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = fmt.Sprintf(format, column)
	}
	return strings.Join(list, ", ")
}
