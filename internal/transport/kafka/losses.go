package kafka

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/internal/reports"
)

var _ transport.DamageReporter = (*Broker)(nil)

// Damage implements transport.DamageReporter. The positions in its reports are offsets.
func (b *Broker) Damage() []transport.Damage { return reports.List(b.cfg.Folder) }

// reportRemoved is for the records from first on, and before oldest, that went before a group had read them.
func (b *Broker) reportRemoved(mark *bookmark, partition int32, first, oldest int64) {
	b.report(fmt.Sprintln(mark.TopicID, mark.Group, partition, first), transport.Damage{
		Queue: mark.Topic, Partition: &partition, Lost: uint64(oldest - first),
		Positions: []transport.PositionRange{{First: uint64(first), Last: uint64(oldest - 1)}},
		Faults:    []string{"retention or an administrator removed them before group " + mark.Group + " had read them"},
	})
}

// report gives reports of one loss the same name, however often that is found.
func (b *Broker) report(loss string, damage transport.Damage) {
	sum := sha256.Sum256([]byte(loss))
	damage, err := reports.Save(b.cfg.Folder, hex.EncodeToString(sum[:6]), damage)
	b.log.Error().Err(err).Str("queue", damage.Queue).Uint64("lost", damage.Lost).Msg(damage.String())
}

// noteLosses looks at the errors that came with records. It reports whether an offset was out of range.
func (r *receiver) noteLosses(fetches kgo.Fetches) (outOfRange bool) {
	fetches.EachError(func(topic string, partition int32, err error) {
		if loss, lost := errors.AsType[*kgo.ErrDataLoss](err); lost {
			fault := fmt.Sprintf("a new leader has none from offset %d on, and group %s had read up to offset %d",
				loss.ResetTo, r.group, loss.ConsumedTo-1)
			r.broker.report(fmt.Sprintln(r.group, loss), transport.Damage{
				Queue: topic, Partition: &partition, MaybeMore: true, Faults: []string{fault},
			})
		}
		if errors.Is(err, kerr.OffsetOutOfRange) {
			r.mu.Lock()
			r.progress(partition).outOfRange, outOfRange = true, true
			r.mu.Unlock()
		}
	})
	return outOfRange
}
