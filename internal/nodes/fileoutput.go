package nodes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
		Help: "Writes the body to a file, which appears whole or not at all. " +
			"That is irreversible, so the flow has units of one message.",
		Terminals:  []string{flow.Out},
		Properties: func() flow.Properties { return &fileOutput{} },
	}
}

type fileOutput struct {
	Directory string                 `key:"directory" required:"true" help:"The folder, which is created if need be"`
	FileName  *expression.Expression `key:"fileName" required:"true" help:"The file's name, with no folder in it"`
	IfExists  string                 `key:"ifExists" default:"fail" oneOf:"fail,replace" help:"What is done if another message's file has the name"`
}

func (n *fileOutput) Prepare(s *flow.Setup) {
	s.Irreversible()
	s.Relays(flow.Traits{})
	s.Supplies()
	s.Feeds(flow.FolderPlace(n.Directory))
	s.Service(n.sweep)
}

// sweep removes what was half written when a server died.
func (n *fileOutput) sweep(ctx context.Context, f flow.Running) error {
	if err := atomicfile.Sweep(f.Locate(n.Directory)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.Log.Warn().Err(err).Msg("cannot remove old temporary files")
	}
	<-ctx.Done()
	return nil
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
	if err := n.write(c, name, data); err != nil {
		return blameFile(name, err)
	}
	c.CountRecords(1)
	return c.Send(flow.Out, m)
}

var errFileTaken = failure.Public(errors.New("another file has that name already"))

func (n *fileOutput) write(c *flow.Context, name string, data []byte) error {
	origin := NextFileOrigin(c)
	file := atomicfile.File{Dir: c.Resources().Locate(n.Directory), Name: name, Data: data, Mode: 0o666, Origin: origin.Name}
	if err := os.MkdirAll(file.Dir, 0o777); err != nil {
		return err
	}
	if n.IfExists == "replace" {
		return file.Replace()
	}
	path := filepath.Join(file.Dir, name)
	origin.NoteIfUndone(c, path)
	if err := file.Create(); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if !origin.Wrote(path, data) {
		return errFileTaken
	}
	return file.Replace() // so that it has what the attempt that commits has made
}

// blameFile tells trouble with a message's name from trouble with the folder.
func blameFile(name string, err error) error {
	if errors.Is(err, errFileTaken) {
		return fmt.Errorf("file %.100q: %w; give each message a name of its own, or set ifExists: replace", name, err)
	}
	for _, ofName := range []error{atomicfile.ErrNotRegular, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.EILSEQ} {
		if errors.Is(err, ofName) {
			return fmt.Errorf("file %.100q: %w", name, err)
		}
	}
	return failure.Mark(failure.Environment, err)
}
