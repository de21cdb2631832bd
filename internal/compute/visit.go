package compute

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/compute/bridge"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// visit is a message at a node. It is the esql.Host and the esql.Databases of its pass.
type visit struct {
	*node
	c    *flow.Context
	from *message.Message
	// exported has the values that Vars were last given; nil until then.
	exported []any
}

func (v *visit) perform(guarded bool, work func() error) error {
	if guarded {
		return v.c.Guard(work)
	}
	return work()
}

func (v *visit) Propagate(terminal, label string, trees esql.Trees, guarded bool) error {
	if terminal == "" {
		if terminal = LabelPrefix + label; !v.c.Wired(terminal) {
			return fmt.Errorf("there is no label %.60q to propagate to", label)
		}
	}
	if err := v.exportVars(); err != nil || !v.c.Wired(terminal) {
		return err
	}
	m, err := envelope.Message(trees.Root, trees.LocalEnvironment, v.from)
	if err != nil {
		return err
	}
	if trees.ExceptionList != nil {
		m = WithExceptionList(v.c, m, trees.ExceptionList)
	}
	if err := v.perform(guarded, func() error { return v.c.Send(terminal, m) }); err != nil {
		return withSQLState(v.c, err)
	}
	return v.importVars()
}

func (v *visit) Log(entry *esql.Exception, trace bool) {
	level := zerolog.InfoLevel
	switch {
	case trace:
		level = zerolog.DebugLevel
	case entry.Severity == 2:
		level = zerolog.WarnLevel
	case entry.Severity > 2:
		level = zerolog.ErrorLevel
	}
	v.c.Log().WithLevel(level).Stringer("at", entry.Pos).Str("text", fmt.Sprintf("%.4000s", entry.Text)).Msg("ESQL LOG")
}

func (v *visit) Property(name string) value.Value {
	switch name {
	case "DataSource":
		return value.Text(v.DataSource)
	case "NodeType":
		if v.kind == "" {
			return value.Text(nodeType(v.c.TypeOf(v.name)))
		}
		return value.Text("ComIbm" + string(v.kind[0]) + strings.ToLower(string(v.kind[1:])) + "Node")
	}
	return v.flow.Property(v.name, name)
}

// Property is one of resolve.Properties, as a node sees it. Those that mean nothing here are empty.
func (f *Flow) Property(node, name string) value.Value {
	application, flowName, _ := strings.Cut(f.Name, "/")
	switch name {
	case "ProcessId":
		return value.Int(int64(os.Getpid()))
	case "CoordinatedTransaction":
		return value.Bool(f.Workload["delivery"] == "exactlyOnce")
	case "WlmPolicy":
		return value.Text(f.Workload["wlmPolicy"])
	case "AdditionalInstances", "CommitCount", "CommitInterval", "MaximumRateMsgsPerSec", "NotificationThresholdMsgsPerSec":
		text := f.Workload[strings.ToLower(name[:1])+name[1:]]
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.Int(n)
		}
		return value.Text(text)
	case "Family":
		return value.Text(cmp.Or(map[string]string{"windows": "WINDOWS"}[runtime.GOOS], "UNIX"))
	}
	return value.Text(map[string]string{
		"ApplicationLabel": application, "MessageFlowLabel": flowName, "NodeLabel": node, "WorkPath": f.Dir, "BrokerName": "integration_server",
		"ExecutionGroupLabel": f.Server, "ExecutionGroupName": f.Server, "IntegrationServerName": f.Server,
	}[name])
}

// dataSource refuses one whose name was computed, and that the unit of work therefore has no connection to.
func (v *visit) dataSource(name string) (string, error) {
	if name = cmp.Or(name, v.DataSource); !slices.Contains(v.dataSources, name) {
		return "", fmt.Errorf("the node cannot use the data source %.60q: one that is computed must be its dataSource, or one that the module names", name)
	}
	return name, nil
}

func (v *visit) Dialect(dataSource string) (esql.Dialect, error) {
	name, err := v.dataSource(dataSource)
	if err != nil {
		return nil, err
	}
	return bridge.DialectOf(v.c.Resources().DataSources[name]), nil
}

func (v *visit) use(dataSource string, at fmt.Stringer, guarded bool, work func(*database.Session) error) error {
	name, err := v.dataSource(dataSource)
	if err != nil {
		return err
	}
	// The pass goes on to count what it keeps of a result.
	defer v.c.Memory().Rewind(v.c.Memory().Mark())
	return v.perform(guarded, func() error { return v.c.Statement(name, at.String(), work) })
}

func (v *visit) Execute(dataSource string, statement esql.Statement, guarded bool) (rows esql.Table, err error) {
	err = v.use(dataSource, statement.Pos, guarded, func(s *database.Session) (err error) {
		var changed int64
		rows, changed, err = v.bridge.Execute(v.c.Context(), s, statement)
		v.c.CountRecords(changed)
		return placed(statement.Pos, err)
	})
	return rows, err
}

func (v *visit) Call(dataSource string, procedure esql.Procedure, guarded bool) (outcome esql.Outcome, err error) {
	err = v.use(dataSource, procedure.Pos, guarded, func(s *database.Session) (err error) {
		outcome, err = v.bridge.Call(v.c.Context(), s, procedure)
		return placed(procedure.Pos, err)
	})
	return outcome, err
}

// placed adds the place in the ESQL, since an error that dooms the unit is reported without coming back through that.
func placed(pos fmt.Stringer, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", pos, err)
}
