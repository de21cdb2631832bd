package nodes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/expression"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func fileOutputType() flow.Type {
	return flow.Type{
		Name: "fileOutput",
		Help: "Writes the body to a file, which appears whole or not at all, and replaces one of the same name. " +
			"That is irreversible, so the flow has units of one message.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &fileOutput{} },
	}
}

type fileOutput struct {
	Directory string                 `key:"directory" required:"true" help:"The folder, which is created if need be"`
	FileName  *expression.Expression `key:"fileName" required:"true" help:"The file's name, with no folder in it"`
}

func (n *fileOutput) Prepare(s *flow.Setup) {
	s.Irreversible()
	s.Relays(flow.Traits{})
	s.Supplies()
	s.Feeds(flow.FolderPlace(n.Directory))
}

func (n *fileOutput) NewNode() flow.Node { return n }

func (n *fileOutput) Process(c *flow.Context, m *message.Message) error {
	name, err := evalText(n.FileName, c.Scope(m))
	if err != nil {
		return fmt.Errorf("fileName: %w", err)
	}
	// A name with a dot in front is one that readers of the folder pass over, or keep their own state in.
	if !filepath.IsLocal(name) || name[0] == '.' || strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.100q cannot be the name of a file: it must stay in its folder, and not start with a dot", name)
	}
	data, err := c.Memory().Bytes(m)
	if err != nil {
		return err
	}
	if err := writeFile(c.Resources().Locate(n.Directory), name, data); err != nil {
		return err
	}
	c.CountRecords(1)
	return c.Send(flow.Out, m)
}

func writeFile(dir, name string, data []byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return failure.Mark(failure.Environment, err)
	}
	err := atomicfile.Write(dir, name, data, 0o644)
	if errors.Is(err, atomicfile.ErrNotRegular) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EILSEQ) {
		return fmt.Errorf("file %.100q: %w", name, err)
	}
	return failure.Mark(failure.Environment, err)
}
