package kafka

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

// bookmark is this server's own record of how far a group has read a topic. A cluster forgets a group
// that has had no reader for some days. Without a bookmark that group would pass for a new one.
type bookmark struct {
	Topic   string `json:"topic"`
	Group   string `json:"group"`
	TopicID string `json:"topicId"`
	// Offsets has the next record to read in each partition. One that is missing is read from offset 0.
	Offsets map[int32]offset `json:"offsets"`
}

// offsets has the next record to read, by partition.
type offsets = map[int32]kgo.EpochOffset

// offset is kgo.EpochOffset as it is stored.
type offset struct {
	Epoch  int32 `json:"epoch"`
	Offset int64 `json:"offset"`
}

// unknownEpoch is that of an offset which follows no record that we have read.
const unknownEpoch = -1

// at returns where to go on in a partition.
func (m *bookmark) at(partition int32) kgo.EpochOffset {
	if known, found := m.Offsets[partition]; found {
		return kgo.EpochOffset(known)
	}
	return kgo.EpochOffset{Epoch: unknownEpoch}
}

// note reports whether the offsets change the bookmark.
func (m *bookmark) note(moved offsets) (changed bool) {
	if m.Offsets == nil {
		m.Offsets = map[int32]offset{}
	}
	for partition, at := range moved {
		if at.Offset > 0 && at.Offset != m.at(partition).Offset {
			m.Offsets[partition], changed = offset(at), true
		}
	}
	return changed
}

// bookmarks keeps each bookmark in a file.
type bookmarks struct {
	dir string
	// mu is held while a file is changed, since a topic may have several readers.
	mu sync.Mutex
}

func (s *bookmarks) fileOf(topic, group string) string {
	sum := sha256.Sum256([]byte(topic + " " + group))
	return fmt.Sprintf("%.100s-%x.json", topic, sum[:8])
}

// load returns nil if there is none.
func (s *bookmarks) load(topic, group string) (mark *bookmark, _ error) {
	path := filepath.Join(s.dir, s.fileOf(topic, group))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &mark)
	}
	if err != nil {
		return nil, failure.Errorf(failure.Environment,
			"cannot read %s; delete it to go by the cluster's offsets alone: %w", path, err)
	}
	return mark, nil
}

// save writes a whole bookmark.
func (s *bookmarks) save(mark *bookmark) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(mark)
}

// advance changes some offsets of a bookmark, if there is one.
func (s *bookmarks) advance(topic, group string, moved offsets) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	mark, err := s.load(topic, group)
	if mark == nil {
		return err
	}
	if !mark.note(moved) {
		return nil
	}
	return s.write(mark)
}

func (s *bookmarks) write(mark *bookmark) error {
	data, err := json.MarshalIndent(mark, "", "  ")
	if err == nil {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err == nil {
		err = atomicfile.Write(s.dir, s.fileOf(mark.Topic, mark.Group), data, 0o600)
	}
	if err != nil {
		return failure.Errorf(failure.Environment, "cannot record the offsets of group %s: %w", mark.Group, err)
	}
	return nil
}
