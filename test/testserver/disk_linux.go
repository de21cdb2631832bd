package testserver

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

func mountMemory(dir string, size int) (unmount func(), err error) {
	err = syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d", size))
	if errors.Is(err, fs.ErrPermission) {
		return nil, cannotMount()
	}
	// Detaching succeeds even while a process that is being ended has files open.
	return func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }, err
}
