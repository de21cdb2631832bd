package filestore

import (
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/reports"
)

// report stores a report about the stream created at the given time. Its folder is named
// after what it says, so a repair that was interrupted does not report the same twice.
func (s *Store) report(created time.Time, damage transport.Damage) (transport.Damage, error) {
	damage.Lost = positions(damage.Positions).count()
	name := digest(fmt.Append(nil, damage.Queue, created.UnixNano(), damage.Faults, damage.Positions))[:12]
	return reports.Save(s.dir, name, damage)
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
