package filestore

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
)

const (
	settingsFile    = server.JetStreamMetaFile
	settingsSumFile = server.JetStreamMetaFileSum
	// settingsCopy is ours. A stream's settings hold its creation time, which is part of each message's identity.
	settingsCopy = "meta.copy"
)

// settings are the files that describe a stream or a consumer.
type settings struct {
	dir string
	// name keys the checksum: STREAM, or STREAM/CONSUMER.
	name string
	// original and backup are nil if missing or damaged.
	original, backup []byte
}

func readSettings(dir, name string) (settings, error) {
	data, dataErr := readIfThere(filepath.Join(dir, settingsFile))
	sum, sumErr := readIfThere(filepath.Join(dir, settingsSumFile))
	backup, backupErr := readIfThere(filepath.Join(dir, settingsCopy))
	s := settings{dir: dir, name: name, backup: unseal(backup)}
	if bytes.Equal(sum, s.checksum(data)) {
		s.original = data
	}
	return s, errors.Join(dataErr, sumErr, backupErr)
}

func (s settings) checksum(data []byte) []byte {
	h := newChecksum(s.name)
	h.Write(data)
	return hex.AppendEncode(nil, h.Sum(nil))
}

// decode reads the original, or else the copy. It reports whether either could be used.
func (s settings) decode(into any) bool {
	data := s.original
	if data == nil {
		data = s.backup
	}
	return json.Unmarshal(data, into) == nil
}

func (s settings) writeCopy() error {
	if s.original == nil || bytes.Equal(s.original, s.backup) {
		return nil
	}
	return atomicfile.Write(s.dir, settingsCopy, seal(s.original), 0o600)
}

func (s settings) restore() error {
	if err := atomicfile.Write(s.dir, settingsFile, s.backup, 0o600); err != nil {
		return err
	}
	return atomicfile.Write(s.dir, settingsSumFile, s.checksum(s.backup), 0o600)
}

// CopySettings brings the copies of the settings of a stream and its consumers up to date, as far as it can.
// What it cannot copy is tried again at the next stop and start. It may be called at any time.
func (s *Store) CopySettings(stream string) {
	copyOne := func(dir, name string) {
		if found, err := readSettings(dir, name); err == nil {
			_ = found.writeCopy()
		}
	}
	dir := s.streamDir(stream)
	copyOne(dir, stream)
	consumers, _ := folders(filepath.Join(dir, consumersDir))
	for _, consumer := range consumers {
		copyOne(filepath.Join(dir, consumersDir, consumer), stream+"/"+consumer)
	}
}
