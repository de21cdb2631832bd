package filestore

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/internal/transport"
)

const (
	reportsDir = "damaged"
	reportFile = "report.json"
)

// report stores a report about the stream created at the given time. Its folder is named
// after what it says, so a repair that was interrupted does not report the same twice.
func (s *Store) report(created time.Time, damage transport.Damage) (transport.Damage, error) {
	damage.Lost, damage.Found = positions(damage.Positions).count(), time.Now()
	name := digest(fmt.Append(nil, damage.Queue, created.UnixNano(), damage.Faults, damage.Positions))[:12]
	damage.Folder = filepath.Join(s.dir, reportsDir, name)
	data, err := json.MarshalIndent(damage, "", "  ")
	if err != nil {
		return damage, err
	}
	if err := os.MkdirAll(damage.Folder, 0o700); err != nil {
		return damage, err
	}
	return damage, atomicfile.Write(damage.Folder, reportFile, data, 0o600)
}

// ReportDropped reports messages that the running server has given up, because it could not read their block.
func (s *Store) ReportDropped(stream server.StreamDetail, dropped []uint64) (transport.Damage, error) {
	var lost positions
	for _, position := range dropped {
		lost.add(position)
	}
	known := s.manifest.Streams[stream.Name]
	known.Lost = union(known.Lost, lost)
	s.manifest.Streams[stream.Name] = known
	return s.report(stream.Created, transport.Damage{
		Queue: s.queueOf(stream.Config), Positions: union(lost),
		Faults: []string{fmt.Sprintf("a file in %s was damaged or removed while in use", blocksDir)},
	})
}

// Reports lists those that nobody has deleted, oldest first.
func (s *Store) Reports() []transport.Damage {
	var all []transport.Damage
	names, _ := folders(filepath.Join(s.dir, reportsDir))
	for _, name := range names {
		folder := filepath.Join(s.dir, reportsDir, name)
		data, _ := readIfThere(filepath.Join(folder, reportFile))
		var damage transport.Damage
		if json.Unmarshal(data, &damage) == nil {
			damage.Folder = folder // the store may have been moved
			all = append(all, damage)
		}
	}
	slices.SortFunc(all, func(a, b transport.Damage) int { return a.Found.Compare(b.Found) })
	return all
}
