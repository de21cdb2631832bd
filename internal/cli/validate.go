package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/ace"
	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/loadtest/scenario"
)

// validation is the result of validate.
type validation struct {
	Flows []flowVerdict `json:"flows"`
	// Problems belong to no one flow.
	Problems document.Problems `json:"problems"`
	Warnings []string          `json:"warnings"`

	// fatal is all but the problems of ACE's flows, each of which stops only its own, and
	// the spared: those of ACE's applications that a deployment would leave out.
	all, fatal, spared document.Problems
}

type flowVerdict struct {
	Name     string            `json:"name"`
	Runnable bool              `json:"runnable"`
	Problems document.Problems `json:"problems"`
	// AtLeastOnce names what a crash can make it do twice.
	AtLeastOnce []string `json:"atLeastOnce,omitempty"`

	fromACE bool
}

func (p Program) validateCommand() *cobra.Command {
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "validate PATH...", Short: "Check archives, folders or a configuration, without a server", Args: cobra.MinimumNArgs(1),
		Long: "Check archives, application folders, flow files and scenarios/NAME.yaml, and report every mistake with its file and line.\n" +
			"A working folder or a server.conf.yaml is checked together with all that it deploys.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			compiler := application.Compiler{Types: p.NodeTypes}
			if dir != "" {
				var err error
				if compiler.Config, err = config.Load(dir, os.LookupEnv); err != nil {
					return err
				}
			}
			result := validation{Flows: []flowVerdict{}, Problems: document.Problems{}, Warnings: []string{}}
			result.addPaths(compiler, paths)
			if asJSON {
				return errors.Join(printJSON(cmd, result), result.all.Err())
			}
			result.print(cmd)
			return result.all.Err()
		},
	}
	cmd.Flags().StringVarP(&dir, "work-dir", "w", "", "also check against the configuration in this working `folder`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// addPaths lets each see the libraries and policies of the others, after its own, and then those of the configuration.
func (v *validation) addPaths(compiler application.Compiler, paths []string) {
	configs, loaded := make([]*config.Config, len(paths)), make([][]bar.Application, len(paths))
	for i, path := range paths {
		if isScenario(path) {
			_, err := scenario.Load(path, compiler.Types)
			v.addProblems(problemsOf(err))
			continue
		}
		var problems document.Problems
		configs[i], loaded[i], problems = loadPath(path)
		v.addProblems(problems)
	}
	compiler.Shared = slices.Concat(loaded...)
	if compiler.Config != nil {
		deployed, _ := loadDeployed(compiler.Config) // whose mistakes show when that folder is checked
		compiler.Shared = append(compiler.Shared, deployed...)
	}
	for i, apps := range loaded {
		own := compiler
		own.Config = cmp.Or(configs[i], compiler.Config)
		v.addPath(own, apps)
	}
}

func loadPath(path string) (cfg *config.Config, apps []bar.Application, problems document.Problems) {
	var err error
	switch {
	case application.FlowName(filepath.Base(path)) != "":
		apps, err = loadFlowFile(path)
	case application.TestName(filepath.Base(path)) != "":
		err = fmt.Errorf("%s is a test, which \"integrationserver test\" checks and runs", path)
	case slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))):
		cfg, apps, err = loadConfigured(path)
	case isWorkingFolder(path):
		cfg, apps, err = loadConfigured(filepath.Join(path, config.FileName))
		if (cfg == nil || len(cfg.Deploy) == 0) && !bar.IsWorkingFolder(path) { // a workspace that keeps a configuration too
			var unreadable error
			apps, unreadable = bar.Load(path)
			problems = application.LoadProblems(unreadable)
		}
	default:
		apps, err = bar.Load(path)
		return nil, apps, application.LoadProblems(err)
	}
	return cfg, apps, append(problems, problemsOf(err)...)
}

func (v *validation) addPath(compiler application.Compiler, apps []bar.Application) {
	v.addApplications(compiler, apps)
	if compiler.Config != nil {
		names := make([]string, len(apps))
		for i, app := range apps {
			names[i] = app.Name
		}
		v.Warnings = append(v.Warnings, application.MisspeltEntries(compiler.Config, names)...)
		if notice := compiler.Config.Notice(); notice != "" && !slices.Contains(v.Warnings, notice) {
			v.Warnings = append(v.Warnings, notice)
		}
	}
}

// isScenario goes by the folder's name, as editors' schemas do.
func isScenario(path string) bool {
	name := filepath.Base(path)
	path, _ = filepath.Abs(path) // on failure it is no scenario
	return filepath.Base(filepath.Dir(path)) == "scenarios" && strings.Count(name, ".") == 1 && filepath.Ext(name) == ".yaml"
}

// isWorkingFolder tells a folder that configures a server from one that is an application as well.
func isWorkingFolder(path string) bool {
	entries, _ := os.ReadDir(path) // what is no folder is left to bar.Load
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == config.FileName }) &&
		!slices.ContainsFunc(entries, func(e os.DirEntry) bool {
			return application.FlowName(e.Name()) != "" || ace.IsFlow(e.Name()) || filepath.Ext(e.Name()) == ".descriptor"
		})
}

// loadFlowFile takes the subflows and the ESQL beside a flow too, but no other flow.
func loadFlowFile(path string) ([]bar.Application, error) {
	folder := filepath.Dir(path)
	dir, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	app := bar.Application{Name: filepath.Base(dir), Origin: folder, Files: map[string][]byte{}}
	if app.Files[filepath.Base(path)], err = os.ReadFile(path); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(folder) // what the flow then lacks is reported
	for _, entry := range entries {
		if name := entry.Name(); application.IsPart(name) && entry.Type().IsRegular() {
			if app.Files[name], err = os.ReadFile(filepath.Join(folder, name)); err != nil {
				return nil, err
			}
		}
	}
	return []bar.Application{app}, nil
}

func loadConfigured(path string) (*config.Config, []bar.Application, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	cfg, err := config.Parse(path, data, os.LookupEnv)
	if err != nil {
		return nil, nil, err
	}
	apps, problems := loadDeployed(cfg)
	return cfg, apps, problems.Err()
}

// loadDeployed reads all that a server deploys when it starts.
func loadDeployed(cfg *config.Config) ([]bar.Application, document.Problems) {
	configured, problems := application.LoadConfigured(cfg)
	dropped, more := application.LoadRun(cfg, configured)
	return append(configured, dropped...), append(problems, more...)
}

func (v *validation) addProblems(problems document.Problems) {
	v.Problems, v.all, v.fatal = append(v.Problems, problems...), append(v.all, problems...), append(v.fatal, problems...)
}

func (v *validation) addApplications(compiler application.Compiler, sources []bar.Application) {
	var sound []*application.Flow
	var idle document.Problems // those of ACE's applications as a whole
	first := len(v.Flows)
	compiler.Shared = application.SharedAmong(slices.Concat(sources, compiler.Shared))
	for _, source := range sources {
		app := compiler.Compile(source)
		if app.FromACE {
			v.Problems, v.all, idle = append(v.Problems, app.Problems...), append(v.all, app.Problems...), append(idle, app.Problems...)
		} else {
			v.addProblems(app.Problems)
		}
		for _, note := range app.Notes {
			v.Warnings = append(v.Warnings, note.String())
		}
		if compiler.Config == nil && slices.ContainsFunc(app.Flows, func(f *application.Flow) bool { return f.FromACE }) {
			// The applications of a workspace are often meant for different servers.
			v.Warnings, sound = append(v.Warnings, application.Warnings(nil, nil, sound)...), nil
		}
		for _, f := range app.Flows {
			if len(f.Problems) == 0 {
				if f.Problems = application.CheckTogether(compiler.Config, sound, []*application.Flow{f}); len(f.Problems) == 0 || !f.FromACE {
					sound = append(sound, f)
				}
			}
			if v.all = append(v.all, f.Problems...); !f.FromACE {
				v.fatal = append(v.fatal, f.Problems...)
			}
			problems := append(document.Problems{}, problemsOf(slices.Concat(f.Problems, app.Problems).Err())...)
			verdict := flowVerdict{Name: f.Name, Runnable: len(problems) == 0, Problems: problems, fromACE: f.FromACE}
			if verdict.Runnable {
				verdict.AtLeastOnce = f.AtLeastOnce()
			}
			v.Flows = append(v.Flows, verdict)
		}
	}
	if slices.ContainsFunc(v.Flows[first:], func(f flowVerdict) bool { return f.Runnable }) {
		v.spared = append(v.spared, idle...)
	} else {
		v.fatal = append(v.fatal, idle...)
	}
	v.Warnings = append(v.Warnings, application.Warnings(compiler.Config, nil, sound)...)
}

// String is plainer about ACE's flows, whose problems are seldom mistakes.
func (f flowVerdict) String() string {
	sound, unsound := "ok", ""
	if f.fromACE {
		sound, unsound = "runnable", "not runnable, "
	}
	if f.Runnable {
		return f.Name + ": " + sound
	}
	return f.Name + ": " + unsound + plural(len(f.Problems), "problem")
}

// notRunnable is for commands that go on in spite of such flows.
func (v *validation) notRunnable() (warnings []string) {
	for _, problem := range v.spared {
		warnings = append(warnings, problem.String())
	}
	for _, f := range v.Flows {
		if !f.Runnable {
			warnings = append(warnings, f.String()+", which validate lists")
		}
	}
	return warnings
}

func (v *validation) print(cmd *cobra.Command) {
	for _, f := range v.Flows {
		fmt.Fprintln(cmd.OutOrStdout(), printable(f.String()))
		if len(f.AtLeastOnce) > 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "  at least once:", printable(strings.Join(f.AtLeastOnce, "; ")))
		}
	}
	if len(v.Flows)+len(v.all) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "ok")
	}
	for _, warning := range v.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable(warning))
	}
}
