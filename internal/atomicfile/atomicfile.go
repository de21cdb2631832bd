// Package atomicfile writes files so that a reader, a crash or a power cut finds all of the content or none of it.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

// ErrNotRegular is the error for a name that is taken by a folder or a device, which renaming would replace.
var ErrNotRegular = errors.New("it is not a regular file")

// tempName matches the name that a file has until it is whole.
var tempName = regexp.MustCompile(`^\.[A-Z2-7]{26}\.tmp$`)

// File is a file to write.
type File struct {
	// Name has no folder in it.
	Dir, Name string
	Data      []byte
	// Mode is narrowed by the umask.
	Mode fs.FileMode
	// Origin, if set, is noted on the file for [Origin] to give.
	Origin string
}

// Write replaces the file of that name inside dir.
func Write(dir, name string, data []byte, mode fs.FileMode) error {
	return File{Dir: dir, Name: name, Data: data, Mode: mode}.Replace()
}

// Replace writes the file, whether or not there is one of that name.
func (f File) Replace() error { return f.write(os.Rename) }

// Create writes the file, or fails with fs.ErrExist if the name is taken.
func (f File) Create() error { return f.write(renameIfFree) }

func (f File) write(rename func(from, to string) error) error {
	path := filepath.Join(f.Dir, f.Name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return ErrNotRegular
	}
	// Another writer's Sweep may take the temporary file. It does so once, as that writer starts.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		err := f.writeAs(filepath.Join(f.Dir, "."+rand.Text()+".tmp"), path, rename)
		if err == nil {
			return SyncFolder(f.Dir)
		}
		if !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return err
		}
	}
}

func (f File) writeAs(temp, path string, rename func(from, to string) error) error {
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode)
	if err != nil {
		return err
	}
	defer os.Remove(temp) //nolint:errcheck // it is gone after a successful rename
	_, err = file.Write(f.Data)
	if f.Origin != "" {
		SetOrigin(temp, f.Origin)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return rename(temp, path)
}

// linkIfFree is renameIfFree for systems that have no call for it. The caller removes from.
func linkIfFree(from, to string) error {
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// The file system has no links either.
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
}

// Sweep removes the temporary files that crashes have left in a folder. Writes in progress start again.
func Sweep(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	var failed error
	for {
		names, err := dir.Readdirnames(1000)
		if errors.Is(err, io.EOF) {
			return failed
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if !tempName.MatchString(name) {
				continue
			}
			if err := os.Remove(filepath.Join(path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				failed = err
			}
		}
	}
}

// SyncFolder makes the names in a folder survive a power cut.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
