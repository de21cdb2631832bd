// Package compute is the node that runs ESQL in a flow.
package compute

import (
	"context"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/compute/bridge"
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/resolve"
	"github.com/integrationserver/integrationserver/internal/esql/syntax"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// Flow is what the ESQL nodes of one flow share. It is the Companion of the flow's definition.
type Flow struct {
	Program *esql.Program
	// External gives the value of an EXTERNAL variable for a node, if it has one.
	External func(node, name string) (text string, given bool)
	// Unset is as in esql.Setting.
	Unset func(*resolve.Variable)
	// Placed has the modules that the loader has found for nodes itself, as it does for ACE's. As in ACE, a label
	// or a data source that such a node lacks fails only the messages that come to need it.
	Placed map[string]*resolve.Module
	// Name is APP/FLOW. Server and Dir are the server's name and working folder.
	Name, Server, Dir string
	// Workload has the flow's settings as it was deployed, by their keys.
	Workload map[string]string

	shared *esql.Shared
}

// ESQL lets a companion that embeds a Flow serve as one.
func (f *Flow) ESQL() *Flow { return f }

// LabelPrefix starts the name of the terminal that PROPAGATE TO LABEL sends to.
const LabelPrefix = "label."

// The terminals of a FILTER module, besides out.
const (
	falseTerminal   = "false"
	unknownTerminal = "unknown"
)

// Type returns the compute node.
func Type() flow.Type {
	return flow.Type{
		Name: "compute",
		Help: "Runs a module of the application's .esql files. If Main returns TRUE, the output message goes to out. " +
			"PROPAGATE TO LABEL 'x' sends to the terminal label.x. A FILTER module sends the message on as it came, to out, false or unknown.",
		Terminals:  []string{flow.Out, "out1", "out2", "out3", "out4"},
		Properties: func() flow.Properties { return &properties{} },
	}
}

type properties struct {
	Module     string   `key:"module" required:"true" help:"The module: NAME, or SCHEMA.NAME"`
	DataSource string   `key:"dataSource" help:"The data source of statements that name none"`
	Mode       string   `key:"computeMode" default:"message" oneOf:"message,destination,destinationAndMessage,exception,exceptionAndMessage,exceptionAndDestination,all" help:"Which output trees go on in place of the input ones. destination is the LocalEnvironment"`
	Throws     bool     `key:"throwExceptionOnDatabaseError" default:"true" help:"false: a statement that the database refuses sets SQLSTATE, and the module goes on"`
	Vars       []string `key:"vars" help:"Variables of the flow that the module reads and writes under Environment.Variables"`

	flow   *Flow
	name   string
	code   *esql.Code
	placed bool
	kind   syntax.ModuleKind
	mode   esql.Mode
	// dataSources has those that the node may use.
	dataSources []string
}

func (n *properties) Prepare(s *flow.Setup) {
	companion, ok := s.Companion().(interface{ ESQL() *Flow })
	if !ok {
		s.Problem("module", "the flow belongs to no application, and so has no ESQL")
		return
	}
	n.flow, n.name = companion.ESQL(), s.NodeName()
	for _, terminal := range s.WiredTerminals() {
		if strings.HasPrefix(terminal, LabelPrefix) {
			s.AddTerminal(terminal)
		}
	}
	module := n.flow.Placed[n.name]
	if n.placed = module != nil; !n.placed {
		var err error
		if module, err = n.flow.Program.Module(n.Module); err != nil {
			s.Report(n.flow.Program.Explain(problemAt(s.Position("module"), "node %s: %v", n.name, err)))
			return
		}
	}
	n.code, n.kind = n.flow.declare(s, n.flow.setting(s).Bind(module)), module.Kind
	n.prepareMode(s)
	n.prepareDataSources(s)
	for _, label := range n.code.Labels {
		if label != "" && !n.placed && !s.Wired(LabelPrefix+label) {
			s.Problem("module", "the module propagates to the label %s, so the terminal %s needs a wire", label, LabelPrefix+label)
		}
	}
	if len(n.Vars) > 0 && !n.code.Uses(resolve.Environment) {
		s.Problem("vars", "the module does not use Environment, where it would find these")
	}
}

func (f *Flow) setting(s *flow.Setup) *esql.Setting {
	if f.shared == nil {
		f.shared = &esql.Shared{}
		s.Service(func(ctx context.Context, _ flow.Running) error {
			<-ctx.Done()
			f.shared.Reset()
			return nil
		})
	}
	setting, node := &esql.Setting{Shared: f.shared, Unset: f.Unset}, s.NodeName()
	if f.External != nil {
		setting.External = func(name string) (string, bool) { return f.External(node, name) }
	}
	return setting
}

func (f *Flow) declare(s *flow.Setup, code *esql.Code) *esql.Code {
	if s.Report(f.Program.Explain(code.Problems)); code.WritesShared {
		s.Irreversible()
	}
	return code
}

func (n *properties) prepareMode(s *flow.Setup) {
	if n.kind == syntax.FilterModule {
		s.AddTerminal(falseTerminal)
		s.AddTerminal(unknownTerminal)
	}
	if n.kind != syntax.ComputeModule {
		if n.Mode != "message" {
			s.Problem("computeMode", "a %s module has no output trees", n.kind)
		}
		return
	}
	has := func(part string) bool { return n.Mode == "all" || strings.Contains(strings.ToLower(n.Mode), part) }
	n.mode = esql.Mode{Message: has("message"), LocalEnvironment: has("destination"), ExceptionList: has("exception")}
}

// prepareDataSources declares them all ahead, since a unit borrows its connections at once, and in one order.
func (n *properties) prepareDataSources(s *flow.Setup) {
	uses := n.code.DataSources
	if n.code.Evaluates && n.DataSource != "" {
		uses = append(slices.Clip(uses), resolve.DataSourceUse{Writes: true})
	}
	writes, statements := map[string]bool{}, map[string][]database.SQL{}
	for _, use := range uses {
		if use.Passthru != "" {
			use.Writes = checkPassthru(s, use)
		}
		if use.Name == "" {
			use.Name = n.DataSource
		}
		if use.Name == "" {
			if !n.placed {
				s.Report(problemAt(use.Pos, "this needs a data source: give node %s a dataSource", n.name))
			}
			continue
		}
		if _, seen := writes[use.Name]; !seen {
			n.dataSources = append(n.dataSources, use.Name)
		}
		writes[use.Name] = writes[use.Name] || use.Writes
		if use.Writes {
			statements[use.Name] = append(statements[use.Name], sqlOf(use))
		}
	}
	for _, name := range n.dataSources {
		s.UseSQL(name, writes[name], statements[name]...)
	}
}

// sqlOf is nil for a use that may run anything, such as a procedure or a computed PASSTHRU.
func sqlOf(use resolve.DataSourceUse) database.SQL {
	if use.Table != nil {
		return tableName(use.Table)
	}
	statement, err := database.ParsePositional(use.Passthru)
	if err != nil {
		return nil
	}
	return statement
}

// tableName is empty if a message chooses the table.
func tableName(table *resolve.Table) database.TableName {
	var parts []string
	for _, word := range []*syntax.Word{table.Schema, &table.Name} {
		switch {
		case word == nil:
		case word.Expr != nil:
			return ""
		case word.Quoted:
			parts = append(parts, `"`+strings.ReplaceAll(word.Text, `"`, `""`)+`"`)
		default:
			parts = append(parts, word.Text)
		}
	}
	return database.TableName(strings.Join(parts, "."))
}

func checkPassthru(s *flow.Setup, use resolve.DataSourceUse) (writes bool) {
	writes, markers, err := bridge.Check(use.Passthru)
	switch {
	case err != nil:
		s.Report(problemAt(use.Pos, "PASSTHRU: %v", err))
	case markers >= 0 && use.Values >= 0 && markers != use.Values:
		s.Report(problemAt(use.Pos, "PASSTHRU needs a value for each ?: the text has %d, and is given %d", markers, use.Values))
	}
	return writes
}

func (n *properties) NewNode() flow.Node { return &node{properties: n, bridge: bridge.New()} }
