//go:build unix

package filestore

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Free is how many bytes the store's disk has left.
func (s *Store) Free() (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(s.dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:gosec,unconvert // the types differ between systems
}

// IsFull reports whether an error is for want of disk space.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
