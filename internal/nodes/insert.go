package nodes

import (
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func insertType() flow.Type {
	return flow.Type{
		Name: "insert",
		Help: "Inserts one row. The rows of a unit are gathered into multi-row statements, unless the node has " +
			"returning, or a failure or catch terminal could see its error.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &insert{} },
	}
}

type insert struct {
	DataSource string            `key:"dataSource" required:"true" help:"An entry under DataSources"`
	Table      string            `key:"table" required:"true" help:"The table, or schema.table"`
	Columns    namedExpressions  `key:"columns" required:"true" help:"Column names, each with its value"`
	OnConflict database.Conflict `key:"onConflict" default:"fail" oneOf:"fail,ignore,update" help:"What to do when the row's key is taken"`
	Key        []string          `key:"key" help:"The columns of the unique key; update needs them"`
	Returning  []string          `key:"returning" help:"Columns to read back, such as a generated key"`
	Into       string            `key:"into" help:"The variable that gets those columns; null if the row was ignored"`

	statement *database.Insert
}

func (n *insert) Prepare(s *flow.Setup) {
	n.statement = &database.Insert{
		Table: n.Table, Columns: keysOf(n.Columns), OnConflict: n.OnConflict, Key: n.Key, Returning: n.Returning,
	}
	if err := n.statement.Validate(); err != nil {
		s.Problem("", "%v", err)
	}
	switch {
	case n.Into != "" && len(n.Returning) == 0:
		s.Problem("into", "into needs returning, the columns to read back, such as [id]")
	case n.Into == "" && len(n.Returning) > 0:
		s.Problem("returning", "returning needs into, the variable that gets the columns")
	}
	s.UseSQL(n.DataSource, true, n.statement)
	s.Relays(flow.Traits{SetsVariables: n.Into != ""})
	s.Supplies()
	s.Feeds(flow.TablePlace(n.DataSource, n.Table))
}

func (n *insert) NewNode() flow.Node { return &insertNode{insert: n} }

type insertNode struct {
	*insert
	row []any // reused for every message
}

func (n *insertNode) Process(c *flow.Context, m *message.Message) error {
	row, err := evalAll(n.row[:0], n.Columns, c.Scope(m), "column")
	if err != nil {
		return err
	}
	n.row = row
	if n.Into == "" {
		err = c.Insert(n.DataSource, n.statement, row)
	} else {
		err = n.insertReturning(c)
	}
	clear(row)
	if err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}

func (n *insertNode) insertReturning(c *flow.Context) error {
	return c.Database(n.DataSource, func(session *database.Session) error {
		returned, err := session.InsertReturning(c.Context(), n.statement, n.row)
		switch {
		case err != nil:
			return err
		case returned == nil:
			c.SetVar(n.Into, nil)
		default:
			c.SetVar(n.Into, returned)
			c.CountRecords(1)
		}
		return nil
	})
}
