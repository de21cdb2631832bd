package resolve

import (
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/esql/value"
)

// databaseName starts the path of a table.
const databaseName = "Database"

// Query is what the database is asked. It is also the Ref of a syntax.Insert, Update and DeleteFrom.
type Query struct {
	Tables []*Table
	// Columns are those that are used, in the order in which they are fetched. One that is a wildcard comes last.
	Columns []*Column
	Where   []*SQL
	// Values has what an UPDATE sets or, if the database can work them out, the aggregates of a SELECT.
	Values []*SQL
}

// Table is a table of a query. DataSource and Schema may be nil.
type Table struct {
	DataSource, Schema *syntax.Word
	Name               syntax.Word
	// Number is its place in the query.
	Number int

	owner *selection
	// shadows is the local that its name hid. Any other of that name hides the table in turn.
	shadows *Variable
	columns map[syntax.Word]*Column
}

// Column is a column of a table, or all of them. Its Variable holds the value, or the row, that was fetched last.
type Column struct {
	Table    *Table
	Name     syntax.Word
	Variable *Variable
}

// SQL is an expression for the database: a Column, a Value to bind, or a Format with %s for each of its Parts.
type SQL struct {
	Column *Column
	Value  syntax.Expr
	Format string
	Parts  []*SQL
	// Alone is set where no column stands beside a Value to tell its type, as in the results of a CASE.
	Alone bool
}

// Formats that the interpreter puts into words, since those depend on the database or on the length of a list.
const (
	ConcatFormat = "||"
	InFormat     = "IN"
)

func (r *resolver) isDatabase(p *syntax.Path) bool {
	return p.Steps[0].Name.Text == databaseName && r.visible[databaseName] == nil
}

// databaseWords returns the names after Database, of which there must be from least to most.
func (r *resolver) databaseWords(p *syntax.Path, least, most int) (words []syntax.Word) {
	for _, s := range p.Steps[1:] {
		r.expr(s.Name.Expr)
		words = append(words, s.Name)
	}
	if !r.isDatabase(p) || len(words) < least || len(words) > most || slices.ContainsFunc(words, func(w syntax.Word) bool { return w.Any }) {
		r.problem(p, "expected Database and from %d to %d names, as in Database.source.schema.table", least, most)
		return make([]syntax.Word, least)
	}
	return words
}

func (r *resolver) table(p *syntax.Path) *Table {
	words := r.databaseWords(p, 1, 3)
	t := &Table{Name: words[len(words)-1], columns: map[syntax.Word]*Column{}}
	if len(words) > 1 {
		t.Schema = &words[len(words)-2]
	}
	if len(words) > 2 {
		t.DataSource = &words[0]
	}
	return t
}

func (r *resolver) tableRange(s *selection, from *syntax.Range, p *syntax.Path) *Table {
	if s.query == nil {
		s.query = &Query{}
	}
	t, name := r.table(p), rangeName(from)
	t.owner, t.Number, t.shadows = s, len(s.query.Tables), r.visible[name]
	if s.query.Tables = append(s.query.Tables, t); sourceName(t.DataSource) != sourceName(s.query.Tables[0].DataSource) {
		r.problem(p, "the tables of one SELECT must be in one data source")
	}
	s.tables[name] = t
	return t
}

func sourceName(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	if known, ok := Constant(w.Expr); ok {
		return known.Raw()
	}
	return w.Text
}

func (r *resolver) useDataSource(at syntax.Node, source *syntax.Word, writes bool) *DataSourceUse {
	name := sourceName(source)
	needs := &r.unit.needs
	needs.DataSources = append(needs.DataSources, DataSourceUse{Pos: at.Position(), Name: name, Computed: source != nil && name == "", Writes: writes})
	return &needs.DataSources[len(needs.DataSources)-1]
}

func (r *resolver) tableNamed(name string) *Table {
	for _, s := range slices.Backward(r.selections) {
		if t := s.tables[name]; t != nil && t.shadows == r.visible[name] {
			return t
		}
	}
	return nil
}

// column resolves the steps after a table's name. With none, or a wildcard, they mean its whole row.
func (r *resolver) column(t *Table, p *syntax.Path, steps []*syntax.Step, ref *Path) (rest []*syntax.Step) {
	name, class := syntax.Word{Any: true}, syntax.Row
	if len(steps) > 0 && !steps[0].Name.Any {
		name, class, steps = steps[0].Name, syntax.Scalar, steps[1:]
		r.expr(name.Expr)
	}
	c, q := t.columns[name], t.owner.query
	if c == nil {
		c = &Column{Table: t, Name: name, Variable: r.newSlot(name.Text, p.Pos, syntax.Type{Class: class})}
		t.columns[name] = c
		place := len(q.Columns)
		if place > 0 && q.Columns[place-1].Name.Any {
			if place--; name.Any {
				r.unsupported(p, "all columns can be taken from only one table of a SELECT; name those of the others")
			}
		}
		q.Columns = slices.Insert(q.Columns, place, c)
	}
	t.owner.columnUses++
	if ref.Variable = c.Variable; !name.Any {
		ref.Column = c
	}
	return steps
}

// translate returns an expression as SQL, or else the part of it that has none.
func (s *selection) translate(x syntax.Expr) (sql *SQL, blocker syntax.Expr) {
	if !s.dependent[x] {
		return &SQL{Value: x}, nil
	}
	if p, ok := x.(*syntax.Path); ok && PathOf(p).Column != nil {
		return &SQL{Column: PathOf(p).Column}, nil
	}
	format, parts, negated := sqlForm(x)
	if format == "" {
		return nil, x
	}
	sql = &SQL{Format: format}
	for _, part := range parts {
		translated, blocker := s.translate(part)
		if blocker != nil {
			return nil, blocker
		}
		translated.Alone = standsAlone(part, x)
		sql.Parts = append(sql.Parts, translated)
	}
	if negated {
		sql = &SQL{Format: "(NOT %s)", Parts: []*SQL{sql}}
	}
	return sql, nil
}

func standsAlone(part, whole syntax.Expr) bool {
	x, isCase := whole.(*syntax.Case)
	if !isCase {
		return false
	}
	for _, when := range x.Whens {
		if part == when.Test {
			return false
		}
	}
	return true
}

// sqlFunctions are those that every database has under one name.
var sqlFunctions = map[string]string{
	"UPPER": "UPPER", "UCASE": "UPPER", "LOWER": "LOWER", "LCASE": "LOWER", "TRIM": "TRIM", "LTRIM": "LTRIM", "RTRIM": "RTRIM",
	"ABS": "ABS", "ABSVAL": "ABS", "MOD": "MOD", "COALESCE": "COALESCE", "NULLIF": "NULLIF", "REPLACE": "REPLACE",
}

// sqlForm has no format for what SQL cannot say.
func sqlForm(x syntax.Expr) (format string, parts []syntax.Expr, negated bool) {
	switch x := x.(type) {
	case *syntax.Unary:
		return "(" + x.Op.String() + " %s)", []syntax.Expr{x.X}, false
	case *syntax.Binary:
		if format = "(%s " + x.Op.String() + " %s)"; x.Op == syntax.Concat {
			format = ConcatFormat
		}
		return format, []syntax.Expr{x.X, x.Y}, false
	case *syntax.Is:
		what := map[string]string{"NULL": "NULL", "UNKNOWN": "NULL", "TRUE": "TRUE", "FALSE": "FALSE"}[x.What]
		if what != "" {
			return "(%s IS " + what + ")", []syntax.Expr{x.X}, x.Not
		}
	case *syntax.Between:
		if !x.Symmetric {
			return "(%s BETWEEN %s AND %s)", []syntax.Expr{x.X, x.Low, x.High}, x.Not
		}
	case *syntax.Member:
		return InFormat, append([]syntax.Expr{x.X}, x.List...), x.Not
	case *syntax.Like:
		if x.Escape != nil {
			return "(%s LIKE %s ESCAPE %s)", []syntax.Expr{x.X, x.Pattern, x.Escape}, x.Not
		}
		return "(%s LIKE %s)", []syntax.Expr{x.X, x.Pattern}, x.Not
	case *syntax.Case:
		return caseForm(x)
	case *syntax.Call:
		name := sqlFunctions[strings.ToUpper(x.Name)]
		if name != "" && CallOf(x).Routine == nil && len(x.Args) > 0 && (x.Form == "" || x.Form == "BOTH" && len(x.Args) == 1) {
			return name + "(%s" + strings.Repeat(", %s", len(x.Args)-1) + ")", x.Args, false
		}
	}
	return "", nil, false
}

func caseForm(x *syntax.Case) (format string, parts []syntax.Expr, negated bool) {
	format = "(CASE"
	if x.Subject != nil {
		format, parts = format+" %s", append(parts, x.Subject)
	}
	for _, when := range x.Whens {
		parts = append(parts, when.Test, when.Result)
	}
	if format += strings.Repeat(" WHEN %s THEN %s", len(x.Whens)); x.Else != nil {
		format, parts = format+" ELSE %s", append(parts, x.Else)
	}
	return format + " END)", parts, false
}

// pushAggregates leaves counting and summing to the database, if it has all that they need.
func (s *selection) pushAggregates(plan *Select) {
	if !plan.Aggregates || len(plan.Ranges)+len(plan.After) > 0 {
		return
	}
	var values []*SQL
	for _, f := range plan.Fields {
		if _, whole := f.X.(*syntax.Path); f.X == nil || f.Aggregate == "COUNT" && whole && s.dependent[f.X] && PathOf(f.X.(*syntax.Path)).Column == nil {
			values = append(values, &SQL{Format: "COUNT(*)"})
			continue
		}
		sql, blocker := s.translate(f.X)
		if blocker != nil || sql.Value != nil {
			return
		}
		values = append(values, &SQL{Format: f.Aggregate + "(%s)", Parts: []*SQL{sql}})
	}
	s.query.Values = values
}

// change resolves an INSERT, an UPDATE or a DELETE FROM.
func (r *resolver) change(statement syntax.Stmt) {
	switch s := statement.(type) {
	case *syntax.Insert:
		t := r.table(s.Table)
		r.exprs(s.Values...)
		if r.columnNames(s.Columns); len(s.Columns) > 0 && len(s.Columns) != len(s.Values) {
			r.problem(s, "there are %d columns and %d values", len(s.Columns), len(s.Values))
		}
		s.Ref = &Query{Tables: []*Table{t}}
		r.useDataSource(s, t.DataSource, true).Table = t
	case *syntax.Update:
		r.columnNames(s.Columns)
		s.Ref = r.changeRows(s.Table, s.Values, s.Where)
	case *syntax.DeleteFrom:
		s.Ref = r.changeRows(s.Table, nil, s.Where)
	}
}

func (r *resolver) columnNames(words []syntax.Word) {
	for _, w := range words {
		r.expr(w.Expr)
	}
}

func (r *resolver) changeRows(from *syntax.Range, values []syntax.Expr, where syntax.Expr) *Query {
	s, _, leave := r.enterSelection([]*syntax.Range{from})
	defer leave()
	if s.query == nil {
		r.problem(from, "expected a table, as in Database.table")
		return nil
	}
	translate := func(x syntax.Expr) *SQL {
		r.expr(x)
		sql, blocker := s.translate(x)
		if blocker != nil {
			r.unsupported(blocker, "this use of a column cannot be sent to the database; write the statement with PASSTHRU")
		}
		return sql
	}
	for _, x := range values {
		s.query.Values = append(s.query.Values, translate(x))
	}
	if where != nil {
		s.query.Where = []*SQL{translate(where)}
	}
	r.useDataSource(from, s.query.Tables[0].DataSource, true).Table = s.query.Tables[0]
	return s.query
}

func (r *resolver) passthru(x *syntax.Passthru) {
	r.expr(x.Text)
	r.exprs(x.Values...)
	var source *syntax.Word
	if x.To != nil && len(x.To.Steps) != 2 {
		r.problem(x.To, "expected a data source, as in Database.source")
	} else if x.To != nil { // ACE does not look at the first name
		source = &x.To.Steps[1].Name
		r.expr(source.Expr)
	}
	use := r.useDataSource(x, source, true)
	if text, ok := Constant(x.Text); ok && text.Kind() == value.Character {
		if use.Passthru, use.Values = text.Raw(), len(x.Values); slices.ContainsFunc(x.Values, IsList) {
			use.Values = -1
		}
	}
}
