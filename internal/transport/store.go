package transport

import (
	"fmt"
	"strings"
	"time"
)

// StoreKeeper is a Broker that may keep its messages on this machine's disk.
type StoreKeeper interface {
	// StoreFull says why no message can be stored now, although the broker may still be read. Otherwise it is nil.
	StoreFull() error
}

// DamageReporter is a Broker that can find out that messages are lost.
type DamageReporter interface {
	// Damage lists what has been found, oldest first, until someone deletes the folder of a report.
	Damage() []Damage
}

// Damage reports what has happened to one queue, and what it cost.
type Damage struct {
	// Queue is the stream's name if another program created the stream.
	Queue string `json:"queue"`
	// Partition is set on Kafka, where the positions are its offsets.
	Partition *int32    `json:"partition,omitempty"`
	Found     time.Time `json:"found"`
	// Faults says what was wrong with each file, or else why messages are gone.
	Faults []string `json:"faults"`
	// Lost counts the messages that are gone, and Positions lists them.
	Lost      uint64          `json:"lost"`
	Positions []PositionRange `json:"positions,omitempty"`
	// MaybeMore is set if nothing tells how many of the newest messages the damaged files held.
	MaybeMore bool `json:"maybeMore,omitempty"`
	// AtMost is set if some of the positions may have held messages that were not the reader's, or not lost.
	AtMost bool `json:"atMost,omitempty"`
	// Unread is set if no file was damaged, and a NATS stream gave the messages up by its own rules.
	Unread bool `json:"unread,omitempty"`
	// Folder holds this report, and any damaged files as they were found.
	Folder string `json:"folder"`
}

// PositionRange is the positions from First to Last, both included.
type PositionRange struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

func (r PositionRange) String() string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

// String is the report in a line.
func (d Damage) String() string {
	if d.Partition != nil {
		return fmt.Sprintf("in partition %d of topic %s, %s: %s. Delete %s to clear this report",
			*d.Partition, d.Queue, d.loss(), firstFew(d.Faults, "; "), d.Folder)
	}
	if d.Unread {
		return fmt.Sprintf("in queue %s, %s: %s. Delete %s to clear this report",
			d.Queue, d.loss(), firstFew(d.Faults, "; "), d.Folder)
	}
	return fmt.Sprintf("queue %s was damaged, and %s: %s. The files are kept in %s; delete that to clear this report",
		d.Queue, d.loss(), firstFew(d.Faults, "; "), d.Folder)
}

func (d Damage) loss() string {
	var text string
	switch {
	case d.Lost == 0 && d.MaybeMore:
		return "its newest messages may be lost"
	case d.Lost == 0:
		return "no message was lost"
	case d.Lost == 1:
		text = "1 message was lost, at position " + firstFew(d.Positions, ", ")
	default:
		text = fmt.Sprintf("%d messages were lost, at positions %s", d.Lost, firstFew(d.Positions, ", "))
	}
	if d.AtMost {
		text = "up to " + text
	}
	if d.MaybeMore {
		text += ", and perhaps newer ones"
	}
	return text
}

func firstFew[T any](items []T, separator string) string {
	const few = 8
	var texts []string
	for _, item := range items[:min(len(items), few)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > few {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-few))
	}
	return strings.Join(texts, separator)
}
