package nodes

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes/internal/table"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func databaseInputType() flow.Type {
	return flow.Type{
		Name: "databaseInput",
		Help: "Polls tables, each with a reader of its own. A row is a message, with its table in the header Table. " +
			"Once that is settled the row is marked or deleted. If it has changed meanwhile, it is read again instead.",
		Terminals:  inputTerminals(),
		Properties: func() flow.Properties { return &databaseInput{} },
	}
}

type databaseInput struct {
	inputNode
	DataSource   string        `key:"dataSource" required:"true" help:"An entry under DataSources"`
	Tables       []string      `key:"tables" required:"true" help:"One table or several"`
	Key          string        `key:"key" default:"id" help:"A unique column that is never null. Rows are read in its order"`
	DoneColumn   string        `key:"doneColumn" help:"A timestamp column that is null until the row is done"`
	Delete       bool          `key:"delete" default:"false" help:"In place of doneColumn: delete a row when it is done"`
	PollInterval time.Duration `key:"pollInterval" default:"1s" min:"1ms" help:"How often to look for new rows"`
	StopWhenDone bool          `key:"stopWhenDone" default:"false" help:"Stop the flow once no row is left"`
	backout
}

// plainSQLName matches the names that mean the same in every database without quotes.
var plainSQLName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)?$`)

func (n *databaseInput) Prepare(s *flow.Setup) {
	if (n.DoneColumn != "") == n.Delete {
		s.Problem("", "say what becomes of a row that is done: give doneColumn, or delete: true, and not both")
	}
	if len(n.Tables) == 0 {
		s.Problem("tables", "name at least one table")
	}
	for _, name := range slices.Concat(n.Tables, []string{n.Key, n.DoneColumn}) {
		if name != "" && !plainSQLName.MatchString(name) {
			s.Problem("", "%q must be a plain name of letters, digits and _; a view can give it one", name)
		}
	}
	s.CheckSQL(func(uses []flow.DataSourceUse) { n.refuseEndlessRows(s, uses) })
	for _, name := range n.Tables {
		s.Claims("tables", "table "+name+" of data source "+n.DataSource)
		s.Reads(flow.TablePlace(n.DataSource, name))
		n.declare(s, flow.Input{Kind: flow.TableInput, Format: message.JSON, DataSource: n.DataSource, Ends: n.StopWhenDone, Open: func(ctx context.Context, f flow.Running) (transport.Receiver, error) {
			cfg := table.Config{
				Table: name, Key: n.Key, DoneColumn: n.DoneColumn,
				PollInterval: n.PollInterval, StopWhenDone: n.StopWhenDone, MaxSize: f.MaxMessageSize,
			}
			if f.Sandbox != nil {
				cfg.PollInterval, cfg.StopWhenDone = sandboxPoll, true
			}
			return table.Open(ctx, f.DataSources[n.DataSource], cfg)
		}})
	}
}

// refuseEndlessRows refuses a flow that changes rows of a polled table, and finishes none.
// Such a row would be read again, since nothing tells that change from another program's.
func (n *databaseInput) refuseEndlessRows(s *flow.Setup, uses []flow.DataSourceUse) {
	var statements []database.SQL
	for _, use := range uses {
		if use.Name == n.DataSource {
			statements = append(statements, use.SQL...)
		}
	}
	remedy := "set " + n.DoneColumn + " in that statement too"
	if n.Delete {
		remedy = "have the flow delete the row too"
	}
	for _, name := range n.Tables {
		updates := func(sql database.SQL) bool { return database.Updates(sql, name) }
		finishes := func(sql database.SQL) bool {
			return database.Deletes(sql, name) || updates(sql) && database.Assigns(sql, n.DoneColumn)
		}
		if slices.ContainsFunc(statements, updates) && !slices.ContainsFunc(statements, finishes) {
			s.Problem("tables", "the flow updates %s, and a row that changes is read again: %s", name, remedy)
		}
	}
}
