package filestore

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

const (
	// reserveSize is kept for the indexes and consumer states that a server writes when it stops on a full disk.
	reserveSize = 1 << 20
	// workingRoom is what must be free besides, for a start to be worth trying.
	workingRoom = 1 << 20
	reserveFile = "reserve"
)

// TakeReserve fails unless there is room to run in. It writes rather than asks, so that quotas count too.
func (s *Store) TakeReserve() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	filling := make([]byte, reserveSize+workingRoom)
	rand.Read(filling) // a file system may compress zeros to nothing
	path := filepath.Join(s.dir, reserveFile)
	if err := os.WriteFile(path, filling, 0o600); err != nil {
		s.ReleaseReserve()
		return err
	}
	return os.Truncate(path, reserveSize)
}

// ReleaseReserve frees the room that TakeReserve took.
func (s *Store) ReleaseReserve() {
	_ = os.Remove(filepath.Join(s.dir, reserveFile)) // if it stays, the server only has less room to stop in
}
