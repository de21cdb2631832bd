package nodes

import (
	"errors"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

const notFoundTerminal = "notFound"

func sqlType() flow.Type {
	return flow.Type{
		Name: "sql",
		Help: "Runs one statement. When it returns or matches no row, the message goes to notFound if that is wired. " +
			"Otherwise a query for one row fails the message, and other statements carry on.",
		Terminals:  []string{flow.Out, notFoundTerminal},
		Properties: func() flow.Properties { return &sql{} },
	}
}

type sql struct {
	query
	Into    string `key:"into" help:"The variable that gets the result, or body to replace the body with it"`
	Result  string `key:"result" oneOf:"rows,row,optionalRow,count" help:"What the result is: a list of rows, exactly one row, one row or null, or the number of rows matched. If not set, rows where the statement returns any"`
	MaxRows int    `key:"maxRows" default:"10000" min:"1" help:"More rows than this fail the message"`
	Writes  *bool  `key:"writes" help:"Whether the statement changes data. If not set, any does but a SELECT from tables that calls only built-in functions"`
}

func (n *sql) Prepare(s *flow.Setup) {
	if !n.parse(s) {
		return
	}
	statement := n.statement
	selects := statement.Selects()
	switch {
	case statement.OnlyChangesRows() && n.Result != "" && n.Result != "count":
		s.Problem("result", "the statement returns no rows; add RETURNING, or use result: count")
	case n.Result == "count" && selects:
		s.Problem("result", "count is for statements that change rows; select count(*) instead")
	case n.Result != "":
	case statement.OnlyChangesRows(), !selects && n.Into == "" && !s.Wired(notFoundTerminal):
		n.Result = "count"
	default:
		n.Result = "rows"
	}
	writes := statement.Writes()
	if n.Writes != nil {
		writes = *n.Writes
	}
	if !writes && statement.OnlyChangesRows() {
		s.Problem("writes", "the statement changes rows, so writes cannot be false")
	}
	s.UseSQL(n.DataSource, writes, statement)
	s.Relays(flow.Traits{SetsVariables: n.Into != "" && n.Into != "body"})
	s.Supplies()
}

func (n *sql) NewNode() flow.Node { return n }

func (n *sql) Process(c *flow.Context, m *message.Message) error {
	args, err := n.bind(c.Scope(m))
	if err != nil {
		return err
	}
	var result any
	var found bool
	err = c.Database(n.DataSource, func(session *database.Session) (err error) {
		result, found, err = n.run(c, session, args)
		return err
	})
	switch {
	case err != nil:
		return err
	case !found && c.Wired(notFoundTerminal):
		return c.Send(notFoundTerminal, m)
	case !found && n.Result == "row":
		return errors.New("the query found no row; wire notFound, or use result: optionalRow, if that is expected")
	case n.Into == "body":
		m = m.WithBody(result, message.JSON)
	case n.Into != "":
		c.SetVar(n.Into, result)
	}
	return c.Send(flow.Out, m)
}

func (n *sql) run(c *flow.Context, session *database.Session, args []any) (result any, found bool, err error) {
	switch n.Result {
	case "count":
		matched, err := session.Exec(c.Context(), n.statement, args)
		c.CountRecords(matched)
		return matched, matched > 0, err
	case "rows":
		rows, err := session.Query(c.Context(), n.statement, args, n.MaxRows)
		n.countWritten(c, rows)
		return rows, len(rows) > 0, err
	}
	rows, err := session.Query(c.Context(), n.statement, args, 1)
	if n.countWritten(c, rows); len(rows) == 0 {
		return nil, false, err
	}
	return rows[0], true, err
}

// countWritten takes the rows that a writing statement returns for those that it wrote.
func (n *sql) countWritten(c *flow.Context, rows []any) {
	if !n.statement.Selects() {
		c.CountRecords(int64(len(rows)))
	}
}
