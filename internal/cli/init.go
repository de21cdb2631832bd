package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

func (p Program) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init DIR", Short: "Make a working folder to start from", Args: cobra.ExactArgs(1),
		Long: "Make a working folder with a commented server.conf.yaml and the sample applications. It overwrites nothing.",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			if err := p.copySamples(dir); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), `Made the working folder %[1]s. Start the server:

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

// copySamples writes nothing if any of the files exists.
func (p Program) copySamples(dir string) error {
	err := fs.WalkDir(p.Samples, ".", func(path string, entry fs.DirEntry, err error) error {
		if _, statErr := os.Lstat(filepath.Join(dir, path)); err == nil && statErr == nil && !entry.IsDir() {
			return fmt.Errorf("%s already exists; nothing was written", filepath.Join(dir, path))
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.CopyFS(dir, p.Samples)
}
