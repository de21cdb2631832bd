package filestore

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
)

const (
	manifestFile    = "manifest"
	manifestVersion = 1
)

// manifest is what the server held a moment ago. It shows a loss that leaves no trace, such as a missing file.
// A store without one, or with a damaged one, is checked by its other files alone.
type manifest struct {
	Version int `json:"version"`
	// Stopped is set if nothing has changed since, because the server has stopped cleanly.
	Stopped bool                `json:"stopped"`
	Streams map[string]progress `json:"streams"`

	written []byte
}

// progress is how far a stream had got.
type progress struct {
	Queue    string    `json:"queue"`
	Created  time.Time `json:"created"`
	Messages uint64    `json:"messages"`
	First    uint64    `json:"first"`
	Last     uint64    `json:"last"`
	// Delivered is the newest position that any reader has ever been given.
	Delivered uint64 `json:"delivered"`
	// Lost has been reported already.
	Lost positions `json:"lost,omitempty"`
	// States has the digest of each consumer's state after a clean stop, since that file has no checksum.
	States map[string]string `json:"states,omitempty"`
}

func readManifest(dir string) manifest {
	var m manifest
	data, _ := readIfThere(filepath.Join(dir, manifestFile)) // one that cannot be read is as good as none
	if json.Unmarshal(unseal(data), &m) != nil || m.Version != manifestVersion || m.Streams == nil {
		return manifest{Version: manifestVersion, Streams: map[string]progress{}}
	}
	return m
}

func (m *manifest) write(dir string) error {
	data, err := json.Marshal(m)
	if err != nil || bytes.Equal(data, m.written) {
		return err
	}
	if err := atomicfile.Write(dir, manifestFile, seal(data), 0o600); err != nil {
		return err
	}
	m.written = data
	return nil
}

// with returns the names of the manifest's streams and the given ones, each once.
func (m *manifest) with(names []string) []string {
	all := slices.AppendSeq(slices.Clone(names), maps.Keys(m.Streams))
	slices.Sort(all)
	return slices.Compact(all)
}

// Note records the state of the running server's streams, which must come with their settings and consumers.
func (s *Store) Note(streams []server.StreamDetail) error {
	s.update(streams)
	return s.manifest.write(s.dir)
}

// NoteStop records the state that the streams had when the server stopped, with no write having failed.
func (s *Store) NoteStop(streams []server.StreamDetail) error {
	s.update(streams)
	for name, known := range s.manifest.Streams {
		s.CopySettings(name)
		known.States = stateDigests(s.streamDir(name))
		s.manifest.Streams[name] = known
	}
	s.manifest.Stopped = true
	return s.manifest.write(s.dir)
}

func (s *Store) update(streams []server.StreamDetail) {
	all := make(map[string]progress, len(streams))
	for _, stream := range streams {
		if stream.Config.Storage != server.FileStorage {
			continue
		}
		before := s.manifest.Streams[stream.Name]
		if !before.Created.Equal(stream.Created) {
			before = progress{}
			s.CopySettings(stream.Name)
		}
		state := stream.State
		now := progress{
			Queue: s.queueOf(stream.Config), Created: stream.Created,
			Messages: state.Msgs, First: state.FirstSeq, Last: state.LastSeq,
			Delivered: before.Delivered, Lost: before.Lost.without(between(1, max(state.FirstSeq, 1)-1)),
		}
		for _, consumer := range stream.Consumer {
			now.Delivered = max(now.Delivered, consumer.Delivered.Stream)
		}
		all[stream.Name] = now
	}
	s.manifest.Streams = all
}

// queueOf is what reports call a stream.
func (s *Store) queueOf(cfg *server.StreamConfig) string {
	if queue := cfg.Metadata[s.queueKey]; queue != "" {
		return queue
	}
	return cfg.Name
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// seal puts a line with their digest before the contents of one of our own files.
func seal(data []byte) []byte { return append([]byte(digest(data)+"\n"), data...) }

// unseal gives nil for a damaged file.
func unseal(file []byte) []byte {
	sum, data, _ := bytes.Cut(file, []byte("\n"))
	if string(sum) != digest(data) {
		return nil
	}
	return data
}
