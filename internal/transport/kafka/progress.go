package kafka

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// progress is what a receiver knows of one partition. It outlives rebalances, so
// that a record which is fetched again is not returned a second time.
type progress struct {
	source string
	// open has the records from the oldest unfinished one on, by offset.
	open []openRecord
	// next is the offset after the latest record, and epoch that record's leader epoch.
	next  int64
	epoch int32
	// finished is the offset to commit: all before it are done.
	finished kgo.EpochOffset
	// outOfRange is set if the cluster has refused the offset to read from, and no record has come since.
	outOfRange bool
}

type openRecord struct {
	offset int64
	epoch  int32
	done   bool
}

func byOffset(r openRecord, offset int64) int { return cmp.Compare(r.offset, offset) }

// arrived reports whether a record is new.
func (p *progress) arrived(offset int64, epoch int32) bool {
	p.outOfRange = false
	if offset < p.next {
		if epoch <= p.epoch {
			return false
		}
		// A new leader lost what the old one had from here on, and has used the offsets again.
		i, _ := slices.BinarySearchFunc(p.open, offset, byOffset)
		p.open = p.open[:i]
		if p.finished.Offset > offset {
			p.finished = kgo.EpochOffset{}
		}
	}
	p.open, p.next, p.epoch = append(p.open, openRecord{offset: offset, epoch: epoch}), offset+1, epoch
	return true
}

func (p *progress) finish(offset int64, epoch int32) {
	if i, found := slices.BinarySearchFunc(p.open, offset, byOffset); found && p.open[i].epoch == epoch {
		p.open[i].done = true
	}
	for len(p.open) > 0 && p.open[0].done {
		p.finished, p.open = kgo.EpochOffset{Epoch: p.open[0].epoch, Offset: p.open[0].offset + 1}, p.open[1:]
	}
}
