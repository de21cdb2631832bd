package natsjs

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

const (
	// storeInterval is how often the embedded server's store is looked at.
	storeInterval = time.Second
	// leastFree is the room under which a disk counts as full before any write has failed.
	leastFree = 64 << 10
)

// storeLimit is how large the store may grow. The rest of the disk is left
// for acknowledgements, without which a full store could never be emptied.
func storeLimit(size, free int64) int64 { return (size + free) / 4 * 3 }

// watch looks after the store until the link ends or its run must be replaced.
func (e *embeddedBroker) watch(l *link) {
	ticker := time.NewTicker(storeInterval)
	defer ticker.Stop()
	// A deletion is noted at once, as after a crash it would look like a missing folder.
	deleted := make(chan struct{}, 1)
	subject := server.JSAdvisoryStreamDeletedPre + ".*"
	_, _ = l.conn.Subscribe(subject, func(*nats.Msg) { signal(deleted) }) // it fails only if the link has ended
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.run.failed.Done():
			return
		case <-ticker.C:
		case <-deleted:
		}
		e.inspect(l)
	}
}

func (e *embeddedBroker) inspect(l *link) {
	streams, size, err := e.streams()
	if err != nil || l.fault() != nil {
		return
	}
	e.checkRoom(l.run, size)
	complained := e.log.complained.Swap(false)
	damaged := false
	for _, stream := range streams {
		if complained && e.reportDropped(l, stream) || e.hasStranded(l, stream) {
			damaged = true
		}
	}
	if err := e.store.Note(streams); err != nil {
		e.cfg.Logger.Debug().Err(err).Msg("cannot write the store's manifest")
	}
	if damaged {
		l.run.fail(failure.Errorf(failure.Unreachable, "the store in %s is damaged, and is being repaired", e.cfg.StoreDir))
	}
}

// streams describes them all, with their settings and consumers, and gives the bytes that they hold.
func (e *embeddedBroker) streams() ([]server.StreamDetail, int64, error) {
	account, err := e.server.JszAccount(&server.JSzOptions{
		Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true, Config: true, Consumer: true,
	})
	if err != nil {
		return nil, 0, err
	}
	return account.Streams, int64(account.Store), nil //nolint:gosec // a size on disk
}

// checkRoom lets the store's limit follow the disk upwards, and notes whether there is room for more.
func (e *embeddedBroker) checkRoom(run *storeRun, size int64) {
	free, err := e.store.Free()
	if err != nil {
		return
	}
	// Small steps are worth a reload only to a store that is full.
	if wanted := storeLimit(size, free); wanted > run.limit+run.limit/4 || size > run.limit && wanted > size {
		if err := e.raiseLimit(run, wanted); err != nil {
			e.cfg.Logger.Warn().Err(err).Msg("cannot raise the limit of the store")
		}
	}

	var full error
	switch {
	case free < leastFree:
		full = fullDiskError{e.cfg.StoreDir, syscall.ENOSPC}
	case size > run.limit:
		full = fmt.Errorf("the store in %s is full, with three quarters of the disk space that it can use; "+
			"the broker takes messages again when some have been read, or the disk has more room", e.cfg.StoreDir)
	}
	was := run.full.Swap(&full)
	if full != nil && (was == nil || *was == nil) {
		e.cfg.Logger.Warn().Msg(full.Error())
	}
}

func (e *embeddedBroker) raiseLimit(run *storeRun, limit int64) error {
	// The server takes only a limit above that of its options, even if this run began with a lower one.
	options := e.options.Clone()
	options.JetStreamMaxStore = max(limit, e.options.JetStreamMaxStore+1)
	if err := e.server.ReloadOptions(options.Clone()); err != nil {
		return err
	}
	e.options, run.limit = options, options.JetStreamMaxStore
	return nil
}

// withStoreFull adds the likely cause to a refusal, which says only that resources are insufficient.
func (l *link) withStoreFull(err error) error {
	if full := l.storeFull(); full != nil && hasCode(err, codeNoResources, codeCreateFailed) {
		return fmt.Errorf("%w: %w", full, err)
	}
	return err
}

// dropped returns the positions that the server counts as lost in a stream, in order.
func (l *link) dropped(stream string) []uint64 {
	info, err := request[server.StreamInfo](l.ctx, l, "STREAM.INFO."+stream, fields{"deleted_details": true})
	if err != nil || info.State.Lost == nil {
		return nil
	}
	return slices.Sorted(slices.Values(info.State.Lost.Msgs))
}

// droppedAtStart returns what the server has counted as lost in opening a store that was checked just before.
// Those messages are no loss: they were acknowledged after the index was last written.
func (e *embeddedBroker) droppedAtStart(l *link) map[string][]uint64 {
	if !e.log.complained.Swap(false) {
		return nil
	}
	all := map[string][]uint64{}
	streams, _, _ := e.streams() // without them the run has failed already
	for _, stream := range streams {
		all[stream.Name] = l.dropped(stream.Name)
	}
	return all
}

// reportDropped reports the messages that the server has given up by itself, and whether there are any.
func (e *embeddedBroker) reportDropped(l *link, stream server.StreamDetail) bool {
	atStart := l.run.droppedAtStart[stream.Name]
	dropped := slices.DeleteFunc(l.dropped(stream.Name), func(position uint64) bool {
		_, found := slices.BinarySearch(atStart, position)
		return found
	})
	if len(dropped) == 0 {
		return false
	}
	damage, err := e.store.ReportDropped(stream, dropped)
	if err != nil {
		e.cfg.Logger.Warn().Err(err).Msg("cannot store the report of damage")
	}
	e.logDamage(damage)
	return true
}

// hasStranded reports whether a reader has passed over the oldest message of a work queue because it cannot be read.
// It reports each message once, so that one which no repair can remove does not cause restart after restart.
func (e *embeddedBroker) hasStranded(l *link, stream server.StreamDetail) bool {
	first := stream.State.FirstSeq
	passed := slices.ContainsFunc(stream.Consumer, func(c *server.ConsumerInfo) bool {
		return c.AckFloor.Stream >= first || c.NumAckPending == 0 && (c.Delivered.Stream >= first || c.NumWaiting > 0)
	})
	if stream.Config.Retention != server.WorkQueuePolicy || stream.State.Msgs == 0 || !passed ||
		e.stranded[stream.Name] == first {
		return false
	}
	if m, err := l.messageAt(l.ctx, stream.Name, first); err != nil || m != nil {
		return false
	}
	// It may just have been acknowledged.
	info, err := l.streamInfo(l.ctx, stream.Name)
	if err != nil || info.State.Msgs == 0 || info.State.FirstSeq != first || !info.Created.Equal(stream.Created) {
		return false
	}
	e.stranded[stream.Name] = first
	return true
}
