package testrun

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/textfile"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// mostRows bounds what a table or query may return for comparing.
const mostRows = 10_000

func sqliteURL(number int) string {
	return fmt.Sprintf("sqlite:%d.db?_synchronous=OFF&_attach=off", number)
}

func dataSourcesOf(flows ...*application.Flow) (names []string) {
	for _, f := range flows {
		for _, use := range f.Graph.DataSources {
			names = append(names, use.Name)
		}
		for _, in := range f.Graph.Inputs {
			if in.DataSource != "" {
				names = append(names, in.DataSource)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// dataSource checks a name, or for "" finds the only one.
func (s *suite) dataSource(name string, pos document.Position, howToName string) string {
	known := dataSourcesOf(s.flows...)
	switch {
	case name == "" && len(known) == 1:
		return known[0]
	case len(known) == 0:
		s.problems.Add(pos, "flow %s uses no data source", s.running[0])
	case name == "":
		s.problems.Add(pos, "the data sources are %s: %s", strings.Join(known, ", "), howToName)
	case !slices.Contains(known, name):
		s.problems.Add(pos, "no node uses a data source %q%s", name, document.Suggest(name, known))
	}
	return name
}

// setupStep has a script or rows.
type setupStep struct {
	pos                document.Position
	dataSource         string
	script, scriptName string
	table              string
	rows               []row
}

type row struct {
	pos    document.Position
	values *message.Object
}

func (s *suite) setupStep(given Setup) setupStep {
	step := setupStep{pos: given.pos(), script: given.SQL, scriptName: given.Script, table: given.Table}
	step.dataSource = s.dataSource(given.DataSource, given.at("dataSource"), "set dataSource")
	switch s.oneOf(&given.place, "script", "sql", "table") {
	case "":
		s.problems.Add(step.pos, "a step of setup has script, sql, or table and rows")
	case "script":
		text, err := textfile.Decode(s.data(&given.place, "script", given.Script))
		if step.script = string(text); err != nil {
			s.problems.Add(given.at("script"), "%s: %v", given.Script, err)
		}
	}
	if (given.Table == "") != (len(given.Rows) == 0) {
		s.problems.Add(step.pos, "table and rows go together")
	}
	for _, n := range given.Rows {
		step.rows = append(step.rows, s.row(n))
	}
	return step
}

func (s *suite) row(n *document.Node) row {
	s.fields(n, "a row")
	values, _ := s.value(n).(*message.Object)
	return row{n.Pos, values}
}

// run leaves it to closing to end the connection of a script.
func (step *setupStep) run(ctx context.Context, source *database.Source, closing *sync.WaitGroup) error {
	if step.table != "" {
		return insert(ctx, source, step.table, step.rows)
	}
	// Only a source that is being opened runs a script.
	cfg := source.Config()
	cfg.SetupScript, cfg.SetupScriptName = step.script, step.scriptName
	scripted, err := database.Open(cfg)
	if err == nil {
		err = scripted.Ready(ctx)
		closing.Go(func() { _ = scripted.Close(context.WithoutCancel(ctx)) }) // its database is thrown away
	}
	return at(step.pos, err)
}

// insert adds all the rows at one moment.
func insert(ctx context.Context, source *database.Source, table string, rows []row) error {
	session, err := source.Acquire(ctx)
	if err != nil {
		return err
	}
	defer session.Release()
	if err := session.Begin(ctx, true); err != nil {
		return err
	}
	for _, r := range rows {
		statement := &database.Insert{Table: table}
		var values []any
		for _, field := range r.values.Fields() {
			statement.Columns, values = append(statement.Columns, field.Name), append(values, field.Value)
		}
		if err := session.Insert(ctx, statement, values); err != nil {
			return at(r.pos, err)
		}
	}
	return session.Commit(ctx)
}

// query is a statement and the rows expected of it.
type query struct {
	dataSource string
	statement  *database.Statement
	list
}

func (s *suite) queries(e *Expect) (queries []query) {
	for _, table := range e.Tables {
		source, name, qualified := strings.Cut(table.Key, "/")
		if !qualified {
			source, name = "", table.Key
		}
		l := list{pos: table.Pos, name: "table " + table.Key, anyOrder: true}
		text := "SELECT * FROM `" + strings.ReplaceAll(name, "`", "``") + "`"
		queries = append(queries, s.query(s.dataSource(source, table.Pos, "write DATASOURCE/"+name), text, table.Value, l))
	}
	for _, q := range e.Queries {
		queries = append(queries, s.query(s.dataSource(q.DataSource, q.at("dataSource"), "set dataSource"), q.SQL, q.Rows, list{pos: q.at("sql"), name: "the query"}))
	}
	return queries
}

func (s *suite) query(dataSource, text string, rows []*document.Node, l list) query {
	statement, err := database.ParseStatement(text)
	switch {
	case err != nil:
		s.problems.Add(l.pos, "%v", err)
	case !statement.Selects() || len(statement.Params()) > 0:
		s.problems.Add(l.pos, "the query must only read, and have no parameters")
	}
	for _, n := range rows {
		var columns []fieldPattern
		for _, field := range s.fields(n, "a row") {
			columns = append(columns, fieldPattern{field.Key, s.pattern(field.Value, exact)})
		}
		l.wanted = append(l.wanted, objectPattern(n.Pos, true, columns))
	}
	l.noun = "row"
	return query{dataSource, statement, l}
}

func (q *query) check(ctx context.Context, source *database.Source) []Failure {
	var rows []any
	session, err := source.Acquire(ctx)
	if err == nil {
		defer session.Release()
		rows, err = session.Query(ctx, q.statement, nil, mostRows)
	}
	if err != nil {
		return []Failure{{Position: q.pos, Message: fmt.Sprintf("%s: %v", q.name, err)}}
	}
	got := make([]seen, len(rows))
	for i, r := range rows {
		got[i] = seen{r.(*message.Object), show(r)}
	}
	return q.compare(got)
}
