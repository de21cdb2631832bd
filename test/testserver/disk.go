package testserver

import (
	"os"
	"path/filepath"
	"testing"
)

// Disk is a small file system that a test can fill.
type Disk struct {
	Dir string
	t   testing.TB
}

// NewDisk mounts a disk of the given size in bytes. That needs Linux and the right to mount, or the test is skipped.
func NewDisk(t testing.TB, size int) *Disk {
	t.Helper()
	return NewDiskAt(t, t.TempDir(), size)
}

// NewDiskAt is NewDisk for a folder that the caller has chosen, and which it creates.
func NewDiskAt(t testing.TB, dir string, size int) *Disk {
	t.Helper()
	require(t, os.MkdirAll(dir, 0o700))
	unmount, err := mountMemory(dir, size)
	require(t, err)
	t.Cleanup(unmount)
	return &Disk{Dir: dir, t: t}
}

// Fill takes all the free space but the given number of bytes.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require(d.t, err)
	defer file.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	info, err := file.Stat()
	require(d.t, err)
	require(d.t, file.Truncate(max(info.Size()-leave, 0)))
}

// Free gives back what Fill took.
func (d *Disk) Free() {
	d.t.Helper()
	require(d.t, os.Remove(d.filler()))
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }

func cannotMount() error { return privilegeError{"mounting a small file system"} }
