package cli

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/schema"
)

func (p Program) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init DIR", Short: "Make a working folder to start from", Args: cobra.ExactArgs(1),
		Long: "Make a working folder with a commented server.conf.yaml, the sample applications, and schemas for editors. It overwrites nothing.",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			hadSettings := exists(filepath.Join(dir, vscodeSettings))
			if err := p.copySamples(dir); err != nil {
				return err
			}
			if hadSettings {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s is left as it is; for completion in new files, map the schemas in %s under yaml.schemas\n",
					filepath.Join(dir, vscodeSettings), schema.Folder)
			}
			fmt.Fprintf(cmd.OutOrStdout(), `Made the working folder %[1]s. Start the server, with --watch to redeploy flows as you save them:

  integrationserver run -w %[1]s

Then, in another terminal:

  integrationserver put ORDERS.IN %[2]s --wait
  integrationserver get ORDERS.STORED
  integrationserver browse ORDERS.IN.BACKOUT
  integrationserver status
`, dir, filepath.Join(dir, "bars", "orders", "orders.jsonl"))
			return nil
		},
	}
}

// vscodeSettings is left alone if it exists: a folder is often opened in the editor first.
const vscodeSettings = ".vscode/settings.json"

// copySamples makes a working folder. It writes nothing if any of its files exists.
func (p Program) copySamples(dir string) error {
	files, err := p.startingFiles()
	if err != nil {
		return err
	}
	if exists(filepath.Join(dir, vscodeSettings)) {
		delete(files, vscodeSettings)
	}
	// Backwards, so that server.conf.yaml is the one that a second init is told of.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		if exists(filepath.Join(dir, name)) {
			return fmt.Errorf("%s already exists; nothing was written", filepath.Join(dir, name))
		}
	}
	for name, data := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		mode := fs.FileMode(0o666)
		if name == config.FileName {
			mode = 0o600 // it is where passwords go
		}
		if err := os.WriteFile(file, data, mode); err != nil {
			return err
		}
	}
	return nil
}

// startingFiles is the samples, the schemas, and what ties the two together.
func (p Program) startingFiles() (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for _, kind := range schema.Kinds() {
		if files[path.Join(schema.Folder, kind.FileName())], err = kind.JSON(p.NodeTypes); err != nil {
			return nil, err
		}
	}
	if files[vscodeSettings], err = schema.VSCodeSettings(); err != nil {
		return nil, err
	}
	return files, fs.WalkDir(p.Samples, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(p.Samples, name)
		files[name] = append([]byte(schema.Modeline(name)), data...)
		return err
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
