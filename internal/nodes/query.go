package nodes

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/memory"
)

// query is the properties of the nodes that run a user's statement.
type query struct {
	DataSource string           `key:"dataSource" required:"true" help:"An entry under DataSources"`
	Statement  string           `key:"statement" required:"true" help:"The SQL, with :name for each parameter"`
	Params     namedExpressions `key:"params" help:"Parameter names, each with its value"`

	statement *database.Statement
	arguments namedExpressions // Params, in the statement's order
}

// parse reports whether the statement could be read.
func (q *query) parse(s *flow.Setup) bool {
	statement, err := database.ParseStatement(q.Statement)
	if err != nil {
		s.Problem("statement", "%v", err)
		return false
	}
	q.statement = statement
	given := keysOf(q.Params)
	for _, name := range statement.Params() {
		if i := slices.Index(given, name); i >= 0 {
			q.arguments = append(q.arguments, q.Params[i])
		} else {
			s.Problem("statement", "params has no value for :%s%s", name, document.Suggest(name, given))
		}
	}
	for _, name := range given {
		if !slices.Contains(statement.Params(), name) {
			s.Problem("params", "the statement has no parameter :%s", name)
		}
	}
	return true
}

func (q *query) bind(scope *expression.Scope) ([]any, error) {
	args, err := evalAll(make([]any, 0, len(q.arguments)), q.arguments, scope, "parameter")
	if err != nil {
		return nil, err
	}
	// The driver has a copy of them.
	return args, scope.Memory.Charge(memory.OfValues(args, scope.Memory.Limit()+1))
}
