package testserver

import (
	"os"
	"path/filepath"
)

// unprivileged is the user and group that servers run as when the tests run as
// root, which PostgreSQL and PgBouncer refuse to be. It is "nobody" on Linux.
const unprivileged = 65534

func isRoot() bool { return os.Geteuid() == 0 }

// serverCanReach reports whether a server's user may enter or run path.
func serverCanReach(path string) bool {
	if !isRoot() {
		return true
	}
	for {
		info, err := os.Stat(path)
		if err != nil || info.Mode().Perm()&0o001 == 0 {
			return false
		}
		parent := filepath.Dir(path)
		if parent == path {
			return true
		}
		path = parent
	}
}

// A folder holds the files of one server, and belongs to that server's user.
type folder string

// newFolder does not use t.TempDir, which that user may not enter and whose
// name can be too long for a Unix socket.
func newFolder() (folder, error) {
	parent := os.TempDir()
	if !serverCanReach(parent) {
		parent = "/tmp"
	}
	path, err := os.MkdirTemp(parent, "testserver-")
	if err != nil {
		return "", err
	}
	return folder(path), handOver(path)
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) write(name, text string) error {
	if err := os.WriteFile(f.path(name), []byte(text), 0o600); err != nil {
		return err
	}
	return handOver(f.path(name))
}

func (f folder) remove() {
	_ = os.RemoveAll(string(f)) // a leftover temporary folder is no reason to fail a test
}

func handOver(path string) error {
	if !isRoot() {
		return nil
	}
	return os.Chown(path, unprivileged, unprivileged)
}
