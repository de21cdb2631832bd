package filestore

// evidence is all that tells which messages a stream should hold.
type evidence struct {
	blocks *contents
	index  *index // nil if there is none to use
	known  progress
	// stopped is set if the server stopped cleanly.
	stopped bool
	// onlyAcknowledgements is set if no limit removes messages, which would leave no tombstones.
	onlyAcknowledgements bool
}

// last is the newest position known to have been used.
func (e evidence) last() uint64 {
	last := max(e.known.Last, e.blocks.newest, e.blocks.tombstones.highest(), e.blocks.open.claimed.highest())
	if e.index != nil {
		last = max(last, e.index.last)
	}
	return last
}

// indexIsCurrent reports whether the index lists exactly the messages that the server left.
func (e evidence) indexIsCurrent() bool {
	return e.stopped && e.index != nil && e.index.last == e.last() && e.index.messages.count() == e.known.Messages
}

// removed has the positions that are known to have left the stream, or whose loss has been reported.
func (e evidence) removed() positions {
	removed := union(e.blocks.tombstones, e.known.Lost, between(1, max(e.known.First, 1)-1))
	if e.index == nil {
		return removed
	}
	return union(removed, between(1, e.index.last).without(e.index.messages))
}

// lost has the positions of the messages that should be there, and are not.
func (e evidence) lost() positions {
	removed := e.removed()
	if e.indexIsCurrent() {
		return e.index.messages.without(e.blocks.stored).without(removed)
	}
	// The server deletes a block when its last message is removed, so a gap alone proves nothing.
	tombstones := e.blocks.tombstones.without(e.known.Lost)
	reached := between(1, max(e.known.Delivered, tombstones.highest()))
	var lost positions
	for _, g := range e.blocks.gaps {
		missing := g.positions.without(removed)
		if g.damagedBytes > 0 || g.betweenBlocks && e.unexplained(missing, reached, g) {
			lost = append(lost, missing...)
		}
	}
	// The server always keeps a record of its newest position, if only a tombstone.
	tail := e.blocks.open
	missing := between(e.blocks.newest+1, e.last()).without(removed)
	if tail.damagedBytes > 0 || e.last() > e.lastRecorded() || e.unexplained(missing, reached, tail) {
		lost = append(lost, missing...)
	}
	return lost
}

// unexplained reports whether acknowledgements cannot account for missing messages, because readers had not
// reached them. The removal of a block's last message leaves no tombstone, so each absent block accounts for one.
func (e evidence) unexplained(missing, reached positions, g gap) bool {
	return e.onlyAcknowledgements && missing.without(reached).count() > uint64(g.absentBlocks) //nolint:gosec // a count
}

// lastRecorded is the newest position in any whole record.
func (e evidence) lastRecorded() uint64 { return max(e.blocks.newest, e.blocks.tombstones.highest()) }

// endIsUnknown reports whether the stream ends in damage that may have held messages of which nothing is known.
func (e evidence) endIsUnknown() bool {
	return !e.stopped && e.blocks.open.damagedBytes > 0
}

// tombstonesToWrite keeps removed messages from returning when their tombstones were among the damage,
// and the positions of lost messages from being used again.
func (e evidence) tombstonesToWrite() positions {
	wanted := e.blocks.stored.without(e.blocks.stored.without(e.removed())).without(e.blocks.tombstones)
	if last := e.last(); last > e.blocks.newest {
		wanted = union(wanted, between(last, last))
	}
	return wanted
}
