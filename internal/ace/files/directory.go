package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/folder"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// disposal is what becomes of a file that a node has finished with.
type disposal string

const (
	keep   disposal = "noAction"
	remove disposal = "delete"
)

// name is the one that a file is moved to.
func (d disposal) name(name string, at time.Time) string {
	if strings.HasSuffix(string(d), "WithTimestamp") {
		return stamped(name, at)
	}
	return name
}

// stamped shortens a name that the timestamp would make too long.
func stamped(name string, at time.Time) string {
	name = timestamp(at) + "_" + name
	if len(name) > maxNameLength {
		return strings.ToValidUTF8(name[:maxNameLength], "")
	}
	return name
}

// lockDirectory makes a directory if need be, and keeps other instances, flows and servers from changing its files until unlock.
func lockDirectory(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(dir, folder.WorkFolder), 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, folder.WorkFolder, "changes"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// directory is an open one. No name or link leads out of it.
type directory struct{ *os.Root }

// file describes a regular file. It is nil if nothing has the name.
func (d directory) file(name string) (fs.FileInfo, error) {
	info, err := d.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: %w", d.path(name), atomicfile.ErrNotRegular)
	}
	return info, err
}

func (d directory) path(name string) string { return filepath.Join(d.Name(), name) }

// extend adds content to a file, or starts it afresh. It is on the disk when that returns, or else not there at all.
func (d directory) extend(name string, content io.Reader, afresh bool) error {
	before, err := d.file(name)
	if err == nil && before == nil {
		err = d.MkdirAll(filepath.Dir(name), 0o777)
	}
	if err != nil {
		return err
	}
	flags, size := os.O_WRONLY|os.O_CREATE|os.O_APPEND, int64(0)
	if afresh {
		flags |= os.O_TRUNC
	} else if before != nil {
		size = before.Size()
	}
	f, err := d.OpenFile(name, flags, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Sync()); err != nil {
		_ = f.Truncate(size) // the first error says more
	}
	if err = errors.Join(err, f.Close()); err != nil || before != nil {
		return err
	}
	return atomicfile.SyncFolder(filepath.Dir(d.path(name)))
}

// move replaces whatever has the new name.
func (d directory) move(from, to string) error {
	if err := d.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if err := d.Rename(from, to); err != nil {
		return err
	}
	return atomicfile.SyncFolder(filepath.Dir(d.path(to)))
}

// blame says whose fault an error at a target is. Trouble with the disk pauses the flow. So does a directory of the node's own
// that cannot be used, unless the flow is ready for the failure, as it would have to be in ACE.
func (t target) blame(c *flow.Context, err error) error {
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	if is(syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ESTALE) ||
		!t.chosen && !c.Guarded() && is(fs.ErrPermission, syscall.EROFS, syscall.ENOTDIR) {
		return failure.Mark(failure.Environment, err)
	}
	return err
}
