// Package filestore checks and repairs the files of an embedded NATS server while that is not running.
//
// Left to itself, the server skips a message whose checksum is wrong and counts it for ever, or cuts off all that
// follows it in the same file. It ignores a stream whose settings are damaged, and believes any consumer state.
//
// Each stream has a folder. Its messages are records in numbered block files, and a message is removed by a later
// record, called a tombstone. An index lists the messages, but is up to date only after a clean stop. To these we
// add a copy of each settings file, and a manifest of how far each stream had got.
//
// The formats are the server's own and unpublished, so the tests run on files that the server has written.
package filestore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/transport"
)

// Store is the folder of an embedded server. Reports may be called at any time; the other methods, one at a time.
type Store struct {
	dir      string
	queueKey string
	manifest manifest
}

// New describes a store. The streams and consumers of our queues have the queue's name in their metadata, at queueKey.
func New(dir, queueKey string) *Store {
	return &Store{dir: dir, queueKey: queueKey, manifest: readManifest(dir)}
}

func (s *Store) streamsDir() string {
	return filepath.Join(s.dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
}

func (s *Store) streamDir(stream string) string { return filepath.Join(s.streamsDir(), stream) }

// Survey is what Repair found.
type Survey struct {
	// Damage has the new reports.
	Damage []transport.Damage
	// Size is the bytes in all blocks, and Reserved the sum of the streams' max_bytes.
	Size, Reserved int64
}

// Repair reads every file, and leaves a store that the server opens with all the messages that are still whole.
// After an error, such as a full disk, it can be run again.
func (s *Store) Repair() (Survey, error) {
	var survey Survey
	names, err := folders(s.streamsDir())
	if err != nil {
		return survey, err
	}
	for _, name := range s.manifest.with(names) {
		r := &repair{store: s, stream: name, dir: s.streamDir(name), known: s.manifest.Streams[name]}
		err := r.plan()
		if err == nil {
			err = r.apply(&survey)
		}
		if err != nil {
			return survey, fmt.Errorf("stream %s: %w", name, err)
		}
	}
	s.manifest.Stopped = false
	return survey, s.manifest.write(s.dir)
}

// folders lists those in a folder, which need not exist. A name with a leading dot is being deleted.
func folders(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, unlessMissing(err)
}

// readIfThere gives nil for a missing file.
func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path) //nolint:gosec // a file of the store
	return data, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
