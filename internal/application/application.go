// Package application turns an application's files into checked flows. Validation
// and deployment both go through it, so they cannot disagree.
package application

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace"
	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/flowinstance"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/internal/workload"
	"github.com/integrationserver/integrationserver/internal/yamlfile"
)

// Application is the flows of one application.
type Application struct {
	Name  string
	Flows []*Flow
	// Problems are those that belong to no one flow.
	Problems document.Problems
	// Notes stop nothing.
	Notes document.Problems
	// Uses names the shared libraries that it refers to, and Policies is those that it sees.
	Uses     []string
	Policies kit.Policies
	// FromACE is set if it is in ACE's formats, and has no flow in YAML. One of those that cannot run keeps no other from being deployed.
	FromACE bool

	subflows map[string]flow.Subflow
	program  *esql.Program
	// hasACE is set if any of its flows is in ACE's formats.
	hasACE bool
}

// NodeTypes returns those that every server has.
func NodeTypes() []flow.Type { return append(nodes.Builtin(), compute.Type()) }

// Flow is one flow, with the overrides applied. It can run if it has no problems.
type Flow struct {
	// Name is APP/FLOW.
	Name     string
	Pos      document.Position
	Graph    *flow.Graph
	Workload workload.Resolution
	Problems document.Problems
	Notes    document.Problems
	// Provided are the data sources that it has from JDBCProviders policies.
	Provided document.Entries[config.DataSource]
	// FromACE is set on a flow in ACE's formats. One of those that cannot run keeps no other from being deployed.
	FromACE bool
	fused

	// defaults are the weakest workload settings, and policies those that wlmPolicy can name besides the server's.
	defaults         *document.Node
	policies         document.Entries[*document.Node]
	definition       flow.Definition
	archiveOverrides *document.Node // workload settings from META-INF/broker.xml
}

// Compiler checks applications.
type Compiler struct {
	Types []flow.Type
	// Config is the server that they are to run on. Without one, what depends on it goes unchecked.
	Config *config.Config
	// Shared has the shared libraries and the policy projects that applications may use.
	Shared []bar.Application
	// Uncut has flows run whole, though their cuts are still checked.
	Uncut bool
}

// AllProblems returns the problems of the application and of its flows.
func (a *Application) AllProblems() document.Problems {
	problems := slices.Clone(a.Problems)
	for _, f := range a.Flows {
		problems = append(problems, f.Problems...)
	}
	return problems
}

// Compile finds every problem that it can, in one pass. A shared library or a policy project has no flows.
func (c Compiler) Compile(source bar.Application) *Application {
	app := &Application{Name: source.Name, subflows: map[string]flow.Subflow{}}
	if source.Kind != bar.App {
		app.Problems, app.Notes = ace.CheckShared(source)
		return app
	}
	project := ace.Open(source, c.Shared, c.Config)
	app.program, app.Uses, app.Policies = project.Program, project.Uses, project.Policies
	app.parseFlows(source)
	app.FromACE = len(app.Flows) == 0 && (app.hasACE || source.HasDescriptor())
	app.checkESQL(source)
	app.applyArchiveOverrides(source)
	if c.Config != nil {
		app.applyServerOverrides(c.Config)
	}
	for _, f := range app.Flows {
		if f.definition.Nodes != nil || len(f.Problems) == 0 {
			c.buildYAML(app, f, project)
		}
	}
	if app.hasACE {
		c.addACEFlows(app, project)
	}
	app.Problems, app.Notes = append(app.Problems, project.Problems...), append(app.Notes, project.Notes...)
	if len(app.Flows)+len(app.Problems) == 0 {
		app.Problems.Add(document.Position{File: source.Origin}, "application %s has no flows: a flow is a file named NAME.flow.yaml, or one of ACE's", app.Name)
	}
	if c.Config != nil {
		app.checkServerEntries(c.Config)
		for _, f := range app.Flows {
			f.Problems = c.Config.Conceal(f.Problems)
		}
		app.Problems, app.Notes = c.Config.Conceal(app.Problems), c.Config.Conceal(app.Notes)
	}
	return app
}

// FlowName returns the name of the flow in a file, or "" for any other file. As in ACE, folders become dotted prefixes.
func FlowName(file string) string { return nameIn(file, "flow") }

// TestName returns the name of the flow that a test file stands beside, or "" for any other file.
func TestName(file string) string { return nameIn(file, "test") }

func nameIn(file, kind string) string {
	for _, suffix := range []string{"." + kind + ".yaml", "." + kind + ".yml"} {
		if len(file) > len(suffix) && strings.EqualFold(file[len(file)-len(suffix):], suffix) {
			return strings.ReplaceAll(file[:len(file)-len(suffix)], "/", ".")
		}
	}
	return ""
}

func (a *Application) parseFlows(source bar.Application) {
	for _, file := range slices.Sorted(maps.Keys(source.Files)) {
		pos := document.Position{File: path.Join(source.Origin, file)}
		name := FlowName(file)
		switch {
		case ace.IsFlow(file):
			a.hasACE = true
		case name == "" && strings.Contains(strings.ToLower(file), "flow.y") && strings.HasSuffix(file, ".txt"):
			a.Problems.Add(pos, "this would not be read as a flow: take .txt off its name")
		case nameIn(file, "subflow") != "":
			a.parseSubflow(nameIn(file, "subflow"), pos, source.Files[file])
		case name == "":
		case a.flow(name) != nil:
			a.Problems.Add(pos, "another file, %s, is already the flow %s", a.flow(name).Pos.File, name)
		default:
			a.Flows = append(a.Flows, parseFlow(a.Name, name, pos, source.Files[file]))
		}
	}
}

func parseFlow(app, name string, pos document.Position, data []byte) *Flow {
	f := &Flow{Name: app + "/" + name, Pos: pos}
	if err := bar.CheckName(name); err != nil {
		f.Problems.Add(pos, "flow: %v", err)
	}
	root, problems := yamlfile.Parse(pos.File, data)
	f.Problems = append(f.Problems, problems...)
	if root != nil {
		f.definition, problems = flow.Parse(f.Name, root)
		f.Problems = append(f.Problems, problems...)
	}
	return f
}

func (a *Application) parseSubflow(name string, pos document.Position, data []byte) {
	if _, taken := a.subflows[name]; taken {
		a.Problems.Add(pos, "another file is already the subflow %s", name)
	}
	var sub flow.Subflow
	root, problems := yamlfile.Parse(pos.File, data)
	if a.Problems = append(a.Problems, problems...); root != nil {
		sub, problems = flow.ParseSubflow(root)
		a.Problems = append(a.Problems, problems...)
	}
	a.subflows[name] = sub
}

// flow finds a flow by its name within the application.
func (a *Application) flow(name string) *Flow {
	for _, f := range a.Flows {
		if f.Name == a.Name+"/"+name {
			return f
		}
	}
	return nil
}

func (c Compiler) buildYAML(app *Application, f *Flow, project *ace.Application) {
	f.policies = project.WorkloadPolicies()
	f.buildPart = func(part *Flow, definition flow.Definition, types []flow.Type) *compute.Flow {
		companion := &compute.Flow{Program: app.program, External: func(_, name string) (string, bool) { return c.external(f, name) }}
		definition.Companion = companion
		c.build(app, part, definition, slices.Concat(c.Types, types), companion)
		return companion
	}
	definition, problems := f.definition.Inline(app.subflows)
	f.Problems = append(f.Problems, problems...)
	companion := f.buildPart(f, definition, nil)
	c.resolveWorkload(f, companion)
	app.checkProperties(f)
}

func (c Compiler) build(app *Application, f *Flow, definition flow.Definition, types []flow.Type, companion *compute.Flow) {
	c.introduce(f, companion)
	graph, problems := flow.Build(definition, types)
	f.Graph, f.Problems, f.inlined = graph, append(f.Problems, problems...), definition
	if c.Config != nil {
		f.lacks = flowinstance.CheckNames(graph, config.Names(c.Config.Brokers), c.provideDataSources(f, app.Policies))
		c.fitInputs(f)
	}
}

func (c Compiler) resolveWorkload(f *Flow, companion *compute.Flow) {
	f.Problems = append(f.Problems, c.place(f)...)
	f.tell(companion)
}

// tell gives ESQL the flow's settings.
func (f *Flow) tell(companion *compute.Flow) {
	companion.Workload = map[string]string{}
	for _, setting := range f.Workload.Values {
		companion.Workload[setting.Key] = setting.Value
	}
}

// fitInputs tells each input what its broker guarantees, and refuses what it asks for beyond that.
func (c Compiler) fitInputs(f *Flow) {
	for _, input := range f.Graph.Inputs {
		for _, entry := range c.Config.Brokers {
			if entry.Key != input.Broker || input.Open != nil {
				continue
			}
			input.Guarantees = new(entry.Value.Guarantees())
			lacks := func(property string) {
				f.Problems.Add(input.Pos, "node %s: broker %s is %s, which has no %s to name", input.Step.Name, entry.Key, entry.Value.Kind(), property)
			}
			if input.Source.Stream != "" && !input.Guarantees.Streams {
				lacks("stream")
			}
			if input.Source.Consumer != "" && !input.Guarantees.Consumers {
				lacks("consumer")
			}
		}
	}
}
