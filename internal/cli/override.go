package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/application"
	"github.com/integrationserver/integrationserver/internal/bar"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/override"
	"github.com/integrationserver/integrationserver/internal/workdir"
)

// overrideOptions is the command line of override.
type overrideOptions struct {
	files, remove       []string
	application, output string
	asJSON              bool
}

func (p Program) overrideCommand() *cobra.Command {
	var o overrideOptions
	cmd := &cobra.Command{
		Use: "override FILE.bar [KEY=VALUE...]", Short: "Write overrides into an archive, or list them", Args: cobra.MinimumNArgs(1),
		Long: "Write overrides into an archive, or with no changes list those that it has.\n" +
			"A key is APP/FLOW#node.property or APP/FLOW#workloadSetting, and APP/ may be left out where the flow's name is enough.\n" +
			"Nothing is written unless the result passes the checks of package.",
		Example: "  integrationserver override orders.bar 'orders/store#read.queue=PROD.ORDERS' 'store#additionalInstances=auto'\n" +
			"  integrationserver override orders.bar --file production.properties -o production.bar",
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(p, cmd, args[0], args[1:]) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "file", "f", nil, "read overrides from this `file`, one to a line as in ACE; may be repeated")
	flags.StringArrayVar(&o.remove, "remove", nil, "remove the override with this `key`; may be repeated")
	flags.StringVar(&o.application, "application", "", "the `app` that is meant where a key names none, and the only one to list")
	flags.StringVarP(&o.output, "output", "o", "", "write this `file`, and leave the archive as it is")
	flags.BoolVar(&o.asJSON, "json", false, "print the overrides as JSON")
	return cmd
}

func (o *overrideOptions) run(p Program, cmd *cobra.Command, path string, assignments []string) error {
	changing := len(assignments)+len(o.files)+len(o.remove) > 0
	for _, name := range []string{"application", "output"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	if o.output != "" && !changing {
		return usagef("there is nothing to write to --output: give KEY=VALUE, --file or --remove")
	}
	changes, err := o.changes(assignments)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder, not an archive: package it first", path)
	}
	apps, err := bar.Load(path)
	if err != nil {
		return err
	}
	if !changing {
		return o.list(cmd, apps)
	}

	result, err := override.Apply(apps, o.application, changes)
	if err != nil {
		return err
	}
	var checked validation
	checked.addApplications(application.Compiler{Types: p.NodeTypes}, result.Applications)
	if err := result.Trace(append(checked.fatal, result.Caused(checked.all)...)).Err(); err != nil {
		return err
	}
	if err := o.write(path, result.Applications); err != nil {
		return err
	}
	for _, warning := range slices.Concat(result.Warnings, checked.Warnings, checked.notRunnable()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable(warning))
	}
	if o.asJSON {
		return o.list(cmd, result.Applications)
	}
	if o.output != "" {
		path = o.output
	}
	fmt.Fprintf(cmd.OutOrStdout(), "wrote %s: %s set, %d removed\n", printable(path), plural(result.Set, "override"), result.Removed)
	return nil
}

// changes lists what the command line asks for, the weakest first.
func (o *overrideOptions) changes(assignments []string) ([]override.Change, error) {
	var changes []override.Change
	var problems document.Problems
	for _, path := range o.files {
		read, err := override.ReadFile(path)
		changes, problems = append(changes, read...), append(problems, problemsOf(err)...)
	}
	for _, key := range o.remove {
		if key = strings.TrimSpace(key); key == "" {
			return nil, usagef("--remove is empty")
		}
		changes = append(changes, override.Change{Key: key, Remove: true, Pos: document.Position{File: key}})
	}
	for _, assignment := range assignments {
		key, value, assigns := strings.Cut(assignment, "=")
		if key = strings.TrimSpace(key); key == "" || !assigns {
			return nil, usagef("%q is not KEY=VALUE; --file reads a file of overrides, and --remove takes one away", assignment)
		}
		changes = append(changes, override.Change{Key: key, Value: value, Pos: document.Position{File: key}})
	}
	return changes, problems.Err()
}

// write gives the result the archive's own permissions, since overrides may be confidential.
func (o *overrideOptions) write(path string, apps []bar.Application) error {
	var archive bytes.Buffer
	if err := bar.Write(&archive, apps); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	target := o.output
	if target == "" {
		// Renaming over a link would leave the archive that it leads to unchanged.
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	if err := workdir.WriteFile(target, archive.Bytes(), info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(target, info.Mode().Perm()) // whatever the umask
}

func (o *overrideOptions) list(cmd *cobra.Command, apps []bar.Application) error {
	entries, err := override.List(apps, o.application)
	switch {
	case err != nil:
		return err
	case o.asJSON:
		return printJSON(cmd, entries)
	case len(entries) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), "There are no overrides.")
	}
	for _, entry := range entries {
		fmt.Fprintln(cmd.OutOrStdout(), strings.ReplaceAll(printable(entry.Key+"="+entry.Value), "\n", `\n`))
	}
	return nil
}
